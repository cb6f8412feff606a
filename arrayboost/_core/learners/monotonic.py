"""Monotonic constraints on finished trees.

The search puts each constrained split's two children in order, but their descendants could still
cross. So the value midway between the children bounds everything below them, from opposite sides.
"""

from ..engine import Array, Engine
from ..weights import TIE_BITS
from .learner import Nodes, Settings


def bounded(engine: Engine, settings: Settings, nodes: Nodes, signs: Array, depth: int) -> Nodes:
    """Clip each node's prediction so that the whole tree keeps to its monotonic constraints.

    signs: [feature] 1 if the prediction may only rise with the feature, -1 if only fall, or 0.
    """
    xp = engine.xp
    splits = nodes.splits
    # Where leaves give labels, the constraint is on the share of class 1.
    prediction = nodes.value[:, 1] if settings.gives_labels else nodes.output
    # A leaf has no constraint, and nor does a split that only parts NaN from the rest.
    sign = engine.lookup(signs, splits.feature) * engine.flags(splits.threshold > -xp.inf)
    in_bounds = _within_bounds(engine, prediction, splits.left, sign, depth)
    if settings.leaf_score is not None:
        return nodes._replace(output=in_bounds)
    if not settings.gives_labels:
        return nodes._replace(output=in_bounds, value=in_bounds[:, None])
    is_moved = in_bounds != prediction
    label = engine.floats(in_bounds > 0.5 + 2.0 ** -(TIE_BITS + 1))
    return nodes._replace(
        # The search has already put a stump's two labels in order.
        output=nodes.output if settings.max_depth == 1 else xp.where(is_moved, label, nodes.output),
        value=xp.where(
            is_moved[:, None], xp.stack([1.0 - in_bounds, in_bounds], axis=1), nodes.value
        ),
    )


def _within_bounds(engine: Engine, said: Array, left: Array, sign: Array, depth: int) -> Array:
    """Pass the bounds down the trees, and clip each node's prediction to that node's bounds.

    All are [node]. said: the prediction. left: the index of the left child. sign: the constraint on
    the feature that the node splits on.
    """
    xp = engine.xp
    index = engine.arange(said.shape[0])
    n_nodes = said.shape[0]
    is_split = left != index
    # Nodes record only their left child, so find a node's parent by searching the left children.
    first_child, parent = engine.sorted_by(xp.where(is_split, left, n_nodes + 2), index)
    place = xp.searchsorted(first_child, index - 1) % n_nodes
    side = index - engine.lookup(first_child, place)  # 0 for a left child, and 1 for a right child
    is_child = (side == 0) | (side == 1)
    parent = engine.lookup(parent, place)
    # This is 1 for the child that must be the higher of the two, -1 for the lower, or else 0.
    way = engine.lookup(sign, parent) * (2 * side - 1) * engine.flags(is_child)
    children = [engine.lookup(said, left + engine.flags(is_split) * step) for step in (0, 1)]

    low = xp.full_like(said, -xp.inf)
    high = xp.full_like(said, xp.inf)
    # Each pass settles the bounds of one more level.
    for _ in range(depth):
        one, other = (xp.minimum(xp.maximum(x, low), high) for x in children)
        middle = engine.lookup(one * 0.5 + other * 0.5, parent)
        low = xp.where(way > 0, middle, xp.where(is_child, engine.lookup(low, parent), low))
        high = xp.where(way < 0, middle, xp.where(is_child, engine.lookup(high, parent), high))
    return xp.where(said < low, low, xp.where(said > high, high, said))
