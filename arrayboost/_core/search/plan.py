"""How the stump search lays out its columns: plain data, worked out from shapes.

Every plan gives the same cuts. They differ in speed alone.
"""

import math
from typing import NamedTuple

from ..engine import Tuning, split_evenly
from .criteria import Criterion

_POSITIONS_PER_MARK = 9  # with fewer, a sum at every position costs less
_TILES_OF_MARKS = 8  # how many tiles' worth of packed sums may be scored at once
_TILES_TO_SCREEN = 2  # with fewer, the screen's own operations cost more than it saves
_ROWS_PER_MARK = 64  # in a block of the screen
_FEWEST_BLOCK_ROWS = 2048
_BLOCK_ROWS_PER_MARK = 32  # with fewer, reading each block's marks costs more than the cache saves


class Shapes(NamedTuple):
    n_sources: int
    n_rows: int
    n_features: int
    n_members: int
    same_labels: bool = False  # all members have the same two classes on every row
    n_marks: int = 0  # if every cut of every feature were marked


class Plan(NamedTuple):
    dense: list[slice]  # tiles of features; with none, one packed tile has them all
    best_column_first: bool = False  # as it must be with several tiles
    spacing: int = 1  # above 1, the packed tile marks only some cuts, for the screen
    block_rows: int = 0  # the most in a block of the packed tile
    by_class: bool = False  # each of those blocks holds one class


def plan_search(shapes: Shapes, criterion: Criterion, tuning: Tuning) -> Plan:
    n_sources, n_rows, n_features, n_members, same_labels, n_marks = shapes
    n_sums, n_cells = n_members * criterion.n_summed, n_members * n_rows * n_features
    if n_sources == 1 and n_cells * criterion.n_summed > min(tuning.tile_cells // 4, 2**18):
        few_marks = n_marks * n_sums <= tuning.tile_cells * _TILES_OF_MARKS
        if few_marks and n_marks * _POSITIONS_PER_MARK < n_features * n_rows:
            by_class = same_labels and criterion.first_channel == 0
            rows = rows_in_a_block(tuning, n_members if by_class else n_sums, n_marks // n_features)
            return Plan([], block_rows=rows, by_class=by_class)
        if criterion.n_classes <= 2 and screens(shapes, tuning):
            rows = rows_in_a_block(tuning, n_members * screened_sums(criterion, same_labels), 0)
            spacing = min(_ROWS_PER_MARK * -(-n_rows // rows), max(math.isqrt(n_rows), 2))
            return Plan([], spacing=spacing, block_rows=rows, by_class=same_labels)

    tiles = split_evenly(n_features, tuning.tile_cells // (n_rows * n_sums))
    # A column's extreme sums give its best score, which pays if there are enough cells.
    is_large = n_features > 3 and n_cells > tuning.tile_cells // (32 if tuning.fixed_shapes else 4)
    return Plan(tiles, len(tiles) > 1 or (criterion.peaks_at_extremes and is_large))


def screens(shapes: Shapes, tuning: Tuning) -> bool:
    """Whether to screen the cuts. That reads from the device, and pays on large data."""
    n_cells = shapes.n_members * shapes.n_rows * shapes.n_features
    is_tall = shapes.n_rows >= tuning.tile_cells // 128
    is_large = is_tall and n_cells >= _TILES_TO_SCREEN * tuning.tile_cells
    return shapes.n_sources == 1 and is_large and not tuning.fixed_shapes


def screened_sums(criterion: Criterion, by_class: bool) -> int:
    """For each member. A number needs its magnitudes too."""
    return 1 if by_class else 2 if criterion.n_classes else 3


def rows_in_a_block(tuning: Tuning, n_sums: int, marks_each: int) -> int:
    fewest = min(_FEWEST_BLOCK_ROWS, tuning.tile_cells)
    return max(tuning.tile_cells // 2 // n_sums, fewest, marks_each * _BLOCK_ROWS_PER_MARK)
