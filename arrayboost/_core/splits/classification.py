"""What the criteria for classes share, with the error and Gini's impurity for a few classes.

Two classes need only two sums: the weight, and the signed weight, which is class 1's less class
0's. More classes need the weight, and a sum for each class.
"""

from collections.abc import Iterable
from functools import reduce

from ..engine import Array, Engine
from ..weights import TIE_BITS
from .criteria import INTEGER_BASE, Criterion, NodeStatistics, at_least_one, gini_impurity
from .regression import Variance


class ClassCriterion(Criterion):
    """A criterion for classes. It sums the weight, and the signed weight or each class's weight."""

    def coded(self, engine: Engine, target: Array) -> Array:
        """Turn labels into what a row's weight is multiplied by in each channel: 0, 1 or -1."""
        xp = engine.xp
        ones = engine.full(target.shape, 1, xp.int8)
        if self.n_classes == 2:
            return xp.stack([ones, engine.flags(target == 1) * 2 - 1])
        classes = xp.reshape(engine.arange(self.n_classes), (-1,) + (1,) * target.ndim)
        return xp.concat([ones[None, ...], engine.flags(target[None, ...] == classes)])

    def channels(self, engine: Engine, weight: Array, coded: Array) -> Array:
        return engine.by_rows(engine.xp.multiply, coded, weight)

    def by_class(self, engine: Engine, sums: Array) -> Array:
        """Recover each class's weight from the sums of the channels."""
        if self.n_classes > 2:
            return sums[1:, ...]
        return engine.xp.stack([sums[0, ...] - sums[1, ...], sums[0, ...] + sums[1, ...]]) >> 1

    def by_channel(self, engine: Engine, by_class: Array) -> Array:
        """Make the sums of the channels from each class's weight. It undoes `by_class`."""
        rest = by_class[1:, :] - by_class[:1, :] if self.n_classes == 2 else by_class
        return engine.xp.concat([engine.xp.sum(by_class, axis=0, keepdims=True), rest])

    def is_impure(self, engine: Engine, nodes: NodeStatistics) -> Array:
        xp = engine.xp
        total = nodes.total
        heaviest = xp.abs(total[1, :]) if self.n_classes == 2 else xp.max(total[1:, :], axis=0)
        return heaviest < total[0, :]

    def values(self, engine: Engine, nodes: NodeStatistics, smoothing: Array | None) -> Array:
        """Each class's share of each node's weight. An empty node's shares are all 0."""
        by_class = engine.floats(engine.xp.matrix_transpose(self.by_class(engine, nodes.total)))
        return by_class / engine.floats(at_least_one(engine, nodes.total[0, :]))[:, None]

    def labels(self, engine: Engine, total: Array) -> Array:
        """Each node's heaviest class, or the first of those that tie."""
        tolerance = total[0, :] >> TIE_BITS
        if self.n_classes == 2:
            return engine.flags(total[1, :] > tolerance)
        bar = engine.xp.max(total[1:, :], axis=0) - tolerance
        return engine.xp.argmax(engine.flags(total[1:, :] >= bar), axis=0)

    def stump_labels(self, engine: Engine, total: Array) -> Array:
        """Label the leaves of some stumps. `total` has all the left leaves, and then the right."""
        return self.labels(engine, total)

    def impurity(self, engine: Engine, shares: Array) -> Array:
        """Each node's impurity from its [node, class] shares. By default it is Gini's."""
        return gini_impurity(engine, shares)

    def as_fitted(
        self, engine: Engine, value: Array, output: Array, variance: Array
    ) -> tuple[Array, Array]:
        return value, self.impurity(engine, value)


class GiniOfFew(Variance, ClassCriterion):
    """Gini's impurity for a few classes, as the squared error of their indicators."""

    screens_many_classes = True

    def gain(self, engine: Engine, best: Array, constants: list[Array], total: Array) -> Array:
        """The Gini impurity that a cut removes.

        Two classes are coded as -1 and 1, whose variance is twice their Gini impurity.
        """
        return super().gain(engine, best, constants, total) * (0.5 if self.n_classes == 2 else 1.0)


class _Accuracy(ClassCriterion):
    """A criterion that scores a cut by the weight that it classifies correctly, in integers.

    With two classes, half of the node's weight is left out of every score, so that the signed
    weight is the only channel that a score reads.
    """

    first_channel = 1

    def least_tie(self, engine: Engine, best: Array, total: Array) -> Array:
        """The lowest score that ties: `best` less a tiny share of its error, and a few units."""
        perfect = total[0, :] >> 1 if self.n_classes == 2 else total[0, :]
        return best - ((perfect - best) >> TIE_BITS) - 16

    def least_candidate(self, engine: Engine, reached: Array, total: Array) -> Array:
        return self.least_tie(engine, reached, total)


class Error(_Accuracy):
    """Scores a cut by the weight that it gets right when each side names its heaviest class."""

    def constants(self, engine: Engine, total: Array, smoothing: Array | None) -> list[Array]:
        if self.n_classes == 2:
            half = total[1, :] >> 1
            return [half, engine.xp.abs(half)]
        return list(engine.xp.unstack(total[1:, :]))

    def score(self, engine: Engine, left: Iterable[Array], constants: list[Array]) -> Array:
        xp = engine.xp
        sums = list(left)
        if self.n_classes == 2:
            half, without_a_cut = constants
            # The sides name different classes, or else the same class, which is as good as no cut.
            return xp.maximum(xp.abs(sums[0] - half), without_a_cut) + INTEGER_BASE
        right = (total - part for total, part in zip(constants, sums, strict=True))
        return reduce(xp.maximum, sums) + reduce(xp.maximum, right) + INTEGER_BASE

    def gain(self, engine: Engine, best: Array, constants: list[Array], total: Array) -> Array:
        xp = engine.xp
        before = xp.abs(total[1, :] >> 1) if self.n_classes == 2 else xp.max(total[1:, :], axis=0)
        weight = engine.floats(at_least_one(engine, total[0, :]))
        return xp.abs(engine.floats(best - INTEGER_BASE - before)) / weight

    def impurity(self, engine: Engine, shares: Array) -> Array:
        return 1.0 - engine.xp.max(shares, axis=1)


class StumpError(_Accuracy):
    """The textbook stump's criterion: the error, when the sides must name opposite classes."""

    peaks_at_extremes = True

    def constants(self, engine: Engine, total: Array, smoothing: Array | None) -> list[Array]:
        return [total[1, :] >> 1]

    def score(self, engine: Engine, left: Iterable[Array], constants: list[Array]) -> Array:
        (signed,), (half,) = left, constants
        return engine.xp.abs(signed - half) + INTEGER_BASE

    def peak(
        self, engine: Engine, left: Array, keep: Array | None, constants: list[Array]
    ) -> Array:
        """Find each column's best score from just its highest and lowest signed sums."""
        xp = engine.xp
        signed = left[0, ...]
        (half,) = constants
        if keep is not None:
            # A signed sum of `half` has the lowest score, so it stands in for ruled-out cuts.
            signed = xp.where(xp.astype(keep, xp.bool, copy=False), signed, half)
        half = half[..., 0]
        lead = xp.maximum(xp.max(signed, axis=-1) - half, half - xp.min(signed, axis=-1))
        return lead + INTEGER_BASE

    def accepts(self, engine: Engine, best: Array, constants: list[Array], total: Array) -> Array:
        """Whether each stump is no worse than naming the heavier class, and so worth having."""
        return best >= self.least_tie(engine, engine.xp.abs(constants[0]) + INTEGER_BASE, total)

    def rise(self, engine: Engine, left: list[Array], whole: list[Array], extra: Array) -> Array:
        """Whether each stump's label rises from left to right, as 1, or falls, as -1."""
        return 1 - 2 * engine.flags(2 * left[-1] - whole[-1] > whole[0] >> TIE_BITS)

    def stump_labels(self, engine: Engine, total: Array) -> Array:
        """Give class 1 to the side with the higher signed weight, and class 0 to the other."""
        n_stumps = total.shape[1] // 2
        tolerance = (total[0, :n_stumps] + total[0, n_stumps:]) >> TIE_BITS
        left = total[1, :n_stumps] - total[1, n_stumps:] > tolerance
        return engine.flags(engine.xp.concat([left, ~left]))
