"""A matrix as lists of entries: the cells that differ from their column's commonest value.

A column's lower values make its rising tail, and its higher values its falling tail. A tail is
listed from its far end inwards. Any NaN rows make a third tail. For the column 0 0 5 -2 0 NaN 3:

    NaN tail: NaN     rising tail: -2     falling tail: 5 3

Every cut then parts a prefix of some tail from the rest of the node, and the commonest value costs
nothing. Each prefix is tried with the NaN rows and without. The indicators of one category share
their NaN rows.
"""

from typing import NamedTuple

from ..engine import Array, Engine
from ..segments import Segments
from .sort_keys import KeyFormat, missing_tail_beside, tail_of

_MOST_TILES_MERGED = 4  # tiles' worth of entries


class Legend(NamedTuple):
    """Tells what the column and value fields of a tile's sort keys stand for, as on a map.

    A column field leads to a feature of X, and a value field to a row that has the value. Entries
    of equal value share a value field: the index that the last of them had when they were listed.
    """

    feature: Array  # [column] int64
    missing_column: Array  # [column] whose NaN tail it uses: its own, or its category's first
    # [value] the row at which a prefix with this last value ends. In a bin, that is the row nearest
    # the cut. For an oblique split it is no row, but the projected value itself.
    end: Array
    code: Array  # [value] an integer that rises with the value

    def feature_of(self, engine: Engine, format: KeyFormat, tail: Array) -> Array:
        return engine.lookup(self.feature, format.column_of(tail))

    def code_of(self, engine: Engine, format: KeyFormat, key: Array) -> Array:
        """Each key's code, which rises with its value and so puts tied thresholds in order."""
        return engine.lookup(self.code, format.value(key))

    def end_of(self, engine: Engine, format: KeyFormat, key: Array) -> Array:
        """What the splitter needs to tell which rows are in a prefix that ends at each key."""
        return engine.lookup(self.end, format.value(key))


class Entries(NamedTuple):
    """The entries of a tile of columns, in order of node and then of sort key."""

    legend: Legend
    format: KeyFormat
    row: Array  # [entry] its row of X when listed; in a tree, that row's position in the level
    key: Array  # [entry] its sort key, without the node unless `has_nodes`
    has_missing: bool = False
    shares_missing: bool = False  # some columns are a category's indicators, with one NaN tail
    has_nodes: bool = False  # the keys hold their nodes, as they were listed for one level only

    def select(self, engine: Engine, index: Array) -> "Entries":
        return self._replace(row=engine.lookup(self.row, index), key=engine.lookup(self.key, index))

    def keys_by_node(self, engine: Engine, node: Array | None) -> Array:
        """Add each entry's node to its sort key, which gives keys that never fall.

        node: [position] of the level's rows, or None if there is one node.
        """
        if node is None or self.has_nodes:
            return self.key
        return engine.lookup(self.format.of_node(node), self.row) + self.key

    def by_node(self, engine: Engine, node: Array, n_nodes: int) -> "Entries":
        """Group the entries by node, and keep their order within a node.

        node: [position] of the level's rows.
        """
        return self.select(engine, engine.order_of(engine.lookup(node, self.row), n_nodes))

    def by_class(
        self, engine: Engine, node: Array, n_nodes: int, label: Array, n_classes: int
    ) -> "Entries":
        """Group the entries by node, and those of each tail by class, for telescoping.

        node, label: [position] of the level's rows.
        """
        old = self.format
        new = self.format._replace(class_bits=(n_classes - 1).bit_length())
        subtail = new.subtail_from(old.tail(self.key), engine.lookup(label, self.row))
        keyed = self._replace(format=new, key=new.key(subtail, old.value(self.key)))
        # Each tail is in order of value already, and `order_of` keeps that order.
        subtail = new.subtail(keyed.keys_by_node(engine, node))
        return keyed.select(engine, engine.order_of(subtail, new.subtail(new.n_keys(n_nodes))))

    def feature_of(self, engine: Engine, tail: Array) -> Array:
        return self.legend.feature_of(engine, self.format, tail)

    def missing_tail_of(self, engine: Engine, tail: Array) -> Array:
        """Name the NaN tail that goes with each tail: its column's or category's, in its node."""
        column = self.format.column_of(tail)
        return missing_tail_beside(tail, engine.lookup(self.legend.missing_column, column) - column)

    def for_each_sharer(self, engine: Engine, tail: Array) -> tuple[Array, Array]:
        """Give each indicator of a category its own copy of the NaN tail that they share.

        Returns the copies, and for each copy the index of its original among the given tails. An
        ordinary column's NaN tail gets one copy.
        """
        column = self.format.column_of(tail)
        count = engine.xp.searchsorted(self.legend.missing_column, column, side="right") - column
        origin = engine.xp.repeat(engine.arange(tail.shape[0]), count)
        later = engine.ranges(engine.xp.zeros_like(count), count)
        return missing_tail_beside(engine.lookup(tail, origin), later), origin


def entries_of(
    engine: Engine, feature: Array, tail: Array, row: Array, code: Array, value: Array
) -> Entries:
    """Make a tile from entries that are already in order. All but `feature` are [entry]."""
    legend = Legend(feature, engine.arange(feature.shape[0]), row, code)
    format = KeyFormat.of(feature.shape[0], row.shape[0])
    return Entries(legend, format, row, format.key(tail, value))


def entries_of_level(
    engine: Engine,
    legend: Legend,
    format: KeyFormat,
    key: Array,
    position: Array,
    sizes: tuple[int, int],
) -> Entries:
    """Make a tile by sorting entries that were listed for one level, with nodes in their keys.

    position: of each entry's row; it broadcasts to the keys.
    sizes: the counts of the level's nodes and positions.
    """
    xp = engine.xp
    n_keys = format.n_keys(sizes[0])
    bits = sizes[1].bit_length()
    # If the position fits under the key, a plain sort carries it along, and is quicker.
    if n_keys << bits < 2**63:
        packed = xp.sort(engine.flat((key << bits) + position), stable=False)
        return Entries(legend, format, packed & ((1 << bits) - 1), packed >> bits, has_nodes=True)
    row = engine.flat(xp.broadcast_to(position, key.shape))
    entries = Entries(legend, format, row, engine.flat(key), has_nodes=True)
    return entries.select(engine, xp.argsort(entries.key, stable=False))


class Size(NamedTuple):
    """How large some tiles are in all, which tells whether they can be joined into one."""

    n_entries: int = 0
    n_values: int = 0
    n_columns: int = 0

    def plus(self, *tiles: Entries) -> "Size":
        return Size(
            self.n_entries + sum(tile.row.shape[0] for tile in tiles),
            self.n_values + sum(tile.legend.end.shape[0] for tile in tiles),
            self.n_columns + sum(tile.legend.feature.shape[0] for tile in tiles),
        )

    def fits_one_tile(self, most_entries: int, n_subtails: int) -> bool:
        """Whether the entries are few enough for one tile, whose sort keys would fit in int64.

        n_subtails: the most nodes that a level can have, times the classes.
        """
        n_keys = KeyFormat.of(self.n_columns, self.n_values).n_keys(int(n_subtails))
        return n_keys < 2**62 and self.n_entries <= most_entries


def merged_if_few(engine: Engine, tiles: list[Entries], nodes: Segments) -> list[Entries]:
    """Put a level's tiles in one, once so few entries are left that calls cost more than work."""
    if len(tiles) < 2:
        return tiles
    n_subtails = nodes.node.shape[0] << tiles[0].format.class_bits  # at most a node a row
    most_entries = _MOST_TILES_MERGED * engine.tuning.tile_cells
    if not Size().plus(*tiles).fits_one_tile(most_entries, n_subtails):
        return tiles
    return [joined(engine, tiles).by_node(engine, nodes.node, nodes.start.shape[0])]


def joined(engine: Engine, tiles: list[Entries]) -> Entries:
    """Join some tiles into one, numbering each tile's columns and values on from the last's."""
    if len(tiles) == 1:
        return tiles[0]
    legend = Legend(*map(engine.join, zip(*(tile.legend for tile in tiles), strict=True)))
    format = KeyFormat.of(legend.feature.shape[0], legend.end.shape[0])
    format = format._replace(class_bits=tiles[0].format.class_bits)
    keys = []
    missing = []
    before = Size()
    for tile in tiles:
        key = engine.ints(tile.key)
        first_subtail = format.subtail_from(tail_of(before.n_columns, 0), 0)
        keys.append(
            format.key(
                tile.format.subtail(key) + first_subtail, tile.format.value(key) + before.n_values
            )
        )
        missing.append(tile.legend.missing_column + before.n_columns)
        before = before.plus(tile)
    # A newly listed tile has one array for its rows and its legend's ends, which saves memory.
    are_listed = all(tile.row is tile.legend.end for tile in tiles)
    row = legend.end if are_listed else engine.join(tile.row for tile in tiles)
    has_missing = any(x.has_missing for x in tiles)
    shares_missing = any(x.shares_missing for x in tiles)
    legend = legend._replace(missing_column=engine.join(missing))
    return Entries(legend, format, row, engine.join(keys), has_missing, shares_missing)
