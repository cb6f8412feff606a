"""From the few numbers that a round keeps of each stump, to its fitted form."""

from dataclasses import dataclass
from typing import NamedTuple

from ..cells import read_anywhere
from ..engine import Array, Engine
from ..search.chooser import right_is_heavier
from ..search.columns import MISSING, Columns, midpoint
from ..walk import Splits
from .learner import Nodes, Settings, Task


class Stumps(NamedTuple):
    """One that does not split has the last position, so that all its rows go left."""

    column: Array  # [stump] int64
    position: Array  # [stump] int64
    missing_right: Array  # [stump] bool
    sums: Array  # [channel, stump, side] int64
    described: Array | None  # see `numbers.described`, if the target is a number


def outputs_of(engine: Engine, settings: Settings, sums: Array) -> Array:
    """[stump * side] from [channel, stump, side] sums of classes."""
    if settings.leaf_score is None:
        return engine.flat(settings.criterion.stump_labels(engine, sums))
    return settings.leaf_score(engine, _shares(engine, settings, sums), _weights(engine, sums))


@dataclass(frozen=True)
class StumpNodes:
    engine: Engine
    settings: Settings
    task: Task
    columns: Columns
    all_live: bool
    saw_missing: Array  # [member, feature] bool

    def of(self, records: list[Stumps]) -> Nodes:
        """All the roots, then each stump's two leaves."""
        engine, xp = self.engine, self.engine.xp
        (n_members, n_rows), n_features = self.task.live.shape, self.saw_missing.shape[1]
        *heads, all_sums, _ = zip(*records, strict=True)
        column, position, missing_right = (engine.join(arrays) for arrays in heads)
        sums, stump = engine.join(all_sums, axis=1), engine.arange(column.shape[0])
        member, feature, splits = stump % n_members, column % n_features, position < n_rows - 1

        def measure(tile: slice) -> tuple[Array, ...]:
            return self._measure(member[tile], column[tile], position[tile])

        measured = engine.map(measure, engine.tiles(stump.shape[0], n_rows))
        threshold, input_sums, counts = map(engine.join, zip(*measured, strict=True))
        saw_missing = engine.lookup(self.saw_missing, member * n_features + feature)
        heavier = right_is_heavier(sums[0, :, 0], sums[0, :, 1])
        missing_right = xp.where(saw_missing, missing_right, heavier) & splits

        def by_node(root: Array, leaves: Array | float) -> Array:
            if not hasattr(leaves, "shape"):
                leaves = engine.full((2 * stump.shape[0],), leaves, root.dtype)
            return xp.concat([root, engine.flat(leaves)])

        def shared_out(totals: Array, past_and_missing: Array) -> Array:
            whole = engine.lookup(totals, member)
            right = past_and_missing[:, 0] + past_and_missing[:, 1] * engine.flags(missing_right)
            return by_node(whole, xp.stack([whole - right, right], axis=1))

        node, whole = engine.arange(3 * stump.shape[0]), xp.sum(sums, axis=2, keepdims=True)
        left = by_node(xp.where(splits, stump.shape[0] + 2 * stump, -1), -1)
        if self.settings.criterion.n_classes:
            output, value = self._of_classes(whole, sums)
            impurity = output  # see `as_classifiers`
        else:
            described = xp.unstack(engine.join((x.described for x in records), axis=1))
            output, impurity = (by_node(x[:, 0], x[:, 1:]) for x in described)
            value = output[:, None]
        return Nodes(
            Splits(
                left=xp.where(left < 0, node, left),
                feature=by_node(feature, 0),
                threshold=by_node(xp.where(splits, threshold, xp.nan), xp.nan),
                missing_right=by_node(missing_right, False),
                direction=engine.full((node.shape[0], 0), 0.0, xp.float64),
            ),
            tree=by_node(stump, xp.stack([xp.where(splits, stump, -1)] * 2, axis=1)),
            output=output,
            value=value,
            weight=by_node(_weights(engine, whole), _weights(engine, sums)),
            input_weight=shared_out(xp.sum(self.task.input_weights, axis=1), input_sums),
            n_samples=shared_out(xp.count_nonzero(self.task.live, axis=1), counts),
            impurity=impurity,
            input_missing=by_node(input_sums[:, 1], 0),
        )

    def _of_classes(self, whole: Array, sums: Array) -> tuple[Array, Array]:
        """[node] outputs and [node, class] shares. A root says what an unsplit stump would."""
        engine, settings, xp = self.engine, self.settings, self.engine.xp

        unsplit = xp.concat([whole, xp.zeros_like(whole)], axis=2)
        roots, leaves = (outputs_of(engine, settings, x) for x in (unsplit, sums))
        shares = [_shares(engine, settings, x) for x in (whole, sums)]
        return engine.floats(xp.concat([roots[::2], leaves])), xp.concat(shares)

    def _measure(self, member: Array, column: Array, position: Array) -> tuple[Array, ...]:
        """Each threshold; and [stump, 2] the input weight, and count, of rows past it and NaN."""
        engine, columns, xp = self.engine, self.columns, self.engine.xp
        _, n_rows, n_features = columns.X.shape
        source, feature = column // n_features, column % n_features

        def value_at(place: Array) -> Array:
            row = engine.lookup(columns.order, column * (n_rows + 1) + place)
            return read_anywhere(engine, columns.X, source, engine.ints(row), feature)

        below, above = position, position + 1
        if not self.all_live:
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
        if self.all_live:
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


def _shares(engine: Engine, settings: Settings, sums: Array) -> Array:
    return settings.criterion.class_shares(engine, engine.xp.reshape(sums, (sums.shape[0], -1)))


def _weights(engine: Engine, sums: Array) -> Array:
    total = engine.xp.sum(sums[0, ...], axis=1, keepdims=True)
    return engine.flat(engine.floats(sums[0, ...]) / engine.floats(total))
