"""One partition of the rows in a fit over Dask, readied for the shallow search.

The partition is first sorted, to help find the values at which the whole table's bins end. It is
then binned by those values, so that every partition's sums by bin can be added up.
"""

from dataclasses import replace
from typing import Any, NamedTuple

from ..engine import Array, Engine
from ..feature_matrix import Compact, read_cells
from ..sorted_columns import Columns
from .cut_sums import Summands
from .layout import Layout
from .layouts.packed import Packed
from .layouts.packing import pack
from .layouts.row_blocks import cut_blocks, cut_blocks_by_class, rows_in_a_block
from .node_rows import CodedSplits


class Sorted(NamedTuple):
    """A partition's rows, sorted by each feature. Each list has an array for each feature."""

    X: Array  # [1, row, feature]
    target: Array  # [row]
    weight: Array  # [row] the input weights, in fixed point
    order: list[Array]  # [row] int32: by rising value, NaN first
    values: list[Array]  # [present row] the values that are not NaN, in that order
    running: list[Array] | None  # [present row + 1] the weight so far. None if weights are equal

    @classmethod
    def of(cls, engine: Engine, X: Array, target: Array, weight: Array) -> "Sorted":
        xp = engine.xp
        row = engine.arange(X.shape[1])
        order = []
        values = []
        running = []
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
        """List up to `most` of each feature's distinct values, to tell whether it needs binning."""
        found = []
        for values in self.values:
            later = engine.true_positions(values[1:] != values[:-1])[: most - 1] + 1
            found.append(engine.xp.concat([values[:1], engine.lookup(values, later)]))
        return found

    def weigh(
        self, engine: Engine, features: list[int], probes: Array
    ) -> tuple[Array, Array, Array]:
        """Answer one step of the search for the whole table's quantiles.

        probes: [feature, probe] trial values. For each probe, the three results give the weight of
        the rows up to the probe, the highest value among those rows, and the next value above.
        """
        xp = engine.xp
        found = []
        for feature, probe in zip(features, xp.unstack(probes), strict=True):
            values = self.values[feature]
            count = xp.searchsorted(values, probe, side="right")
            size = values.shape[0]
            weight = (
                count * self.weight[:1]
                if self.running is None
                else engine.lookup(self.running[feature], count)
            )
            # A column that is all NaN has nothing to look up, so read the probes and discard them.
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
    """A partition whose values have been replaced by the whole table's bins.

    Bin 0 holds NaN. Bin b holds the values over `edges[b - 2]` and up to `edges[b - 1]`, where
    `edges` has the feature's values at which bins end. A bin may be empty in this partition.
    """

    target: Array  # [row]
    weight: Array  # [row]
    columns: Columns  # whose codes are the bins
    stop: Array  # [feature, bin] the count of rows up to the end of the bin
    packed: Packed
    edge: Array  # [feature, bin] the index of the packed layout's edge that ends the bin

    @classmethod
    def of(cls, engine: Engine, rows: Sorted, edges: Array, layout: Layout) -> "Binned":
        """Bin the rows, and lay them out for summing.

        edges: [feature, edge] the values at which the whole table's bins end, padded with infinity.
        """
        xp = engine.xp
        n_rows = rows.weight.shape[0]
        n_features, n_edges = edges.shape
        code = engine.full((n_features, n_rows), 0, xp.int16)
        order = engine.full((n_features, n_rows + 1), n_rows, xp.int32)
        is_cut = engine.full(order.shape, 0, xp.int8)
        stops = []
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
        # An empty bin has no edge of its own, so find each bin's edge by the rows on its left.
        packed_edges = engine.flat(packed.cuts.feature * (n_rows + 1) + packed.cuts.position + 1)
        edge = xp.searchsorted(packed_edges, stop + features[:, None] * (n_rows + 1))
        nowhere: Any = None  # an engine cannot be sent between workers, and `sums` is given one
        packed = replace(packed, slots=replace(packed.slots, engine=nowhere), after_missing=None)
        return cls(rows.target, rows.weight, columns, stop, packed, edge)

    def left_sums(self, engine: Engine, channels: Array, total: Array) -> Array:
        """Sum each node's rows up to the end of every bin, which is what goes back to the client.

        channels: [channel, node, row]. The result is [channel, node, feature, bin].
        """
        xp = engine.xp
        left = self.packed.sums(engine, Summands(engine, channels, total)).left
        left = xp.take(left, engine.flat(self.edge), axis=3)
        return xp.reshape(left, (*total.shape, *self.edge.shape))

    def located(self, engine: Engine, cut: CodedSplits) -> CodedSplits:
        """Set each split's `position` from its bin, so that this partition can measure the split.

        A split's bin is the same in every partition, but the count of rows on its left is not.
        """
        stop = engine.lookup(self.stop, cut.column * self.stop.shape[1] + cut.code)
        return cut._replace(position=stop - 1)


def _in_order(engine: Engine, column: Array) -> Array:
    """Sort the rows by their value in one column, leaving out those that are NaN."""
    xp = engine.xp
    if not bool(xp.any(missing := xp.isnan(column))):
        return xp.argsort(column, stable=False)
    present = engine.true_positions(~missing)
    return engine.lookup(present, xp.argsort(engine.lookup(column, present), stable=False))


def _column(engine: Engine, X: Array, row: Array, feature: int) -> Array:
    if isinstance(X, Compact):
        return read_cells(engine, X, row, engine.xp.full_like(row, feature))
    return engine.floats(engine.flat(X[:, :, feature]))
