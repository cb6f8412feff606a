"""Cutting the rows into blocks whose weights stay in the cache while every column gathers them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, pairwise
from typing import Any

from ...engine import Array, Engine
from ...segments import Segments

_FEWEST_ROWS = 40_000  # in smaller blocks, padding the bins costs more than the cache saves
_ROWS_PER_EDGE = 128  # with fewer, reading a block's edges costs more than the cache saves


@dataclass(frozen=True)
class Blocks:
    """The rows, cut into blocks of neighbours that are gathered from one at a time."""

    rows: list[slice]

    @property
    def length(self) -> int:
        """The count of rows in the longest block."""
        return int(max(block.stop - block.start for block in self.rows))

    def block_of(self, engine: Engine, row: Array) -> Array:
        """The index of each row's block."""
        return engine.xp.astype(row // self.length, _number_type(engine, len(self.rows)))

    def place_in(self, engine: Engine, block: int, row: Array) -> Array:
        """The index of each row within its block. All the rows must be in the given block."""
        return row - self.rows[block].start

    def indices_of_each(self, engine: Engine, row: Array) -> list[Array]:
        """Part a list of rows by block: for each block, the rising indices into the list."""
        if len(self.rows) == 1:
            return [engine.arange(row.shape[0])]
        block = self.block_of(engine, row)
        by_block = engine.xp.argsort(block, stable=True)
        indices = engine.xp.astype(engine.arange(len(self.rows) + 1), block.dtype)
        starts = engine.xp.searchsorted(engine.lookup(block, by_block), indices)
        return [by_block[start:stop] for start, stop in pairwise(_on_host(starts))]

    def to_gather(self, channels: Array) -> Array:
        """Pick the channels that must be gathered, when `added_up` can work out the others."""
        return channels

    def by_row(self, engine: Engine, weights: Array, index: int) -> Array:
        """Transpose the weights of block `index`, so that one gather fetches all of a row's sums.

        From [sum, row] it makes [row + 1, sum], whose last row of 0 pads the chunks. A sum is one
        channel of one node. There may be one more sum of 0, for speed.
        """
        xp = engine.xp
        own = self._of_block(engine, weights, self.rows[index])
        n_sums = own.shape[0]
        # A CPU gathers rows of four sums in two thirds of the time that rows of three take.
        width = 4 if n_sums == 3 and not engine.tuning.fixed_shapes else n_sums
        by_row = engine.full((own.shape[1] + 1, width), 0, xp.int64)
        by_row[:-1, :n_sums] = xp.matrix_transpose(own)
        return by_row

    def added_up(self, engine: Engine, by_block: list[Array], n_nodes: int) -> Array:
        """Add the blocks' running sums together, and work out any channels that were not gathered.

        The result covers all the rows, as [edge, channel * node].
        """
        return reduce(engine.xp.add, by_block)

    def _of_block(self, engine: Engine, weights: Array, block: slice) -> Array:
        return weights[:, block]


@dataclass(frozen=True)
class BlocksByClass(Blocks):
    """Blocks that each hold one class, for members that agree on every row's class.

    A block's sums of the weight are then its class's, so one gather serves any count of classes.
    With two classes, the last channel is not gathered, since it is the channel before it with the
    class's sign. That holds for the signed weight, and for the size of a logit gradient.
    """

    in_order: Array  # [row] the rows of class 0, then those of class 1, and so on; cut up by `rows`
    block: Array  # [row] the index of the row's block
    place: Array  # [row] int32: the row's index within that block
    of_class: list[slice]  # for each class, the range of its blocks

    def block_of(self, engine: Engine, row: Array) -> Array:
        return engine.lookup(self.block, row)

    def place_in(self, engine: Engine, block: int, row: Array) -> Array:
        return engine.lookup(self.place, row)

    def to_gather(self, channels: Array) -> Array:
        return channels[: -1 if len(self.of_class) == 2 else 1, ...]

    def added_up(self, engine: Engine, by_block: list[Array], n_nodes: int) -> Array:
        xp = engine.xp
        by_class = [
            reduce(xp.add, by_block[own]) if by_block[own] else xp.zeros_like(by_block[0])
            for own in self.of_class
        ]
        if len(by_class) > 2:
            return xp.concat([reduce(xp.add, by_class), *by_class], axis=1)
        negative, positive = by_class
        return xp.concat([positive + negative, (positive - negative)[:, -n_nodes:]], axis=1)

    def _of_block(self, engine: Engine, weights: Array, block: slice) -> Array:
        return engine.xp.take(weights, self.in_order[block], axis=1)


def rows_in_a_block(tile_cells: int, n_sums: int, edges_each: int) -> int:
    """Choose how many rows go in a block, so that its weights stay in the cache if that pays.

    n_sums: the sums that are gathered for each row. edges_each: the edges in each column.
    """
    fewest = max(min(_FEWEST_ROWS, tile_cells), edges_each * _ROWS_PER_EDGE)
    return max(tile_cells // 2 // n_sums, fewest)


def cut_blocks(n_rows: int, most: int) -> Blocks:
    """Cut the rows into blocks of at most `most` rows."""
    return Blocks(_ranges(_even_sizes(n_rows, most)))


def cut_blocks_by_class(engine: Engine, label: Array, n_classes: int, most: int) -> BlocksByClass:
    """Cut rows with these labels into blocks of one class, and of at most `most` rows."""
    xp = engine.xp
    label = engine.ints(label)
    in_order = engine.order_of(label, n_classes)
    classes = Segments.of(engine, engine.lookup(label, in_order), n_classes)
    sizes = [_even_sizes(count, most) for count in _on_host(classes.size)]
    ranges = _ranges([size for own in sizes for size in own])

    def by_row(in_order_of_class: Iterable[Array]) -> Array:
        # Sorting by the row's index puts the values back in the rows' own order.
        return engine.sorted_by(in_order, engine.join(in_order_of_class))[1]

    lengths = [own.stop - own.start for own in ranges]
    block = by_row(engine.full((x,), index, xp.int64) for index, x in enumerate(lengths))
    block = xp.astype(block, _number_type(engine, len(ranges)))
    place = xp.astype(by_row(map(engine.arange, lengths)), xp.int32)
    return BlocksByClass(ranges, in_order, block, place, _ranges(list(map(len, sizes))))


def _number_type(engine: Engine, n_blocks: int) -> Any:
    """Choose a narrow integer type for the indices of blocks, since it is quicker to sort."""
    return engine.xp.int8 if n_blocks < 127 else engine.xp.int32


def _on_host(counts: Array) -> list[int]:
    """Read a few counts from the device, as Python's integers."""
    return [int(counts[index]) for index in range(counts.shape[0])]


def _ranges(sizes: list[int]) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise(accumulate(sizes, initial=0))]


def _even_sizes(total: int, most: int) -> list[int]:
    """Cut a total into the fewest parts of at most `most`. All are equal but a smaller last one."""
    if total == 0:
        return []
    size = -(-total // -(-total // most))
    return [min(size, total - start) for start in range(0, total, size)]
