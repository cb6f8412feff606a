"""Scoring the prefixes of some tiles, and naming each node's winner."""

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
_SAMPLED = 16  # one cut in so many gives each node a score that its best must reach


class Prefixes(NamedTuple):
    """Some cuts, each of which parts a prefix of a tail from the rest of its node."""

    key: Array  # [cut] of the prefix's last entry, with its node and no class
    sums: list[Array]  # [cut] over the prefix, of each channel or term
    n_rows: Array | None  # [cut] its rows, unless nothing reads that
    keep: Array | None  # [cut] bool: whether it is a cut, unless all are
    spread: Spread
    has_missing: bool = False  # the prefix holds its column's NaN rows too


class BestCuts(NamedTuple):
    """Each node's winning cut. Where `best` is 0 there is none, and the rest is arbitrary."""

    best: Array
    feature: Array
    end: Array  # where the prefix ends, in its legend's terms: as a rule, a row with that value
    is_falling: Array  # the prefix goes right
    missing_right: Array


@dataclass(frozen=True)
class Candidates:
    """The cuts of one tile that may tie for their node's best."""

    legend: Legend
    format: KeyFormat
    segments: Segments  # of the cuts
    key: Array  # [cut]
    score: Array  # [cut]
    best: Array  # [node]
    has_missing: bool  # the NaN rows go with the prefix

    @classmethod
    def among(
        cls, chooser: Chooser, legend: Legend, format: KeyFormat, prefixes: Prefixes
    ) -> "Candidates | None":
        """The prefixes' sums are those that the criterion scores."""
        engine, criterion, n_nodes = chooser.engine, chooser.criterion, chooser.total.shape[1]
        key, sums, keep = _likely(chooser, format, prefixes)
        if key.shape[0] == 0:
            return None
        segments = Segments.of(engine, format.node(key), n_nodes)
        if not criterion.telescopes:  # whose score is the same from either side
            is_falling = engine.flags(format.is_falling(key))
            totals = engine.xp.unstack(chooser.total[criterion.first_channel :, :])
            sums = [
                x + (segments.spread(whole) - 2 * x) * is_falling
                for whole, x in zip(totals, sums, strict=True)
            ]
        score = masked(engine, _scores(chooser, sums, segments.spread), engine.flags(keep))
        best = _best(segments, score)
        if not engine.tuning.fixed_shapes and key.shape[0] > _FEWEST_TO_NARROW // 4:
            ties = engine.true_positions(score >= segments.spread(chooser.least_tie(best)))
            key, score = engine.lookup(key, ties), engine.lookup(score, ties)
            segments = Segments.of(engine, format.node(key), n_nodes)
        return cls(legend, format, segments, key, score, best, prefixes.has_missing)

    def first_ties(self, chooser: Chooser, best: Array) -> list[Array]:
        """Each node's first tied cut: its rank among ties, then its fields of `BestCuts`."""
        engine, legend, format, segments = chooser.engine, self.legend, self.format, self.segments
        is_falling = format.is_falling(self.key)
        feature = legend.feature_of(engine, format, format.tail(self.key))
        code, end = legend.code_and_end(engine, format, self.key)
        missing_right = is_falling if self.has_missing else ~is_falling
        rank = chooser.rank_of_cuts(segments.node, feature, code, missing_right)
        cut, first = chooser.first_tie_among(segments, self.score, rank, best)
        return [first, *(engine.lookup(x, cut) for x in (feature, end, is_falling, missing_right))]


def best_among(chooser: Chooser, tiles: list[list[Candidates]]) -> BestCuts | None:
    xp, found = chooser.engine.xp, [some for tile in tiles for some in tile]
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


def _likely(
    chooser: Chooser, format: KeyFormat, prefixes: Prefixes
) -> tuple[Array, list[Array], Array]:
    """The cuts that reach the best of a sample, if the nodes have many and shapes may change.

    Taking every prefix for a left side changes a score by no more than its rounding.
    """
    engine, n_nodes, (key, sums, _, keep, spread, _) = (
        chooser.engine,
        chooser.total.shape[1],
        prefixes,
    )
    assert keep is not None
    if engine.tuning.fixed_shapes or key.shape[0] <= max(_FEWEST_TO_NARROW, 2 * _SAMPLED * n_nodes):
        return key, sums, keep
    score = _scores(chooser, sums, spread)
    sampled = masked(engine, score[::_SAMPLED], engine.flags(keep[::_SAMPLED]))
    best = _best(Segments.of(engine, format.node(key[::_SAMPLED]), n_nodes), sampled)
    near = engine.true_positions((score >= spread(chooser.least_candidate(best))) & keep)
    return (
        engine.lookup(key, near),
        [engine.lookup(x, near) for x in sums],
        engine.lookup(keep, near),
    )


def _scores(chooser: Chooser, sums: list[Array], spread: Spread) -> Array:
    engine, criterion = chooser.engine, chooser.criterion
    if isinstance(criterion, Telescoping):
        return criterion.score_of_terms(engine, sums, list(map(spread, chooser.constants[:3])))
    return criterion.score(engine, sums, list(map(spread, chooser.constants)))


def _best(segments: Segments, score: Array) -> Array:
    """Each node's highest score, or 0 if it has no cuts."""
    return segments.engine.xp.where(segments.size > 0, segments.max(score[None, :])[0, :], 0)
