"""The exact search for the best cut of every node on one level, in any layout."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ..engine import Array, Engine
from ..learners.feature_draws import Draws, as_mask
from ..sorted_columns import Columns, take_per_column
from ..splits.chooser import Chooser
from ..splits.criteria import masked
from .cut_sums import (
    Choice,
    Summands,
    Sums,
    choose,
    either_side,
    first_tie,
    obeying,
    parts_rows,
    peaks_of,
    scores_of,
    valid_cuts,
)
from .dense import Dense
from .known_cuts import KnownCuts
from .layout import Layout
from .screen import Screen, with_distances


class LevelQuery(NamedTuple):
    """What a search must know of a level's nodes: how to score cuts, and on which features."""

    chooser: Chooser
    is_open: Array | None  # [node] bool. What is found for the others does not matter
    in_bag: Array | None  # [node, feature] bool, unless every node may use every feature
    draws: Draws | None
    n_features: int

    def drawn(self, varies: Array | None) -> Array:
        """The [node, draw] features to search.

        varies: [node, feature] bool, or None if all do.
        """
        assert self.draws is not None
        if varies is None:
            return self.draws.features
        varies = varies if self.in_bag is None else varies & self.in_bag
        return self.draws.settled(self.chooser.engine, varies)

    def usable(self, varies: Array | None) -> Array | None:
        """A [node, feature] mask of the features to search, or None for all.

        `varies` is read only if the nodes draw.
        """
        if self.draws is None:
            return self.in_bag
        return as_mask(self.chooser.engine, self.drawn(varies), self.n_features)


def best_among(query: LevelQuery, sums: Sums, by_feature: Callable[[Array], Array]) -> Choice:
    """Each node's best cut, from the sums at all the cuts.

    by_feature: adds up something of each cut into [node, feature].
    """
    chooser = query.chooser
    varies = None if query.draws is None else by_feature(parts_rows(chooser, sums)) > 0
    return _best_of_valid(chooser, sums, valid_cuts(chooser, sums), query.usable(varies))


def _best_of_valid(
    chooser: Chooser, sums: Sums, valid: list[Array], usable: Array | None
) -> Choice:
    engine, valid = chooser.engine, obeying(chooser, sums, valid)
    if usable is not None:
        valid = [side * sums.cuts.read(engine, engine.flags(usable)) for side in valid]
    return choose(chooser, sums.cuts, scores_of(chooser, sums, valid))


@dataclass(frozen=True)
class Search:
    """Finds each level's best cuts in one table's sorted columns."""

    engine: Engine
    columns: Columns
    layout: Layout
    known: KnownCuts | None  # for plain stumps. A tree's sums tell which cuts its nodes may take

    def best_cuts(
        self, query: LevelQuery, summands: Summands, parents: Sums | None
    ) -> tuple[Choice, Sums | None]:
        """The cuts, and any sums that are worth keeping as the `parents` of the next level."""
        engine, chooser, (plan, dense, packed) = self.engine, query.chooser, self.layout
        if plan.drawn_only:
            return self._best_of_drawn(query, summands), None
        if packed is None and (plan.best_column_first or not self._is_laid_out(summands)):
            return self._best_column_first(query, summands), None
        if packed is None:
            sums = dense[0].sums(engine, summands)
            return self._best_among(query, sums, partial(engine.xp.max, axis=2)), None

        summed = summands if parents is None else summands.left_children()
        sums = packed.sums(engine, with_distances(chooser, summed) if plan.spacing > 1 else summed)
        sums = sums if parents is None else sums.with_right_children(engine, parents)
        kept = None if chooser.criterion.rescales else sums
        if plan.spacing == 1:
            return self._best_among(query, sums, packed.by_feature), kept
        screen = Screen(
            chooser, self.columns, summands, sums, plan.spacing, partial(self._valid, chooser)
        )
        return screen.best_cuts(query.is_open, self._usable(query)), kept

    def _best_among(
        self, query: LevelQuery, sums: Sums, by_feature: Callable[[Array], Array]
    ) -> Choice:
        if self.known is None:
            return best_among(query, sums, by_feature)
        valid = self.known.valid(self.engine, sums.cuts)
        return _best_of_valid(query.chooser, sums, valid, self._usable(query))

    def _best_column_first(self, query: LevelQuery, summands: Summands) -> Choice:
        """Each tile gives its columns' best scores, and the winning columns are summed again."""
        engine, chooser, known, xp = self.engine, query.chooser, self.known, self.engine.xp
        # A column that varies may have no cut, unless all those between live rows are allowed.
        may_lack_cuts = known is None or known.limits_rows or chooser.signs is not None

        def peaks(tile: Dense) -> tuple[Array, Array | None]:
            if not self._is_laid_out(summands):
                features = xp.broadcast_to(
                    tile.cuts.feature[:1, :, 0],
                    (summands.total.shape[1], tile.cuts.feature.shape[1]),
                )
                tile = Dense.by_node(engine, self.columns, features)
            sums = tile.sums(engine, summands)
            if not may_lack_cuts and known is not None and known.has_every_cut(sums):
                return peaks_of(chooser, sums, None), None
            valid = self._valid(chooser, sums)
            found, varies = peaks_of(chooser, sums, valid), None
            if may_lack_cuts:
                found = masked(engine, found, xp.max(either_side(engine, valid), axis=2))
            if known is None and query.draws is not None:
                varies = xp.max(parts_rows(chooser, sums), axis=2) > 0
            return found, varies

        found, varies = zip(*engine.map(peaks, self.layout.dense), strict=True)
        scores = engine.join(found, axis=1)
        varying = self._known_to_vary if varies[0] is None else engine.join(varies, axis=1)
        for usable in (varying, query.usable(varying)):  # a constant column's peak is no cut's
            if usable is not None:
                scores = masked(engine, scores, engine.flags(usable))
        best, feature = xp.max(scores, axis=1), engine.arange(scores.shape[1])[None, :, None]
        winner = first_tie(chooser, scores[..., None], feature, chooser.least_tie(best))
        return self._best_in(chooser, summands, winner, best)

    def _best_of_drawn(self, query: LevelQuery, summands: Summands) -> Choice:
        """Each stump's best cut among its drawn features. The others need not be summed."""
        engine, chooser, xp = self.engine, query.chooser, self.engine.xp
        drawn = query.drawn(self._known_to_vary)
        if drawn.shape[1] == 1:
            return self._best_in(chooser, summands, drawn[:, 0], None)
        drawn = xp.sort(drawn, axis=1, stable=False)

        def peaks(tile: slice) -> Array:
            sums = Dense.by_node(engine, self.columns, drawn[:, tile]).sums(engine, summands)
            valid = self._valid(chooser, sums)
            has_cut = xp.max(either_side(engine, valid), axis=2)
            return masked(engine, peaks_of(chooser, sums, valid), has_cut)

        tiles = engine.tiles(drawn.shape[1], math.prod(summands.closed.shape))
        scores = engine.join(engine.map(peaks, tiles), axis=1)
        best = xp.max(scores, axis=1)
        winner = first_tie(chooser, scores[..., None], drawn[..., None], chooser.least_tie(best))
        return self._best_in(
            chooser, summands, take_per_column(engine, drawn, winner[:, None])[:, 0], best
        )

    def _best_in(
        self, chooser: Chooser, summands: Summands, feature: Array, best: Array | None
    ) -> Choice:
        """The best cut within one feature for each node."""
        sums = Dense.by_node(self.engine, self.columns, feature[:, None]).sums(
            self.engine, summands
        )
        return choose(
            chooser, sums.cuts, scores_of(chooser, sums, self._valid(chooser, sums)), best
        )

    def _is_laid_out(self, summands: Summands) -> bool:
        """Whether the dense tiles suit these nodes. With a source each, only roots do."""
        return self.columns.X.shape[0] in (1, summands.total.shape[1])

    def _usable(self, query: LevelQuery) -> Array | None:
        return query.usable(self._known_to_vary)

    @property
    def _known_to_vary(self) -> Array | None:
        """A stump's [member, feature] mask of the features that vary, or None if all do."""
        return self.known.varies if self.known is not None and self.known.has_constants else None

    def _valid(self, chooser: Chooser, sums: Sums) -> list[Array]:
        known = self.known
        valid = valid_cuts(chooser, sums) if known is None else known.valid(self.engine, sums.cuts)
        return obeying(chooser, sums, valid)
