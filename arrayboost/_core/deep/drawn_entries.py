"""Letting nodes draw features when every feature's entries are carried down the tree.

A draw must know which features vary in a node, and the entries tell that. The entries of features
that a node has not drawn are then left out of the level's search. A node and a feature make a pair,
which is held as one integer: node * n_features + feature.
"""

from typing import NamedTuple

from ..engine import Array, Engine
from ..learners.feature_draws import Draws
from ..segments import EqualRuns, Segments, previous
from .entries import Entries
from .sort_keys import is_missing_tail


class Tails(NamedTuple):
    """Where each tail lies in a tile, and whether its feature varies in its node."""

    first: Array  # [tail] the index of its first entry
    size: Array  # [tail]
    pair: Array  # [tail] its node and feature, or -1 if the feature does not vary in the node
    is_shared: Array | None  # [tail] bool: NaN rows, which other features of the tile may have too
    varying: Array  # every pair that varies, some of them more than once, and perhaps -1

    @classmethod
    def of(cls, engine: Engine, nodes: Segments, entries: Entries, n_features: int) -> "Tails":
        format = entries.format
        # Name each entry's tail, in 32 bits if they are enough, since this reads every entry.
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
        # A feature varies if a tail has two values, or lacks some of its node's rows.
        varies = engine.lookup(changes, first) != engine.lookup(changes, last)
        varies = varies | (size < engine.lookup(nodes.size, node))

        def pairs(tail: Array, varies: Array) -> Array:
            feature = entries.feature_of(engine, tail)
            return engine.xp.where(varies, format.node_of(tail) * n_features + feature, -1)

        pair = pairs(tail, varies)
        if not entries.shares_missing:
            return cls(first, size, pair, None, pair)
        # If a category is NaN in only some of a node's rows, all its indicators vary there.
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
    """Settle which features each node searches, and return the pairs in sorted order.

    A node that drew mostly constant features draws again, from those that vary.

    varying: as in `Tails.varying`, but without any features that a node's bag lacks.
    """
    xp = engine.xp
    first = engine.arange(draws.start.shape[0]) * n_features
    pair = xp.sort(varying, stable=True)  # which merges the tiles' runs
    # Drop the repeats, and -1 too: plus 1, it equals the 0 that `previous` starts with.
    pair = engine.lookup(pair, engine.true_positions(pair + 1 != previous(engine, pair + 1)))
    features = draws.features
    if pair.shape[0]:
        n_varying = xp.count_nonzero(engine.contains(pair, first[:, None] + features), axis=1)
        again = draws.among_pairs(engine, pair, n_features)
        features = xp.where(draws.are_wasted(n_varying)[:, None], again, features)
    return xp.sort(engine.flat(first[:, None] + features), stable=False)
