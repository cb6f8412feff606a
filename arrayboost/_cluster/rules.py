"""A rule's own code on one part, from each round's learner to the next. A `Pool` runs these."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._core.engine import Array, Engine
from .._core.learners.class_weights import times_factors
from .._core.learners.learner import Channels, Verdicts
from .._core.rules.rule import Rate, Rule
from .._core.shallow.rows import Paths
from .._core.weights import fixed_weights
from .._data.inputs import balance
from .._runtime.backends import backend_of, to_host
from .pool import PausedError, until_paused
from .reading import Rows


class Recipe(NamedTuple):
    """What a part must know of the booster."""

    kind: type[Rule]
    n_classes: int
    loss: str
    rate: Rate
    balances: bool  # the booster's class_weight is "balanced"
    class_factors: Array | str | None  # the tree's: [class] up to 1, or "balanced"


class PartState(NamedTuple):
    """What a part keeps from round to round."""

    rule: Any  # with no engine
    rows: Array  # the rule's state
    weight: Array  # [row] the input weights, in fixed point
    factors: Array | None  # [1, row] from the tree's class_weight
    channels: Channels
    paths: Paths


def started(engine: Engine, part: Rows, recipe: Recipe) -> tuple[Rule, Array, Array, Array | None]:
    """The first four fields of a `PartState`."""
    xp, kind, n_classes = engine.xp, recipe.kind, recipe.n_classes
    target, weights, factors = part.target[None, :], part.weight[None, :], recipe.class_factors
    balanced = partial(_balanced, engine, target, n_classes)
    weights = balanced(weights) if recipe.balances else weights
    if isinstance(factors, str):
        factors = balanced(xp.sign(weights))
        factors = factors / engine.row_max(factors)
    elif factors is not None:
        factors = engine.lookup(factors, engine.ints(target))
    shape = kind.members_per_model(n_classes), part.weight.shape[0]
    targets, inputs = (xp.broadcast_to(x, shape) for x in (target, weights))
    rule, rows = kind.start(engine, targets, inputs, n_classes, recipe.loss)
    return rule, rows, fixed_weights(engine, weights)[0, :], factors


def start(engine: Engine, part: Rows, state: None, recipe: Recipe) -> PartState:
    return _up_to_the_learner(*started(engine, part, recipe), recipe.rate)


def weigh_classes(engine: Engine, part: Any, state: PartState) -> PartState:
    return state._replace(channels=times_factors(engine, state.channels, state.factors))


def finish_round(
    engine: Engine, part: Any, state: PartState, output: Array, member: Array, rate: Rate
) -> PartState:
    rule = replace(state.rule, engine=engine)
    verdicts = Verdicts(state.paths.nodes(engine), output, member)
    rows = rule.round(state.rows, lambda *_: verdicts, rate)[0]
    return _up_to_the_learner(rule, rows, state.weight, state.factors, rate)


def _up_to_the_learner(
    rule: Rule, rows: Array, weight: Array, factors: Array | None, rate: Rate
) -> PartState:
    def fit(channels: Channels, live: Array) -> Verdicts:
        raise PausedError(channels)

    channels = until_paused(lambda: rule.round(rows, fit, rate))
    nowhere: Any = None  # an engine cannot travel
    roots = Paths(rows.shape[0])
    return PartState(replace(rule, engine=nowhere), rows, weight, factors, channels, roots)


def _balanced(engine: Engine, target: Array, n_classes: int, weights: Array) -> Array:
    def pooled(reduction: str, found: Any) -> Any:
        return to_host(engine.pooled(reduction, found))

    found = balance(to_host(target).astype(np.int64), to_host(weights), n_classes, pooled)
    return backend_of(weights).send(found)
