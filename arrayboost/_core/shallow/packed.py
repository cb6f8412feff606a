"""The packed layout: sums only at the edges of bins.

The rows between two edges are a bin. They are gathered in chunks, which are added up in parallel,
so the slow running sum sees one entry a chunk. Three things keep the gather cheap: a bin with most
of its column's rows is left out, since it is the total less the rest; rows are taken in blocks
whose weights stay in the cache; and one index fetches a row's every channel for every node.
"""

import math
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from ..engine import Array, Engine
from ..segments import Segments
from ..sorted_columns import Columns
from ..weights import MOST_MEMBERS
from .cut_sums import Cuts, Summands, Sums
from .row_blocks import Blocks

_LONGEST_CHUNK = 16
_TILES_GATHERED = 2  # at once. They are read only once, so fewer calls matter more than the cache
_MOST_WIDE_CELLS = 2**25  # a CPU gathers faster by int64, which up to here is worth its memory


class _Chunks(NamedTuple):
    """Some columns' rows in one block."""

    cells: Array  # [place, chunk] a row of the block, or its length for padding
    end: Array  # [edge] the last chunk left of it


@dataclass(frozen=True)
class Packed:
    """Columns packed in bins, whose edges run from before the first row to after the last."""

    cuts: Cuts  # [1, 1, edge]
    edges: Segments  # by column
    after_missing: Array | None  # [edge] the edge that ends its column's NaN, if there is any
    anchor: Array  # [edge] int32: its column, plus the number of columns if it counts from the end
    first_channel: int  # that it sums
    blocks: Blocks
    chunks: list[list[_Chunks]]  # by block

    def sums(self, engine: Engine, summands: Summands, parents: Sums | None = None) -> Sums:
        """The sums at the edges. With `parents`, the summands are those of their left children."""
        xp, blocks, first = engine.xp, self.blocks, self.first_channel
        channels = summands.channels[first : None if blocks.labels is None else -1, ...]
        weights, total = xp.reshape(channels, (-1, channels.shape[2])), summands.total[first:, :]
        # Threads take a block each or, if there is only one, some of its columns each.
        shared = blocks.table(engine, weights, 0) if len(self.chunks) == 1 else None

        def read(work: tuple[int, list[_Chunks]]) -> Array:
            table = blocks.table(engine, weights, work[0]) if shared is None else shared
            found = []
            for cells, end in work[1]:
                chunks = xp.take(table, engine.flat(cells), axis=0)
                if cells.shape[0] > 1:
                    chunks = xp.sum(xp.reshape(chunks, (*cells.shape, -1)), axis=0)
                found.append(xp.take(xp.cumulative_sum(chunks, axis=0), end, axis=0))
            return engine.join(found)[:, : weights.shape[0]]

        if shared is not None:
            by_block = [engine.join(engine.map(read, [(0, [x]) for x in self.chunks[0]]))]
        else:
            by_block = engine.map(read, list(enumerate(self.chunks)))
        if blocks.labels is None:
            running = reduce(xp.add, by_block)
        else:
            negative, positive = blocks.by_class(engine, by_block)
            signed = (positive - negative)[:, -total.shape[1] :]
            running = xp.concat([positive + negative, signed], axis=1)
        from_start = xp.take(running, self.edges.start, axis=0)
        from_end = xp.take(running, self.edges.stop - 1, axis=0) - engine.flat(total)
        left = running - xp.take(xp.concat([from_start, from_end]), self.anchor, axis=0)
        left = xp.reshape(engine.flat(xp.matrix_transpose(left)), (*total.shape, 1, -1))
        missing = None if self.after_missing is None else xp.take(left, self.after_missing, axis=3)
        sums = Sums(self.cuts, left, missing, first)
        return sums if parents is None else sums.with_right_children(engine, parents)

    def by_feature(self, x: Array) -> Array:
        """The [node, feature] sums of some [node, 1, edge] integers."""
        return self.edges.sum(self.edges.engine.ints(x[:, 0, :]))


class _Bins(NamedTuple):
    """The bins of some columns."""

    n_left: Array  # [edge] int64: the rows of its column up to it
    is_skipped: Array  # [edge] bool: the bin that it ends is not gathered
    column: Array  # [edge] int64, counted within the tile
    chunks: list[_Chunks]  # by block


def pack(
    engine: Engine,
    columns: Columns,
    blocks: Blocks,
    first_channel: int,
    n_sums: int,
    spacing: int,
) -> Packed:
    """Put an edge at every cut of the one source's features, or about once in `spacing` rows."""
    xp = engine.xp
    _, n_rows, n_chosen = columns.X.shape
    features = engine.arange(n_chosen)
    # A column's middle value is the only one that can fill most of it.
    middle, lower, upper = (columns.code_at(engine, features, n_rows * i // 4) for i in (2, 1, 3))
    n_sparse = int(xp.count_nonzero((middle == lower) | (middle == upper)))
    cells_each = int(blocks.length * n_sums * (1 - 0.8 * n_sparse / n_chosen))
    bins = engine.map(
        lambda tile: _find_bins(engine, columns, features, tile, blocks, n_sums, spacing),
        engine.tiles(n_chosen, max(cells_each // _TILES_GATHERED, n_rows // 64), MOST_MEMBERS),
    )
    n_left, is_skipped, column = (engine.join(some[i] for some in bins) for i in range(3))
    edges = Segments.of(engine, column, n_chosen)
    skipped = engine.running_sum(engine.ints(is_skipped))
    from_end = skipped - edges.spread(edges.at(skipped, edges.start))
    feature = edges.spread(features)
    n_missing = engine.lookup(columns.n_missing, feature)
    position, is_cut = xp.astype(n_left - 1, xp.int32), (n_left > 0) & (n_left < n_rows)
    after_missing = edges.spread(edges.start) + engine.flags(n_missing > 0)
    return Packed(
        Cuts(*(x[None, None, :] for x in (feature, position, engine.flags(is_cut), n_missing))),
        edges,
        after_missing if columns.has_missing else None,
        anchor=xp.astype(column + from_end * n_chosen, xp.int32),
        first_channel=first_channel,
        blocks=blocks,
        chunks=[list(chunks) for chunks in zip(*(some.chunks for some in bins), strict=True)],
    )


def _find_bins(
    engine: Engine,
    columns: Columns,
    features: Array,
    tile: slice,
    blocks: Blocks,
    n_sums: int,
    spacing: int,
) -> _Bins:
    xp, n_rows, these = engine.xp, columns.X.shape[1], features[tile]
    order, is_cut = columns.sorted_rows(engine, these)
    edges = _edges(engine, is_cut, engine.lookup(columns.n_missing, these), spacing)
    column, n_left = edges // (n_rows + 1), edges % (n_rows + 1)
    size = xp.concat([n_left[:1], n_left[1:] - n_left[:-1]]) * engine.flags(n_left > 0)
    is_skipped = 2 * size > n_rows
    gathered, n_blocks = engine.flags(~is_skipped), len(blocks.rows)
    length = _chunk_length(int(xp.sum(size * gathered)) // (edges.shape[0] * n_blocks), n_sums)
    if spacing > 1 and n_blocks == 1:  # most bins are this long, so nothing is padded
        length = spacing
    is_wide = not engine.tuning.fixed_shapes and math.prod(columns.code.shape) <= _MOST_WIDE_CELLS

    address = (
        order[:, :-1] if blocks.address is None else engine.lookup(blocks.address, order[:, :-1])
    )
    position = engine.arange(n_rows)[None, :]
    if n_blocks > 1:  # each block's positions, in order
        number = xp.astype(address // blocks.length, xp.int8 if n_blocks < 128 else xp.int32)
        position = xp.argsort(number, axis=1, stable=True)
    address, column_start = engine.flat(address), (engine.arange(these.shape[0]) * n_rows)[:, None]

    def chunks(index: int, block: slice) -> _Chunks:
        cell = engine.flat(position[:, block] + column_start)
        row = engine.lookup(address, cell) - index * blocks.length
        stop = xp.searchsorted(cell, edges - column)
        laid_out = _in_chunks(engine, row, stop, gathered, length, block.stop - block.start)
        return _Chunks(*(xp.astype(x, xp.int64 if is_wide else xp.int32) for x in laid_out))

    by_block = [chunks(index, block) for index, block in enumerate(blocks.rows)]
    return _Bins(n_left, is_skipped, column + tile.start, by_block)


def _chunk_length(rows_per_bin: int, n_sums: int) -> int:
    """A bin's last chunk is padded, which is cheap when one index serves many sums."""
    length = max(rows_per_bin // 2 + 1, 3) if n_sums >= 4 else max(rows_per_bin // 4, 1)
    return min(length, _LONGEST_CHUNK)


def _edges(engine: Engine, is_cut: Array, n_missing: Array, spacing: int) -> Array:
    """The edges in rising order, each as column * (n_rows + 1) + the rows left of it.

    The edges are both ends, the cut after the missing values, the last cut in each
    `spacing` positions, and the first after as many with none. So every other cut lies less than
    `spacing` before an edge, in a bin of less than twice `spacing` rows.
    """
    xp = engine.xp
    n_chosen, width = is_cut.shape
    if spacing > 1:
        padding = engine.full((n_chosen, -width % spacing), 0, xp.int8)
        cuts = xp.reshape(xp.concat([is_cut, padding], axis=1), (n_chosen, -1, spacing))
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
) -> _Chunks:
    """Lay out the bins that end at `stop` in `row`. An empty chunk leads, to count from."""
    xp = engine.xp
    start = xp.concat([stop[:1], stop[:-1]])
    n_chunks = (stop - start + (length - 1)) // length * gathered
    end = xp.cumulative_sum(n_chunks)
    chunk = engine.arange(int(end[-1]) + 1)
    owner = xp.searchsorted(end, chunk)
    first = engine.lookup(start - (end - n_chunks + 1) * length, owner) + chunk * length
    place = first[None, :] + engine.arange(length)[:, None]
    is_row = engine.flags((place < engine.lookup(stop, owner)[None, :]) & (chunk > 0)[None, :])
    cells = (engine.lookup(row, place * is_row) - padding) * is_row + padding
    return _Chunks(cells, end)
