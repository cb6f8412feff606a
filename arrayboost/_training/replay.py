"""Setting up a boosting rule, and taking its weights through rounds that were already fitted."""

import numpy as np

from .._core.boosting import Additive, Discrete, Drucker, Rate, Rule
from .._core.engine import Array, Engine
from .._core.learner import Verdicts
from .._core.projections import scale_rows
from .._core.walk import descend
from .._core.weights import live_rows, normalise, to_fixed
from .._fitted.ensembles import Ensembles, lanes_for, leaf_output
from .._fitted.ensembles import Rule as RuleName
from .._fitted.forest import Forest
from .._runtime.backends import Backend, to_host
from .._types import Floats
from .outside import verdicts_of


def start(
    engine: Engine, name: RuleName, loss: str, n_classes: int, target: Array, weights: Array
) -> tuple[Rule, Array]:
    """The rule and its first weights. `target` and `weights` have a row for each model's lane."""
    live = live_rows(engine, weights)
    weights = normalise(engine, weights, live)[0]
    if name == "median":
        return Drucker(engine, target, live, 0, loss), weights
    if name == "discrete":
        return Discrete(engine, target, live, n_classes), weights
    if (lanes := lanes_for(name, n_classes)) > 1:
        target = engine.flags(target == (engine.arange(target.shape[0]) % lanes)[:, None])
    return Additive(engine, target, live, 2), weights


def rate_on(backend: Backend, rate: Floats) -> Rate:
    return Rate(backend.send(rate[:, None]), bool((rate == 1).all()), bool((rate > 1).any()))


def replay(
    backend: Backend, ensembles: Ensembles, rule: Rule, weights: Array, X: Array
) -> tuple[Array, bool]:
    """The weights after a single model's rounds, and whether the last round makes no error."""
    engine, lanes = rule.engine, ensembles.n_lanes
    output = leaf_output(ensembles.rule)
    if not isinstance(ensembles.learners, Forest):
        X = to_host(X)[0]
    elif ensembles.scales is not None:
        X = scale_rows(engine, X, backend.send_all(ensembles.scales))
    is_perfect = False
    for index, rate in enumerate(ensembles.rounds.rate):
        learners = ensembles.learners.select(np.arange(lanes) + index * lanes)
        if isinstance(learners, Forest):
            roots = backend.send(learners.root[:, None])
            leaf = descend(engine, backend.send_all(learners.splits()), learners.depth, roots, X)
            outputs = learners.output.astype(np.int64) if output == "label" else learners.output
            verdicts = Verdicts(leaf[:, 0, :], backend.send(outputs), backend.send(learners.tree))
        else:
            verdicts = backend.send_all(verdicts_of(learners.members, X, output))
        fixed = to_fixed(engine, weights)
        weights, outcome = rule.update(
            weights, fixed, verdicts, rate_on(backend, np.full(lanes, rate))
        )
        is_perfect = not to_host(outcome.error).any()
    return weights, is_perfect
