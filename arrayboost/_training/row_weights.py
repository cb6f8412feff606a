"""The weights that a booster's rounds leave on its training rows."""

from dataclasses import replace

import numpy as np

from .._core.engine import Array
from .._core.rules.rule import Examples
from .._core.weights import TOTAL, normalise
from .._data.mean_targets import TrainingTargets
from .._data.rows import Rows
from .._fitted.models import Fitted
from .._runtime.backends import backend_of
from .._runtime.engines import engine_on
from .boosting.resuming import origin_on, retrace
from .spec import Spec
from .weighing import weigh


def row_weights(spec: Spec, fitted: Fitted, rows: Rows) -> Array:
    """Recover the weights that a model's last round left, by retracing its rounds on these rows.

    They are [row], or [row, member] if a round has several members. Each member's add up to 1.
    """
    model, schema = fitted
    if spec.name != model.name:  # `algorithm` has been set anew since the fit
        spec = replace(spec, name=model.name, rule_settings={})
    rule = spec.new_rule()
    assert model.stops is not None
    rows = weigh(spec, rows, model.seed, model.stops.held_out, None, keeps_classes=True).rows
    target, weights = rows.target, rows.weights
    X = schema.encode(rows.table, TrainingTargets(target[0], weights[0], model.n_classes))
    backend = backend_of(X)
    n_members = model.n_members
    with engine_on(backend, spec.n_jobs) as engine:
        target, weights = (backend.send(np.repeat(x, n_members, axis=0)) for x in (target, weights))
        origin = origin_on(backend, model)
        state = rule.start(Examples(engine, target, weights, model.n_classes, origin))
        state, _ = retrace(backend, model, rule, state, X)
        final = normalise(engine, rule.emphasis(state), rule.live)[0] * (1 / TOTAL)
        return final[0, :] if n_members == 1 else engine.xp.matrix_transpose(final)
