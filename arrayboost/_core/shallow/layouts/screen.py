"""An exact search that scores few of the cuts.

The sums are known at the edges of wide bins. They give the scores at the edges, and a bound on the
scores in between. Only the bins whose bound reaches the best edge's score are looked into.
"""

from collections.abc import Callable
from typing import NamedTuple

from ...engine import Array
from ...segments import Segments
from ...sorted_columns import Columns
from ...splits.chooser import Chooser
from ...splits.criteria import masked
from ..cut_sums import (
    BestCuts,
    Cuts,
    Summands,
    Sums,
    choose,
    either_side,
    scores_of,
    take_from_each,
)
from .bin_bounds import bin_scores


class Screen(NamedTuple):
    """Finds one level's best cuts by ruling out most bins, and scanning the rest."""

    chooser: Chooser
    columns: Columns
    summands: Summands
    at_edges: Sums  # [channel, node, 1, edge] with any channel that `with_distances` adds
    spacing: int  # every cut lies less than this many positions before some edge
    valid_cuts: Callable[[Sums], list[Array]]  # flags the allowed cuts, as `AllowedCuts.valid`

    def best_cuts(self, is_open: Array | None, usable: Array | None) -> BestCuts:
        """Find each node's best cut, exactly as scoring them all would.

        is_open: [node] bool. usable: [node, feature] bool. None is all.
        """
        chooser = self.chooser
        engine = self.chooser.engine
        n_edges = self.at_edges.left.shape[3]
        bins = engine.true_positions(engine.flat(self._shortlist(is_open, usable)))
        nodes, peak, best = self._peaks(bins)
        rank = chooser.rank(nodes.node, engine.lookup(self.at_edges.cuts.feature, bins % n_edges))
        winner, _ = chooser.first_tie_among(nodes, peak, rank, best)
        # Only each bin's best score was kept, so scan the winning bins again to find the cuts.
        sums = self._look_into(engine.lookup(bins, winner))
        return choose(chooser, sums.cuts, scores_of(chooser, sums, self.valid_cuts(sums)), best)

    def _peaks(self, bins: Array) -> tuple[Segments, Array, Array]:
        """Scan some bins for their best scores.

        Returns the bins grouped by node, the best score in each bin, and the best in each node.
        """
        chooser = self.chooser
        engine = self.chooser.engine
        _, n_nodes, _, n_edges = self.at_edges.left.shape

        def of_tile(tile: slice) -> Array:
            sums = self._look_into(bins[tile])
            found = either_side(engine, scores_of(chooser, sums, self.valid_cuts(sums)))
            return engine.xp.max(found, axis=(1, 2))

        cells_each = 2 * self.spacing * chooser.criterion.n_channels
        peak = engine.join(engine.map(of_tile, engine.tiles(bins.shape[0], cells_each)))
        nodes = Segments.of(engine, bins // n_edges, n_nodes)
        return nodes, peak, nodes.max(peak[None, :])[0, :]

    def _shortlist(self, is_open: Array | None, usable: Array | None) -> Array:
        """Mark the bins that could hold their node's best cut, as [node, 1, edge].

        Each node's first bin is always marked, so that no node is left without one.
        """
        chooser = self.chooser
        cuts, left, _, _ = self.at_edges
        engine, xp = chooser.engine, chooser.engine.xp
        width = cuts.position[..., 1:] - cuts.position[..., :-1]
        # A cut with no live row between it and the previous edge is the same cut as that edge.
        has_rows = left[0, ..., 1:] > left[0, ..., :-1]
        # The edges are so placed that a bin of twice `spacing` rows or more has no cut inside.
        has_inner_cuts = engine.flags((width > 1) & (width < 2 * self.spacing) & has_rows)

        sides = [bin_scores(chooser, sums) for sums in self.at_edges.sides()]
        pairs = zip(sides, self.valid_cuts(self.at_edges), strict=True)
        at_edges = either_side(engine, [masked(engine, x.at_edges, keep) for x, keep in pairs])
        at_edges = at_edges[..., 1:]
        between = masked(engine, either_side(engine, [x.inside for x in sides]), has_inner_cuts)
        if usable is not None:
            usable = cuts.read(engine, engine.flags(usable))
            at_edges, between = (masked(engine, x, usable[..., 1:]) for x in (at_edges, between))
        bar = chooser.least_candidate(xp.max(at_edges, axis=(1, 2)))
        bound = xp.maximum(at_edges, between)
        reaches = (bound >= bar[:, None, None]) & (bound > 0)  # a score of 0 is no cut
        if is_open is not None:
            reaches = reaches & is_open[:, None, None]
        return xp.concat([xp.ones_like(reaches[..., :1]), reaches], axis=2)

    def _look_into(self, bins: Array) -> Sums:
        """Work out the sums at every cut inside some bins, by counting back from their edges.

        A bin is given as node * n_edges + edge, and its last `spacing` positions are covered.
        """
        engine = self.chooser.engine
        columns = self.columns
        at_edges = self.at_edges
        xp = engine.xp
        n_rows = columns.X.shape[1]
        n_edges = at_edges.left.shape[3]
        bins = bins[:, None, None]
        summands = self.summands
        node = bins // n_edges
        edge = bins % n_edges
        feature = engine.lookup(at_edges.cuts.feature, edge)
        n_tables, _, n_features = columns.X.shape
        column = feature if n_tables == 1 else node % n_tables * n_features + feature
        position = engine.lookup(at_edges.cuts.position, edge if n_tables == 1 else bins)
        position = position + (1 - self.spacing)
        position = position + engine.arange(self.spacing)
        exists = engine.flags(position >= 0)
        cell = position * exists + column * (n_rows + 1)
        is_cut = engine.lookup(columns.is_cut, cell) * exists
        cuts = Cuts(feature, position, is_cut, engine.lookup(columns.n_missing, column), node)

        def at_the_edge(sums: Array) -> Array:
            return take_from_each(engine, sums[summands.first : summands.total.shape[0], ...], bins)

        # A position before the column's start reads a wrong row, which cancels in counting back.
        rows = engine.lookup(columns.order, cell) + node * n_rows
        left = xp.cumulative_sum(summands.of_rows(rows), axis=3)
        left += at_the_edge(at_edges.left) - left[..., -1:]
        missing = None if at_edges.missing is None else at_the_edge(at_edges.missing)
        return Sums(cuts, left, missing, summands.first)
