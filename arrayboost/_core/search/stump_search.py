"""The exact search for each member's best cut of all its live rows."""

from dataclasses import dataclass

from ..engine import Array, Engine
from .chooser import Choice, Chooser, Sums, valid_cuts
from .columns import Columns
from .criteria import masked
from .dense import Dense, Summands
from .layout import Layout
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
        cuts = (layout.packed or layout.dense[0]).cuts
        valid = None if layout.dense[1:] else valid_cuts(engine, cuts, window, columns.has_missing)
        return cls(engine, columns, layout, window, valid)

    def best_cut(self, chooser: Chooser, summands: Summands, allowed: Array | None) -> Choice:
        """allowed: [member, feature] int8, or None for all."""
        engine, (plan, dense, packed) = self.engine, self.layout
        if not plan.best_column_first:
            sums = (packed or dense[0]).sums(engine, summands)
            if plan.spacing > 1:
                screen = Screen(chooser, self.columns, summands, sums, plan.spacing, self._valid)
                return screen.best_cut(self.valid or [], allowed)
            valid = self.valid or []
            if allowed is not None:
                valid = [side * sums.cuts.read(engine, allowed) for side in valid]
            return chooser.choose(sums.cuts, chooser.scores(sums, valid))

        def peaks(tile: Dense) -> Array:
            sums = tile.sums(engine, summands)
            is_plain = tile.cuts.all_cuts and self.window is None and sums.missing is None
            return chooser.peaks(sums, None if is_plain else self.valid or self._valid(sums))

        scores = engine.join(engine.map(peaks, dense), axis=1)
        if allowed is not None:
            scores = masked(engine, scores, allowed)
        return self.best_cut_of(chooser, summands, *chooser.first_best(scores))

    def best_cut_of(
        self, chooser: Chooser, summands: Summands, feature: Array, best: Array | None = None
    ) -> Choice:
        """Within one feature a member."""
        sums = Dense.by_member(self.engine, self.columns, feature[:, None]).sums(
            self.engine, summands
        )
        return chooser.choose(sums.cuts, chooser.scores(sums, self._valid(sums)), best)

    def _valid(self, sums: Sums) -> list[Array]:
        return valid_cuts(self.engine, sums.cuts, self.window, self.columns.has_missing)
