"""Listing the entries of a table, once for all rounds.

Each column is sorted, and its commonest value left out. Dense arrays, sparse matrices and
categories all come to the same lists.
"""

from ..engine import Array, Engine
from ..feature_matrix import Compact, Stored
from ..segments import EqualRuns, last_of_equal
from ..sorted_columns import MISSING, codes_in_order, for_column_tiles, take_per_column
from .entries import Entries, Size, entries_of, joined
from .sort_keys import FALLING, MISSING_ROWS, RISING, tail_of

# The cells of a column that are sampled to guess its commonest value. A wrong guess costs time and
# memory, but gives the same cuts.
SAMPLES = 64


def list_entries(
    engine: Engine,
    X: Array,
    weights: Array | None,
    max_bins: int | None,
    most: int,
    n_subtails: int,
) -> list[Entries]:
    """List all of X's entries, in tiles that the search can scan one at a time.

    If X has several tables, their rows are numbered as if they lay end to end.

    weights: [table, row] fixed point, to place any bins.
    most: small tiles are joined for as long as that gives no more than so many entries.
    n_subtails: the most nodes that a level can have, times the classes. The sort keys must leave
    room for those.
    """
    found = [tile for pair in _of_matrix(engine, X, weights, max_bins) for tile in pair]
    tiles = []
    waiting = []
    size = Size()
    while found:  # popping frees the small tiles as they are joined
        waiting.append(found.pop(0))
        size = size.plus(waiting[-1])
        if not found or not size.plus(found[0]).fits_one_tile(most, n_subtails):
            tiles.append(_narrowed(engine, joined(engine, waiting)))
            waiting = []
            size = Size()
    return tiles


def _of_matrix(
    engine: Engine, X: Array, weights: Array | None, max_bins: int | None
) -> list[list[Entries]]:
    """List the entries of every column, in small tiles that are yet to be joined."""
    n_rows, n_features = X.shape[1:]

    def of_stored(stored: Stored) -> list[Entries]:
        own = None if weights is None else _weights_of(engine, stored.row, weights)
        # The rows that a sparse column does not store can make no entries, so their value must be
        # the one that is left out.
        is_unlisted = (stored.row[:, 0] < 0) & (own is None or own[:, 0] > 0)
        return _of_tile(engine, stored, own, max_bins, is_unlisted)

    def of_columns(columns: slice, values: Array, table: Array) -> list[Entries]:
        feature = (engine.arange(values.shape[0]) + columns.start) % n_features
        row = table[:, None] * n_rows + engine.arange(n_rows)
        own = None if weights is None else engine.xp.take(weights, table, axis=0)
        return _of_tile(engine, Stored(feature, row, values), own, max_bins, None)

    if isinstance(X, Compact):
        categories = [_of_category(engine, *category) for category in X.categories()]
        return [*map(of_stored, X.stored(engine.tuning.tile_cells)), categories]
    return for_column_tiles(engine, X, of_columns)


def _of_category(engine: Engine, features: Array, level: Array) -> Entries:
    """List the entries of all a category's indicators at once, from each row's level.

    A row is an entry of its own level's indicator. A row whose level is missing goes in the NaN
    tail, which the indicators share.
    """
    xp = engine.xp
    is_missing = engine.xp.isnan(level)
    column = engine.ints(xp.where(is_missing, 0.0, level))
    tail = xp.where(is_missing, MISSING_ROWS, tail_of(column, FALLING))
    tail, row = engine.sorted_by(tail, engine.arange(tail.shape[0]))
    code = xp.astype(tail != MISSING_ROWS, xp.int32) + MISSING
    value = last_of_equal(engine.with_fixed_shapes(False), tail)
    tile = entries_of(engine, features, tail, xp.astype(row, xp.int32), code, value)
    if xp.any(is_missing):
        legend = tile.legend._replace(missing_column=xp.zeros_like(features))
        tile = tile._replace(legend=legend, has_missing=True, shares_missing=True)
    return _narrowed(engine, tile)


def _weights_of(engine: Engine, row: Array, weights: Array) -> Array:
    """Give each cell of some sparse columns its row's weight, for placing bins.

    A column's first cell stands for all the rows that are not stored, and gets their total weight.
    """
    is_listed = engine.flags(row >= 0)
    own = engine.lookup(weights, row * is_listed) * is_listed
    rest = engine.xp.sum(weights) - engine.xp.sum(own[:, 1:], axis=1, keepdims=True)
    return engine.xp.concat([rest, own[:, 1:]], axis=1)


def _of_tile(
    engine: Engine,
    stored: Stored,
    weights: Array | None,
    max_bins: int | None,
    is_unlisted: Array | None,
) -> list[Entries]:
    """List some columns' entries: a tile of their rising tails, and one of their falling tails.

    Both tiles hold the NaN tails, so that either can be searched alone. A tile that would be empty
    is left out.

    is_unlisted: [column] whether a sparse column has live rows that it does not store.
    """
    xp = engine.xp
    width = stored.value.shape[1]
    order, codes = codes_in_order(engine, stored.value, weights, max_bins)
    rows = take_per_column(engine, stored.row, order)
    common = commonest(engine, codes)
    if is_unlisted is not None:
        of_unlisted = take_per_column(engine, codes, engine.first(order == 0)[:, None])
        common = xp.where(is_unlisted[:, None], of_unlisted, common)
    if weights is not None:  # binning has given the dead rows false values, so they are dropped
        rows = xp.where(take_per_column(engine, weights, order) > 0, rows, -1)
    rows, codes = (xp.astype(x, xp.int32) for x in (rows, codes))
    del order  # to free memory, since a tile can be a whole column

    rising = _tails(engine, stored.feature, RISING, rows, codes, codes < common)

    # Turn each column round, but for its NaN rows, which come first in both orders.
    is_missing = codes == MISSING
    n_missing = xp.count_nonzero(is_missing, axis=1)[:, None]
    position = engine.arange(width)
    position = xp.where(is_missing, position, n_missing + (width - 1) - position)
    rows, codes = (take_per_column(engine, x, position) for x in (rows, codes))
    del position
    is_entry = (codes > common) | is_missing
    return rising + _tails(engine, stored.feature, FALLING, rows, codes, is_entry)


def _tails(
    engine: Engine, feature: Array, kind: int, rows: Array, codes: Array, is_entry: Array
) -> list[Entries]:
    """Pick the entries of one kind of tail out of [column, position] cells, as one tile or none."""
    width = rows.shape[1]
    cell = engine.true_positions(engine.flat(is_entry & (rows >= 0)))
    if cell.shape[0] == 0:
        return []
    row, code = engine.lookup(rows, cell), engine.lookup(codes, cell)
    tail = tail_of(cell // width, engine.flags(code != MISSING) * kind)
    # The codes of a falling tail are in no order for fixed shapes to search.
    value = last_of_equal(engine.with_fixed_shapes(False), tail * (width + 1) + code)
    tile = entries_of(engine, feature, tail, row, code, value)
    has_missing = bool(engine.xp.any(code == MISSING))
    return [_narrowed(engine, tile._replace(has_missing=has_missing))]


def commonest(engine: Engine, codes: Array) -> Array:
    """Guess the code of each column's commonest value, which is the value to leave out.

    codes: [column, position] in order. The result is [column, 1], and is never NaN's code.
    """
    xp = engine.xp
    n_columns, width = codes.shape
    sample = codes[:, :: max(width // SAMPLES, 1)]
    key = engine.flat(sample + (engine.arange(n_columns) * (width + 1))[:, None])
    runs = EqualRuns.of(engine, key)
    merit = runs.size
    if width > engine.tuning.tile_cells:
        # The longer tail will set the memory of a round, so favour a value that keeps it short.
        first = runs.first % sample.shape[1]
        merit = 2 * merit + xp.minimum(first + runs.size, sample.shape[1] - first)
    merit = xp.reshape(runs.spread(merit), sample.shape)
    place = xp.argmax(merit * engine.flags(sample != MISSING), axis=1)
    common = take_per_column(engine, sample, place[:, None])
    return common + engine.flags(common == MISSING)


def _narrowed(engine: Engine, tile: Entries) -> Entries:
    """Store the sort keys in 32 bits if they fit, to save memory between rounds."""
    fits = tile.format.width < 32
    return (
        tile._replace(key=engine.xp.astype(tile.key, engine.xp.int32, copy=False)) if fits else tile
    )
