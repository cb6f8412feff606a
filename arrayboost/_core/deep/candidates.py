"""From the sums at cuts to each node's best cut.

A level is searched a tile at a time. Each tile keeps only its candidates, which are the cuts that
may tie for their node's best. The rule for ties then picks among those of all the tiles.
"""

from dataclasses import dataclass
from typing import NamedTuple

from ..engine import Array
from ..segments import Segments
from ..splits.chooser import Chooser, Spread
from ..splits.criteria import masked
from ..splits.telescoping import Telescoping
from .entries import Legend
from .sort_keys import KeyFormat

_FEWEST_TO_NARROW = 1500  # cuts; with fewer, a first rough pass costs more than it saves
_SAMPLED = 16  # that pass samples one cut in so many, for a score that a node's best must reach


class Prefixes(NamedTuple):
    """Some cuts with their sums. Each parts the first entries of a tail from the rest of a node."""

    key: Array  # [cut] of the prefix's last entry, with its node and no class
    sums: list[Array]  # [cut] over the prefix, of each channel or term
    n_rows: Array | None  # [cut] the count of rows in the prefix, unless nothing reads that
    keep: Array | None  # [cut] bool: whether the cut may be taken. None if all may
    spread: Spread  # gives each cut its own node's element of a [node] array
    has_missing: bool = False  # the prefix holds its column's NaN rows too


class BestCuts(NamedTuple):
    """The cut that each node would take, as [node] arrays. A node whose `best` is 0 has none."""

    best: Array  # the cut's score
    feature: Array  # or, of an oblique cut, the index of its direction
    end: Array  # where the prefix ends, from `Legend.end_of`: as a rule, its last row
    is_falling: Array  # the prefix goes right
    missing_right: Array


@dataclass(frozen=True)
class Candidates:
    """The cuts of one tile that may tie for their node's best."""

    legend: Legend
    format: KeyFormat
    segments: Segments  # which cuts are each node's
    key: Array  # [cut]
    score: Array  # [cut]
    best: Array  # [node] the best score in this tile
    has_missing: bool  # the NaN rows go with the prefix

    @classmethod
    def among(
        cls, chooser: Chooser, legend: Legend, format: KeyFormat, prefixes: Prefixes
    ) -> "Candidates | None":
        """Score some cuts, and keep those that may be their node's best. None means no cuts."""
        engine = chooser.engine
        criterion = chooser.criterion
        n_nodes = chooser.total.shape[1]
        likely = _likely(chooser, format, prefixes)
        key, sums, keep = likely.key, likely.sums, likely.keep
        if key.shape[0] == 0:
            return None
        segments = Segments.of(engine, format.node(key), n_nodes)
        if not criterion.telescopes:  # a telescoped score is the same from either side
            # A falling prefix is a right side, so the left is the rest of its node.
            is_falling = engine.flags(format.is_falling(key))
            totals = engine.xp.unstack(chooser.total[criterion.first_channel :, :])
            sums = [
                x + (segments.spread(whole) - 2 * x) * is_falling
                for whole, x in zip(totals, sums, strict=True)
            ]
        score = masked(engine, _scores(chooser, sums, segments.spread), engine.flags(keep))
        best = _best(segments, score)
        # Where there are many cuts, keep only those that tie with their node's best in this tile.
        if not engine.tuning.fixed_shapes and key.shape[0] > _FEWEST_TO_NARROW // 4:
            ties = engine.true_positions(score >= segments.spread(chooser.least_tie(best)))
            key, score = engine.lookup(key, ties), engine.lookup(score, ties)
            segments = Segments.of(engine, format.node(key), n_nodes)
        return cls(legend, format, segments, key, score, best, prefixes.has_missing)

    def first_ties(self, chooser: Chooser, best: Array) -> list[Array]:
        """Pick this tile's winner for each node, among the cuts that tie with the node's `best`.

        Returns [node] arrays: the winner's rank, of which the lowest wins among the tiles, and then
        the fields of `BestCuts` from `feature` on.
        """
        engine = chooser.engine
        legend = self.legend
        format = self.format
        segments = self.segments
        is_falling = format.is_falling(self.key)
        feature = legend.feature_of(engine, format, format.tail(self.key))
        code = legend.code_of(engine, format, self.key)
        end = legend.end_of(engine, format, self.key)
        missing_right = is_falling if self.has_missing else ~is_falling
        rank = chooser.rank_of_cuts(segments.node, feature, code, missing_right)
        cut, first = chooser.first_tie_among(segments, self.score, rank, best)
        return [first, *(engine.lookup(x, cut) for x in (feature, end, is_falling, missing_right))]


def best_among(chooser: Chooser, tiles: list[list[Candidates]]) -> BestCuts | None:
    """Pick each node's best cut from the candidates of all the tiles, or None if there are none."""
    xp = chooser.engine.xp
    found = [some for tile in tiles for some in tile]
    if not found:
        return None
    best = found[0].best
    for tile in found[1:]:
        best = xp.maximum(best, tile.best)
    first, *others = (tile.first_ties(chooser, best) for tile in found)
    for other in others:
        is_earlier = other[0] < first[0]
        first = [xp.where(is_earlier, *pair) for pair in zip(other, first, strict=True)]
    return BestCuts(best, *first[1:])


def _likely(chooser: Chooser, format: KeyFormat, prefixes: Prefixes) -> Prefixes:
    """Save work by dropping the cuts that score clearly less than a sampled cut of their node.

    That is done only if the nodes have many cuts. This rough pass takes every prefix for a left
    side, which changes a score by no more than its rounding.
    """
    engine = chooser.engine
    n_nodes = chooser.total.shape[1]
    key, keep = prefixes.key, prefixes.keep
    assert keep is not None
    are_few = key.shape[0] <= max(_FEWEST_TO_NARROW, 2 * _SAMPLED * n_nodes)
    if are_few or engine.tuning.fixed_shapes:
        return prefixes

    score = _scores(chooser, prefixes.sums, prefixes.spread)
    sampled = masked(engine, score[::_SAMPLED], engine.flags(keep[::_SAMPLED]))
    reached = _best(Segments.of(engine, format.node(key[::_SAMPLED]), n_nodes), sampled)
    is_near = score >= prefixes.spread(chooser.least_candidate(reached))
    near = engine.true_positions(is_near & keep)
    sums = [engine.lookup(x, near) for x in prefixes.sums]
    return prefixes._replace(
        key=engine.lookup(key, near), sums=sums, keep=engine.lookup(keep, near)
    )


def _scores(chooser: Chooser, sums: list[Array], spread: Spread) -> Array:
    """Score cuts from their sums, which are telescoped terms if the criterion has those."""
    engine = chooser.engine
    criterion = chooser.criterion
    if isinstance(criterion, Telescoping):
        return criterion.score_of_terms(engine, sums, list(map(spread, chooser.constants[:3])))
    return criterion.score(engine, sums, list(map(spread, chooser.constants)))


def _best(segments: Segments, score: Array) -> Array:
    """Each node's highest score, or 0 if it has no cuts."""
    return segments.engine.xp.where(segments.size > 0, segments.max(score[None, :])[0, :], 0)
