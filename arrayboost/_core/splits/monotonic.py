"""Monotonic constraints on finished trees.

The search puts each constrained split's two children in order, but their descendants could still
cross. So the value midway between the children bounds everything below them, from opposite sides.
"""

from ..engine import Array, Engine
from ..learners.learner import Nodes, Settings
from ..weights import TIE_BITS


def bounded(engine: Engine, settings: Settings, nodes: Nodes, signs: Array, depth: int) -> Nodes:
    """Clip each node's prediction so that the whole tree keeps to its monotonic constraints."""
    xp = engine.xp
    splits = nodes.splits
    said = nodes.value[:, 1] if settings.gives_labels else nodes.output
    sign = engine.lookup(signs, splits.feature) * engine.flags(splits.threshold > -xp.inf)
    kept = _within_bounds(engine, said, splits.left, sign, depth)
    if settings.leaf_score is not None:
        return nodes._replace(output=kept)
    if not settings.gives_labels:
        return nodes._replace(output=kept, value=kept[:, None])
    is_moved = kept != said
    label = engine.floats(kept > 0.5 + 2.0 ** -(TIE_BITS + 1))
    return nodes._replace(
        output=nodes.output if settings.max_depth == 1 else xp.where(is_moved, label, nodes.output),
        value=xp.where(is_moved[:, None], xp.stack([1.0 - kept, kept], axis=1), nodes.value),
    )


def _within_bounds(engine: Engine, said: Array, left: Array, sign: Array, depth: int) -> Array:
    """Pass the bounds down the trees, and clip each node's prediction to its own.

    said, left, sign: [node] its prediction, its left child, and the constraint on its feature.
    """
    xp = engine.xp
    number = engine.arange(said.shape[0])
    n_nodes = said.shape[0]
    is_split = left != number
    first_child, parent = engine.sorted_by(xp.where(is_split, left, n_nodes + 2), number)
    place = xp.searchsorted(first_child, number - 1) % n_nodes
    side = number - engine.lookup(first_child, place)
    is_child = (side == 0) | (side == 1)
    parent = engine.lookup(parent, place)
    way = engine.lookup(sign, parent) * (2 * side - 1) * engine.flags(is_child)  # 1: the higher one
    children = [engine.lookup(said, left + engine.flags(is_split) * step) for step in (0, 1)]

    low = xp.full_like(said, -xp.inf)
    high = xp.full_like(said, xp.inf)
    for _ in range(depth):
        one, other = (xp.minimum(xp.maximum(x, low), high) for x in children)
        middle = engine.lookup(one * 0.5 + other * 0.5, parent)
        low = xp.where(way > 0, middle, xp.where(is_child, engine.lookup(low, parent), low))
        high = xp.where(way < 0, middle, xp.where(is_child, engine.lookup(high, parent), high))
    return xp.where(said < low, low, xp.where(said > high, high, said))
