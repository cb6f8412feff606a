"""Building the packed layout: placing the edges, and cutting each bin's rows into chunks.

`packed.py` explains chunks, blocks, slots and anchors, and sums over what is built here.
"""

import math
from typing import NamedTuple

from ...engine import Array, Engine
from ...segments import Segments
from ...sorted_columns import Columns
from ...weights import MOST_MEMBERS
from ..cut_sums import Cuts
from .packed import Anchors, Chunks, Packed
from .row_blocks import Blocks

_LONGEST_CHUNK = 16
# The tiles that one call gathers. They are read only once, so few calls matter more than the cache.
_TILES_GATHERED = 2
# A CPU gathers faster by int64 indices, which are worth their memory for up to this many cells.
_MOST_WIDE_CELLS = 2**25


class _Bins(NamedTuple):
    """The bins of a tile of columns. A bin has the index of the edge that ends it."""

    n_left: Array  # [edge] int64: the count of the column's rows left of the edge
    is_skipped: Array  # [edge] bool: the bin holds most of its column, and so is not gathered
    column: Array  # [edge] int64
    chunks: list[Chunks]  # by block


def pack(
    engine: Engine, columns: Columns, blocks: Blocks, first_channel: int, n_sums: int, spacing: int
) -> Packed:
    """Build the packed layout, with an edge at every cut or else about once in `spacing` rows.

    first_channel: the channels before this one are not summed.
    n_sums: how many sums will be fetched by one row's index.
    """
    xp = engine.xp
    n_tables, n_rows, n_features = columns.X.shape
    tiles = engine.map(
        lambda tile: _find_bins(engine, columns, tile, blocks, n_sums, spacing),
        _column_tiles(engine, columns, blocks, n_sums),
    )
    n_left, is_skipped, column = (engine.join(tile[field] for tile in tiles) for field in range(3))
    edges = Segments.of(engine, column, n_tables * n_features)
    slots, edge_of_slot = _slots(engine, edges, n_tables)

    n_left, column = (engine.lookup(x, edge_of_slot)[:, None, :] for x in (n_left, column))
    n_missing = engine.lookup(columns.n_missing, column)
    is_cut = engine.flags((n_left > 0) & (n_left < n_rows))
    cuts = Cuts(slots.node[None, None, :], xp.astype(n_left - 1, xp.int32), is_cut, n_missing)
    # A column's NaN rows end at its second edge. With no NaN, read the first, whose sums are 0.
    first_slot = slots.spread(slots.start) + engine.arange(n_tables)[:, None] * slots.node.shape[0]
    after_missing = engine.flat(first_slot + engine.flags(n_missing[:, 0, :] > 0))
    return Packed(
        cuts,
        slots,
        engine.flat(edge_of_slot) if n_tables > 1 else None,
        after_missing if columns.has_missing else None,
        _anchors(edges, is_skipped),
        first_channel,
        blocks,
        chunks=[list(own) for own in zip(*(tile.chunks for tile in tiles), strict=True)],
    )


def _column_tiles(engine: Engine, columns: Columns, blocks: Blocks, n_sums: int) -> list[slice]:
    """Decide which columns are gathered in one call.

    Columns that are mostly one value gather fewer rows, so more of them fit in a tile.
    """
    n_columns, n_rows = columns.code.shape
    every = engine.arange(n_columns)
    # A column's middle value is the only one that can fill most of it.
    middle, lower, upper = (columns.code_at(engine, every, n_rows * i // 4) for i in (2, 1, 3))
    n_sparse = int(engine.xp.count_nonzero((middle == lower) | (middle == upper)))
    cells_each = int(min(blocks.length, n_rows) * n_sums * (1 - 0.8 * n_sparse / n_columns))
    # Building a tile takes memory for its cells in all the blocks, so limit the columns in one.
    least = n_rows // (64 if n_rows > engine.tuning.tile_cells else 8)
    return engine.tiles(n_columns, max(cells_each // _TILES_GATHERED, least), MOST_MEMBERS)


def _slots(engine: Engine, edges: Segments, n_tables: int) -> tuple[Segments, Array]:
    """Line the tables' edges up in slots that they share, so that their sums have one shape.

    Returns the slots, grouped by feature, and the index of the edge in each, as [table, slot].
    """
    xp = engine.xp
    start, size = (xp.reshape(x, (n_tables, -1)) for x in (edges.start, edges.size))
    feature = xp.repeat(engine.arange(size.shape[1]), xp.max(size, axis=0))
    slots = Segments.of(engine, feature, size.shape[1])
    within = engine.arange(feature.shape[0]) - slots.spread(slots.start)
    return slots, slots.spread(start) + xp.minimum(within, slots.spread(size - 1))


def _anchors(edges: Segments, is_skipped: Array) -> Anchors:
    """Note for each edge whether its sums count from the start of its column, or from the end."""
    engine = edges.engine
    n_columns = edges.start.shape[0]
    n_skipped = engine.running_sum(engine.ints(is_skipped))
    # A column has at most one skipped bin, so this is 0 before that bin and 1 from its end on.
    counts_back = n_skipped - edges.spread(edges.at(n_skipped, edges.start))
    of_edge = engine.xp.astype(edges.node + counts_back * n_columns, engine.xp.int32)
    return Anchors(edges.start, edges.stop - 1, of_edge)


def _find_bins(
    engine: Engine, columns: Columns, tile: slice, blocks: Blocks, n_sums: int, spacing: int
) -> _Bins:
    """Place the edges of a tile of columns, and cut each block's share of a bin into chunks."""
    xp = engine.xp
    n_rows = columns.X.shape[1]
    edges = _edges(engine, columns.is_cut[tile, :], columns.n_missing[tile], spacing)
    column = edges // (n_rows + 1)
    n_left = edges % (n_rows + 1)
    size = xp.concat([n_left[:1], n_left[1:] - n_left[:-1]]) * engine.flags(n_left > 0)
    is_skipped = 2 * size > n_rows  # its sums are the node's total less the other bins'
    gathered = engine.flags(~is_skipped)

    n_blocks = len(blocks.rows)
    length = _chunk_length(int(xp.sum(size * gathered)) // (edges.shape[0] * n_blocks), n_sums)
    if spacing > 1 and n_blocks == 1:  # most bins are this long, so nothing is padded
        length = spacing
    is_wide = not engine.tuning.fixed_shapes and math.prod(columns.code.shape) <= _MOST_WIDE_CELLS
    row = _rows_in_order(engine, columns, tile)
    cells = blocks.indices_of_each(engine, row)

    def chunks(block: int) -> Chunks:
        place = blocks.place_in(engine, block, engine.lookup(row, cells[block]))
        # An edge less its column's index is the edge's place in `row`, the flat list of rows.
        stop = xp.searchsorted(cells[block], edges - column)
        padding = blocks.rows[block].stop - blocks.rows[block].start
        laid_out = _in_chunks(engine, place, stop, gathered, length, padding)
        return Chunks(*(xp.astype(x, xp.int64 if is_wide else xp.int32) for x in laid_out))

    return _Bins(n_left, is_skipped, column + tile.start, list(map(chunks, range(n_blocks))))


def _rows_in_order(engine: Engine, columns: Columns, tile: slice) -> Array:
    """List the sorted rows of one column after another. Several tables' rows lie end to end."""
    n_tables, n_rows, n_features = columns.X.shape
    row = columns.order[tile, :-1]
    if n_tables > 1:
        table = (engine.arange(tile.stop - tile.start) + tile.start) // n_features
        row = row + table[:, None] * n_rows
    return engine.flat(row)


def _chunk_length(rows_per_bin: int, n_sums: int) -> int:
    """Choose how many rows go in a chunk.

    A bin's last chunk is padded, which is cheap when one index serves many sums.
    """
    length = max(rows_per_bin // 2 + 1, 3) if n_sums >= 4 else max(rows_per_bin // 4, 1)
    return min(length, _LONGEST_CHUNK)


def _edges(engine: Engine, is_cut: Array, n_missing: Array, spacing: int) -> Array:
    """Choose the cuts that get an edge, and give each as column * (n_rows + 1) + rows on its left.

    Both ends of a column are edges, and so is the cut after its NaN rows. The column is then taken
    in stretches of `spacing` positions. A stretch's last cut is an edge, and so is its first if the
    stretch before has no cut. So any other cut lies less than `spacing` before an edge, in a bin of
    less than twice `spacing` rows.
    """
    xp = engine.xp
    n_chosen, width = is_cut.shape
    if spacing > 1:
        padding = engine.full((n_chosen, -width % spacing), 0, xp.int8)
        cuts = xp.reshape(xp.concat([is_cut, padding], axis=1), (n_chosen, -1, spacing))
        # Places in a stretch count from 1, so that 0 can stand for no cut.
        place = xp.astype(engine.arange(spacing) + 1, xp.int32)
        last = xp.max(cuts * place, axis=2, keepdims=True)
        after_none = engine.flags(xp.roll(last, 1, axis=1) == 0)
        first = xp.astype(xp.argmax(cuts, axis=2, keepdims=True) + 1, xp.int32) * after_none
        kept = cuts * engine.flags((place == last) | (place == first))
        is_cut = xp.reshape(kept, (n_chosen, -1))
    end = engine.full((n_chosen, 1), True, xp.bool)
    is_edge = xp.concat([end, is_cut[:, : width - 2] > 0, end], axis=1)
    if spacing > 1:
        is_edge = is_edge | (engine.arange(width)[None, :] == n_missing[:, None])
    return engine.true_positions(engine.flat(is_edge))


def _in_chunks(
    engine: Engine, row: Array, stop: Array, gathered: Array, length: int, padding: int
) -> Chunks:
    """Cut a list of rows into padded chunks, so that no chunk crosses from one bin into the next.

    stop: [bin] where each bin ends in `row`. gathered: [bin] 0 if the bin is left out.
    padding: the index of the row of zeros that fills a short chunk.
    An empty chunk comes first, for the sums to count from.
    """
    xp = engine.xp
    start = xp.concat([stop[:1], stop[:-1]])
    n_chunks = (stop - start + (length - 1)) // length * gathered
    end = xp.cumulative_sum(n_chunks)
    if int(end[-1]) == 0:  # as when these columns' tables have no row of a block's class
        return Chunks(engine.full((length, 1), padding, xp.int64), end)
    bin_of = xp.concat([end[:1] * 0, xp.repeat(engine.arange(end.shape[0]), n_chunks)])
    chunk = engine.arange(bin_of.shape[0])
    # Find where each chunk starts in `row`. A bin's first chunk is `end - n_chunks + 1`.
    first = engine.lookup(start - (end - n_chunks + 1) * length, bin_of) + chunk * length
    place = first[None, :] + engine.arange(length)[:, None]
    is_row = engine.flags((place < engine.lookup(stop, bin_of)[None, :]) & (chunk > 0)[None, :])
    cells = (engine.lookup(row, place * is_row) - padding) * is_row + padding
    return Chunks(cells, end)
