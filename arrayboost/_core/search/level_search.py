"""The exact search for the best cut of every node on one level of many trees.

Each candidate's rows are put in order by one sort of integers that pack (node, code, row). Nothing
is kept from level to level, so a level costs the same at any depth, and only for the rows and the
features that it uses.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from ..elementary import power_of_two_from
from ..engine import Array, Engine
from ..segments import Segments
from .candidates import Candidates
from .chooser import Chooser, right_is_heavier
from .columns import MISSING, midpoint
from .criteria import Criterion, masked
from .node_search import Winners


class Level(NamedTuple):
    segments: Segments
    channels: list[Array]  # [position] int64 each
    total: Array  # [channel, node] their sums
    min_leaf: Array  # [node] int64: the fewest rows that a cut may leave on a side


class LevelCuts(NamedTuple):
    found: Array  # [node] bool; where it is false, the node's other fields are arbitrary
    feature: Array  # [node] int64
    threshold: Array  # [node] float64
    missing_right: Array  # [node] bool
    direction: Array  # [node, feature] float64
    goes_right: Array  # [position] bool


def search_level(
    engine: Engine,
    criterion: Criterion,
    level: Level,
    candidates: Candidates,
    winners: Winners | None,
) -> LevelCuts:
    """Each node's best cut; ties go to the first candidate, then threshold, then NaN left."""
    xp = engine.xp
    segments, channels, total, _ = level
    chooser = Chooser.of(engine, criterion, total)
    scorer = _Scorer.prepare(chooser, level, candidates)

    def peaks(tile: slice) -> Array:
        return segments.max(reduce(xp.maximum, scorer.scores(candidates.codes(tile))[1]))

    best, candidate = None, xp.zeros_like(segments.start)
    if winners is not None:
        candidate, best = winners
    elif candidates.n_candidates > 1:
        cells_each = segments.node.shape[0] * (len(channels) if candidates.has_missing else 1)
        by_candidate = engine.join(
            engine.map(peaks, engine.tiles(candidates.n_candidates, cells_each))
        )
        best = xp.max(by_candidate, axis=0)
        candidate = xp.argmax(engine.flags(by_candidate >= chooser.least_tie(best)), axis=0)

    chosen = candidates.choose(candidate)
    order, sides = scorer.scores(chosen.code[None, :])
    scores = reduce(xp.maximum, sides)
    if best is None:
        best = segments.max(scores)[0, :]
    bar = chooser.least_tie(best)
    cut = segments.first(scores[0, :] >= segments.spread(bar))

    value = engine.lookup(chosen.value, order[0, :])
    is_left = engine.arange(value.shape[0]) <= segments.spread(cut)
    present = ~xp.isnan(value)
    nearest = xp.stack(
        [xp.where(is_left & present, value, -xp.inf), xp.where(~is_left & present, -value, -xp.inf)]
    )
    lower, minus_upper = xp.unstack(segments.max(nearest))
    only_missing_left = ~segments.at(present, cut)
    threshold = xp.where(only_missing_left, -xp.inf, midpoint(engine, lower, -minus_upper))

    goes_right = chosen.value >= segments.spread(threshold)
    right_weight = segments.sum(channels[0] * engine.flags(goes_right))
    missing_right = right_is_heavier(total[0, :] - right_weight, right_weight)
    if candidates.has_missing:
        saw_missing = ~segments.at(present, segments.start)
        missing_right = xp.where(saw_missing, segments.at(sides[0][0, :], cut) < bar, missing_right)
        goes_right = goes_right | (xp.isnan(chosen.value) & segments.spread(missing_right))
    found = chooser.accepts(best)
    return LevelCuts(found, chosen.feature, threshold, missing_right, chosen.direction, goes_right)


@dataclass(frozen=True)
class _Scorer:
    """What the candidates of a level share. Every array here is [position]."""

    engine: Engine
    criterion: Criterion
    segments: Segments
    has_missing: bool
    min_leaf: Array
    channels: list[Array]
    closing: list[Array]  # a channel's total at each node's last position, and 0 elsewhere
    constants: list[Array]
    code_step: Array  # the power of two that the code is multiplied by in a sort key
    row_mask: Array  # the bits below that
    key_base: Array  # the node's and the row's part of the key
    start: Array
    fits: Array  # bool: a cut here leaves enough rows on both sides

    @classmethod
    def prepare(cls, chooser: Chooser, level: Level, candidates: Candidates) -> "_Scorer":
        engine, criterion, xp = chooser.engine, chooser.criterion, chooser.engine.xp
        segments, channels, total, _ = level
        min_leaf = segments.spread(level.min_leaf)
        # A node takes only as many bits for the row as its size needs, so that keys fit in 63.
        step = engine.ints(power_of_two_from(engine, engine.floats(segments.size + 1)))
        room = 1 << max(candidates.n_codes, segments.node.shape[0] + 1).bit_length()
        code_step = segments.spread(step)
        n_right = segments.spread(segments.size) - segments.offset - 1
        is_last = engine.ints(n_right == 0)
        scanned = range(criterion.first_channel, len(channels))
        return cls(
            engine,
            criterion,
            segments,
            candidates.has_missing,
            min_leaf,
            channels=[channels[i] for i in scanned],
            closing=[segments.spread(total[i, :]) * is_last for i in scanned],
            constants=[segments.spread(x) for x in chooser.constants],
            code_step=code_step,
            row_mask=code_step - 1,
            key_base=segments.spread((xp.cumulative_sum(step) - step) * room) + segments.offset,
            start=segments.spread(segments.start),
            fits=(segments.offset + 1 >= min_leaf) & (n_right >= min_leaf),
        )

    def scores(self, code: Array) -> tuple[Array, list[Array]]:
        """The order of [candidate, position] codes, and the score of the cut after each.

        There is one array of scores with NaN on the left and, if there is any, one with it right.
        """
        engine, segments, xp = self.engine, self.segments, self.engine.xp
        key = xp.sort(code * self.code_step + self.key_base, axis=1, stable=False)
        order = (key & self.row_mask) + self.start
        following = xp.concat([key[:, 1:], key[:, :1]], axis=1)
        changes = (key ^ following) > self.row_mask
        # Taking a node's total off at its last position restarts the running sum for the next.
        left = (
            engine.running_sum(channel - closing)
            for channel, closing in zip(self._in_order(order), self.closing, strict=True)
        )
        keep = engine.flags(changes & self.fits)
        if not self.has_missing:
            return order, [masked(engine, self.criterion.score(engine, left, self.constants), keep)]

        sums = list(left)
        n_missing = segments.spread(segments.sum(engine.ints(code == MISSING)))
        any_missing = engine.flags(n_missing > 0)
        candidate_start = (engine.arange(code.shape[0]) * code.shape[1])[:, None]
        last_missing = candidate_start + self.start + n_missing - any_missing
        moved = (x - engine.lookup(x, last_missing) * any_missing for x in sums)
        n_left = segments.offset + 1 - n_missing
        size = segments.spread(segments.size)
        fits = (
            (n_left >= self.min_leaf)
            & (size - n_left >= self.min_leaf)
            & (segments.offset + 1 < size)
        )
        return order, [
            masked(engine, self.criterion.score(engine, sums, self.constants), keep),
            masked(
                engine,
                self.criterion.score(engine, moved, self.constants),
                engine.flags(changes & fits),
            ),
        ]

    def _in_order(self, order: Array) -> Iterable[Array]:
        """The channels, one at a time."""
        if self.criterion.n_classes == 2 and len(self.channels) == 2:  # one gather gives both
            signed = self.engine.lookup(self.channels[1], order)
            return self.engine.xp.abs(signed), signed
        return (self.engine.lookup(channel, order) for channel in self.channels)
