"""Ruling out the cuts that a node may not take, such as those that leave a side empty.

A tree's node tells which cuts are allowed from its sums. A stump's live rows never change, so its
allowed cuts are worked out once, before the rounds. No round then need sum the weight, or count
rows, only to tell where the cuts are. That halves what a two-class stump gathers.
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
    """Says which cuts the nodes may take, so that the other cuts can be given a score of 0."""

    @property
    def varies(self) -> Array | None:
        """Which features are not constant in each node, if that is known beforehand.

        It is a [node, feature] mask, or None if all vary or only the sums can tell.
        """

    def valid(self, chooser: Chooser, sums: Sums) -> list[Array]:
        """Flag the cuts that may be taken.

        There is an int8 mask for NaN on the left and, if there is any NaN, one for NaN on the
        right.
        """

    def column_peaks(self, chooser: Chooser, sums: Sums) -> Array:
        """The best score that each node can get from each column, or 0 if it has no allowed cut."""

    def with_known_draws(self, query: LevelQuery) -> LevelQuery:
        """Settle which features each node draws, if that can be done before any sums are known."""


class CutsBySums:
    """Tells a tree's allowed cuts from the weight, and the rows, that a cut leaves on a side."""

    varies = None

    def valid(self, chooser: Chooser, sums: Sums) -> list[Array]:
        engine = chooser.engine
        valid = [parts_rows(chooser, sums)]
        if sums.missing is not None:
            # With NaN sent right, some weight must still remain on the left.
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
    """A stump's allowed cuts, which depend on its live rows and not on the round's weights.

    They lie in each column's window: the stretch that leaves enough rows on each side.
    """

    window: Window | None  # None if every row is live and `min_samples_leaf` sets no limit
    varies: Array | None
    has_missing: bool
    limits_rows: bool
    kept: tuple[Cuts, list[Array]] | None = None  # a search's `lone_cuts`, and their masks

    @classmethod
    def of(
        cls,
        engine: Engine,
        columns: Columns,
        live: Array,
        min_rows: Array | None,
        lone_cuts: Cuts | None,
    ) -> "KnownCuts":
        """Find each member's allowed cuts.

        live: [member, row] bool. min_rows: [member] the fewest rows in a leaf, if there is a limit.
        lone_cuts: the cuts that the search scores in every round, whose masks are then kept. A
        search in many tiles has none, since all its masks would take too much memory.
        """
        xp = engine.xp
        n_tables, n_rows, n_features = columns.X.shape
        table = engine.arange(live.shape[0]) % n_tables
        column = (table * n_features)[:, None] + engine.arange(n_features)[None, :]
        window = None if bool(xp.all(live)) else live_window(engine, columns, live)
        # A feature varies if its first and last live rows, in sorted order, have different codes.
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
        if self.limits_rows or chooser.signs is not None:
            # Even a column that varies may then have no allowed cut.
            return _peaks_where_valid(chooser, sums, self.valid(chooser, sums))
        is_cut_everywhere = sums.cuts.all_cuts and self.window is None and sums.missing is None
        peaks = peaks_of(chooser, sums, None if is_cut_everywhere else self.valid(chooser, sums))
        if self.varies is None:
            return peaks
        return masked(engine, peaks, sums.cuts.read(engine, engine.flags(self.varies))[..., 0])

    def with_known_draws(self, query: LevelQuery) -> LevelQuery:
        return query if query.draws is None else query.settled(self.varies)

    def _in_window(self, engine: Engine, cuts: Cuts) -> list[Array]:
        """Flag the cuts that lie inside their member's window, for each way that NaN may go."""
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
    """Each column's best score among the valid cuts, or 0 if it has none."""
    engine = chooser.engine
    has_cut = engine.xp.max(either_side(engine, valid), axis=2)
    return masked(engine, peaks_of(chooser, sums, valid), has_cut)


def _leaves_enough(chooser: Chooser, cuts: Cuts, left: Array) -> Array:
    """Flag the cuts that leave both sides the weight, and the rows, that a leaf must have."""
    engine = chooser.engine
    n_rows = None if chooser.min_rows is None else left[chooser.criterion.n_channels, ...]
    is_enough = chooser.leaves_enough(left[0, ...], n_rows, lambda x: cuts.spread(engine, x))
    return engine.flags(is_enough)


def _obeying(chooser: Chooser, sums: Sums, valid: list[Array]) -> list[Array]:
    """The valid cuts, less those that go against their feature's monotonic constraint."""
    if chooser.signs is None:
        return valid
    engine = chooser.engine
    cuts = sums.cuts

    def obeys(left: Array) -> Array:
        channels = list(engine.xp.unstack(left[: 2 - sums.first, ...]))
        is_alone = cuts.position < cuts.n_missing
        return chooser.obeys(channels, cuts.feature, is_alone, lambda x: cuts.spread(engine, x))

    return [keep * engine.flags(obeys(x)) for keep, x in zip(valid, sums.sides(), strict=True)]
