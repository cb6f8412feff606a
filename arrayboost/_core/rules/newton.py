"""Boosting by Newton's method, on any loss whose scores are logarithms."""

from functools import cached_property

from ..engine import Array, Engine
from ..learners.learner import Channels, Damping, Predictions
from ..portable_math import exp, log
from ..splits.criteria import clipped
from ..splits.regression import Newton
from ..weights import LARGEST_EXPONENT, TOTAL
from .gradient_boosting import GradientBoosting
from .rule import Fit, Rate

# Of a row's score in one round. Newton's step trusts the Hessian, which a longer move outruns.
_LARGEST_MOVE = 1.0


class NewtonBoosting(GradientBoosting):
    """A rule whose leaves each hold their rows' summed gradient over their summed Hessian."""

    smoothing: Array  # [member] is added to a leaf's Hessian

    criterion = Newton(0)

    @staticmethod
    def leaf_score(engine: Engine, steps: Array, weight: Array) -> Array:
        return steps[:, 0]

    def newton_step(
        self, fit: Fit, gradient: Array, hessian: Array, smoothing: Array, rate: Rate
    ) -> tuple[Predictions, Array]:
        """Fit the learner, and return it with the [leaf] move of each leaf's scores.

        gradient, hessian: [member, row] weighted, and on the scale of fixed point. The gradient is
        that of minus the loss.
        """
        engine = self.engine
        per_move = engine.xp.ones_like(smoothing) / rate.value[:, 0]
        damping = Damping(smoothing, self.share_of_a_step(per_move), per_move * _LARGEST_MOVE)
        channels = Channels(engine.ints(hessian) + self._least, engine.ints(gradient), damping)
        predictions = fit(channels, self.live.mask)
        move = predictions.output * engine.lookup(rate.value, predictions.member)
        return predictions, clipped(engine, move, LARGEST_EXPONENT)

    def share_of_a_step(self, per_move: Array) -> Array:
        """How much of Newton's step each member's leaves hold, given 1 over its learning rate."""
        return self.engine.xp.ones_like(per_move)

    def typical_weight(self, weights: Array, is_own: Array) -> Array:
        """The geometric mean of each member's live weights, in the class where that is lower.

        Unlike the mean, it is set neither by a few heavy rows nor by a heavy class.
        is_own: [member, row] 1 in one class, and 0 in the other.
        """
        engine, xp, live = self.engine, self.engine.xp, self.live
        ratio, is_live = weights / engine.row_max(weights), engine.ints(live.mask)
        logs = log(engine, xp.where(ratio > 1 / TOTAL, ratio, 1 / TOTAL))
        unit = live.headroom * (1 / 64)  # no logarithm is under -64
        own_sum, all_sum = self.flagged_and_total(engine.ints(logs * unit) * is_live, is_own)
        n_own, n_all = self.flagged_and_total(is_live, is_own)
        means = [
            total / xp.where(count > 0.0, count, 1.0) / unit
            for total, count in ((own_sum, n_own), (all_sum - own_sum, n_all - n_own))
        ]
        all_ratios = self.total(engine.ints(ratio * live.headroom)) / live.headroom
        return (exp(engine, xp.minimum(*means)) * TOTAL / all_ratios)[:, 0]

    @cached_property
    def _least(self) -> Array:
        """The least Hessian of each row, so that no live row weighs nothing."""
        return self.engine.flags(self.live.mask)
