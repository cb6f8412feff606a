"""Cutting a job into slices of members, and readying the features for each."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from .._core.columns import Columns, sort_columns
from .._core.engine import Array, Engine, spans
from .._core.learner import Learner, Settings, Task
from .._core.projections import Scales, find_scales, scale_rows
from .._core.scan import Scan, plan_scan, screens
from .._core.stumps import StumpLearner
from .._core.trees import TreeLearner
from .._core.weights import MOST_MEMBERS, fixed_weights
from .._fitted.forest import Forest
from .._runtime.backends import map_arrays, to_host
from .._types import Ints
from .job import Job, rows_of, sources_of

_Result = TypeVar("_Result")

_BYTES_PER_CELL = 300  # what a slice has in flight for each row of each member, roughly


@dataclass(frozen=True)
class Prepared:
    """Features in the form that one kind of learner searches."""

    X: Array  # [source, row, feature], scaled if the learner is oblique
    columns: Columns | None = None
    scales: Scales | None = None
    scan: Scan | None = None


@dataclass(frozen=True)
class Slice:
    """Some units, which are models for boosting and bags for bagging."""

    engine: Engine
    settings: Settings
    units: slice
    models: Ints  # [unit] the model that each belongs to
    prepared: Prepared  # with one source, or one a member
    scales: Scales | None  # on the host, with a row a unit

    def learner(self, task: Task) -> Learner:
        X, columns, scan = self.prepared.X, self.prepared.columns, self.prepared.scan
        if self.settings.is_axis_stump and columns is not None and scan is not None:
            return StumpLearner.prepare(self.engine, self.settings, task, columns, scan)
        return TreeLearner.prepare(self.engine, self.settings, task, X, columns, scan)


def collect(learner: Learner, records: list[Any]) -> Forest:
    """The trees of consecutive rounds, on the host, by round and then by member."""
    return Forest.from_nodes(map_arrays(to_host, learner.nodes(records)))


def map_slices(
    job: Job, settings: Settings, units: Ints, lanes: int, work: Callable[[Slice], _Result]
) -> list[_Result]:
    """Run `work` on every slice, in order. Model i has `units[i]` units of `lanes` members each."""
    engine = job.engine
    n_sources, n_rows, n_features = job.X.shape
    owner = np.repeat(np.arange(len(units)), units)
    needs_weights = settings.max_bins is not None or settings.n_directions > 0
    shares = n_sources == 1 and (len(job.weights) == 1 or not needs_weights)

    cells = n_rows * lanes * max(settings.criterion.n_channels // 4, 1)
    if not shares:
        cells = max(cells, n_rows * lanes * n_features // 16)
    size = max(min(engine.tile_cells // cells, MOST_MEMBERS // lanes), 1)
    size = _balanced(len(owner), size, job.n_threads, engine.tile_cells // 8 // cells)

    def run(part: slice, prepared: Prepared, first_model: int) -> _Result:
        models = owner[part]
        source = (models - first_model) * (prepared.X.shape[0] > 1)
        scales = prepared.scales and Scales(*(to_host(x)[source] for x in prepared.scales))
        if prepared.X.shape[0] > 1:
            prepared = _for_members(job, prepared, np.repeat(source, lanes))
            prepared = _with_scan(job, settings, prepared, 1)
        return work(Slice(engine, settings, part, models, prepared, scales))

    def run_models(models: slice) -> list[_Result]:
        start, stop = np.searchsorted(owner, [models.start, models.stop]).tolist()
        prepared = _prepare(job, settings, np.arange(models.start, models.stop))
        if prepared.X.shape[0] == 1:
            prepared = _with_scan(job, settings, prepared, min(size, stop - start) * lanes)
        parts = [slice(start + part.start, start + part.stop) for part in spans(stop - start, size)]
        return _map(job, lambda part: run(part, prepared, models.start), parts, size * cells)

    groups = [slice(0, len(units))] if shares else spans(len(units), size // int(units.max()))
    return [result for group in _map(job, run_models, groups, size * cells) for result in group]


def _balanced(n_units: int, most: int, n_threads: int, least: int) -> int:
    """A slice size that gives every thread as many slices, unless they would be tiny."""
    n_slices = -(-n_units // most)
    size = -(-n_units // (-(-n_slices // n_threads) * n_threads))
    return size if size >= least else most


def _map(
    job: Job, function: Callable[[slice], _Result], parts: list[slice], cells: int
) -> list[_Result]:
    """Give each thread slices of its own if there are enough. Otherwise they share tiles."""
    in_flight = job.n_threads * cells * _BYTES_PER_CELL
    enough = len(parts) >= job.n_threads or cells <= job.engine.tile_cells // 2
    small = cells <= 4 * job.engine.tile_cells and (
        in_flight < 2**28 or in_flight < job.backend.free_bytes() // 2
    )
    return (
        job.engine.map(function, parts) if enough and small else [function(part) for part in parts]
    )


def _prepare(job: Job, settings: Settings, models: Ints) -> Prepared:
    engine, xp = job.engine, job.engine.xp
    X = sources_of(job.backend, job.X, models)
    if settings.n_directions == 0 and settings.max_bins is None:
        if job.X.shape[0] > 1:
            return Prepared(X, sort_columns(engine, X, None, None))
        if "exact" not in job.prepared:
            job.prepared["exact"] = Prepared(X, sort_columns(engine, X, None, None))
        exact: Prepared = job.prepared["exact"]
        return exact

    weights = fixed_weights(engine, job.backend.send(rows_of(job.weights, models)))
    count = max(X.shape[0], weights.shape[0])
    weights = xp.broadcast_to(weights, (count, weights.shape[1]))
    X = xp.reshape(engine.flat(xp.broadcast_to(X, (count, *X.shape[1:]))), (count, *X.shape[1:]))
    if settings.n_directions == 0:
        return Prepared(X, sort_columns(engine, X, weights, settings.max_bins))
    scales = job.backend.send_all(job.prior.scales) if job.prior else None
    scales = scales or find_scales(engine, X, weights)
    scaled = xp.empty(X.shape, dtype=xp.float64, device=engine.device)
    for rows in engine.tiles(X.shape[1], count * X.shape[2]):
        scaled[:, rows, :] = scale_rows(engine, X[:, rows, :], scales)
    return Prepared(scaled, scales=scales)


def _for_members(job: Job, prepared: Prepared, source: Ints) -> Prepared:
    if np.array_equal(source, np.arange(prepared.X.shape[0])):
        return prepared
    if prepared.columns is None:
        return Prepared(sources_of(job.backend, prepared.X, source))
    columns = prepared.columns.select(job.engine, job.backend.send(source))
    return Prepared(columns.X, columns)


def _with_scan(job: Job, settings: Settings, prepared: Prepared, n_members: int) -> Prepared:
    if prepared.columns is None:
        return prepared
    if not settings.is_axis_stump:
        if not (settings.has_plain_nodes and screens(job.engine, prepared.columns, 1)):
            return prepared
        n_members = 1
    same_classes = job.n_classes == 2 and len(job.target) == 1 and prepared.X.shape[0] == 1
    labels = job.backend.send(job.target[0]) if same_classes else None
    scan = plan_scan(job.engine, prepared.columns, settings.criterion, n_members, labels)
    return replace(prepared, scan=scan)
