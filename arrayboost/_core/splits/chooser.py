"""Which cuts a level's nodes may take, which of those wins, and where it sends NaN.

Both searches only find sums at cuts. They ask here what to make of them, so they agree.
"""

from collections.abc import Callable
from typing import NamedTuple

from ..engine import Array, Engine
from ..random_bits import shuffled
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
        """Whether cuts that have some weight on one side leave enough on both."""

        def is_within(amount: Array, whole: Array, least: Array) -> Array:
            return (amount >= spread(least)) & (amount <= spread(whole - least))

        is_enough = weight < spread(self.total[0, :])
        if self.min_weight is not None:
            is_enough = is_enough & is_within(weight, self.total[0, :], self.min_weight)
        if self.min_rows is not None:
            is_enough = is_enough & is_within(n_rows, self.n_rows, self.min_rows)
        return is_enough

    def obeys(self, left: list[Array], feature: Array, is_alone: Array, spread: Spread) -> Array:
        """Whether cuts with these sums on their left go the way of their features' signs.

        is_alone: whether a cut only parts NaN from the rest, which may go either way.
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
        """What the bound of a cut must reach, once some cut of its node has this score."""
        return self.criterion.least_candidate(self.engine, reached, self.total)

    def precedence(self, node: Array, feature: Array) -> Array:
        """A rank for each feature in its node. Of the features that tie, the lowest rank wins.

        The arguments broadcast.
        """
        if self.tie_key is None:
            return feature
        return shuffled(self.engine.lookup(self.tie_key, node), feature)

    def tie_order(self, node: Array, feature: Array, code: Array, missing_right: Array) -> Array:
        """A rank for each of some unordered cuts. Of the cuts that tie, the lowest rank wins."""
        engine = self.engine
        return (
            (self.precedence(node, feature) << 32)
            + 2 * engine.ints(code)
            + engine.flags(missing_right)
        )


def missing_goes_right(
    engine: Engine, chosen: Array, saw_missing: Array, left: Array, right: Array
) -> Array:
    """Where splits send NaN: as was chosen or, if the node had none, to the heavier side.

    If the sides weigh the same, that is the left one.
    """
    return engine.xp.where(saw_missing, chosen, right - left > (left + right) >> TIE_BITS)


def threshold_between(engine: Engine, lower: Array, upper: Array, is_alone: Array | None) -> Array:
    """A threshold with lower < threshold <= upper: halfway, wherever float64 has such a number.

    It is minus infinity for a split that only parts NaN from the rest.
    """
    xp = engine.xp
    halfway = xp.where(xp.isfinite(lower), lower, upper) * 0.5 + upper * 0.5
    # Adding 0 turns -0.0, which sorts either side of 0.0, into 0.0.
    threshold = xp.where((lower < halfway) & (halfway <= upper), halfway, upper) + 0.0
    return threshold if is_alone is None else xp.where(is_alone, -xp.inf, threshold)
