"""Cutting the rows into blocks whose weights stay in the cache."""

from functools import reduce
from itertools import accumulate, pairwise
from typing import NamedTuple

from ..engine import Array, Engine

_FEWEST_ROWS = 8192
_ROWS_PER_EDGE = 128  # with fewer, reading each block's edges costs more than the cache saves


class Blocks(NamedTuple):
    """The rows in blocks. If all members have the same two classes, each can hold just one class.

    The last channel then need not be gathered, if it is the one before it with the class's sign.
    So it is for the signed weight, and for the size of LogitBoost's gradient.
    """

    rows: list[slice]  # of the rows, or of `in_order`
    length: int  # of the longest
    in_order: Array | None = None  # [row] the rows of class 0, then those of class 1
    address: Array | None = None  # [row] int32: its block times `length`, plus its place there
    labels: list[int] | None = None  # [block] its class

    def by_class(self, engine: Engine, by_block: list[Array]) -> list[Array]:
        """Add up something of each block over each class's blocks."""
        found = []
        for label in range(2):
            own = [x for x, of in zip(by_block, self.labels or [], strict=True) if of == label]
            found.append(reduce(engine.xp.add, own) if own else engine.xp.zeros_like(by_block[0]))
        return found

    def table(self, engine: Engine, weights: Array, index: int) -> Array:
        """One block of [sum, row] weights as [row + 1, sum], with a last row of 0 to pad with."""
        xp, block = engine.xp, self.rows[index]
        if self.in_order is None:
            weights = weights[:, block]
        else:
            weights = xp.take(weights, self.in_order[block], axis=1)
        n_sums = weights.shape[0]  # a CPU gathers rows of four in two thirds of the time of three
        width = 4 if n_sums == 3 and not engine.tuning.fixed_shapes else n_sums
        table = engine.full((weights.shape[1] + 1, width), 0, xp.int64)
        table[:-1, :n_sums] = xp.matrix_transpose(weights)
        return table


def rows_in_a_block(tile_cells: int, n_sums: int, edges_each: int) -> int:
    """The most rows whose sums stay in the cache, for columns with so many edges each."""
    fewest = max(min(_FEWEST_ROWS, tile_cells), edges_each * _ROWS_PER_EDGE)
    return max(tile_cells // 2 // n_sums, fewest)


def cut_blocks(engine: Engine, n_rows: int, most: int, labels: Array | None) -> Blocks:
    """Cut the rows into blocks of at most `most`.

    labels: [row] 0 or 1, if each block is to hold one class.
    """
    xp = engine.xp
    n_positive = 0 if labels is None else int(xp.count_nonzero(labels))
    sizes = [_even_sizes(count, most) for count in (n_rows - n_positive, n_positive)]
    bounds = accumulate((size for of_class in sizes for size in of_class), initial=0)
    rows = [slice(start, stop) for start, stop in pairwise(bounds)]
    length = max(block.stop - block.start for block in rows)
    if labels is None:
        return Blocks(rows, length)
    by_class = xp.argsort(labels, stable=True)
    places = [engine.arange(x.stop - x.start) + index * length for index, x in enumerate(rows)]
    address = engine.sorted_by(by_class, engine.join(places))[1]
    of_block = [label for label, own in enumerate(sizes) for _ in own]
    return Blocks(rows, length, by_class, xp.astype(address, xp.int32), of_block)


def _even_sizes(total: int, most: int) -> list[int]:
    """All equal but the last, which may be shorter."""
    if total == 0:
        return []
    size = -(-total // -(-total // most))
    return [min(size, total - start) for start in range(0, total, size)]
