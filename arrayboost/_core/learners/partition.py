"""Parting a level's rows among the children, and dropping those of finished leaves."""

from ..engine import Array, Engine
from ..random_bits import derive
from ..search.chooser import right_is_heavier
from ..search.columns import midpoint
from ..search.prefixes import Level
from ..segments import Segments
from .splitter import Found, Frontier, Move
from .summaries import Summary


def sides_of(
    engine: Engine, level: Level, found: Found, has_missing: bool
) -> tuple[Array, Array, Array | None]:
    """[node] whether NaN goes right; [position] which rows do; [node] whether NaN is alone."""
    xp, nodes, past = engine.xp, level.segments, found.is_past
    weight, whole = level.channels[0], level.total[0, :]
    right = nodes.sum(weight * engine.flags(past))
    heavier = right_is_heavier(whole - right, right)
    if not has_missing:
        return heavier, past, None
    is_missing = xp.isnan(found.value)
    missing = nodes.sum(weight * engine.flags(is_missing))
    is_alone = (right == 0) | (right + missing == whole)
    missing_right = xp.where(missing > 0, found.missing_right, heavier) & ~is_alone
    past = past | (nodes.spread(is_alone) & ~is_missing)
    return missing_right, past | (is_missing & nodes.spread(missing_right)), is_alone


def children_of(
    engine: Engine, frontier: Frontier, goes_right: Array, is_found: Array, draws: bool
) -> tuple[Array, Frontier, Move]:
    """The next level, and where its rows were."""
    xp, n_parents, flags = engine.xp, is_found.shape[0], engine.ints(goes_right)
    order = engine.left_then_right(~goes_right, goes_right)
    n_right = engine.running_sum(flags)
    n_left = goes_right.shape[0] - n_right[-1:]
    if_left = engine.arange(order.shape[0]) - n_right
    position = if_left + (n_right + (n_left - 1) - if_left) * flags
    node = engine.lookup(frontier.segments.node + flags * n_parents, order)
    member, key, in_use = (xp.concat([x, x]) for x in (frontier.member, frontier.key, is_found))
    if draws:
        key = derive(key, engine.arange(2 * n_parents) // n_parents)
    segments = Segments.of(engine, node, 2 * n_parents)
    children = Frontier(segments, engine.lookup(frontier.row, order), member, key, in_use)
    return order, children, Move(position, n_left, None)


def thresholds_between(
    engine: Engine, children: Segments, value: Array, is_alone: Array | None
) -> Array:
    """[parent] between the highest of its left child's [position] values and its right's lowest."""
    xp, n_parents = engine.xp, children.start.shape[0] // 2
    value = value * engine.floats(1 - 2 * engine.flags(children.node >= n_parents))
    if is_alone is not None:
        value = xp.where(xp.isnan(value), -xp.inf, value)
    nearest = children.max(value[None, :])[0, :]
    threshold = midpoint(engine, nearest[:n_parents], -nearest[n_parents:])
    return threshold if is_alone is None else xp.where(is_alone, -xp.inf, threshold)


def narrowed(
    engine: Engine, frontier: Frontier, summary: Summary, is_open: Array, move: Move
) -> tuple[Array | None, Frontier, Summary, Move]:
    """Drop the finished nodes and their rows, if shapes may change. First: the positions kept."""
    xp, nodes = engine.xp, frontier.segments
    if engine.tuning.fixed_shapes or bool(xp.all(is_open)):
        return None, frontier._replace(in_use=is_open), summary, move
    child, is_kept = engine.true_positions(is_open), nodes.spread(is_open)
    kept, size = engine.true_positions(is_kept), engine.lookup(nodes.size, child)
    stop = engine.running_sum(size)
    frontier = Frontier(
        Segments(engine, xp.repeat(engine.arange(child.shape[0]), size), stop - size, stop),
        engine.lookup(frontier.row, kept),
        *(engine.lookup(x, child) for x in (frontier.member, frontier.key, is_open)),
    )
    summary = summary._replace(
        target=engine.lookup(summary.target, kept),
        weight=engine.lookup(summary.weight, kept),
        total=xp.take(summary.total, child, axis=1),
        radius=None if summary.radius is None else engine.lookup(summary.radius, child),
    )
    # A finished node's rows go past the end.
    shift = xp.where(
        is_open, engine.running_sum(nodes.size * engine.flags(is_open)) - nodes.stop, kept.shape[0]
    )
    position = engine.arange(is_kept.shape[0]) + nodes.spread(shift)
    if move.position is None:
        return kept, frontier, summary, Move(position, None, child)
    n_left = xp.searchsorted(kept, move.n_left)
    return kept, frontier, summary, Move(engine.lookup(position, move.position), n_left, child)
