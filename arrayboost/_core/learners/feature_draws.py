"""`max_features`: the features that each node of a level may split on.

A node draws that many, without replacement. If most of them are constant among its rows, it draws
again from the features that are not. So a search of dense data seldom looks at any others.
"""

from typing import NamedTuple

from ..engine import Array, Engine
from ..sampling import few_of_many, marked
from ..sorted_columns import take_per_column


class Draws(NamedTuple):
    """The features that a level's nodes have drawn."""

    features: Array  # [node, draw] in no order
    start: Array  # [node] a random number, at which a second draw starts. None allows no second

    @classmethod
    def of(
        cls, engine: Engine, key: Array, count: int, n_features: int, bags: Array | None
    ) -> "Draws":
        """Each node's first draw, from its key.

        bags: [node, item] the features that each may use. A repeated one is more likely.
        """
        n_items = n_features if bags is None else bags.shape[1]
        items = few_of_many(engine, key, count, n_items)
        return cls(items if bags is None else take_per_column(engine, bags, items), key >> 32)

    def are_wasted(self, n_varying: Array) -> Array:
        """Whether each node draws again, from the count of its drawn features that vary."""
        return 2 * n_varying < self.features.shape[1]

    def among_pairs(self, engine: Engine, pairs: Array, n_features: int) -> Array:
        """The second [node, draw] draw, at even steps through the features that vary.

        Each is as likely as another. A node in which nothing varies keeps its first draw.
        pairs: node * n_features + feature for each that varies, rising, and then any larger ones.
        """
        xp, (n_nodes, n_drawn) = engine.xp, self.features.shape
        first = engine.arange(n_nodes + 1) * n_features
        bounds = xp.searchsorted(pairs, first)[:, None]
        count = bounds[1:, :] - bounds[:-1, :]
        start = self.start[:, None] % (count + engine.flags(count == 0))
        place = bounds[:-1, :] + (start + count * engine.arange(n_drawn)) // n_drawn
        drawn = engine.lookup(pairs, place * engine.flags(count > 0)) - first[:-1, None]
        return xp.where(count > 0, drawn, self.features)

    def among(self, engine: Engine, varies: Array) -> Array:
        """The second draw, as `among_pairs` makes it, from a [node, feature] mask."""
        is_varying = engine.flat(varies)
        pairs = engine.arange(is_varying.shape[0])
        if engine.tuning.fixed_shapes:
            pairs = engine.xp.sort(engine.xp.where(is_varying, pairs, pairs.shape[0]), stable=False)
        else:
            pairs = engine.xp.concat([engine.true_positions(is_varying), pairs[-1:] + 1])
        return self.among_pairs(engine, pairs, varies.shape[1])

    def settled(self, engine: Engine, varies: Array) -> Array:
        """The [node, draw] features to search, after any second draw.

        varies: [node, feature] bool, within any bag.
        """
        if self.start is None:
            return self.features
        n_varying = engine.xp.count_nonzero(take_per_column(engine, varies, self.features), axis=1)
        are_wasted = self.are_wasted(n_varying)
        if not (engine.tuning.fixed_shapes or engine.xp.any(are_wasted)):
            return self.features
        return engine.xp.where(are_wasted[:, None], self.among(engine, varies), self.features)


def as_mask(engine: Engine, features: Array, n_features: int) -> Array:
    """A [node, feature] mask of some [node, draw] features that are in no order."""
    return marked(engine, engine.xp.sort(features, axis=1, stable=False), n_features)
