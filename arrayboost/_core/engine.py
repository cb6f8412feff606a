"""What the core is told about the place where it runs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, TypeVar

Array: TypeAlias = Any
Namespace: TypeAlias = Any

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Mapper(Protocol):
    def __call__(
        self, function: Callable[[_Item], _Result], items: Sequence[_Item], /
    ) -> list[_Result]: ...


def spans(length: int, most: int) -> list[slice]:
    """Cut `range(length)` into the fewest even pieces of at most `most` items."""
    count = -(-length // max(most, 1))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


@dataclass(frozen=True)
class Engine:
    """A namespace, a device, and how to divide work there. None of it changes a result."""

    xp: Namespace
    device: Any
    powers_of_two: Array  # [2046] every normal power of two, from 2^-1022 up
    tile_cells: int  # how many cells one array operation should cover
    fixed_shapes: bool  # whether to spend work on finished rows rather than read from the device
    map: Mapper  # runs independent tiles, perhaps on threads

    def tiles(self, length: int, cells_each: int, most: int = 2**62) -> list[slice]:
        return spans(length, min(most, self.tile_cells // max(cells_each, 1)))

    def arange(self, stop: int) -> Array:
        return self.xp.arange(stop, dtype=self.xp.int64, device=self.device)

    def full(self, shape: tuple[int, ...], value: float, dtype: Any) -> Array:
        return self.xp.full(shape, value, dtype=dtype, device=self.device)

    def floats(self, x: Array) -> Array:
        return self.xp.astype(x, self.xp.float64, copy=False)

    def ints(self, x: Array) -> Array:
        return self.xp.astype(x, self.xp.int64, copy=False)

    def flags(self, mask: Array) -> Array:
        """A mask as 0 and 1. Multiplying by these is much faster than `where` on a CPU."""
        return self.xp.astype(mask, self.xp.int8)

    def flat(self, x: Array) -> Array:
        return x if x.ndim == 1 else self.xp.reshape(x, (-1,))

    def lookup(self, table: Array, index: Array) -> Array:
        """The entries of the flattened `table` at `index`, which has any shape."""
        found = self.xp.take(self.flat(table), self.flat(index), axis=0)
        return found if index.ndim == 1 else self.xp.reshape(found, index.shape)

    def join(self, parts: Iterable[Array], axis: int = 0) -> Array:
        first, *rest = parts
        return self.xp.concat([first, *rest], axis=axis) if rest else first

    def running_sum(self, x: Array) -> Array:
        """One running sum through all of `x`: a GPU spreads that over the whole device."""
        running = self.xp.cumulative_sum(self.flat(x))
        return running if x.ndim == 1 else self.xp.reshape(running, x.shape)

    def first(self, mask: Array) -> Array:
        """The index of the first true entry along the last axis, or 0."""
        return self.xp.argmax(self.flags(mask), axis=-1)

    def sorted_by(self, keys: Array, values: Array) -> tuple[Array, Array]:
        """Sort pairs of 31-bit integers along the last axis, by key and then by value.

        With positions as the values this is a stable argsort. With a permutation as the keys it is
        the scatter that the standard lacks.
        """
        packed = self.xp.sort((self.ints(keys) << 32) | values, axis=-1, stable=False)
        return packed >> 32, packed & 0xFFFFFFFF

    def true_positions(self, mask: Array) -> Array:
        """Where the 1-D `mask` is true. This reads a count from the device."""
        count = int(self.xp.count_nonzero(mask))
        return self.xp.argsort(self.flags(~mask), stable=True)[:count]

    def put_back(self, into: Array, mask: Array, values: Array) -> Array:
        """`into`, with the rows where `mask` is true replaced in turn by those of `values`."""
        count = self.xp.cumulative_sum(self.ints(mask))
        found = self.xp.take(values, count - self.flags(count > 0), axis=0)
        return self.xp.where(mask if into.ndim == 1 else mask[:, None], found, into)
