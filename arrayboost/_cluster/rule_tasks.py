"""Runs a rule's own code on one partition, from each round's learner to the next."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._core.engine import Array, Engine
from .._core.learners.class_weights import times_factors
from .._core.learners.learner import Channels, Predictions
from .._core.rules.rule import Examples, Rate, Rule
from .._core.shallow.node_rows import Paths
from .._core.weights import fixed_weights
from .._data.weights import Strata, balance
from .._runtime.backends import backend_of, to_host
from .all_reduce import PausedError, until_paused
from .encoding import Partition


class BoosterSettings(NamedTuple):
    """What a partition must know of the booster."""

    new_rule: Callable[[], Rule]
    n_classes: int
    rate: Rate
    balances: bool  # the booster's class_weight is "balanced"
    class_factors: Array | str | None  # the tree's: [class] up to 1, or "balanced"


class PartitionState(NamedTuple):
    """What a partition keeps from round to round."""

    rule: Any  # with no engine
    rows: Array  # the rule's state
    weight: Array  # [row] the input weights, in fixed point
    factors: Array | None  # [1, row] from the tree's class_weight
    channels: Channels
    paths: Paths


def started(
    engine: Engine, partition: Partition, booster: BoosterSettings
) -> tuple[Rule, Array, Array, Array | None]:
    """The first four fields of a `PartitionState`."""
    xp, rule, n_classes = engine.xp, booster.new_rule(), booster.n_classes
    target, weights, factors = (
        partition.target[None, :],
        partition.weight[None, :],
        booster.class_factors,
    )
    weights = balanced(engine, target, n_classes, weights) if booster.balances else weights
    if isinstance(factors, str):
        factors = balanced(engine, target, n_classes, xp.sign(weights))
        factors = factors / engine.row_max(factors)
    elif factors is not None:
        factors = engine.lookup(factors, engine.ints(target))
    shape = rule.members_per_model(n_classes), partition.weight.shape[0]
    targets, inputs = (xp.broadcast_to(x, shape) for x in (target, weights))
    rows = rule.start(Examples(engine, targets, inputs, n_classes))
    return rule, rows, fixed_weights(engine, weights)[0, :], factors


def start(
    engine: Engine, partition: Partition, state: None, booster: BoosterSettings
) -> PartitionState:
    return _up_to_the_learner(*started(engine, partition, booster), booster.rate)


def weigh_classes(engine: Engine, partition: Any, state: PartitionState) -> PartitionState:
    return state._replace(channels=times_factors(engine, state.channels, state.factors))


def finish_round(
    engine: Engine, partition: Any, state: PartitionState, output: Array, member: Array, rate: Rate
) -> PartitionState:
    rule = state.rule.with_engine(engine)
    predictions = Predictions(state.paths.nodes(engine), output, member)
    rows = rule.round(state.rows, lambda *_: predictions, rate)[0]
    return _up_to_the_learner(rule, rows, state.weight, state.factors, rate)


def _up_to_the_learner(
    rule: Rule, rows: Array, weight: Array, factors: Array | None, rate: Rate
) -> PartitionState:
    def fit(channels: Channels, live: Array) -> Predictions:
        raise PausedError(channels)

    channels = until_paused(lambda: rule.round(rows, fit, rate))
    roots = Paths(rule.target.shape[0])
    # An engine cannot travel.
    return PartitionState(rule.with_engine(None), rows, weight, factors, channels, roots)


def balanced(engine: Engine, target: Array, n_classes: int, weights: Array) -> Array:
    """A partition's [1, row] weights, under which the whole table's classes weigh the same."""

    def all_reduce(reduction: str, found: Any) -> Any:
        return to_host(engine.all_reduce(reduction, found))

    strata = Strata(
        to_host(target).astype(np.int64), np.zeros(n_classes, np.int64), np.arange(n_classes)
    )
    found = balance(strata, to_host(weights), all_reduce)
    return backend_of(weights).send(found)
