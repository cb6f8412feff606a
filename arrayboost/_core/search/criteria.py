"""How a cut is scored and what a leaf says.

A criterion sees a set of rows only through the sums of their channels. Channel 0 is the weight.
The others are the weight times the target: as -1 or 1 for two classes, as one indicator a class for
more, and scaled into [-1, 1] for regression. `Newton` has the curvature and the gradient.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import ClassVar

from ..elementary import rough_root
from ..engine import Array, Engine
from ..weights import TIE_BITS

# A cut that exists scores over 0 by more than any tolerance, so a mask of 0 and 1 removes others.
_INTEGER_BASE, _FLOAT_BASE = 2**32, 2.0**-80
_MEAN_ROUNDING = 2.0**-44  # how far rounding can move the mean of numbers between -1 and 1

LARGEST_STEP = 256.0  # in log-odds


@dataclass(frozen=True)
class Criterion(ABC):
    n_classes: int  # at least 2, or 0 if the target is a number

    first_channel: ClassVar[int]  # the score reads the channels from this one on
    peaks_at_extremes: ClassVar[bool] = False  # the best cut has the highest or lowest left sum
    telescopes: ClassVar[bool] = False

    @property
    def n_channels(self) -> int:
        return 1 + (self.n_classes if self.n_classes > 2 else 1)

    @property
    def n_summed(self) -> int:
        return self.n_channels - self.first_channel

    @property
    def n_sums_a_cell(self) -> int:
        """A measure of its cost."""
        return 4 if self.telescopes else self.n_channels - 1

    @abstractmethod
    def constants(self, engine: Engine, total: Array) -> list[Array]:
        """What `score` needs to know of a node, from its [channel, ...] sums."""

    @abstractmethod
    def score(self, engine: Engine, left: Iterable[Array], constants: list[Array]) -> Array:
        """Higher is better. `left` yields the sums left of each cut, from `first_channel` on."""

    def peak(
        self, engine: Engine, left: Array, keep: Array | None, constants: list[Array]
    ) -> Array:
        """The best score along the last axis of [channel, ..., cut] sums, where `keep` is 1."""
        scores = self.score(engine, engine.xp.unstack(left), constants)
        return engine.xp.max(scores if keep is None else masked(engine, scores, keep), axis=-1)

    def least_tie(self, engine: Engine, best: Array, total: Array) -> Array:
        """The lowest score that only rounding could have put below the best.

        A gain is the square of a gap between means. So it moves by a share of itself when the
        weights are rounded, and in proportion to its root when the means are.
        """
        return best * (1.0 - 2.0**-TIE_BITS) - rough_root(engine, best) * (2 * _MEAN_ROUNDING)

    def least_contender(self, engine: Engine, reached: Array, total: Array) -> Array:
        """No cut ties for the best if its estimate or bound is under this, once one has `reached`.

        It leaves room for the rounding of the estimate too.
        """
        return reached * (1.0 - 2.0 ** (2 - TIE_BITS)) - 2.0**-36

    def rise(self, engine: Engine, left: list[Array], whole: list[Array], extra: Array) -> Array:
        """1 where the right leaf says more than the left, -1 where less, and 0 on a tie.

        left, whole: both channels' sums. extra: what a leaf adds to its weight.
        """
        right = [total - part for total, part in zip(whole, left, strict=True)]
        low, high = (
            engine.floats(signed) / (engine.floats(at_least_one(engine, weight)) + extra)
            for weight, signed in (left, right)
        )
        noise = 16 * _MEAN_ROUNDING
        return engine.flags(high - low > noise) - engine.flags(low - high > noise)

    def accepts(self, engine: Engine, best: Array, constants: list[Array], total: Array) -> Array:
        """Whether to split an impure node whose best cut has this score."""
        return best > 0

    def gain(self, engine: Engine, best: Array, total: Array) -> Array:
        """The impurity that a cut with this score removes, per unit of its node's weight."""
        return engine.xp.abs(best - _FLOAT_BASE)

    def impurity(self, engine: Engine, shares: Array) -> Array:
        """[node] from [node, class]. Unless a criterion has its own, Gini's."""
        mixing = engine.ints(shares * (1.0 - shares) * 2.0**60)
        return engine.floats(engine.xp.sum(mixing, axis=1)) * 2.0**-60

    def by_class(self, engine: Engine, sums: Array) -> Array:
        """[class, node] weights from [channel, node] sums."""
        if self.n_classes > 2:
            return sums[1:, :]
        return engine.xp.stack([sums[0, :] - sums[1, :], sums[0, :] + sums[1, :]]) >> 1

    def basis(self, engine: Engine, labels: Array) -> Array:
        """[channel, ...] int8: what a row's weight is multiplied by in each channel."""
        xp = engine.xp
        ones = engine.full(labels.shape, 1, xp.int8)
        if self.n_classes == 2:
            return xp.stack([ones, engine.flags(labels == 1) * 2 - 1])
        classes = xp.reshape(engine.arange(self.n_classes), (-1,) + (1,) * labels.ndim)
        return xp.concat([ones[None, ...], engine.flags(labels[None, ...] == classes)])

    def class_shares(self, engine: Engine, sums: Array) -> Array:
        """[node, class] from [channel, node] sums. An empty node has none of any class."""
        by_class = engine.floats(engine.xp.matrix_transpose(self.by_class(engine, sums)))
        return by_class / engine.floats(at_least_one(engine, sums[0, :]))[:, None]

    def majority(self, engine: Engine, sums: Array) -> Array:
        """The heaviest class in each node, or the first of those that tie."""
        tolerance = sums[0, ...] >> TIE_BITS
        if self.n_classes == 2:
            return engine.flags(sums[1, ...] > tolerance)
        bar = engine.xp.max(sums[1:, ...], axis=0) - tolerance
        return engine.xp.argmax(engine.flags(sums[1:, ...] >= bar), axis=0)

    def stump_labels(self, engine: Engine, sides: Array) -> Array:
        """[member, side] labels from [channel, member, side] sums."""
        return self.majority(engine, sides)


class _Accuracy(Criterion):
    """A criterion whose scores are integers: a constant, less the weight that is misclassified."""

    first_channel = 1

    def least_tie(self, engine: Engine, best: Array, total: Array) -> Array:
        """Errors tie within a share of the least, and a few units of fixed point."""
        perfect = total[0, ...] >> 1 if self.n_classes == 2 else total[0, ...]
        return best - (((perfect - best) >> TIE_BITS) + 16)

    def least_contender(self, engine: Engine, reached: Array, total: Array) -> Array:
        return self.least_tie(engine, reached, total)


class Error(_Accuracy):
    """The weight that is classified correctly when each side names its heaviest class."""

    def constants(self, engine: Engine, total: Array) -> list[Array]:
        if self.n_classes == 2:
            half = total[1, ...] >> 1
            return [half, engine.xp.abs(half)]
        return list(engine.xp.unstack(total[1:, ...]))

    def score(self, engine: Engine, left: Iterable[Array], constants: list[Array]) -> Array:
        xp = engine.xp
        sums = list(left)
        if self.n_classes == 2:
            half, without_a_cut = constants
            return xp.maximum(xp.abs(sums[0] - half), without_a_cut) + _INTEGER_BASE
        right = (total - part for total, part in zip(constants, sums, strict=True))
        return reduce(xp.maximum, sums) + reduce(xp.maximum, right) + _INTEGER_BASE

    def gain(self, engine: Engine, best: Array, total: Array) -> Array:
        xp = engine.xp
        before = xp.abs(total[1, :] >> 1) if self.n_classes == 2 else xp.max(total[1:, :], axis=0)
        weight = engine.floats(at_least_one(engine, total[0, :]))
        return xp.abs(engine.floats(best - _INTEGER_BASE - before)) / weight

    def impurity(self, engine: Engine, shares: Array) -> Array:
        return 1.0 - engine.xp.max(shares, axis=1)


class Edge(_Accuracy):
    """The textbook stump's error: two classes, and the two sides must name different ones."""

    peaks_at_extremes = True

    def constants(self, engine: Engine, total: Array) -> list[Array]:
        return [total[1, ...] >> 1]

    def score(self, engine: Engine, left: Iterable[Array], constants: list[Array]) -> Array:
        (signed,), (half,) = left, constants
        return engine.xp.abs(signed - half) + _INTEGER_BASE

    def peak(
        self, engine: Engine, left: Array, keep: Array | None, constants: list[Array]
    ) -> Array:
        """From the extremes alone. With no cut at all, it is the least that a cut could score."""
        xp, signed, (half,) = engine.xp, left[0, ...], constants
        if keep is not None:
            signed = xp.where(xp.astype(keep, xp.bool, copy=False), signed, half)
        half = half[..., 0]
        lead = xp.maximum(xp.max(signed, axis=-1) - half, half - xp.min(signed, axis=-1))
        return lead + _INTEGER_BASE

    def accepts(self, engine: Engine, best: Array, constants: list[Array], total: Array) -> Array:
        return best >= self.least_tie(engine, engine.xp.abs(constants[0]) + _INTEGER_BASE, total)

    def rise(self, engine: Engine, left: list[Array], whole: list[Array], extra: Array) -> Array:
        """By the labels, which always differ."""
        return 1 - 2 * engine.flags(2 * left[-1] - whole[-1] > whole[0] >> TIE_BITS)

    def stump_labels(self, engine: Engine, sides: Array) -> Array:
        tolerance = (sides[0, :, :1] + sides[0, :, 1:]) >> TIE_BITS
        left = sides[1, :, :1] - sides[1, :, 1:] > tolerance
        return engine.flags(engine.xp.concat([left, ~left], axis=1))


class Variance(Criterion):
    """The squared error that a cut removes, per unit of the node's weight.

    Gini impurity is the squared error of the class indicators, so this is Gini too.
    """

    first_channel = 0

    def constants(self, engine: Engine, total: Array) -> list[Array]:
        weight = engine.floats(at_least_one(engine, total[0, ...]))
        return [weight, *engine.xp.unstack(engine.floats(total[1:, ...]) / weight)]

    def score(self, engine: Engine, left: Iterable[Array], constants: list[Array]) -> Array:
        node_weight, *means = constants
        sums: Iterator[Array] = map(engine.floats, left)
        weight = next(sums)
        surpluses = (
            _squared_gap(part, mean * weight) for mean, part in zip(means, sums, strict=True)
        )
        spread = next(surpluses)
        for surplus in surpluses:
            spread += surplus
        # The small term alters no true cut, and saves those with an empty side from 0 / 0.
        balance = node_weight - weight
        balance *= weight
        balance += 2.0**-60
        spread /= balance
        spread += _FLOAT_BASE
        return spread

    def gain(self, engine: Engine, best: Array, total: Array) -> Array:
        """With targets of -1 and 1, the squared error is twice the Gini impurity."""
        return super().gain(engine, best, total) * (0.5 if self.n_classes == 2 else 1.0)


class Newton(Criterion):
    """The sum over the sides of G^2 / (H + s), for gradient G, curvature H and smoothing s.

    Its targets are the rows' gradients, in the fixed point of their curvatures. The chooser adds
    s to its constants.
    """

    first_channel = 0

    def constants(self, engine: Engine, total: Array) -> list[Array]:
        return list(engine.xp.unstack(engine.floats(total)))

    def score(self, engine: Engine, left: Iterable[Array], constants: list[Array]) -> Array:
        (curvature, gradient), (all_curvature, all_gradient, s) = (
            map(engine.floats, left),
            constants,
        )
        rest = all_gradient - gradient
        found = gradient * gradient / (curvature + s) + rest * rest / (
            all_curvature - curvature + s
        )
        return found / (all_curvature + s) + _FLOAT_BASE

    def accepts(self, engine: Engine, best: Array, constants: list[Array], total: Array) -> Array:
        """Each side pays the smoothing anew, so a cut can score less than none."""
        return best >= self.least_tie(engine, self.without_a_cut(constants), total)

    def without_a_cut(self, constants: list[Array]) -> Array:
        curvature, gradient, s = constants
        step = gradient / (curvature + s)
        return step * step + _FLOAT_BASE

    def steps(self, engine: Engine, sums: Array, smoothing: Array) -> Array:
        """What leaves score, from their [channel, ...] sums."""
        step = engine.floats(sums[1, ...]) / (engine.floats(sums[0, ...]) + smoothing)
        return clipped(engine, step, LARGEST_STEP)


def _squared_gap(x: Array, scratch: Array) -> Array:
    """(x - scratch)^2, in place: fewer arrays in flight stay in the cache."""
    scratch -= x
    scratch *= scratch
    return scratch


def clipped(engine: Engine, x: Array, limit: Array | float) -> Array:
    return engine.xp.where(x > limit, limit, engine.xp.where(x < -limit, -limit, x))


def at_least_one(engine: Engine, weight: Array) -> Array:
    return weight + engine.flags(weight == 0)


def masked(engine: Engine, scores: Array, keep: Array) -> Array:
    """`scores` where the int8 `keep` is 1, and 0 elsewhere."""
    return scores * (engine.floats(keep) if scores.dtype == engine.xp.float64 else keep)
