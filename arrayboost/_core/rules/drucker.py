"""AdaBoost.R2 (Drucker, 1997)."""

from ..engine import Array
from ..portable_math import exp
from ..prediction.metrics import MINUS_SQUARED_ERROR, R_SQUARED
from ..weights import normalise, to_fixed
from .rule import Fit, Outcome, Rate, Rule

LOSSES = ("linear", "square", "exponential")


class Drucker(Rule):
    """AdaBoost.R2, which reweighs each row by its miss as a share of the largest."""

    classifies = False
    default_metric = R_SQUARED
    loss_metric = MINUS_SQUARED_ERROR
    may_resample = True
    least_rounds = 1  # a median needs one value to choose

    def __init__(self, loss: str = "linear") -> None:
        self.loss = loss  # one of LOSSES

    def round(self, weights: Array, fit: Fit, rate: Rate) -> tuple[Array, Outcome]:
        engine, channels = self.engine, self.channels(weights)
        predictions = fit(channels, self.live.mask)

        loss = self._losses(engine.lookup(predictions.output, engine.ints(predictions.leaf)))
        lost = to_fixed(engine, engine.floats(channels.weight) * loss)
        error = self.total(lost) / self.total(channels.weight)

        # The row with the largest loss keeps its weight, so they cannot all underflow.
        lead = engine.row_max(loss) - loss
        factor = exp(engine, -self.votes(error, rate.value) * lead)
        return normalise(engine, weights * factor, self.live)[0], Outcome(predictions.record, error)

    def _losses(self, predicted: Array) -> Array:
        """Each row's loss from 0 to 1, by its miss as a share of its member's largest."""
        engine, xp = self.engine, self.engine.xp
        miss = xp.abs(predicted * 0.5 - self.target * 0.5) * engine.floats(self.live.mask)
        worst = engine.row_max(miss)
        share = miss / xp.where(worst > 0.0, worst, 1.0)
        if self.loss == "exponential":
            return 1.0 - exp(engine, -share)
        return share * share if self.loss == "square" else share
