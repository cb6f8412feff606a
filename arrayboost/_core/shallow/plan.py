"""How the shallow search lays out its columns: plain data, worked out from shapes.

Every plan gives the same cuts. They differ in speed alone.
"""

import math
from typing import NamedTuple

from ..engine import Tuning, split_evenly
from ..learners.learner import Settings

POSITIONS_PER_EDGE = 9  # with fewer, a stump's sum at every position costs less
_TILES_OF_EDGES = 8  # how many tiles' worth of packed sums may be scored at once
_TILES_TO_SCREEN = 2  # with fewer, the screen's own operations cost more than it saves
_CELLS_TO_SCREEN_ON_A_GPU = 2**25  # with fewer, a round must be captured to keep the device busy
# How many features each layout sums in the time that one drawn feature takes.
_FEATURES_PER_DRAWN = {"dense": 2, "screened": 8, "packed": 16}
_ROWS_PER_EDGE = 64  # in a block of the screen
_FEWEST_BLOCK_ROWS = 8192
_BLOCK_ROWS_PER_EDGE = 128  # with fewer, reading each block's edges costs more than the cache saves


class Shapes(NamedTuple):
    """The sizes that a plan depends on."""

    n_sources: int
    n_rows: int
    n_features: int
    n_members: int
    same_labels: bool = False  # all members have the same two classes on every row
    n_edges: int = 0  # if every cut of every feature were an edge


class Plan(NamedTuple):
    """Which layout the shallow search uses, and how it is cut into tiles."""

    dense: list[slice]  # tiles of features; with none, one packed tile has them all
    best_column_first: bool = False  # as it must be with several tiles
    spacing: int = 1  # above 1, the packed tile has edges at only some cuts, for the screen
    block_rows: int = 0  # the most in a block of the packed tile
    by_class: bool = False  # each of those blocks holds one class
    drawn_only: bool = False  # there is no layout: each round sums the features that it draws

    @property
    def name(self) -> str:
        if self.drawn_only:
            return "drawn"
        return "dense" if self.dense else "packed" if self.spacing == 1 else "screened"


def plan_search(shapes: Shapes, settings: Settings, tuning: Tuning) -> Plan:
    plan, n_drawn = _plan_for_all(shapes, settings, tuning), settings.max_features
    if n_drawn is None or not settings.is_plain_stump:
        return plan
    is_few = n_drawn == 1 or n_drawn * _FEATURES_PER_DRAWN[plan.name] <= shapes.n_features
    return Plan([], drawn_only=True) if is_few else plan


def _plan_for_all(shapes: Shapes, settings: Settings, tuning: Tuning) -> Plan:
    n_sources, n_rows, n_features, n_members, same_labels, n_edges = shapes
    criterion, n_nodes = settings.criterion, n_members * n_places(settings)
    n_channels = n_summed(settings, is_screened=False)
    n_sums, n_cells = n_nodes * n_channels, n_nodes * n_rows * n_features
    by_class = same_labels and not (settings.counts_rows and not settings.is_plain_stump)
    if n_sources == 1 and n_cells * n_channels > min(tuning.tile_cells // 4, 2**18):
        few_edges = n_edges * n_sums <= tuning.tile_cells * _TILES_OF_EDGES
        if few_edges and n_edges * POSITIONS_PER_EDGE < n_features * n_rows:
            by_class = by_class and criterion.n_classes == n_channels == 2
            gathered = n_gathered(n_members, settings, False, by_class)
            return Plan(
                [],
                block_rows=rows_in_a_block(tuning, gathered, n_edges // n_features),
                by_class=by_class,
            )
        if _screens(shapes, settings, tuning):
            rows = rows_in_a_block(tuning, n_gathered(n_members, settings, True, by_class), 0)
            spacing = min(_ROWS_PER_EDGE * -(-n_rows // rows), max(math.isqrt(n_rows), 2))
            if criterion.n_classes:  # whose bounds are tighter, so that bins can be wider
                spacing += spacing // 2
            return Plan([], spacing=spacing, block_rows=rows, by_class=by_class)
    tiles = split_evenly(n_features, tuning.tile_cells // (n_rows * n_sums))
    # A column's best score moves fewer bytes than all its scores. A CPU gains nothing by that.
    is_large = tuning.fixed_shapes and n_features > 3 and n_cells > tuning.tile_cells // 64
    return Plan(
        tiles, len(tiles) > 1 or (is_large and (criterion.peaks_at_extremes or n_features > 16))
    )


def n_places(settings: Settings) -> int:
    """The nodes of one tree on the last level that is searched."""
    assert settings.max_depth is not None
    return 1 << (settings.max_depth - 1)


def n_summed(settings: Settings, is_screened: bool) -> int:
    """The channels that are summed at cuts."""
    criterion = settings.criterion
    distances = is_screened and not criterion.n_classes
    if settings.is_plain_stump:
        return criterion.n_channels + distances if is_screened else criterion.n_summed
    return criterion.n_channels + distances + settings.counts_rows


def n_gathered(n_members: int, settings: Settings, is_screened: bool, by_class: bool) -> int:
    """The most sums that a packed layout gathers at once. Right children seldom need any."""
    places = n_places(settings) if settings.criterion.rescales else max(n_places(settings) // 2, 1)
    return n_members * places * (n_summed(settings, is_screened) - by_class)


def rows_in_a_block(tuning: Tuning, n_sums: int, edges_each: int) -> int:
    fewest = min(_FEWEST_BLOCK_ROWS, tuning.tile_cells)
    return max(tuning.tile_cells // 2 // n_sums, fewest, edges_each * _BLOCK_ROWS_PER_EDGE)


def _screens(shapes: Shapes, settings: Settings, tuning: Tuning) -> bool:
    """Whether to screen the cuts. That reads from the device, and pays on large data."""
    n_cells = shapes.n_members * shapes.n_rows * shapes.n_features
    # Wide bins cannot tell whether a feature varies in a node, which a draw must know.
    if settings.criterion.n_classes > 2 or (settings.max_features and not settings.is_plain_stump):
        return False
    if tuning.fixed_shapes:
        is_large = n_cells >= _CELLS_TO_SCREEN_ON_A_GPU and shapes.n_rows >= 2**16
        return is_large and not settings.criterion.peaks_at_extremes
    is_tall = shapes.n_rows >= tuning.tile_cells // 128
    return is_tall and n_cells * n_places(settings) >= _TILES_TO_SCREEN * tuning.tile_cells
