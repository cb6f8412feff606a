"""A job's features, in the form that its route searches."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .._core.deep.drawn_splitter import CellKeys
from .._core.deep.entry_lists import list_entries
from .._core.deep.learner import DeepLearner, Searchable, keeps_shapes
from .._core.engine import Array, Engine
from .._core.feature_matrix import Compact, contiguous, dense, density
from .._core.learners.class_weights import ClassWeighted, counted
from .._core.learners.learner import Learner, Settings, Task
from .._core.projections import Scales, find_scales, scale_rows
from .._core.shallow.grower import ShallowLearner
from .._core.shallow.layout import lay_out
from .._core.shallow.local_rows import LocalTable
from .._core.sorted_columns import Columns, sort_columns
from .._core.weights import fixed_weights
from .._runtime.backends import map_arrays, to_host
from .._types import Ints
from .job import Job, SortedOnce, rows_of, sources_of
from .route import Problem, Route, choose_route


class Features(NamedTuple):
    """An X that is ready to be searched, and what makes a learner over it."""

    prepare: Callable[[Task], Learner]
    n_sources: int
    keeps_shapes: bool  # a round has fixed shapes and reads nothing from the device
    scales: Scales | None = None  # [source, feature] on the host

    def learner(self, job: Job, task: Task, models: Ints) -> Learner:
        """The learner for a task. `models` says whose each member is."""
        task = task._replace(signs=job.backend.send_all(job.signs))
        if job.class_factors is None:
            return self.prepare(task)
        factors = job.send_rows(job.class_factors, models)
        kept = counted(job.engine, factors, task.live)
        learner = self.prepare(task._replace(live=kept[1]))
        return ClassWeighted(job.engine, learner, factors, task.live, kept)

    def scales_for(self, n_units: int, members_each: int = 1) -> Scales | None:
        """The scales of oblique splits, with a row for each model or bag."""
        source = np.arange(n_units) * members_each * (self.n_sources > 1)
        return map_arrays(lambda x: x[source], self.scales)


def depend_on_weights(settings: Settings) -> bool:
    return settings.max_bins is not None or settings.n_directions > 0


def route_of(job: Job, settings: Settings) -> Route:
    X, engine = job.X, job.engine
    problem = Problem(X.shape[1], X.shape[2], isinstance(X, Compact), engine.tuning.fixed_shapes)
    if settings.max_features:  # only then does it matter
        problem = problem._replace(density=density(engine, X))
    return choose_route(problem, settings)


def features_for(job: Job, settings: Settings, models: Ints, n_members: int) -> Features:
    """Prepare X for the job's route.

    models: [member] whose each is, or just one model if `n_members` share its features.
    """
    route, distinct = route_of(job, settings), np.unique(models)
    if route.name == "shallow":
        return _sorted(job, settings, route, models, n_members)
    job.progress.note(f"The {route.name} search, because {route.reason}.")
    X, weights = _sources(job, settings, distinct if len(distinct) == 1 else models)
    if route.name == "oblique":
        return _scaled(job, settings, X, weights)
    if route.name == "drawn":
        return _keyed(job, settings, X, weights)
    return _listed(job, settings, X, weights, n_members)


def _sources(job: Job, settings: Settings, models: Ints) -> tuple[Array, Array | None]:
    """Some models' X and, if the features depend on them, their [source, row] weights."""
    engine, X = job.engine, sources_of(job.backend, job.X, models)
    if not depend_on_weights(settings):
        return X, None
    X = dense(X) if settings.n_directions else X
    weights = fixed_weights(engine, job.backend.send(rows_of(job.weights, models)))
    if len(job.weights) > 1 and len(models) > 1 and X.shape[0] == 1:
        X = engine.xp.broadcast_to(X, (len(models), *X.shape[1:]))
    return X, engine.xp.broadcast_to(weights, (X.shape[0], X.shape[1]))


def _kept(job: Job, weights: Array | None) -> SortedOnce:
    is_shared = job.X.shape[0] == 1 and weights is None and job.picked_from is None
    return job.sorted_once if is_shared else SortedOnce()


def _sorted(job: Job, settings: Settings, route: Route, models: Ints, n_members: int) -> Features:
    """Prepare the shallow search. Each source is sorted once, and then copied for its members."""
    engine, rule, (distinct, source) = (
        job.engine,
        job.spec.method.rule,
        np.unique(models, return_inverse=True),
    )
    X, weights = _sources(job, settings, distinct)
    if job.picked_from is not None and weights is None:
        columns = _picked(job, *job.picked_from, distinct, X)
    else:
        kept = _kept(job, weights)
        columns = kept.columns = kept.columns or sort_columns(engine, X, weights, settings.max_bins)
    if 1 < X.shape[0] < len(source):
        columns = columns.select(engine, job.backend.send(source))
    same_labels = (
        job.n_classes == 2
        and len(job.target) == X.shape[0] == 1
        and (rule is None or rule.keeps_task)
        and np.ptp(job.target) > 0  # a warm start may lack a class
    )
    labels = job.backend.send(job.target[0]) if same_labels else None
    layout = lay_out(engine, columns, settings, n_members, labels)
    job.progress.note(f"The shallow search, with {layout.plan.name} sums, because {route.reason}.")

    def prepare(task: Task) -> Learner:
        table, shape = (
            LocalTable.of(engine, settings, task, columns, layout),
            (task.live.shape[0], X.shape[2]),
        )
        return ShallowLearner.of(engine, settings, table, shape, task.signs, task.features)

    return Features(prepare, X.shape[0], engine.tuning.fixed_shapes and layout.plan.spacing == 1)


def _picked(job: Job, whole: Array, features: Ints, models: Ints, X: Array) -> Columns:
    """The models' own sorted columns, picked from one sort of the X that they are all in."""
    kept = job.sorted_once
    kept.columns = kept.columns or sort_columns(job.engine, whole, None, None)
    return kept.columns.at(job.engine, job.backend.send(features[models].ravel()), X)


def _listed(
    job: Job, settings: Settings, X: Array, weights: Array | None, n_members: int
) -> Features:
    engine, kept = job.engine, _kept(job, weights)
    if kept.entries is None:
        most = _entries_in_a_tile(engine, settings) // (n_members if X.shape[0] == 1 else 1)
        n_groups = n_members * X.shape[1] * 2 * max(job.n_classes, 1)  # classes take whole bits
        kept.entries = list_entries(engine, X, weights, settings.max_bins, most, n_groups)
    # Under bins, rows of no weight make no entries, so their NaN is not seen.
    has_missing = any(tile.has_missing for tile in kept.entries) or weights is not None
    return _deep(engine, settings, Searchable(contiguous(engine, X), has_missing, kept.entries))


def _keyed(job: Job, settings: Settings, X: Array, weights: Array | None) -> Features:
    engine, kept, criterion = job.engine, _kept(job, weights), settings.criterion
    columns = kept.columns or sort_columns(engine, X, weights, settings.max_bins)
    cells = CellKeys.of(engine, columns, criterion.n_classes if criterion.telescopes else 1)
    has_missing = columns.has_missing or weights is not None  # as in `_listed`
    return _deep(engine, settings, Searchable(contiguous(engine, X), has_missing, cells=cells))


def _entries_in_a_tile(engine: Engine, settings: Settings) -> int:
    """A tree's entries drop out, so on a CPU its tiles start larger than the cache."""
    tuning = engine.tuning
    if settings.max_depth == 1 or tuning.fixed_shapes:
        return tuning.tile_cells
    # Threads hand the interpreter's lock over at every call, so they gain most from fewer calls.
    return tuning.tile_cells * (16 if settings.is_deep and engine.threads.count > 1 else 2)


def _scaled(job: Job, settings: Settings, X: Array, weights: Array) -> Features:
    engine = job.engine
    scales = job.backend.send_all(job.prior.scales) if job.prior else None
    scales = scales or find_scales(engine, X, weights)
    scaled = engine.xp.empty(X.shape, dtype=engine.xp.float64, device=engine.device)
    for rows in engine.tiles(X.shape[1], X.shape[0] * X.shape[2]):
        scaled[:, rows, :] = scale_rows(engine, X[:, rows, :], scales)
    return _deep(engine, settings, Searchable(scaled))._replace(scales=map_arrays(to_host, scales))


def _deep(engine: Engine, settings: Settings, features: Searchable) -> Features:
    prepare = partial(DeepLearner.prepare, engine, settings, features=features)
    return Features(prepare, features.X.shape[0], keeps_shapes(engine, settings, features.X))
