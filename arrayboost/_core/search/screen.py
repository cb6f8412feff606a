"""An exact search for two classes or a number that scores few of the cuts.

The sums are known at the marks. Between two marks, each class's weight on the left only grows, so
the two lie in a box. Every criterion is convex in them, so no cut there scores more than the box's
best corner. For a number, the box's sides are the weight and the sum of the targets less their
mean, which can rise by those above it and fall by the rest. Only the runs whose corners reach the
best mark are looked into.
"""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

from ..engine import Array
from ..segments import Segments
from .chooser import NO_CUT, Choice, Chooser, Cuts, Sums, either_side
from .columns import Columns
from .criteria import masked
from .dense import Summands
from .packed import Packed


class Screen(NamedTuple):
    chooser: Chooser
    columns: Columns
    summands: Summands
    marked: Sums  # [channel, member, 1, mark], of both channels
    spacing: int
    valid_cuts: Callable[[Sums], list[Array]]
    size: Array | None = None  # [member, 1, mark] for a number: the sum of distances from the mean

    @classmethod
    def of(
        cls,
        chooser: Chooser,
        columns: Columns,
        summands: Summands,
        packed: Packed,
        spacing: int,
        valid_cuts: Callable[[Sums], list[Array]],
    ) -> "Screen":
        engine, xp = chooser.engine, chooser.engine.xp
        if chooser.criterion.n_classes:
            return cls(
                chooser, columns, summands, packed.sums(engine, summands), spacing, valid_cuts
            )
        weight, signed = xp.unstack(engine.floats(summands.channels))
        size = engine.ints(xp.abs(signed - _mean(chooser)[:, None] * weight) + 2.0)[None, ...]
        # For a lone member, rows of four sums are gathered in two thirds of the time of three.
        channels = xp.concat([summands.channels, *[size] * (2 if size.shape[1] == 1 else 1)])
        all_sums = Summands(engine, channels, xp.sum(channels, axis=2), 0)
        cuts, left, missing = packed.sums(engine, all_sums)
        marked = Sums(cuts, left[:2, ...], None if missing is None else missing[:2, ...])
        return cls(chooser, columns, summands, marked, spacing, valid_cuts, left[2, ...])

    def best_cut(self, valid: list[Array], allowed: Array | None) -> Choice:
        """valid: of the marks. allowed: [member, feature] int8, or None for all."""
        chooser, engine = self.chooser, self.chooser.engine
        _, n_members, _, n_marks = self.marked.left.shape
        runs = engine.true_positions(engine.flat(self._shortlist(valid, allowed)))

        def peaks(tile: slice) -> Array:
            return engine.xp.max(either_side(engine, self._look_into(runs[tile])[1]), axis=(1, 2))

        peak = engine.join(engine.map(peaks, engine.tiles(runs.shape[0], 2 * self.spacing)))
        members = Segments.of(engine, runs // n_marks, n_members)
        best = members.max(peak[None, :])[0, :]
        ties = peak >= members.spread(chooser.least_tie(best))
        feature = engine.lookup(self.marked.cuts.feature, runs % n_marks)
        lead = engine.xp.where(ties, -chooser.precedence(members.node, feature), -NO_CUT)
        wins = lead == members.spread(members.max(lead[None, :])[0, :])
        winner = engine.lookup(runs, members.first(wins))
        return chooser.choose(*self._look_into(winner), best)

    def _shortlist(self, valid: list[Array], allowed: Array | None) -> Array:
        """[member, 1, mark] bool: the runs that may hold a tie for the best cut, and the first."""
        chooser, (cuts, left, _) = self.chooser, self.marked
        engine, criterion, xp = chooser.engine, chooser.criterion, chooser.engine.xp
        size = cuts.position[..., 1:] - cuts.position[..., :-1]
        step = left[..., 1:] - left[..., :-1]
        # A cut with no live row between it and the previous mark is the same cut as that mark.
        has_inner_cuts = engine.flags((size > 1) & (size < 2 * self.spacing) & (step[0, ...] > 0))
        if self.size is None:
            up = down = (step[0, ...] + step[1, ...]) >> 1  # the run's weight in class 1
        else:
            drift = engine.ints(_mean(chooser)[:, None, None] * engine.floats(step[0, ...]))
            size, net = self.size[..., 1:] - self.size[..., :-1], step[1, ...] - drift
            up, down = (size + net) >> 1, (size - net) >> 1

        def at_marks_and_between(left: Array, keep: Array) -> tuple[Array, Array]:
            left = left[criterion.first_channel :, ...]
            ends = chooser.score(left, cuts)
            if self.size is None:
                points = [left[..., :-1] + up, left[..., 1:] - down]
            else:
                (w0, s0), (w1, s1) = xp.unstack(left[..., :-1]), xp.unstack(left[..., 1:])
                pairs = [w0, s0 + up], [w0, s0 - down], [w1, s1 + down], [w1, s1 - up]
                points = list(map(xp.stack, pairs))
            corners = [chooser.score(point, cuts) for point in points]
            if self.size is None and not criterion.peaks_at_extremes:
                corners += [ends[..., :-1], ends[..., 1:]]
            between = masked(engine, reduce(xp.maximum, corners), has_inner_cuts)
            return masked(engine, ends, keep)[..., 1:], between

        by_side = zip(*map(at_marks_and_between, self.marked.sides(), valid), strict=True)
        at_marks, between = (either_side(engine, list(scores)) for scores in by_side)
        if allowed is not None:
            allowed = cuts.read(engine, allowed)
            at_marks, between = (masked(engine, x, allowed[..., 1:]) for x in (at_marks, between))
        bar = chooser.least_contender(xp.max(at_marks, axis=(1, 2)))
        bound = xp.maximum(at_marks, between)
        reaches = (bound >= bar[:, None, None]) & (bound > 0)  # a score of 0 is no cut
        return xp.concat([xp.ones_like(reaches[..., :1]), reaches], axis=2)

    def _look_into(self, runs: Array) -> tuple[Cuts, list[Array]]:
        """The last `spacing` cuts of each run (member * n_marks + mark), and their scores."""
        engine, columns, marked = self.chooser.engine, self.columns, self.marked
        xp, n_rows, n_marks = engine.xp, columns.X.shape[1], marked.left.shape[3]
        runs = runs[:, None, None]
        member, mark = runs // n_marks, runs % n_marks
        feature = engine.lookup(marked.cuts.feature, mark)
        position = engine.lookup(marked.cuts.position, mark) + (1 - self.spacing)
        position = position + engine.arange(self.spacing)
        exists = engine.flags(position >= 0)
        cell = position * exists + feature * (n_rows + 1)
        is_cut = engine.lookup(columns.is_cut, cell) * exists
        cuts = Cuts(feature, position, is_cut, engine.lookup(columns.n_missing, feature), member)

        def gather(channels: Array, index: Array) -> Array:
            table = xp.reshape(channels, (channels.shape[0], -1))[self.summands.first :, :]
            return xp.reshape(xp.take(table, engine.flat(index), axis=1), (-1, *index.shape))

        rows = engine.lookup(columns.order, cell) + member * n_rows
        running = xp.cumulative_sum(gather(self.summands.channels, rows) * exists, axis=3)
        left = running + (gather(marked.left, runs) - running[..., -1:])
        missing = None if marked.missing is None else gather(marked.missing, runs)
        sums = Sums(cuts, left, missing)
        return cuts, self.chooser.scores(sums, self.valid_cuts(sums))


def _mean(chooser: Chooser) -> Array:
    """[member] of the targets."""
    weight, signed = chooser.engine.xp.unstack(chooser.engine.floats(chooser.total))
    return signed / weight
