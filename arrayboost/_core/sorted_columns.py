"""Features, sorted once and replaced by small integer codes."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from .bins import Reached, bin_ends
from .engine import Array, Engine
from .feature_matrix import Compact
from .weights import MOST_MEMBERS, TIE_BITS

MISSING = 0  # the code of NaN, below every value

_Result = TypeVar("_Result")


class Columns(NamedTuple):
    """Every feature of every table, sorted."""

    X: Array  # [table, row, feature] as it was given, in any memory order
    code: Array  # [column, row] equal for rows that no cut can part, and rising with the value
    order: Array  # [column, row + 1] int32: the rows by rising value, NaN first, then n_rows
    is_cut: Array  # [column, row + 1] int8: whether the code changes after this position
    n_missing: Array  # [column] int64
    position: Array  # [1, 1, row + 1] int32: 0, 1, 2, ...
    has_missing: bool

    def select(self, engine: Engine, tables: Array) -> "Columns":
        """The given tables, in that order and as often as they are named."""
        n_features = self.X.shape[2]
        columns = engine.flat(tables[:, None] * n_features + engine.arange(n_features)[None, :])
        return self.at(engine, columns, engine.xp.take(self.X, tables, axis=0))

    def at(self, engine: Engine, columns: Array, X: Array) -> "Columns":
        """Some columns, which are those of the given X."""
        code, order, is_cut, n_missing = (engine.xp.take(x, columns, axis=0) for x in self[1:5])
        return Columns(X, code, order, is_cut, n_missing, self.position, self.has_missing)

    def code_at(self, engine: Engine, column: Array, position: Array | int) -> Array:
        n_rows = self.code.shape[1]
        row = engine.lookup(self.order, column * (n_rows + 1) + position)
        return engine.lookup(self.code, column * n_rows + row)


def sort_columns(engine: Engine, X: Array, weights: Array, max_bins: int | None) -> Columns:
    """Sort every feature. weights: [table, row] fixed point, read only to place the bins."""
    xp = engine.xp
    n_tables, n_rows, n_features = X.shape
    n_columns = n_tables * n_features
    narrow = min(n_rows, max_bins or n_rows) < 2**15 - 1
    code = xp.empty(
        (n_columns, n_rows), dtype=xp.int16 if narrow else xp.int32, device=engine.device
    )
    order = engine.full((n_columns, n_rows + 1), n_rows, xp.int32)
    is_cut = engine.full((n_columns, n_rows + 1), 0, xp.int8)
    n_missing = engine.full((n_columns,), 0, xp.int64)

    def sort_tile(columns: slice, values: Array, table: Array) -> None:
        own = None if max_bins is None else xp.take(weights, table, axis=0)
        rows, codes = codes_in_order(engine, values, own, max_bins)
        code[columns, :] = xp.astype(engine.sorted_by(rows, codes)[1], code.dtype)
        order[columns, :-1] = xp.astype(rows, xp.int32)
        is_cut[columns, :-2] = engine.flags(codes[:, 1:] != codes[:, :-1])
        n_missing[columns] = xp.count_nonzero(codes == MISSING, axis=1)

    for_column_tiles(engine, X, sort_tile)
    position = xp.astype(engine.arange(n_rows + 1), xp.int32)[None, None, :]
    return Columns(X, code, order, is_cut, n_missing, position, bool(xp.any(n_missing > 0)))


def for_column_tiles(
    engine: Engine, X: Array, work: Callable[[slice, Array, Array], _Result]
) -> list[_Result]:
    """Call `work(columns, values [column, row] float64, table [column])` on every tile of X."""
    xp = engine.xp
    n_tables, n_rows, n_features = X.shape
    feature_tiles = engine.tiles(n_features, n_rows, MOST_MEMBERS)
    together = MOST_MEMBERS // n_features if len(feature_tiles) == 1 else 1
    table_tiles = engine.tiles(n_tables, n_rows * n_features, together)

    def run(tile: tuple[slice, slice]) -> _Result:
        tables, features = tile
        if isinstance(X, Compact):
            cells = X.columns(engine, features)
        else:
            cells = xp.permute_dims(X[tables, :, features], (0, 2, 1))
        values = xp.reshape(engine.floats(engine.flat(cells)), (-1, n_rows))
        start = tables.start * n_features + features.start
        table = (engine.arange(values.shape[0]) + start) // n_features
        return work(slice(start, start + values.shape[0]), values, table)

    return engine.map(
        run, [(tables, features) for tables in table_tiles for features in feature_tiles]
    )


def take_per_column(engine: Engine, x: Array, index: Array) -> Array:
    """`take_along_axis(x, index, axis=1)`, as one flat gather."""
    if x.shape[0] > 1:
        index = index + (engine.arange(x.shape[0]) * x.shape[1])[:, None]
    return engine.lookup(x, index)


def codes_in_order(
    engine: Engine, values: Array, weights: Array | None, max_bins: int | None
) -> tuple[Array, Array]:
    """Each column's rows by rising value, NaN first, and their codes. All are [column, row]."""
    if weights is not None and not bool(engine.xp.all(live := weights > 0)):
        of_a_live_row = take_per_column(engine, values, engine.first(live)[:, None])
        values = engine.xp.where(live, values, of_a_live_row)  # the others bring no value to a bin
    rows = _in_order(engine, values)
    ranks = count_distinct(engine, take_per_column(engine, values, rows))
    return rows, ranks if max_bins is None else _bins(engine, rows, ranks, weights, max_bins)


def reach(engine: Engine, weights: Array, shares: Array, slack: int) -> Array:
    """The first position at which the running weight reaches each share of its column's total.

    weights: [column, position] fixed point. shares: [1, share]. The goal is moved by `slack` times
    the tie tolerance, so that rounding cannot decide a share that falls exactly between two rows.
    """
    xp = engine.xp
    n_columns, n_rows = weights.shape
    running = engine.running_sum(weights)
    total = xp.sum(weights, axis=1, keepdims=True)
    goal = engine.ints(engine.floats(total) * shares) + slack * (total >> TIE_BITS)
    goal = running[:, -1:] - total + xp.where(goal < 1, 1, goal)
    position = xp.searchsorted(engine.flat(running), goal)
    position = position - (engine.arange(n_columns) * n_rows)[:, None]
    return xp.where(position < n_rows, position, n_rows - 1)  # past the end if nothing weighs


def _in_order(engine: Engine, values: Array) -> Array:
    """Each column's rows by rising value, NaN first."""
    xp = engine.xp
    missing = xp.isnan(values)
    if not bool(xp.any(missing)):
        return xp.argsort(values, axis=1, stable=False)
    # The libraries disagree on where NaN sorts. Sort it as -inf, then move it ahead of a true -inf.
    rows = xp.argsort(xp.where(missing, -xp.inf, values), axis=1, stable=False)
    present = engine.flags(~take_per_column(engine, missing, rows))
    return take_per_column(engine, rows, xp.argsort(present, axis=1, stable=True))


def count_distinct(engine: Engine, ordered: Array) -> Array:
    xp = engine.xp
    present = ~xp.isnan(ordered)
    is_new = xp.concat(
        [present[:, :1], (ordered[:, 1:] != ordered[:, :-1]) & present[:, 1:]], axis=1
    )
    running = engine.running_sum(engine.ints(is_new))
    return running - (running[:, :1] - engine.ints(is_new[:, :1]))


def _bins(engine: Engine, rows: Array, ranks: Array, weights: Array, max_bins: int) -> Array:
    """The ranks of sorted rows, with neighbours merged so that a column has at most `max_bins`."""
    xp = engine.xp
    is_crowded = ranks[:, -1] > max_bins
    crowded = engine.true_positions(is_crowded)
    if crowded.shape[0] == 0:
        return ranks
    if not bool(xp.all(weights == weights[:, :1])):
        weights = take_per_column(engine, weights, rows)
    if crowded.shape[0] == ranks.shape[0]:
        return _merged_ranks(engine, ranks, weights, max_bins)
    own_ranks, own_weights = (xp.take(x, crowded, axis=0) for x in (ranks, weights))
    return engine.put_back(
        ranks, is_crowded, _merged_ranks(engine, own_ranks, own_weights, max_bins)
    )


def _merged_ranks(engine: Engine, ranks: Array, weights: Array, n_bins: int) -> Array:
    """Each position's bin, from 1, in columns of over `n_bins` values. NaN keeps its code."""
    xp, (n_columns, n_rows) = engine.xp, ranks.shape
    present = engine.flags(ranks != MISSING)
    weights = weights * present
    # The ranks and the weights both count on through the columns, so one search serves them all.
    column = engine.arange(n_columns)[:, None]
    keys = engine.flat(ranks + column * (n_rows + 1))
    running = engine.running_sum(weights)
    earlier = running[:, :1] - weights[:, :1]

    def find(in_order: Array, x: Array, side: str) -> Array:
        return xp.reshape(
            xp.searchsorted(engine.flat(in_order), engine.flat(x), side=side), x.shape
        )

    def reach_goals(goals: Array) -> Reached:
        key = engine.lookup(keys, find(running, earlier + goals, "left"))
        first, last = find(keys, key, "left"), find(keys, key, "right") - 1
        before = engine.lookup(running, first) - engine.lookup(weights, first)
        return Reached(key, before - earlier, engine.lookup(running, last) - earlier)

    ends = bin_ends(engine, running[:, -1:] - earlier, n_bins, reach_goals)
    n_below = xp.reshape(find(ends, keys, "left"), ranks.shape)
    return (n_below - column * (n_bins - 1) + 1) * present
