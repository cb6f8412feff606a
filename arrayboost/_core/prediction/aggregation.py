"""From what the learners say to what the ensemble says."""

import math
from functools import reduce

from ..engine import Array, Engine
from ..portable_math import exp, log

_TAIL = 1e-6  # how near to 0 or 1 a probability is before it slows down


def tail_of(n_classes: int) -> tuple[float, float]:
    """The gap below the best score at which a class's mass slows down, and its mass there."""
    bits = math.ceil(math.log2(max(n_classes - 1, 1) / _TAIL))
    return bits * 0.6931471805599453, 2.0**-bits


def softmax(engine: Engine, scores: Array) -> Array:
    """The probabilities that [..., class] log-odds stand for."""
    return _normalised(engine, _masses(engine, scores), scores)


def log_of_shares(engine: Engine, shares: Array) -> Array:
    xp = engine.xp
    return xp.where(shares > 0.0, log(engine, xp.where(shares > 0.0, shares, 1.0)), -xp.inf)


def normalised_sigmoids(engine: Engine, scores: Array) -> Array:
    """Each class's sigmoid over the sum of them all, which holds even if every one underflows."""
    xp = engine.xp
    below_zero = xp.where(scores < 0.0, scores, 0.0)
    numerator = _masses(engine, below_zero)
    return _normalised(engine, numerator / (1.0 + exp(engine, -xp.abs(scores))), scores)


def weighted_median(engine: Engine, values: Array, votes: Array) -> Array:
    """The least value with half of the votes at or below it.

    values: [model, row, learner] float64. votes: [model, learner] int64. Returns [model, row].
    """
    xp = engine.xp
    n_models, n_rows, n_learners = values.shape
    order = xp.argsort(values, axis=2, stable=False)
    first_vote = (engine.arange(n_models) * n_learners)[:, None, None]
    running = xp.cumulative_sum(engine.lookup(votes, order + first_vote), axis=2)
    middle = engine.first(running >= running[..., -1:] - running)
    first_value = xp.reshape(engine.arange(n_models * n_rows) * n_learners, (n_models, n_rows))
    return engine.lookup(values, first_value + engine.lookup(order, first_value + middle))


def _masses(engine: Engine, scores: Array) -> Array:
    """Each class's mass: exp(score - best) until that is tiny, and then falling only as 1 / gap.

    The exponential would round the best class's probability to 1, and lose the rows' order.
    """
    xp, (start, mass) = engine.xp, tail_of(scores.shape[-1])
    gap = xp.max(scores, axis=-1, keepdims=True) - scores
    tail = xp.full_like(gap, mass) / (xp.abs(gap - start) + 1.0)
    return xp.where(gap > start, tail, exp(engine, -gap))


def _normalised(engine: Engine, masses: Array, scores: Array) -> Array:
    xp = engine.xp
    shares = masses / reduce(xp.add, xp.unstack(masses, axis=-1))[..., None]
    # Rounding must not let a class with a lower score draw level with the one that is predicted.
    just_under = xp.max(shares, axis=-1, keepdims=True) * (1.0 - 2.0**-52)
    is_best = scores == xp.max(scores, axis=-1, keepdims=True)
    return xp.where(is_best, shares, xp.minimum(shares, just_under))
