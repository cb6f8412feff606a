"""The exact search for each member's best cut of its whole training set."""

from dataclasses import dataclass

from .columns import Columns
from .criteria import Criterion, masked
from .cut_scores import Cut, Scorer, valid_cuts
from .engine import Array, Engine
from .packing import Packed
from .scan import Dense, Scan, Tile
from .screen import screened_cut
from .windows import Window


@dataclass(frozen=True)
class StumpSearch:
    engine: Engine
    columns: Columns
    scan: Scan
    criterion: Criterion
    window: Window | None  # None if every row is live
    valid: list[Array]  # from `valid_cuts`, if one tile has all the columns

    @classmethod
    def prepare(
        cls,
        engine: Engine,
        columns: Columns,
        scan: Scan,
        criterion: Criterion,
        window: Window | None,
    ) -> "StumpSearch":
        valid = []
        if scan.place is None:
            n_lanes = 1 if window is None else window.first.shape[0] // columns.X.shape[0]
            valid = valid_cuts(engine, columns, window, scan.tiles[0], n_lanes)
        return cls(engine, columns, scan, criterion, window, valid)

    def scorer(self, channels: Array, total: Array) -> Scorer:
        """channels: [channel, member, row]. total: [channel, member]."""
        engine, criterion = self.engine, self.criterion
        constants, tolerance = criterion.constants(engine, total), criterion.tolerance(total)
        return Scorer(
            engine, self.columns, criterion, self.window, channels, total, constants, tolerance
        )

    def best_cut(self, scorer: Scorer, allowed: Array | None, only_one: bool) -> Cut:
        """The best cut; of those that tie, the lowest feature, then position, then NaN left.

        allowed: [member, feature] int8, or None for all. `only_one` promises that no member is
        allowed more than one feature.
        """
        engine, xp = self.engine, self.engine.xp
        if allowed is not None and only_one:
            cut = self._within(scorer, xp.argmax(allowed, axis=1), None)
            return cut._replace(best=masked(engine, cut.best, xp.max(allowed, axis=1)))
        tile = self.scan.tiles[0]
        if isinstance(tile, Packed) and tile.spacing > 1:
            return screened_cut(scorer, tile, self.valid, allowed)
        if self.scan.place is None and (isinstance(tile, Packed) or not self._is_large(scorer)):
            return self._among_all(scorer, tile, allowed)

        def best_by_column(tile: Tile) -> Array:
            return scorer.peaks(tile, self._end_to_end, self.valid)

        peaks = engine.join(engine.map(best_by_column, self.scan.tiles), axis=1)
        if self.scan.place is not None:
            peaks = xp.take(peaks, self.scan.place, axis=1)
        by_feature = xp.reshape(peaks, (scorer.total.shape[1], -1))
        if allowed is not None:
            by_feature = masked(engine, by_feature, allowed)
        best = xp.max(by_feature, axis=1)
        feature = engine.first(by_feature >= (best - scorer.tolerance)[:, None])
        return self._within(scorer, feature, best)

    @property
    def _end_to_end(self) -> bool:
        return bool(self.columns.X.shape[0] > 1)

    def _is_large(self, scorer: Scorer) -> bool:
        """Whether finding the best column first saves more than its extra operations cost."""
        _, n_rows, n_features = self.columns.X.shape
        n_cells = scorer.total.shape[1] * n_rows * n_features
        many = self.engine.tile_cells // (32 if self.engine.fixed_shapes else 4)
        return bool(self.criterion.peaks_at_extremes and n_features > 3 and n_cells > many)

    def _among_all(self, scorer: Scorer, tile: Tile, allowed: Array | None) -> Cut:
        engine, xp = self.engine, self.engine.xp
        sides = scorer.scores(tile, self._end_to_end, self.valid)
        if allowed is not None:
            keep = tile.spread(engine, xp.reshape(allowed, (sides[0].shape[0], -1)))
            sides = [masked(engine, scores, keep) for scores in sides]
        best, place, missing_right = scorer.first_best(sides)
        if isinstance(tile, Packed):
            position = engine.ints(engine.lookup(tile.position, place))
            return Cut(engine.lookup(tile.slots.node, place), position, missing_right, best)
        width = tile.is_cut.shape[1]
        return Cut(place // width, place % width, missing_right, best)

    def _within(self, scorer: Scorer, feature: Array, best: Array | None) -> Cut:
        """The best cut of one feature a member."""
        engine, columns, xp = self.engine, self.columns, self.engine.xp
        _, n_rows, n_features = columns.X.shape
        n_members = feature.shape[0]
        own_column = column = feature
        if n_members > 1:
            own_column = engine.arange(n_members) * n_features + feature
            column = own_column if self._end_to_end else feature
        rows, is_cut = (xp.take(x, column, axis=0) for x in (columns.order, columns.is_cut))
        if n_members > 1:
            rows = rows + (engine.arange(n_members) * (n_rows + 1))[:, None]
        n_missing = engine.lookup(columns.n_missing, column)
        tile = Dense(own_column, n_missing, engine.flat(rows), columns.position, is_cut)
        best, position, missing_right = scorer.first_best(scorer.scores(tile, n_members > 1), best)
        return Cut(feature, position, missing_right, best)
