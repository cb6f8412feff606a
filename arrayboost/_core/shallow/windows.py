"""Finding where a stump may cut each sorted column, once for all rounds.

Too near either end, a cut leaves too few live rows on one side. The stretch between is the column's
window. It depends on which rows are live, and not on their weights.
"""

from typing import NamedTuple

from ..engine import Array, Engine
from ..sorted_columns import Columns
from ..splits.chooser import bounds_on_a_side

_FIRST_LOOK = 32  # the positions to try first: a bag or a fold has a live row among the first few


class Window(NamedTuple):
    """The positions of each column at which a stump may cut: from `first` to before `last`."""

    first: Array  # [member, feature] int32
    last: Array
    first_present: Array  # `first` and `last` again, for when NaN goes right
    last_present: Array


def live_window(engine: Engine, columns: Columns, live: Array) -> Window:
    """Find the window in which a cut has at least one live row on each side."""
    xp = engine.xp
    n_tables, n_rows, n_features = columns.X.shape
    n_members = live.shape[0]
    is_live = xp.reshape(engine.flags(live), (n_members // n_tables, -1))

    def nearest(start: Array, step: int) -> Array:
        # Find each member's first live position from `start`, going forwards (1) or back (-1).
        column = engine.arange(start.shape[0])
        reach = min(_FIRST_LOOK, n_rows)
        steps = _distance(engine, columns, is_live, column, start, step, reach)
        position = xp.where(steps < n_rows, start + steps * step, n_rows)
        return xp.reshape(xp.astype(position, xp.int32), (n_members, n_features))

    first = nearest(xp.zeros_like(columns.n_missing), 1)
    first_present = nearest(columns.n_missing, 1) if columns.has_missing else first
    last = nearest(xp.full_like(columns.n_missing, n_rows - 1), -1)
    return Window(first, last, first_present, last)


def leaf_window(engine: Engine, columns: Columns, live: Array, least: Array) -> Window:
    """Find the window in which a cut leaves `least` or more live rows on each side."""
    xp = engine.xp
    n_tables, n_rows, n_features = columns.X.shape
    member = engine.arange(live.shape[0])[:, None]
    n_live = xp.count_nonzero(live, axis=1)[:, None]
    fewest, most = bounds_on_a_side(n_live, least[:, None])

    def of_features(tile: slice) -> Array:
        column = member * (n_features if n_tables > 1 else 0) + engine.arange(n_features)[tile]
        rows = xp.take(columns.order, engine.flat(column), axis=0)[:, :-1]
        rows = xp.reshape(rows, (*column.shape, n_rows)) + member[..., None] * n_rows
        # One running count of live rows goes through all the columns, so one search serves all.
        counted = engine.flat(engine.running_sum(engine.ints(engine.lookup(live, rows))))
        start = xp.reshape(engine.arange(column.shape[0] * column.shape[1]), column.shape) * n_rows
        before = engine.lookup(counted, start + (n_rows - 1)) - n_live  # earlier columns' count
        n_missing = engine.lookup(columns.n_missing, column)
        after_missing = engine.lookup(counted, xp.abs(start + n_missing - 1))
        missing = xp.where(n_missing > 0, after_missing - before, 0)
        # Each field of the window is the position at which the count reaches one of these.
        ranks = [fewest, most + 1, missing + fewest, xp.minimum(missing + most + 1, n_live)]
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
    """Count the steps along some columns from `start` to each member's first live row.

    It tries `reach` steps, and goes further only if it must. The result is [member, column], with
    n_rows where there is no such row. If each member has a table of its own, their rows lie end to
    end in `live`, and they count as one member.
    """
    xp = engine.xp
    _, n_rows, n_features = columns.X.shape

    def scan(tile: slice) -> Array:
        position = start[tile][:, None] + engine.arange(reach)[None, :] * step
        inside = engine.flags((position >= 0) & (position < n_rows))
        these = column[tile][:, None]
        rows = engine.lookup(columns.order, these * (n_rows + 1) + position * inside)
        live_index = rows + these // n_features * n_rows
        is_live = xp.take(live, engine.flat(live_index), axis=1)
        is_live = xp.reshape(is_live, (-1, *live_index.shape)) * inside
        return xp.where(xp.max(is_live, axis=2) > 0, xp.argmax(is_live, axis=2), n_rows)

    tiles = engine.tiles(column.shape[0], reach * max(live.shape[0] // 8, 1))
    found = engine.join(engine.map(scan, tiles), axis=1)
    is_unfound = xp.any(found == n_rows, axis=0) & (start < n_rows)
    if reach == n_rows or not bool(xp.any(is_unfound)):
        return found
    # Look further along the few columns in which some member has found no live row yet.
    again = engine.true_positions(is_unfound)
    column, start = engine.lookup(column, again), engine.lookup(start, again)
    further = _distance(engine, columns, live, column, start, step, min(8 * reach, n_rows))
    found, further = xp.matrix_transpose(found), xp.matrix_transpose(further)
    return xp.matrix_transpose(engine.put_back(found, is_unfound, further))
