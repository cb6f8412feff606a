"""A matrix as lists of entries: the cells that differ from their column's commonest value.

The values under that one form a rising half of the column, and those over it a falling half. Every
cut then parts a prefix of some half from the rest of the node, and the commonest value costs
nothing. In a column with NaN, the NaN rows lead both halves, and a twin of the tile has the halves
without them, so that the same holds wherever NaN goes.
"""

from typing import NamedTuple

from ..engine import Array, Engine
from .columns import MISSING

FALLING, LED_BY_NAN, HALVES = 1, 2, 4  # a half's number is its column times HALVES, plus these
_MOST_GATHERED = 4  # tiles' worth of entries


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
    is_twin: bool = False  # it shares its tile's arrays until it is written out

    @property
    def half_shift(self) -> int:
        return self.steps.step_bits + self.class_bits

    def select(self, engine: Engine, index: Array) -> "Entries":
        return self._replace(row=engine.lookup(self.row, index), key=engine.lookup(self.key, index))

    def written_out(self, engine: Engine) -> "Entries":
        """With a twin's own entries."""
        if not self.is_twin:
            return self
        led = LED_BY_NAN << self.half_shift
        is_own = ((self.key & led) > 0) & (self.steps.code != MISSING)
        own = self.select(engine, engine.true_positions(is_own))
        return own._replace(key=own.key - led, is_twin=False)

    def keys_by_node(self, engine: Engine, node: Array | None) -> Array:
        """[entry] never falling, from the [position] nodes of the level's rows; None for one."""
        if node is None:
            return self.key
        return engine.lookup(node << (self.steps.half_bits + self.half_shift), self.row) + self.key

    def by_node(self, engine: Engine, node: Array, n_nodes: int) -> "Entries":
        """From an order of key alone. node: [position]."""
        return self.select(engine, engine.order_of(engine.lookup(node, self.row), n_nodes))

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


class Size(NamedTuple):
    """Of some tiles together."""

    n_entries: int = 0
    n_steps: int = 0
    n_halves: int = 0

    def plus(self, *tiles: Entries) -> "Size":
        return Size(
            self.n_entries + sum(tile.row.shape[0] for tile in tiles),
            self.n_steps + sum(tile.steps.row.shape[0] for tile in tiles),
            self.n_halves + sum(tile.steps.feature.shape[0] for tile in tiles) * HALVES,
        )

    def fits_one_tile(self, most_entries: int, n_groups: int) -> bool:
        """Its keys need room for so many groups, which are nodes times classes."""
        bits = sum(int(count).bit_length() for count in (self.n_steps, self.n_halves, n_groups))
        return bits < 63 and self.n_entries <= most_entries


def gathered(engine: Engine, tiles: list[Entries], node: Array, n_nodes: int) -> list[Entries]:
    """One tile in place of a level's many, once they have shrunk to little. node: [position]."""
    if len(tiles) < 2:
        return tiles
    most, n_groups = _MOST_GATHERED * engine.tuning.tile_cells, node.shape[0] << tiles[0].class_bits
    if not Size().plus(*tiles).fits_one_tile(most, n_groups):
        return tiles
    return [joined(engine, tiles).by_node(engine, node, n_nodes)]


def joined(engine: Engine, tiles: list[Entries]) -> Entries:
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
