"""Keeping track of which node each row is in, without moving any row.

A level of depth d has 2^d places in each member's tree, and its nodes go by place and then by
member. A row's place is its path from the root: bit k is 1 if the row went right at depth k.
"""

from dataclasses import dataclass
from typing import NamedTuple

from ..engine import Array, Engine
from ..sorted_columns import MISSING, Columns
from ..splits.criteria import Criterion, NodeStatistics, TargetRange

DEEPEST = 6  # the greatest depth of tree for this search: twice a place must fit in int8


class CodedSplits(NamedTuple):
    """A level's splits as positions in the sorted columns, before their thresholds are known.

    A node that is not split sends every row left.
    """

    column: Array  # [node] int64
    position: Array  # [node] int64: the last position on the left
    code: Array  # [node] the highest code on the left
    missing_right: Array | None  # [node] bool; None if no value is missing anywhere

    def goes_right(self, engine: Engine, columns: Columns) -> Array:
        """Whether each row would go right if it were in each node, as [node, row]."""
        code = engine.xp.take(columns.code, self.column, axis=0)
        is_past = code > self.code[:, None]
        if self.missing_right is None:
            return is_past
        return is_past | ((code == MISSING) & self.missing_right[:, None])


@dataclass(frozen=True)
class Paths:
    """Which node each row has reached, in the tree of each member."""

    n_members: int
    n_places: int = 1
    place: Array | None = None  # [member, row] int8, or None at the roots

    def holds(self, engine: Engine) -> Array:
        """Mark which rows are in each place of a level below the roots, as [place, member, row]."""
        places = engine.xp.astype(engine.arange(self.n_places), engine.xp.int8)
        return self.place == places[:, None, None]

    def own(self, engine: Engine, mask: Array) -> Array:
        """Narrow a [node, row] mask to the rows that are really in each node."""
        if self.place is None:
            return mask
        return mask & engine.xp.reshape(self.holds(engine), mask.shape)

    def below(self, engine: Engine, goes_right: Array) -> "Paths":
        """Go down a level, given a [node, row] mask of the rows that would go right."""
        if self.place is None:
            return Paths(self.n_members, 2, engine.flags(goes_right))
        turns = engine.flags(self.own(engine, goes_right))
        turns = engine.xp.max(engine.xp.reshape(turns, (self.n_places, *self.place.shape)), axis=0)
        return Paths(self.n_members, 2 * self.n_places, self.place + turns * self.n_places)

    def nodes(self, engine: Engine) -> Array:
        """The index of each row's node in its level, as [member, row]. It is not for the roots."""
        if self.n_members == 1:
            return self.place
        return engine.ints(self.place) * self.n_members + engine.arange(self.n_members)[:, None]


@dataclass
class NodeRows:
    """Adds up a round's rows by node. They are all the rows, or those of one Dask partition."""

    engine: Engine
    criterion: Criterion
    weight: Array  # [member, row]
    target: Array  # as the criterion codes it
    live: Array | None  # [member, row] bool, or None if all are
    counts_rows: bool  # whether one more channel counts the live rows, after the scored channels
    paths: Paths

    def extremes(self) -> list[Array]:
        """Find the range of each node's live targets, as minus the lowest and the highest.

        The lowest is negated so that both combine across partitions by a maximum. An empty node has
        -inf for both.
        """
        engine, xp = self.engine, self.engine.xp
        if self.paths.place is None and self.live is None:
            return [-xp.min(self.target, axis=1), xp.max(self.target, axis=1)]
        is_own = self.live if self.paths.place is None else self.paths.holds(engine)
        if self.paths.place is not None and self.live is not None:
            is_own = is_own & self.live
        sides = (-self.target, self.target)
        return [engine.flat(xp.max(xp.where(is_own, x, -xp.inf), axis=-1)) for x in sides]

    def channels(self, target_range: TargetRange | None) -> Array:
        """What each row adds to its own node, as [channel, member, row]."""
        engine = self.engine
        target = self.target
        n_scored = self.criterion.n_channels
        if target_range is not None:
            centre, divisor = self._by_row(target_range.centre, target_range.divisor(engine))
            # A dead row's target may lie far outside the range, and could overflow when scaled.
            target = target if self.live is None else engine.xp.where(self.live, target, centre)
            target = (target - centre) / divisor
        channels = self.criterion.channels(engine, self.weight, target)
        if not self.counts_rows:
            return channels
        count = engine.ints(self.weight > 0)[None, ...]
        # The count goes before any squared targets, since they alone are not summed at cuts.
        squares = [channels[n_scored:, ...]] * self.criterion.rescales
        return engine.xp.concat([channels[:n_scored, ...], count, *squares])

    def by_node(self, channels: Array) -> Array:
        """Give each node its own copy of the channels, with 0 for the rows of other nodes."""
        if self.paths.place is None:
            return channels
        own = channels[:, None, ...] * self.engine.flags(self.paths.holds(self.engine))
        return self.engine.xp.reshape(own, (channels.shape[0], -1, channels.shape[2]))

    def totals(self, channels: Array) -> Array:
        """Add up each node's rows, as [channel, node], without the copies that `by_node` makes."""
        engine, xp = self.engine, self.engine.xp
        if self.paths.place is None:
            return xp.sum(channels, axis=2)
        # The first place needs no sum of its own: it has whatever the other places leave.
        later = engine.flags(self.paths.holds(engine)[1:, ...])
        others = xp.stack([engine.flagged_sum(x, later)[..., 0] for x in xp.unstack(channels)])
        first = xp.sum(channels, axis=2) - xp.sum(others, axis=1)
        return xp.concat([first, xp.reshape(others, (others.shape[0], -1))], axis=1)

    def _by_row(self, *by_node: Array) -> list[Array]:
        """Give each row its own node's element of each array."""
        if self.paths.place is None:
            return [x[:, None] for x in by_node]
        node = self.engine.ints(self.paths.nodes(self.engine))
        return [self.engine.lookup(x, node) for x in by_node]


def statistics_of(
    criterion: Criterion, total: Array, counts_rows: bool, target_range: TargetRange | None
) -> NodeStatistics:
    """Part [channel, node] totals into the scored channels, any count of rows and any squares."""
    n_scored = criterion.n_channels
    if total.shape[0] == n_scored:
        return NodeStatistics(total)
    n_rows = total[n_scored, :] if counts_rows else None
    squares = None if target_range is None else total[-1, :]
    return NodeStatistics(total[:n_scored, :], n_rows, target_range, squares)
