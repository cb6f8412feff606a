"""The layout of the stump search: tiles of sorted columns, and the running sums along them.

A lane is one member's weights. Members that share a source are lanes of their own; members with a
source each lie end to end in one lane.
"""

import math
from typing import NamedTuple

from .blocks import block_length, cut_blocks
from .columns import Columns
from .criteria import Criterion
from .engine import Array, Engine
from .packing import Packed, pack

_READ_COST = 3  # reading a sum out at a cut costs about as much as scoring this many positions
_TILES_OF_SLOTS = 8  # how many tiles' worth of packed sums may be scored at once
_TILES_TO_SCREEN = 2  # with fewer, the screen's own operations cost more than it saves
_ROWS_PER_MARK = 64  # in a block


class Dense(NamedTuple):
    """Columns with a sum at every position.

    The sums come from a table with one entry a row, then one that is worth minus their total. Every
    column's order ends on that entry, so one running sum through many columns restarts at each.
    """

    columns: Array  # [column] int64
    n_missing: Array  # [column] int64
    rows: Array  # [column * position] the table entry at each position
    position: Array  # [1 or column, position]
    is_cut: Array  # [column, position] int8
    all_cuts: bool = False  # no value is repeated

    def spread(self, engine: Engine, x: Array) -> Array:
        """[..., column, 1] from [..., column]."""
        return x[..., None]

    def missing_sums(self, engine: Engine, left: Array) -> Array:
        """[channel, lane, column] from `left_sums`. With no NaN, that is the closing sum of 0."""
        n_columns, width = self.is_cut.shape
        last = engine.arange(n_columns) * width + (self.n_missing + (width - 1)) % width
        return engine.xp.take(engine.xp.reshape(left, (*left.shape[:2], -1)), last, axis=2)

    def left_sums(self, engine: Engine, table: Array) -> Array:
        """[channel, lane, column, position] from a [channel, lane, entry] table."""
        xp = engine.xp
        running = xp.cumulative_sum(engine.flat(xp.take(table, self.rows, axis=2)))
        return xp.reshape(running, (*table.shape[:2], *self.is_cut.shape))


Tile = Dense | Packed


class Scan(NamedTuple):
    tiles: list[Tile]
    place: Array | None = None  # [column] among the tiles' results; None if one tile has them all


def plan_scan(
    engine: Engine, columns: Columns, criterion: Criterion, n_members: int, labels: Array | None
) -> Scan:
    """Tile the columns, for `n_members` that share them, or 1 if each has its own.

    labels: [row], if the members share their columns and two classes.
    """
    xp = engine.xp
    n_sources, n_rows, _ = columns.X.shape
    n_columns = columns.code.shape[0]
    shared, every = n_sources == 1, engine.arange(n_columns)
    n_lanes = n_members * (criterion.n_channels - criterion.first_channel)
    if n_columns * n_rows * n_lanes <= min(engine.tile_cells // 4, 2**18):
        return Scan([_lay_out(engine, columns, every)])

    def count_slots(part: slice) -> Array:
        return xp.count_nonzero(columns.is_cut[part, :], axis=1) + 2

    def pack_all(chosen: Array, slots_each: int, spacing: int = 1) -> Packed:
        by_class = labels if spacing > 1 or criterion.first_channel == 0 else None
        lanes = n_members if by_class is not None else 2 * n_members if spacing > 1 else n_lanes
        most = block_length(engine, lanes, slots_each) if shared else n_sources * n_rows
        blocks = cut_blocks(engine, n_sources * n_rows, most, by_class)
        return pack(engine, columns, chosen, blocks, lanes, spacing)

    slots = engine.join(engine.map(count_slots, engine.tiles(n_columns, n_rows)))
    n_slots = int(xp.sum(slots))
    few_slots = n_slots * n_lanes <= engine.tile_cells * _TILES_OF_SLOTS
    if shared and few_slots and n_slots * _READ_COST**2 < n_columns * n_rows:
        return Scan([pack_all(every, n_slots // n_columns)])

    if criterion.n_classes == 2 and screens(engine, columns, n_members):
        n_blocks = -(-n_rows // block_length(engine, n_members * (2 if labels is None else 1)))
        spacing = min(_ROWS_PER_MARK * n_blocks, max(math.isqrt(n_rows), 2))
        return Scan([pack_all(every, 0, spacing)])

    packs = slots * _READ_COST < n_rows
    order = xp.argsort(engine.flags(packs), stable=True)
    n_dense = n_columns - int(xp.count_nonzero(packs))
    tiles: list[Tile] = [
        _lay_out(engine, columns, order[part]) for part in engine.tiles(n_dense, n_rows * n_lanes)
    ]
    if n_dense == n_columns:
        return Scan(tiles, None if len(tiles) == 1 else every)

    packed = order[n_dense:]
    slots_each = int(xp.sum(engine.lookup(slots, packed))) // packed.shape[0]
    parts = engine.tiles(packed.shape[0], slots_each * n_lanes)
    tiles += engine.map(lambda part: pack_all(packed[part], slots_each), parts)
    return Scan(tiles, xp.argsort(order))


def screens(engine: Engine, columns: Columns, n_members: int) -> bool:
    """Whether to screen two classes' cuts. That reads from the device, and pays on large data."""
    n_sources, n_rows, n_features = columns.X.shape
    n_cells = n_members * n_rows * n_features
    is_large = (
        n_rows >= engine.tile_cells // 128 and n_cells >= _TILES_TO_SCREEN * engine.tile_cells
    )
    return bool(n_sources == 1 and is_large and not engine.fixed_shapes)


def _lay_out(engine: Engine, columns: Columns, chosen: Array) -> Dense:
    xp = engine.xp
    n_sources, n_rows, n_features = columns.X.shape
    rows, is_cut = columns.sorted_rows(engine, chosen)
    if n_sources > 1:
        rows = rows + xp.astype(chosen // n_features * (n_rows + 1), xp.int32)[:, None]
    all_cuts = n_rows > 1 and int(xp.count_nonzero(is_cut)) == chosen.shape[0] * (n_rows - 1)
    n_missing = engine.lookup(columns.n_missing, chosen)
    return Dense(chosen, n_missing, engine.flat(rows), columns.position, is_cut, all_cuts)
