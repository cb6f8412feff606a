"""`max_features`: drawing, in each node, among the features that vary there."""

from typing import NamedTuple

from ..engine import Array, Engine
from ..random_bits import derive
from ..sampling import choose
from ..segments import Equals, Segments, previous
from .entries import Entries
from .keys import is_gaps


class Tails(NamedTuple):
    """Each node's share of each tail in a tile. With fixed shapes, it is listed once an entry."""

    first: Array  # [tail] its first entry
    size: Array  # [tail]
    pair: Array  # [tail] node * n_features + feature, or -1 if that does not vary in the node
    is_shared: Array | None  # [tail] bool: NaN rows, which other features of the tile may have too
    varying: Array  # every pair that varies, some of them more than once, and perhaps -1

    @classmethod
    def of(cls, engine: Engine, nodes: Segments, entries: Entries, n_features: int) -> "Tails":
        format = entries.format
        tail = format.tail(entries.keys_by_node(engine, nodes.node))
        runs = Equals.of(engine, tail)
        first, size, last, tail = runs.first, runs.size, runs.last, engine.lookup(tail, runs.first)
        changes = entries.key
        if format.class_bits:  # the values are not in order, so count where they differ
            value = format.value(entries.key)
            changes = engine.running_sum(engine.ints(value != previous(engine, value)))
        node = format.node_of(tail)
        varies = engine.lookup(changes, first) != engine.lookup(changes, last)
        varies = varies | (size < engine.lookup(nodes.size, node))

        def pairs(tail: Array, varies: Array) -> Array:
            feature = entries.feature_of(engine, tail)
            return engine.xp.where(varies, format.node_of(tail) * n_features + feature, -1)

        pair = pairs(tail, varies)
        if not entries.shares_gaps:
            return cls(first, size, pair, None, pair)
        is_shared = varies & is_gaps(tail)
        shared = engine.lookup(tail, engine.true_positions(is_shared))
        shared = entries.for_each_sharer(engine, shared)[0]
        return cls(first, size, pair, is_shared, engine.join([pair, pairs(shared, shared >= 0)]))

    def keep(self, engine: Engine, entries: Entries, drawn: Array) -> Entries:
        """The entries that the drawn pairs need or, with fixed shapes, all of them."""
        if engine.tuning.fixed_shapes:
            return entries
        is_drawn = engine.contains(drawn, self.pair) & (self.pair >= 0)
        kept = engine.true_positions(
            is_drawn if self.is_shared is None else is_drawn | self.is_shared
        )
        first, size = engine.lookup(self.first, kept), engine.lookup(self.size, kept)
        return entries.select(engine, engine.ranges(first, size))


def draw_pairs(
    engine: Engine,
    varying: Array,
    key: Array,
    count: int,
    n_features: int,
    listed: Array | None,
) -> Array:
    """The drawn pairs in order, perhaps after some -1s.

    key: [node]. listed: [node, draw] each node's bag's features, of which repeats count again.
    """
    xp = engine.xp
    pair = xp.sort(varying, stable=False)
    if listed is not None or engine.tuning.fixed_shapes:
        features = engine.arange(n_features)[None, :] if listed is None else listed
        every = engine.arange(key.shape[0])[:, None] * n_features + features
        drawn = choose(engine, key, engine.contains(pair, every), count)
        return xp.sort(engine.flat(xp.where(drawn, every, -1)), stable=False)

    # The same draw as `choose` makes, at no cost for the features that do not vary.
    pair = engine.lookup(pair, engine.true_positions(pair + 1 != previous(engine, pair + 1)))
    if pair.shape[0] == 0:
        return engine.full((1,), -1, xp.int64)
    node = pair // n_features
    nodes = Equals.of(engine, node)
    first = nodes.spread(nodes.first)
    ticket = (node << 32) + (
        derive(engine.lookup(key, node), engine.arange(pair.shape[0]) + 1 - first) >> 31
    )
    last_drawn = xp.minimum(first + (count - 1), xp.full_like(first[:1], pair.shape[0] - 1))
    bar = engine.lookup(xp.sort(ticket, stable=False), last_drawn)
    return engine.lookup(pair, engine.true_positions(ticket <= bar))
