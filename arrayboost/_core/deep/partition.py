"""Parting a level's rows among the children, and dropping those of finished leaves."""

from typing import NamedTuple

from ..engine import Array, Engine
from ..segments import Segments
from ..splits.chooser import MissingSide, place_missing, threshold_between
from .level import Level
from .splitter import Frontier, LevelCuts, Move


def side_of_missing(
    engine: Engine, level: Level, found: LevelCuts, has_missing: bool
) -> MissingSide:
    """Where each node's split sends NaN, whether or not any of its training rows has one."""
    nodes = level.segments
    weight = level.channels[0]
    whole = level.chooser.total[0, :]
    right = nodes.sum(weight * engine.flags(found.is_past))
    if not has_missing:
        never = right < 0  # all false, since no weight is negative
        return place_missing(engine, never, never, ~never, whole - right, right)
    missing = nodes.sum(weight * engine.flags(engine.xp.isnan(found.value)))
    # A cut parts values if both its sides have some. Otherwise it only parts NaN from the rest.
    parts_values = (right > 0) & (right + missing < whole)
    chosen_right = found.cuts.missing_right
    return place_missing(engine, chosen_right, missing > 0, parts_values, whole - right, right)


def with_missing_rows(
    engine: Engine, nodes: Segments, found: LevelCuts, missing: MissingSide
) -> Array:
    """Whether each position's row goes right, once NaN has been given its side."""
    is_missing = engine.xp.isnan(found.value)
    # A split that has NaN alone on its left sends every other row right.
    is_past = found.is_past | (nodes.spread(missing.is_alone) & ~is_missing)
    return is_past | (is_missing & nodes.spread(missing.goes_right))


class Children(NamedTuple):
    """The next level, and how the rows came to their positions in it."""

    frontier: Frontier
    order: Array  # [new position] the old position of the row that is now there
    move: Move  # the inverse: the new position of each old one


def children_of(
    engine: Engine, frontier: Frontier, goes_right: Array, is_split: Array, random_key: Array
) -> Children:
    """Make the next level, by putting all the rows that go left before all that go right.

    goes_right: [position]. is_split: [node]. random_key: [child].
    """
    xp = engine.xp
    n_parents = is_split.shape[0]
    order = engine.left_then_right(~goes_right, goes_right)

    # A row's new position is the count of rows before it on its own side, plus `n_left` if that
    # side is the right.
    is_right = engine.ints(goes_right)
    n_right_so_far = engine.running_sum(is_right)
    n_left = goes_right.shape[0] - n_right_so_far[-1:]
    if_left = engine.arange(order.shape[0]) - n_right_so_far
    position = if_left + (n_right_so_far + (n_left - 1) - if_left) * is_right

    child = engine.lookup(frontier.segments.node + is_right * n_parents, order)
    segments = Segments.of(engine, child, 2 * n_parents)
    member, in_use = (xp.concat([x, x]) for x in (frontier.member, is_split))
    children = Frontier(segments, engine.lookup(frontier.row, order), member, random_key, in_use)
    return Children(children, order, Move(position, n_left))


def thresholds_between(
    engine: Engine, children: Segments, value: Array, is_alone: Array | None
) -> Array:
    """Put each split's threshold between its left child's highest value and its right's lowest.

    value: [position] among the children. is_alone: [parent] its split only parts NaN from the rest.
    """
    xp = engine.xp
    n_parents = children.start.shape[0] // 2
    # With the right children's values negated, one maximum finds both sides' nearest values.
    value = value * engine.floats(1 - 2 * engine.flags(children.node >= n_parents))
    if is_alone is not None:
        value = xp.where(xp.isnan(value), -xp.inf, value)
    nearest = children.max(value[None, :])[0, :]
    return threshold_between(engine, nearest[:n_parents], -nearest[n_parents:], is_alone)


class OpenNodes(NamedTuple):
    """What is left of a level without its finished leaves."""

    frontier: Frontier
    move: Move  # from the level above
    node: Array  # [open node] its index in the whole level
    position: Array  # [position] the position that the row had in the whole level


def only_open(engine: Engine, frontier: Frontier, is_open: Array, move: Move) -> OpenNodes:
    """Drop the nodes that will not be split, with their rows, so that they cost nothing more."""
    xp = engine.xp
    nodes = frontier.segments
    node = engine.true_positions(is_open)
    kept, segments = nodes.only(node)
    by_node = (engine.lookup(x, node) for x in (frontier.member, frontier.random_key, is_open))
    frontier = Frontier(segments, engine.lookup(frontier.row, kept), *by_node)

    # An open node's rows close up on those before them. A finished node's go past the end.
    new_stop = engine.running_sum(nodes.size * engine.flags(is_open))
    shift = xp.where(is_open, new_stop - nodes.stop, kept.shape[0])
    position = engine.arange(nodes.node.shape[0]) + nodes.spread(shift)
    if move.position is None:
        return OpenNodes(frontier, Move(position, None), node, kept)
    move = Move(engine.lookup(position, move.position), xp.searchsorted(kept, move.n_left))
    return OpenNodes(frontier, move, node, kept)
