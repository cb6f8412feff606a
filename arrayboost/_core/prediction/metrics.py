"""Scores of many models at once. Every argument is [model, row], and every result [model].

A row of weight 0 changes no bit. A model whose weights are all 0 scores NaN. Except for the area
under the curve, the rows may lie in several partitions.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

from ..engine import Array, Engine
from ..portable_math import log, power_of_two_from, sqrt
from ..segments import EqualRuns
from ..sorted_columns import count_distinct, take_per_column
from ..splits.criteria import clipped

_LIMB = 2.0**30
_LEAST_PROBABILITY = 2.0**-52  # as scikit-learn clips it


class Metric(NamedTuple):
    """A score of which more is better, and the one number that it reads of each row's answer."""

    reads: Literal["value", "label", "ranking", "probability of the truth"]
    score: Callable[[Engine, Array, Array, Array], Array]  # of those, the targets and the weights


def accuracy(engine: Engine, predicted: Array, target: Array, weights: Array) -> Array:
    return weighted_mean(engine, engine.floats(predicted == target), weights)


def minus_log_loss(engine: Engine, probability: Array, target: Array, weights: Array) -> Array:
    """Minus the weighted log loss, from the probability of each row's own class."""
    xp, most = engine.xp, 1.0 - _LEAST_PROBABILITY
    probability = xp.where(
        probability < _LEAST_PROBABILITY,
        _LEAST_PROBABILITY,
        xp.where(probability > most, most, probability),
    )
    return weighted_mean(engine, log(engine, probability), weights)


def squared_error(engine: Engine, predicted: Array, target: Array, weights: Array) -> Array:
    miss = engine.xp.where(weights > 0.0, predicted * 0.5 - target * 0.5, 0.0)
    unit = _unit(engine, miss)
    return (
        weighted_mean(engine, (miss / unit) * (miss / unit), weights)
        * 4.0
        * unit[:, 0]
        * unit[:, 0]
    )


def minus_squared_error(engine: Engine, predicted: Array, target: Array, weights: Array) -> Array:
    return -squared_error(engine, predicted, target, weights)


def minus_root_squared_error(
    engine: Engine, predicted: Array, target: Array, weights: Array
) -> Array:
    miss = engine.xp.where(weights > 0.0, predicted * 0.5 - target * 0.5, 0.0)
    unit = _unit(engine, miss)
    mean = weighted_mean(engine, (miss / unit) * (miss / unit), weights)
    is_number = mean >= 0.0
    root = sqrt(engine, engine.xp.where(is_number, mean, 0.0))
    return engine.xp.where(is_number, root * -2.0 * unit[:, 0], engine.xp.nan)


def minus_absolute_error(engine: Engine, predicted: Array, target: Array, weights: Array) -> Array:
    miss = engine.xp.where(weights > 0.0, predicted * 0.5 - target * 0.5, 0.0)
    return weighted_mean(engine, engine.xp.abs(miss), weights) * -2.0


def r_squared(engine: Engine, predicted: Array, target: Array, weights: Array) -> Array:
    """R squared. As in scikit-learn, a constant target scores 1 or 0, and a single row NaN."""
    xp, live = engine.xp, weights > 0.0
    target = xp.where(live, target, 0.0)
    unit = _unit(engine, target)  # on the target's own scale, only a hopeless miss overflows
    target, predicted = target / unit, clipped(engine, xp.where(live, predicted, 0.0) / unit, 1e300)
    missed = squared_error(engine, predicted, target, weights)
    of_heaviest = engine.row_max(xp.where(weights == engine.row_max(weights), target, -xp.inf))
    shifted = xp.where(live, target - of_heaviest, 0.0)  # so that a constant has no spread at all
    spread = squared_error(
        engine, weighted_mean(engine, shifted, weights)[:, None], shifted, weights
    )
    unexplained = xp.where(
        spread > 0.0, missed / xp.where(spread > 0.0, spread, 1.0), xp.sign(missed)
    )
    return xp.where(engine.row_sum(engine.ints(live))[:, 0] > 1, 1.0 - unexplained, xp.nan)


def area_under_curve(engine: Engine, score: Array, target: Array, weights: Array) -> Array:
    """The chance that a positive row outscores a negative one, with half for a tie.

    The positive rows are those whose target is 1.
    """
    xp, (n_models, n_rows) = engine.xp, score.shape
    order = xp.argsort(score, axis=1, stable=False)
    score, is_positive, weights = (
        take_per_column(engine, x, order) for x in (score, target == 1, weights)
    )
    negative = xp.where(is_positive, 0.0, weights)
    count = engine.floats(xp.count_nonzero(negative > 0.0, axis=1, keepdims=True))
    headroom = xp.full_like(count, 2.0**61) / power_of_two_from(engine, count + 1.0)
    negative = engine.ints(negative / _unit(engine, negative) * headroom)

    rank = count_distinct(engine, score) + engine.arange(n_models)[:, None] * (n_rows + 1)
    ties, running = EqualRuns.of(engine, engine.flat(rank)), engine.running_sum(negative)
    through = ties.spread(engine.lookup(running, ties.last))
    start, total = running[:, :1] - negative[:, :1], engine.floats(xp.sum(negative, axis=1))
    twice = xp.reshape(ties.before(engine.flat(running)) + through, score.shape) - 2 * start
    beaten = weighted_mean(engine, engine.floats(twice), xp.where(is_positive, weights, 0.0)) * 0.5
    return beaten / xp.where(total > 0.0, total, xp.nan)


ACCURACY = Metric("label", accuracy)
MINUS_LOG_LOSS = Metric("probability of the truth", minus_log_loss)
AREA_UNDER_CURVE = Metric("ranking", area_under_curve)
R_SQUARED = Metric("value", r_squared)
MINUS_SQUARED_ERROR = Metric("value", minus_squared_error)


def weighted_mean(engine: Engine, values: Array, weights: Array) -> Array:
    weights = weights / _unit(engine, weights)
    total = _sum(engine, weights)
    return _sum(engine, values * weights) / engine.xp.where(total > 0.0, total, engine.xp.nan)


def _sum(engine: Engine, x: Array) -> Array:
    """Each model's sum, in two limbs of integers so that its order cannot matter."""
    unit = _unit(engine, x)
    scaled = x / unit * _LIMB
    high = engine.xp.floor(scaled)
    limbs = [engine.xp.sum(engine.ints(limb), axis=1) for limb in (high, (scaled - high) * _LIMB)]
    high, low = engine.xp.unstack(engine.floats(engine.all_reduce("sum", engine.xp.stack(limbs))))
    return (high + low * (1 / _LIMB)) * (1 / _LIMB) * unit[:, 0]


def _unit(engine: Engine, x: Array) -> Array:
    """A [model, 1] power of two that is at least half of each model's largest value."""
    return power_of_two_from(engine, engine.row_max(engine.xp.abs(x)) * 0.5)
