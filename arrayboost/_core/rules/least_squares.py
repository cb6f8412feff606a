"""Least-squares boosting (Friedman, 2001): each learner is fitted to the residuals."""

from functools import cached_property

from ..engine import Array
from ..learners.learner import Channels
from ..portable_math import power_of_two_from
from ..prediction.metrics import MINUS_SQUARED_ERROR, R_SQUARED
from ..splits.criteria import NodeStatistics, TargetRange, clipped
from ..splits.regression import SquaredError
from ..weights import to_fixed
from .gradient_boosting import LARGEST_TARGET, GradientBoosting
from .rule import Examples, Fit, Origin, Outcome, Rate, Rule

_FARTHEST = 16.0  # units that a residual may come to. Only a rate that diverges gets there


class LeastSquares(GradientBoosting):
    """Least-squares boosting, which fits each learner to the residuals so far.

    Its state is each row's residual, which is 0 unless the row is live.
    """

    first_loss: Array  # [member, 1]

    classifies = False
    default_metric = R_SQUARED
    loss_metric = MINUS_SQUARED_ERROR

    @classmethod
    def target_fault(cls, lowest: float, highest: float, trains: bool) -> str | None:
        is_too_large = trains and max(-lowest, highest) > LARGEST_TARGET
        return f"takes targets up to {LARGEST_TARGET:g}" if is_too_large else None

    def start(self, examples: Examples) -> Array:
        engine, xp, fitted = examples.engine, examples.engine.xp, examples.origin
        weights = super().start(examples)
        lowest, mean, highest = _lowest_mean_highest(self, to_fixed(engine, weights))
        base = mean if fitted is None else fitted.base
        unit = power_of_two_from(engine, xp.maximum(highest - base, base - lowest))
        self.origin = Origin(base, unit if fitted is None else xp.maximum(unit, fitted.unit))
        residuals = xp.where(self.live.mask, self.target - base, 0.0)
        self.first_loss = self.loss_of(residuals)
        return residuals

    def round(self, residuals: Array, fit: Fit, rate: Rate) -> tuple[Array, Outcome]:
        engine = self.engine
        predictions = fit(Channels(self._fixed, residuals), self.live.mask)
        step = predictions.output * engine.lookup(rate.value, predictions.member)
        after = residuals - engine.lookup(step, engine.ints(predictions.leaf))
        after = clipped(engine, after, self._limit) * self._is_live

        left = self.loss_of(after)
        error = engine.xp.where(left < self.first_loss, left / self.first_loss, 1.0)
        return after, Outcome(predictions.record, error, left / self.loss_of(residuals))

    def emphasis(self, state: Array) -> Array:
        return self.weights * (self.engine.xp.abs(state) / self._limit) + self.live.floor

    def loss_of(self, residuals: Array) -> Array:
        return self.squared(residuals / self._limit)

    @cached_property
    def _limit(self) -> Array:
        assert self.origin is not None
        return self.origin.unit * _FARTHEST

    @cached_property
    def _fixed(self) -> Array:
        return to_fixed(self.engine, self.weights)

    @cached_property
    def _is_live(self) -> Array:
        return self.engine.floats(self.live.mask)


def _lowest_mean_highest(rule: Rule, weight: Array) -> tuple[Array, Array, Array]:
    """The lowest, the mean and the highest of the live rows' targets, each as [member, 1]."""
    engine, xp, live, criterion = rule.engine, rule.engine.xp, rule.live.mask, SquaredError(0)
    minus_lowest, highest = (
        engine.row_max(xp.where(live, x, -xp.inf)) for x in (-rule.target, rule.target)
    )
    target_range = TargetRange.between(engine, -minus_lowest, highest)
    scaled = (
        xp.where(live, rule.target, target_range.centre) - target_range.centre
    ) / target_range.divisor(engine)
    total = engine.all_reduce("sum", xp.sum(criterion.channels(engine, weight, scaled), axis=2))
    root = NodeStatistics(total, target_range=TargetRange(*map(engine.flat, target_range)))
    return -minus_lowest, criterion.values(engine, root, None), highest
