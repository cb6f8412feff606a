"""Boosting counts: Newton's method on the Poisson deviance, under a log link.

A row of weight w, count y and expected count m has the gradient w (y - m) and the Hessian w m. So
the rule keeps w y and w m, both scaled so that the w y add up to `TOTAL`. Then no step depends on
the unit that the target is counted in.
"""

from typing import NamedTuple

from ..engine import Array, Engine
from ..portable_math import exp, log
from ..prediction.metrics import Metric, weighted_mean
from ..splits.criteria import clipped
from ..weights import LARGEST_EXPONENT, TOTAL, normalise
from .gradient_boosting import LARGEST_TARGET
from .newton import NewtonBoosting
from .rule import Examples, Fit, Origin, Outcome, Rate

_TINY, _HUGE = 2.0**-1000, 2.0**900  # between which logarithms and products stay in range
LOG_OF_NOTHING = -1000.0  # where a model of nothing but zeros starts. Its exponential is 0


def minus_deviance(engine: Engine, predicted: Array, target: Array, weights: Array) -> Array:
    """Minus the mean Poisson deviance."""
    xp = engine.xp
    target = xp.where(weights > 0.0, target, 0.0)
    predicted = xp.where(weights > 0.0, predicted, 0.0)
    log_ratio = _log(engine, target) - _log(engine, predicted)
    return weighted_mean(engine, target * log_ratio - target + predicted, weights) * -2.0


def deviance_explained(engine: Engine, predicted: Array, target: Array, weights: Array) -> Array:
    """The share of the targets' deviance from their own mean that the predictions remove.

    Equal targets have none to remove. They score 1 less the deviance, which ranks models as well.
    """
    xp, live = engine.xp, weights > 0.0
    mean = weighted_mean(engine, xp.where(live, target, 0.0), weights)[:, None]
    of_the_mean = minus_deviance(engine, mean, target, weights)
    minus_lowest, highest = (engine.row_max(xp.where(live, x, -xp.inf)) for x in (-target, target))
    vary = (highest > -minus_lowest)[:, 0] & (of_the_mean < 0.0)
    left = minus_deviance(engine, predicted, target, weights)
    return 1.0 - left / xp.where(vary, of_the_mean, -1.0)


class Expected(NamedTuple):
    """What the rounds so far expect of the rows."""

    count: Array  # [member, row] the weighted expected counts
    excess: Array  # [member, 1] their total over that of the observed ones
    deviance: Array  # [member, 1] half of it, over the observed total


class Poisson(NewtonBoosting):
    """Poisson boosting, whose learners each take a Newton step on the log of the expected count."""

    observed: Array  # [member, row] the weighted counts
    first_deviance: Array  # [member, 1]

    classifies = False
    default_metric = Metric("value", deviance_explained)
    loss_metric = Metric("value", minus_deviance)
    learns_from_events = True

    @classmethod
    def target_fault(cls, lowest: float, highest: float, trains: bool) -> str | None:
        if lowest < 0.0 or highest > LARGEST_TARGET:
            return f"takes targets from 0 to {LARGEST_TARGET:g}"
        return None

    def start(self, examples: Examples) -> Expected:
        engine, xp, origin = examples.engine, examples.engine.xp, examples.origin
        weights = super().start(examples)
        counts = xp.where(self.live.mask, self.target, 0.0)
        highest = engine.row_max(counts)
        # Counts that are all 0 are boosted as any other constant would be, which adds nothing.
        is_empty = highest == 0.0
        shares = xp.where(is_empty, 1.0, counts / xp.where(is_empty, 1.0, highest))
        observed, mean_share = normalise(engine, weights * shares, self.live)
        log_mean = xp.where(is_empty, LOG_OF_NOTHING, _log(engine, mean_share * highest))
        # A warm start from such a model begins at the new mean, which no rounds could climb to.
        base = log_mean if origin is None else origin.base
        origin = Origin(xp.where(base == LOG_OF_NOTHING, log_mean, base), xp.ones_like(base))

        excess = exp(engine, clipped(engine, origin.base - log_mean, LARGEST_EXPONENT))
        expected = weights * excess
        log_ratio = _log(engine, observed) - _log(engine, expected)
        deviance = _positive(engine, self.share_of_total(observed * log_ratio) - 1.0 + excess)
        self.origin, self.observed, self.first_deviance = origin, observed, deviance
        self.smoothing = self.typical_weight(weights, engine.flags(self.live.mask))
        return Expected(expected, excess, deviance)

    def round(self, before: Expected, fit: Fit, rate: Rate) -> tuple[Expected, Outcome]:
        engine, xp = self.engine, self.engine.xp
        # Dividing all three alike changes no step, and keeps the sums within fixed point.
        divisor = xp.where(before.excess > 1.0, before.excess, 1.0)
        gradient = (self.observed - before.count) / divisor
        hessian = before.count / divisor
        smoothing = self.smoothing / divisor[:, 0]
        predictions, move = self.newton_step(fit, gradient, hessian, smoothing, rate)

        leaf = engine.ints(predictions.leaf)
        count = before.count * engine.lookup(exp(engine, move), leaf)
        count = xp.maximum(xp.where(count < _HUGE, count, _HUGE), self.live.floor)
        _, excess = normalise(engine, count, self.live)

        # The deviance follows from the move, which saves a logarithm of every row.
        gained = self.share_of_total(self.observed * engine.lookup(move, leaf))
        deviance = _positive(engine, before.deviance - gained + (excess - before.excess))
        error = xp.where(deviance < self.first_deviance, deviance / self.first_deviance, 1.0)
        outcome = Outcome(predictions.record, error, deviance / before.deviance)
        return Expected(count, excess, deviance), outcome

    def emphasis(self, state: Expected) -> Array:
        return self.engine.xp.abs(self.observed - state.count) + self.live.floor

    def share_of_total(self, x: Array) -> Array:
        """The [member, 1] sums of some [member, row] numbers, over `TOTAL`."""
        return self.total(self.engine.ints(x)) * (1 / TOTAL)


def _log(engine: Engine, x: Array) -> Array:
    """The logarithm, which is finite for 0 too."""
    return log(engine, engine.xp.where(x > _TINY, x, _TINY))


def _positive(engine: Engine, deviance: Array) -> Array:
    """A deviance that rounding may have taken to 0 or below, as one that can be divided by."""
    return engine.xp.where(deviance > 1 / TOTAL, deviance, 1 / TOTAL)
