"""Gini and entropy, in a form that costs the same for any count of classes.

Both need only one sum for each side of a cut. The sum has a term for each class, which depends on
that class's weight on the side. A row that crosses the cut changes its own class's term alone. The
terms are integers, so those changes telescope: they add up to the whole sum exactly.
"""

from abc import abstractmethod
from collections.abc import Iterable
from typing import ClassVar

from ..engine import Array, Engine
from ..portable_math import log
from ..weights import TIE_BITS
from .classification import ClassCriterion
from .criteria import at_least_one, clipped


class Telescoping(ClassCriterion):
    """A criterion that is a sum of one integer term for each class, on each side of a cut."""

    telescopes = True
    score_of_no_gain = 1.0
    whole: ClassVar[float]  # what a node's weight is scaled to, before the terms are taken

    @abstractmethod
    def term(self, engine: Engine, weight: Array) -> Array:
        """What a class adds to its side's sum, as int64, given the class's scaled weight there."""

    @abstractmethod
    def score_of_terms(
        self, engine: Engine, side: Iterable[Array], constants: list[Array]
    ) -> Array:
        """Score some cuts from their summed terms. Either side of a cut gives the same score.

        side: three arrays, which are one side's weight, that side's summed terms, and the other
        side's summed terms less the node's. constants: only the first three are to be passed.
        """

    def constants(self, engine: Engine, total: Array, smoothing: Array | None) -> list[Array]:
        """Work out each node's unit, weight and summed terms, followed by its other totals.

        The unit is the factor that scales the node's weight to `whole`.
        """
        weight = engine.floats(at_least_one(engine, total[0, :]))
        unit = engine.xp.full_like(weight, self.whole) / weight
        return [
            unit,
            total[0, :],
            self._terms(engine, total, unit),
            *engine.xp.unstack(total[1:, :]),
        ]

    def score(self, engine: Engine, left: Iterable[Array], constants: list[Array]) -> Array:
        unit, node_weight, node_terms, *totals = constants
        sums = engine.xp.stack(list(left))
        rest = engine.xp.stack([node_weight, *totals]) - sums
        one, other = (self._terms(engine, x, unit) for x in (sums, rest))
        return self.score_of_terms(engine, (sums[0, ...], one, other - node_terms), constants[:3])

    def _terms(self, engine: Engine, sums: Array, unit: Array) -> Array:
        """Add up the classes' terms for one side of some cuts, from its channels' sums."""
        # Where there is no cut, a side may seem to outweigh its node, and its term overflow.
        weights = clipped(
            engine, engine.floats(self.by_class(engine, sums)) * unit, 1.25 * self.whole
        )
        return engine.xp.sum(self.term(engine, weights), axis=0)

    def least_tie(self, engine: Engine, best: Array, total: Array) -> Array:
        """The lowest score that ties. A score is 1 plus a difference of rounded impurities."""
        return best - (engine.xp.abs(best - 1.0) * 2.0**-TIE_BITS + 2.0**-47)

    def gain(self, engine: Engine, best: Array, constants: list[Array], total: Array) -> Array:
        return engine.xp.abs(best - 1.0)


class Gini(Telescoping):
    """Gini impurity, at one cost for any count of classes. A term is a class's squared weight.

    Terms are rounded down. So a side with under 2^-31 of its node's weight may get no credit for
    being pure, but no cut can look better than it is.
    """

    whole = 2.0**31
    screens_many_classes = True

    def least_candidate(self, engine: Engine, reached: Array, total: Array) -> Array:
        """Leave more room, since an estimate does not round the terms down as a score does."""
        return super().least_candidate(engine, reached, total) - self.n_classes / self.whole

    def term(self, engine: Engine, weight: Array) -> Array:
        return engine.ints(weight * weight)

    def score_of_terms(
        self, engine: Engine, side: Iterable[Array], constants: list[Array]
    ) -> Array:
        (weight, terms, change), (unit, node_weight, node_terms) = side, constants
        # A side's purity is its summed terms over its weight. The small term avoids 0 / 0.
        purity = engine.floats(terms) / (engine.floats(weight) + 2.0**-60)
        purity += engine.floats(node_terms + change) / (
            engine.floats(node_weight - weight) + 2.0**-60
        )
        # Bring the sides' purity to the scale of the node's terms, which is `whole` squared.
        return (purity / unit * self.whole - engine.floats(node_terms)) * 2.0**-62 + 1.0


class Entropy(Telescoping):
    """The information that a cut gains, in bits. A term is p log p, for a share p of the node."""

    whole = 1.0
    _BITS = 2.0**-55 * 1.4426950408889634  # the bits of information in one unit of a term

    def term(self, engine: Engine, weight: Array) -> Array:
        return engine.ints(
            weight * log(engine, engine.xp.where(weight > 0.0, weight, 1.0)) * 2.0**55
        )

    def score_of_terms(
        self, engine: Engine, side: Iterable[Array], constants: list[Array]
    ) -> Array:
        (weight, terms, change), (unit, node_weight, _) = side, constants
        one, other = (
            self.term(engine, engine.floats(x) * unit) for x in (weight, node_weight - weight)
        )
        return engine.floats(terms + change - one - other) * self._BITS + 1.0

    def impurity(self, engine: Engine, shares: Array) -> Array:
        return engine.floats(-engine.xp.sum(self.term(engine, shares), axis=1)) * self._BITS
