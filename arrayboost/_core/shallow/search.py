"""Finding the best cut of every node on one level, with a class for each layout.

Each class works out sums in its own way, and hands them to `cut_sums.py` to be scored and chosen.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from ..engine import Array, Engine
from ..sorted_columns import Columns, take_per_column
from ..splits.chooser import Chooser
from ..splits.criteria import masked
from .allowed_cuts import AllowedCuts
from .cut_sums import BestCuts, Cuts, LevelQuery, Summands, Sums, choose, parts_rows, scores_of
from .layouts.bin_bounds import with_distances
from .layouts.dense import Dense
from .layouts.packed import Packed
from .layouts.row_blocks import BlocksByClass
from .layouts.screen import Screen
from .layouts.siblings import in_pairs, of_each_child


class Search(Protocol):
    """Finds each level's best cuts in sorted columns that have been laid out."""

    @property
    def columns(self) -> Columns: ...

    @property
    def lone_cuts(self) -> Cuts | None:
        """The cuts that every round scores, if they are one fixed set, or else None.

        A stump can then work out once which of them are allowed, and keep the masks.
        """

    @property
    def is_by_class(self) -> bool:
        """Whether each block of rows holds one class, so that fewer channels need be gathered."""

    def best_cuts(
        self, query: LevelQuery, allowed: AllowedCuts, summands: Summands, parents: Sums | None
    ) -> tuple[BestCuts, Sums | None]:
        """Find each node's best cut.

        If sums are returned too, pass them back as the `parents` of the next level, whose right
        children's sums then come by subtraction.
        """


def best_among(
    query: LevelQuery, allowed: AllowedCuts, sums: Sums, by_feature: Callable[[Array], Array]
) -> BestCuts:
    """Score every cut that has a sum, and pick each node's best.

    by_feature: reduces a flag of each cut to [node, feature], with a result over 0 wherever a
    feature has a flagged cut. That tells which features vary within a node.
    """
    query = allowed.with_known_draws(query)
    chooser = query.chooser
    engine = query.chooser.engine
    if query.draws is not None:
        query = query.settled(by_feature(parts_rows(chooser, sums)) > 0)
    valid = allowed.valid(chooser, sums)
    if query.usable is not None:
        valid = [side * sums.cuts.read(engine, engine.flags(query.usable)) for side in valid]
    return choose(chooser, sums.cuts, scores_of(chooser, sums, valid))


@dataclass(frozen=True)
class EveryPosition:
    """Searches a small table, by scoring every position of the dense layout in one pass."""

    engine: Engine
    columns: Columns
    tile: Dense
    is_by_class = False

    @property
    def lone_cuts(self) -> Cuts:
        return self.tile.cuts

    def best_cuts(
        self, query: LevelQuery, allowed: AllowedCuts, summands: Summands, parents: Sums | None
    ) -> tuple[BestCuts, None]:
        sums = self.tile.sums(self.engine, summands)
        return best_among(query, allowed, sums, partial(self.engine.xp.max, axis=2)), None


@dataclass(frozen=True)
class BestColumnFirst:
    """Searches the dense layout in tiles, keeping only each column's best score.

    The winning column is then summed again, to find where that score was.
    """

    engine: Engine
    columns: Columns
    tiles: list[Dense]
    is_by_class = False

    @property
    def lone_cuts(self) -> Cuts | None:
        return self.tiles[0].cuts if len(self.tiles) == 1 else None

    def best_cuts(
        self, query: LevelQuery, allowed: AllowedCuts, summands: Summands, parents: Sums | None
    ) -> tuple[BestCuts, None]:
        engine, xp = self.engine, self.engine.xp
        chooser = query.chooser
        query = allowed.with_known_draws(query)

        def of_tile(tile: Dense) -> tuple[Array, Array | None]:
            sums = tile.sums(engine, summands)
            varies = None if query.draws is None else xp.max(parts_rows(chooser, sums), axis=2) > 0
            return allowed.column_peaks(chooser, sums), varies

        peaks, varies = zip(*engine.map(of_tile, self.tiles), strict=True)
        scores = engine.join(peaks, axis=1)
        if query.draws is not None:
            query = query.settled(engine.join(varies, axis=1))
        if query.usable is not None:
            scores = masked(engine, scores, engine.flags(query.usable))
        best = xp.max(scores, axis=1)
        feature = engine.arange(scores.shape[1])[None, :, None]
        winner = chooser.first_tie(scores[..., None], feature, chooser.least_tie(best))
        return _best_in(self.columns, chooser, allowed, summands, winner, best), None


@dataclass(frozen=True)
class DrawnFeatures:
    """Searches only the few features that each stump draws, and so needs no layout."""

    engine: Engine
    columns: Columns
    lone_cuts = None
    is_by_class = False

    def best_cuts(
        self, query: LevelQuery, allowed: AllowedCuts, summands: Summands, parents: Sums | None
    ) -> tuple[BestCuts, None]:
        engine, xp = self.engine, self.engine.xp
        chooser = query.chooser
        drawn = query.drawn(allowed.varies)
        if drawn.shape[1] == 1:
            return _best_in(self.columns, chooser, allowed, summands, drawn[:, 0], None), None
        # `first_tie` needs the features in rising order.
        drawn = xp.sort(drawn, axis=1, stable=False)

        def peaks(tile: slice) -> Array:
            sums = Dense.by_node(engine, self.columns, drawn[:, tile]).sums(engine, summands)
            return allowed.column_peaks(chooser, sums)

        tiles = engine.tiles(drawn.shape[1], math.prod(summands.with_cancelling_row.shape))
        scores = engine.join(engine.map(peaks, tiles), axis=1)
        best = xp.max(scores, axis=1)
        place = chooser.first_tie(scores[..., None], drawn[..., None], chooser.least_tie(best))
        winner = take_per_column(engine, drawn, place[:, None])[:, 0]
        return _best_in(self.columns, chooser, allowed, summands, winner, best), None


@dataclass(frozen=True)
class _OverPacked:
    """What the two searches over the packed layout share."""

    engine: Engine
    columns: Columns
    packed: Packed

    @property
    def lone_cuts(self) -> Cuts:
        return self.packed.cuts

    @property
    def is_by_class(self) -> bool:
        return isinstance(self.packed.blocks, BlocksByClass)


@dataclass(frozen=True)
class EveryEdge(_OverPacked):
    """Searches columns with few distinct values, whose packed layout has an edge at every cut."""

    def best_cuts(
        self, query: LevelQuery, allowed: AllowedCuts, summands: Summands, parents: Sums | None
    ) -> tuple[BestCuts, Sums | None]:
        summed = summands if parents is None else summands.left_children()
        sums = self.packed.sums(self.engine, summed, parents)
        choice = best_among(query, allowed, sums, self.packed.by_feature)
        # A child that rescales its targets can make no use of its parent's sums.
        return choice, None if query.chooser.criterion.rescales else sums


@dataclass(frozen=True)
class ScreenedBins(_OverPacked):
    """Searches a packed layout with wide bins, by scanning only those that could win."""

    spacing: int

    def best_cuts(
        self, query: LevelQuery, allowed: AllowedCuts, summands: Summands, parents: Sums | None
    ) -> tuple[BestCuts, Sums | None]:
        chooser = query.chooser
        query = allowed.with_known_draws(query)
        sums = self._at_edges(chooser, summands, parents)
        valid = partial(allowed.valid, chooser)
        screen = Screen(chooser, self.columns, summands, sums, self.spacing, valid)
        return screen.best_cuts(query.is_open, query.usable), sums

    def _at_edges(self, chooser: Chooser, summands: Summands, parents: Sums | None) -> Sums:
        """Work out a level's sums at the edges, taking what can be had from the level above."""
        engine = self.engine
        packed = self.packed
        if parents is None:
            return packed.sums(engine, with_distances(chooser, summands))
        if chooser.criterion.rescales:
            pairs = packed.sums(engine, in_pairs(with_distances(chooser, summands)))
            return of_each_child(engine, pairs, parents)
        return packed.sums(engine, with_distances(chooser, summands.left_children()), parents)


def _best_in(
    columns: Columns,
    chooser: Chooser,
    allowed: AllowedCuts,
    summands: Summands,
    feature: Array,
    best: Array | None,
) -> BestCuts:
    """Find the best cut of each node within the one feature that has been picked for the node.

    best: [node] the best score over all the features, by which ties are judged. It is None if no
    other feature was scored.
    """
    engine = chooser.engine
    sums = Dense.by_node(engine, columns, feature[:, None]).sums(engine, summands)
    return choose(chooser, sums.cuts, scores_of(chooser, sums, allowed.valid(chooser, sums)), best)
