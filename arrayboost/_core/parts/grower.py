"""Growing one round's trees from the parts' sums. They are those that `learners` would grow."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial

from ..engine import Array, Engine
from ..learners.learner import Channels, Nodes, Settings, Verdicts, join_nodes, join_rounds
from ..learners.monotonic import bounded
from ..learners.numbers import Span, as_classifiers
from ..learners.splitter import DRAWS
from ..random_bits import derive
from ..sampling import choose
from ..search.chooser import Chooser, Cuts, Sums, right_is_heavier, valid_by_weight
from ..search.columns import MISSING, midpoint
from ..search.criteria import Newton, masked
from ..search.telescoping import Telescoping
from ..walk import Splits
from ..weights import TIE_BITS
from .questions import Parts, Place, Report, Split, descend, measures, ranges, totals


@dataclass
class _Bud:
    """A node. Its arrays have an axis of one node."""

    place: Place
    key: Array
    held: Callable[[], tuple[int, int]]  # its rows and their input weight, which come later
    total: Array = None  # [channel, 1]
    span: Span | None = None
    label: Array = None  # if it is not simply the heaviest class
    split: Split | None = None
    missing_right: bool = False  # for new rows
    measures: Callable[[], Report] | None = None


@dataclass
class Grower:
    """A `Learner` whose own rows are only a stand-in."""

    engine: Engine
    settings: Settings
    parts: Parts
    n_live: int
    input_weight: int
    signs: Array | None

    def fit(self, channels: Channels, live: Array, key: Array) -> Verdicts:
        trees = _Trees(self, channels.smoothing, [])
        trees.buds += [
            _Bud(Place(m, m), key[m : m + 1], lambda: (self.n_live, self.input_weight))
            for m in range(key.shape[0])
        ]
        trees.grow()
        engine, xp = self.engine, self.engine.xp
        output = trees.outputs if self.signs is None else trees.nodes.output
        output = engine.ints(output) if self.settings.gives_labels else output
        member = xp.asarray([bud.place.member for bud in trees.buds], device=engine.device)
        return Verdicts(engine.arange(key.shape[0])[:, None], output, member, trees)

    def collect(self, records: list["_Trees"]) -> Nodes:
        n_members = max(bud.place.member for bud in records[0].buds) + 1
        nodes = join_rounds(self.engine, [trees.nodes for trees in records], n_members)
        return as_classifiers(self.engine, self.settings.criterion, nodes)

    def rows(self, least: int | float) -> int:
        return least if isinstance(least, int) else math.ceil(self.n_live * least)


@dataclass
class _Trees:
    grower: Grower
    smoothing: Array | None  # [member]
    buds: list[_Bud]  # by number

    def grow(self) -> None:
        engine, settings, parts = self.grower.engine, self.grower.settings, self.grower.parts
        criterion, level = settings.criterion, list(self.buds)
        regresses = criterion.n_classes == 0 and not isinstance(criterion, Newton)
        for depth in range((settings.max_depth or 0) + 1):
            if regresses:
                for bud, answer in [(x, parts.ask(ranges, x.place)) for x in level]:
                    lowest, highest = answer().maxima
                    bud.span = Span.between(engine, -lowest, highest)
            elif depth == settings.max_depth:
                return
            by_bin = (depth != settings.max_depth) * (1 + settings.limits_rows)
            answers = [parts.ask(totals, x.place, criterion, x.span, by_bin) for x in level]
            n_before = len(self.buds)
            for bud, answer in zip(level, answers, strict=True):
                total, *left_sums = answer().sums
                bud.total = total[:, None]
                if left_sums and self._is_open(bud):
                    self._split(bud, *left_sums)
            if not (splits := [bud.split for bud in level if bud.split]):
                return
            parts.tell(descend, splits)
            for bud in level:
                bud.measures = bud.split and parts.ask(measures, bud.split)
            level = self.buds[n_before:]

    @cached_property
    def outputs(self) -> Array:
        return self.grower.engine.join(self._said(bud)[0] for bud in self.buds)

    @cached_property
    def nodes(self) -> Nodes:
        engine, settings, signs = self.grower.engine, self.grower.settings, self.grower.signs
        nodes = join_nodes(engine, list(map(self._node, self.buds)))
        return (
            nodes
            if signs is None
            else bounded(engine, settings, nodes, signs, settings.max_depth or 0)
        )

    def _is_open(self, bud: _Bud) -> bool:
        grower, settings, criterion = (
            self.grower,
            self.grower.settings,
            self.grower.settings.criterion,
        )
        least = max(
            grower.rows(settings.min_samples_split), 2 * grower.rows(settings.min_samples_leaf)
        )
        if criterion.n_classes:
            is_pure = (
                int(grower.engine.xp.count_nonzero(criterion.by_class(grower.engine, bud.total)))
                < 2
            )
        else:
            is_pure = bud.span is not None and not bool(bud.span.radius[0] > 0.0)
        return not is_pure and bud.held()[0] >= least

    def _split(self, bud: _Bud, left: Array, counts: Array | None = None) -> None:
        """left: [channel, feature, bin]. counts: [feature, bin]."""
        engine, settings, xp = self.grower.engine, self.grower.settings, self.grower.engine.xp
        criterion, (n_channels, n_features, n_bins) = settings.criterion, left.shape
        total, one = bud.total[:n_channels, :], engine.full((1, 1, 1), 1, xp.int8)
        chooser = Chooser.of(engine, criterion, total, self._smoothing(bud), self.grower.signs)
        cuts = Cuts(
            engine.arange(n_features)[None, :, None], engine.arange(n_bins)[None, None, :], one, one
        )
        sums = Sums(cuts, left[:, None, ...], left[:, None, :, :1])
        valid = chooser.obeying(sums, self._valid(bud, sums, counts))
        if isinstance(criterion, Telescoping):
            terms = (
                criterion.from_classes(engine, xp.reshape(x, (n_channels, -1)), total)
                for x in sums.sides()
            )
            scores = (
                xp.reshape(criterion.score(engine, x, chooser.constants), valid[0].shape)
                for x in terms
            )
            cut = chooser.choose(
                cuts, [masked(engine, *pair) for pair in zip(scores, valid, strict=True)]
            )
        else:
            cut = chooser.choose(cuts, chooser.scores(sums, valid))
        if not bool(chooser.accepts(cut.best)[0]):
            return

        feature, last_left = int(cut.feature[0]), int(cut.position[0])
        own, goes_right = (
            left[:, feature, :],
            cut.missing_right is not None and bool(cut.missing_right[0]),
        )
        on_left = own[:, last_left : last_left + 1] - own[:, :1] * int(goes_right)
        first_right = int(engine.first(own[0, :] > own[0, last_left]))
        bud.split = Split(bud.place, len(self.buds), feature, last_left, first_right, goes_right)
        sides = xp.concat([on_left, total - on_left], axis=1)
        saw_missing = bool(own[0, MISSING] > 0)
        bud.missing_right = (
            goes_right if saw_missing else bool(right_is_heavier(sides[0, 0], sides[0, 1]))
        )
        labels = None
        if settings.gives_labels and settings.max_depth == 1:
            labels = criterion.stump_labels(engine, sides[:, None, :])
        for side in (0, 1):
            place, key = Place(len(self.buds), bud.place.member), bud.key
            key = derive(key, side) if settings.is_random else key
            child = _Bud(place, key, cache(partial(_held_by, bud, side)), sides[:, side : side + 1])
            child.label = None if labels is None else labels[:, side]
            self.buds.append(child)

    def _valid(self, bud: _Bud, sums: Sums, counts: Array | None) -> list[Array]:
        grower, engine, settings = self.grower, self.grower.engine, self.grower.settings
        xp, weight, whole = engine.xp, sums.left[0, ...], bud.total[0, :]
        valid = valid_by_weight(engine, whole, sums)

        def leaving(least: Array | int, left: Array, of_all: Array | int) -> list[Array]:
            sides = zip((left, left - left[..., :1]), valid, strict=True)
            return [keep * engine.flags((x >= least) & (of_all - x >= least)) for x, keep in sides]

        if counts is not None:
            valid = leaving(grower.rows(settings.min_samples_leaf), counts, bud.held()[0])
        if share := settings.min_weight_fraction_leaf:
            least = engine.floats(self._root(bud).total[0, :]) * (share * (1 - 2.0**-TIE_BITS))
            valid = leaving(engine.ints(least), weight, whole)
        if settings.max_features is None:
            return valid
        key = bud.key if settings.is_axis_stump else derive(bud.key, DRAWS)
        drawn = choose(
            engine, key, xp.any((weight > 0) & (weight < whole), axis=2), settings.max_features
        )
        return [keep * engine.flags(drawn[..., None]) for keep in valid]

    def _said(self, bud: _Bud) -> tuple[Array, Array, Array, Array]:
        """Its output, value, weight and any variance."""
        engine, settings, criterion = (
            self.grower.engine,
            self.grower.settings,
            self.grower.settings.criterion,
        )
        weight = engine.floats(bud.total[0, :]) / engine.floats(self._root(bud).total[0, :])
        if bud.span is not None:
            mean, variance = bud.span.moments(engine, bud.total)
            return mean, mean[:, None], weight, variance
        if isinstance(criterion, Newton):
            value = criterion.steps(engine, bud.total, self._smoothing(bud))[:, None]
        else:
            value = criterion.class_shares(engine, bud.total)
        if settings.leaf_score is not None:
            return settings.leaf_score(engine, value, weight), value, weight, weight
        label = criterion.majority(engine, bud.total) if bud.label is None else bud.label
        return engine.floats(label), value, weight, weight

    def _node(self, bud: _Bud) -> Nodes:
        engine, xp, split = self.grower.engine, self.grower.engine.xp, bud.split
        threshold, missing = engine.full((1,), xp.nan, xp.float64), 0
        if bud.measures is not None:
            sums, nearest = bud.measures()
            threshold = (
                midpoint(engine, nearest[0], -nearest[1])
                if nearest
                else xp.full_like(threshold, -xp.inf)
            )
            missing = int(sums[2][0]) * (self.grower.settings.max_depth == 1)
        numbers = (split.left, split.feature) if split else (bud.place.node, 0)
        left, feature, tree, n_rows, held, of_nan = (
            engine.full((1,), x, xp.int64)
            for x in (*numbers, bud.place.member, *bud.held(), missing)
        )
        missing_right = engine.full((1,), bud.missing_right, xp.bool)
        splits = Splits(left, feature, threshold, missing_right, engine.full((1, 0), 0, xp.float64))
        output, value, weight, variance = self._said(bud)
        return Nodes(splits, tree, output, value, weight, held, n_rows, variance, of_nan)

    def _root(self, bud: _Bud) -> _Bud:
        return self.buds[bud.place.member]

    def _smoothing(self, bud: _Bud) -> Array | None:
        return None if self.smoothing is None else self.smoothing[bud.place.member, None]


def _held_by(parent: _Bud, side: int) -> tuple[int, int]:
    assert parent.measures is not None
    n_rows, weight = (int(x[0]) for x in parent.measures().sums[:2])
    return (n_rows, weight) if side else (parent.held()[0] - n_rows, parent.held()[1] - weight)
