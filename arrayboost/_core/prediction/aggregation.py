"""From what the learners say to what the ensemble says."""

import math
from functools import reduce

from ..engine import Array, Engine
from ..feature_matrix import contiguous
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


def staged_medians(engine: Engine, values: Array, votes: Array, skip: int) -> Array:
    """The [stage, model, row] weighted medians after each round, but for the first `skip`.

    The arguments are as for `weighted_median`, and each model's first vote is not 0. The values are
    sorted once, and cut into buckets. A stage finds its median's bucket, and looks only there.
    """
    xp, (n_models, n_rows, n_learners) = engine.xp, values.shape
    values, votes = contiguous(engine, values), contiguous(engine, votes)
    width = math.isqrt(n_learners)
    n_buckets = -(-n_learners // width)
    order = xp.argsort(values, axis=2, stable=False)
    bucket_of = xp.argsort(order, axis=2, stable=False) // width
    never = engine.full((n_models, n_rows, n_buckets * width - n_learners), n_learners, xp.int64)
    order = xp.reshape(xp.concat([order, never], axis=2), (n_models, n_rows, n_buckets, width))
    row = xp.reshape(engine.arange(n_models * n_rows), (n_models, n_rows))
    first_vote = (engine.arange(n_models) * n_learners)[:, None, None]

    def votes_of(learner: Array, n_heard: int) -> Array:
        is_heard = engine.flags(learner < n_heard)
        return engine.lookup(votes, learner * is_heard + first_vote) * is_heard

    heard = xp.reshape(votes_of(xp.reshape(order, (n_models, n_rows, -1)), skip), order.shape)
    through = xp.cumulative_sum(xp.sum(heard, axis=3), axis=2)  # the votes up to each bucket's end
    buckets, medians = xp.reshape(order, (-1, width)), []
    for new in range(skip, n_learners):
        is_past = engine.arange(n_buckets) >= bucket_of[:, :, new : new + 1]
        through = through + votes[:, new : new + 1, None] * engine.flags(is_past)
        half = (through[:, :1, -1:] + 1) >> 1
        bucket = row * n_buckets + engine.first(through >= half)
        learner = xp.reshape(
            xp.take(buckets, engine.flat(bucket), axis=0), (n_models, n_rows, width)
        )
        running = xp.cumulative_sum(votes_of(learner, new + 1), axis=2)
        before = engine.lookup(through, bucket)[..., None] - running[..., -1:]
        middle = engine.lookup(learner, row * width + engine.first(running >= half - before))
        medians.append(engine.lookup(values, row * n_learners + middle))
    return xp.stack(medians)


def _masses(engine: Engine, scores: Array) -> Array:
    """Each class's mass: exp(score - best) until that is tiny, and then falling only as 1 / gap.

    The exponential would round the best class's probability to 1, and lose the rows' order.
    """
    xp, (start, mass) = engine.xp, tail_of(scores.shape[-1])
    gap = _highest(engine, scores) - scores
    tail = xp.full_like(gap, mass) / (xp.abs(gap - start) + 1.0)
    return xp.where(gap > start, tail, exp(engine, -gap))


def _normalised(engine: Engine, masses: Array, scores: Array) -> Array:
    xp = engine.xp
    shares = masses / reduce(xp.add, xp.unstack(masses, axis=-1))[..., None]
    # Rounding must not let a class with a lower score draw level with the one that is predicted.
    just_under = _highest(engine, shares) * (1.0 - 2.0**-52)
    is_best = scores == _highest(engine, scores)
    return xp.where(is_best, shares, xp.minimum(shares, just_under))


def _highest(engine: Engine, x: Array) -> Array:
    """The [..., 1] maximum over the classes. A reduction is slow along an axis of two."""
    if x.shape[-1] == 2:
        return engine.xp.maximum(x[..., :1], x[..., 1:])
    return engine.xp.max(x, axis=-1, keepdims=True)
