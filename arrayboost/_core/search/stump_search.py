"""The exact search for each member's best cut of all its live rows."""

from dataclasses import dataclass

from ..engine import Array, Engine
from .chooser import Choice, Chooser, Cuts, either_side, valid_cuts
from .columns import Columns
from .criteria import masked
from .dense import Dense, Summands
from .layout import Layout, Tile
from .packed import Packed
from .screen import Screen
from .windows import Window


@dataclass(frozen=True)
class StumpSearch:
    engine: Engine
    columns: Columns
    layout: Layout
    window: Window | None  # None if every row is live
    valid: list[Array] | None  # if one tile has all the cuts; those of many would fill the memory

    @classmethod
    def prepare(
        cls, engine: Engine, columns: Columns, layout: Layout, window: Window | None
    ) -> "StumpSearch":
        tile, *others = layout.tiles
        valid = None if others else valid_cuts(engine, tile.cuts, window, columns.has_missing)
        return cls(engine, columns, layout, window, valid)

    def best_cut(self, chooser: Chooser, summands: Summands, allowed: Array | None) -> Choice:
        """allowed: [member, feature] int8, or None for all."""
        engine, (plan, tiles, place) = self.engine, self.layout
        if plan.best_column_first:

            def peaks(tile: Tile) -> Array:
                sums = tile.sums(engine, summands)
                if isinstance(tile, Packed):
                    scores = either_side(engine, chooser.scores(sums, self._valid(tile.cuts)))
                    return tile.marks.max(scores[:, 0, :])
                is_plain = tile.cuts.all_cuts and self.window is None and sums.missing is None
                return chooser.peaks(
                    sums, None if is_plain else self.valid or self._valid(tile.cuts)
                )

            scores = engine.join(engine.map(peaks, tiles), axis=1)
            if place is not None:
                scores = engine.xp.take(scores, place, axis=1)
            if allowed is not None:
                scores = masked(engine, scores, allowed)
            return self.best_cut_of(chooser, summands, *chooser.first_best(scores))

        (tile,), valid = tiles, self.valid or []
        sums = tile.sums(engine, summands)
        keep = None if allowed is None else tile.cuts.read(engine, allowed)
        if plan.spacing > 1:
            screen = Screen(chooser, self.columns, self.window, summands, sums, plan.spacing)
            return screen.best_cut(valid, keep)
        valid = valid if keep is None else [side * keep for side in valid]
        return chooser.choose(tile.cuts, chooser.scores(sums, valid))

    def best_cut_of(
        self, chooser: Chooser, summands: Summands, feature: Array, best: Array | None = None
    ) -> Choice:
        """Within one feature a member."""
        sums = Dense.by_member(self.engine, self.columns, feature[:, None]).sums(
            self.engine, summands
        )
        return chooser.choose(sums.cuts, chooser.scores(sums, self._valid(sums.cuts)), best)

    def _valid(self, cuts: Cuts) -> list[Array]:
        return valid_cuts(self.engine, cuts, self.window, self.columns.has_missing)
