"""Cutting a job into slices of units, which are models for boosting and bags for bagging."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._core.engine import split_evenly
from .._core.feature_matrix import Compact, n_nonzero
from .._core.learners.learner import Settings
from .._core.shallow.plan import n_places
from .._core.weights import MOST_MEMBERS
from .._runtime.backends import Backend
from .._runtime.engines import Threads
from .._types import Ints
from .job import Job
from .search_setup import Features, depend_on_weights, features_for, route_of

_BYTES_PER_CELL = 300  # what a slice has in flight for each row of each member, roughly
# In a slice of trees on a CPU, whose last levels have few rows and cost as many calls.
_TILES_OF_ENTRIES = 16
_TILES_OF_ENTRIES_ON_A_GPU = 2  # where a tile's size follows from the free memory
_TILES_OF_DRAWN, _TILES_OF_DRAWN_ON_A_GPU = 32, 4  # of the cells that its nodes draw
_FEWEST_COUNTED = 8  # drawn features; the rows' own arrays take as much memory as so many


class Slice(NamedTuple):
    """The models or bags that are trained at one time."""

    units: slice
    models: Ints  # [unit] the model that each belongs to
    shared: Features | None  # unless it readies its own

    def features(self, job: Job, settings: Settings) -> Features:
        members = np.repeat(self.models, job.n_members)
        return self.shared or features_for(job, settings, members, len(members))

    def halves(self) -> list["Slice"]:
        """The slice's two halves. They prepare their own features, as the shared ones suit more."""
        start, middle = self.units.start, len(self.models) // 2
        return [
            Slice(slice(start, start + middle), self.models[:middle], None),
            Slice(slice(start + middle, self.units.stop), self.models[middle:], None),
        ]


Runner = Callable[[Callable[[Slice], Any], list[Slice]], list[Any]]  # gives each one's result


def slices_of(job: Job, settings: Settings, units: Ints) -> Iterator[tuple[Runner, list[Slice]]]:
    """Lists of slices, each with the map to run it by. Model i has `units[i]` units."""
    tile_cells, n_threads = job.engine.tuning.tile_cells, job.engine.threads.count
    n_sources, n_rows, n_features = job.X.shape
    owner, members_each = np.repeat(np.arange(len(units)), units), job.n_members
    all_share = n_sources == 1 and (len(job.weights) == 1 or not depend_on_weights(settings))

    route = route_of(job, settings).name
    cells = n_rows * members_each * max((sums_a_cell(settings, route) + 1) // 4, 1)
    if route == "shallow" and not job.backend.on_gpu:
        # Every feature gathers the slice's weights, so with many it pays to keep them in the cache.
        cells *= min(max(n_features // 64, 1), 4)
    if job.backend.on_gpu and not settings.is_plain_stump:
        cells *= 2  # a tree has many arrays of its rows
    if len(owner) > 1 and route == "deep":  # a cell of 0 seldom makes an entry
        n_tiles = _TILES_OF_ENTRIES_ON_A_GPU if job.backend.on_gpu else _TILES_OF_ENTRIES
        cells = max(cells, members_each * n_nonzero(job.engine, job.X) // n_tiles)
    if route == "drawn":
        n_drawn = max(settings.max_features or 1, _FEWEST_COUNTED)
        n_tiles = _TILES_OF_DRAWN_ON_A_GPU if job.backend.on_gpu else _TILES_OF_DRAWN
        cells = -(-n_rows * members_each * n_drawn // n_tiles)
    if not all_share and not isinstance(job.X, Compact):
        cells = max(cells, n_rows * members_each * n_features // 16)
    size = max(min(tile_cells // cells, MOST_MEMBERS // members_each), 1)
    worth_a_thread = tile_cells // (4 if settings.is_deep else 8)  # deep trees end in small levels
    size = _balanced(len(owner), size, n_threads, worth_a_thread // cells)

    def sliced(start: int, stop: int, shared: Features | None) -> tuple[Runner, list[Slice]]:
        ranges = split_evenly(stop - start, size, start)
        return _mapper(job, len(ranges), size * cells), [Slice(x, owner[x], shared) for x in ranges]

    # Members whose features differ are each given a source, which a compact matrix cannot have.
    if not all_share and units.max() <= size and not isinstance(job.X, Compact):
        yield sliced(0, len(owner), None)
        return
    stops = [len(owner)] if all_share else np.cumsum(units).tolist()
    for start, stop in zip([0, *stops], stops, strict=False):
        n_members = min(size, stop - start) * members_each
        yield sliced(start, stop, features_for(job, settings, owner[start : start + 1], n_members))


def sums_a_cell(settings: Settings, route: str) -> int:
    """How many a level works out for each cell of X."""
    if route == "shallow":
        return settings.criterion.n_summed * n_places(settings)
    return 1 if settings.criterion.telescopes else settings.criterion.n_summed


def _balanced(n_units: int, most: int, n_threads: int, least: int) -> int:
    """A slice size that gives every thread as many slices, unless they would be tiny."""
    n_slices = -(-n_units // most)
    size = -(-n_units // (-(-n_slices // n_threads) * n_threads))
    return size if size >= least else most


def _mapper(job: Job, n_slices: int, cells: int) -> Runner:
    """Give each thread slices of its own if there are enough. Otherwise they share tiles."""
    if job.backend.on_gpu:
        return partial(_halving, job.backend)
    tile_cells, n_threads = job.engine.tuning.tile_cells, job.engine.threads.count
    in_flight = n_threads * cells * _BYTES_PER_CELL
    enough = n_slices >= n_threads or cells <= tile_cells // 2
    fits = in_flight < 2**28 or in_flight < job.backend.free_bytes() // 2
    return job.engine.map if enough and fits and cells <= 4 * tile_cells else Threads(1).map


def _halving(backend: Backend, fit: Callable[[Slice], Any], slices: list[Slice]) -> list[Any]:
    """Fit each slice in turn or, if the device runs out of memory, its two halves."""
    found, waiting = [], slices[::-1]
    while waiting:
        these = waiting.pop()
        try:
            found.append(fit(these))
        except backend.out_of_memory:
            if len(these.models) == 1:
                raise
            waiting += these.halves()[::-1]
    return found
