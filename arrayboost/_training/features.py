"""A job's features, in the form that one kind of learner searches."""

import math
from typing import NamedTuple

import numpy as np

from .._core.cells import Compact, contiguous, dense, n_cells
from .._core.engine import Array, Engine
from .._core.learners.class_weights import ClassWeighted, counted
from .._core.learners.learner import Learner, Settings, Task
from .._core.learners.shallow import DEEPEST
from .._core.learners.stump import StumpLearner
from .._core.learners.tree import Searchable, TreeLearner
from .._core.projections import Scales, find_scales, scale_rows
from .._core.search.columns import Columns, sort_columns
from .._core.search.criteria import Variance
from .._core.search.layout import lay_out
from .._core.search.listing import list_entries
from .._core.weights import fixed_weights
from .._runtime.backends import map_arrays, to_host
from .._types import Ints
from .job import Job, rows_of, sources_of

# Of a compact matrix. A layout is quicker than entries, but takes 7 bytes for every cell.
_MOST_CELLS_SORTED = 2**22


class Features(NamedTuple):
    searchable: Searchable
    scales: Scales | None = None  # [source, feature] on the host

    def learner(self, job: Job, settings: Settings, task: Task, models: Ints) -> Learner:
        """models: [member] whose each is."""
        task = task._replace(signs=job.backend.send_all(job.signs))
        if job.class_factors is None:
            return self._learner(job.engine, settings, task)
        factors = job.send_rows(job.class_factors, models)
        kept = counted(job.engine, factors, task.live)
        learner = self._learner(job.engine, settings, task._replace(live=kept[1]))
        return ClassWeighted(job.engine, learner, factors, task.live, kept)

    def scales_for(self, n_units: int, members_each: int = 1) -> Scales | None:
        """With a row for each model or bag."""
        source = np.arange(n_units) * members_each * (self.searchable.X.shape[0] > 1)
        return map_arrays(lambda x: x[source], self.scales)

    def _learner(self, engine: Engine, settings: Settings, task: Task) -> Learner:
        columns, layout = self.searchable.columns, self.searchable.layout
        if settings.is_axis_stump and columns is not None and layout is not None:
            return StumpLearner.prepare(engine, settings, task, columns, layout)
        return TreeLearner.prepare(engine, settings, task, self.searchable)


def depend_on_weights(settings: Settings) -> bool:
    return settings.max_bins is not None or settings.n_directions > 0


def uses_entries(job: Job, settings: Settings) -> bool:
    """Otherwise it is oblique, or a stump that a layout can serve."""
    is_too_wide = isinstance(job.X, Compact) and math.prod(job.X.shape) > _MOST_CELLS_SORTED
    has_layout = not (settings.criterion.telescopes or is_too_wide)
    return settings.n_directions == 0 and not (settings.is_axis_stump and has_layout)


def features_for(job: Job, settings: Settings, models: Ints, n_members: int) -> Features:
    """models: [member] whose each is, or just one model if `n_members` share its features."""
    distinct, source = np.unique(models, return_inverse=True)
    if len(distinct) == 1 or not (uses_entries(job, settings) or settings.n_directions):
        models = distinct  # sorted once each, and then copied for their members
    engine, X, weights = job.engine, sources_of(job.backend, job.X, models), None
    if settings.n_directions:
        X = dense(X)
    if depend_on_weights(settings):
        weights = fixed_weights(engine, job.backend.send(rows_of(job.weights, models)))
        if len(job.weights) > 1 and len(models) > 1 and X.shape[0] == 1:
            X = engine.xp.broadcast_to(X, (len(models), *X.shape[1:]))
        weights = engine.xp.broadcast_to(weights, (X.shape[0], X.shape[1]))
    if settings.n_directions:
        return _scaled(job, X, weights)

    is_shared = job.X.shape[0] == 1 and weights is None and job.picked_from is None
    kept = job.sorted_once if is_shared else {}
    needs_entries = uses_entries(job, settings)
    if not needs_entries or _may_be_shallow(job, settings, X, n_members):
        if job.picked_from is not None and weights is None:
            kept = {"columns": _picked(job, *job.picked_from, models, X)}
        if "columns" not in kept:
            kept["columns"] = sort_columns(engine, X, weights, settings.max_bins)
        same_labels = (
            job.n_classes == settings.criterion.n_classes == 2
            and len(job.target) == 1
            and X.shape[0] == 1
        )
        labels = job.backend.send(job.target[0]) if same_labels else None
        columns = kept["columns"]
        if needs_entries:
            columns = columns._replace(X=contiguous(engine, X))
        elif 1 < X.shape[0] < len(source):
            columns = columns.select(engine, job.backend.send(source))
        criterion = Variance(2) if needs_entries else settings.criterion  # trees need the weights
        layout = lay_out(engine, columns, criterion, n_members, labels)
        if not needs_entries or layout.packed is not None:
            return Features(Searchable(columns.X, columns.has_missing, None, columns, layout))
    if "entries" not in kept:
        most = _entries_in_a_tile(engine, settings)
        most //= n_members if X.shape[0] == 1 else 1
        n_groups = n_members * X.shape[1] * 2 * max(job.n_classes, 1)  # classes take whole bits
        kept["entries"] = list_entries(engine, X, weights, settings.max_bins, most, n_groups)
    has_missing = any(tile.has_gaps for tile in kept["entries"])
    return Features(
        Searchable(contiguous(engine, X), has_missing or weights is not None, kept["entries"])
    )


def _picked(job: Job, whole: Array, features: Ints, models: Ints, X: Array) -> Columns:
    """From the one sort of the X that the models' own features are in."""
    if "columns" not in job.sorted_once:
        job.sorted_once["columns"] = sort_columns(job.engine, whole, None, None)
    shared: Columns = job.sorted_once["columns"]
    return shared.at(job.engine, job.backend.send(features[models].ravel()), X)


def _entries_in_a_tile(engine: Engine, settings: Settings) -> int:
    """A tree's entries drop out, so on a CPU its tiles start larger than the cache."""
    tuning = engine.tuning
    if settings.max_depth == 1 or tuning.fixed_shapes:
        return tuning.tile_cells
    # Threads hand the interpreter's lock over at every call, so they gain most from fewer calls.
    return tuning.tile_cells * (16 if settings.is_deep and engine.threads.count > 1 else 2)


def _may_be_shallow(job: Job, settings: Settings, X: Array, n_members: int) -> bool:
    """Whether `ShallowSplitter` can grow these trees, on data large enough for it to pay."""
    bagging, tuning = job.spec.bagging, job.engine.tuning
    has_all = bagging is None or not bagging.draws_features(X.shape[2])
    is_large = n_members == 1 and n_cells(X) > tuning.tile_cells and not isinstance(X, Compact)
    is_shallow = settings.has_plain_nodes and (settings.max_depth or DEEPEST + 1) <= DEEPEST
    return is_shallow and is_large and has_all and not tuning.fixed_shapes


def _scaled(job: Job, X: Array, weights: Array) -> Features:
    engine = job.engine
    scales = job.backend.send_all(job.prior.scales) if job.prior else None
    scales = scales or find_scales(engine, X, weights)
    scaled = engine.xp.empty(X.shape, dtype=engine.xp.float64, device=engine.device)
    for rows in engine.tiles(X.shape[1], X.shape[0] * X.shape[2]):
        scaled[:, rows, :] = scale_rows(engine, X[:, rows, :], scales)
    return Features(Searchable(scaled), map_arrays(to_host, scales))
