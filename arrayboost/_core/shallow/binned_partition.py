"""One partition's live rows: sorted, binned by the whole table's edges, and summed."""

from dataclasses import replace
from typing import Any, NamedTuple

from ..engine import Array, Engine
from ..feature_matrix import Compact, read_cells
from ..sorted_columns import Columns
from .cut_sums import Summands
from .layout import Layout
from .node_rows import CodedSplits
from .packed import Packed
from .packing import pack
from .row_blocks import cut_blocks, cut_blocks_by_class, rows_in_a_block


class Sorted(NamedTuple):
    """A partition's rows, sorted by each feature. Each list has an array for each feature."""

    X: Array  # [1, row, feature]
    target: Array  # [row]
    weight: Array  # [row] the input weights, in fixed point
    order: list[Array]  # [row] int32: by rising value, NaN first
    values: list[Array]  # [present row] in that order
    running: list[Array] | None  # [present row + 1] the weight before each, unless all are equal

    @classmethod
    def of(cls, engine: Engine, X: Array, target: Array, weight: Array) -> "Sorted":
        xp, row, order, values, running = engine.xp, engine.arange(X.shape[1]), [], [], []
        are_equal = bool(xp.all(weight == weight[:1]))
        for feature in range(X.shape[2]):
            column = _column(engine, X, row, feature)
            rows = present = _in_order(engine, column)
            if present.shape[0] < row.shape[0]:
                rows = xp.concat([engine.true_positions(xp.isnan(column)), present])
            order.append(xp.astype(rows, xp.int32))
            values.append(engine.lookup(column, present) + 0.0)
            if not are_equal:
                running.append(
                    xp.concat([weight[:1] * 0, engine.running_sum(engine.lookup(weight, present))])
                )
        return cls(X, target, weight, order, values, None if are_equal else running)

    def distinct(self, engine: Engine, most: int) -> list[Array]:
        """Each feature's lowest values."""
        found = []
        for values in self.values:
            later = engine.true_positions(values[1:] != values[:-1])[: most - 1] + 1
            found.append(engine.xp.concat([values[:1], engine.lookup(values, later)]))
        return found

    def weigh(
        self, engine: Engine, features: list[int], probes: Array
    ) -> tuple[Array, Array, Array]:
        """The weight up to each [feature, probe] value, the highest value there, and the next."""
        xp, found = engine.xp, []
        for feature, probe in zip(features, xp.unstack(probes), strict=True):
            values = self.values[feature]
            count, size = xp.searchsorted(values, probe, side="right"), values.shape[0]
            weight = (
                count * self.weight[:1]
                if self.running is None
                else engine.lookup(self.running[feature], count)
            )
            values = values if size else probe
            below = xp.where(
                count > 0, engine.lookup(values, count - engine.flags(count > 0)), -xp.inf
            )
            above = xp.where(
                count < size, engine.lookup(values, count * engine.flags(count < size)), xp.inf
            )
            found.append((weight, below, above))
        weights, belows, aboves = map(xp.stack, zip(*found, strict=True))
        return weights, belows, aboves


class Binned(NamedTuple):
    """A partition in bins. Bin 0 holds NaN, and bin b the values over edge b - 2 up to b - 1."""

    target: Array  # [row]
    weight: Array  # [row]
    columns: Columns  # whose codes are the bins
    stop: Array  # [feature, bin] the rows up to the end of each
    packed: Packed
    edge: Array  # [feature, bin] the edge that ends each

    @classmethod
    def of(cls, engine: Engine, rows: Sorted, edges: Array, layout: Layout) -> "Binned":
        """Bin the rows by [feature, edge] edges, which are padded with infinity."""
        xp, n_rows, (n_features, n_edges) = engine.xp, rows.weight.shape[0], edges.shape
        code = engine.full((n_features, n_rows), 0, xp.int16)
        order = engine.full((n_features, n_rows + 1), n_rows, xp.int32)
        is_cut, stops = engine.full(order.shape, 0, xp.int8), []
        for feature, values in enumerate(rows.values):
            ends = [
                engine.arange(1),
                xp.searchsorted(values, edges[feature, :], side="right"),
                engine.arange(1) + values.shape[0],
            ]
            stops.append(stop := xp.concat(ends) + (n_rows - values.shape[0]))
            bins = xp.repeat(
                engine.arange(n_edges + 2), xp.concat([stop[:1], stop[1:] - stop[:-1]])
            )
            order[feature, :-1] = rows.order[feature]
            code[feature, :] = xp.astype(engine.sorted_by(rows.order[feature], bins)[1], xp.int16)
            is_cut[feature, :-2] = engine.flags(bins[1:] != bins[:-1])

        stop, features = xp.stack(stops), engine.arange(n_features)
        position = xp.astype(engine.arange(n_rows + 1), xp.int32)[None, None, :]
        has_missing = bool(xp.any(stop[:, 0] > 0))
        columns = Columns(rows.X, code, order, is_cut, stop[:, 0], position, has_missing)
        block_rows = rows_in_a_block(engine.tuning.tile_cells, layout.n_gathered, n_edges)
        blocks = cut_blocks(n_rows, block_rows)
        if layout.by_class:
            blocks = cut_blocks_by_class(engine, rows.target, 2, block_rows)
        packed = pack(engine, columns, blocks, 0, layout.n_gathered, 1)
        edges = engine.flat(packed.cuts.feature * (n_rows + 1) + packed.cuts.position + 1)
        edge = xp.searchsorted(edges, stop + features[:, None] * (n_rows + 1))
        nowhere: Any = None  # an engine cannot travel, and summing does not need the slots' own
        packed = replace(packed, slots=replace(packed.slots, engine=nowhere), after_missing=None)
        return cls(rows.target, rows.weight, columns, stop, packed, edge)

    def left_sums(self, engine: Engine, channels: Array, total: Array) -> Array:
        """The [channel, node, feature, bin] sums of [channel, node, row] up to each bin's end."""
        xp, left = engine.xp, self.packed.sums(engine, Summands(engine, channels, total)).left
        left = xp.take(left, engine.flat(self.edge), axis=3)
        return xp.reshape(left, (*total.shape, *self.edge.shape))

    def located(self, engine: Engine, cut: CodedSplits) -> CodedSplits:
        """The whole table's cuts, with their positions among this partition's rows."""
        stop = engine.lookup(self.stop, cut.column * self.stop.shape[1] + cut.code)
        return cut._replace(position=stop - 1)


def _in_order(engine: Engine, column: Array) -> Array:
    """The rows that are not NaN."""
    xp = engine.xp
    if not bool(xp.any(missing := xp.isnan(column))):
        return xp.argsort(column, stable=False)
    present = engine.true_positions(~missing)
    return engine.lookup(present, xp.argsort(engine.lookup(column, present), stable=False))


def _column(engine: Engine, X: Array, row: Array, feature: int) -> Array:
    if isinstance(X, Compact):
        return read_cells(engine, X, row, engine.xp.full_like(row, feature))
    return engine.floats(engine.flat(X[:, :, feature]))
