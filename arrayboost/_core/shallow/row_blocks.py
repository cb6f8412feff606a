"""Cutting the rows into blocks whose weights stay in the cache while every column gathers them."""

from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, pairwise

from ..engine import Array, Engine

_FEWEST_ROWS = 8192
_ROWS_PER_EDGE = 128  # with fewer, reading each block's edges costs more than the cache saves


@dataclass(frozen=True)
class Blocks:
    """The rows, in blocks of neighbours."""

    rows: list[slice]

    @property
    def length(self) -> int:
        """The rows of the longest block."""
        return int(max(block.stop - block.start for block in self.rows))

    def addresses(self, engine: Engine, row: Array) -> Array:
        """Where some rows lie: at their block's number times `length`, plus their place in it."""
        return row

    def positions_in_each(self, engine: Engine, address: Array) -> list[Array]:
        """For each block, the rising positions of its rows among [column, position] addresses."""
        xp = engine.xp
        if len(self.rows) == 1:
            return [engine.arange(address.shape[1])[None, :]]
        number = xp.astype(address // self.length, xp.int8 if len(self.rows) < 128 else xp.int32)
        by_block = xp.argsort(number, axis=1, stable=True)
        return [by_block[:, block] for block in self.rows]

    def to_gather(self, channels: Array) -> Array:
        """Those of the [channel, node, row] channels that must be gathered."""
        return channels

    def table(self, engine: Engine, weights: Array, index: int) -> Array:
        """One block of [sum, row] weights as [row + 1, sum], with a last row of 0 to pad with."""
        xp, own = engine.xp, self._of_block(engine, weights, self.rows[index])
        n_sums = own.shape[0]  # a CPU gathers rows of four in two thirds of the time of three
        width = 4 if n_sums == 3 and not engine.tuning.fixed_shapes else n_sums
        table = engine.full((own.shape[1] + 1, width), 0, xp.int64)
        table[:-1, :n_sums] = xp.matrix_transpose(own)
        return table

    def added_up(self, engine: Engine, by_block: list[Array], n_nodes: int) -> Array:
        """The [edge, channel * node] sums of every channel, from what each block gathered."""
        return reduce(engine.xp.add, by_block)

    def _of_block(self, engine: Engine, weights: Array, block: slice) -> Array:
        return weights[:, block]


@dataclass(frozen=True)
class BlocksByClass(Blocks):
    """Blocks that each hold one class, for members that agree on every row's.

    A block's class then tells what its rows add to the last channel, which is the one before it
    with the class's sign. That holds for the signed weight, and for a logit gradient's size.
    """

    in_order: Array  # [row] the rows of class 0, then those of class 1, which `rows` cuts up
    address: Array  # [row] int32
    of_class: list[slice]  # the blocks of each

    def addresses(self, engine: Engine, row: Array) -> Array:
        return engine.lookup(self.address, row)

    def to_gather(self, channels: Array) -> Array:
        return channels[:-1, ...]

    def added_up(self, engine: Engine, by_block: list[Array], n_nodes: int) -> Array:
        xp = engine.xp
        negative, positive = (
            reduce(xp.add, by_block[own]) if by_block[own] else xp.zeros_like(by_block[0])
            for own in self.of_class
        )
        return xp.concat([positive + negative, (positive - negative)[:, -n_nodes:]], axis=1)

    def _of_block(self, engine: Engine, weights: Array, block: slice) -> Array:
        return engine.xp.take(weights, self.in_order[block], axis=1)


def rows_in_a_block(tile_cells: int, n_sums: int, edges_each: int) -> int:
    """The most rows whose sums stay in the cache, for columns with so many edges each."""
    fewest = max(min(_FEWEST_ROWS, tile_cells), edges_each * _ROWS_PER_EDGE)
    return max(tile_cells // 2 // n_sums, fewest)


def cut_blocks(engine: Engine, n_rows: int, most: int, labels: Array | None) -> Blocks:
    """Cut the rows into blocks of at most `most`. labels: [row], if each is to hold one class."""
    if labels is None:
        return Blocks(_ranges(_even_sizes(n_rows, most)))
    xp = engine.xp
    n_positive = int(xp.count_nonzero(labels))
    sizes = [_even_sizes(count, most) for count in (n_rows - n_positive, n_positive)]
    blocks = Blocks(_ranges([size for own in sizes for size in own]))
    in_order = xp.argsort(labels, stable=True)
    places = (
        engine.arange(block.stop - block.start) + index * blocks.length
        for index, block in enumerate(blocks.rows)
    )
    address = xp.astype(engine.sorted_by(in_order, engine.join(places))[1], xp.int32)
    return BlocksByClass(blocks.rows, in_order, address, _ranges(list(map(len, sizes))))


def _ranges(sizes: list[int]) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise(accumulate(sizes, initial=0))]


def _even_sizes(total: int, most: int) -> list[int]:
    """The fewest sizes that make up a total. All are equal but the last, which may be smaller."""
    if total == 0:
        return []
    size = -(-total // -(-total // most))
    return [min(size, total - start) for start in range(0, total, size)]
