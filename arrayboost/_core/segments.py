"""Reductions over runs of neighbouring positions, which the standard does not have."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from .engine import Array, Engine


@dataclass(frozen=True)
class Segments:
    """Positions grouped by node. A node may be empty: its sum is 0, and the rest is arbitrary."""

    engine: Engine
    node: Array  # [position] int64, never falling
    start: Array  # [node] int64
    stop: Array  # [node] int64

    @classmethod
    def of(cls, engine: Engine, node: Array, n_nodes: int) -> "Segments":
        bounds = engine.xp.searchsorted(node, engine.arange(n_nodes + 1))
        return cls(engine, node, bounds[:-1], bounds[1:])

    @cached_property
    def size(self) -> Array:
        return self.stop - self.start

    def only(self, nodes: Array) -> tuple[Array, "Segments"]:
        """The positions of some nodes, and those nodes as segments of their own."""
        engine, size = self.engine, self.engine.lookup(self.size, nodes)
        stop, node = engine.running_sum(size), engine.xp.repeat(engine.arange(size.shape[0]), size)
        own = Segments(engine, node, stop - size, stop)
        shift = own.spread(engine.lookup(self.stop, nodes) - stop)
        return engine.arange(node.shape[0]) + shift, own

    def spread(self, x: Array) -> Array:
        """Give each position its node's entry of a [..., node] array."""
        return self.engine.xp.take(x, self.node, axis=x.ndim - 1)

    def at(self, x: Array, position: Array) -> Array:
        """`x[..., position]`, where an empty node's position may be one past either end."""
        return self.engine.xp.take(x, self._inside(position), axis=x.ndim - 1)

    def sum(self, x: Array) -> Array:
        """Each node's sum of some [..., position] integers."""
        xp, running = self.engine.xp, self.engine.running_sum(x)
        before = xp.concat([running[..., :1] - x[..., :1], running], axis=x.ndim - 1)
        at_stop, at_start = (xp.take(before, i, axis=x.ndim - 1) for i in (self.stop, self.start))
        return at_stop - at_start

    def ends(self, x: Array) -> tuple[Array, Array]:
        """Each node's first and last value of a [position] array."""
        padded = self.engine.xp.concat([x[:1], x, x[:1]])
        return self.engine.lookup(padded, self.start + 1), self.engine.lookup(padded, self.stop)

    def first(self, mask: Array) -> Array:
        """Each node's first position at which `mask` is true, or a later node's if none is.

        If no later node has one either, it is the number of positions.
        """
        running = self.engine.running_sum(self.engine.ints(mask))
        before = self.engine.lookup(self.engine.xp.concat([running[:1] * 0, running]), self.start)
        return self.engine.xp.searchsorted(running, before + 1)

    def max(self, x: Array) -> Array:
        """Each node's highest value of an [any, position] array, as [any, node]."""
        xp = self.engine.xp
        if self.start.shape[0] == 1:
            return xp.max(x, axis=1, keepdims=True)
        # With few nodes and positions, masking every pair costs less than a plan.
        if self.start.shape[0] * self.node.shape[0] <= self.engine.tuning.tile_cells // 4:
            least = -xp.inf if x.dtype == xp.float64 else -(2**63 - 1)
            is_own = self.node == self.engine.arange(self.start.shape[0])[:, None]
            return xp.max(xp.where(is_own, x[:, None, :], least), axis=2)
        chunks, hops, first_chunk = self._max_plan
        by_chunk = xp.reshape(xp.take(x, self.engine.flat(chunks), axis=1), (-1, *chunks.shape))
        best = xp.max(by_chunk, axis=1)
        for hop in hops:
            best = xp.maximum(best, xp.take(best, hop, axis=1))
        return xp.take(best, first_chunk, axis=1)

    @cached_property
    def _max_plan(self) -> tuple[Array, list[Array], Array]:
        """Cut each node into chunks, then double the number of chunks that each one has seen."""
        engine, xp = self.engine, self.engine.xp
        n_positions, n_nodes = self.node.shape[0], self.start.shape[0]
        longest = n_positions if engine.tuning.fixed_shapes else int(xp.max(self.size))
        mean_size = n_positions // n_nodes
        width = max(4, min(mean_size // 3, 1024 if engine.tuning.fixed_shapes else 64))
        n_chunks = self.size // width + 1
        stop_chunk = xp.cumulative_sum(n_chunks)
        first_chunk = stop_chunk - n_chunks

        chunk = engine.arange(n_positions // width + n_nodes)
        owner = xp.searchsorted(stop_chunk[:-1], chunk, side="right")
        begins = engine.lookup(self.start - first_chunk * width, owner) + chunk * width
        last = engine.lookup(self._inside(self.stop - 1), owner)
        chunks = xp.minimum(begins[None, :] + engine.arange(width)[:, None], last[None, :])
        last_chunk = engine.lookup(stop_chunk - 1, owner)
        hops = [
            xp.minimum(chunk + 2**i, last_chunk) for i in range((longest // width).bit_length())
        ]
        return chunks, hops, first_chunk

    def _inside(self, position: Array) -> Array:
        flags = self.engine.flags
        return position - flags(position >= self.node.shape[0]) + flags(position < 0)


def previous(engine: Engine, x: Array) -> Array:
    """A 1-D array shifted one place on, with 0 in the first place."""
    return engine.xp.concat([engine.full((1,), 0, x.dtype), x[:-1]])


def is_last_of_equal(engine: Engine, keys: Array) -> Array:
    return engine.xp.concat([keys[1:] != keys[:-1], engine.full((1,), True, engine.xp.bool)])


class EqualRuns(NamedTuple):
    """The runs of equal keys, among some that never fall.

    With fixed shapes each run is listed once for each of its keys, so spreading changes nothing.
    """

    engine: Engine
    first: Array  # [run] int64
    size: Array  # [run] int64

    @classmethod
    def of(cls, engine: Engine, keys: Array) -> "EqualRuns":
        if engine.tuning.fixed_shapes:
            first, stop = (engine.xp.searchsorted(keys, keys, side=x) for x in ("left", "right"))
        else:
            stop = engine.true_positions(is_last_of_equal(engine, keys)) + 1
            first = previous(engine, stop)
        return cls(engine, first, stop - first)

    @property
    def last(self) -> Array:
        return self.first + self.size - 1

    def spread(self, x: Array) -> Array:
        """Give each key its run's entry of a [run] array."""
        return x if self.engine.tuning.fixed_shapes else self.engine.xp.repeat(x, self.size)

    def before(self, running: Array) -> Array:
        """What a running sum over the keys had come to before each key's run."""
        is_later = self.engine.flags(self.first > 0)
        return self.spread(self.engine.lookup(running, self.first - is_later) * is_later)


def last_of_equal(engine: Engine, keys: Array) -> Array:
    runs = EqualRuns.of(engine, keys)
    return runs.spread(runs.last)
