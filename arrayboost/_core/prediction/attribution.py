"""Sharing a prediction out among the features on each row's path."""

from typing import NamedTuple

from ..engine import Array, Engine


class PathChanges(NamedTuple):
    """The step into each node from its parent. A root is its own parent, and changes nothing."""

    parent: Array  # [node] int64
    change: Array  # [node, output] the expected output's move, in int64 or, if oblique, float64
    column: Array  # [node] int64: whose doing that is, under an axis split
    column_shares: Array  # [node, column] float64, under an oblique one, or else None


def attribute(
    engine: Engine, changes: PathChanges, leaf: Array, depth: int, n_columns: int
) -> Array:
    """The [row, column, output] contributions, found by climbing from [tree, row] leaves.

    Only whole numbers under 2^53 are added up, so the order of additions cannot matter.
    """
    xp = engine.xp
    if changes.column_shares is not None:
        return _shared_out(engine, changes, leaf, depth)
    # List every step of every path as one integer: its row and column, and below those its node.
    n_rows, bits = leaf.shape[1], changes.parent.shape[0].bit_length()
    node, steps = engine.flat(leaf), []
    first_cell = engine.flat(xp.broadcast_to(engine.arange(n_rows) * n_columns, leaf.shape))
    for level in range(max(depth, 1)):
        if level:
            node = engine.lookup(changes.parent, node)
            below_root = engine.true_positions(engine.lookup(changes.parent, node) != node)
            node, first_cell = (engine.lookup(x, below_root) for x in (node, first_cell))
        steps.append(((first_cell + engine.lookup(changes.column, node)) << bits) + node)
    # In order, the steps of one row and column lie together, so one running sum adds them all up.
    in_order = xp.sort(engine.join(steps), stable=False)
    change = xp.take(changes.change, in_order & ((1 << bits) - 1), axis=0)
    running = xp.cumulative_sum(xp.concat([xp.zeros_like(change[:1, :]), change]), axis=0)
    starts = xp.searchsorted(in_order, engine.arange(n_rows * n_columns + 1) << bits)
    before = xp.take(running, starts, axis=0)
    return xp.reshape(engine.floats(before[1:, :] - before[:-1, :]), (n_rows, n_columns, -1))


def _shared_out(engine: Engine, changes: PathChanges, leaf: Array, depth: int) -> Array:
    """The [row, column, output] contributions of oblique trees, whose steps all columns share."""
    xp, (n_trees, n_rows) = engine.xp, leaf.shape
    node = engine.flat(xp.matrix_transpose(leaf))
    total = engine.full(
        (n_rows, changes.column_shares.shape[1], changes.change.shape[1]), 0.0, xp.float64
    )
    for _ in range(depth):
        change = xp.reshape(xp.take(changes.change, node, axis=0), (n_rows, n_trees, -1))
        shares = xp.reshape(xp.take(changes.column_shares, node, axis=0), (n_rows, n_trees, -1))
        parts = (xp.floor(shares * x[..., None] + 0.5) for x in xp.unstack(change, axis=2))
        total = total + xp.stack([xp.sum(part, axis=1) for part in parts], axis=2)
        node = engine.lookup(changes.parent, node)
    return total
