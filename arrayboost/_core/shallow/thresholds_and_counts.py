"""What a fitted tree holds that no later round depends on: thresholds, and counts of rows.

To measure a tree is to work these out. That is done afterwards, for many rounds' trees at once,
with each tree treated as a member of its own.
"""

from typing import NamedTuple

from ..engine import Array, Engine
from ..feature_matrix import read_anywhere
from ..sorted_columns import MISSING, Columns
from ..traversal import Splits
from .node_rows import CodedSplits, Paths


class NodeMeasures(NamedTuple):
    """How a level's rows divide at its splits, and the nearest values on either side of a split.

    Every field is [node]. Across partitions the last two combine by maximum, and the others add up.
    """

    n_right: Array  # the count of live rows that go right
    input_right: Array  # the input weight that goes right
    n_missing: Array  # the count of live rows that are NaN in the node's feature
    input_missing: Array  # the input weight of the rows that are NaN there
    highest_left: Array  # the highest value of a live row on the left
    minus_lowest_right: Array  # the lowest on the right, negated


def measured(
    engine: Engine,
    columns: Columns,
    cuts: list[CodedSplits],
    live: Array | None,
    input_weights: Array,
) -> list[NodeMeasures]:
    """Send the rows down some grown trees again, and take each level's `NodeMeasures`.

    live, input_weights: [member or 1, row]. `live` is None if every row is live.
    """
    xp = engine.xp
    n_trees = cuts[0].column.shape[0]
    n_rows = columns.X.shape[1]

    def of_tile(tile: slice) -> list[NodeMeasures]:
        def of_trees(x: Array | None) -> Array:
            return x if x is None else engine.flat(xp.reshape(x, (-1, n_trees))[:, tile])

        def of_members(x: Array | None) -> Array:
            if x is None or x.shape[0] == 1:
                return x
            return xp.take(x, engine.arange(n_trees)[tile] % x.shape[0], axis=0)

        own = [CodedSplits(*map(of_trees, cut)) for cut in cuts]
        return _measured(engine, columns, own, of_members(live), of_members(input_weights))

    def joined(tiles: tuple[Array, ...], n_places: int) -> Array:
        return engine.flat(engine.join((xp.reshape(x, (n_places, -1)) for x in tiles), axis=1))

    by_tile = engine.map(of_tile, engine.tiles(n_trees, n_rows << (len(cuts) - 1)))
    return [
        NodeMeasures(*(joined(field, 1 << depth) for field in zip(*level, strict=True)))
        for depth, level in enumerate(zip(*by_tile, strict=True))
    ]


def _measured(
    engine: Engine,
    columns: Columns,
    cuts: list[CodedSplits],
    live: Array | None,
    input_weights: Array,
) -> list[NodeMeasures]:
    """Do what `measured` does, for as many trees as fit in a tile."""
    xp = engine.xp
    n_rows = columns.X.shape[1]
    paths = Paths(cuts[0].column.shape[0])
    found = []

    def count_and_weigh(mask: Array) -> list[Array]:
        own = xp.reshape(mask, (-1, paths.n_members, n_rows))
        count = xp.count_nonzero(own if live is None else own & live, axis=2)
        return [
            engine.flat(count),
            engine.flat(engine.flagged_sum(input_weights, engine.flags(own))),
        ]

    for cut in cuts:
        goes_right = paths.own(engine, cut.goes_right(engine, columns))
        missing = [xp.zeros_like(cut.column)] * 2
        if columns.has_missing:
            is_missing = xp.take(columns.code, cut.column, axis=0) == MISSING
            missing = count_and_weigh(paths.own(engine, is_missing))
        nearest = _nearest(engine, columns, cut, paths, live)
        found.append(NodeMeasures(*count_and_weigh(goes_right), *missing, *nearest))
        paths = paths.below(engine, goes_right)
    return found


def routed(
    engine: Engine, X: Array, levels: list[Splits], input_weights: Array
) -> tuple[Paths, list[Array]]:
    """Send every row down by the thresholds, and weigh those that go right on each level.

    A row that is out of bag may lie between the two nearest rows that the tree was fitted to. Only
    the threshold can tell that row's side, and its code cannot.
    """
    xp = engine.xp
    n_tables, n_rows, _ = X.shape
    n_trees = levels[0].feature.shape[0]
    found = []
    paths = Paths(n_trees)
    table = engine.arange(n_trees)[:, None] % n_tables
    for splits in levels:
        node = (
            engine.arange(n_trees)[:, None]
            if paths.place is None
            else engine.ints(paths.nodes(engine))
        )
        feature, threshold, missing_right = (engine.lookup(x, node) for x in splits[1:4])
        value = read_anywhere(engine, X, table, engine.arange(n_rows)[None, :], feature)
        turns = (value >= threshold) | (xp.isnan(value) & missing_right)
        own = turns[None, ...] if paths.place is None else paths.holds(engine) & turns
        found.append(engine.flat(engine.flagged_sum(input_weights, engine.flags(own))))
        paths = paths.below(engine, xp.reshape(own, (-1, n_rows)))
    return paths, found


def _nearest(
    engine: Engine, columns: Columns, cut: CodedSplits, paths: Paths, live: Array | None
) -> list[Array]:
    """Find the two values that each node's threshold will lie between.

    They are the highest on the left, and minus the lowest on the right, or -inf if there is none.
    """
    xp = engine.xp
    _, n_rows, n_features = columns.X.shape
    below = cut.position
    above = cut.position + 1
    if paths.place is not None or live is not None:
        # The rows next to the cut may be dead or in other nodes, so find the node's own nearest.
        shape = (paths.n_places, paths.n_members, n_rows)
        is_own = live if paths.place is None else paths.holds(engine)
        is_own = is_own if paths.place is None or live is None else is_own & live
        rows = xp.take(columns.order, cut.column, axis=0)[:, :-1]
        rows = rows + (engine.arange(rows.shape[0]) * n_rows)[:, None]
        is_own = engine.lookup(xp.broadcast_to(is_own, shape), rows)  # now by position
        position = columns.position[0, :, :-1]
        is_left = position <= xp.astype(cut.position, position.dtype)[:, None]
        below = engine.ints(xp.max((position + 1) * engine.flags(is_own & is_left), axis=1)) - 1
        is_right = is_own & ~is_left
        above = xp.where(xp.any(is_right, axis=1), engine.first(is_right), n_rows)

    def value_at(position: Array, sign: float) -> Array:
        exists = (position >= 0) & (position < n_rows)
        row = engine.lookup(
            columns.order, cut.column * (n_rows + 1) + position * engine.flags(exists)
        )
        cell = cut.column // n_features, engine.ints(row), cut.column % n_features
        value = read_anywhere(engine, columns.X, *cell)
        return xp.where(exists & ~xp.isnan(value), value * sign, -xp.inf)

    return [value_at(below, 1.0), value_at(above, -1.0)]
