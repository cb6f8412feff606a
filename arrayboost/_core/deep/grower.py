"""Growing trees whose rows move, so that each node's lie together and finished ones drop out."""

from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from ..engine import Array, Engine
from ..learners.growth import Growth, with_splits
from ..learners.learner import Channels, Nodes, Settings
from ..splits.criteria import NodeStatistics
from ..splits.pruning import LeafBudget
from ..traversal import Splits
from .node_statistics import LevelRows, of_nodes, summarise
from .partition import children_of, narrowed, sides_of, thresholds_between
from .prefix_sums import Level
from .splitter import Frontier, Move, Splitter


class _LevelSplits(NamedTuple):
    """The splits of a level's open nodes, and the children that they make."""

    splits: Splits  # numbered from the next level's first node
    is_split: Array  # [node] bool
    gain: Array | None  # [node]
    children: Frontier
    order: Array  # [position among the children] where its row was
    move: Move


@dataclass(frozen=True)
class Grower:
    """Grows one round's trees, a level at a time."""

    engine: Engine
    settings: Settings
    splitter: Splitter
    has_missing: bool
    n_oblique: int  # the features in a direction, or 0
    signs: Array | None  # [feature]
    is_sorted: bool  # each node's rows are in order of target

    def grow(self, frontier: Frontier, channels: Channels) -> tuple[Nodes, int]:
        """The trees and their depth, from the roots and their channels by position."""
        engine, settings, xp = self.engine, self.settings, self.engine.xp
        (weight, target, damping), levels, gains = channels, [], []
        n_nodes, move, budget, may_split = 0, Move(None, None), None, None
        if settings.max_leaf_nodes is not None and not engine.tuning.fixed_shapes:
            budget = LeafBudget(engine, settings.max_leaf_nodes, frontier.member.shape[0])
        for depth in count():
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
            is_open: Array = growth.is_open(nodes, frontier.member, frontier.in_use)
            is_open = is_open if may_split is None else is_open & may_split
            if keeps_all := engine.tuning.fixed_shapes or bool(xp.all(is_open)):
                frontier = frontier._replace(in_use=is_open)
            elif xp.any(is_open):
                node, position, frontier, move = narrowed(engine, frontier, is_open, move)
                nodes, rows = of_nodes(engine, nodes, node), rows.at(engine, position)
                if budget is not None:
                    budget.only(node)
            else:
                break
            if (cuts := self._cuts(growth, frontier, nodes, rows, move, n_nodes)) is None:
                break
            if budget is not None:
                may_split = budget.children(
                    xp.where(cuts.is_split, cuts.gain, -1.0), frontier.member
                )
            cuts = cuts if keeps_all else _among_all(engine, cuts, is_open)
            levels[-1] = with_splits(engine, leaves, cuts.splits, cuts.is_split)
            if cuts.gain is not None:
                gains[-1] = xp.where(cuts.is_split, cuts.gain, -1.0)
            frontier, move = cuts.children, cuts.move
            weight, target = (engine.lookup(x, cuts.order) for x in (rows.weight, rows.target))
        return growth.trees(levels, gains), len(levels) - 1

    def _cuts(
        self,
        growth: Growth,
        frontier: Frontier,
        nodes: NodeStatistics,
        rows: LevelRows,
        move: Move,
        first_child: int,
    ) -> _LevelSplits | None:
        engine, keys = self.engine, growth.keys(frontier.random_key)
        chooser = growth.chooser(nodes, frontier.member, keys)
        level = Level(
            chooser, frontier.segments, rows.target, rows.channels(engine, self.settings.criterion)
        )
        if (found := self.splitter.best_cuts(frontier, level, move, keys.draws)) is None:
            return None
        is_split, gain = growth.splits(chooser, found.best, nodes, frontier.member, frontier.in_use)
        missing_right, goes_right, is_alone = sides_of(engine, level, found, self.has_missing)
        del level  # its channels are as large as the rows
        order, children, move = children_of(engine, frontier, goes_right, is_split, keys.children)
        threshold = thresholds_between(
            engine, children.segments, engine.lookup(found.value, order), is_alone
        )
        left = first_child + 2 * engine.arange(is_split.shape[0])
        splits = Splits(left, found.feature, threshold, missing_right, found.direction)
        return _LevelSplits(splits, is_split, gain, children, order, move)


def _among_all(engine: Engine, cuts: _LevelSplits, is_open: Array) -> _LevelSplits:
    """The open nodes' splits and gains, moved to their places in the whole level."""
    place = (engine.running_sum(engine.ints(is_open)) - 1) * engine.flags(is_open)

    def placed(x: Array | None) -> Array:
        return x if x is None else engine.xp.take(x, place, axis=0)

    splits, is_split = Splits(*map(placed, cuts.splits)), is_open & placed(cuts.is_split)
    return cuts._replace(splits=splits, is_split=is_split, gain=placed(cuts.gain))
