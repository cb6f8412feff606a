"""Letting nodes draw features when every feature's entries are carried down the tree.

A draw must know which features vary in a node, and the entries tell that. Those of the features
that are not drawn are then left out of the level's search.
"""

from typing import NamedTuple

from ..engine import Array, Engine
from ..learners.feature_draws import Draws
from ..segments import EqualRuns, Segments, previous
from .entries import Entries
from .sort_keys import is_missing_tail


class Tails(NamedTuple):
    """Where each node's entries of each feature lie in a tile, and whether they vary."""

    first: Array  # [tail] its first entry
    size: Array  # [tail]
    pair: Array  # [tail] node * n_features + feature, or -1 if that does not vary in the node
    is_shared: Array | None  # [tail] bool: NaN rows, which other features of the tile may have too
    varying: Array  # every pair that varies, some of them more than once, and perhaps -1

    @classmethod
    def of(cls, engine: Engine, nodes: Segments, entries: Entries, n_features: int) -> "Tails":
        format = entries.format
        # In the narrowest integers, since this reads every entry.
        of_nodes = format.tail(format.of_node(nodes.node))
        if format.tail(format.n_keys(nodes.start.shape[0])) < 2**31:
            of_nodes = engine.xp.astype(of_nodes, engine.xp.int32)
        tail = engine.lookup(of_nodes, entries.row) + format.tail(entries.key)
        runs = EqualRuns.of(engine, tail)
        first, size, last = runs.first, runs.size, runs.last
        tail = engine.ints(engine.lookup(tail, first))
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
        if not entries.shares_missing:
            return cls(first, size, pair, None, pair)
        is_shared = varies & is_missing_tail(tail)
        shared = engine.lookup(tail, engine.true_positions(is_shared))
        shared = entries.for_each_sharer(engine, shared)[0]
        return cls(first, size, pair, is_shared, engine.join([pair, pairs(shared, shared >= 0)]))

    def keep(self, engine: Engine, entries: Entries, drawn: Array) -> Entries:
        """Pick out the entries to search, given the pairs of node and feature that were drawn."""
        is_drawn = engine.contains(drawn, self.pair) & (self.pair >= 0)
        kept = engine.true_positions(
            is_drawn if self.is_shared is None else is_drawn | self.is_shared
        )
        first, size = engine.lookup(self.first, kept), engine.lookup(self.size, kept)
        return entries.select(engine, engine.ranges(first, size))


def drawn_pairs(engine: Engine, draws: Draws, varying: Array, n_features: int) -> Array:
    """Make each node's draw of features final, as sorted pairs: node * n_features + feature.

    varying: the pairs that vary, as in `Tails.varying`, within any bags.
    """
    xp = engine.xp
    first = engine.arange(draws.start.shape[0]) * n_features
    pair = xp.sort(varying, stable=False)
    pair = engine.lookup(pair, engine.true_positions(pair + 1 != previous(engine, pair + 1)))
    features = draws.features
    if pair.shape[0]:
        n_varying = xp.count_nonzero(engine.contains(pair, first[:, None] + features), axis=1)
        again = draws.among_pairs(engine, pair, n_features)
        features = xp.where(draws.are_wasted(n_varying)[:, None], again, features)
    return xp.sort(engine.flat(first[:, None] + features), stable=False)
