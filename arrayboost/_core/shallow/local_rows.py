"""The shallow grower's rows, where they all lie in one place."""

from dataclasses import dataclass, replace
from typing import Any

from ..engine import Array, Engine
from ..learners.learner import Channels, Settings, Task, rows_meant
from ..sorted_columns import Columns
from ..splits.criteria import NodeStatistics, TargetRange
from ..traversal import Splits
from .cut_sums import Choice, Summands, Sums
from .known_cuts import KnownCuts
from .layout import Layout
from .node_rows import Cut, NodeRows, Paths, statistics_of
from .search import LevelQuery, Search
from .thresholds_and_counts import NodeMeasures, measured, routed


@dataclass(frozen=True)
class LocalTable:
    """The `TrainingRows` of a table that lies on one device."""

    engine: Engine
    settings: Settings
    task: Task
    search: Search
    coded: Array  # the task's target, as the criterion codes it
    all_live: bool
    has_out_of_bag: bool

    @classmethod
    def of(
        cls, engine: Engine, settings: Settings, task: Task, columns: Columns, layout: Layout
    ) -> "LocalTable":
        xp, known, live = engine.xp, None, task.live
        if settings.is_plain_stump:
            min_rows = None
            if settings.limits_rows:
                min_rows = rows_meant(
                    engine, settings.min_samples_leaf, xp.count_nonzero(live, axis=1)
                )
            tiles = layout.dense if layout.packed is None else [layout.packed]
            only = tiles[0].cuts if len(tiles) == 1 else None
            known = KnownCuts.of(engine, columns, live, min_rows, only)
        all_live = bool(xp.all(live))
        has_out_of_bag = not all_live and bool(xp.any((task.input_weights > 0) & ~live))
        coded, search = (
            settings.criterion.coded(engine, task.target),
            Search(engine, columns, layout, known),
        )
        return cls(engine, settings, task, search, coded, all_live, has_out_of_bag)

    def with_live(self, live: Array) -> "LocalTable":
        if live is self.task.live:
            return self
        task, search = self.task._replace(live=live), self.search
        anew = self.of(self.engine, self.settings, task, search.columns, search.layout)
        return replace(anew, has_out_of_bag=True)  # so that its trees are measured at once

    def rows(self, channels: Channels) -> "LocalRows":
        engine, settings, task = self.engine, self.settings, self.task
        coded = self.coded
        if channels.target is not task.target:
            coded = settings.criterion.coded(engine, channels.target)
        counts_rows = settings.counts_rows and self.search.known is None
        live, paths = None if self.all_live else task.live, Paths(task.live.shape[0])
        rows = NodeRows(
            engine, settings.criterion, channels.weight, coded, live, counts_rows, paths
        )
        return LocalRows(self.search, rows)

    def totals(self) -> tuple[Array, Array]:
        xp = self.engine.xp
        return xp.count_nonzero(self.task.live, axis=1), xp.sum(self.task.input_weights, axis=1)

    def measure(self, cuts: list[Cut]) -> list[NodeMeasures]:
        live = None if self.all_live else self.task.live
        return measured(self.engine, self.search.columns, cuts, live, self.task.input_weights)

    def route(self, levels: list[Splits]) -> tuple[Array, list[Array]]:
        paths, input_right = routed(
            self.engine, self.search.columns.X, levels, self.task.input_weights
        )
        return paths.nodes(self.engine), input_right


class LocalRows:
    """The `RoundRows` of a table that lies on one device."""

    def __init__(self, search: Search, rows: NodeRows) -> None:
        self._search, self._rows = search, rows
        self._channels: Array = None  # [channel, member, row]
        self._summands: Any = None  # of the last level that was searched
        self._parents: Sums | None = None
        self._goes_right: Array = None  # [node, row] on that level

    def statistics(self, is_last: bool) -> NodeStatistics:
        rows, span = self._rows, None
        engine, criterion, xp = rows.engine, rows.criterion, rows.engine.xp
        if criterion.rescales:
            minus_lowest, highest = rows.extremes()
            span = TargetRange.between(engine, -minus_lowest, highest)
        if span is not None or self._channels is None:
            self._channels = rows.channels(span)

        if is_last and span is None:
            parents, goes_right = self._summands, engine.flags(self._goes_right)
            right = engine.flagged_sum(parents.channels, goes_right)[..., 0]
            total = xp.concat([parents.total - right, right], axis=1)
        elif is_last:
            total = rows.totals(self._channels)
        else:
            total = self._ready_summands()
        return statistics_of(criterion, total, rows.counts_rows, span)

    def best_cuts(self, query: LevelQuery) -> Choice:
        choice, self._parents = self._search.best_cuts(query, self._summands, self._parents)
        return choice

    def descend(self, choice: Choice, is_split: Array) -> Cut:
        engine, columns = self._search.engine, self._search.columns
        (n_sources, n_rows, n_features), column = columns.X.shape, choice.feature
        if n_sources > 1:
            column = column + engine.arange(column.shape[0]) % n_sources * n_features
        position = engine.xp.where(is_split, choice.position, n_rows - 1)
        missing_right = None if choice.missing_right is None else choice.missing_right & is_split
        cut = Cut(column, position, columns.code_at(engine, column, position), missing_right)
        self._goes_right = cut.goes_right(engine, columns)
        self._rows.paths = self._rows.paths.below(engine, self._goes_right)
        return cut

    def leaves(self) -> Array:
        return self._rows.paths.nodes(self._rows.engine)

    def _ready_summands(self) -> Array:
        """Prepare the summands of a level to be searched, and return its [channel, node] totals."""
        rows, channels = self._rows, self._channels
        engine, criterion, xp = rows.engine, rows.criterion, rows.engine.xp
        self._summands = None  # to make room for the next
        by_node = rows.by_node(channels[:-1, ...] if criterion.rescales else channels)
        total = xp.sum(by_node, axis=2)
        first = 0 if self._search.known is None else criterion.first_channel
        self._summands = Summands(engine, by_node, total, first)
        if criterion.rescales:  # its last channel is not summed at cuts
            return xp.concat([total, rows.totals(channels[-1:, ...])])
        return total
