"""`max_leaf_nodes`: keeping the splits that growing the best leaf first would have made."""

from dataclasses import dataclass

from ..engine import Array, Engine
from ..learners.learner import Nodes


@dataclass
class LeafBudget:
    """Spares the search of nodes that `max_leaf_nodes` would prune anyway.

    `best_first` makes a split once it has made those above it. So splits come in order of the least
    gain on their way from the root, and none comes after the first `n_leaves - 1`.
    """

    engine: Engine
    n_leaves: int
    n_members: int
    above: Array = None  # [node] the least gain above each of this level's. None at the roots
    leaders: tuple[Array, Array] | None = None  # that of every split so far, and whose it is

    def children(self, gain: Array, member: Array) -> Array:
        """Whether each child may yet be split, from its parent's gain, which is -1 in a leaf."""
        engine, xp = self.engine, self.engine.xp
        least = gain if self.above is None else xp.minimum(gain, self.above)
        self.above = xp.concat([least, least])
        found = (least, member)
        if self.leaders is not None:
            found = tuple(map(xp.concat, zip(self.leaders, found, strict=True)))
        order = xp.argsort(-found[0], stable=False)
        order = engine.lookup(
            order, engine.order_of(engine.lookup(found[1], order), self.n_members)
        )
        gains, whose = self.leaders = engine.lookup(found[0], order), engine.lookup(found[1], order)
        last = xp.searchsorted(whose, member) + (self.n_leaves - 2)
        is_full = last < xp.searchsorted(whose, member, side="right")
        may = ~is_full | (least >= engine.lookup(gains, last * engine.flags(is_full)))
        return xp.concat([may, may])

    def only(self, nodes: Array) -> None:
        """Keep only these nodes of the level, since the others are not searched."""
        self.above = self.above if self.above is None else self.engine.lookup(self.above, nodes)


def best_first(engine: Engine, nodes: Nodes, gain: Array, n_members: int, n_leaves: int) -> Nodes:
    """Prune each tree to the `n_leaves` that growing the best leaf first would give.

    gain: [node], and -1 in a leaf. The roots come first. The older leaf wins a tie.
    """
    xp = engine.xp
    splits = nodes.splits
    number = engine.arange(gain.shape[0])
    first_leaf = engine.arange(n_members)
    reached = first_leaf[:, None]  # [member, node] in the order in which they became leaves
    waiting = engine.lookup(gain, reached)
    for _ in range(min(n_leaves - 1, gain.shape[0] // 2)):
        width = reached.shape[1]
        place = xp.argmax(waiting, axis=1)
        node = engine.lookup(reached, first_leaf * width + place)[:, None]
        can_split = xp.max(waiting, axis=1, keepdims=True) >= 0.0
        children = xp.where(can_split, engine.lookup(splits.left, node) + engine.arange(2), node)
        waiting = xp.where(engine.arange(width) == place[:, None], -1.0, waiting)
        waiting = xp.concat(
            [waiting, xp.where(can_split, engine.lookup(gain, children), -1.0)], axis=1
        )
        reached = xp.concat([reached, children], axis=1)

    is_kept = engine.contains(xp.sort(engine.flat(reached), stable=False), number)
    stays_split = engine.lookup(is_kept, splits.left)
    splits = splits._replace(
        left=xp.where(stays_split, splits.left, number),
        threshold=xp.where(stays_split, splits.threshold, xp.nan),
        missing_right=splits.missing_right & stays_split,
        direction=xp.where(stays_split[:, None], splits.direction, 0.0),
    )
    return nodes._replace(splits=splits, tree=xp.where(is_kept, nodes.tree, -1))
