"""Sharing a prediction out among the features on each row's path."""

from typing import NamedTuple

from ..engine import Array, Engine


class PathChanges(NamedTuple):
    """The step into each node from its parent. A root is its own parent, and changes nothing."""

    parent: Array  # [node] int64
    change: Array  # [node, output] how the expected output moves, in whole numbers held in float64
    column: Array  # [node] int64: whose doing that is, under an axis split
    column_shares: Array | None  # [node, column] float64, under an oblique one


def attribute(
    engine: Engine, changes: PathChanges, leaf: Array, depth: int, n_columns: int
) -> Array:
    """The [row, column, output] contributions, found by climbing from [tree, row] leaves.

    Only whole numbers under 2^53 are added up, so the order of additions cannot matter.
    """
    xp = engine.xp
    n_trees, n_rows = leaf.shape
    node = engine.flat(xp.matrix_transpose(leaf))
    total = engine.full((n_rows, n_columns, changes.change.shape[1]), 0.0, xp.float64)
    for _ in range(depth):
        change = xp.reshape(xp.take(changes.change, node, axis=0), (n_rows, n_trees, -1))
        if changes.column_shares is None:
            column = xp.reshape(engine.lookup(changes.column, node), (n_rows, 1, n_trees))
            total = total + engine.floats(column == engine.arange(n_columns)[:, None]) @ change
        else:
            shares = xp.reshape(xp.take(changes.column_shares, node, axis=0), (n_rows, n_trees, -1))
            parts = (xp.floor(shares * x[..., None] + 0.5) for x in xp.unstack(change, axis=2))
            total = total + xp.stack([xp.sum(part, axis=1) for part in parts], axis=2)
        node = engine.lookup(changes.parent, node)
    return total
