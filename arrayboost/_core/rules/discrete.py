"""AdaBoost.M1 (Freund and Schapire, 1997) for two classes, and SAMME for more."""

from functools import cached_property

from ..engine import Array
from ..learners.learner import Predictions
from ..portable_math import exp, log
from ..splits.criteria import clipped
from ..weights import LARGEST_EXPONENT, TOTAL, normalise
from .rule import Fit, Outcome, Rate, Rule


class Discrete(Rule):
    """Discrete AdaBoost, whose learners predict labels and get one vote each."""

    may_resample = True

    def round(self, weights: Array, fit: Fit, rate: Rate) -> tuple[Array, Outcome]:
        engine, one, channels = self.engine, self._one, self.channels(weights)

        # Fit the learner to the weights.
        predictions = fit(channels, self.live.mask)
        # Its error is the share of the weight that it gets wrong.
        wrong = self._wrong(predictions)
        lost, total = self.flagged_and_total(channels.weight, wrong)
        error = lost / total
        # Its vote is ln(1 / beta).
        beta = self._beta(error, rate)
        # Reweigh: right rows by beta, and wrong rows by 1.
        factors = engine.xp.concat([beta, one], axis=1)
        # Normalise, by the sum that those factors would leave.
        factors = factors / ((error + (one - error) * beta) * total * (1 / TOTAL))

        return self._scaled(weights, factors, wrong, rate), Outcome(predictions.record, error)

    def replay(
        self, state: Array, predictions: Predictions, rate: Rate, error: Array, vote: Array
    ) -> tuple[Array, Outcome]:
        """On new rows a learner has another error, but the weights must go by its vote."""
        engine = self.engine
        as_fitted, outcome = super().replay(state, predictions, rate, error, vote)
        exponent = clipped(engine, vote, LARGEST_EXPONENT) * engine.floats(self._wrong(predictions))
        by_vote, _ = normalise(engine, state * exp(engine, exponent), self.live)
        return engine.xp.where(outcome.error == error, as_fitted, by_vote), outcome

    def _wrong(self, predictions: Predictions) -> Array:
        """Whether each member gets each row wrong, as [member, row] int8."""
        engine = self.engine

        def differs(leaf: Array, target: Array) -> Array:
            return engine.flags(engine.lookup(predictions.output, engine.ints(leaf)) != target)

        return engine.by_rows(differs, predictions.leaf, self.target)

    def _beta(self, error: Array, rate: Rate) -> Array:
        """The factor exp(-vote), which at rate 1 needs neither a logarithm nor an exponential."""
        engine, xp = self.engine, self.engine.xp
        useful = self.is_useful(error)
        beta = self.odds_against(xp.where(useful, error, self._half))
        if not rate.all_one:
            beta = xp.where(rate.value == 1.0, beta, exp(engine, rate.value * log(engine, beta)))
        # With two classes, the even odds of a useless learner have already come to 1.
        return xp.where(useful, beta, self._one) if self.n_classes > 2 else beta

    def _scaled(self, weights: Array, factors: Array, wrong: Array, rate: Rate) -> Array:
        """Each row's weight times its member's factor for [right, wrong]."""
        engine, xp = self.engine, self.engine.xp

        def scale(weights: Array, wrong: Array, floor: Array) -> Array:
            case = engine.ints(wrong) if weights.shape[0] == 1 else wrong + self._first_case
            return xp.maximum(weights * engine.lookup(factors, case), floor)

        weights = engine.by_rows(scale, weights, wrong, self.live.floor)
        if not rate.any_above_one:
            return weights
        # Weights too small for fixed point may now be all there is, so measure their sum anew.
        return xp.where(rate.value > 1.0, normalise(engine, weights, self.live)[0], weights)

    @cached_property
    def _one(self) -> Array:
        return self.engine.xp.ones_like(self.live.headroom)

    @cached_property
    def _half(self) -> Array:
        return self._one * 0.5

    @cached_property
    def _first_case(self) -> Array:
        return 2 * self.engine.arange(self.target.shape[0])[:, None]
