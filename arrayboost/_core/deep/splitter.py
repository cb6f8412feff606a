"""What the grower asks of a splitter, which is whatever finds a level's best cuts.

There are three: for axis splits on all the features, on a few drawn ones, and for oblique splits.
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

    segments: Segments
    row: Array  # [position] int64: member * n_rows + row, by any class within a node
    member: Array  # [node] int64
    random_key: (
        Array  # [node] int64, from the path to the node; kept up only if draws or ties read it
    )
    in_use: Array  # [node] bool: false below a node that did not split


class Move(NamedTuple):
    """Where each row went between two levels, so that its entries can follow it.

    None leaves them as they are.
    """

    position: Array | None  # [position before] afterwards; past the end if it has dropped out
    n_left: Array | None  # [1] the positions in left children. None at the roots


class LevelCuts(NamedTuple):
    """Each node's best cut, and where the level's rows lie in relation to it."""

    cuts: BestCuts
    direction: Array | None  # [node, feature] float64
    value: Array  # [position] float64: of the feature, or along the direction
    is_past: Array  # [position] bool: the value is present, and right of the cut


class Splitter(Protocol):
    """Finds the cuts of one round's trees. It is called once a level, from the roots down.

    draw_key: [node] what each draws its features or directions from.
    """

    def for_a_round(self) -> "Splitter":
        """Return a splitter to start a round with, free of any earlier round's state."""

    def best_cuts(
        self, frontier: Frontier, level: Level, move: Move, draw_key: Array
    ) -> LevelCuts | None: ...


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

    nearest: [node] the value at the end of each winning prefix.
    """
    just_above = engine.xp.nextafter(nearest, engine.xp.full_like(nearest, engine.xp.inf))
    return value >= nodes.spread(engine.xp.where(cuts.is_falling, nearest, just_above))
