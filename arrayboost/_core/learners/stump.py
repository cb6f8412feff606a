"""The axis stump as a weak learner.

A round does only what the next round depends on. Thresholds and the rest of the fitted form are
worked out afterwards, for many rounds at once.
"""

from dataclasses import dataclass
from typing import Any

from ..cells import contiguous
from ..engine import Array, Engine
from ..random_bits import derive
from ..sampling import choose, marked
from ..search.chooser import Chooser
from ..search.columns import MISSING, Columns, take_per_column
from ..search.criteria import Newton, masked
from ..search.dense import Summands
from ..search.layout import Layout
from ..search.stump_search import StumpSearch
from ..search.windows import leaf_window, live_window
from .learner import Channels, Nodes, Settings, Task, Verdicts, join_rounds, rows_meant, walked
from .monotonic import bounded, in_order
from .numbers import Numbers, as_classifiers, described
from .splitter import TIES
from .stump_nodes import StumpNodes, Stumps, outputs_of


@dataclass(frozen=True)
class StumpLearner:
    engine: Engine
    settings: Settings
    task: Task
    search: StumpSearch
    all_live: bool
    basis: Array | None  # [channel, member, row] int8, of the task's classes
    varies: Array  # [member, feature] bool: among the live rows, and the member's to use
    allowed: Array | None  # [member, feature] int8: those that it may split; None is all
    saw_missing: Array  # [member, feature] bool
    first_column: Array | None  # [member] int64; None if they share their columns
    last_position: Array  # [member] int64
    first_leaf: Array  # [member, 1] int64
    leaf_member: Array  # [member * side] int64
    never: Array  # [member] False

    @classmethod
    def prepare(
        cls, engine: Engine, settings: Settings, task: Task, columns: Columns, layout: Layout
    ) -> "StumpLearner":
        xp = engine.xp
        n_sources, n_rows, n_features = columns.X.shape
        member = engine.arange(task.live.shape[0])
        first_column = member * n_features if n_sources > 1 else xp.zeros_like(member)
        column = first_column[:, None] + engine.arange(n_features)[None, :]

        window = None if bool(xp.all(task.live)) else live_window(engine, columns, task.live)
        lowest = columns.code_at(engine, column, window.first if window else 0)
        highest = columns.code_at(engine, column, window.last if window else n_rows - 1)
        varies = lowest != highest
        if task.features is not None:
            varies = varies & marked(engine, task.features, n_features)
        allowed, basis, all_live = varies, None, window is None
        if settings.criterion.n_classes:
            allowed = varies & _is_impure(engine, task.target, task.live)
            basis = settings.criterion.basis(engine, task.target)
        if settings.limits_rows:
            least = rows_meant(engine, settings.min_samples_leaf, task.live)
            window = leaf_window(engine, columns, task.live, least)
        return cls(
            engine,
            settings,
            task,
            StumpSearch.prepare(engine, columns, layout, window, settings.limits_rows),
            all_live=all_live,
            basis=basis,
            varies=varies,
            allowed=engine.flags(allowed) if settings.is_random or not xp.all(allowed) else None,
            saw_missing=lowest == MISSING,
            first_column=first_column if n_sources > 1 else None,
            last_position=xp.full_like(member, n_rows - 1),
            first_leaf=2 * member[:, None],
            leaf_member=engine.arange(2 * member.shape[0]) >> 1,
            never=member < 0,
        )

    def fit(self, channels: Channels, live: Array, key: Array) -> Verdicts:
        if live is not self.task.live:
            return self._fit_other_rows(channels, live, key)
        engine, criterion, xp = self.engine, self.settings.criterion, self.engine.xp
        products, allowed, numbers = self._products(channels)
        n_drawn = self.settings.max_features
        if n_drawn is not None and allowed is not None:
            allowed = engine.flags(choose(engine, key, allowed > 0, n_drawn))

        total = xp.sum(products, axis=2)
        tie_key = derive(key, TIES) if self.settings.shuffles_ties else None
        chooser = Chooser.of(engine, criterion, total, channels.smoothing, self.task.signs, tie_key)
        summands = Summands(engine, products, total, criterion.first_channel)
        if n_drawn == 1:  # so the other features need not be summed
            cut = self.search.best_cut_of(chooser, summands, xp.argmax(allowed, axis=1))
            cut = cut._replace(best=masked(engine, cut.best, xp.max(allowed, axis=1)))
        else:
            cut = self.search.best_cut(chooser, summands, allowed)
        splits = chooser.accepts(cut.best)
        if numbers is not None:
            splits = splits & (numbers.lowest < numbers.highest)[:, 0]
        column = cut.feature if self.first_column is None else self.first_column + cut.feature
        position = xp.where(splits, cut.position, self.last_position)
        missing_right = self.never if cut.missing_right is None else cut.missing_right & splits

        side = self._sides(column, position, missing_right)
        right = engine.flagged_sum(products, side)
        sums = xp.concat([total[..., None] - right, right], axis=2)
        leaf = side if side.shape[0] == 1 else side + self.first_leaf
        if criterion.n_classes:
            of_nodes, outputs = None, outputs_of(engine, self.settings, sums)
        else:
            of_nodes = described(engine, criterion, channels, numbers, sums, side)
            outputs = engine.flat(of_nodes[0, :, 1:])
        if self.task.signs is not None and not self.settings.gives_labels:
            is_ordered = splits & (position >= engine.lookup(self.search.columns.n_missing, column))
            sign = engine.lookup(self.task.signs, cut.feature) * engine.flags(is_ordered)
            outputs = engine.flat(in_order(engine, xp.reshape(outputs, (-1, 2)), sign))
        record = Stumps(column, position, missing_right, sums, of_nodes)
        return Verdicts(leaf, outputs, self.leaf_member, record)

    def collect(self, records: list[Any]) -> Nodes:
        if isinstance(records[0], Nodes):
            return join_rounds(self.engine, records, self.task.live.shape[0])
        nodes = StumpNodes(
            self.engine,
            self.settings,
            self.task,
            self.search.columns,
            self.all_live,
            self.saw_missing,
        ).of(records)
        if self.task.signs is not None:
            nodes = bounded(self.engine, self.settings, nodes, self.task.signs, 1)
        return as_classifiers(self.engine, self.settings.criterion, nodes)

    def _products(self, channels: Channels) -> tuple[Array, Array | None, Numbers | None]:
        """[channel, member, row] to sum, the allowed features, and any regression's rows."""
        engine, criterion, live = self.engine, self.settings.criterion, self.task.live
        basis, allowed = self.basis, self.allowed
        if isinstance(criterion, Newton):
            return engine.xp.stack([channels.weight, channels.target]), allowed, None
        if basis is None:
            numbers = Numbers.of(engine, *channels[:2], None if self.all_live else live)
            return engine.xp.stack(numbers.terms[:2]), allowed, numbers
        if channels.target is not self.task.target:
            basis = criterion.basis(engine, channels.target)
            allowed = engine.flags(self.varies & _is_impure(engine, channels.target, live))
        return engine.by_rows(engine.xp.multiply, basis, channels.weight), allowed, None

    def _fit_other_rows(self, channels: Channels, live: Array, key: Array) -> Verdicts:
        """A threshold lies between live rows, so this round's is worked out at once."""
        engine, columns = self.engine, self.search.columns
        task = self.task._replace(target=channels.target, live=live)
        anew = self.prepare(engine, self.settings, task, columns, self.search.layout)
        nodes = anew.collect([anew.fit(channels, live, key).record])
        return walked(
            engine,
            self.settings,
            nodes,
            engine.arange(live.shape[0]),
            1,
            contiguous(engine, columns.X),
            columns.has_missing,
        )

    def _sides(self, column: Array, position: Array, missing_right: Array) -> Array:
        """[stump, row] int8: 1 for the live rows that go right, 0 for those that go left."""
        engine, columns = self.engine, self.search.columns
        code = engine.xp.take(columns.code, column, axis=0)
        last_left = engine.lookup(columns.order, column * columns.order.shape[1] + position)
        goes_right = code > take_per_column(engine, code, last_left[:, None])
        if columns.has_missing:
            goes_right = goes_right | ((code == MISSING) & missing_right[:, None])
        return engine.flags(goes_right)


def _is_impure(engine: Engine, target: Array, live: Array) -> Array:
    """[member, 1] bool."""
    first = take_per_column(engine, target, engine.first(live)[:, None])
    return engine.xp.any((target != first) & live, axis=1, keepdims=True)
