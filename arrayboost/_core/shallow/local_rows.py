"""The rows of the shallow grower, when they all lie on one device rather than on Dask's workers."""

from dataclasses import dataclass, replace
from typing import Any

from ..engine import Array, Engine
from ..learners.learner import Channels, Settings, Task, rows_meant
from ..splits.classification import ClassCriterion
from ..splits.criteria import NodeStatistics, TargetRange
from ..traversal import Splits
from .allowed_cuts import AllowedCuts, CutsBySums, KnownCuts
from .cut_sums import BestCuts, LevelQuery, Summands, Sums
from .grower import ShallowLearner
from .many_classes import ClassSummands, RowClasses
from .node_rows import CodedSplits, NodeRows, Paths, statistics_of
from .search import Search
from .thresholds_and_counts import NodeMeasures, measured, routed


def shallow_learner(
    engine: Engine, settings: Settings, search: Search, task: Task
) -> ShallowLearner:
    """Make the learner for a task, over columns that have been laid out on this device."""
    table = LocalTable.of(engine, settings, task, search)
    shape = task.live.shape[0], search.columns.X.shape[2]
    return ShallowLearner.of(engine, settings, table, shape, task.signs, task.features)


@dataclass(frozen=True)
class LocalTable:
    """The `TrainingRows` on one device: the data that stays the same from round to round.

    `rows` adds one round's weights to that data.
    """

    engine: Engine
    settings: Settings
    task: Task
    search: Search
    allowed: AllowedCuts
    coded: Array  # the task's target, as the criterion codes it
    classes: RowClasses | None  # in place of `coded`, if over two classes are laid out by class
    all_live: bool
    has_out_of_bag: bool

    @classmethod
    def of(cls, engine: Engine, settings: Settings, task: Task, search: Search) -> "LocalTable":
        xp = engine.xp
        live = task.live
        allowed = _allowed_cuts(engine, settings, live, search)
        criterion = settings.criterion
        coded = None
        classes = None
        if search.is_by_class and isinstance(criterion, ClassCriterion) and criterion.n_classes > 2:
            classes = RowClasses.of(engine, criterion, task.target[: search.columns.X.shape[0], :])
        else:
            coded = criterion.coded(engine, task.target)
        all_live = bool(xp.all(live))
        has_out_of_bag = not all_live and bool(xp.any((task.input_weights > 0) & ~live))
        return cls(
            engine, settings, task, search, allowed, coded, classes, all_live, has_out_of_bag
        )

    def with_live(self, live: Array) -> "LocalTable":
        if live is self.task.live:
            return self
        anew = self.of(self.engine, self.settings, self.task._replace(live=live), self.search)
        # The flag has the trees measured at once. Later, `collect` would use the wrong live rows.
        return replace(anew, has_out_of_bag=True)

    def rows(self, channels: Channels) -> "LocalRows":
        engine = self.engine
        settings = self.settings
        task = self.task
        coded = self.coded
        if channels.target is not task.target:
            coded = settings.criterion.coded(engine, channels.target)
        counts_rows = settings.counts_rows and not settings.is_plain_stump
        live = None if self.all_live else task.live
        paths = Paths(task.live.shape[0])
        rows = NodeRows(
            engine, settings.criterion, channels.weight, coded, live, counts_rows, paths
        )
        return LocalRows(self, rows)

    def totals(self) -> tuple[Array, Array]:
        xp = self.engine.xp
        return xp.count_nonzero(self.task.live, axis=1), xp.sum(self.task.input_weights, axis=1)

    def measure(self, cuts: list[CodedSplits]) -> list[NodeMeasures]:
        live = None if self.all_live else self.task.live
        return measured(self.engine, self.search.columns, cuts, live, self.task.input_weights)

    def route(self, levels: list[Splits]) -> tuple[Array, list[Array]]:
        paths, input_right = routed(
            self.engine, self.search.columns.X, levels, self.task.input_weights
        )
        return paths.nodes(self.engine), input_right


def _allowed_cuts(engine: Engine, settings: Settings, live: Array, search: Search) -> AllowedCuts:
    """Work out the allowed cuts now, if the learner is a plain stump.

    A plain stump has no setting that makes its allowed cuts depend on the round's weights. Any
    other learner must wait for its nodes' sums.
    """
    if not settings.is_plain_stump:
        return CutsBySums()
    min_rows = None
    if settings.limits_rows:
        n_live = engine.xp.count_nonzero(live, axis=1)
        min_rows = rows_meant(engine, settings.min_samples_leaf, n_live)
    return KnownCuts.of(engine, search.columns, live, min_rows, search.lone_cuts)


class LocalRows:
    """Sums one round's rows by node, finds their best cuts, and sends them down a level.

    The grower calls it level by level. It is the `RoundRows` of rows that lie on one device.
    """

    def __init__(self, table: LocalTable, rows: NodeRows) -> None:
        self._table, self._rows = table, rows
        self._channels: Array = None  # [channel, member, row]
        self._summands: Any = None  # of the last level that was searched
        self._parents: Sums | None = None  # that level's sums at cuts, if the search keeps them
        self._goes_right: Array = None  # [node, row] whether that level's splits send a row right

    def statistics(self, is_last: bool) -> NodeStatistics:
        rows = self._rows
        target_range = None
        engine, xp = rows.engine, rows.engine.xp
        criterion = rows.criterion
        if criterion.rescales:
            minus_lowest, highest = rows.extremes()
            target_range = TargetRange.between(engine, -minus_lowest, highest)
        if self._table.classes is not None:
            self._channels = rows.weight[None, ...]
        elif target_range is not None or self._channels is None:
            # The channels are the same on every level, unless the nodes rescale their targets.
            self._channels = rows.channels(target_range)

        if is_last and target_range is None:
            # The leaves need only totals, which their parents' summands can give.
            right = self._summands.total_where(engine.flags(self._goes_right))
            total = xp.concat([self._summands.total - right, right], axis=1)
        elif is_last:
            total = rows.totals(self._channels)
        else:
            total = self._ready_summands()
        return statistics_of(criterion, total, rows.counts_rows, target_range)

    def best_cuts(self, query: LevelQuery) -> BestCuts:
        search, allowed = self._table.search, self._table.allowed
        choice, self._parents = search.best_cuts(query, allowed, self._summands, self._parents)
        return choice

    def descend(self, choice: BestCuts, is_split: Array) -> CodedSplits:
        engine = self._table.engine
        columns = self._table.search.columns
        n_tables, n_rows, n_features = columns.X.shape
        column = choice.feature
        if n_tables > 1:
            column = column + engine.arange(column.shape[0]) % n_tables * n_features
        # A node that is not split is cut after the last position, so that all its rows go left.
        position = engine.xp.where(is_split, choice.position, n_rows - 1)
        missing_right = None if choice.missing_right is None else choice.missing_right & is_split
        cut = CodedSplits(
            column, position, columns.code_at(engine, column, position), missing_right
        )
        self._goes_right = cut.goes_right(engine, columns)
        self._rows.paths = self._rows.paths.below(engine, self._goes_right)
        return cut

    def leaves(self) -> Array:
        return self._rows.paths.nodes(self._rows.engine)

    def _ready_summands(self) -> Array:
        """Part the rows' channels by node, ready for the search, and return each node's totals."""
        rows, channels = self._rows, self._channels
        engine, xp = rows.engine, rows.engine.xp
        criterion = rows.criterion
        self._summands = None  # free the last level's before this level's are made
        by_node = rows.by_node(channels[:-1, ...] if criterion.rescales else channels)
        if (classes := self._table.classes) is not None:
            total = classes.total(engine, by_node[0, ...])
            self._summands = ClassSummands(engine, by_node, total, classes=classes)
            return total
        total = xp.sum(by_node, axis=2)
        first = criterion.first_channel if self._table.settings.is_plain_stump else 0
        self._summands = Summands(engine, by_node, total, first)
        if criterion.rescales:  # the squared targets need a total, but no sums at cuts
            return xp.concat([total, rows.totals(channels[-1:, ...])])
        return total
