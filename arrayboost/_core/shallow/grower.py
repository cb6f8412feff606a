"""Growing a round's stumps or shallow trees, a level at a time, for all members together.

The grower makes the decisions. It reaches the rows only through `TrainingRows` and `RoundRows`, so
they may lie here or on Dask's workers. A round does only what the next round depends on. The trees
are measured afterwards, for many rounds at once: that is, given thresholds and counts of rows.

A row's input weight is the weight that it had before any boosting or bagging.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

from ..engine import Array, Engine
from ..learners.feature_draws import Draws
from ..learners.growth import Growth, NodeKeys, numbers_within, with_splits
from ..learners.learner import (
    Channels,
    Damping,
    Nodes,
    Predictions,
    Settings,
    as_fitted,
    join_rounds,
    of_round,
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
    """The training rows during one round, which go down the trees a level at a time."""

    def statistics(self, is_last: bool) -> NodeStatistics:
        """Add up the rows of each node on the current level.

        is_last: whether this is the level of the leaves, which will not be searched.
        """

    def best_cuts(self, query: LevelQuery) -> BestCuts:
        """Find the best cut of each node on the current level. Call `statistics` first."""

    def descend(self, choice: BestCuts, is_split: Array) -> CodedSplits:
        """Send the rows down to the next level, and return the splits that sent them."""

    def leaves(self) -> Array:
        """Each row's node on the last level, as [member, row]."""


class TrainingRows(Protocol):
    """The training rows as they stay from round to round, wherever they lie."""

    @property
    def has_out_of_bag(self) -> bool:
        """Whether some rows have an input weight, but are not fitted to."""

    def with_live(self, live: Array) -> "TrainingRows":
        """The same rows, with this mask of which are live. It is `self` if the mask is its own."""

    def rows(self, channels: Channels) -> RoundRows:
        """Start a round with these weights and targets, and with every row at its root."""

    def totals(self) -> tuple[Array, Array]:
        """What each member's root holds: the count of live rows, and all the input weight."""

    def measure(self, cuts: list[CodedSplits]) -> list[NodeMeasures]:
        """Count the rows at some trees' splits, and find the values that thresholds lie between.

        `cuts` and the result have an item for each level. The trees go by round, then by member.
        """

    def route(self, levels: list[Splits]) -> tuple[Array, list[Array]]:
        """Send every row down one round's trees by their thresholds, even if it is out of bag.

        Returns each row's leaf, and the input weight that goes right on each level.
        """


class _Decided(NamedTuple):
    """Which of a level's nodes were split, where, and for what gain."""

    splits: CodedSplits
    is_split: Array  # [node] bool
    gain: Array | None  # [node], or None if no setting reads it


class _Grown(NamedTuple):
    """A round's trees, before they have thresholds and counts of rows.

    Every array's last axis is a level's nodes.
    """

    statistics: list[NodeStatistics]  # for each level
    decided: list[_Decided]  # for each level but the last
    damping: Damping | None


class LevelDraws(NamedTuple):
    """One level's random features and tie-breaks, as [round, node, ...] or for one round."""

    features: Array | None = None  # as in `Draws`, and so is the next
    start: Array | None = None
    tie_key: Array | None = None


@dataclass(frozen=True)
class ShallowLearner:
    """The `Learner` that grows its trees by the shallow search."""

    engine: Engine
    settings: Settings
    table: TrainingRows
    n_features: int
    members: list[Array]  # for each level, the member that each node belongs to, as [node]
    signs: Array | None  # [feature] the monotonic constraints, if there are any
    bags: Array | None  # [member, draw] the features that each member may use. None is all
    draws: list[LevelDraws] | None = None  # for each level that is searched, once it has keys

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
        """Make a learner over some rows. `shape` has the counts of members and of features."""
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

    def with_keys(self, keys: Array) -> "ShallowLearner":
        engine, xp, n_drawn = self.engine, self.engine.xp, self.settings.max_features
        n_rounds, n_members = keys.shape

        def by_round(x: Array) -> Array:
            by_place = xp.reshape(x, (-1, n_rounds, n_members, math.prod(x.shape[1:])))
            return xp.reshape(xp.permute_dims(by_place, (1, 0, 2, 3)), (n_rounds, -1, *x.shape[1:]))

        # All the rounds' trees draw as if they were members of one round.
        key, levels = engine.flat(keys), []
        for _ in self.members[1:]:
            key, draw_key, tie_key = NodeKeys.of(engine, self.settings, key)
            drawn = LevelDraws(tie_key=tie_key)
            if n_drawn is not None:
                bags = self._bags_of(engine.arange(draw_key.shape[0]) % n_members)
                drawn = LevelDraws(
                    *Draws.of(engine, draw_key, n_drawn, self.n_features, bags), tie_key
                )
            levels.append(LevelDraws._make(x if x is None else by_round(x) for x in drawn))
        return replace(self, draws=levels)

    def fit(self, channels: Channels, live: Array, index: Array) -> Predictions:
        assert self.draws is not None
        engine = self.engine
        depth = len(self.members) - 1
        table = self.table.with_live(live)
        rows = table.rows(channels)
        nodes = rows.statistics(is_last=False)
        growth = Growth(engine, self.settings, nodes, channels.damping, self.signs)
        grown = _Grown([nodes], [], channels.damping)

        # Every level has all its nodes, but a node is in use only if its parent was split.
        member = in_use = None  # at the roots, node i is member i's, and all are in use
        for level in range(1, depth + 1):
            is_open = growth.is_open(nodes, member, in_use)
            drawn = LevelDraws._make(
                x if x is None else of_round(engine, x, index) for x in self.draws[level - 1]
            )
            chooser = growth.chooser(nodes, member, drawn.tie_key)
            query = self._query(chooser, is_open, self.members[level - 1], drawn)
            cuts = rows.best_cuts(query)
            is_split, gain = growth.splits(chooser, cuts.best, nodes, member, is_open)
            grown.decided.append(_Decided(rows.descend(cuts, is_split), is_split, gain))

            nodes = rows.statistics(is_last=level == depth)
            grown.statistics.append(nodes)
            member = self.members[level]
            if level < depth:
                in_use = engine.xp.concat([is_split, is_split])

        if table.has_out_of_bag:  # only thresholds can place those rows, so measure the trees now
            trees, leaves = self._finished(table, growth, grown, self.members)
            return Predictions(leaves, self._outputs(trees), member, trees)
        if self.settings.max_leaf_nodes is None and self.signs is None:
            return Predictions(rows.leaves(), growth.outputs(nodes, member, depth), member, grown)
        # A pruned or bounded leaf's output depends on the rest of its tree.
        splits = [_unmeasured(engine, x.splits, self.n_features) for x in grown.decided]
        trees = growth.trees(*_levels(growth, grown, self.members, splits))
        return Predictions(rows.leaves(), self._outputs(trees), member, grown)

    def collect(self, records: list[Any]) -> Nodes:
        engine = self.engine
        n_members = self.members[0].shape[0]
        if isinstance(records[0], Nodes):  # `fit` has measured these already
            trees = join_rounds(engine, records, n_members)
        else:
            grown = _side_by_side(engine, records, n_members)
            growth = Growth(engine, self.settings, grown.statistics[0], grown.damping, self.signs)
            members = _members(engine, len(records) * n_members, len(grown.decided))
            trees, _ = self._finished(self.table, growth, grown, members)
        return as_fitted(engine, self.settings.criterion, trees)

    def _query(
        self, chooser: Chooser, is_open: Array | None, member: Array, drawn: LevelDraws
    ) -> LevelQuery:
        """Build a level's `LevelQuery`, with the features that each node may split on."""
        bags = self._bags_of(member)
        in_bag = None if bags is None else marked(self.engine, bags, self.n_features)
        draws = None if drawn.features is None else Draws(drawn.features, drawn.start)
        return LevelQuery(chooser, is_open, in_bag, draws, self.n_features)

    def _bags_of(self, member: Array) -> Array | None:
        return None if self.bags is None else self.engine.xp.take(self.bags, member, axis=0)

    def _finished(
        self, table: TrainingRows, growth: Growth, grown: _Grown, members: list[Array]
    ) -> tuple[Nodes, Array | None]:
        """Give grown trees their thresholds and counts of rows.

        If some rows are out of bag, every row is sent down by the thresholds, and the leaves that
        they reach are returned too. Otherwise the second result is None.
        """
        engine = self.engine
        measures = table.measure([x.splits for x in grown.decided])
        by_level = zip(grown.decided, measures, grown.statistics[1:], strict=True)
        splits = [
            _with_thresholds(engine, decided.splits, found, children, self.n_features)
            for decided, found, children in by_level
        ]
        levels, gains = _levels(growth, grown, members, splits)

        leaves = None
        input_right = [found.input_right for found in measures]
        if table.has_out_of_bag:
            leaves, input_right = table.route([level.splits for level in levels[:-1]])

        # A left child has what its parent has, less what goes right.
        count, weight = (engine.lookup(x, members[0] % x.shape[0]) for x in table.totals())
        for depth, level in enumerate(levels):
            levels[depth] = level._replace(n_samples=count, input_weight=weight)
            if depth < len(measures):
                count = engine.xp.concat([count - measures[depth].n_right, measures[depth].n_right])
                weight = engine.xp.concat([weight - input_right[depth], input_right[depth]])
        if len(measures) == 1:  # only a stump records the input weight of its NaN rows
            levels[0] = levels[0]._replace(input_missing=measures[0].input_missing)
        return growth.trees(levels, gains), leaves

    def _outputs(self, trees: Nodes) -> Array:
        """Find what each node of the last level predicts for its rows.

        Every row goes down to that level, even if its real leaf is higher up. A node below a real
        leaf is given that leaf's output.
        """
        engine, xp = self.engine, self.engine.xp
        first = self.members[0].shape[0]
        output = trees.output[:first]
        for depth, member in enumerate(self.members[1:], 1):
            index = first + numbers_within(engine, member.shape[0], depth)
            in_use = engine.lookup(trees.tree, index) >= 0
            output = xp.where(
                in_use, engine.lookup(trees.output, index), xp.concat([output, output])
            )
            first += member.shape[0]
        return engine.ints(output) if self.settings.gives_labels else output


def _members(engine: Engine, n_members: int, depth: int) -> list[Array]:
    """For each level, the member that each of its nodes belongs to."""
    return [engine.arange(n_members << level) % n_members for level in range(depth + 1)]


def _unmeasured(engine: Engine, cut: CodedSplits, n_features: int) -> Splits:
    """Make `Splits` for pruning and constraints, before the real thresholds are worked out.

    The splits have no children yet. A threshold is -inf if its split only parts NaN from the rest,
    and is otherwise an arbitrary finite value.
    """
    xp = engine.xp
    threshold = xp.where(cut.code == MISSING, -xp.inf, engine.floats(cut.column))
    # No column's index is negative, so the comparison just makes an array of False.
    missing_right = cut.column < 0 if cut.missing_right is None else cut.missing_right
    return Splits(None, cut.column % n_features, threshold, missing_right, None)


def _with_thresholds(
    engine: Engine,
    coded: CodedSplits,
    found: NodeMeasures,
    children: NodeStatistics,
    n_features: int,
) -> Splits:
    """Give a level's splits their thresholds and their side for NaN, but no children yet."""
    plain = _unmeasured(engine, coded, n_features)
    left, right = engine.xp.unstack(engine.xp.reshape(children.total[0, :], (2, -1)))
    saw_missing = found.n_missing > 0
    parts_values = coded.code != MISSING
    missing = place_missing(engine, plain.missing_right, saw_missing, parts_values, left, right)
    nearest = found.highest_left, -found.minus_lowest_right
    threshold = threshold_between(engine, *nearest, missing.is_alone)
    return plain._replace(threshold=threshold, missing_right=missing.goes_right)


def _levels(
    growth: Growth, grown: _Grown, members: list[Array], splits: list[Splits]
) -> tuple[list[Nodes], list[Array]]:
    """Turn a round's records into the nodes of each level, with their gains, for `Growth.trees`."""
    engine, xp = growth.engine, growth.engine.xp
    levels = []
    gains = []
    in_use = members[0] >= 0
    first = 0
    for depth, (nodes, member) in enumerate(zip(grown.statistics, members, strict=True)):
        level = growth.as_leaves(nodes, member, in_use, depth, first)
        gain = xp.full_like(level.weight, -1.0)
        first = first + member.shape[0]
        if depth < len(splits):
            _, is_split, gained = grown.decided[depth]
            own = splits[depth]._replace(left=first + 2 * engine.arange(member.shape[0]))
            level = with_splits(engine, level, own, is_split)
            in_use = xp.concat([is_split, is_split])
            gain = gain if gained is None else xp.where(is_split, gained, gain)
        levels.append(level)
        gains.append(gain)
    return levels, gains


def _side_by_side(engine: Engine, rounds: list[Any], n_members: int) -> Any:
    """Join many rounds' records into one, as if all their trees had been members of one round.

    It calls itself for each field of a record, until it reaches the arrays.
    """
    first = rounds[0]
    xp = engine.xp
    if first is None or len(rounds) == 1:
        return first
    if isinstance(first, tuple | list):
        fields = [_side_by_side(engine, list(x), n_members) for x in zip(*rounds, strict=True)]
        return fields if isinstance(first, list) else type(first)(*fields)
    leading = first.shape[:-1]
    # The nodes must go by their place in a tree first, and then by round and by member.
    by_round = xp.reshape(
        xp.concat(rounds, axis=len(leading)),
        (-1, len(rounds), first.shape[-1] // n_members, n_members),
    )
    return xp.reshape(xp.permute_dims(by_round, (0, 2, 1, 3)), (*leading, -1))
