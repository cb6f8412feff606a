"""The shallow grower's rows, where they lie in partitions. The client only adds up their sums."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from .._core.engine import Array
from .._core.learners.learner import Channels, Settings
from .._core.shallow.allowed_cuts import CutsBySums
from .._core.shallow.cut_sums import BestCuts, Cuts, LevelQuery, Sums
from .._core.shallow.node_rows import CodedSplits, statistics_of
from .._core.shallow.search import best_among
from .._core.shallow.thresholds_and_counts import NodeMeasures
from .._core.sorted_columns import MISSING
from .._core.splits.criteria import NodeStatistics, TargetRange
from .._core.traversal import Splits
from .._runtime.engines import HOST_ENGINE
from . import tree_tasks
from .workers import Report, Workers


@dataclass
class ClusterTable:
    """The `TrainingRows` of a cluster, which serve one round at a time."""

    workers: Workers
    settings: Settings
    n_members: int
    n_live: Array  # [1]
    input_weight: Array  # [1]
    has_out_of_bag: bool
    # Asked for as the last round's trees were finished, so that it travelled with a later query.
    measures: Callable[[], Report] | None = None

    def with_live(self, live: Array) -> "ClusterTable":
        return self

    def rows(self, channels: Channels) -> "ClusterRows":
        return ClusterRows(self)

    def totals(self) -> tuple[Array, Array]:
        return self.n_live, self.input_weight

    def measure(self, cuts: list[CodedSplits]) -> list[NodeMeasures]:
        assert self.measures is not None
        report, stops = self.measures(), np.cumsum([cut.column.shape[0] for cut in cuts])
        fields = (np.split(field, stops[:-1]) for field in report.sums + report.maxima)
        return [NodeMeasures(*level) for level in zip(*fields, strict=True)]

    def route(self, levels: list[Splits]) -> tuple[Array, list[Array]]:
        self.workers.tell(tree_tasks.route, levels)
        input_right = self.workers.ask(tree_tasks.routed_weights, levels)().sums
        return self.leaves_of_the_stand_in(), input_right

    def leaves_of_the_stand_in(self) -> Array:
        return np.arange(self.n_members)[:, None]


class ClusterRows:
    """The `RoundRows` of a cluster. A cut's position is the last bin on its left."""

    def __init__(self, table: ClusterTable) -> None:
        self._table, self._cuts = table, list[CodedSplits]()
        self._left: Array = None  # [channel, node, feature, bin] on the last level that was summed

    def statistics(self, is_last: bool) -> NodeStatistics:
        settings, ask, target_range = self._table.settings, self._table.workers.ask, None
        n_places = 1 << len(self._cuts)
        if settings.criterion.rescales:
            minus_lowest, highest = ask(tree_tasks.extremes, settings)().maxima
            target_range = TargetRange.between(HOST_ENGINE, -minus_lowest, highest)
        if target_range is not None or not self._cuts:
            total, *left = ask(
                tree_tasks.sums, settings, target_range, n_places, not is_last
            )().sums
            self._left = None if is_last else left[0]
        else:
            total = self._of_children(self._cuts[-1])
            if not is_last:
                own = ask(tree_tasks.sums, settings, None, n_places // 2, True)().sums[1]
                self._left = np.concatenate([own, self._left - own], axis=1)
        return statistics_of(settings.criterion, total, settings.counts_rows, target_range)

    def best_cuts(self, query: LevelQuery) -> BestCuts:
        _, _, n_features, n_bins = self._left.shape
        one = np.ones((1, 1, 1), np.int8)  # any bin may end at a cut, and the first is that of NaN
        cuts = Cuts(np.arange(n_features)[None, :, None], np.arange(n_bins)[None, None], one, one)
        sums = Sums(cuts, self._left, self._left[..., :1])
        return best_among(query, CutsBySums(), sums, partial(np.max, axis=2))

    def descend(self, choice: BestCuts, is_split: Array) -> CodedSplits:
        table, last_bin = self._table, np.where(is_split, choice.position, self._left.shape[3] - 1)
        cut = CodedSplits(
            choice.feature, last_bin, last_bin.astype(np.int16), choice.missing_right & is_split
        )
        self._cuts.append(cut)
        table.workers.tell(tree_tasks.descend, cut)
        if len(self._cuts) == table.settings.max_depth:
            table.measures = table.workers.ask(tree_tasks.measures, self._cuts)
        return cut

    def leaves(self) -> Array:
        return self._table.leaves_of_the_stand_in()

    def _of_children(self, cut: CodedSplits) -> Array:
        """The children's [channel, child] totals, from their parents' sums at their cuts."""
        node = np.arange(len(cut.column))
        by_bin = self._left[:, node, cut.column]
        left = by_bin[:, node, cut.position] - by_bin[..., MISSING] * cut.missing_right
        return np.concatenate([left, by_bin[..., -1] - left], axis=1)
