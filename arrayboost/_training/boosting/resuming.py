"""Retracing rounds that were already fitted, to recover the rows' weights for a warm start."""

import numpy as np

from ..._core.engine import Array
from ..._core.feature_matrix import contiguous, dense
from ..._core.learners.learner import Predictions
from ..._core.projections import scale_rows
from ..._core.rules.rule import Origin, Rule
from ..._core.traversal import descend
from ..._fitted.models import Models
from ..._fitted.outside import HostRows
from ..._fitted.trees import Forest
from ..._runtime.backends import Backend, map_arrays, to_host
from ..outside import predictions_of
from .booster import rate_on


def origin_on(backend: Backend, model: Models | None) -> Origin | None:
    """Send the constant that a fitted model started from to the device, if it has one."""
    return None if model is None else map_arrays(lambda x: backend.send(x.T), model.origin)


def retrace(
    backend: Backend, model: Models, rule: Rule, rows: Array, X: Array
) -> tuple[Array, bool]:
    """Take the rows through a model's fitted rounds, to recover the state that those left.

    Returns that state, and whether the last round makes no error on these rows.

    rows: [member, row] the rule's state before the first round, such as the rows' weights.
    """
    assert model.rounds is not None
    engine = rule.engine
    n_members = model.n_members
    score = model.method.leaf_score
    if not isinstance(model.learners, Forest):
        X = HostRows(X)
    elif model.scales is not None:
        X = contiguous(engine, scale_rows(engine, dense(X), backend.send_all(model.scales)))
    else:
        X = contiguous(engine, X)

    def predictions(index: int) -> Predictions:
        learners = model.learners.select(np.arange(n_members) + index * n_members)
        if not isinstance(learners, Forest):
            return backend.send_all(predictions_of(learners.members, X, score))
        roots = backend.send(learners.root[:, None, None])
        leaf = descend(engine, backend.send_all(learners.splits()), learners.depth, roots, X)
        output = learners.output.astype(np.int64 if model.n_classes and not score else np.float64)
        return Predictions(leaf[:, 0, :], backend.send(output), backend.send(learners.tree))

    is_perfect = False
    for index, rate in enumerate(model.rounds.rate):
        rates = rate_on(backend, np.full(n_members, rate))
        error = backend.send(model.rounds.error[index, :, None])
        vote = backend.send(np.full((n_members, 1), model.rounds.vote[index]))
        rows, outcome = rule.replay(rows, predictions(index), rates, error, vote)
        is_perfect = not to_host(outcome.error).any()
    return rows, is_perfect
