"""LogitBoost (Friedman, Hastie and Tibshirani, 2000), with Newton leaves."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Self

from ..engine import Array, Engine
from ..learners.learner import Channels, Damping
from ..portable_math import exp, log
from ..splits.criteria import clipped
from ..splits.regression import Newton
from ..weights import LARGEST_EXPONENT, TOTAL, to_fixed
from .gradient_boosting import GradientBoosting
from .rule import Fit, Origin, Outcome, Rate, Rule

# Of a row's score in one round. Newton's step trusts the Hessian, which a longer move outruns.
_LARGEST_MOVE = 1.0
# With many classes, two that compete for a leaf's rows each take the step that would part them.
# Whole steps would move them twice too far, and they would swing back and forth for good.
_MOST_OF_A_STEP = 0.75

_LEAST_ODDS, _MOST_ODDS = 2.0**-500, 2.0**500  # which a round cannot take out of range


@dataclass(frozen=True)
class Logit(GradientBoosting):
    """LogitBoost, whose learners each take a Newton step on the log loss.

    Its state is each row's odds or, with more than two classes, its probability of each.
    """

    smoothing: Array = None  # [member] added to a leaf's Hessian

    one_against_rest = True
    stops_on_loss = True
    criterion = Newton(0)

    @staticmethod
    def leaf_score(engine: Engine, steps: Array, weight: Array) -> Array:
        return steps[:, 0]

    @classmethod
    def start(
        cls,
        engine: Engine,
        target: Array,
        weights: Array,
        n_classes: int,
        loss: str,
        origin: Origin | None = None,
    ) -> tuple[Self, Array]:
        rule, weights = super().start(engine, target, weights, n_classes, loss)
        if origin is None:
            own, total = rule.flagged_and_total(to_fixed(engine, weights), rule.target)
            others = total - own if n_classes <= 2 else total
            base = log(engine, engine.xp.where(own > 0.0, own, 1.0) / others)
            origin = Origin(base, engine.xp.ones_like(base))
        smoothing = _typical_weight(rule, weights)
        rule = replace(
            rule, n_classes=n_classes, origin=origin, weights=weights, smoothing=smoothing
        )
        return rule, rule.kept_in_range(exp(engine, origin.base) * engine.xp.ones_like(weights))

    def round(self, odds: Array, fit: Fit, rate: Rate) -> tuple[Array, Outcome]:
        engine, probability = self.engine, self._probability(odds)
        miss = self._truth - probability
        gradient = engine.ints(self.weights * miss)
        hessian = engine.ints(self.weights * probability * (1.0 - probability)) + self._least
        predictions = fit(Channels(hessian, gradient, self._damping(rate)), self.live.mask)

        step = predictions.output * engine.lookup(rate.value, predictions.member)
        factor = exp(engine, clipped(engine, step, LARGEST_EXPONENT))
        odds = self.kept_in_range(odds * engine.lookup(factor, engine.ints(predictions.leaf)))
        left = self.squared(self._truth - self._probability(odds))
        error = engine.xp.where(left < TOTAL, left * (1 / TOTAL), 1.0)
        return odds, Outcome(predictions.record, error, left / self.squared(miss))

    def emphasis(self, state: Array) -> Array:
        return (
            self.weights * self.engine.xp.abs(self._truth - self._probability(state))
            + self.live.floor
        )

    def _damping(self, rate: Rate) -> Damping:
        """The limits on a leaf, which are those on a move divided by the learning rate."""
        xp, one = self.engine.xp, self.engine.xp.ones_like(self.smoothing)
        per_move = one / rate.value[:, 0]
        factor = one if self.n_classes <= 2 else xp.minimum(one, per_move * _MOST_OF_A_STEP)
        return Damping(self.smoothing, factor, per_move * _LARGEST_MOVE)

    def _probability(self, odds: Array) -> Array:
        return odds / (odds + 1.0) if self.n_classes <= 2 else odds

    def kept_in_range(self, odds: Array) -> Array:
        xp, (least, most) = self.engine.xp, self._range
        if self.n_classes <= 2:
            return xp.minimum(xp.maximum(odds, least), most)
        by_class = xp.reshape(odds, (-1, self.n_classes, odds.shape[1]))
        shares = by_class / reduce(xp.add, xp.unstack(by_class, axis=1))[:, None, :]
        return xp.maximum(xp.reshape(shares, odds.shape), least)

    @cached_property
    def _range(self) -> tuple[Array, ...]:
        return tuple(
            self.engine.xp.full_like(self.live.headroom, x) for x in (_LEAST_ODDS, _MOST_ODDS)
        )

    @cached_property
    def _truth(self) -> Array:
        return self.engine.floats(self.target)

    @cached_property
    def _least(self) -> Array:
        """The least Hessian of each row, so that no live row weighs nothing."""
        return self.engine.flags(self.live.mask)


def _typical_weight(rule: Rule, weights: Array) -> Array:
    """The geometric mean of each member's live weights, in the class where that is lower.

    Unlike the mean, it is set neither by a few heavy rows nor by a heavy class.
    """
    engine, xp, live = rule.engine, rule.engine.xp, rule.live
    ratio, is_live = weights / engine.row_max(weights), engine.ints(live.mask)
    logs = log(engine, xp.where(ratio > 1 / TOTAL, ratio, 1 / TOTAL))
    unit = live.headroom * (1 / 64)  # no logarithm is under -64
    own_sum, all_sum = rule.flagged_and_total(engine.ints(logs * unit) * is_live, rule.target)
    n_own, n_all = rule.flagged_and_total(is_live, rule.target)
    means = [
        total / xp.where(count > 0.0, count, 1.0) / unit
        for total, count in ((own_sum, n_own), (all_sum - own_sum, n_all - n_own))
    ]
    all_ratios = rule.total(engine.ints(ratio * live.headroom)) / live.headroom
    return (exp(engine, xp.minimum(*means)) * TOTAL / all_ratios)[:, 0]
