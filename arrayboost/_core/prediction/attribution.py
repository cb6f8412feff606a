"""Sharing a prediction out among the features on each row's path."""

from typing import NamedTuple

from ..engine import Array, Engine


class Steps(NamedTuple):
    """The step into each node from its parent. A root is its own parent, and changes nothing."""

    parent: Array  # [node] int64
    change: Array  # [node, output] float64: how the expected output moves
    column: Array  # [node] int64: whose doing that is, under an axis split
    column_shares: Array | None  # [node, column] float64, under an oblique one


def attribute(engine: Engine, steps: Steps, leaf: Array, depth: int, n_columns: int) -> Array:
    """[row, column, output] from [tree, row] leaves, by climbing to the roots."""
    xp = engine.xp
    n_trees, n_rows = leaf.shape
    node = engine.flat(xp.matrix_transpose(leaf))
    total = engine.full((n_rows, n_columns, steps.change.shape[1]), 0.0, xp.float64)
    for _ in range(depth):
        if steps.column_shares is None:
            column = engine.lookup(steps.column, node)
            shares = engine.floats(column[:, None] == engine.arange(n_columns)[None, :])
        else:
            shares = xp.take(steps.column_shares, node, axis=0)
        change = xp.reshape(xp.take(steps.change, node, axis=0), (n_rows, n_trees, -1))
        total = total + xp.matrix_transpose(xp.reshape(shares, (n_rows, n_trees, -1))) @ change
        node = engine.lookup(steps.parent, node)
    return total
