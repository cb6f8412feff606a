"""Sums at cuts, as every layout gives them, and each node's best cut among them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from ..engine import Array, Engine
from ..learners.feature_draws import Draws, as_mask
from ..splits.chooser import Chooser
from ..splits.criteria import masked


class LevelQuery(NamedTuple):
    """What a search must know of a level's nodes: how to score cuts, and on which features."""

    chooser: Chooser
    is_open: Array | None  # [node] bool. What is found for the others does not matter
    usable: Array | None  # [node, feature] bool, unless every node may use every feature
    draws: Draws | None  # among those, until they are `settled`
    n_features: int

    def drawn(self, varies: Array | None) -> Array:
        """The [node, draw] features to search. varies: [node, feature] bool, or None if all do."""
        assert self.draws is not None
        if varies is None:
            return self.draws.features
        varies = varies if self.usable is None else varies & self.usable
        return self.draws.settled(self.chooser.engine, varies)

    def settled(self, varies: Array | None) -> "LevelQuery":
        """The same query, with the features that its nodes draw as the usable ones."""
        usable = as_mask(self.chooser.engine, self.drawn(varies), self.n_features)
        return self._replace(usable=usable, draws=None)


@dataclass
class Summands:
    """What a level's rows add to its nodes. A row adds 0 to every node but its own."""

    engine: Engine
    channels: Array  # [channel, node, row]: the criterion's, and then any count of rows
    total: Array  # [channel, node]
    first: int = 0  # the channels before this one need not be summed at cuts

    @cached_property
    def closed(self) -> Array:
        """The channels from `first` on, with one more row that is worth minus their total."""
        closing = -self.total[self.first :, :, None]
        return self.engine.xp.concat([self.channels[self.first :, ...], closing], axis=2)

    def left_children(self) -> "Summands":
        half = self.total.shape[1] // 2
        return replace(self, channels=self.channels[:, :half, :], total=self.total[:, :half])

    def of_rows(self, row: Array) -> Array:
        """What some rows add to the channels from `first` on. row: node * n_rows + row."""
        return take_from_each(self.engine, self.channels[self.first :, ...], row)

    def total_where(self, flags: Array) -> Array:
        """The [channel, node] totals of the rows whose [node, row] flag is 1."""
        return self.engine.flagged_sum(self.channels, flags)[..., 0]


def take_from_each(engine: Engine, channels: Array, index: Array) -> Array:
    """The entries at `index` of each flattened channel, as [channel, *index.shape]."""
    xp = engine.xp
    found = xp.take(xp.reshape(channels, (channels.shape[0], -1)), engine.flat(index), axis=1)
    return xp.reshape(found, (-1, *index.shape))


class Cuts(NamedTuple):
    """Some cuts, by rising feature and position. Each array broadcasts to [node, column, cut]."""

    feature: Array  # int64
    position: Array  # the cut falls just after it
    is_cut: Array  # int8: whether the value changes there
    n_missing: Array  # the rows of its column that are NaN, which sort first
    node: Array | None = None  # [any, 1, 1] whose they are, unless all have the same cuts
    all_cuts: bool = False  # no value is repeated, so only a column's last two positions are not

    def read(self, engine: Engine, by_feature: Array) -> Array:
        """Each cut's entry in a [node, feature] table."""
        if self.node is not None:
            return engine.lookup(by_feature, self.node * by_feature.shape[1] + self.feature)
        found = engine.xp.take(by_feature, engine.flat(self.feature), axis=1)
        return engine.xp.reshape(found, (-1, *self.feature.shape[1:]))

    def for_nodes(self, engine: Engine, n_nodes: int) -> "Cuts":
        """The cuts of a level's nodes, from those of the roots, if each has a table of its own."""
        n_tables = self.is_cut.shape[0]
        if n_tables in (1, n_nodes):
            return self

        def repeated(x: Array) -> Array:
            return x if x.shape[0] == 1 else engine.xp.concat([x] * (n_nodes // n_tables))

        position, is_cut, n_missing = map(repeated, (self.position, self.is_cut, self.n_missing))
        return self._replace(position=position, is_cut=is_cut, n_missing=n_missing)

    def spread(self, engine: Engine, x: Array) -> Array:
        """Each cut's entry in a [node] array."""
        return x[:, None, None] if self.node is None else engine.lookup(x, self.node)


class Sums(NamedTuple):
    """The sums of a level's channels over the rows left of some cuts."""

    cuts: Cuts
    left: Array  # [channel, node, column, cut], with NaN on the left
    missing: Array | None  # broadcasts to that: of the NaN rows, if there are any anywhere
    first: int = 0  # the channel that these start from

    def sides(self) -> list[Array]:
        """The left sums with NaN on the left and, if there is any, with NaN on the right."""
        return [self.left] if self.missing is None else [self.left, self.left - self.missing]

    def with_right_children(self, engine: Engine, parents: "Sums") -> "Sums":
        """The sums of a whole level, from its left children's and their parents'."""

        def both(left: Array, parent: Array) -> Array:
            return engine.xp.concat([left, parent - left], axis=1)

        missing = None if self.missing is None else both(self.missing, parents.missing)
        return self._replace(left=both(self.left, parents.left), missing=missing)


class BestCuts(NamedTuple):
    """Each node's best cut."""

    feature: Array  # [node] int64
    position: Array  # [node] int64
    missing_right: Array | None  # [node] bool; None if no value is missing anywhere
    best: Array  # [node] the best score, or 0 if there is no cut


def parts_rows(chooser: Chooser, sums: Sums) -> Array:
    """Whether each cut has some of its node's rows on both sides. The sums must have the weight."""
    weight = sums.left[0, ...]
    is_inside = (weight > 0) & (weight < sums.cuts.spread(chooser.engine, chooser.total[0, :]))
    return sums.cuts.is_cut * chooser.engine.flags(is_inside)


def scores_of(chooser: Chooser, sums: Sums, valid: list[Array]) -> list[Array]:
    """The [node, column, cut] scores for each way that NaN may go, with 0 where there is no cut."""
    engine, criterion, cuts = chooser.engine, chooser.criterion, sums.cuts
    constants = [cuts.spread(engine, x) for x in chooser.constants]
    read = range(criterion.first_channel - sums.first, criterion.n_channels - sums.first)
    return [
        masked(engine, criterion.score(engine, (left[i, ...] for i in read), constants), keep)
        for left, keep in zip(sums.sides(), valid, strict=True)
    ]


def peaks_of(chooser: Chooser, sums: Sums, valid: list[Array] | None) -> Array:
    """The best score in each [node, column] that has a cut. No `valid` means `all_cuts`."""
    engine, criterion = chooser.engine, chooser.criterion
    constants = [sums.cuts.spread(engine, x) for x in chooser.constants]
    read = slice(criterion.first_channel - sums.first, criterion.n_channels - sums.first)
    if valid is None:
        return criterion.peak(engine, sums.left[read, :, :, :-2], None, constants)
    sides = zip(sums.sides(), valid, strict=True)
    return either_side(
        engine, [criterion.peak(engine, x[read, ...], keep, constants) for x, keep in sides]
    )


def choose(chooser: Chooser, cuts: Cuts, sides: list[Array], best: Array | None = None) -> BestCuts:
    """The winners among `scores_of`. Pass `best` if these cuts were picked out from more."""
    engine, scores = chooser.engine, either_side(chooser.engine, sides)
    n_nodes, n_columns, n_cuts = scores.shape
    if best is None:
        best = engine.xp.max(engine.xp.reshape(scores, (n_nodes, -1)), axis=1)
    least = chooser.least_tie(best)
    place = chooser.first_tie(scores, cuts.feature, least)

    def at_place(x: Array) -> Array:
        index = place
        if x.shape[2] < n_cuts:
            index = place // n_cuts
        elif x.shape[1] < n_columns:
            index = place % n_cuts
        if x.shape[0] > 1:
            index = index + engine.arange(n_nodes) * (x.shape[1] * x.shape[2])
        return engine.lookup(x, index)

    missing_right = at_place(sides[0]) < least if len(sides) > 1 else None
    return BestCuts(
        at_place(cuts.feature), engine.ints(at_place(cuts.position)), missing_right, best
    )


def either_side(engine: Engine, sides: list[Array]) -> Array:
    return engine.xp.maximum(*sides) if len(sides) > 1 else sides[0]
