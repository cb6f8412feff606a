"""Stumps and shallow trees as a weak learner, over rows that lie here or in many partitions.

A round does only what the next round depends on. The fitted form is worked out afterwards.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from ..engine import Array, Engine
from ..learners.feature_draws import Draws
from ..learners.growth import Growth, numbers_within, with_splits
from ..learners.learner import (
    Channels,
    Damping,
    Nodes,
    Predictions,
    Settings,
    as_fitted,
    join_rounds,
)
from ..sampling import marked
from ..sorted_columns import MISSING
from ..splits.chooser import Chooser, place_missing, threshold_between
from ..splits.criteria import NodeStatistics
from ..traversal import Splits
from .cut_sums import BestCuts, LevelQuery
from .node_rows import CodedSplits
from .thresholds_and_counts import NodeMeasures


class RoundRows(Protocol):
    """One round's rows, on their way down the trees."""

    def statistics(self, is_last: bool) -> NodeStatistics:
        """What the nodes of the level that they have reached come to."""

    def best_cuts(self, query: LevelQuery) -> BestCuts: ...

    def descend(self, choice: BestCuts, is_split: Array) -> CodedSplits:
        """Go on to the next level."""

    def leaves(self) -> Array:
        """Each row's node on the last level, as [member, row]."""


class TrainingRows(Protocol):
    """The training rows, for all rounds."""

    @property
    def has_out_of_bag(self) -> bool:
        """Whether some rows have an input weight, but are not fitted to."""

    def with_live(self, live: Array) -> "TrainingRows":
        """The same table with these live rows. It is this one, if they are its own."""

    def rows(self, channels: Channels) -> RoundRows: ...

    def totals(self) -> tuple[Array, Array]:
        """Each member's count of live rows, and its input weight of all rows."""

    def measure(self, cuts: list[CodedSplits]) -> list[NodeMeasures]:
        """The measures of each level of some rounds' trees, which go by round, then by member."""

    def route(self, levels: list[Splits]) -> tuple[Array, list[Array]]:
        """Each row's leaf by one round's thresholds, and each level's `input_right`."""


class _Decided(NamedTuple):
    """What was decided for a level's nodes."""

    cut: CodedSplits
    is_split: Array  # [node] bool
    gain: Array | None  # [node]


class _Grown(NamedTuple):
    """Some trees, as a round leaves them. Every array's last axis is a level's nodes."""

    statistics: list[NodeStatistics]  # for each level
    decided: list[_Decided]  # for each but the last
    damping: Damping | None


@dataclass(frozen=True)
class ShallowLearner:
    """The `Learner` that grows its trees by the shallow search."""

    engine: Engine
    settings: Settings
    table: TrainingRows
    n_features: int
    members: list[Array]  # for each level, [node] whose each is
    signs: Array | None
    bags: Array | None  # [member, draw] the features that each may use, unless all

    @classmethod
    def of(
        cls,
        engine: Engine,
        settings: Settings,
        table: TrainingRows,
        shape: tuple[int, int],
        signs: Array | None,
        bags: Array | None = None,
    ) -> "ShallowLearner":
        """A learner over the table. `shape` has the numbers of members and of features."""
        assert settings.max_depth is not None
        return cls(
            engine,
            settings,
            table,
            shape[1],
            _members(engine, shape[0], settings.max_depth),
            signs,
            bags,
        )

    @property
    def is_random(self) -> bool:
        return self.settings.is_random

    def fit(self, channels: Channels, live: Array, key: Array) -> Predictions:
        engine, table, depth = self.engine, self.table.with_live(live), len(self.members) - 1
        rows = table.rows(channels)
        nodes = rows.statistics(is_last=False)
        growth = Growth(engine, self.settings, nodes, channels.damping, self.signs)
        grown, member, in_use = _Grown([nodes], [], channels.damping), None, None
        for level in range(1, depth + 1):
            is_open, keys = growth.is_open(nodes, member, in_use), growth.keys(key)
            chooser = growth.chooser(nodes, member, keys)
            choice = rows.best_cuts(
                self._query(chooser, is_open, self.members[level - 1], keys.draws)
            )
            is_split, gain = growth.splits(chooser, choice.best, nodes, member, is_open)
            grown.decided.append(_Decided(rows.descend(choice, is_split), is_split, gain))
            nodes, member = rows.statistics(is_last=level == depth), self.members[level]
            grown.statistics.append(nodes)
            if level < depth:
                in_use, key = engine.xp.concat([is_split, is_split]), keys.children

        if table.has_out_of_bag:
            leaves, trees = self._measured(table, growth, grown, self.members)
            return Predictions(leaves, self._outputs(trees), member, trees)
        if self.settings.max_leaf_nodes is None and self.signs is None:
            return Predictions(rows.leaves(), growth.outputs(nodes, member, depth), member, grown)
        # A pruned or bounded leaf's output depends on the rest of its tree.
        splits = [_unmeasured(engine, x.cut, self.n_features) for x in grown.decided]
        trees = growth.trees(*_levels(growth, grown, self.members, splits))
        return Predictions(rows.leaves(), self._outputs(trees), member, grown)

    def collect(self, records: list[Any]) -> Nodes:
        engine, n_members = self.engine, self.members[0].shape[0]
        if isinstance(records[0], Nodes):
            trees = join_rounds(engine, records, n_members)
        else:
            grown = _side_by_side(engine, records, n_members)
            growth = Growth(engine, self.settings, grown.statistics[0], grown.damping, self.signs)
            members = _members(engine, len(records) * n_members, len(grown.decided))
            trees = self._measured(self.table, growth, grown, members)[1]
        return as_fitted(engine, self.settings.criterion, trees)

    def _query(
        self, chooser: Chooser, is_open: Array | None, member: Array, key: Array
    ) -> LevelQuery:
        engine, n_drawn, n_features = self.engine, self.settings.max_features, self.n_features
        bags = None if self.bags is None else engine.xp.take(self.bags, member, axis=0)
        in_bag = None if bags is None else marked(engine, bags, n_features)
        draws = None if n_drawn is None else Draws.of(engine, key, n_drawn, n_features, bags)
        return LevelQuery(chooser, is_open, in_bag, draws, n_features)

    def _measured(
        self, table: TrainingRows, growth: Growth, grown: _Grown, members: list[Array]
    ) -> tuple[Array | None, Nodes]:
        """The finished trees and, if some rows are out of bag, every row's leaf."""
        engine, xp, leaves = self.engine, self.engine.xp, None
        measures, splits = table.measure([x.cut for x in grown.decided]), []
        for (cut, _, _), found, children in zip(
            grown.decided, measures, grown.statistics[1:], strict=True
        ):
            left, right = xp.unstack(xp.reshape(children.total[0, :], (2, -1)))
            plain = _unmeasured(engine, cut, self.n_features)
            missing = place_missing(
                engine, plain.missing_right, found.n_missing > 0, cut.code != MISSING, left, right
            )
            nearest = found.highest_left, -found.minus_lowest_right
            threshold = threshold_between(engine, *nearest, missing.is_alone)
            splits.append(plain._replace(threshold=threshold, missing_right=missing.goes_right))
        levels, gains = _levels(growth, grown, members, splits)
        input_right = [found.input_right for found in measures]
        if table.has_out_of_bag:
            leaves, input_right = table.route([level.splits for level in levels[:-1]])

        count, weight = (engine.lookup(x, members[0] % x.shape[0]) for x in table.totals())
        for depth, level in enumerate(levels):
            levels[depth] = level._replace(n_samples=count, input_weight=weight)
            if depth < len(measures):
                count = xp.concat([count - measures[depth].n_right, measures[depth].n_right])
                weight = xp.concat([weight - input_right[depth], input_right[depth]])
        if len(measures) == 1:
            levels[0] = levels[0]._replace(input_missing=measures[0].input_missing)
        return leaves, growth.trees(levels, gains)

    def _outputs(self, trees: Nodes) -> Array:
        """What each node of the last level predicts, or else its nearest ancestor in use."""
        engine, xp = self.engine, self.engine.xp
        first = self.members[0].shape[0]
        output = trees.output[:first]
        for depth, member in enumerate(self.members[1:], 1):
            number = first + numbers_within(engine, member.shape[0], depth)
            in_use = engine.lookup(trees.tree, number) >= 0
            output = xp.where(
                in_use, engine.lookup(trees.output, number), xp.concat([output, output])
            )
            first += member.shape[0]
        return engine.ints(output) if self.settings.gives_labels else output


def _members(engine: Engine, n_members: int, depth: int) -> list[Array]:
    return [engine.arange(n_members << level) % n_members for level in range(depth + 1)]


def _unmeasured(engine: Engine, cut: CodedSplits, n_features: int) -> Splits:
    """A level's splits, with no children yet. A threshold only tells whether NaN is alone."""
    xp = engine.xp
    threshold = xp.where(cut.code == MISSING, -xp.inf, engine.floats(cut.column))
    missing_right = cut.column < 0 if cut.missing_right is None else cut.missing_right
    return Splits(None, cut.column % n_features, threshold, missing_right, None)


def _levels(
    growth: Growth, grown: _Grown, members: list[Array], splits: list[Splits]
) -> tuple[list[Nodes], list[Array]]:
    """Each level's nodes and their gains, as `Growth.trees` takes them."""
    engine, xp = growth.engine, growth.engine.xp
    levels, gains, in_use, first = [], [], members[0] >= 0, 0
    for depth, (nodes, member) in enumerate(zip(grown.statistics, members, strict=True)):
        level = growth.as_leaves(nodes, member, in_use, depth, first)
        gain, first = xp.full_like(level.weight, -1.0), first + member.shape[0]
        if depth < len(splits):
            _, is_split, gained = grown.decided[depth]
            own = splits[depth]._replace(left=first + 2 * engine.arange(member.shape[0]))
            level, in_use = (
                with_splits(engine, level, own, is_split),
                xp.concat([is_split, is_split]),
            )
            gain = gain if gained is None else xp.where(is_split, gained, gain)
        levels.append(level)
        gains.append(gain)
    return levels, gains


def _side_by_side(engine: Engine, rounds: list[Any], n_members: int) -> Any:
    """Some rounds' records, or like fields of them, as one whose members are all their trees."""
    first, xp = rounds[0], engine.xp
    if first is None or len(rounds) == 1:
        return first
    if isinstance(first, tuple | list):
        fields = [_side_by_side(engine, list(x), n_members) for x in zip(*rounds, strict=True)]
        return fields if isinstance(first, list) else type(first)(*fields)
    leading = first.shape[:-1]
    by_round = xp.reshape(
        xp.concat(rounds, axis=len(leading)),
        (-1, len(rounds), first.shape[-1] // n_members, n_members),
    )
    return xp.reshape(xp.permute_dims(by_round, (0, 2, 1, 3)), (*leading, -1))
