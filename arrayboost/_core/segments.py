"""Reductions over runs of neighbouring positions, which the standard does not have."""

from dataclasses import dataclass
from functools import cached_property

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

    @cached_property
    def offset(self) -> Array:
        """[position] how many positions of its node come before it."""
        return self.engine.arange(self.node.shape[0]) - self.spread(self.start)

    def spread(self, x: Array) -> Array:
        """[..., position] from [..., node]."""
        return self.engine.xp.take(x, self.node, axis=x.ndim - 1)

    def at(self, x: Array, position: Array) -> Array:
        """`x[..., position]`, where an empty node's position may be one past either end."""
        return self.engine.xp.take(x, self._inside(position), axis=x.ndim - 1)

    def sum(self, x: Array) -> Array:
        """[..., node] from [..., position] integers."""
        xp, running = self.engine.xp, self.engine.running_sum(x)
        before = xp.concat([running[..., :1] - x[..., :1], running], axis=x.ndim - 1)
        at_stop, at_start = (xp.take(before, i, axis=x.ndim - 1) for i in (self.stop, self.start))
        return at_stop - at_start

    def first(self, mask: Array) -> Array:
        """[node] the first position at which `mask` is true; past the node if there is none."""
        flags = self.engine.ints(mask)
        running = self.engine.running_sum(flags)
        before = self.at(running, self.start) - self.at(flags, self.start)
        return self.engine.xp.searchsorted(running, before + 1)

    def max(self, x: Array) -> Array:
        """[any, node] from [any, position]."""
        xp = self.engine.xp
        if self.start.shape[0] == 1:
            return xp.max(x, axis=1, keepdims=True)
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
    """0, and then all but the last of the 1-D `x`."""
    return engine.xp.concat([engine.full((1,), 0, x.dtype), x[:-1]])


def ends_of_equal(engine: Engine, keys: Array) -> tuple[Array, Array]:
    """Where equal keys end: as positions or, with fixed shapes, as a mask. The other is None."""
    is_end = engine.xp.concat([keys[1:] != keys[:-1], engine.full((1,), True, engine.xp.bool)])
    return (None, is_end) if engine.tuning.fixed_shapes else (engine.true_positions(is_end), None)


def first_of_equal(engine: Engine, keys: Array) -> Array:
    """For each of some keys that never fall, the position of the first that equals it."""
    if engine.tuning.fixed_shapes:
        return engine.xp.searchsorted(keys, keys)
    stop = ends_of_equal(engine, keys)[0] + 1
    start = previous(engine, stop)
    return engine.xp.repeat(start, stop - start)


def last_of_equal(engine: Engine, keys: Array) -> Array:
    if engine.tuning.fixed_shapes:
        return engine.xp.searchsorted(keys, keys, side="right") - 1
    stop = ends_of_equal(engine, keys)[0] + 1
    return engine.xp.repeat(stop - 1, stop - previous(engine, stop))
