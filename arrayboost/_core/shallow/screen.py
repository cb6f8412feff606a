"""An exact search for two classes or a number that scores few of the cuts.

The sums are known at the edges of wide bins. Within a bin, each class's weight on the left only
grows, so the two lie in a box. Every criterion is convex in them, so no cut there scores more than
the box's best corner. For a number, the box's sides are the weight and the sum of the targets less
some centre, which can rise by those above it and fall by the rest. Only the bins whose corners
reach the best edge are looked into.
"""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

from ..engine import Array
from ..segments import Segments
from ..sorted_columns import Columns
from ..splits.chooser import Chooser
from ..splits.criteria import masked
from .cut_sums import Choice, Cuts, Summands, Sums, choose, either_side, scores_of


def with_distances(chooser: Chooser, summands: Summands) -> Summands:
    """The summands with, for a number, one more channel: weight times distance from the centre.

    The centre is the node's mean. For gradients it is 0, so that children can share their parent's.
    """
    engine, xp = chooser.engine, chooser.engine.xp
    if chooser.criterion.n_classes:
        return summands
    distance = summands.channels[1:2, ...]
    if chooser.criterion.rescales:
        drift = _mean(chooser)[:, None] * engine.floats(summands.channels[0, ...])
        distance = engine.ints(xp.abs(engine.floats(distance) - drift) + 2.0)
    else:
        distance = xp.abs(distance)
    total = xp.concat([summands.total, xp.sum(distance, axis=2)])
    return Summands(engine, xp.concat([summands.channels, distance]), total)


class Screen(NamedTuple):
    """One level's search, from the sums at the edges of wide bins."""

    chooser: Chooser
    columns: Columns
    summands: Summands
    at_edges: Sums  # [channel, node, 1, edge] of every channel, `with_distances`
    spacing: int  # every cut lies less than this many positions before some edge
    valid_cuts: Callable[[Sums], list[Array]]

    def best_cuts(self, is_open: Array | None, usable: Array | None) -> Choice:
        """Each node's best cut.

        is_open: [node] bool. usable: [node, feature] bool. None is all.
        """
        chooser, engine = self.chooser, self.chooser.engine
        _, n_nodes, _, n_edges = self.at_edges.left.shape
        bins = engine.true_positions(engine.flat(self._shortlist(is_open, usable)))

        def peaks(tile: slice) -> Array:
            return engine.xp.max(either_side(engine, self._look_into(bins[tile])[1]), axis=(1, 2))

        peak = engine.join(engine.map(peaks, engine.tiles(bins.shape[0], 4 * self.spacing)))
        nodes = Segments.of(engine, bins // n_edges, n_nodes)
        best = nodes.max(peak[None, :])[0, :]
        rank = chooser.rank(nodes.node, engine.lookup(self.at_edges.cuts.feature, bins % n_edges))
        winner, _ = chooser.first_tie_among(nodes, peak, rank, best)
        return choose(chooser, *self._look_into(engine.lookup(bins, winner)), best)

    def _shortlist(self, is_open: Array | None, usable: Array | None) -> Array:
        """A [node, 1, edge] mask of the bins that may tie for the best cut, and the first."""
        chooser, (cuts, left, _, _) = self.chooser, self.at_edges
        engine, criterion, xp = chooser.engine, chooser.criterion, chooser.engine.xp
        width = cuts.position[..., 1:] - cuts.position[..., :-1]
        step = left[..., 1:] - left[..., :-1]
        # A cut with no live row between it and the previous edge is the same cut as that edge.
        has_inner_cuts = engine.flags((width > 1) & (width < 2 * self.spacing) & (step[0, ...] > 0))
        if criterion.n_classes:
            up = down = (step[0, ...] + step[1, ...]) >> 1  # the bin's weight in class 1
        else:
            distance, net = step[-1, ...], step[1, ...]
            if criterion.rescales:
                net = net - engine.ints(_mean(chooser)[:, None, None] * engine.floats(step[0, ...]))
            up, down = (distance + net) >> 1, (distance - net) >> 1
        constants = [x[:, None, None] for x in chooser.constants]

        def score(*sums: Array) -> Array:
            return criterion.score(engine, sums[criterion.first_channel :], constants)

        def at_edges_and_between(left: Array, keep: Array) -> tuple[Array, Array]:
            ends = score(left[0, ...], left[1, ...])
            (w0, s0), (w1, s1) = xp.unstack(left[:2, ..., :-1]), xp.unstack(left[:2, ..., 1:])
            if not criterion.n_classes:
                corners = [
                    score(w0, s0 + up),
                    score(w0, s0 - down),
                    score(w1, s1 + down),
                    score(w1, s1 - up),
                ]
            elif criterion.peaks_at_extremes:
                corners = [score(w0, s0 + up), score(w1, s1 - down)]
            else:
                corners = [
                    score(w0 + up, s0 + up),
                    score(w1 - down, s1 - down),
                    ends[..., :-1],
                    ends[..., 1:],
                ]
            between = masked(engine, reduce(xp.maximum, corners), has_inner_cuts)
            return masked(engine, ends, keep)[..., 1:], between

        sides = map(at_edges_and_between, self.at_edges.sides(), self.valid_cuts(self.at_edges))
        at_edges, between = (either_side(engine, list(x)) for x in zip(*sides, strict=True))
        if usable is not None:
            usable = cuts.read(engine, engine.flags(usable))
            at_edges, between = (masked(engine, x, usable[..., 1:]) for x in (at_edges, between))
        bar = chooser.least_candidate(xp.max(at_edges, axis=(1, 2)))
        bound = xp.maximum(at_edges, between)
        reaches = (bound >= bar[:, None, None]) & (bound > 0)  # a score of 0 is no cut
        if is_open is not None:
            reaches = reaches & is_open[:, None, None]
        return xp.concat([xp.ones_like(reaches[..., :1]), reaches], axis=2)

    def _look_into(self, bins: Array) -> tuple[Cuts, list[Array]]:
        """The last `spacing` cuts of each bin (node * n_edges + edge), and their scores."""
        engine, columns, at_edges = self.chooser.engine, self.columns, self.at_edges
        xp, n_rows, n_edges = engine.xp, columns.X.shape[1], at_edges.left.shape[3]
        bins, summands = bins[:, None, None], self.summands
        node, edge = bins // n_edges, bins % n_edges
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
        read = slice(summands.first, summands.channels.shape[0])

        def gather(channels: Array, index: Array) -> Array:
            table = xp.reshape(channels, (channels.shape[0], -1))[read, :]
            return xp.reshape(xp.take(table, engine.flat(index), axis=1), (-1, *index.shape))

        # Before a column's first position this sums a wrong row, which cancels at the real ones.
        rows = engine.lookup(columns.order, cell) + node * n_rows
        running = xp.cumulative_sum(gather(summands.channels, rows), axis=3)
        left = running + (gather(at_edges.left, bins) - running[..., -1:])
        missing = None if at_edges.missing is None else gather(at_edges.missing, bins)
        sums = Sums(cuts, left, missing, summands.first)
        return cuts, scores_of(self.chooser, sums, self.valid_cuts(sums))


def _mean(chooser: Chooser) -> Array:
    """Each node's mean target."""
    weight, signed = chooser.engine.xp.unstack(chooser.engine.floats(chooser.total))
    return signed / (weight + 2.0**-60)
