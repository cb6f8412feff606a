"""The cuts that a stump may take, which are known before the rounds.

They follow from where each member's live rows begin and end in the features' sorted orders. So no
round need sum the weight, or count rows, only to tell.
"""

from typing import NamedTuple

from ..engine import Array, Engine
from ..sorted_columns import Columns
from .cut_sums import Cuts, Sums

_FIRST_LOOK = 32  # positions; a bag or a fold has a live row among the first few


class Window(NamedTuple):
    """The positions, from `first` to before `last`, that have enough live rows on both sides."""

    first: Array  # [member, feature] int32
    last: Array
    first_present: Array  # the same, for when NaN goes right
    last_present: Array


class KnownCuts(NamedTuple):
    """Which cuts each member's stump may take, whatever the weights come to."""

    window: Window | None  # None if every row is live, and may be alone in a leaf
    varies: Array  # [member, feature] bool: among the live rows
    has_constants: bool  # some do not
    has_missing: bool
    limits_rows: bool
    kept: tuple[Cuts, list[Array]] | None = None  # `valid` for the only tile; many would be large

    @classmethod
    def of(
        cls,
        engine: Engine,
        columns: Columns,
        live: Array,
        min_rows: Array | None,
        only: Cuts | None,
    ) -> "KnownCuts":
        """Work out the cuts that each member may take.

        live: [member, row] bool. min_rows: [member] in a leaf. only: the cuts of a lone tile.
        """
        xp, (n_sources, n_rows, n_features) = engine.xp, columns.X.shape
        source = engine.arange(live.shape[0]) % n_sources
        column = (source * n_features)[:, None] + engine.arange(n_features)[None, :]
        window = None if bool(xp.all(live)) else _live_window(engine, columns, live)
        lowest = columns.code_at(engine, column, window.first if window else 0)
        varies = lowest != columns.code_at(engine, column, window.last if window else n_rows - 1)
        if min_rows is not None:
            window = _leaf_window(engine, columns, live, min_rows)
        known = cls(window, varies, not xp.all(varies), columns.has_missing, min_rows is not None)
        return known if only is None else known._replace(kept=(only, known.valid(engine, only)))

    def valid(self, engine: Engine, cuts: Cuts) -> list[Array]:
        """An int8 mask of the cuts that leave enough live rows, for each way that NaN may go."""
        if self.kept is not None and self.kept[0] is cuts:
            return self.kept[1]
        if (window := self.window) is None:
            if not self.has_missing:
                return [cuts.is_cut]
            return [cuts.is_cut, cuts.is_cut * engine.flags(cuts.position >= cuts.n_missing)]

        def between(first: Array, last: Array) -> Array:
            first, last = cuts.read(engine, first), cuts.read(engine, last)
            return cuts.is_cut * engine.flags((cuts.position >= first) & (cuts.position < last))

        sides = [(window.first, window.last), (window.first_present, window.last_present)]
        return [between(*side) for side in sides[: 1 + self.has_missing]]

    def has_every_cut(self, sums: Sums) -> bool:
        """Whether every position but a column's last two is a valid cut."""
        return sums.cuts.all_cuts and self.window is None and sums.missing is None


def _live_window(engine: Engine, columns: Columns, live: Array) -> Window:
    """The window of the cuts that have one of the [member, row] live rows on each side."""
    xp = engine.xp
    n_sources, n_rows, n_features = columns.X.shape
    n_members = live.shape[0]
    table = xp.reshape(engine.flags(live), (n_members // n_sources, -1))

    def nearest(start: Array, step: int) -> Array:
        column, reach = engine.arange(start.shape[0]), min(_FIRST_LOOK, n_rows)
        steps = _distance(engine, columns, table, column, start, step, reach)
        position = xp.where(steps < n_rows, start + steps * step, n_rows)
        return xp.reshape(xp.astype(position, xp.int32), (n_members, n_features))

    first = nearest(xp.zeros_like(columns.n_missing), 1)
    first_present = nearest(columns.n_missing, 1) if columns.has_missing else first
    last = nearest(xp.full_like(columns.n_missing, n_rows - 1), -1)
    return Window(first, last, first_present, last)


def _leaf_window(engine: Engine, columns: Columns, live: Array, least: Array) -> Window:
    """The window of the cuts that leave each member's `least` live rows on each side."""
    xp, (n_sources, n_rows, n_features) = engine.xp, columns.X.shape
    member = engine.arange(live.shape[0])[:, None]
    n_live, least = xp.count_nonzero(live, axis=1)[:, None], least[:, None]

    def of_features(tile: slice) -> Array:
        column = member * (n_features if n_sources > 1 else 0) + engine.arange(n_features)[tile]
        rows = xp.take(columns.order, engine.flat(column), axis=0)[:, :-1]
        rows = xp.reshape(rows, (*column.shape, n_rows)) + member[..., None] * n_rows
        counted = engine.flat(engine.running_sum(engine.ints(engine.lookup(live, rows))))
        start = xp.reshape(engine.arange(column.shape[0] * column.shape[1]), column.shape) * n_rows
        before = engine.lookup(counted, start + (n_rows - 1)) - n_live
        n_missing = engine.lookup(columns.n_missing, column)
        missing = xp.where(
            n_missing > 0, engine.lookup(counted, xp.abs(start + n_missing - 1)) - before, 0
        )
        most = n_live - least + 1
        ranks = [least, most, missing + least, xp.minimum(missing + most, n_live)]
        return xp.stack([xp.searchsorted(counted, before + rank) - start for rank in ranks])

    tiles = engine.tiles(n_features, live.shape[0] * n_rows)
    return Window(*xp.unstack(engine.join(engine.map(of_features, tiles), axis=2)))


def _distance(
    engine: Engine,
    columns: Columns,
    live: Array,
    column: Array,
    start: Array,
    step: int,
    reach: int,
) -> Array:
    """The [member, column] steps from `start` to the first live row, or n_rows if there is none."""
    xp = engine.xp
    _, n_rows, n_features = columns.X.shape

    def look(tile: slice) -> Array:
        position = start[tile][:, None] + engine.arange(reach)[None, :] * step
        inside = engine.flags((position >= 0) & (position < n_rows))
        these = column[tile][:, None]
        rows = engine.lookup(columns.order, these * (n_rows + 1) + position * inside)
        entry = rows + these // n_features * n_rows
        is_live = xp.take(live, engine.flat(entry), axis=1)
        is_live = xp.reshape(is_live, (-1, *entry.shape)) * inside
        return xp.where(xp.max(is_live, axis=2) > 0, xp.argmax(is_live, axis=2), n_rows)

    tiles = engine.tiles(column.shape[0], reach * max(live.shape[0] // 8, 1))
    found = engine.join(engine.map(look, tiles), axis=1)
    is_open = xp.any(found == n_rows, axis=0) & (start < n_rows)
    if reach == n_rows or not bool(xp.any(is_open)):
        return found
    again = engine.true_positions(is_open)
    column, start = engine.lookup(column, again), engine.lookup(start, again)
    further = _distance(engine, columns, live, column, start, step, min(8 * reach, n_rows))
    found, further = xp.matrix_transpose(found), xp.matrix_transpose(further)
    return xp.matrix_transpose(engine.put_back(found, is_open, further))
