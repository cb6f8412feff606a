"""Greedy trees as a weak learner, grown a level at a time for all members together."""

from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from ..engine import Array, Engine
from ..random_bits import derive
from ..sampling import marked
from ..search.candidates import Candidates, Features, Projections, Rows
from ..search.columns import Columns
from ..search.criteria import at_least_one
from ..search.layout import Layout
from ..search.level_search import Level, search_level
from ..search.node_search import Winners, best_features, pays
from ..segments import Segments
from ..walk import Splits
from .learner import Channels, Nodes, Settings, Task, Verdicts, join_nodes, join_rounds, walked

DEEPEST_WITH_FIXED_SHAPES = 6  # a full level has 2^depth nodes, however few are in use


class _Frontier(NamedTuple):
    """One level's nodes. Within each, the rows are in order of their targets."""

    segments: Segments
    entry: Array  # [position] int64: member * n_rows + row
    member: Array  # [node] int64
    key: Array  # [node] int64, from the path to the node; read only by a random learner
    in_use: Array  # [node] bool: false below a node that did not split


class _Summary(NamedTuple):
    channels: list[Array]  # [position] int64 each
    total: Array  # [channel, node] int64
    value: Array  # [node, class] or [node, 1]
    impure: Array  # [node] bool


@dataclass(frozen=True)
class TreeLearner:
    engine: Engine
    settings: Settings
    task: Task
    X: Array  # [source, row, feature], scaled if the trees are oblique
    columns: Columns | None  # None if the trees are oblique
    layout: Layout | None  # for one member, if the stump search may choose the top features
    entry: Array  # [position] the live rows, by member and then by target
    listed: Array  # [candidate, member] the features that each member may use, or [candidate, 1]
    min_split: Array  # [member] int64: the fewest rows in a node that is split
    min_leaf: Array  # [member] int64

    @classmethod
    def prepare(
        cls,
        engine: Engine,
        settings: Settings,
        task: Task,
        X: Array,
        columns: Columns | None,
        layout: Layout | None,
    ) -> "TreeLearner":
        xp = engine.xp
        n_members, n_rows = task.live.shape
        by_target = xp.argsort(task.target, axis=1, stable=False)
        entry = engine.flat(by_target + (engine.arange(n_members) * n_rows)[:, None])
        entry = engine.lookup(entry, engine.true_positions(engine.lookup(task.live, entry)))
        listed = engine.arange(X.shape[2])[:, None]
        if task.features is not None:
            listed, layout = xp.matrix_transpose(task.features), None
        n_live = xp.count_nonzero(task.live, axis=1)

        def rows(least: int | float) -> Array:
            if isinstance(least, int):
                return xp.full_like(n_live, least)
            return engine.ints(xp.ceil(engine.floats(n_live) * least))

        min_leaf = rows(settings.min_samples_leaf)
        min_split = xp.maximum(rows(settings.min_samples_split), 2 * min_leaf)
        return cls(engine, settings, task, X, columns, layout, entry, listed, min_split, min_leaf)

    def fit(self, channels: Channels, live: Array, key: Array) -> Verdicts:
        engine, xp, (weights, target) = self.engine, self.engine.xp, channels
        if live is not self.task.live or target is not self.task.target:
            task = self.task._replace(target=target, live=live)
            anew = self.prepare(engine, self.settings, task, self.X, self.columns, self.layout)
            return anew.fit(channels, live, key)
        n_members, n_rows = weights.shape
        member = engine.arange(n_members)
        roots = Segments.of(engine, self.entry // n_rows, n_members)
        frontier: _Frontier | None = _Frontier(roots, self.entry, member, key, member >= 0)
        member_weight = engine.floats(xp.sum(weights, axis=1))

        levels, n_nodes = [], 0
        for depth in count():
            if frontier is None:
                break
            summary = self._summarise(frontier, weights)
            level = self._as_leaves(frontier, summary, member_weight, n_nodes)
            n_nodes += level.tree.shape[0]
            if depth == self.settings.max_depth:
                frontier = None
            else:
                splits, frontier = self._split(frontier, summary, weights, level.splits, n_nodes)
                level = level._replace(splits=splits)
            levels.append(level)

        nodes = join_nodes(engine, levels)
        verdicts = walked(engine, self.settings, nodes, member, len(levels) - 1, self.X)
        leaf, entry = engine.sorted_by(
            engine.flat(verdicts.leaf), engine.arange(n_members * n_rows)
        )
        held = Segments.of(engine, leaf, n_nodes).sum(engine.lookup(self.task.input_weights, entry))
        return verdicts._replace(record=nodes._replace(input_weight=held))

    def collect(self, records: list[Nodes]) -> Nodes:
        return join_rounds(self.engine, records, self.task.live.shape[0])

    def _summarise(self, frontier: _Frontier, weights: Array) -> _Summary:
        engine, criterion, xp = self.engine, self.settings.criterion, self.engine.xp
        segments = frontier.segments
        weight, target = (engine.lookup(x, frontier.entry) for x in (weights, self.task.target))
        lowest, highest = (
            segments.at(target, segments.start),
            segments.at(target, segments.stop - 1),
        )
        impure = (lowest != highest) & frontier.in_use
        if criterion.n_classes:
            channels = [weight, *xp.unstack(criterion.basis(engine, target)[1:, :] * weight)]
            total = xp.stack([segments.sum(channel) for channel in channels])
            return _Summary(channels, total, criterion.class_shares(engine, total), impure)

        # Each node maps its own targets onto [-1, 1], so that neither their scale, nor their
        # offset, nor an outlier in another node costs it any precision.
        centre = xp.where(lowest < highest, lowest * 0.5 + highest * 0.5, lowest) + 0.0
        radius = xp.maximum(highest - centre, centre - lowest)
        divisor = xp.where(radius > 0.0, radius, xp.inf)
        scaled = (target - segments.spread(centre)) / segments.spread(divisor)
        channels = [weight, engine.ints(engine.floats(weight) * scaled)]
        total = xp.stack([segments.sum(channel) for channel in channels])
        mean = engine.floats(total[1, :]) / engine.floats(at_least_one(engine, total[0, :]))
        return _Summary(channels, total, (centre + radius * mean)[:, None], impure)

    def _as_leaves(
        self, frontier: _Frontier, summary: _Summary, member_weight: Array, first: int
    ) -> Nodes:
        """The level as if none of it split. Its nodes are numbered from `first`."""
        engine, settings, xp = self.engine, self.settings, self.engine.xp
        n_nodes = frontier.member.shape[0]
        weight = engine.floats(summary.total[0, :]) / engine.lookup(member_weight, frontier.member)
        if settings.leaf_score is not None:
            output = settings.leaf_score(engine, summary.value, weight)
        elif settings.gives_labels:
            output = engine.floats(settings.criterion.majority(engine, summary.total))
        else:
            output = summary.value[:, 0]
        zeros = xp.zeros_like(frontier.member)
        splits = Splits(
            left=engine.arange(n_nodes) + first,
            feature=zeros,
            threshold=xp.full_like(weight, xp.nan),
            missing_right=zeros > 0,
            direction=engine.full(
                (n_nodes, 0 if self.columns else self.X.shape[2]), 0.0, xp.float64
            ),
        )
        tree = xp.where(frontier.in_use, frontier.member, -1)
        return Nodes(splits, tree, output, summary.value, weight, zeros)

    def _split(
        self,
        frontier: _Frontier,
        summary: _Summary,
        weights: Array,
        leaves: Splits,
        first_child: int,
    ) -> tuple[Splits, _Frontier | None]:
        """The level's splits, and the next level, whose nodes are numbered from `first_child`."""
        engine, settings, xp = self.engine, self.settings, self.engine.xp
        least_rows = engine.lookup(self.min_split, frontier.member)
        is_open = summary.impure & (frontier.segments.size >= least_rows)
        n_open = (
            is_open.shape[0] if keeps_shapes(engine, settings) else int(xp.count_nonzero(is_open))
        )
        if n_open == 0:
            return leaves, None
        narrows = n_open < is_open.shape[0]
        if narrows:
            frontier, summary = _keep_open(engine, frontier, summary, is_open)

        segments = frontier.segments
        level = Level(
            segments, summary.channels, summary.total, engine.lookup(self.min_leaf, frontier.member)
        )
        cuts = search_level(
            engine,
            settings.criterion,
            level,
            self._candidates(frontier),
            self._winners(frontier, weights),
        )
        found = cuts.found if narrows else cuts.found & is_open
        left = first_child + 2 * engine.arange(n_open)
        fields = [left, cuts.feature, cuts.threshold, cuts.missing_right, cuts.direction]
        splits_here = found
        if narrows:
            splits_here = engine.put_back(is_open, is_open, found)
            fields = [
                engine.put_back(old, is_open, new) for old, new in zip(leaves, fields, strict=True)
            ]
        splits = Splits(
            *(
                xp.where(splits_here if old.ndim == 1 else splits_here[:, None], new, old)
                for old, new in zip(leaves, fields, strict=True)
            )
        )

        child = 2 * segments.node + engine.flags(cuts.goes_right)
        child, position = engine.sorted_by(child, engine.arange(child.shape[0]))
        parent = engine.arange(2 * n_open) >> 1
        key = engine.lookup(frontier.key, parent)
        return splits, _Frontier(
            Segments.of(engine, child, 2 * n_open),
            entry=engine.lookup(frontier.entry, position),
            member=engine.lookup(frontier.member, parent),
            key=derive(key, engine.arange(2 * n_open) & 1) if settings.is_random else key,
            in_use=engine.lookup(found, parent),
        )

    def _winners(self, frontier: _Frontier, weights: Array) -> Winners | None:
        nodes, target = frontier.segments, self.task.target
        if self.columns is None or self.layout is None or not pays(nodes, weights.shape[1]):
            return None
        basis = self.settings.criterion.basis(self.engine, target)
        search = self.engine, self.columns, self.layout, self.settings.criterion
        return best_features(*search, nodes, frontier.entry, basis, weights)

    def _candidates(self, frontier: _Frontier) -> Candidates:
        engine, settings, xp = self.engine, self.settings, self.engine.xp
        n_sources, n_rows, n_features = self.X.shape
        member = frontier.segments.spread(frontier.member)
        source = member if n_sources > 1 else xp.zeros_like(member)
        rows = Rows(frontier.segments, source, frontier.entry - member * n_rows)
        if self.columns is None:
            features = self.task.features
            if features is not None:
                features = xp.take(marked(engine, features, n_features), frontier.member, axis=0)
            return Projections(engine, self.X, rows, frontier.key, features, settings.n_directions)
        listed = self.listed
        if listed.shape[1] > 1:
            listed = xp.take(listed, frontier.member, axis=1)
        every = Features.listed(engine, self.columns, rows, listed)
        return (
            every
            if settings.max_features is None
            else every.draw(frontier.key, settings.max_features)
        )


def keeps_shapes(engine: Engine, settings: Settings) -> bool:
    """Whether a round runs with fixed shapes and no reads from the device."""
    shallow = settings.max_depth is not None and settings.max_depth <= DEEPEST_WITH_FIXED_SHAPES
    return engine.tuning.fixed_shapes and shallow


def _keep_open(
    engine: Engine, frontier: _Frontier, summary: _Summary, is_open: Array
) -> tuple[_Frontier, _Summary]:
    """Drop the finished nodes and their rows."""
    xp, segments = engine.xp, frontier.segments
    nodes = engine.true_positions(is_open)
    positions = engine.true_positions(segments.spread(is_open))
    renumbered = xp.cumulative_sum(engine.ints(is_open)) - 1
    node = engine.lookup(renumbered, engine.lookup(segments.node, positions))
    frontier = _Frontier(
        Segments.of(engine, node, nodes.shape[0]),
        engine.lookup(frontier.entry, positions),
        *(engine.lookup(x, nodes) for x in (frontier.member, frontier.key, frontier.in_use)),
    )
    channels = [engine.lookup(channel, positions) for channel in summary.channels]
    return frontier, summary._replace(
        channels=channels, total=xp.take(summary.total, nodes, axis=1)
    )
