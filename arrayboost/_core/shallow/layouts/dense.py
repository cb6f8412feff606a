"""The dense layout: one running sum gives the sums at every position of every column.

It has the fewest operations, and none depends on the data, so it suits small tables and GPUs.
"""

from typing import NamedTuple

from ...engine import Array, Engine
from ...sorted_columns import Columns
from ..cut_sums import Cuts, Summands, Sums


class Dense(NamedTuple):
    """Some sorted columns laid end to end, so that one running sum can pass through them all."""

    cuts: Cuts
    rows: Array  # [table * column * position] the rows to gather, offset by table or node
    has_missing: bool

    @classmethod
    def of(cls, engine: Engine, columns: Columns, features: slice) -> "Dense":
        """Lay out a range of features, for all the nodes to search."""
        xp = engine.xp
        n_tables, n_rows, n_features = columns.X.shape

        def of_tile(by_column: Array) -> Array:
            return xp.reshape(by_column, (n_tables, n_features, -1))[:, features, :]

        rows, is_cut, n_missing = map(of_tile, (columns.order, columns.is_cut, columns.n_missing))
        if n_tables > 1:
            rows = rows + engine.arange(n_tables)[:, None, None] * (n_rows + 1)
        n_columns = n_tables * is_cut.shape[1]
        all_cuts = n_rows > 1 and int(xp.count_nonzero(is_cut)) == n_columns * (n_rows - 1)
        feature = (engine.arange(is_cut.shape[1]) + features.start)[None, :, None]
        cuts = Cuts(feature, columns.position, is_cut, n_missing, None, all_cuts)
        return cls(cuts, engine.flat(rows), columns.has_missing)

    @classmethod
    def by_node(cls, engine: Engine, columns: Columns, features: Array) -> "Dense":
        """Lay out each node's own choice of features, such as those that the node drew.

        features: [node, column].
        """
        xp = engine.xp
        n_tables, n_rows, n_features = columns.X.shape
        column = feature = features[..., None]
        node = engine.arange(features.shape[0])[:, None, None] if features.shape[0] > 1 else None
        if node is not None and n_tables > 1:
            column = node % n_tables * n_features + feature
        rows, is_cut = (
            xp.reshape(xp.take(x, engine.flat(column), axis=0), (*features.shape, -1))
            for x in (columns.order, columns.is_cut)
        )
        if node is not None:
            rows = rows + node * (n_rows + 1)
        n_missing = engine.lookup(columns.n_missing, column)
        cuts = Cuts(feature, columns.position, is_cut, n_missing, node)
        return cls(cuts, engine.flat(rows), columns.has_missing)

    def sums(self, engine: Engine, summands: Summands) -> Sums:
        """Work out the sums left of every position, by one running sum through all the columns."""
        xp = engine.xp
        channels = summands.with_cancelling_row
        n_channels, n_nodes, _ = channels.shape
        n_orders, n_columns, width = self.cuts.is_cut.shape  # an order for each table, or each node
        channels = xp.reshape(channels, (-1, n_orders * width))
        running = xp.cumulative_sum(engine.flat(xp.take(channels, self.rows, axis=1)))

        missing = None
        if self.has_missing:
            # NaN sorts first, so its sums are those at the last NaN row. In a column with no NaN,
            # the index wraps round to the cancelling row, where the running sum is 0.
            last = (engine.flat(self.cuts.n_missing) + (width - 1)) % width
            last = last + engine.arange(n_orders * n_columns) * width
            missing = xp.take(xp.reshape(running, (-1, self.rows.shape[0])), last, axis=1)
            missing = xp.reshape(missing, (n_channels, n_nodes, n_columns, 1))
        left = xp.reshape(running, (n_channels, n_nodes, -1, width))
        return Sums(self.cuts.for_nodes(engine, n_nodes), left, missing, summands.first)
