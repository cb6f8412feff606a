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
        """[..., node] from [..., position] integers, all of which together fit in int64."""
        running = self.engine.running_sum(x)
        before = self.at(running, self.start) - self.at(x, self.start)
        return (self.at(running, self.stop - 1) - before) * self.engine.flags(self.size > 0)

    def first(self, mask: Array) -> Array:
        """[node] the first position at which `mask` is true; past the node if there is none."""
        flags = self.engine.ints(mask)
        running = self.engine.running_sum(flags)
        before = self.at(running, self.start) - self.at(flags, self.start)
        return self.engine.xp.searchsorted(running, before + 1)

    def max(self, x: Array) -> Array:
        """[slot, node] from [slot, position]."""
        xp = self.engine.xp
        blocks, hops, first_block = self._max_plan
        by_block = xp.reshape(xp.take(x, self.engine.flat(blocks), axis=1), (-1, *blocks.shape))
        best = xp.max(by_block, axis=1)
        for hop in hops:
            best = xp.maximum(best, xp.take(best, hop, axis=1))
        return xp.take(best, first_block, axis=1)

    @cached_property
    def _max_plan(self) -> tuple[Array, list[Array], Array]:
        """Cut each node into blocks, then double the number of blocks that each one has seen."""
        engine, xp = self.engine, self.engine.xp
        n_positions, n_nodes = self.node.shape[0], self.start.shape[0]
        longest = n_positions if engine.fixed_shapes else int(xp.max(self.size))
        mean_size = n_positions // n_nodes
        width = max(4, min(mean_size // 3, 1024 if engine.fixed_shapes else 64))
        n_blocks = self.size // width + 1
        stop_block = xp.cumulative_sum(n_blocks)
        first_block = stop_block - n_blocks

        block = engine.arange(n_positions // width + n_nodes)
        owner = xp.searchsorted(stop_block[:-1], block, side="right")
        begins = engine.lookup(self.start - first_block * width, owner) + block * width
        last = engine.lookup(self._inside(self.stop - 1), owner)
        blocks = xp.minimum(begins[None, :] + engine.arange(width)[:, None], last[None, :])
        last_block = engine.lookup(stop_block - 1, owner)
        hops = [
            xp.minimum(block + 2**i, last_block) for i in range((longest // width).bit_length())
        ]
        return blocks, hops, first_block

    def _inside(self, position: Array) -> Array:
        flags = self.engine.flags
        return position - flags(position >= self.node.shape[0]) + flags(position < 0)
