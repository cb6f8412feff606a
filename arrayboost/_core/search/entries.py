"""A matrix as lists of entries: the cells that differ from their column's commonest value.

The values under that one form a rising half of the column, and those over it a falling half. Every
cut then parts a prefix of some half from the rest of the node, and the commonest value costs
nothing. A column with NaN has each half a second time, led by the NaN rows, so that the same holds
wherever NaN goes.
"""

from typing import NamedTuple

from ..cells import Compact, Stored
from ..engine import Array, Engine
from ..segments import Equals, last_of_equal
from .columns import MISSING, codes_in_order, for_column_tiles, take_per_column

FALLING, LED_BY_NAN, HALVES = 1, 2, 4  # a half's number is its column times HALVES, plus these
_MOST_GATHERED = 4  # tiles' worth of entries
_SAMPLES = 64  # of a column, to find its commonest value. Any other would give the same cuts


class Steps(NamedTuple):
    """The equal values of one half are a step, numbered by the last of their entries."""

    feature: Array  # [column] int64
    row: Array  # [step] a row that has its most extreme value
    code: Array  # [step] rising with the value

    @property
    def step_bits(self) -> int:
        return int(self.row.shape[0]).bit_length()

    @property
    def half_bits(self) -> int:
        return (int(self.feature.shape[0]) * HALVES - 1).bit_length()


class Entries(NamedTuple):
    """A tile of columns, in order of node and then of key."""

    steps: Steps
    row: Array  # [entry] in X at first, and in a tree the position among its level's rows
    key: Array  # [entry] the bits of the half, of any class, and of the step
    class_bits: int = 0

    @property
    def half_shift(self) -> int:
        return self.steps.step_bits + self.class_bits

    def select(self, engine: Engine, index: Array) -> "Entries":
        return self._replace(row=engine.lookup(self.row, index), key=engine.lookup(self.key, index))

    def keys_by_node(self, engine: Engine, node: Array | None) -> Array:
        """[entry] never falling, from the [position] nodes of the level's rows; None for one."""
        if node is None:
            return self.key
        return engine.lookup(node << (self.steps.half_bits + self.half_shift), self.row) + self.key

    def by_class(
        self, engine: Engine, node: Array, n_nodes: int, label: Array, n_classes: int
    ) -> "Entries":
        """With the entries of each half in order of class. node, label: [position]."""
        step_bits, class_bits = self.steps.step_bits, (n_classes - 1).bit_length()
        with_class = (self.key >> step_bits << class_bits) + engine.lookup(label, self.row)
        key = (with_class << step_bits) + (self.key & ((1 << step_bits) - 1))
        keyed = self._replace(key=key, class_bits=class_bits)
        # Each half is in order of step already, and `order_of` keeps that order.
        group = keyed.keys_by_node(engine, node) >> step_bits
        bound = n_nodes << (self.steps.half_bits + class_bits)
        return keyed.select(engine, engine.order_of(group, bound))


def entries_of(
    engine: Engine, feature: Array, half: Array, row: Array, code: Array, step: Array
) -> Entries:
    steps = Steps(feature, row, code)
    return Entries(steps, row, (half << steps.step_bits) + step)


def _narrowed(engine: Engine, tile: Entries) -> Entries:
    """As it is kept between rounds."""
    fits = tile.steps.step_bits + tile.steps.half_bits < 32
    return (
        tile._replace(key=engine.xp.astype(tile.key, engine.xp.int32, copy=False)) if fits else tile
    )


def list_entries(
    engine: Engine, X: Array, weights: Array | None, max_bins: int | None, most: int
) -> list[Entries]:
    """weights: [source, row] fixed point, to place any bins. Rows count on through the sources.

    Tiles are joined while they have no more than `most` entries.
    """
    n_rows, n_features = X.shape[1:]
    if isinstance(X, Compact):

        def of_stored(stored: Stored) -> Entries:
            own = None if weights is None else _weights_of(engine, stored.row, weights)
            # Unlisted rows can have no entries, so their value must be the one that is left out.
            is_unlisted = (stored.row[:, 0] < 0) & (own is None or own[:, 0] > 0)
            return _of_tile(engine, stored, own, max_bins, is_unlisted)

        found = list(map(of_stored, X.stored(engine.tuning.tile_cells)))
    else:

        def of_columns(columns: slice, values: Array, source: Array) -> Entries:
            feature = (engine.arange(values.shape[0]) + columns.start) % n_features
            row = source[:, None] * n_rows + engine.arange(n_rows)
            own = None if weights is None else engine.xp.take(weights, source, axis=0)
            return _of_tile(engine, Stored(feature, row, values), own, max_bins, None)

        found = for_column_tiles(engine, X, of_columns)

    tiles, waiting = [], []
    while found:  # which frees them on the way
        waiting.append(found.pop(0))
        if not found or sum(x.row.shape[0] for x in (*waiting, found[0])) > most:
            tiles.append(_narrowed(engine, _joined(engine, waiting)))
            waiting = []
    return [tile for tile in tiles if tile.row.shape[0]]


def _weights_of(engine: Engine, row: Array, weights: Array) -> Array:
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
) -> Entries:
    xp, (n_columns, width) = engine.xp, stored.value.shape
    order, codes = codes_in_order(engine, stored.value, weights, max_bins)
    rows, common = take_per_column(engine, stored.row, order), _commonest(engine, codes)
    if is_unlisted is not None:
        of_unlisted = take_per_column(engine, codes, engine.first(order == 0)[:, None])
        common = xp.where(is_unlisted[:, None], of_unlisted, common)
    is_entry = (codes != common) & (rows >= 0)
    if weights is not None:  # binning has given the other rows false values
        is_entry = is_entry & (take_per_column(engine, weights, order) > 0)

    def cells(mask: Array) -> Array:
        return engine.true_positions(engine.flat(mask))

    present = codes != MISSING
    cell = cells(is_entry & present)
    kind = engine.ints(engine.lookup(codes > common, cell))
    if not bool(xp.all(present[:, 0])):
        again, missing = cells(is_entry & ~present[:, :1]), cells(is_entry & ~present)
        falls = engine.ints(engine.lookup(codes > common, again))
        cell = xp.concat([cell, again, missing])
        kind = xp.concat([kind, falls + LED_BY_NAN, xp.full_like(missing, LED_BY_NAN + FALLING)])

    half, position, code = cell // width * HALVES + kind, cell % width, engine.lookup(codes, cell)
    place = xp.where(
        (kind & FALLING) > 0, (width - position) * engine.flags(code != MISSING), position
    )
    in_order = engine.order_of(half * (width + 1) + place, n_columns * HALVES * (width + 1))
    half, code, cell = (engine.lookup(x, in_order) for x in (half, code, cell))
    rising = xp.where(
        (half & FALLING) > 0, (width + 1 - code) * engine.flags(code != MISSING), code
    )
    step = last_of_equal(engine, half * (width + 2) + rising) if cell.shape[0] else cell
    row, code = (xp.astype(x, xp.int32) for x in (engine.lookup(rows, cell), code))
    return _narrowed(engine, entries_of(engine, stored.feature, half, row, code, step))


def _commonest(engine: Engine, codes: Array) -> Array:
    """[column, 1] from codes in order. It is never that of NaN."""
    n_columns, width = codes.shape
    sample = codes[:, :: max(width // _SAMPLES, 1)]
    key = engine.flat(sample + (engine.arange(n_columns) * (width + 1))[:, None])
    runs = Equals.of(engine, key)
    count = engine.xp.reshape(runs.spread(runs.size), sample.shape)
    place = engine.xp.argmax(count * engine.flags(sample != MISSING), axis=1)
    common = take_per_column(engine, sample, place[:, None])
    return common + engine.flags(common == MISSING)


def gathered(engine: Engine, tiles: list[Entries], node: Array, n_nodes: int) -> list[Entries]:
    """One tile in place of a level's many, once they have shrunk to little. node: [position]."""
    n_entries = sum(tile.row.shape[0] for tile in tiles)
    if len(tiles) < 2 or n_entries > _MOST_GATHERED * engine.tuning.tile_cells:
        return tiles
    n_steps = sum(tile.steps.row.shape[0] for tile in tiles)
    n_columns = sum(tile.steps.feature.shape[0] for tile in tiles)
    if (n_steps * n_columns * HALVES * n_nodes).bit_length() + tiles[0].class_bits > 58:
        return tiles  # their keys would not fit
    tile = _joined(engine, tiles)
    return [tile.select(engine, engine.order_of(engine.lookup(node, tile.row), n_nodes))]


def _joined(engine: Engine, tiles: list[Entries]) -> Entries:
    if len(tiles) == 1:
        return tiles[0]
    steps = Steps(*map(engine.join, zip(*(tile.steps for tile in tiles), strict=True)))
    keys, first_half, first_step, class_bits = [], 0, 0, tiles[0].class_bits
    for tile in tiles:
        bits, key = tile.steps.step_bits, engine.ints(tile.key)
        high = (key >> bits) + (first_half << class_bits)
        keys.append((high << steps.step_bits) + (key & ((1 << bits) - 1)) + first_step)
        first_half += tile.steps.feature.shape[0] * HALVES
        first_step += tile.steps.row.shape[0]
    are_listed = all(tile.row is tile.steps.row for tile in tiles)
    row = steps.row if are_listed else engine.join(tile.row for tile in tiles)
    return Entries(steps, row, engine.join(keys), class_bits)
