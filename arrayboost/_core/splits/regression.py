"""The criteria for a numeric target: the squared error, and Newton's steps on any loss."""

from collections.abc import Iterable, Iterator

from ..engine import Array, Engine
from ..portable_math import exp
from .criteria import (
    FLOAT_BASE,
    Criterion,
    NodeStatistics,
    at_least_one,
    clipped,
    gini_impurity,
    masked,
)

LARGEST_STEP = 256.0  # the longest Newton step, which is in a logarithm such as the log-odds


class Variance(Criterion):
    """Scores a cut by the squared error that it removes, when each side predicts its means."""

    def constants(self, engine: Engine, total: Array, smoothing: Array | None) -> list[Array]:
        weight = engine.floats(at_least_one(engine, total[0, ...]))
        return [weight, *engine.xp.unstack(engine.floats(total[1:, ...]) / weight)]

    def score(self, engine: Engine, left: Iterable[Array], constants: list[Array]) -> Array:
        gain = self._gain(engine, left, constants)
        gain += FLOAT_BASE
        return gain

    def peak(
        self, engine: Engine, left: Array, keep: Array | None, constants: list[Array]
    ) -> Array:
        gain = self._gain(engine, engine.xp.unstack(left), constants)
        gain = gain if keep is None else masked(engine, gain, keep)
        return engine.xp.max(gain, axis=-1) + FLOAT_BASE

    def _gain(self, engine: Engine, left: Iterable[Array], constants: list[Array]) -> Array:
        """The squared error that each cut removes, per unit of its node's weight.

        A channel's surplus is its sum on the left, less what the node's mean would put there. The
        gain is the sum of the squared surpluses, divided by the product of the two sides' weights.
        """
        node_weight, *means = constants
        sums: Iterator[Array] = map(engine.floats, left)
        weight = next(sums)
        surpluses = (
            _squared_gap(part, mean * weight) for mean, part in zip(means, sums, strict=True)
        )
        gain = next(surpluses)
        for surplus in surpluses:
            gain += surplus
        # The small term alters no true cut, and saves those with an empty side from 0 / 0.
        balance = node_weight - weight
        balance *= weight
        balance += 2.0**-60
        gain /= balance
        return gain


class SquaredError(Variance):
    """The squared error of a numeric target.

    Its channels are the weight, the weight times the scaled target, and the weight times the square
    of the scaled target. The last is needed only for a node's variance, and is not summed at cuts.
    """

    rescales = True

    def channels(self, engine: Engine, weight: Array, coded: Array) -> Array:
        weighted = engine.floats(weight) * coded
        return engine.xp.stack([weight, engine.ints(weighted), engine.ints(weighted * coded)])

    def is_impure(self, engine: Engine, nodes: NodeStatistics) -> Array:
        assert nodes.target_range is not None
        return nodes.target_range.radius > 0.0

    def values(self, engine: Engine, nodes: NodeStatistics, smoothing: Array | None) -> Array:
        assert nodes.target_range is not None
        centre, radius = nodes.target_range
        return (centre + radius * self._mean(engine, nodes, nodes.total[1, :]))[:, None]

    def variances(self, engine: Engine, nodes: NodeStatistics) -> Array:
        assert nodes.target_range is not None
        mean, square = (self._mean(engine, nodes, x) for x in (nodes.total[1, :], nodes.squares))
        return (
            engine.xp.abs(square - mean * mean)
            * nodes.target_range.radius
            * nodes.target_range.radius
        )

    def _mean(self, engine: Engine, nodes: NodeStatistics, sums: Array) -> Array:
        return engine.floats(sums) / engine.floats(at_least_one(engine, nodes.total[0, :]))


class Newton(Criterion):
    """Scores a cut by how far Newton's steps on its two sides would lower the loss.

    That is the sum over the sides of G^2 / (H + s), for gradient G, Hessian H and smoothing s. A
    score is that sum divided by the node's own H + s. The weights are the rows' Hessians, and the
    targets are their negative gradients in the same fixed point.
    """

    def channels(self, engine: Engine, weight: Array, coded: Array) -> Array:
        return engine.xp.stack([weight, coded])

    def constants(self, engine: Engine, total: Array, smoothing: Array | None) -> list[Array]:
        return [*engine.xp.unstack(engine.floats(total)), smoothing]

    def score(self, engine: Engine, left: Iterable[Array], constants: list[Array]) -> Array:
        all_hessian, _, s = constants
        return self._both_sides(engine, left, constants) / (all_hessian + s) + FLOAT_BASE

    def peak(
        self, engine: Engine, left: Array, keep: Array | None, constants: list[Array]
    ) -> Array:
        found = self._both_sides(engine, engine.xp.unstack(left), constants)
        best = engine.xp.max(found if keep is None else masked(engine, found, keep), axis=-1)
        return best / (constants[0] + constants[2])[..., 0] + FLOAT_BASE

    def accepts(self, engine: Engine, best: Array, constants: list[Array], total: Array) -> Array:
        """Split only if the best cut is as good as none, since each side adds the smoothing."""
        return best >= self.least_tie(engine, self._without_a_cut(constants), total)

    def gain(self, engine: Engine, best: Array, constants: list[Array], total: Array) -> Array:
        return engine.xp.abs(best - self._without_a_cut(constants))

    def values(self, engine: Engine, nodes: NodeStatistics, smoothing: Array | None) -> Array:
        hessian, gradient = engine.xp.unstack(engine.floats(nodes.total))
        return clipped(engine, gradient / (hessian + smoothing), LARGEST_STEP)[:, None]

    def as_fitted(
        self, engine: Engine, value: Array, output: Array, variance: Array
    ) -> tuple[Array, Array]:
        """A node's value is its step. Gradients tell nothing of an impurity."""
        return output[:, None], engine.xp.zeros_like(output)

    def _both_sides(self, engine: Engine, left: Iterable[Array], constants: list[Array]) -> Array:
        """The sum of G^2 / (H + s) over both sides, worked out in place to stay in the cache."""
        hessian, gradient = map(engine.floats, left)
        all_hessian, all_gradient, s = constants
        on_left = engine.xp.square(gradient)
        on_right = engine.xp.square(all_gradient - gradient)
        divisor = all_hessian - hessian
        divisor += s
        on_right /= divisor
        on_left /= hessian + s
        on_left += on_right
        return on_left

    def _without_a_cut(self, constants: list[Array]) -> Array:
        """The score of leaving a node whole."""
        hessian, gradient, s = constants
        step = gradient / (hessian + s)
        return step * step + FLOAT_BASE


class NewtonOnLogOdds(Newton):
    """Newton's steps on the log-odds of two classes."""

    def as_fitted(
        self, engine: Engine, value: Array, output: Array, variance: Array
    ) -> tuple[Array, Array]:
        """A node's value is the two probabilities that its step alone would give."""
        second = engine.xp.ones_like(output) / (1.0 + exp(engine, -output))
        shares = engine.xp.stack([1.0 - second, second], axis=1)
        return shares, gini_impurity(engine, shares)


def _squared_gap(x: Array, scratch: Array) -> Array:
    """The square of x - scratch, worked out in `scratch` to stay in the cache."""
    scratch -= x
    scratch *= scratch
    return scratch
