"""Scoring the cuts of a tile under one round's weights."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from .columns import Columns
from .criteria import Criterion, masked
from .engine import Array, Engine
from .packing import Packed
from .scan import Tile
from .windows import Window


class Cut(NamedTuple):
    feature: Array  # [member] int64
    position: Array  # [member] int64
    missing_right: Array | None  # [member] bool; None if no value is missing anywhere
    best: Array  # [member] the best score, or 0 if there is no cut


def valid_cuts(
    engine: Engine, columns: Columns, window: Window | None, tile: Tile, n_lanes: int
) -> list[Array]:
    """int8 masks of the cuts that exist with NaN on the left and, if there is any, on the right."""
    xp = engine.xp

    def edge(of_window: Array) -> Array:
        by_column = xp.take(xp.reshape(of_window, (n_lanes, -1)), tile.columns, axis=1)
        return tile.spread(engine, by_column)

    keep = tile.is_cut
    if window is not None:
        inside = (tile.position >= edge(window.first)) & (tile.position < edge(window.last))
        keep = keep * engine.flags(inside)
    if not columns.has_missing:
        return [keep]
    present = tile.spread(engine, tile.n_missing) if window is None else edge(window.first_present)
    return [keep, keep * engine.flags(tile.position >= present)]


@dataclass
class Scorer:
    """Scores are [lane, column, cut]. With `end_to_end`, a tile's columns count on from member to
    member, and there is one lane.
    """

    engine: Engine
    columns: Columns
    criterion: Criterion
    window: Window | None
    channels: Array  # [channel, member, row]
    total: Array  # [channel, member]
    constants: list[Array]  # [member] each
    tolerance: Array  # [member], or one number

    @cached_property
    def table(self) -> Array:
        """[channel, member, row + 1] for dense tiles."""
        first = self.criterion.first_channel
        closing = -self.total[first:, :, None]
        return self.engine.xp.concat([self.channels[first:, ...], closing], axis=2)

    def scores(self, tile: Tile, end_to_end: bool, valid: list[Array] | None = None) -> list[Array]:
        """With NaN on the left and, if there is any, on the right. 0 where there is no cut."""
        return self.of_sides(tile, self.sides(tile, end_to_end), end_to_end, valid)

    def peaks(self, tile: Tile, end_to_end: bool, valid: list[Array] | None = None) -> Array:
        """[lane, column]: the best score in each column."""
        engine = self.engine
        if isinstance(tile, Packed):
            return tile.slots.max(either_side(engine, self.scores(tile, end_to_end))[:, 0, :])
        sides, constants = self.sides(tile, end_to_end), self.constants_for(tile, end_to_end)
        if tile.all_cuts and self.window is None and len(sides) == 1:
            return self.criterion.peak(engine, sides[0][..., :-2], None, constants)
        valid = valid or valid_cuts(engine, self.columns, self.window, tile, sides[0].shape[1])
        peaks = [
            self.criterion.peak(engine, left, keep, constants)
            for left, keep in zip(sides, valid, strict=True)
        ]
        return either_side(engine, peaks)

    def sides(self, tile: Tile, end_to_end: bool) -> list[Array]:
        """The [channel, lane, column, cut] sums behind `scores`."""
        engine, left = self.engine, self.left_sums(tile, end_to_end)
        if not self.columns.has_missing:
            return [left]
        # NaN sorts first, so moving it right takes its sum out of every later one.
        return [left, left - tile.spread(engine, tile.missing_sums(engine, left))]

    def left_sums(self, tile: Tile, end_to_end: bool) -> Array:
        engine, xp = self.engine, self.engine.xp

        def in_lanes(x: Array) -> Array:
            return xp.reshape(x, (x.shape[0], 1, -1)) if end_to_end else x

        if not isinstance(tile, Packed):
            return tile.left_sums(engine, in_lanes(self.table))
        first = 0 if tile.spacing > 1 else self.criterion.first_channel
        total = self.total[first:, :, None]
        if end_to_end:
            total = xp.take(in_lanes(total), self._member_of(tile), axis=2)
        weights = self.channels[first : 1 if tile.blocks.n_negative else None, ...]
        return tile.left_sums(engine, in_lanes(weights), total)

    def of_sides(
        self, tile: Tile, sides: list[Array], end_to_end: bool, valid: list[Array] | None = None
    ) -> list[Array]:
        engine = self.engine
        valid = valid or valid_cuts(engine, self.columns, self.window, tile, sides[0].shape[1])
        constants = self.constants_for(tile, end_to_end)
        return [
            masked(engine, self.unmasked(left, constants), keep)
            for left, keep in zip(sides, valid, strict=True)
        ]

    def unmasked(self, left: Array, constants: list[Array]) -> Array:
        first = left.shape[0] - self.criterion.n_channels + self.criterion.first_channel
        channels = (left[channel, ...] for channel in range(first, left.shape[0]))
        return self.criterion.score(self.engine, channels, constants)

    def constants_for(self, tile: Tile, end_to_end: bool) -> list[Array]:
        if not end_to_end:
            return [x[:, None, None] for x in self.constants]
        engine, member = self.engine, self._member_of(tile)
        return [tile.spread(engine, engine.lookup(x, member)[None, :]) for x in self.constants]

    def first_best(
        self, sides: list[Array], best: Array | None = None
    ) -> tuple[Array, Array, Array | None]:
        """Each member's best score, the first place that ties, and whether NaN goes right there."""
        engine, xp = self.engine, self.engine.xp
        n_members = self.total.shape[1]
        scores = xp.reshape(either_side(engine, sides), (n_members, -1))
        if best is None:
            best = xp.max(scores, axis=1)
        bar = best - self.tolerance
        place = engine.first(scores >= bar[:, None])
        if len(sides) == 1:
            return best, place, None
        on_left = engine.lookup(sides[0], engine.arange(n_members) * scores.shape[1] + place)
        return best, place, on_left < bar

    def _member_of(self, tile: Tile) -> Array:
        return tile.columns // self.columns.X.shape[2]


def either_side(engine: Engine, sides: list[Array]) -> Array:
    return engine.xp.maximum(*sides) if len(sides) > 1 else sides[0]
