"""The packed layout: it works out sums only at the edges of bins, and not at every row.

A bin is the rows between two edges. They are gathered in chunks of a few rows, and the chunks are
added up side by side, so the slow running sum sees only one value for each chunk. Three things keep
the gather cheap: a bin with most of its column's rows is left out, since its sums are the total
less the rest; rows are taken in blocks whose weights stay in the cache; and one index fetches all
of a row's sums, where a sum is one channel of one node.

If each member has a table of its own, the tables' rows lie end to end, and each column gathers only
its own table's rows.
"""

from dataclasses import dataclass
from typing import NamedTuple

from ...engine import Array, Engine
from ...segments import Segments
from ..cut_sums import Cuts, Summands, Sums
from .row_blocks import Blocks


class Chunks(NamedTuple):
    """The rows to gather from one block for some columns, in chunks that each lie within a bin."""

    cells: Array  # [place, chunk] a row's index in the block, or the block's length for padding
    end: Array  # [edge] the index of the last chunk left of the edge


class Anchors(NamedTuple):
    """Where each column's sums start from, since one running sum passes through many columns.

    An edge counts from its column's first edge. After a bin that was left out, it counts back from
    the last edge, where the sum must be the node's total.
    """

    first: Array  # [column] the index of the column's first edge
    last: Array  # [column] the index of the column's last edge
    of_edge: Array  # [edge] int32: the edge's column, plus the count of columns if it counts back


@dataclass(frozen=True)
class Packed:
    """Columns in the packed layout. Their edges run from before the first row to after the last.

    Several tables must give sums of one shape, so their edges are put in slots. A feature has as
    many slots as the most edges that it has in any table. A table with fewer repeats its last edge.
    """

    cuts: Cuts  # [table, 1, slot]
    slots: Segments  # by feature
    edge_of_slot: Array | None  # [table * slot], or None for one table, whose slots are its edges
    after_missing: Array | None  # [table * slot] the slot that ends the column's NaN, if any
    anchors: Anchors
    first_channel: int  # the channels before this one are not summed
    blocks: Blocks
    chunks: list[list[Chunks]]  # by block, and then by tile of columns

    def sums(self, engine: Engine, summands: Summands, parents: Sums | None = None) -> Sums:
        """Work out the sums at every edge.

        With the `parents`' sums, pass only the left children's summands. The right children's sums
        then come by subtraction.
        """
        xp = engine.xp
        n_tables = self.cuts.is_cut.shape[0]
        total = summands.total[self.first_channel :, :]
        running = self._running_sums(engine, summands)
        left = running - xp.take(
            self._offsets(engine, running, total), self.anchors.of_edge, axis=0
        )
        if n_tables > 1:
            left = xp.take(left, self.edge_of_slot, axis=0)

        # Flattening copies the transpose, so that the slots of each sum lie together in memory.
        left = xp.reshape(engine.flat(xp.matrix_transpose(left)), (left.shape[1], -1))
        shape = (*total.shape, 1, -1)
        missing = None
        if self.after_missing is not None:
            missing = xp.reshape(xp.take(left, self.after_missing, axis=1), shape)
        sums = Sums(self.cuts, xp.reshape(left, shape), missing, self.first_channel)
        if parents is not None:
            sums = sums.with_right_children(engine, parents)
        return sums._replace(cuts=self.cuts.for_nodes(engine, sums.left.shape[1]))

    def by_feature(self, x: Array) -> Array:
        """Add up a count over each feature's edges, from [node, 1, slot] to [node, feature]."""
        return self.slots.sum(self.slots.engine.ints(x[:, 0, :]))

    def _running_sums(self, engine: Engine, summands: Summands) -> Array:
        """Take the running totals at every edge, which `sums` turns into each column's own.

        They are [edge, sum], and run on from one column to the next within a tile.
        """
        xp = engine.xp
        blocks = self.blocks
        gathered = blocks.to_gather(summands.channels[self.first_channel :, ...])
        weights = xp.reshape(gathered, (-1, blocks.rows[-1].stop))

        def through(by_row: Array, tile: Chunks) -> Array:
            sums = xp.take(by_row, engine.flat(tile.cells), axis=0)
            if tile.cells.shape[0] > 1:
                sums = xp.sum(xp.reshape(sums, (*tile.cells.shape, -1)), axis=0)
            return xp.take(xp.cumulative_sum(sums, axis=0), tile.end, axis=0)

        def of_block(index: int) -> Array:
            # Threads take a block each or, if there is only one, some of its columns each.
            by_row = blocks.by_row(engine, weights, index)
            found = engine.map(lambda tile: through(by_row, tile), self.chunks[index])
            return engine.join(found)[:, : weights.shape[0]]

        by_block = engine.map(of_block, range(len(self.chunks)))
        return blocks.added_up(engine, by_block, summands.total.shape[1])

    def _offsets(self, engine: Engine, running: Array, total: Array) -> Array:
        """Find what to subtract from the running sums, to leave each column's own sums.

        The result is [2 * column, sum], and `Anchors.of_edge` indexes it. The first half is for
        edges that count from their column's start, and the second for those that count back.
        """
        xp = engine.xp
        n_tables = self.cuts.is_cut.shape[0]
        at_last = xp.take(running, self.anchors.last, axis=0)
        by_table = xp.matrix_transpose(xp.reshape(total, (-1, n_tables)))[:, None, :]
        from_last = xp.reshape(at_last, (n_tables, -1, running.shape[1])) - by_table
        from_first = xp.take(running, self.anchors.first, axis=0)
        return xp.concat([from_first, xp.reshape(from_last, at_last.shape)])
