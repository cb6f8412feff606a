"""Cutting the rows into blocks whose weights stay in the cache."""

from itertools import accumulate, pairwise
from typing import NamedTuple

from ..engine import Array, Engine


class Blocks(NamedTuple):
    """The rows in blocks. If all members have the same two classes, each can hold just one class.

    The last channel then need not be gathered, if it is the one before it with the class's sign.
    So it is for the signed weight, and for the size of LogitBoost's gradient.
    """

    rows: list[slice]  # of the rows, or of `by_class`
    length: int  # of the longest
    by_class: Array | None = None  # [row] the rows of class 0, then those of class 1
    address: Array | None = None  # [row] int32: its block times `length`, plus its place there
    n_negative: int = 0  # the blocks of class 0

    def table(self, engine: Engine, weights: Array, index: int) -> Array:
        """One block of [sum, row] weights as [row + 1, sum], with a last row of 0 to pad with."""
        xp, block = engine.xp, self.rows[index]
        if self.by_class is None:
            weights = weights[:, block]
        else:
            weights = xp.take(weights, self.by_class[block], axis=1)
        n_sums = weights.shape[0]  # a CPU gathers rows of four in two thirds of the time of three
        width = 4 if n_sums == 3 and not engine.tuning.fixed_shapes else n_sums
        table = engine.full((weights.shape[1] + 1, width), 0, xp.int64)
        table[:-1, :n_sums] = xp.matrix_transpose(weights)
        return table


def cut_blocks(engine: Engine, n_rows: int, most: int, labels: Array | None) -> Blocks:
    """Cut the rows into blocks of at most `most`.

    labels: [row] 0 or 1, with some of each, if each block is to hold one class.
    """
    xp = engine.xp
    n_positive = 0 if labels is None else int(xp.count_nonzero(labels))
    sizes = [_even_sizes(count, most) for count in (n_rows - n_positive, n_positive) if count]
    bounds = accumulate((size for of_class in sizes for size in of_class), initial=0)
    rows = [slice(start, stop) for start, stop in pairwise(bounds)]
    length = max(block.stop - block.start for block in rows)
    if labels is None:
        return Blocks(rows, length)
    by_class = xp.argsort(labels, stable=True)
    places = [engine.arange(x.stop - x.start) + index * length for index, x in enumerate(rows)]
    address = engine.sorted_by(by_class, engine.join(places))[1]
    return Blocks(rows, length, by_class, xp.astype(address, xp.int32), len(sizes[0]))


def _even_sizes(total: int, most: int) -> list[int]:
    """All equal but the last, which may be shorter."""
    size = -(-total // -(-total // most))
    return [min(size, total - start) for start in range(0, total, size)]
