"""Sending rows down fitted trees."""

from typing import NamedTuple

from .engine import Array, Engine
from .projections import project

_STEPS_BETWEEN_LOOKS = 6


class Splits(NamedTuple):
    """Trees as flat arrays. A leaf is its own left child, and its NaN threshold sends all left."""

    left: Array  # [node] int64; the right child is the next node
    feature: Array  # [node] int64
    threshold: Array  # [node] float64
    missing_right: Array  # [node] bool
    direction: Array  # [node, feature] float64; no features unless the trees are oblique


def descend(engine: Engine, splits: Splits, depth: int, roots: Array, X: Array) -> Array:
    """The leaf that each row reaches in each tree: [model, tree, row] int64.

    roots: [model, tree]. X: [1 or model, row, feature], from `scale_rows` if the trees are oblique.
    No tree is deeper than `depth`.
    """
    xp = engine.xp
    n_sources, n_rows, n_features = X.shape
    shape = (*roots.shape, n_rows)
    row = xp.reshape(engine.arange(n_sources * n_rows), (n_sources, 1, n_rows))
    node, row = (engine.flat(xp.broadcast_to(x, shape)) for x in (roots[..., None], row))
    table = xp.reshape(X, (-1, n_features))
    return xp.reshape(_walk(engine, splits, depth, node, table, row), shape)


def _walk(
    engine: Engine, splits: Splits, depth: int, node: Array, table: Array, row: Array
) -> Array:
    xp = engine.xp
    first_cell = row * table.shape[1]
    for step in range(1, depth + 1):
        if splits.direction.shape[1]:
            value = project(engine, table, row, splits.direction, node)
        else:
            cell = first_cell + engine.lookup(splits.feature, node)
            value = engine.floats(engine.lookup(table, cell))
        goes_right = value >= engine.lookup(splits.threshold, node)
        goes_right = goes_right | (xp.isnan(value) & engine.lookup(splits.missing_right, node))
        node = engine.lookup(splits.left, node) + engine.flags(goes_right)

        if step % _STEPS_BETWEEN_LOOKS == 0 and step < depth:
            # Most rows reach a leaf long before the deepest one does. Go on with the rest alone.
            moving = engine.lookup(splits.left, node) != node
            if 2 * int(xp.count_nonzero(moving)) <= node.shape[0]:
                rest = engine.true_positions(moving)
                if rest.shape[0] == 0:
                    break
                ends = _walk(
                    engine,
                    splits,
                    depth - step,
                    engine.lookup(node, rest),
                    table,
                    engine.lookup(row, rest),
                )
                return engine.put_back(node, moving, ends)
    return node
