"""Cutting the rows into blocks whose weights stay in the cache."""

from itertools import accumulate, pairwise
from typing import NamedTuple

from .engine import Array, Engine

_FEWEST_ROWS = 2048  # however many lanes there are
_ROWS_PER_SLOT = 32  # with fewer, reading each block's slots costs more than the cache saves


class Blocks(NamedTuple):
    """If all members have the same two classes, each block can hold just one of them. A sum of
    weights then gives both channels.
    """

    parts: list[slice]  # of the rows, or of `by_class`
    length: int  # of the longest
    by_class: Array | None = None  # [row] the rows of class 0, then those of class 1
    seat: Array | None = None  # [row] int32: its block times `length`, plus its place there
    n_negative: int = 0  # the blocks of class 0

    def table(self, engine: Engine, weights: Array, index: int) -> Array:
        """[row + 1, lane] one block of [lane, row] weights, and a 0 to pad with."""
        xp, part = engine.xp, self.parts[index]
        if self.by_class is None:
            weights = weights[:, part]
        else:
            weights = xp.take(weights, self.by_class[part], axis=1)
        table = engine.full((weights.shape[1] + 1, weights.shape[0]), 0, xp.int64)
        table[:-1, :] = xp.matrix_transpose(weights)
        return table


def block_length(engine: Engine, n_lanes: int, n_slots: int = 0) -> int:
    """The most rows in a block, if a column has `n_slots`."""
    fewest = min(_FEWEST_ROWS, engine.tile_cells)
    return max(engine.tile_cells // 2 // n_lanes, fewest, n_slots * _ROWS_PER_SLOT)


def cut_blocks(engine: Engine, n_rows: int, most: int, labels: Array | None) -> Blocks:
    """labels: [row] 0 or 1, with some of each."""
    xp = engine.xp
    n_positive = 0 if labels is None else int(xp.count_nonzero(labels))
    sizes = [_even_sizes(count, most) for count in (n_rows - n_positive, n_positive) if count]
    bounds = accumulate((size for of_class in sizes for size in of_class), initial=0)
    parts = [slice(start, stop) for start, stop in pairwise(bounds)]
    length = max(part.stop - part.start for part in parts)
    if labels is None:
        return Blocks(parts, length)
    by_class = xp.argsort(labels, stable=True)
    seats = [engine.arange(x.stop - x.start) + index * length for index, x in enumerate(parts)]
    seat = engine.sorted_by(by_class, engine.join(seats))[1]
    return Blocks(parts, length, by_class, xp.astype(seat, xp.int32), len(sizes[0]))


def _even_sizes(total: int, most: int) -> list[int]:
    """All equal but the last, which may be shorter."""
    size = -(-total // -(-total // most))
    return [min(size, total - start) for start in range(0, total, size)]
