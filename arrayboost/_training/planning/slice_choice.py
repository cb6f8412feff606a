"""How many models or bags to train at one time. Either is called a unit.

A larger slice shares the cost of each array call among more units. That pays until the slice's
arrays outgrow the cache or the device.
"""

from itertools import accumulate, pairwise
from typing import NamedTuple

from ..._core.engine import split_evenly
from ..._core.learners.learner import Settings
from ..._core.weights import MOST_MEMBERS
from .layout_choice import layout_by_class
from .search_choice import SearchName, projections_with_room
from .workload import Limits, Workload

_BYTES_PER_CELL = 300  # roughly the working memory for each cell of `_cells_of_a_unit`
# How many tiles' worth of entries a slice of trees may have. On a CPU that is many, because the
# last levels have few rows and still cost as many calls.
_TILES_OF_ENTRIES = 16
_TILES_OF_ENTRIES_ON_A_GPU = 2  # where a tile's size follows from the free memory
_TILES_OF_DRAWN, _TILES_OF_DRAWN_ON_A_GPU = 32, 4  # likewise, of the cells that its nodes draw
_TILES_OF_EDGES = 4  # likewise, of the sums that a layout by class keeps
_FEWEST_COUNTED = 8  # a row's own arrays take as much memory as so many drawn features


class Slices(NamedTuple):
    """A job's models or bags, in the ranges that are trained at one time."""

    ranges: list[list[slice]]  # one list of slices is finished before the next is begun
    share_table: bool = True  # one readied X serves a whole list; otherwise each slice has its own
    take_threads: bool = False  # each thread takes whole slices; otherwise they share out the tiles

    @property
    def size(self) -> int:
        """The count of models or bags in the largest slice."""
        return int(max(x.stop - x.start for ranges in self.ranges for x in ranges))


def choose_slices(work: Workload, settings: Settings, limits: Limits, search: SearchName) -> Slices:
    """Cut a job's models or bags into slices, each as large as pays."""
    n_units = sum(work.units)
    cells = _cells_of_a_unit(work, settings, limits, search)
    most = max(min(limits.tile_cells // cells, MOST_MEMBERS // work.members_each), 1)
    # Deep trees end in small levels, so they need more work to be worth a thread.
    least = limits.tile_cells // (4 if settings.is_deep else 8) // cells
    size = _balanced(n_units, most, least, limits.n_threads)

    # If the models' tables differ, a slice of several models needs a table for each member, which a
    # compact matrix cannot give. Then, or if one model's bags need several slices, each model has a
    # list of slices to itself.
    share_table = work.shares_table or work.is_compact or max(work.units) > size
    stops = accumulate(work.units) if share_table and not work.shares_table else [n_units]
    ranges = [split_evenly(stop - start, size, start) for start, stop in pairwise([0, *stops])]
    return Slices(ranges, share_table, _take_threads(len(ranges[0]), size * cells, limits))


def sums_a_cell(settings: Settings, search: SearchName, by_class: bool) -> int:
    """How many sums a level works out for each cell of X."""
    if by_class and settings.criterion.n_classes > 2:
        return settings.widest_level
    if search == "shallow":
        return settings.criterion.n_summed * settings.widest_level
    return 1 if settings.criterion.telescopes else settings.criterion.n_summed


def _cells_of_a_unit(work: Workload, settings: Settings, limits: Limits, search: SearchName) -> int:
    """Estimate how many cells of a tile one model or bag takes up, which limits a slice's size."""
    rows = work.n_rows * work.members_each
    layout = layout_by_class(work, settings, limits) if search == "shallow" else None
    cells = rows * max((sums_a_cell(settings, search, layout is not None) + 1) // 4, 1)
    if layout is not None:  # every class has a sum at every edge
        n_edges = work.n_rows * work.n_features * min(work.distinct, 1 / layout.spacing)
        cells = max(
            cells,
            int(n_edges * settings.criterion.n_channels * settings.widest_level) // _TILES_OF_EDGES,
        )
    if search == "shallow" and not limits.on_gpu:
        # Every feature gathers the slice's weights, so with many features those should stay cached.
        cells *= min(max(work.n_features // 64, 1), 4)
    if limits.on_gpu and not settings.is_plain_stump:
        cells *= 2  # a tree has many arrays of its rows
    if search == "deep" and sum(work.units) > 1:  # a cell of 0 seldom makes an entry
        n_tiles = _TILES_OF_ENTRIES_ON_A_GPU if limits.on_gpu else _TILES_OF_ENTRIES
        cells = max(cells, int(rows * work.n_features * work.density) // n_tiles)
    if search == "projected":  # one product serves a slice of bags, so it is larger than a tile
        room = projections_with_room(work, limits) // (settings.n_directions * work.members_each)
        cells = max(limits.tile_cells // max(room, 1), cells if work.boosts else cells // 8, 1)
    if search == "drawn":
        n_tiles = _TILES_OF_DRAWN_ON_A_GPU if limits.on_gpu else _TILES_OF_DRAWN
        cells = -(-rows * max(settings.max_features or 1, _FEWEST_COUNTED) // n_tiles)
    if not (work.shares_table or work.is_compact):
        # A tree's level is quickest while the tables that it gathers from stay in the cache.
        n_nodes = settings.widest_level if search == "shallow" and not limits.on_gpu else 1
        cells = max(cells, rows * work.n_features * n_nodes // 16)
    return cells


def _balanced(n_units: int, most: int, least: int, n_threads: int) -> int:
    """Choose a slice size, up to `most`, that gives every thread the same count of slices.

    If that size would be under `least`, the slices are not worth a thread each, and `most` is used.
    """
    n_slices = -(-n_units // most)
    size = -(-n_units // (-(-n_slices // n_threads) * n_threads))
    return size if size >= least else most


def _take_threads(n_slices: int, cells: int, limits: Limits) -> bool:
    """Whether there are enough slices, and enough memory, for each thread to take its own."""
    in_flight = limits.n_threads * cells * _BYTES_PER_CELL
    are_enough = n_slices >= limits.n_threads or cells <= limits.tile_cells // 2
    have_room = in_flight < max(2**28, limits.free_bytes // 2) and cells <= 4 * limits.tile_cells
    return limits.n_threads > 1 and are_enough and have_room
