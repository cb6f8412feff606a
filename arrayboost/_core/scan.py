"""The layout of the stump search: tiles of sorted columns, and the running sums along them.

The sums come from a table with one entry a row, then one that is worth minus their total. Every
column's order ends on that entry, so one running sum through many columns restarts at each.

A lane is one such table. Members that share a source are lanes of their own; members with a source
each lie end to end in one lane.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from .columns import Columns, take_per_column
from .engine import Array, Engine
from .weights import MOST_MEMBERS

# Reading a sum out at a cut costs about as much as scoring this many positions in place.
_READ_COST = 3
_PROBES = 16


class Dense(NamedTuple):
    """Columns with a sum at every position."""

    columns: Array  # [column] int64
    rows: Array  # [column * position] the table entry at each position
    is_cut: Array  # [column, position] int8
    position: Array  # [1, position] int32
    missing_cut: Array  # [column] int64: the cut that parts missing from present, or -1
    all_cuts: bool  # no value is repeated

    def left_sums(self, engine: Engine, table: Array) -> Array:
        """[lane, column, position], flattened, from a [lane, entry] table."""
        xp = engine.xp
        return xp.cumulative_sum(xp.reshape(xp.take(table, self.rows, axis=1), (-1,)))


class Packed(NamedTuple):
    """Columns with many repeats: sums at the real cuts only, and the commonest value left out.

    Below that value, a cut's left sum counts from the start of the column. From that value on, it
    is the total less what lies to the right, which is the same difference taken from the end.
    """

    columns: Array  # [column] int64
    rows: Array  # [cell] the table entry in each cell
    is_cut: Array  # [column, cut] int8, 0 for padding
    position: Array  # [column, cut] int32: where each cut falls in the column's full order
    missing_cut: Array  # [column] int64: the cut that parts missing from present, or -1
    end: Array  # [column * cut] the last cell left of each cut
    anchor: Array  # [column * cut] the cell that its sum counts from
    all_cuts: bool = False

    def left_sums(self, engine: Engine, table: Array) -> Array:
        """[lane, column * cut] from a [lane, entry] table."""
        xp = engine.xp
        running = xp.cumulative_sum(xp.take(table, self.rows, axis=1), axis=1)
        return xp.take(running, self.end, axis=1) - xp.take(running, self.anchor, axis=1)


Tile = Dense | Packed


class Scan(NamedTuple):
    tiles: list[Tile]
    place: Array  # [column] where each column's result is among the tiles' results
    is_whole: bool  # one dense tile holds every column, in order


class _Run(NamedTuple):
    """The positions that one repeated value fills in each column."""

    start: Array  # [column, 1] int64
    length: Array  # [column, 1] int64


def plan_scan(engine: Engine, columns: Columns, n_lanes: int) -> Scan:
    """Tile the columns for tables of `n_lanes` lanes."""
    xp = engine.xp
    n_columns, n_rows = columns.code.shape
    if n_columns * n_rows * n_lanes <= engine.tile_cells // 4:
        every = engine.arange(n_columns)
        return Scan([_lay_out(engine, columns, every)], every, is_whole=True)

    def survey(part: slice) -> Array:
        is_cut = columns.is_cut[part, :]
        return xp.stack([xp.sum(is_cut, axis=1), _commonest(engine, is_cut).length[:, 0]])

    n_cuts, skipped = xp.unstack(
        engine.join(engine.map(survey, engine.tiles(n_columns, n_rows)), 1)
    )
    packs = n_cuts * _READ_COST < n_rows
    cells = xp.where(packs, n_rows + 1 - skipped + n_cuts, n_rows)
    # Kind 0 is dense. Packed columns of one kind pad each other by at most a factor of 4.
    powers_of_four = 1 << (2 * engine.arange(17))
    kind = (xp.searchsorted(powers_of_four, n_cuts) + 1) * engine.flags(packs)
    order = xp.argsort(kind, stable=True)
    bounds = [int(i) for i in xp.searchsorted(engine.lookup(kind, order), engine.arange(19))]

    jobs: list[tuple[Callable[[Engine, Columns, Array], Tile], Array]] = []
    for index, (start, stop) in enumerate(pairwise(bounds)):
        if count := stop - start:
            group = order[start:stop]
            cells_each = int(xp.sum(engine.lookup(cells, group))) // count * n_lanes
            parts = engine.tiles(count, cells_each, MOST_MEMBERS if index else count)
            jobs += [(_pack if index else _lay_out, group[part]) for part in parts]
    tiles = engine.map(lambda job: job[0](engine, columns, job[1]), jobs)
    return Scan(tiles, xp.argsort(order), len(tiles) == 1 and isinstance(tiles[0], Dense))


def _lay_out(engine: Engine, columns: Columns, chosen: Array) -> Dense:
    rows, is_cut = _table_entries(engine, columns, chosen)
    n_chosen, width = is_cut.shape
    return Dense(
        columns=chosen,
        rows=engine.flat(rows),
        is_cut=is_cut,
        position=columns.position,
        missing_cut=engine.lookup(columns.n_missing, chosen) - 1,
        all_cuts=width > 2 and int(engine.xp.count_nonzero(is_cut)) == n_chosen * (width - 2),
    )


def _pack(engine: Engine, columns: Columns, chosen: Array) -> Packed:
    xp = engine.xp
    rows, is_cut = _table_entries(engine, columns, chosen)
    n_chosen, width = is_cut.shape
    column_start = (engine.arange(n_chosen) * width)[:, None]

    cuts_so_far = engine.running_sum(is_cut)
    n_cuts = xp.sum(is_cut, axis=1, keepdims=True)
    cut = engine.arange(max(int(xp.max(n_cuts)), 1))[None, :]
    found = xp.searchsorted(engine.flat(cuts_so_far), cuts_so_far[:, -1:] - n_cuts + cut + 1)
    position = xp.where(cut < n_cuts, found - column_start, width - 2)

    common = _commonest(engine, is_cut)
    kept = (columns.position < common.start) | (columns.position >= common.start + common.length)
    cells = engine.lookup(rows, engine.true_positions(engine.flat(kept)))
    # One extra cell leads, so that the first column has something to count from.
    last_cell = engine.running_sum(width - common.length)
    before = last_cell - (width - common.length)
    past_common = position >= common.start
    return Packed(
        columns=chosen,
        rows=xp.concat([cells[-1:], cells]),
        is_cut=engine.flags(cut < n_cuts),
        position=xp.astype(position, xp.int32),
        missing_cut=engine.ints(engine.lookup(columns.n_missing, chosen) > 0) - 1,
        end=_narrow(engine, before + 1 + position - xp.where(past_common, common.length, 0)),
        anchor=_narrow(engine, xp.where(past_common, last_cell, before)),
    )


def _table_entries(engine: Engine, columns: Columns, chosen: Array) -> tuple[Array, Array]:
    """The chosen columns' order, as entries of the table, and their cuts. Views where possible."""
    xp = engine.xp
    n_sources, n_rows, n_features = columns.X.shape
    first, stop = int(chosen[0]), int(chosen[-1]) + 1
    rows, is_cut = (
        x[first:stop, :] if stop - first == chosen.shape[0] else xp.take(x, chosen, axis=0)
        for x in (columns.order, columns.is_cut)
    )
    if n_sources > 1:
        rows = rows + xp.astype(chosen // n_features * (n_rows + 1), xp.int32)[:, None]
    return rows, is_cut


def _commonest(engine: Engine, is_cut: Array) -> _Run:
    """The longest run at a few evenly spaced positions. A value that they all miss is rare."""
    xp = engine.xp
    n_chosen, width = is_cut.shape
    column = engine.arange(n_chosen)[:, None]
    run_number = engine.running_sum(is_cut) - is_cut + column
    probes = engine.arange(_PROBES)[None, :] * (width - 1) // _PROBES
    probed = take_per_column(engine, run_number, probes)
    start, stop = (
        xp.searchsorted(engine.flat(run_number), probed, side=side) - column * width
        for side in ("left", "right")
    )
    length = xp.where(stop < width, stop, width - 1) - start  # the closing entry is never left out
    longest = xp.argmax(length, axis=1, keepdims=True)
    return _Run(take_per_column(engine, start, longest), take_per_column(engine, length, longest))


def _narrow(engine: Engine, index: Array) -> Array:
    return engine.xp.astype(engine.flat(index), engine.xp.int32)
