"""From what the learners say to what the ensemble says."""

from functools import reduce

from ..elementary import exp
from ..engine import Array, Engine


def softmax(engine: Engine, scores: Array) -> Array:
    """[..., class] probabilities from [..., class] log-odds."""
    return _normalised(
        engine, exp(engine, scores - engine.xp.max(scores, axis=-1, keepdims=True)), scores
    )


def normalised_sigmoids(engine: Engine, scores: Array) -> Array:
    """Each class's sigmoid over the sum of them all, which holds even if every one underflows."""
    xp = engine.xp
    below_zero = xp.where(scores < 0.0, scores, 0.0)
    numerator = exp(engine, below_zero - xp.max(below_zero, axis=-1, keepdims=True))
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


def _normalised(engine: Engine, masses: Array, scores: Array) -> Array:
    xp = engine.xp
    shares = masses / reduce(xp.add, xp.unstack(masses, axis=-1))[..., None]
    # Rounding must not let a class with a lower score draw level with the one that is predicted.
    just_under = xp.max(shares, axis=-1, keepdims=True) * (1.0 - 2.0**-52)
    is_best = scores == xp.max(scores, axis=-1, keepdims=True)
    return xp.where(is_best, shares, xp.minimum(shares, just_under))
