"""The exact search for each member's best cut of all its live rows."""

from dataclasses import dataclass
from functools import partial

from ..engine import Array, Engine
from .chooser import Choice, Chooser, Sums, either_side, valid_cuts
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
    window: Window | None  # None if every row is live, and may be alone in a leaf
    valid: list[Array] | None  # if one tile has all the cuts; those of many would fill the memory
    limits_rows: bool

    @classmethod
    def prepare(
        cls,
        engine: Engine,
        columns: Columns,
        layout: Layout,
        window: Window | None,
        limits_rows: bool,
    ) -> "StumpSearch":
        cuts = (layout.packed or layout.dense[0]).cuts
        valid = None if layout.dense[1:] else valid_cuts(engine, cuts, window, columns.has_missing)
        return cls(engine, columns, layout, window, valid, limits_rows)

    def best_cut(self, chooser: Chooser, summands: Summands, allowed: Array | None) -> Choice:
        """allowed: [member, feature] int8, or None for all."""
        engine, (plan, dense, packed) = self.engine, self.layout
        if not plan.best_column_first:
            if packed is not None and plan.spacing > 1:
                of_runs = partial(self._valid, chooser)
                screen = Screen.of(chooser, self.columns, summands, packed, plan.spacing, of_runs)
                return screen.best_cut(chooser.obeying(screen.marked, self.valid or []), allowed)
            sums = (packed or dense[0]).sums(engine, summands)
            valid = chooser.obeying(sums, self.valid or [])
            if allowed is not None:
                valid = [side * sums.cuts.read(engine, allowed) for side in valid]
            return chooser.choose(sums.cuts, chooser.scores(sums, valid))

        def peaks(tile: Dense) -> Array:
            sums = tile.sums(engine, summands)
            if chooser.signs is not None or self.limits_rows:  # so a column may have no cut at all
                scores = either_side(engine, chooser.scores(sums, self._valid(chooser, sums)))
                return engine.xp.max(scores, axis=2)
            is_plain = tile.cuts.all_cuts and self.window is None and sums.missing is None
            return chooser.peaks(
                sums, None if is_plain else self.valid or self._valid(chooser, sums)
            )

        scores = engine.join(engine.map(peaks, dense), axis=1)
        if allowed is not None:
            scores = masked(engine, scores, allowed)
        return self.best_cut_of(chooser, summands, *chooser.best_feature(scores))

    def best_cut_of(
        self, chooser: Chooser, summands: Summands, feature: Array, best: Array | None = None
    ) -> Choice:
        """Within one feature a member."""
        sums = Dense.by_member(self.engine, self.columns, feature[:, None]).sums(
            self.engine, summands
        )
        return chooser.choose(sums.cuts, chooser.scores(sums, self._valid(chooser, sums)), best)

    def _valid(self, chooser: Chooser, sums: Sums) -> list[Array]:
        valid = valid_cuts(self.engine, sums.cuts, self.window, self.columns.has_missing)
        return chooser.obeying(sums, valid)
