"""Which cuts a level's nodes may take, which of those wins, and where it sends NaN.

Both searches only find sums at cuts. They ask here what to make of them, so they agree.
"""

from collections.abc import Callable
from typing import NamedTuple

from ..engine import Array, Engine
from ..random_bits import shuffled
from ..segments import Segments
from ..weights import TIE_BITS
from .criteria import Criterion

NO_CUT = 2**62  # later in the order of ties than any cut

Spread = Callable[[Array], Array]  # gives each cut its node's entry of a [node] array


class Chooser(NamedTuple):
    """Judges the cuts of some nodes. Unless a comment says otherwise, its arrays are [node].

    Of cuts that tie, the first feature wins, then the lowest threshold, then NaN on the left. The
    first feature is the lowest, unless the nodes have keys that shuffle them.
    """

    engine: Engine
    criterion: Criterion
    constants: list[Array]
    total: Array  # [channel, node]
    smoothing: Array | None
    signs: Array | None  # [feature] int8: the way that each one's effect must go, if any must
    tie_key: Array | None
    n_rows: Array | None
    min_rows: Array | None  # the least that a cut may leave on a side
    min_weight: Array | None

    def leaves_enough(self, weight: Array, n_rows: Array | None, spread: Spread) -> Array:
        """Whether some cuts leave both sides the weight, and the rows, that a leaf must have."""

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

        left: the sums on their left. is_alone: whether one only parts NaN from the rest, which may
        go either way.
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
        """How high a bound or an estimate must be to matter, once a cut has `reached`."""
        return self.criterion.least_candidate(self.engine, reached, self.total)

    def first_tie(self, scores: Array, feature: Array, least: Array) -> Array:
        """Break each node's ties among cuts that lie in order of feature and threshold.

        scores: [node, column, cut], which `feature` broadcasts to. least: from `least_tie`. The
        winner is given as a flat index within its node.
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
        """Break each node's ties among a list of cuts, by their `rank` and then by their order.

        Returns each winner's index and its rank, which is `NO_CUT` if no cut of its node ties with
        `best`.
        """
        engine, xp = self.engine, self.engine.xp
        rank = xp.where(scores >= nodes.spread(self.least_tie(best)), rank, NO_CUT)
        lowest = xp.where(nodes.size > 0, -nodes.max(-rank[None, :])[0, :], NO_CUT)
        cut = nodes.first(rank == nodes.spread(lowest))
        return cut * engine.flags(cut < rank.shape[0]), lowest

    def rank(self, node: Array, feature: Array) -> Array:
        """Rank features for breaking ties: the lowest wins. In bags, each node shuffles them."""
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
    """Where the winning cuts send NaN.

    A cut that parts no values has NaN alone on its left. Any other sends it where the search chose
    or, if its node had none, to the heavier side. Of equal sides, that is the left one.

    left, right: the sides' weights.
    """
    is_heavier = right - left > (left + right) >> TIE_BITS
    goes_right = engine.xp.where(saw_missing, chosen_right & parts_values, is_heavier)
    return MissingSide(goes_right, ~parts_values)


def threshold_between(engine: Engine, lower: Array, upper: Array, is_alone: Array | None) -> Array:
    """A threshold with lower < threshold <= upper: halfway, wherever float64 has such a number.

    It is minus infinity for a split that only parts NaN from the rest.
    """
    xp = engine.xp
    halfway = xp.where(xp.isfinite(lower), lower, upper) * 0.5 + upper * 0.5
    # Adding 0 turns -0.0, which sorts either side of 0.0, into 0.0.
    threshold = xp.where((lower < halfway) & (halfway <= upper), halfway, upper) + 0.0
    return threshold if is_alone is None else xp.where(is_alone, -xp.inf, threshold)
