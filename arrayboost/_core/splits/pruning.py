"""`max_leaf_nodes`: keeping the splits that growing the best leaf first would have made."""

from ..engine import Array, Engine
from ..learners.learner import Nodes


def best_first(engine: Engine, nodes: Nodes, gain: Array, n_members: int, n_leaves: int) -> Nodes:
    """gain: [node], and -1 in a leaf. The roots come first. The older leaf wins a tie."""
    xp, splits, number = engine.xp, nodes.splits, engine.arange(gain.shape[0])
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
