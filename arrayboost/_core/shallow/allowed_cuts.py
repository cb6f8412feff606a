"""Which cuts a node may take: told by its sums or, for a stump, known before the rounds.

A stump's live rows never change. So no round need sum the weight, or count rows, only to tell
where its cuts are. That halves what a two-class stump gathers.
"""

from dataclasses import dataclass, replace
from typing import Protocol

from ..engine import Array, Engine
from ..sorted_columns import Columns
from ..splits.chooser import Chooser
from ..splits.criteria import masked
from .cut_sums import Cuts, LevelQuery, Sums, either_side, parts_rows, peaks_of
from .windows import Window, leaf_window, live_window


class AllowedCuts(Protocol):
    """Tells which of some cuts their nodes may take."""

    @property
    def varies(self) -> Array | None:
        """A [node, feature] mask of the features that vary, if some are known not to."""

    def valid(self, chooser: Chooser, sums: Sums) -> list[Array]:
        """An int8 mask of the cuts that may be taken, for each way that NaN may go."""

    def column_peaks(self, chooser: Chooser, sums: Sums) -> Array:
        """The best score of such a cut in each [node, column], or 0 if it has none."""

    def with_known_draws(self, query: LevelQuery) -> LevelQuery:
        """The query with its draws of features settled, if that needs no sums."""


class CutsBySums:
    """The cuts of a tree's nodes, whose sums say how much weight and how many rows they part."""

    varies = None

    def valid(self, chooser: Chooser, sums: Sums) -> list[Array]:
        engine, valid = chooser.engine, [parts_rows(chooser, sums)]
        if sums.missing is not None:
            valid.append(valid[0] * engine.flags(sums.left[0, ...] > sums.missing[0, ...]))
        if chooser.min_rows is not None or chooser.min_weight is not None:
            sides = zip(valid, sums.sides(), strict=True)
            valid = [keep * _leaves_enough(chooser, sums.cuts, left) for keep, left in sides]
        return _obeying(chooser, sums, valid)

    def column_peaks(self, chooser: Chooser, sums: Sums) -> Array:
        return _peaks_where_valid(chooser, sums, self.valid(chooser, sums))

    def with_known_draws(self, query: LevelQuery) -> LevelQuery:
        return query


@dataclass(frozen=True)
class KnownCuts:
    """The cuts of each member's stump, whatever the weights come to."""

    window: Window | None  # None if every row is live, and may be alone in a leaf
    varies: Array | None
    has_missing: bool
    limits_rows: bool
    kept: tuple[Cuts, list[Array]] | None = None  # the masks of a lone tile; many would be large

    @classmethod
    def of(
        cls,
        engine: Engine,
        columns: Columns,
        live: Array,
        min_rows: Array | None,
        lone_cuts: Cuts | None,
    ) -> "KnownCuts":
        """Work out the cuts. live: [member, row] bool. min_rows: [member] in a leaf."""
        xp, (n_tables, n_rows, n_features) = engine.xp, columns.X.shape
        table = engine.arange(live.shape[0]) % n_tables
        column = (table * n_features)[:, None] + engine.arange(n_features)[None, :]
        window = None if bool(xp.all(live)) else live_window(engine, columns, live)
        lowest = columns.code_at(engine, column, window.first if window else 0)
        varies = lowest != columns.code_at(engine, column, window.last if window else n_rows - 1)
        if min_rows is not None:
            window = leaf_window(engine, columns, live, min_rows)
        known = cls(
            window, None if xp.all(varies) else varies, columns.has_missing, min_rows is not None
        )
        if lone_cuts is None:
            return known
        return replace(known, kept=(lone_cuts, known._in_window(engine, lone_cuts)))

    def valid(self, chooser: Chooser, sums: Sums) -> list[Array]:
        if self.kept is not None and self.kept[0] is sums.cuts:
            return _obeying(chooser, sums, self.kept[1])
        return _obeying(chooser, sums, self._in_window(chooser.engine, sums.cuts))

    def column_peaks(self, chooser: Chooser, sums: Sums) -> Array:
        engine = chooser.engine
        if self.limits_rows or chooser.signs is not None:  # so a column that varies may have no cut
            return _peaks_where_valid(chooser, sums, self.valid(chooser, sums))
        is_cut_everywhere = sums.cuts.all_cuts and self.window is None and sums.missing is None
        peaks = peaks_of(chooser, sums, None if is_cut_everywhere else self.valid(chooser, sums))
        if self.varies is None:
            return peaks
        return masked(engine, peaks, sums.cuts.read(engine, engine.flags(self.varies))[..., 0])

    def with_known_draws(self, query: LevelQuery) -> LevelQuery:
        return query if query.draws is None else query.settled(self.varies)

    def _in_window(self, engine: Engine, cuts: Cuts) -> list[Array]:
        if (window := self.window) is None:
            if not self.has_missing:
                return [cuts.is_cut]
            return [cuts.is_cut, cuts.is_cut * engine.flags(cuts.position >= cuts.n_missing)]

        def between(first: Array, last: Array) -> Array:
            first, last = cuts.read(engine, first), cuts.read(engine, last)
            return cuts.is_cut * engine.flags((cuts.position >= first) & (cuts.position < last))

        sides = [(window.first, window.last), (window.first_present, window.last_present)]
        return [between(*side) for side in sides[: 1 + self.has_missing]]


def _peaks_where_valid(chooser: Chooser, sums: Sums, valid: list[Array]) -> Array:
    engine = chooser.engine
    has_cut = engine.xp.max(either_side(engine, valid), axis=2)
    return masked(engine, peaks_of(chooser, sums, valid), has_cut)


def _leaves_enough(chooser: Chooser, cuts: Cuts, left: Array) -> Array:
    """Flag the cuts whose [channel, ...] left sums leave enough on both sides."""
    engine = chooser.engine
    n_rows = None if chooser.min_rows is None else left[chooser.criterion.n_channels, ...]
    is_enough = chooser.leaves_enough(left[0, ...], n_rows, lambda x: cuts.spread(engine, x))
    return engine.flags(is_enough)


def _obeying(chooser: Chooser, sums: Sums, valid: list[Array]) -> list[Array]:
    """The valid cuts, less those that go against their feature's monotonic constraint."""
    if chooser.signs is None:
        return valid
    engine, cuts = chooser.engine, sums.cuts

    def obeys(left: Array) -> Array:
        channels = list(engine.xp.unstack(left[: 2 - sums.first, ...]))
        is_alone = cuts.position < cuts.n_missing
        return chooser.obeys(channels, cuts.feature, is_alone, lambda x: cuts.spread(engine, x))

    return [keep * engine.flags(obeys(x)) for keep, x in zip(valid, sums.sides(), strict=True)]
