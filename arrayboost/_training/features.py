"""A job's features, in the form that one kind of learner searches."""

from typing import NamedTuple

import numpy as np

from .._core.engine import Array, Engine
from .._core.learners.learner import Learner, Settings, Task
from .._core.learners.stump import StumpLearner
from .._core.learners.tree import TreeLearner
from .._core.projections import Scales, find_scales, scale_rows
from .._core.search.columns import Columns, sort_columns
from .._core.search.layout import Layout, lay_out
from .._core.search.plan import Shapes, screens
from .._core.weights import fixed_weights
from .._runtime.backends import map_arrays, to_host
from .._types import Ints
from .job import Job, rows_of, sources_of


class Features(NamedTuple):
    X: Array  # [source, row, feature], scaled if the learner is oblique
    columns: Columns | None = None
    scales: Scales | None = None  # [source, feature] on the host
    layout: Layout | None = None

    def learner(self, engine: Engine, settings: Settings, task: Task) -> Learner:
        if settings.is_axis_stump and self.columns is not None and self.layout is not None:
            return StumpLearner.prepare(engine, settings, task, self.columns, self.layout)
        return TreeLearner.prepare(engine, settings, task, self.X, self.columns, self.layout)

    def scales_for(self, n_units: int, members_each: int = 1) -> Scales | None:
        """With a row for each model or bag."""
        source = np.arange(n_units) * members_each * (self.X.shape[0] > 1)
        return map_arrays(lambda x: x[source], self.scales)


def depend_on_weights(settings: Settings) -> bool:
    return settings.max_bins is not None or settings.n_directions > 0


def features_for(job: Job, settings: Settings, models: Ints, n_members: int) -> Features:
    """models: [member] whose each is, or just one model if `n_members` share its features."""
    distinct, source = np.unique(models, return_inverse=True)
    features = _prepared(job, settings, distinct)
    X, columns, scales, _ = features
    if X.shape[0] > 1 and len(distinct) < len(models):
        columns = columns and columns.select(job.engine, job.backend.send(source))
        X = columns.X if columns else sources_of(job.backend, X, source)
        features = Features(X, columns, map_arrays(lambda x: x[source], scales))
    if columns is None:
        return features
    if not settings.is_axis_stump:
        alone = Shapes(X.shape[0], X.shape[1], X.shape[2], n_members=1)
        if not (settings.has_plain_nodes and screens(alone, job.engine.tuning)):
            return features
        n_members = 1
    same_labels = job.n_classes == 2 and len(job.target) == 1 and X.shape[0] == 1
    labels = job.backend.send(job.target[0]) if same_labels else None
    return features._replace(
        layout=lay_out(job.engine, columns, settings.criterion, n_members, labels)
    )


def _prepared(job: Job, settings: Settings, models: Ints) -> Features:
    engine, xp = job.engine, job.engine.xp
    X = sources_of(job.backend, job.X, models)
    if not depend_on_weights(settings):
        kept = job.sorted_once if job.X.shape[0] == 1 else {}
        if "columns" not in kept:
            kept["columns"] = sort_columns(engine, X, None, None)
        return Features(X, kept["columns"])

    weights = fixed_weights(engine, job.backend.send(rows_of(job.weights, models)))
    count = max(X.shape[0], weights.shape[0])
    weights = xp.broadcast_to(weights, (count, weights.shape[1]))
    X = xp.reshape(engine.flat(xp.broadcast_to(X, (count, *X.shape[1:]))), (count, *X.shape[1:]))
    if settings.n_directions == 0:
        return Features(X, sort_columns(engine, X, weights, settings.max_bins))
    scales = job.backend.send_all(job.prior.scales) if job.prior else None
    scales = scales or find_scales(engine, X, weights)
    scaled = xp.empty(X.shape, dtype=xp.float64, device=engine.device)
    for rows in engine.tiles(X.shape[1], count * X.shape[2]):
        scaled[:, rows, :] = scale_rows(engine, X[:, rows, :], scales)
    return Features(scaled, scales=map_arrays(to_host, scales))
