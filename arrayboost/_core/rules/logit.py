"""LogitBoost (Friedman, Hastie and Tibshirani, 2000), with Newton leaves."""

from functools import cached_property, reduce

from ..engine import Array
from ..portable_math import exp, log
from ..splits.regression import NewtonOnLogOdds
from ..weights import TOTAL, to_fixed
from .newton import NewtonBoosting
from .rule import Examples, Fit, Origin, Outcome, Rate

# With many classes, two that compete for a leaf's rows each take the step that would part them.
# Whole steps would move them twice too far, and they would swing back and forth for good.
_MOST_OF_A_STEP = 0.75

_LEAST_ODDS, _MOST_ODDS = 2.0**-500, 2.0**500  # which a round cannot take out of range


class Logit(NewtonBoosting):
    """LogitBoost, whose learners each take a Newton step on the log loss.

    Its state is each row's odds or, with more than two classes, its probability of each.
    """

    one_against_rest = True
    criterion = NewtonOnLogOdds(0)

    def start(self, examples: Examples) -> Array:
        engine, origin = examples.engine, examples.origin
        weights = super().start(examples)
        self.n_classes = examples.n_classes  # since the members' scores meet in one softmax
        if origin is None:
            own, total = self.flagged_and_total(to_fixed(engine, weights), self.target)
            others = total - own if self.n_classes <= 2 else total
            base = log(engine, engine.xp.where(own > 0.0, own, 1.0) / others)
            origin = Origin(base, engine.xp.ones_like(base))
        self.origin, self.smoothing = origin, self.typical_weight(weights, self.target)
        return self.kept_in_range(exp(engine, origin.base) * engine.xp.ones_like(weights))

    def round(self, odds: Array, fit: Fit, rate: Rate) -> tuple[Array, Outcome]:
        engine, probability = self.engine, self._probability(odds)
        miss = self._truth - probability
        hessian = self.weights * probability * (1.0 - probability)
        predictions, move = self.newton_step(
            fit, self.weights * miss, hessian, self.smoothing, rate
        )

        factor = engine.lookup(exp(engine, move), engine.ints(predictions.leaf))
        odds = self.kept_in_range(odds * factor)
        left = self.squared(self._truth - self._probability(odds))
        error = engine.xp.where(left < TOTAL, left * (1 / TOTAL), 1.0)
        return odds, Outcome(predictions.record, error, left / self.squared(miss))

    def emphasis(self, state: Array) -> Array:
        return (
            self.weights * self.engine.xp.abs(self._truth - self._probability(state))
            + self.live.floor
        )

    def share_of_a_step(self, per_move: Array) -> Array:
        whole = super().share_of_a_step(per_move)
        if self.n_classes <= 2:
            return whole
        return self.engine.xp.minimum(whole, per_move * _MOST_OF_A_STEP)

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
