"""Growing a round's trees a level at a time, with the rows of each node kept together.

The level that is being split is the frontier. Its rows are listed node by node, and a row's index
in that list is its position. Finished leaves drop out with their rows.
"""

from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from ..engine import Array, Engine
from ..learners.growth import Growth, NodeKeys, with_splits
from ..learners.learner import Channels, Nodes, Settings
from ..learners.pruning import LeafBudget
from ..splits.criteria import NodeStatistics
from ..traversal import Splits
from .level import Level
from .node_statistics import LevelRows, of_nodes, summarise
from .partition import (
    Children,
    children_of,
    only_open,
    side_of_missing,
    thresholds_between,
    with_missing_rows,
)
from .splitter import Frontier, Move, Splitter


class _LevelSplits(NamedTuple):
    """The splits of a level's open nodes, and the children that they make."""

    splits: Splits  # whose children are numbered on from the next level's first node
    is_split: Array  # [node] bool
    gain: Array | None  # [node]
    children: Children


@dataclass(frozen=True)
class Grower:
    """Grows one round's trees, a level at a time."""

    engine: Engine
    settings: Settings
    splitter: Splitter
    has_missing: bool
    n_oblique: int  # the count of features in an oblique direction, or 0 for axis splits
    signs: Array | None  # [feature] any monotonic constraints
    is_sorted: bool  # each node's rows are in order of target

    def grow(self, frontier: Frontier, channels: Channels) -> tuple[Nodes, int]:
        """Grow a tree from each root. Returns the trees, and the depth of the deepest.

        channels: the weight and target at each of the roots' positions.
        """
        engine, xp = self.engine, self.engine.xp
        settings = self.settings
        weight, target, damping = channels
        budget = self._leaf_budget(frontier)
        within_budget = None
        move = Move(None, None)
        levels: list[Nodes] = []
        gains: list[Array] = []
        n_nodes = 0

        for depth in count():
            # Every node of the level starts as a leaf.
            nodes, rows = summarise(
                engine, settings.criterion, frontier.segments, weight, target, self.is_sorted
            )
            if depth == 0:
                growth = Growth(engine, settings, nodes, damping, self.signs)
            leaves = growth.as_leaves(
                nodes, frontier.member, frontier.in_use, depth, n_nodes, self.n_oblique
            )
            levels.append(leaves)
            gains.append(xp.full_like(leaves.weight, -1.0))
            n_nodes += frontier.member.shape[0]
            if depth == settings.max_depth:
                break

            # The nodes that may not be split drop out with their rows, unless shapes are fixed.
            is_open: Array = growth.is_open(nodes, frontier.member, frontier.in_use)
            if within_budget is not None:
                is_open = is_open & within_budget
            keeps_all = engine.tuning.fixed_shapes or bool(xp.all(is_open))
            if keeps_all:
                frontier = frontier._replace(in_use=is_open)
            elif xp.any(is_open):
                kept = only_open(engine, frontier, is_open, move)
                frontier, move = kept.frontier, kept.move
                nodes = of_nodes(engine, nodes, kept.node)
                rows = rows.at(engine, kept.position)
                if budget is not None:
                    budget.only(kept.node)
            else:
                break

            found = self._split(growth, frontier, nodes, rows, move, n_nodes)
            if found is None:
                break
            if budget is not None:
                gain = xp.where(found.is_split, found.gain, -1.0)
                within_budget = budget.children(gain, frontier.member)

            # The leaves that were split become parents, and their children are the next level.
            if not keeps_all:
                found = _among_all(engine, found, is_open)
            levels[-1] = with_splits(engine, leaves, found.splits, found.is_split)
            if found.gain is not None:
                gains[-1] = xp.where(found.is_split, found.gain, -1.0)
            frontier, order, move = found.children
            weight, target = (engine.lookup(x, order) for x in (rows.weight, rows.target))
        return growth.trees(levels, gains), len(levels) - 1

    def _leaf_budget(self, roots: Frontier) -> LeafBudget | None:
        """Make the budget that skips nodes which `max_leaf_nodes` would prune anyway.

        There is none with fixed shapes, under which no node can drop out.
        """
        n_leaves = self.settings.max_leaf_nodes
        if n_leaves is None or self.engine.tuning.fixed_shapes:
            return None
        return LeafBudget(self.engine, n_leaves, roots.member.shape[0])

    def _split(
        self,
        growth: Growth,
        frontier: Frontier,
        nodes: NodeStatistics,
        rows: LevelRows,
        move: Move,
        first_child: int,
    ) -> _LevelSplits | None:
        """Split a level's open nodes at their best cuts. None means that no node has a cut."""
        engine = self.engine
        keys = NodeKeys.of(self.engine, self.settings, frontier.random_key)
        chooser = growth.chooser(nodes, frontier.member, keys.ties)
        criterion = self.settings.criterion
        level = Level(chooser, frontier.segments, rows.target, rows.channels(engine, criterion))
        found = self.splitter.best_cuts(frontier, level, move, keys.draws)
        if found is None:
            return None
        cuts = found.cuts
        is_split, gain = growth.splits(chooser, cuts.best, nodes, frontier.member, frontier.in_use)

        missing = side_of_missing(engine, level, found, self.has_missing)
        del level  # to free its channels, which have an element for every row
        is_alone = missing.is_alone if self.has_missing else None
        goes_right = found.is_past
        if self.has_missing:
            goes_right = with_missing_rows(engine, frontier.segments, found, missing)
        children = children_of(engine, frontier, goes_right, is_split, keys.children)

        value = engine.lookup(found.value, children.order)
        threshold = thresholds_between(engine, children.frontier.segments, value, is_alone)
        left = first_child + 2 * engine.arange(is_split.shape[0])
        splits = Splits(left, cuts.feature, threshold, missing.goes_right, found.direction)
        return _LevelSplits(splits, is_split, gain, children)


def _among_all(engine: Engine, cuts: _LevelSplits, is_open: Array) -> _LevelSplits:
    """Widen the open nodes' splits to the whole level, in which the other nodes are not split."""
    open_index = (engine.running_sum(engine.ints(is_open)) - 1) * engine.flags(is_open)

    def placed(x: Array | None) -> Array:
        return x if x is None else engine.xp.take(x, open_index, axis=0)

    splits = Splits(*map(placed, cuts.splits))
    is_split = is_open & placed(cuts.is_split)
    return cuts._replace(splits=splits, is_split=is_split, gain=placed(cuts.gain))
