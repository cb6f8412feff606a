"""Which cuts a level's nodes may take, which of those wins, and where the winner sends NaN.

Both searches only find sums at cuts. They ask here what to make of the sums, so they agree.
"""

from collections.abc import Callable
from typing import NamedTuple

from ..engine import Array, Engine
from ..random_bits import shuffled
from ..segments import Segments
from ..weights import TIE_BITS
from .criteria import Criterion

NO_CUT = 2**62  # later in the order of ties than any cut

# To spread a [node] array is to give each cut the element that belongs to the cut's own node.
Spread = Callable[[Array], Array]


class Chooser(NamedTuple):
    """Judges the cuts of some nodes. Unless a comment says otherwise, its arrays are [node].

    Of cuts that tie, the first feature wins, then the lowest threshold, then NaN on the left. The
    first feature has the lowest index, unless the nodes have random keys that shuffle the features.
    """

    engine: Engine
    criterion: Criterion
    constants: list[Array]  # what the criterion has worked out for scoring each node
    total: Array  # [channel, node]
    smoothing: Array | None  # what Newton's steps add to the Hessian
    signs: Array | None  # [feature] int8 monotonic constraints: 1 to rise, -1 to fall, or 0
    tie_key: Array | None  # the random key that shuffles the features, if ties go at random
    n_rows: Array | None  # the count of live rows
    min_rows: Array | None  # the fewest live rows that a cut may leave on a side
    min_weight: Array | None  # the least weight that a cut may leave on a side

    def leaves_enough(self, weight: Array, n_rows: Array | None, spread: Spread) -> Array:
        """Whether some cuts leave both sides the weight, and the rows, that a leaf must have.

        weight, n_rows: what lies on one side of each cut.
        """

        def is_within(amount: Array, whole: Array, least: Array) -> Array:
            fewest, most = map(spread, bounds_on_a_side(whole, least))
            return (amount >= fewest) & (amount <= most)

        is_enough = weight < spread(self.total[0, :])
        if self.min_weight is not None:
            is_enough = is_enough & is_within(weight, self.total[0, :], self.min_weight)
        if self.min_rows is not None:
            is_enough = is_enough & is_within(n_rows, self.n_rows, self.min_rows)
        return is_enough

    def obeys(self, left: list[Array], feature: Array, is_alone: Array, spread: Spread) -> Array:
        """Whether some cuts keep to the monotonic constraints on their features.

        left: the sums left of the cuts. is_alone: whether a cut only parts NaN from the rest, in
        which case the prediction may go either way.
        """
        engine = self.engine
        sign = engine.lookup(self.signs, feature) * engine.flags(~is_alone)
        whole = [spread(self.total[channel, :]) for channel in (0, 1)]
        extra = 0.0 if self.smoothing is None else spread(self.smoothing)
        return self.criterion.rise(engine, left, whole, extra) * sign >= 0

    def least_tie(self, best: Array) -> Array:
        """The lowest score that ties with each node's best."""
        return self.criterion.least_tie(self.engine, best, self.total)

    def least_candidate(self, reached: Array) -> Array:
        """How high a bound or an estimate must be to matter, once some cut has scored `reached`."""
        return self.criterion.least_candidate(self.engine, reached, self.total)

    def first_tie(self, scores: Array, feature: Array, least: Array) -> Array:
        """Pick each node's winner among cuts that lie in order of feature and threshold.

        scores: [node, column, cut], which `feature` broadcasts to. least: from `least_tie`. The
        winner is given as an index into its node's flattened scores.
        """
        engine, xp = self.engine, self.engine.xp
        n_nodes = scores.shape[0]
        ties = scores >= least[:, None, None]
        if self.tie_key is None:
            return engine.first(xp.reshape(ties, (n_nodes, -1)))
        rank = self.rank(engine.arange(n_nodes)[:, None, None], feature)
        return xp.argmax(xp.reshape(xp.where(ties, -rank, -NO_CUT), (n_nodes, -1)), axis=1)

    def first_tie_among(
        self, nodes: Segments, scores: Array, rank: Array, best: Array
    ) -> tuple[Array, Array]:
        """Pick each node's winner from a flat list of cuts, which `nodes` groups by node.

        Of the cuts that tie with the node's `best`, the lowest `rank` wins, and then the earliest.
        Returns each winner's index in the list and its rank, which is `NO_CUT` if no cut ties.
        """
        engine, xp = self.engine, self.engine.xp
        rank = xp.where(scores >= nodes.spread(self.least_tie(best)), rank, NO_CUT)
        lowest = xp.where(nodes.size > 0, -nodes.max(-rank[None, :])[0, :], NO_CUT)
        cut = nodes.first(rank == nodes.spread(lowest))
        # A node with no cuts may be given an index past the end, so put 0 in its place.
        return cut * engine.flags(cut < rank.shape[0]), lowest

    def rank(self, node: Array, feature: Array) -> Array:
        """Rank features for ties: the lowest rank wins. With a `tie_key`, the ranks are random."""
        if self.tie_key is None:
            return feature
        return shuffled(self.engine.lookup(self.tie_key, node), feature)

    def rank_of_cuts(self, node: Array, feature: Array, code: Array, missing_right: Array) -> Array:
        """Rank unordered cuts for breaking ties: by feature, threshold and side of NaN."""
        within_feature = 2 * self.engine.ints(code) + self.engine.flags(missing_right)
        return (self.rank(node, feature) << 32) + within_feature


def bounds_on_a_side(whole: Array, least: Array) -> tuple[Array, Array]:
    """The least and the most of a node's rows, or of its weight, that one side may have."""
    return least, whole - least


class MissingSide(NamedTuple):
    """Where some splits send NaN. Both are [node] bool."""

    goes_right: Array
    is_alone: Array  # the split only parts NaN, on the left, from all the rest


def place_missing(
    engine: Engine,
    chosen_right: Array,
    saw_missing: Array,
    parts_values: Array,
    left: Array,
    right: Array,
) -> MissingSide:
    """Decide where the winning cuts send NaN.

    A cut that parts no values has NaN alone on its left. Any other cut sends NaN where the search
    chose or, if the node had no NaN, to the heavier side. Of equal sides, that is the left.

    saw_missing: whether the node has live rows that are NaN. left, right: the sides' weights.
    """
    is_heavier = right - left > (left + right) >> TIE_BITS
    goes_right = engine.xp.where(saw_missing, chosen_right & parts_values, is_heavier)
    return MissingSide(goes_right, ~parts_values)


def threshold_between(engine: Engine, lower: Array, upper: Array, is_alone: Array | None) -> Array:
    """Place each threshold halfway between the nearest values on the two sides of its cut.

    If float64 has no value between them, the threshold is `upper`, so lower < threshold <= upper.
    A split that only parts NaN from the rest (`is_alone`) gets minus infinity.
    """
    xp = engine.xp
    halfway = xp.where(xp.isfinite(lower), lower, upper) * 0.5 + upper * 0.5
    # Adding 0 turns -0.0, which sorts either side of 0.0, into 0.0.
    threshold = xp.where((lower < halfway) & (halfway <= upper), halfway, upper) + 0.0
    return threshold if is_alone is None else xp.where(is_alone, -xp.inf, threshold)
