"""What the core is told about the place where it runs."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

Array: TypeAlias = Any
Namespace: TypeAlias = Any

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Mapper(Protocol):
    """A function that calls another on each item, perhaps on several threads."""

    def __call__(
        self, function: Callable[[_Item], _Result], items: Sequence[_Item], /
    ) -> list[_Result]: ...


class Tuning(NamedTuple):
    """How to divide work on a device."""

    tile_cells: int  # how many cells one array operation should cover
    fixed_shapes: bool  # whether to spend work on finished rows rather than read from the device
    may_read: bool = True  # whether prediction may wait for the device, to skip some work


def split_evenly(length: int, most: int, start: int = 0) -> list[slice]:
    """Cut `length` items from `start` into the fewest even ranges of at most `most`."""
    if 0 < length <= most:
        return [slice(start, start + length)]
    count = -(-length // max(most, 1))
    bounds = [start + length * index // max(count, 1) for index in range(count + 1)]
    return list(map(slice, bounds[:-1], bounds[1:]))


class ThreadMap(Protocol):
    """The threads that the core may share independent work among."""

    count: int

    def map(self, function: Callable[[_Item], _Result], items: Sequence[_Item], /) -> list[_Result]:
        """Call the function on each item, in any order, and give the results in theirs."""

    def check(self) -> None:
        """Raise if another thread has failed or been interrupted."""


@dataclass(frozen=True)
class Engine:
    """A namespace, a device, and how to divide work there. None of it changes a result."""

    xp: Namespace
    device: Any
    powers_of_two: Array  # [2046] every normal power of two, from 2^-1022 up
    tuning: Tuning
    threads: ThreadMap
    # If the rows lie in partitions: from "sum" or "max" and this one's, it gives the whole table's.
    reducer: Callable[[str, Array], Array] | None = None

    @property
    def map(self) -> Mapper:
        return self.threads.map

    def with_fixed_shapes(self, fixed_shapes: bool) -> "Engine":
        tuning = self.tuning._replace(fixed_shapes=fixed_shapes)
        return self if tuning == self.tuning else replace(self, tuning=tuning)

    def with_tiles_of_at_most(self, n_cells: int) -> "Engine":
        if self.tuning.tile_cells <= n_cells:
            return self
        return replace(self, tuning=self.tuning._replace(tile_cells=n_cells))

    def tiles(self, length: int, cells_each: int, most: int = 2**62) -> list[slice]:
        return split_evenly(length, min(most, self.tuning.tile_cells // max(cells_each, 1)))

    def by_rows(self, function: Callable[..., Array], *arrays: Array) -> Array:
        """An elementwise `function` of [..., row] arrays, in tiles that stay in the cache."""
        if self._fits_one_tile(arrays[0]):
            return function(*arrays)
        first, *rest = self._row_tiles(arrays[0])
        head = function(*(x[..., first] for x in arrays))
        shape = (*head.shape[:-1], arrays[0].shape[-1])
        result = self.xp.empty(shape, dtype=head.dtype, device=self.device)
        result[..., first] = head

        def fill(tile: slice) -> None:
            result[..., tile] = function(*(x[..., tile] for x in arrays))

        self.map(fill, rest)
        return result

    def all_reduce(self, reduction: str, of_this_partition: Array) -> Array:
        """The "sum" or "max" of an array over every partition, from this partition's own."""
        if self.reducer is None:
            return of_this_partition
        return self.reducer(reduction, of_this_partition)

    def row_sum(self, x: Array) -> Array:
        """The [member, 1] sums of [member, row] integers, over every partition."""
        return self.all_reduce("sum", self.xp.sum(x, axis=1, keepdims=True))

    def row_max(self, x: Array) -> Array:
        return self.all_reduce("max", self.xp.max(x, axis=1, keepdims=True))

    def flagged_sum(self, x: Array, flags: Array) -> Array:
        """The [..., 1] sums of the [..., row] integers whose flag is 1."""
        xp = self.xp
        if self._fits_one_tile(x):
            return xp.sum(x * flags, axis=-1, keepdims=True)
        tiles = self._row_tiles(x)
        sums = self.map(lambda tile: xp.sum(x[..., tile] * flags[..., tile], axis=-1), tiles)
        return xp.sum(xp.stack(sums, axis=-1), axis=-1, keepdims=True)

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
        return self.xp.astype(mask, self.xp.int8, copy=False)

    def flat(self, x: Array) -> Array:
        return x if x.ndim == 1 else self.xp.reshape(x, (-1,))

    def lookup(self, x: Array, index: Array) -> Array:
        """The elements of the flattened `x` at `index`, which has any shape."""
        xp = self.xp
        x = x if x.ndim == 1 else xp.reshape(x, (-1,))
        if index.ndim == 1:
            return xp.take(x, index, axis=0)
        return xp.reshape(xp.take(x, xp.reshape(index, (-1,)), axis=0), index.shape)

    def join(self, arrays: Iterable[Array], axis: int = 0) -> Array:
        first, *rest = arrays
        return self.xp.concat([first, *rest], axis=axis) if rest else first

    def running_sum(self, x: Array) -> Array:
        """One running sum through all of `x`: a GPU spreads that over the whole device.

        Through many entries it may wrap around, which leaves its differences right. The standard
        leaves overflow to the libraries; they all wrap, and a test holds them to it.
        """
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
        return self.xp.nonzero(mask)[0]

    def left_then_right(self, goes_left: Array, goes_right: Array) -> Array:
        """The positions of each in turn. With fixed shapes, every position is in one of them."""
        if self.tuning.fixed_shapes:
            return self.xp.argsort(self.flags(goes_right), stable=True)
        return self.xp.concat([self.true_positions(goes_left), self.true_positions(goes_right)])

    def order_of(self, keys: Array, bound: int) -> Array:
        """A stable argsort, along the last axis, of keys from 0 to `bound`.

        If a key and its position fit in one integer, a plain sort of those is quicker.
        """
        bits = int(keys.shape[-1]).bit_length()
        if bound.bit_length() + bits > 63:
            return self.xp.argsort(keys, stable=True)
        packed = self.xp.sort((keys << bits) + self.arange(keys.shape[-1]), stable=False)
        return packed & ((1 << bits) - 1)

    def ranges(self, first: Array, size: Array) -> Array:
        """The `size` numbers from each `first`, end to end. This reads a count from the device."""
        offset = self.xp.repeat(first + size - self.running_sum(size), size)
        return offset + self.arange(offset.shape[0])

    def contains(self, in_order: Array, x: Array) -> Array:
        """Whether each of `x` is in a sorted array that is not empty."""
        place = self.xp.searchsorted(in_order[:-1], self.flat(x))
        return self.xp.reshape(self.lookup(in_order, place), x.shape) == x

    def put_back(self, into: Array, mask: Array, values: Array) -> Array:
        """A copy of `into`, whose rows where `mask` is true are replaced in turn by `values`."""
        count = self.xp.cumulative_sum(self.ints(mask))
        found = self.xp.take(values, count - self.flags(count > 0), axis=0)
        return self.xp.where(mask if into.ndim == 1 else mask[:, None], found, into)

    def _fits_one_tile(self, x: Array) -> bool:
        return bool(x.shape[-1] <= self.tuning.tile_cells or self.tuning.fixed_shapes)

    def _row_tiles(self, x: Array) -> list[slice]:
        return self.tiles(x.shape[-1], math.prod(x.shape[:-1]))
