"""A matrix as lists of entries: the cells that differ from their column's commonest value.

The values under that one form a rising half of the column, and those over it a falling half. Every
cut then parts a prefix of some half from the rest of the node, and the commonest value costs
nothing. A column's NaN rows are listed apart, and each prefix is tried with them and without. The
indicators of one category share their NaN rows.
"""

from typing import NamedTuple

from ..engine import Array, Engine

# A half's number is its column times HALVES, plus its kind. The NaN rows count as a half too.
GAPS, RISING, FALLING, HALVES = 0, 1, 2, 4
_MOST_GATHERED = 4  # tiles' worth of entries


class Steps(NamedTuple):
    """The equal values of one half are a step, numbered by the last of their entries."""

    feature: Array  # [column] int64
    gaps: Array  # [column] the one that lists its NaN rows: itself, or its category's first
    row: Array  # [step] a row that has its most extreme value
    code: Array  # [step] rising with the value

    @property
    def step_bits(self) -> int:
        return int(self.row.shape[0]).bit_length()

    @property
    def half_bits(self) -> int:
        return (int(self.feature.shape[0]) * HALVES - 1).bit_length()

    def column_of(self, half: Array) -> Array:
        """From the bits of a node and a half."""
        return (half & ((1 << self.half_bits) - 1)) // HALVES

    def gaps_of(self, engine: Engine, half: Array) -> Array:
        """The half, of the same node, that has the NaN rows of each one's column."""
        column = self.column_of(half)
        return (half // HALVES - column + engine.lookup(self.gaps, column)) * HALVES + GAPS

    def for_each_sharer(self, engine: Engine, half: Array) -> tuple[Array, Array]:
        """Halves of NaN rows, once for each column that shares them, and where each came from."""
        column = self.column_of(half)
        count = engine.xp.searchsorted(self.gaps, column, side="right") - column
        source = engine.xp.repeat(engine.arange(half.shape[0]), count)
        return engine.ranges(half // HALVES, count) * HALVES + GAPS, source


class Entries(NamedTuple):
    """A tile of columns, in order of node and then of key."""

    steps: Steps
    row: Array  # [entry] in X at first, and in a tree the position among its level's rows
    key: Array  # [entry] the bits of the half, of any class, and of the step
    class_bits: int = 0
    has_gaps: bool = False
    shares_gaps: bool = False  # some columns are a category's indicators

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
    steps = Steps(feature, engine.arange(feature.shape[0]), row, code)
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
    keys, gaps, first_half, first_step, class_bits = [], [], 0, 0, tiles[0].class_bits
    for tile in tiles:
        bits, key = tile.steps.step_bits, engine.ints(tile.key)
        high = (key >> bits) + (first_half << class_bits)
        keys.append((high << steps.step_bits) + (key & ((1 << bits) - 1)) + first_step)
        gaps.append(tile.steps.gaps + first_half // HALVES)
        first_half += tile.steps.feature.shape[0] * HALVES
        first_step += tile.steps.row.shape[0]
    are_listed = all(tile.row is tile.steps.row for tile in tiles)
    row = steps.row if are_listed else engine.join(tile.row for tile in tiles)
    has_gaps, shares_gaps = any(x.has_gaps for x in tiles), any(x.shares_gaps for x in tiles)
    steps = steps._replace(gaps=engine.join(gaps))
    return Entries(steps, row, engine.join(keys), class_bits, has_gaps, shares_gaps)
