"""The axis stump as a weak learner.

A round does only what the next round depends on. Thresholds and the rest of the fitted form are
worked out afterwards, for many rounds at once.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

from ..cells import contiguous, read_anywhere
from ..engine import Array, Engine
from ..sampling import choose, marked
from ..search.chooser import Chooser, right_is_heavier
from ..search.columns import MISSING, Columns, midpoint, take_per_column
from ..search.criteria import masked
from ..search.dense import Summands
from ..search.layout import Layout
from ..search.stump_search import StumpSearch
from ..search.windows import live_window
from ..walk import Splits
from .learner import Channels, Nodes, Settings, Task, Verdicts, join_rounds, walked


class Stumps(NamedTuple):
    """One that does not split has the last position, so that all its rows go left."""

    column: Array  # [stump] int64
    position: Array  # [stump] int64
    missing_right: Array  # [stump] bool
    sums: Array  # [channel, stump, side] int64


@dataclass(frozen=True)
class StumpLearner:
    engine: Engine
    settings: Settings
    task: Task
    search: StumpSearch
    basis: Array  # [channel, member, row] int8, of the task's target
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
        allowed = varies & _is_impure(engine, task.target, task.live)
        return cls(
            engine,
            settings,
            task,
            StumpSearch.prepare(engine, columns, layout, window),
            basis=settings.criterion.basis(engine, task.target),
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
        basis, allowed, n_drawn = self.basis, self.allowed, self.settings.max_features
        if channels.target is not self.task.target:
            basis = criterion.basis(engine, channels.target)
            allowed = engine.flags(self.varies & _is_impure(engine, channels.target, live))
        if n_drawn is not None and allowed is not None:
            allowed = engine.flags(choose(engine, key, allowed > 0, n_drawn))

        products = engine.by_rows(xp.multiply, basis, channels.weight)
        total = xp.sum(products, axis=2)
        chooser = Chooser.of(engine, criterion, total)
        summands = Summands(engine, products, total, criterion.first_channel)
        if n_drawn == 1:  # so the other features need not be summed
            cut = self.search.best_cut_of(chooser, summands, xp.argmax(allowed, axis=1))
            cut = cut._replace(best=masked(engine, cut.best, xp.max(allowed, axis=1)))
        else:
            cut = self.search.best_cut(chooser, summands, allowed)
        splits = chooser.accepts(cut.best)
        column = cut.feature if self.first_column is None else self.first_column + cut.feature
        position = xp.where(splits, cut.position, self.last_position)
        missing_right = self.never if cut.missing_right is None else cut.missing_right & splits

        side = self._sides(column, position, missing_right)
        right = engine.flagged_sum(products, side)
        sums = xp.concat([total[..., None] - right, right], axis=2)
        leaf = side if side.shape[0] == 1 else side + self.first_leaf
        record = Stumps(column, position, missing_right, sums)
        return Verdicts(leaf, self._outputs(sums, chooser.tolerance), self.leaf_member, record)

    def collect(self, records: list[Any]) -> Nodes:
        if isinstance(records[0], Nodes):
            return join_rounds(self.engine, records, self.task.live.shape[0])
        return self._nodes(records)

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

    def _nodes(self, records: list[Stumps]) -> Nodes:
        """All the roots, then each stump's two leaves."""
        engine, xp = self.engine, self.engine.xp
        n_members, n_rows = self.task.live.shape
        n_features = self.saw_missing.shape[1]
        *heads, all_sums = zip(*records, strict=True)
        column, position, missing_right = (engine.join(arrays) for arrays in heads)
        sums = engine.join(all_sums, axis=1)
        stump = engine.arange(column.shape[0])
        member, feature, splits = stump % n_members, column % n_features, position < n_rows - 1

        def measure(tile: slice) -> tuple[Array, ...]:
            return self._measure(member[tile], column[tile], position[tile])

        measured = engine.map(measure, engine.tiles(stump.shape[0], n_rows))
        threshold, input_sums, counts = (
            engine.join(arrays) for arrays in zip(*measured, strict=True)
        )
        input_total = engine.lookup(xp.sum(self.task.input_weights, axis=1), member)
        saw_missing = engine.lookup(self.saw_missing, member * n_features + feature)
        heavier = right_is_heavier(sums[0, :, 0], sums[0, :, 1])
        missing_right = xp.where(saw_missing, missing_right, heavier) & splits
        input_right, n_right = (
            x[:, 0] + x[:, 1] * engine.flags(missing_right) for x in (input_sums, counts)
        )
        n_live = engine.lookup(xp.count_nonzero(self.task.live, axis=1), member)

        def root_then_leaves(root: Array, leaves: Array | float) -> Array:
            if not hasattr(leaves, "shape"):
                leaves = engine.full((2 * stump.shape[0],), leaves, root.dtype)
            return xp.concat([root, engine.flat(leaves)])

        whole = xp.sum(sums, axis=2, keepdims=True)
        tolerance = self.settings.criterion.tolerance(whole[..., 0])
        root_value, root_weight = self._describe(whole)
        value, weight = self._describe(sums)
        value = xp.concat([root_value, value])
        node = engine.arange(3 * stump.shape[0])
        left = root_then_leaves(xp.where(splits, stump.shape[0] + 2 * stump, -1), -1)
        as_unsplit = self._outputs(xp.concat([whole, xp.zeros_like(whole)], axis=2), tolerance)[::2]
        tree_of_leaves = xp.where(splits, stump, -1)
        return Nodes(
            Splits(
                left=xp.where(left < 0, node, left),
                feature=root_then_leaves(feature, 0),
                threshold=root_then_leaves(xp.where(splits, threshold, xp.nan), xp.nan),
                missing_right=root_then_leaves(missing_right, False),
                direction=engine.full((node.shape[0], 0), 0.0, xp.float64),
            ),
            tree=root_then_leaves(stump, xp.stack([tree_of_leaves] * 2, axis=1)),
            output=engine.floats(root_then_leaves(as_unsplit, self._outputs(sums, tolerance))),
            value=value,
            weight=root_then_leaves(root_weight, weight),
            input_weight=root_then_leaves(
                input_total, xp.stack([input_total - input_right, input_right], axis=1)
            ),
            n_samples=root_then_leaves(n_live, xp.stack([n_live - n_right, n_right], axis=1)),
            impurity=self.settings.criterion.impurity(engine, value),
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

    def _outputs(self, sums: Array, tolerance: Array) -> Array:
        """[stump * side] from [channel, stump, side] sums."""
        engine, settings = self.engine, self.settings
        if settings.leaf_score is None:
            return engine.flat(settings.criterion.stump_labels(engine, sums, tolerance))
        return settings.leaf_score(engine, *self._describe(sums))

    def _describe(self, sums: Array) -> tuple[Array, Array]:
        """The class shares and the weight of each side, flattened, from [channel, stump, side]."""
        engine, xp = self.engine, self.engine.xp
        shares = self.settings.criterion.class_shares(engine, xp.reshape(sums, (sums.shape[0], -1)))
        total = xp.sum(sums[0, ...], axis=1, keepdims=True)
        return shares, engine.flat(engine.floats(sums[0, ...]) / engine.floats(total))

    def _measure(self, member: Array, column: Array, position: Array) -> tuple[Array, ...]:
        """Each threshold; and [stump, 2] the input weight, and count, of rows past it and NaN."""
        engine, columns, xp = self.engine, self.search.columns, self.engine.xp
        _, n_rows, n_features = columns.X.shape
        source, feature = column // n_features, column % n_features

        def value_at(place: Array) -> Array:
            row = engine.lookup(columns.order, column * (n_rows + 1) + place)
            return read_anywhere(engine, columns.X, source, engine.ints(row), feature)

        below, above = position, position + 1
        if self.search.window is not None:
            rows = xp.take(columns.order, column, axis=0)[:, :-1] + (member * n_rows)[:, None]
            live_so_far = engine.flat(
                engine.running_sum(engine.ints(engine.lookup(self.task.live, rows)))
            )
            start = engine.arange(column.shape[0]) * n_rows
            count = engine.lookup(live_so_far, start + position)
            below, above = (xp.searchsorted(live_so_far, count + step) - start for step in (0, 1))
        lower, upper = value_at(below), value_at(xp.where(above < n_rows, above, below))
        threshold = xp.where(xp.isnan(lower), -xp.inf, midpoint(engine, lower, upper))

        code = xp.take(columns.code, column, axis=0)
        if self.search.window is None:
            past = code > columns.code_at(engine, column, position)[:, None]
            counts = [n_rows - 1 - position, engine.lookup(columns.n_missing, column)]
        else:  # rows outside a bag may lie between the two values, so only the threshold can tell
            cells = source[:, None], engine.arange(n_rows)[None, :], feature[:, None]
            past = read_anywhere(engine, columns.X, *cells) >= threshold[:, None]
            live = xp.take(self.task.live, member, axis=0)
            counts = [xp.count_nonzero(x & live, axis=1) for x in (past, code == MISSING)]
        weights = self.task.input_weights
        if weights.shape[0] > 1:
            weights = xp.take(weights, member, axis=0)
        past_weight = engine.flagged_sum(weights, engine.flags(past))
        missing_weight = xp.zeros_like(past_weight)
        if columns.has_missing:
            missing_weight = engine.flagged_sum(weights, engine.flags(code == MISSING))
        return threshold, xp.concat([past_weight, missing_weight], axis=1), xp.stack(counts, axis=1)


def _is_impure(engine: Engine, target: Array, live: Array) -> Array:
    """[member, 1] bool."""
    first = take_per_column(engine, target, engine.first(live)[:, None])
    return engine.xp.any((target != first) & live, axis=1, keepdims=True)
