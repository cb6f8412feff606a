"""What the grower asks of a splitter, which is whatever finds a level's best cuts.

There are three splitters: `AxisSplitter` carries all the features down the tree, `DrawnSplitter`
lists a few drawn features on each level, and `ObliqueSplitter` cuts along directions.
"""

from typing import NamedTuple, Protocol

from ..engine import Array, Engine
from ..learners.learner import Settings, Task
from ..segments import Segments
from .candidates import BestCuts
from .level import Level


class Frontier(NamedTuple):
    """The level that is being split, with its rows listed node by node.

    All the left children come before all the right ones.
    """

    segments: Segments  # which positions are each node's
    row: Array  # [position] int64: member * n_rows + row. Any classes are in order within a node
    member: Array  # [node] int64
    random_key: Array  # [node] int64: a hash of the path to the node, if draws or ties read it
    in_use: Array  # [node] bool: false below a node that did not split


class Move(NamedTuple):
    """Where each row went between two levels, so that its entries can follow it.

    If `position` is None, no row has moved.
    """

    position: Array | None  # [old position] the new one; past the end if the row dropped out
    n_left: Array | None  # [1] the count of positions in left children. None at the roots


class LevelCuts(NamedTuple):
    """Each node's best cut, and where the level's rows lie in relation to it."""

    cuts: BestCuts
    direction: Array | None  # [node, feature] float64, if the splits are oblique
    value: Array  # [position] float64: the row's value in its node's feature, or direction
    is_past: Array  # [position] bool: the value is not NaN, and lies right of the cut


class Splitter(Protocol):
    """Finds the cuts of one round's trees. It is called once a level, from the roots down."""

    def for_a_round(self) -> "Splitter":
        """Return a splitter to start a round with, free of any earlier round's state."""

    def best_cuts(
        self, frontier: Frontier, level: Level, move: Move, draw_key: Array
    ) -> LevelCuts | None:
        """Find each node's best cut, or return None if no node has a cut.

        move: how the rows came here from the level above.
        draw_key: [node] the random key that a node draws its features or directions from.
        """


class DeepTable(Protocol):
    """A table that has been readied, once for all rounds, for one kind of splitter."""

    @property
    def X(self) -> Array:
        """The [table, row, feature] values that thresholds are compared with."""

    @property
    def has_missing(self) -> bool: ...

    def splitter(self, engine: Engine, settings: Settings, task: Task, row: Array) -> Splitter:
        """Make the splitter for a task. row: [position] the roots' rows."""


def rows_in_x(frontier: Frontier, X: Array, n_members: int) -> Array:
    """Turn the frontier's rows into X's, which differ if the members share one table."""
    if X.shape[0] == n_members:
        return frontier.row
    return frontier.row - frontier.segments.spread(frontier.member * X.shape[1])


def is_past(engine: Engine, nodes: Segments, cuts: BestCuts, nearest: Array, value: Array) -> Array:
    """Tell which rows lie right of their node's cut, from their values.

    nearest: [node] the last value in the winning prefix, which is the nearest to the cut.
    """
    # A falling prefix is the right side, last value and all. Otherwise that side starts above it.
    just_above = engine.xp.nextafter(nearest, engine.xp.full_like(nearest, engine.xp.inf))
    return value >= nodes.spread(engine.xp.where(cuts.is_falling, nearest, just_above))
