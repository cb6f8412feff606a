"""Real and Gentle AdaBoost (Friedman, Hastie and Tibshirani, 2000)."""

from ..engine import Array, Engine
from ..portable_math import exp, log
from ..splits.criteria import clipped
from ..weights import LARGEST_EXPONENT, normalise
from .rule import Fit, Outcome, Rate, Rule

_SMOOTHING = 1e-6  # of the total weight, added to both classes in a leaf under Real AdaBoost


class ConfidenceRated(Rule):
    """Each leaf gives a score, and a row's weight is multiplied by exp(-y * score)."""

    one_against_rest = True

    def round(self, weights: Array, fit: Fit, rate: Rate) -> tuple[Array, Outcome]:
        engine, xp, channels = self.engine, self.engine.xp, self.channels(weights)
        predictions = fit(channels, self.live.mask)
        score = predictions.output

        # All the rows of one leaf and label are one case, so the tables below are [leaf, label].
        case = engine.ints(2 * predictions.leaf + self.target)
        wrong = engine.lookup(engine.flags(xp.stack([score > 0.0, score <= 0.0], axis=1)), case)
        error = xp.divide(*self.flagged_and_total(channels.weight, wrong))

        exponent = xp.stack([score, -score], axis=1)
        exponent = exponent * engine.lookup(rate.value, predictions.member)[:, None]
        exponent = clipped(engine, exponent, LARGEST_EXPONENT)
        weights = weights * engine.lookup(exp(engine, exponent), case)
        weights, shrinkage = normalise(engine, weights, self.live)
        return weights, Outcome(predictions.record, error, shrinkage)

    def votes(self, error: Array, rate: Array) -> Array:
        return rate * self.engine.xp.ones_like(error)

    def is_perfect(self, error: Array) -> Array:
        """No learner counts as perfect: the scores are finite, and further rounds sharpen them."""
        return error < 0.0


class Real(ConfidenceRated):
    """Real AdaBoost, whose leaves hold half the log-odds of their weights."""

    @staticmethod
    def leaf_score(engine: Engine, shares: Array, weight: Array) -> Array:
        negative, positive = (shares[:, label] * weight + _SMOOTHING for label in (0, 1))
        return log(engine, positive / negative) * 0.5


class Gentle(ConfidenceRated):
    """Gentle AdaBoost, whose leaves hold the difference of their two classes' shares."""

    @staticmethod
    def leaf_score(engine: Engine, shares: Array, weight: Array) -> Array:
        return shares[:, 1] - shares[:, 0]
