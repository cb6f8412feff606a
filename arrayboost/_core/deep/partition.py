"""Parting a level's rows among the children, and dropping those of finished leaves."""

from ..engine import Array, Engine
from ..segments import Segments
from ..splits.chooser import place_missing, threshold_between
from .prefix_sums import Level
from .splitter import Frontier, LevelCuts, Move


def sides_of(
    engine: Engine, level: Level, found: LevelCuts, has_missing: bool
) -> tuple[Array, Array, Array | None]:
    """Whether each node's NaN goes right, which positions do, and whether NaN is alone."""
    xp, nodes, past = engine.xp, level.segments, found.is_past
    weight, whole = level.channels[0], level.chooser.total[0, :]
    right = nodes.sum(weight * engine.flags(past))
    if not has_missing:
        never = right < 0
        return place_missing(engine, never, never, ~never, whole - right, right)[0], past, None
    is_missing = xp.isnan(found.value)
    missing = nodes.sum(weight * engine.flags(is_missing))
    parts_values = (right > 0) & (right + missing < whole)
    missing_right, is_alone = place_missing(
        engine, found.missing_right, missing > 0, parts_values, whole - right, right
    )
    past = past | (nodes.spread(is_alone) & ~is_missing)
    return missing_right, past | (is_missing & nodes.spread(missing_right)), is_alone


def children_of(
    engine: Engine, frontier: Frontier, goes_right: Array, is_found: Array, random_key: Array
) -> tuple[Array, Frontier, Move]:
    """The next level, and where its rows were. key: [child]."""
    xp, n_parents, flags = engine.xp, is_found.shape[0], engine.ints(goes_right)
    order = engine.left_then_right(~goes_right, goes_right)
    n_right = engine.running_sum(flags)
    n_left = goes_right.shape[0] - n_right[-1:]
    if_left = engine.arange(order.shape[0]) - n_right
    position = if_left + (n_right + (n_left - 1) - if_left) * flags
    node = engine.lookup(frontier.segments.node + flags * n_parents, order)
    member, in_use = (xp.concat([x, x]) for x in (frontier.member, is_found))
    segments = Segments.of(engine, node, 2 * n_parents)
    children = Frontier(segments, engine.lookup(frontier.row, order), member, random_key, in_use)
    return order, children, Move(position, n_left)


def thresholds_between(
    engine: Engine, children: Segments, value: Array, is_alone: Array | None
) -> Array:
    """Each parent's threshold, between its left child's highest value and its right's lowest."""
    xp, n_parents = engine.xp, children.start.shape[0] // 2
    value = value * engine.floats(1 - 2 * engine.flags(children.node >= n_parents))
    if is_alone is not None:
        value = xp.where(xp.isnan(value), -xp.inf, value)
    nearest = children.max(value[None, :])[0, :]
    return threshold_between(engine, nearest[:n_parents], -nearest[n_parents:], is_alone)


def narrowed(
    engine: Engine, frontier: Frontier, is_open: Array, move: Move
) -> tuple[Array, Array, Frontier, Move]:
    """Drop the finished nodes and their rows. The kept nodes and positions are returned first."""
    xp, nodes = engine.xp, frontier.segments
    child = engine.true_positions(is_open)
    kept, segments = nodes.only(child)
    frontier = Frontier(
        segments,
        engine.lookup(frontier.row, kept),
        *(engine.lookup(x, child) for x in (frontier.member, frontier.random_key, is_open)),
    )
    # A finished node's rows go past the end.
    shift = xp.where(
        is_open, engine.running_sum(nodes.size * engine.flags(is_open)) - nodes.stop, kept.shape[0]
    )
    position = engine.arange(nodes.node.shape[0]) + nodes.spread(shift)
    if move.position is None:
        return child, kept, frontier, Move(position, None)
    n_left = xp.searchsorted(kept, move.n_left)
    return child, kept, frontier, Move(engine.lookup(position, move.position), n_left)
