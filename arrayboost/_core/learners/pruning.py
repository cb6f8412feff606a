"""`max_leaf_nodes`: keeping the splits that growing the best leaf first would have made."""

from dataclasses import dataclass

from ..engine import Array, Engine
from .learner import Nodes


@dataclass
class LeafBudget:
    """Spares the search of nodes that `max_leaf_nodes` would prune anyway.

    `best_first` can make a split only after the splits above it. So splits are made in falling
    order of their priority, which is the least gain on the path from the root down to and including
    the split. Only a tree's first `n_leaves - 1` splits are kept.
    """

    engine: Engine
    n_leaves: int
    n_members: int
    above: Array = None  # [node] the priority of each node's parent on this level. None at roots
    leaders: tuple[Array, Array] | None = None  # the priority and member of every split so far

    def children(self, gain: Array, member: Array) -> Array:
        """Record a level's splits, and say which of their children are still worth searching.

        gain, member: [node] of the parents. A parent that was not split has a gain of -1.
        """
        engine, xp = self.engine, self.engine.xp
        priority = gain if self.above is None else xp.minimum(gain, self.above)
        self.above = xp.concat([priority, priority])
        found = (priority, member)
        if self.leaders is not None:
            found = tuple(map(xp.concat, zip(self.leaders, found, strict=True)))
        # Sort the splits by member, and within a member by falling priority.
        order = xp.argsort(-found[0], stable=False)
        order = engine.lookup(
            order, engine.order_of(engine.lookup(found[1], order), self.n_members)
        )
        priorities, whose = engine.lookup(found[0], order), engine.lookup(found[1], order)
        self.leaders = priorities, whose
        # No child's priority is above its parent's, so the parent must reach the last split kept.
        last = xp.searchsorted(whose, member) + (self.n_leaves - 2)
        is_full = last < xp.searchsorted(whose, member, side="right")
        may_split = ~is_full | (priority >= engine.lookup(priorities, last * engine.flags(is_full)))
        return xp.concat([may_split, may_split])

    def only(self, nodes: Array) -> None:
        """Narrow the level to the nodes at these indices, since the others are not searched."""
        self.above = self.above if self.above is None else self.engine.lookup(self.above, nodes)


def best_first(engine: Engine, nodes: Nodes, gain: Array, n_members: int, n_leaves: int) -> Nodes:
    """Prune each tree to the `n_leaves` that growing the best leaf first would give.

    gain: [node], and -1 in a leaf. The roots are the first nodes. Of leaves with equal gains, the
    one that was reached first is split.
    """
    xp = engine.xp
    splits = nodes.splits
    index = engine.arange(gain.shape[0])
    root = engine.arange(n_members)
    reached = root[:, None]  # [member, node] in the order in which they became leaves
    waiting = engine.lookup(gain, reached)  # the gains of those nodes, or -1 once they are split
    for _ in range(min(n_leaves - 1, gain.shape[0] // 2)):
        width = reached.shape[1]
        place = xp.argmax(waiting, axis=1)
        node = engine.lookup(reached, root * width + place)[:, None]
        can_split = xp.max(waiting, axis=1, keepdims=True) >= 0.0
        # A tree with nothing left to split repeats a node, so that all the lists stay one length.
        children = xp.where(can_split, engine.lookup(splits.left, node) + engine.arange(2), node)
        waiting = xp.where(engine.arange(width) == place[:, None], -1.0, waiting)
        waiting = xp.concat(
            [waiting, xp.where(can_split, engine.lookup(gain, children), -1.0)], axis=1
        )
        reached = xp.concat([reached, children], axis=1)

    is_kept = engine.contains(xp.sort(engine.flat(reached), stable=False), index)
    stays_split = engine.lookup(is_kept, splits.left)
    splits = splits._replace(
        left=xp.where(stays_split, splits.left, index),
        threshold=xp.where(stays_split, splits.threshold, xp.nan),
        missing_right=splits.missing_right & stays_split,
        direction=xp.where(stays_split[:, None], splits.direction, 0.0),
    )
    return nodes._replace(splits=splits, tree=xp.where(is_kept, nodes.tree, -1))
