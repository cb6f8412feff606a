"""Columns that are summed only up to some marked cuts.

The rows between two marks are a slot. They are gathered in chunks, which are added up in parallel,
so the slow running sum sees one entry a chunk. Three things keep the gather cheap: a slot with most
of its column's rows is left out, since it is the total less the rest; rows are taken in blocks
whose weights stay in the cache; and one index fetches a row's weight in every lane.
"""

import math
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple

from .blocks import Blocks
from .columns import Columns
from .engine import Array, Engine
from .segments import Segments
from .weights import MOST_MEMBERS

_LONGEST_CHUNK = 16
_MOST_WIDE_CELLS = 2**25  # a CPU gathers faster by int64, which up to here is worth its memory


class _Piece(NamedTuple):
    """Some columns' rows in one block."""

    cells: Array  # [place, chunk] a row of the block, or its length for padding
    end: Array  # [slot] the last chunk left of each mark


@dataclass(frozen=True)
class Packed:
    """Each column's slots run from an empty one, before its first row, to one that ends it."""

    columns: Array  # [column] int64
    n_missing: Array  # [column] int64
    slots: Segments  # by column
    position: Array  # [1, slot] int32: the position of its last row
    is_cut: Array  # [1, slot] int8
    anchor: Array  # [slot] int32: its column, plus the number of columns if it counts from the end
    spacing: int  # above 1, only some of the cuts are marked
    blocks: Blocks
    pieces: list[list[_Piece]]  # by block

    def spread(self, engine: Engine, x: Array) -> Array:
        """[..., 1, slot] from [..., column]."""
        return self.slots.spread(x)[..., None, :]

    def missing_sums(self, engine: Engine, left: Array) -> Array:
        """[channel, lane, column] from `left_sums`."""
        slot = self.slots.start + engine.flags(self.n_missing > 0)
        return engine.xp.take(left[:, :, 0, :], slot, axis=2)

    def left_sums(self, engine: Engine, weights: Array, total: Array) -> Array:
        """[channel, lane, 1, slot] from [channel, lane, row] and [channel, lane, 1 or column].

        If the blocks go by class, `weights` has only the first channel.
        """
        xp = engine.xp
        lanes = xp.reshape(weights, (-1, weights.shape[2]))

        def read(table: Array, piece: _Piece) -> Array:
            chunks = xp.take(table, engine.flat(piece.cells), axis=0)
            if piece.cells.shape[0] > 1:
                chunks = xp.sum(xp.reshape(chunks, (*piece.cells.shape, -1)), axis=0)
            if engine.fixed_shapes:  # a GPU's running sum is parallel only along the last axis
                running = xp.cumulative_sum(xp.matrix_transpose(chunks), axis=1)
                return xp.matrix_transpose(xp.take(running, piece.end, axis=1))
            return xp.take(xp.cumulative_sum(chunks, axis=0), piece.end, axis=0)

        def read_block(index: int) -> Array:
            table = self.blocks.table(engine, lanes, index)
            return engine.join(engine.map(partial(read, table), self.pieces[index]))

        by_block = engine.map(read_block, range(len(self.pieces)))
        if n_negative := self.blocks.n_negative:
            negative, positive = (
                reduce(xp.add, blocks) for blocks in (by_block[:n_negative], by_block[n_negative:])
            )
            running = xp.concat([positive + negative, positive - negative], axis=1)
        else:
            running = reduce(xp.add, by_block)
        from_start = xp.take(running, self.slots.start, axis=0)
        by_column = xp.matrix_transpose(xp.reshape(total, (running.shape[1], -1)))
        from_end = xp.take(running, self.slots.stop - 1, axis=0) - by_column
        left = running - xp.take(xp.concat([from_start, from_end]), self.anchor, axis=0)
        return xp.reshape(engine.flat(xp.matrix_transpose(left)), (*total.shape[:2], 1, -1))


class _Part(NamedTuple):
    size: Array  # [slot] int64
    n_left: Array  # [slot] int64: the rows of its column up to its mark
    column: Array  # [slot] int64, counted within the tile
    pieces: list[_Piece]  # by block


def pack(
    engine: Engine, columns: Columns, chosen: Array, blocks: Blocks, n_lanes: int, spacing: int = 1
) -> Packed:
    """Mark every cut of the chosen columns, or about one in every `spacing` positions."""
    xp = engine.xp
    n_rows, n_chosen = columns.X.shape[1], chosen.shape[0]
    # A column's middle value is the only one that can fill most of it.
    middle, lower, upper = (columns.code_at(engine, chosen, n_rows * i // 4) for i in (2, 1, 3))
    n_sparse = int(xp.count_nonzero((middle == lower) | (middle == upper)))
    share = 1 - 0.8 * n_sparse / n_chosen
    cells_each = int(min(blocks.length, n_rows) * n_lanes * share)
    parts = engine.map(
        lambda part: _pack_part(engine, columns, chosen, part, blocks, n_lanes, spacing),
        engine.tiles(n_chosen, max(cells_each, n_rows // 64), MOST_MEMBERS),
    )
    size, n_left, column = (engine.join(part[i] for part in parts) for i in range(3))
    slots = Segments.of(engine, column, n_chosen)
    skipped = engine.running_sum(engine.ints(_is_skipped(size, n_rows)))
    from_end = skipped - slots.spread(slots.at(skipped, slots.start))
    return Packed(
        columns=chosen,
        n_missing=engine.lookup(columns.n_missing, chosen),
        slots=slots,
        position=xp.astype(n_left - 1, xp.int32)[None, :],
        is_cut=engine.flags((n_left > 0) & (n_left < n_rows))[None, :],
        anchor=xp.astype(column + from_end * n_chosen, xp.int32),
        spacing=spacing,
        blocks=blocks,
        pieces=[list(pieces) for pieces in zip(*(part.pieces for part in parts), strict=True)],
    )


def _is_skipped(size: Array, n_rows: int) -> Array:
    return 2 * size > n_rows


def _pack_part(
    engine: Engine,
    columns: Columns,
    chosen: Array,
    part: slice,
    blocks: Blocks,
    n_lanes: int,
    spacing: int,
) -> _Part:
    xp = engine.xp
    n_sources, n_rows, n_features = columns.X.shape
    these = chosen[part]
    order, is_cut = columns.sorted_rows(engine, these)
    marks = _marks(engine, is_cut, engine.lookup(columns.n_missing, these), spacing)
    n_left = marks % (n_rows + 1)
    size = xp.concat([n_left[:1], n_left[1:] - n_left[:-1]]) * engine.flags(n_left > 0)
    gathered = engine.flags(~_is_skipped(size, n_rows))
    n_blocks = len(blocks.parts)
    rows_per_slot = int(xp.sum(size * gathered)) // (marks.shape[0] * n_blocks)
    length = _chunk_length(rows_per_slot, n_lanes)
    if spacing > 1 and n_blocks == 1:  # most slots are this long, so nothing is padded
        length = spacing
    is_wide = not engine.fixed_shapes and math.prod(columns.code.shape) <= _MOST_WIDE_CELLS

    seat = order[:, :-1] if blocks.seat is None else engine.lookup(blocks.seat, order[:, :-1])
    if n_sources > 1:
        seat = seat + xp.astype(these // n_features * n_rows, xp.int32)[:, None]
    position = engine.arange(n_rows)[None, :]
    if n_blocks > 1:  # each block's positions, in order
        number = xp.astype(seat // blocks.length, xp.int8 if n_blocks < 128 else xp.int32)
        position = xp.argsort(number, axis=1, stable=True)
    column = marks // (n_rows + 1)
    seat, column_start = engine.flat(seat), (engine.arange(these.shape[0]) * n_rows)[:, None]

    def piece(index: int, block: slice) -> _Piece:
        cell = engine.flat(position[:, block.start : min(block.stop, n_rows)] + column_start)
        row = engine.lookup(seat, cell) - index * blocks.length
        stop = xp.searchsorted(cell, marks - column)
        laid_out = _in_chunks(engine, row, stop, gathered, length, block.stop - block.start)
        return _Piece(*(xp.astype(x, xp.int64 if is_wide else xp.int32) for x in laid_out))

    pieces = [piece(index, block) for index, block in enumerate(blocks.parts)]
    return _Part(size, n_left, column + part.start, pieces)


def _chunk_length(rows_per_slot: int, n_lanes: int) -> int:
    """A slot's last chunk is padded, which is cheap when one index serves many lanes."""
    length = max(rows_per_slot // 2 + 1, 3) if n_lanes >= 4 else max(rows_per_slot // 4, 1)
    return min(length, _LONGEST_CHUNK)


def _marks(engine: Engine, is_cut: Array, n_missing: Array, spacing: int) -> Array:
    """column * (n_rows + 1) + the rows left of each mark, rising.

    Marked are both ends, the cut after the missing values, the last cut in each stretch of
    `spacing` positions, and the first after a stretch with none. So every other cut lies less than
    `spacing` before a mark, in a slot of less than twice `spacing` rows.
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
    marked = xp.concat([end, is_cut[:, : width - 2] > 0, end], axis=1)
    if spacing > 1:
        marked = marked | (engine.arange(width)[None, :] == n_missing[:, None])
    return engine.true_positions(engine.flat(marked))


def _in_chunks(
    engine: Engine, row: Array, stop: Array, gathered: Array, length: int, padding: int
) -> _Piece:
    """Lay out the slots that end at `stop` in `row`. An empty chunk leads, to count from."""
    xp = engine.xp
    start = xp.concat([stop[:1], stop[:-1]])
    n_chunks = (stop - start + (length - 1)) // length * gathered
    end = xp.cumulative_sum(n_chunks)
    chunk = engine.arange(int(end[-1]) + 1)
    slot = xp.searchsorted(end, chunk)
    first = engine.lookup(start - (end - n_chunks + 1) * length, slot) + chunk * length
    place = first[None, :] + engine.arange(length)[:, None]
    is_row = engine.flags((place < engine.lookup(stop, slot)[None, :]) & (chunk > 0)[None, :])
    cells = (engine.lookup(row, place * is_row) - padding) * is_row + padding
    return _Piece(cells, end)
