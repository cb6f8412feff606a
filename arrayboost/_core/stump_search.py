"""The exact search for each member's best cut of its whole training set."""

from dataclasses import dataclass
from typing import NamedTuple

from .columns import Columns
from .criteria import Criterion, masked
from .engine import Array, Engine
from .scan import Dense, Scan, Tile


class Window(NamedTuple):
    """Where a member's live rows lie in each feature's order. A cut needs some on both sides."""

    first: Array  # [member, feature] int32
    first_present: Array  # [member, feature] int32: the first that is not NaN
    last: Array  # [member, feature] int32


class Cut(NamedTuple):
    feature: Array  # [member] int64
    position: Array  # [member] int64
    missing_right: Array | None  # [member] bool; None if no value is missing anywhere
    best: Array  # [member] the best score, or 0 if there is no cut


def live_window(engine: Engine, columns: Columns, live: Array) -> Window:
    """live: [member, row] bool."""
    xp = engine.xp
    n_sources, n_rows, n_features = columns.X.shape
    n_members = live.shape[0]
    table = xp.reshape(engine.flags(live), (n_members // n_sources, -1))
    position = columns.position[:, :-1]

    def survey(part: slice) -> Array:
        rows = columns.order[part, :-1]
        if n_sources > 1:
            source = (engine.arange(rows.shape[0]) + part.start) // n_features
            rows = rows + (source * n_rows)[:, None]
        is_live = xp.reshape(xp.take(table, engine.flat(rows), axis=1), (-1, *rows.shape))
        first = first_present = xp.argmax(is_live, axis=2)
        if columns.has_missing:
            is_present = engine.flags(position >= columns.n_missing[part][:, None])
            first_present = xp.argmax(is_live * is_present, axis=2)
            first_present = xp.where(
                xp.max(is_live * is_present, axis=2) > 0, first_present, n_rows
            )
        last = n_rows - 1 - xp.argmax(xp.flip(is_live, axis=2), axis=2)
        return xp.astype(xp.stack([first, first_present, last]), xp.int32)

    parts = engine.tiles(n_sources * n_features, n_rows * table.shape[0] // 8)
    found = engine.join(engine.map(survey, parts), axis=2)
    return Window(*xp.unstack(xp.reshape(found, (3, n_members, n_features))))


@dataclass(frozen=True)
class StumpSearch:
    """Finds each feature's best score cheaply, then looks for the position only in the winner."""

    engine: Engine
    columns: Columns
    scan: Scan
    criterion: Criterion
    window: Window | None  # None if every row is live

    def best_cut(self, channels: Array, total: Array, allowed: Array | None, only_one: bool) -> Cut:
        """The best cut; of those that tie, the lowest feature, then position, then NaN left.

        channels: [channel, member, row]. total: [channel, member]. allowed: [member, feature] int8,
        or None for all. `only_one` promises that no member is allowed more than one feature.
        """
        engine, criterion, xp = self.engine, self.criterion, self.engine.xp
        n_sources, n_rows, n_features = self.columns.X.shape
        n_members = total.shape[1]
        scanned = slice(criterion.first_channel, None)
        table = xp.concat([channels[scanned, ...], -total[scanned, :, None]], axis=2)
        constants = criterion.constants(engine, total)
        tolerance = criterion.tolerance(total)

        if self.scan.is_whole:
            sides = self._scores(self.scan.tiles[0], table, constants, n_sources > 1)
            if allowed is not None:
                keep = xp.reshape(allowed, (*sides[0].shape[:2], 1))
                sides = [masked(engine, scores, keep) for scores in sides]
            best, place, missing_right = self._first_best(sides, n_members, tolerance)
            return Cut(place // (n_rows + 1), place % (n_rows + 1), missing_right, best)

        if allowed is not None and only_one:
            feature = xp.argmax(allowed, axis=1)
            sides = self._scores_of(feature, table, constants)
            best, position, missing_right = self._first_best(sides, n_members, tolerance)
            return Cut(
                feature, position, missing_right, masked(engine, best, xp.max(allowed, axis=1))
            )

        peaks = engine.map(lambda tile: self._peaks(tile, table, constants), self.scan.tiles)
        by_column = xp.take(engine.join(peaks, axis=1), self.scan.place, axis=1)
        by_feature = xp.reshape(by_column, (n_members, n_features))
        if allowed is not None:
            by_feature = masked(engine, by_feature, allowed)
        best = xp.max(by_feature, axis=1)
        feature = engine.first(by_feature >= (best - tolerance)[:, None])
        sides = self._scores_of(feature, table, constants)
        _, position, missing_right = self._first_best(sides, n_members, tolerance, best)
        return Cut(feature, position, missing_right, best)

    def _first_best(
        self, sides: list[Array], n_members: int, tolerance: Array, best: Array | None = None
    ) -> tuple[Array, Array, Array | None]:
        """The best score, the first place that ties with it, and whether NaN goes right there."""
        engine, xp = self.engine, self.engine.xp
        scores = xp.reshape(xp.maximum(*sides) if len(sides) > 1 else sides[0], (n_members, -1))
        if best is None:
            best = xp.max(scores, axis=1)
        bar = best - tolerance
        place = engine.first(scores >= bar[:, None])
        if len(sides) == 1:
            return best, place, None
        with_missing_left = engine.lookup(
            sides[0], engine.arange(n_members) * scores.shape[1] + place
        )
        return best, place, with_missing_left < bar

    def _peaks(self, tile: Tile, table: Array, constants: list[Array]) -> Array:
        """[lane, column]: the best score in each column of the tile."""
        engine, xp = self.engine, self.engine.xp
        end_to_end = self.columns.X.shape[0] > 1
        unmasked = tile.all_cuts and self.window is None and not self.columns.has_missing
        if unmasked and self.criterion.peaks_at_extremes:
            left = self._left_sums(tile, table, end_to_end)[..., :-2]
            extremes = xp.stack([xp.min(left, axis=3), xp.max(left, axis=3)], axis=3)
            spread = [self._per_member(x, tile, end_to_end) for x in constants]
            return xp.max(self.criterion.score(engine, [extremes[0, ...]], spread), axis=2)
        peaks = [
            xp.max(scores, axis=2) for scores in self._scores(tile, table, constants, end_to_end)
        ]
        return xp.maximum(*peaks) if len(peaks) > 1 else peaks[0]

    def _scores_of(self, feature: Array, table: Array, constants: list[Array]) -> list[Array]:
        """`_scores` of one feature a member, at every position."""
        engine, columns, xp = self.engine, self.columns, self.engine.xp
        n_sources, n_rows, n_features = columns.X.shape
        n_members = feature.shape[0]
        member = engine.arange(n_members)
        own_column = member * n_features + feature
        column = own_column if n_sources > 1 else feature
        rows = xp.take(columns.order, column, axis=0)
        if n_members > 1:
            rows = rows + (member * (n_rows + 1))[:, None]
        is_cut = xp.take(columns.is_cut, column, axis=0)
        missing_cut = engine.lookup(columns.n_missing, column) - 1
        tile = Dense(own_column, engine.flat(rows), is_cut, columns.position, missing_cut, False)
        return self._scores(tile, table, constants, n_members > 1)

    def _scores(
        self, tile: Tile, table: Array, constants: list[Array], end_to_end: bool
    ) -> list[Array]:
        """[lane, column, cut] scores with NaN on the left and, if there is any, with it right."""
        engine, xp = self.engine, self.engine.xp
        spread = [self._per_member(x, tile, end_to_end) for x in constants]
        left = self._left_sums(tile, table, end_to_end)
        n_lanes, n_columns, n_cuts = left.shape[1:]

        def edge(of_window: Array) -> Array:
            return xp.take(xp.reshape(of_window, (n_lanes, -1)), tile.columns, axis=1)[..., None]

        def score(sums: Array, keep: Array) -> Array:
            channels = (sums[channel, ...] for channel in range(sums.shape[0]))
            return masked(engine, self.criterion.score(engine, channels, spread), keep)

        keep = tile.is_cut
        if self.window is not None:
            inside = (tile.position >= edge(self.window.first)) & (
                tile.position < edge(self.window.last)
            )
            keep = keep * engine.flags(inside)
        if not self.columns.has_missing:
            return [score(left, keep)]

        # NaN sorts first, so moving it right takes the sum at its cut out of every later one.
        any_missing = engine.flags(tile.missing_cut >= 0)
        at = engine.arange(n_columns) * n_cuts + tile.missing_cut * any_missing
        missing = xp.take(xp.reshape(left, (*left.shape[:2], -1)), at, axis=2) * any_missing
        if self.window is None:
            present_left = engine.arange(n_cuts)[None, :] > tile.missing_cut[:, None]
        else:
            present_left = tile.position >= edge(self.window.first_present)
        return [
            score(left, keep),
            score(left - missing[..., None], keep * engine.flags(present_left)),
        ]

    def _left_sums(self, tile: Tile, table: Array, end_to_end: bool) -> Array:
        """[channel, lane, column, cut] from a [channel, member, entry] table."""
        xp = self.engine.xp
        n_channels, n_lanes = table.shape[0], 1 if end_to_end else table.shape[1]
        left = tile.left_sums(self.engine, xp.reshape(table, (n_channels * n_lanes, -1)))
        return xp.reshape(left, (n_channels, n_lanes, *tile.is_cut.shape))

    def _per_member(self, x: Array, tile: Tile, end_to_end: bool) -> Array:
        """A [member] array, shaped to meet the tile's [lane, column, cut]."""
        if end_to_end:
            return self.engine.lookup(x, tile.columns // self.columns.X.shape[2])[None, :, None]
        return x[:, None, None]
