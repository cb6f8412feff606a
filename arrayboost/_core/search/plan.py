"""How the stump search lays out its columns: plain data, worked out from shapes.

Every plan gives the same cuts. They differ in speed alone.
"""

import math
from typing import NamedTuple

from ..engine import Tuning, split_evenly
from .criteria import Criterion

READ_COST = 3  # reading a sum out at a mark costs about as much as scoring this many positions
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
    n_repetitive: int = 0  # features whose marks cost less than their positions
    n_repetitive_marks: int = 0


class Plan(NamedTuple):
    """If both layouts have tiles, the features are counted with the repetitive ones last."""

    dense: list[slice]  # tiles of features
    packed: list[slice]
    best_column_first: bool = False  # as it must be with several tiles
    spacing: int = 1  # above 1, the one packed tile marks only some cuts, for the screen
    block_rows: int = 0  # the most in a block of a packed tile
    by_class: bool = False  # each of those blocks holds one class


def plan_search(shapes: Shapes, criterion: Criterion, tuning: Tuning) -> Plan:
    n_sources, n_rows, n_features, n_members, *_ = shapes
    n_sums, every = n_members * criterion.n_summed, [slice(0, n_features)]
    n_cells = n_members * n_rows * n_features

    def packed(dense: list[slice], tiles: list[slice], marks_each: int) -> Plan:
        by_class = shapes.same_labels and criterion.first_channel == 0
        rows = _block_rows(tuning, n_members if by_class else n_sums, marks_each)
        return Plan(dense, tiles, len(dense + tiles) > 1, 1, rows, by_class)

    def dense(count: int) -> list[slice]:
        return split_evenly(count, tuning.tile_cells // (n_rows * n_sums))

    if n_sources == 1 and n_cells * criterion.n_summed > min(tuning.tile_cells // 4, 2**18):
        few_marks = shapes.n_marks * n_sums <= tuning.tile_cells * _TILES_OF_MARKS
        if few_marks and shapes.n_marks * READ_COST**2 < n_features * n_rows:
            return packed([], every, shapes.n_marks // n_features)
        if criterion.n_classes == 2 and screens(shapes, tuning):
            rows = _block_rows(tuning, n_members * (1 if shapes.same_labels else 2), 0)
            spacing = min(_ROWS_PER_MARK * -(-n_rows // rows), max(math.isqrt(n_rows), 2))
            return Plan([], every, False, spacing, rows, shapes.same_labels)
        if count := shapes.n_repetitive:
            marks_each, first = shapes.n_repetitive_marks // count, n_features - count
            tiles = split_evenly(count, tuning.tile_cells // (marks_each * n_sums), first)
            return packed(dense(first), tiles, marks_each)

    tiles = dense(n_features)
    # A column's extreme sums give its best score, which pays if there are enough cells.
    is_large = n_features > 3 and n_cells > tuning.tile_cells // (32 if tuning.fixed_shapes else 4)
    return Plan(tiles, [], len(tiles) > 1 or (criterion.peaks_at_extremes and is_large))


def screens(shapes: Shapes, tuning: Tuning) -> bool:
    """Whether to screen two classes' cuts. That reads from the device, and pays on large data."""
    n_cells = shapes.n_members * shapes.n_rows * shapes.n_features
    is_tall = shapes.n_rows >= tuning.tile_cells // 128
    is_large = is_tall and n_cells >= _TILES_TO_SCREEN * tuning.tile_cells
    return shapes.n_sources == 1 and is_large and not tuning.fixed_shapes


def _block_rows(tuning: Tuning, n_sums: int, marks_each: int) -> int:
    fewest = min(_FEWEST_BLOCK_ROWS, tuning.tile_cells)
    return max(tuning.tile_cells // 2 // n_sums, fewest, marks_each * _BLOCK_ROWS_PER_MARK)
