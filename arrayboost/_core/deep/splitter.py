"""What a growing tree asks of a search."""

from typing import NamedTuple, Protocol

from ..engine import Array, Engine
from ..learners.learner import Settings, Task
from ..segments import Segments
from .candidates import BestCuts
from .prefix_sums import Level


class Frontier(NamedTuple):
    """One level's nodes: the left children, then the right ones."""

    segments: Segments
    row: Array  # [position] int64: member * n_rows + row, by any class within a node
    member: Array  # [node] int64
    random_key: (
        Array  # [node] int64, from the path to the node; kept up only if draws or ties read it
    )
    in_use: Array  # [node] bool: false below a node that did not split


class Move(NamedTuple):
    """How rows move from one level's open nodes to the next's. None leaves them as they are."""

    position: Array | None  # [position before] afterwards; past the end if it has dropped out
    n_left: Array | None  # [1] the positions in left children. None at the roots


class LevelCuts(NamedTuple):
    """Each node's best cut. Where `best` is 0 there is none, and the rest is arbitrary."""

    best: Array  # [node]
    feature: Array  # [node] int64
    direction: Array | None  # [node, feature] float64
    missing_right: Array  # [node] bool
    value: Array  # [position] float64: of the feature, or along the direction
    is_past: Array  # [position] bool: the value is present, and right of the cut


class Splitter(Protocol):
    """Finds the cuts of one round's trees. It is called once a level, from the roots down.

    draw_key: [node] what each draws its features or directions from.
    """

    def for_a_round(self) -> "Splitter":
        """A splitter that holds nothing of any earlier round."""

    def best_cuts(
        self, frontier: Frontier, level: Level, move: Move, draw_key: Array
    ) -> LevelCuts | None: ...


class DeepTable(Protocol):
    """X, readied for one kind of splitter."""

    @property
    def X(self) -> Array:
        """The [table, row, feature] values that thresholds are compared with."""

    @property
    def has_missing(self) -> bool: ...

    def splitter(self, engine: Engine, settings: Settings, task: Task, row: Array) -> Splitter:
        """The splitter for a task. row: [position] the roots' rows."""


def rows_in_x(frontier: Frontier, X: Array, n_members: int) -> Array:
    """Each position's row in X, counting on through its tables."""
    if X.shape[0] == n_members:
        return frontier.row
    return frontier.row - frontier.segments.spread(frontier.member * X.shape[1])


def is_past(engine: Engine, nodes: Segments, cuts: BestCuts, nearest: Array, value: Array) -> Array:
    """Whether each position's value is right of its node's cut.

    nearest: [node] the value at the end of each winning prefix.
    """
    just_above = engine.xp.nextafter(nearest, engine.xp.full_like(nearest, engine.xp.inf))
    return value >= nodes.spread(engine.xp.where(cuts.is_falling, nearest, just_above))
