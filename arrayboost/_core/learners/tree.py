"""Greedy trees as a weak learner."""

from dataclasses import dataclass
from typing import NamedTuple

from ..cells import Compact, read_cells
from ..engine import Array, Engine
from ..search.columns import Columns
from ..search.entries import Entries
from ..search.layout import Layout
from ..segments import Segments
from .axis import AxisSplitter, Roots
from .growth import Growth
from .learner import (
    Channels,
    Nodes,
    Settings,
    Task,
    Verdicts,
    join_nodes,
    join_rounds,
    rows_meant,
    walked,
)
from .monotonic import bounded
from .numbers import as_classifiers
from .oblique import ObliqueSplitter
from .pruning import best_first
from .shallow import ShallowSplitter
from .splitter import Frontier, Splitter


class Searchable(NamedTuple):
    """Features, with entries or with a layout. Oblique learners have neither."""

    X: Array  # [source, row, feature], scaled if the learner is oblique
    has_missing: bool = False
    entries: list[Entries] | None = None
    columns: Columns | None = None
    layout: Layout | None = None


@dataclass(frozen=True)
class TreeLearner:
    engine: Engine  # with fixed shapes only if the trees are shallow enough
    settings: Settings
    task: Task
    features: Searchable
    row: Array  # [position] the live rows, by member and then by target
    roots: Roots | None
    min_split: Array  # [member] int64: the fewest rows in a node that is split
    min_leaf: Array  # [member] int64

    @classmethod
    def prepare(
        cls, engine: Engine, settings: Settings, task: Task, features: Searchable
    ) -> "TreeLearner":
        is_fixed = keeps_shapes(engine, settings) and not isinstance(features.X, Compact)
        engine, xp = engine.with_fixed_shapes(is_fixed), engine.xp
        n_members, n_rows = task.live.shape
        by_target = xp.argsort(task.target, axis=1, stable=True)  # so X is read in rising rows
        every = engine.flat(by_target + (engine.arange(n_members) * n_rows)[:, None])
        is_live = engine.lookup(task.live, every)
        row, roots = engine.lookup(every, engine.true_positions(is_live)), None
        if features.entries is not None:
            after = engine.running_sum(engine.ints(is_live)) * engine.flags(is_live)
            position = engine.sorted_by(every, after)[1] - 1
            position = xp.reshape(position, (n_members // features.X.shape[0], -1))
            target = engine.lookup(task.target, row)
            roots = Roots(
                engine,
                settings,
                task,
                features.X,
                features.entries,
                position,
                row // n_rows,
                target,
            )
            roots = roots.made_ready()
        min_leaf = rows_meant(engine, settings.min_samples_leaf, task.live)
        min_split = xp.maximum(
            rows_meant(engine, settings.min_samples_split, task.live), 2 * min_leaf
        )
        return cls(engine, settings, task, features, row, roots, min_split, min_leaf)

    def fit(self, channels: Channels, live: Array, key: Array) -> Verdicts:
        engine, settings, task = self.engine, self.settings, self.task
        is_sorted = channels.target is task.target  # which only classes must be
        if live is not task.live or (settings.criterion.n_classes and not is_sorted):
            task = task._replace(target=channels.target, live=live)
            return self.prepare(engine, settings, task, self.features).fit(channels, live, key)
        n_members, n_rows = live.shape
        member = engine.arange(n_members)
        roots = Segments.of(engine, self.row // n_rows, n_members)
        growth = Growth(
            engine,
            settings,
            self._splitter(channels),
            self.features.has_missing,
            n_oblique=self.features.X.shape[2] if settings.n_directions else 0,
            min_split=self.min_split,
            min_leaf=self.min_leaf,
            member_weight=engine.xp.sum(channels.weight, axis=1),
            smoothing=channels.smoothing,
            signs=task.signs,
            is_sorted=is_sorted,
        )
        frontier = Frontier(roots, self.row, member, key, member >= 0)
        levels, gains = growth.grow(frontier, *(engine.lookup(x, self.row) for x in channels[:2]))

        nodes, X = join_nodes(engine, levels), self.features.X
        if settings.max_leaf_nodes is not None:
            nodes = best_first(
                engine, nodes, engine.join(gains), n_members, settings.max_leaf_nodes
            )
        if task.signs is not None:
            nodes = bounded(engine, settings, nodes, task.signs, len(levels) - 1)
        if settings.max_depth == 1 and self.features.has_missing:
            nodes = nodes._replace(input_missing=self._input_missing(nodes))
        verdicts = walked(
            engine, settings, nodes, member, len(levels) - 1, X, self.features.has_missing
        )
        leaf, row = engine.sorted_by(engine.flat(verdicts.leaf), engine.arange(n_members * n_rows))
        held = Segments.of(engine, leaf, nodes.tree.shape[0]).sum(
            engine.lookup(task.input_weights, row)
        )
        return verdicts._replace(record=nodes._replace(input_weight=held))

    def collect(self, records: list[Nodes]) -> Nodes:
        nodes = join_rounds(self.engine, records, self.task.live.shape[0])
        return as_classifiers(self.engine, self.settings.criterion, nodes)

    def _input_missing(self, nodes: Nodes) -> Array:
        engine, X, n_members = self.engine, self.features.X, self.task.live.shape[0]
        row = engine.xp.reshape(engine.arange(X.shape[0] * X.shape[1]), X.shape[:2])
        is_missing = engine.xp.isnan(
            read_cells(engine, X, row, nodes.splits.feature[:n_members, None])
        )
        of_roots = engine.flagged_sum(self.task.input_weights, engine.flags(is_missing))[:, 0]
        return engine.xp.concat(
            [of_roots, engine.full((nodes.tree.shape[0] - n_members,), 0, of_roots.dtype)]
        )

    def _splitter(self, channels: Channels) -> Splitter:
        engine, (X, _, _, columns, layout) = self.engine, self.features
        if self.roots is not None:
            return AxisSplitter(self.roots)
        if columns is None or layout is None:
            return ObliqueSplitter(engine, self.settings, self.task, X)
        products = self.settings.criterion.basis(engine, channels.target) * channels.weight
        return ShallowSplitter(engine, columns, layout, products, self.task.live)


def keeps_shapes(engine: Engine, settings: Settings) -> bool:
    """Whether a round runs with fixed shapes and no reads from the device."""
    return engine.tuning.fixed_shapes and not settings.is_deep
