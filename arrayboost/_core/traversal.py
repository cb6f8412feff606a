"""Sending rows down fitted trees."""

from typing import NamedTuple

from .engine import Array, Engine
from .feature_matrix import Compact
from .projections import project, project_all

_FIRST_LOOK = 6  # steps; a round with fixed shapes takes no more


class Splits(NamedTuple):
    """Trees as flat arrays. A leaf is its own left child, and its NaN threshold sends all left."""

    left: Array  # [node] int64; the right child is the next node
    feature: Array  # [node] int64
    threshold: Array  # [node] float64
    missing_right: Array  # [node] bool
    direction: Array  # [node, feature] float64; no features unless the trees are oblique


def descend(
    engine: Engine,
    splits: Splits,
    depth: int,
    roots: Array,
    X: Array,
    has_missing: bool = True,
    is_captured: bool = False,
) -> Array:
    """The leaf that each row reaches in each tree: [model, tree, row] int64.

    roots: [model, tree, 1 or row]. X: [1 or model, row, feature], contiguous, and from `scale_rows`
    if the trees are oblique. No tree is deeper than `depth`.
    is_captured: whether this may go into a CUDA graph, in which CuPy cannot multiply matrices.
    """
    xp = engine.xp
    n_tables, n_rows, n_features = X.shape
    shape = (*roots.shape[:2], n_rows)
    if splits.direction.shape[1] and roots.shape[2] == 1 and depth and not is_captured:
        roots, depth = _past_oblique_roots(engine, splits, roots, X), depth - 1
        if depth == 0:
            return roots
    row = xp.reshape(engine.arange(n_tables * n_rows), (n_tables, 1, n_rows))
    is_plain = not (splits.direction.shape[1] or isinstance(X, Compact))
    row = row * n_features if is_plain else row  # the first cell, where that saves a pass a step
    node, row = (engine.flat(xp.broadcast_to(x, shape)) for x in (roots, row))

    def values(node: Array, row: Array) -> Array:
        if is_plain:
            return engine.floats(engine.lookup(X, row + engine.lookup(splits.feature, node)))
        if isinstance(X, Compact):
            return X.read(row, engine.lookup(splits.feature, node))
        return project(engine, xp.reshape(X, (-1, n_features)), row, splits.direction, node)

    # Most rows reach a leaf long before the deepest one does, and are then set aside.
    set_aside = []
    for step in range(1, depth + 1):
        value = values(node, row)
        goes_right = value >= engine.lookup(splits.threshold, node)
        if has_missing:
            goes_right = goes_right | (xp.isnan(value) & engine.lookup(splits.missing_right, node))
        before, node = node, engine.lookup(splits.left, node) + engine.flags(goes_right)
        if _FIRST_LOOK <= step < depth and step % 2 == 0 and engine.tuning.may_read:
            moved = node != before
            if (n_moved := int(xp.count_nonzero(moved))) == 0:
                break
            if 2 * n_moved <= node.shape[0]:
                set_aside.append((node, moved))
                rest = engine.true_positions(moved)
                node, row = engine.lookup(node, rest), engine.lookup(row, rest)
    for leaves, moved in reversed(set_aside):
        node = engine.put_back(leaves, moved, node)
    return xp.reshape(node, shape)


def _past_oblique_roots(engine: Engine, splits: Splits, roots: Array, X: Array) -> Array:
    """Take the first step, on which all of a tree's rows share a direction, by one product."""
    xp = engine.xp
    directions = xp.take(splits.direction, engine.flat(roots), axis=0)
    value = project_all(engine, X, xp.reshape(directions, (*roots.shape[:2], -1)))
    goes_right = value >= engine.lookup(splits.threshold, roots)
    return engine.lookup(splits.left, roots) + engine.flags(goes_right)
