"""What every layout works with: the rows' channels going in, and the sums at cuts coming out.

Once those sums are known, every layout scores them and chooses each node's best cut in one way.
NaN may go to either side of a cut. So a list of `sides`, or of `valid` masks, has an array for NaN
on the left and then, if there is any NaN, an array for NaN on the right.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from ..engine import Array, Engine
from ..learners.feature_draws import Draws, as_mask
from ..splits.chooser import Chooser
from ..splits.criteria import masked


class LevelQuery(NamedTuple):
    """What the grower asks of a search: how to score each node, and on which features."""

    chooser: Chooser
    is_open: Array | None  # [node] bool: the open nodes, whose cuts alone matter. None is all
    usable: Array | None  # [node, feature] bool, unless every node may use every feature
    draws: Draws | None  # the features drawn for `max_features`, until they are `settled`
    n_features: int

    def drawn(self, varies: Array | None) -> Array:
        """The features that each node ends up with, since it draws again if most are constant.

        varies: [node, feature] bool, or None if every feature varies. The result is [node, draw].
        """
        assert self.draws is not None
        if varies is None:
            return self.draws.features
        varies = varies if self.usable is None else varies & self.usable
        return self.draws.settled(self.chooser.engine, varies)

    def settled(self, varies: Array | None) -> "LevelQuery":
        """Make the draws final, so that each node may use only the features that it drew."""
        usable = as_mask(self.chooser.engine, self.drawn(varies), self.n_features)
        return self._replace(usable=usable, draws=None)


@dataclass
class Summands:
    """What each row adds to the sums of each node on one level. It adds 0 outside its own node."""

    engine: Engine
    channels: Array  # [channel, node, row]: the criterion's, and then any count of rows
    total: Array  # [channel, node]
    first: int = 0  # the channels before this one need not be summed at cuts

    @cached_property
    def with_cancelling_row(self) -> Array:
        """The channels that are summed, with one more row that cancels each node's total.

        Every sorted column ends on that row. So one running sum can pass through many columns, and
        restart at 0 in each.
        """
        cancelling = -self.total[self.first :, :, None]
        return self.engine.xp.concat([self.channels[self.first :, ...], cancelling], axis=2)

    def left_children(self) -> "Summands":
        """Keep the left children alone, when the right ones' sums will come by subtraction."""
        half = self.total.shape[1] // 2
        return replace(self, channels=self.channels[:, :half, :], total=self.total[:, :half])

    def of_rows(self, row: Array) -> Array:
        """Gather what some rows add to the summed channels. `row` holds node * n_rows + row."""
        return take_from_each(self.engine, self.channels[self.first :, ...], row)

    def total_where(self, flags: Array) -> Array:
        """Add up the rows of each node that a [node, row] flag picks, as [channel, node]."""
        return self.engine.flagged_sum(self.channels, flags)[..., 0]


def take_from_each(engine: Engine, channels: Array, index: Array) -> Array:
    """Gather the same cells from every channel. `index` counts through a flattened channel."""
    xp = engine.xp
    found = xp.take(xp.reshape(channels, (channels.shape[0], -1)), engine.flat(index), axis=1)
    return xp.reshape(found, (-1, *index.shape))


class Cuts(NamedTuple):
    """The places at which some sorted columns could be split, by rising feature and position.

    Each array broadcasts to [node, column, cut].
    """

    feature: Array  # int64
    position: Array  # the cut falls just after this position
    is_cut: Array  # int8: whether the value changes there
    n_missing: Array  # the count of the column's rows that are NaN, which sort first
    node: Array | None = None  # [any, 1, 1] the cuts' nodes, or None if axis 0 is the node
    all_cuts: bool = False  # no value repeats, so all but a column's last two positions are cuts

    def read(self, engine: Engine, by_feature: Array) -> Array:
        """Give each cut the element of a [node, feature] array for its own node and feature."""
        if self.node is not None:
            return engine.lookup(by_feature, self.node * by_feature.shape[1] + self.feature)
        found = engine.xp.take(by_feature, engine.flat(self.feature), axis=1)
        return engine.xp.reshape(found, (-1, *self.feature.shape[1:]))

    def for_nodes(self, engine: Engine, n_nodes: int) -> "Cuts":
        """Repeat the roots' cuts for the nodes below them, if each tree has a table of its own."""
        n_tables = self.is_cut.shape[0]
        if n_tables in (1, n_nodes):
            return self

        def repeated(x: Array) -> Array:
            return x if x.shape[0] == 1 else engine.xp.concat([x] * (n_nodes // n_tables))

        position, is_cut, n_missing = map(repeated, (self.position, self.is_cut, self.n_missing))
        return self._replace(position=position, is_cut=is_cut, n_missing=n_missing)

    def spread(self, engine: Engine, x: Array) -> Array:
        """Give each cut its own node's element of a [node] array."""
        return x[:, None, None] if self.node is None else engine.lookup(x, self.node)


class Sums(NamedTuple):
    """How much of each channel lies left of each of some cuts, which is all that scoring needs."""

    cuts: Cuts
    left: Array  # [channel, node, column, cut], with NaN on the left
    missing: Array | None  # the NaN rows' sums, which broadcast to `left`. None if there is no NaN
    first: int = 0  # the index of the channel in `left[0]`. Earlier channels were not summed

    def sides(self) -> list[Array]:
        """The left sums with NaN on the left and, if there is any, with NaN on the right."""
        return [self.left] if self.missing is None else [self.left, self.left - self.missing]

    def with_right_children(self, engine: Engine, parents: "Sums") -> "Sums":
        """Complete a level's sums: a right child's are its parent's less its left sibling's."""

        def both(left: Array, parent: Array) -> Array:
            return engine.xp.concat([left, parent - left], axis=1)

        missing = None if self.missing is None else both(self.missing, parents.missing)
        return self._replace(left=both(self.left, parents.left), missing=missing)


class BestCuts(NamedTuple):
    """The cut that each node would take, as a feature and a position in its sorted order."""

    feature: Array  # [node] int64
    position: Array  # [node] int64
    missing_right: Array | None  # [node] bool; None if no value is missing anywhere
    best: Array  # [node] the best score, or 0 if there is no cut


def parts_rows(chooser: Chooser, sums: Sums) -> Array:
    """Flag the cuts that have some of their node's live rows on both sides.

    The sums must include channel 0, the weight.
    """
    weight = sums.left[0, ...]
    is_inside = (weight > 0) & (weight < sums.cuts.spread(chooser.engine, chooser.total[0, :]))
    return sums.cuts.is_cut * chooser.engine.flags(is_inside)


def scores_of(chooser: Chooser, sums: Sums, valid: list[Array]) -> list[Array]:
    """Score every cut, with 0 for those that are not `valid`.

    There is a [node, column, cut] array for each way that NaN may go.
    """
    engine = chooser.engine
    criterion = chooser.criterion
    cuts = sums.cuts
    constants = [cuts.spread(engine, x) for x in chooser.constants]
    read = range(criterion.first_channel - sums.first, criterion.n_channels - sums.first)
    return [
        masked(engine, criterion.score(engine, (left[i, ...] for i in read), constants), keep)
        for left, keep in zip(sums.sides(), valid, strict=True)
    ]


def peaks_of(chooser: Chooser, sums: Sums, valid: list[Array] | None) -> Array:
    """Find each column's best score for each node, in fewer passes than scoring every cut takes.

    `valid` may be None if the cuts have `all_cuts` set and there is no NaN. A column with no valid
    cut gets an arbitrary score.
    """
    engine = chooser.engine
    criterion = chooser.criterion
    constants = [sums.cuts.spread(engine, x) for x in chooser.constants]
    read = slice(criterion.first_channel - sums.first, criterion.n_channels - sums.first)
    if valid is None:
        return criterion.peak(engine, sums.left[read, :, :, :-2], None, constants)
    sides = zip(sums.sides(), valid, strict=True)
    return either_side(
        engine, [criterion.peak(engine, x[read, ...], keep, constants) for x, keep in sides]
    )


def choose(chooser: Chooser, cuts: Cuts, sides: list[Array], best: Array | None = None) -> BestCuts:
    """Pick each node's winning cut by the rule for ties. `sides` comes from `scores_of`.

    If these cuts were picked out from a larger set, pass each node's `best` score in that set.
    """
    engine = chooser.engine
    scores = either_side(chooser.engine, sides)
    n_nodes, n_columns, n_cuts = scores.shape
    if best is None:
        best = engine.xp.max(engine.xp.reshape(scores, (n_nodes, -1)), axis=1)
    least = chooser.least_tie(best)
    place = chooser.first_tie(scores, cuts.feature, least)

    def at_place(x: Array) -> Array:
        # Read the winner's element of an array that may be broadcast along any of the three axes.
        index = place
        if x.shape[2] < n_cuts:
            index = place // n_cuts
        elif x.shape[1] < n_columns:
            index = place % n_cuts
        if x.shape[0] > 1:
            index = index + engine.arange(n_nodes) * (x.shape[1] * x.shape[2])
        return engine.lookup(x, index)

    # NaN goes right only if the cut does not tie for the best with NaN on the left.
    missing_right = at_place(sides[0]) < least if len(sides) > 1 else None
    return BestCuts(
        at_place(cuts.feature), engine.ints(at_place(cuts.position)), missing_right, best
    )


def either_side(engine: Engine, sides: list[Array]) -> Array:
    """Each cut's score with NaN on whichever side scores higher. It merges masks too."""
    return engine.xp.maximum(*sides) if len(sides) > 1 else sides[0]
