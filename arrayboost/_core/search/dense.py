"""The dense layout: a sum at every position."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ..engine import Array, Engine
from .chooser import Cuts, Sums
from .columns import Columns


@dataclass
class Summands:
    """One round's channels, as the layouts read them."""

    engine: Engine
    channels: Array  # [channel, member, row]
    total: Array  # [channel, member]
    first: int  # the criterion's first channel

    @cached_property
    def closed(self) -> Array:
        """[channel, member, row + 1] from `first` on, with a last row worth minus the total."""
        closing = -self.total[self.first :, :, None]
        return self.engine.xp.concat([self.channels[self.first :, ...], closing], axis=2)


class Dense(NamedTuple):
    """Every column's order ends on the closing row, so one running sum restarts at each."""

    cuts: Cuts
    rows: Array  # [column * position], or [member * column * position] if each has its own
    has_missing: bool

    @classmethod
    def shared(cls, engine: Engine, columns: Columns, features: Array) -> "Dense":
        """Rising features of the one source."""
        rows, is_cut = columns.sorted_rows(engine, features)
        n_columns, n_rows = features.shape[0], columns.X.shape[1]
        all_cuts = n_rows > 1 and int(engine.xp.count_nonzero(is_cut)) == n_columns * (n_rows - 1)
        feature = features[None, :, None]
        n_missing = engine.lookup(columns.n_missing, feature)
        cuts = Cuts(feature, columns.position, is_cut[None, ...], n_missing, None, all_cuts)
        return cls(cuts, engine.flat(rows), columns.has_missing)

    @classmethod
    def by_member(cls, engine: Engine, columns: Columns, features: Array) -> "Dense":
        """[member, column] features, each of its member's source."""
        xp = engine.xp
        n_sources, n_rows, n_features = columns.X.shape
        column = feature = features[..., None]
        member = engine.arange(features.shape[0])[:, None, None] if features.shape[0] > 1 else None
        if member is not None and n_sources > 1:
            column = member * n_features + feature
        rows, is_cut = (
            xp.reshape(xp.take(x, engine.flat(column), axis=0), (*features.shape, -1))
            for x in (columns.order, columns.is_cut)
        )
        if member is not None:
            rows = rows + member * (n_rows + 1)
        n_missing = engine.lookup(columns.n_missing, column)
        cuts = Cuts(feature, columns.position, is_cut, n_missing, member)
        return cls(cuts, engine.flat(rows), columns.has_missing)

    def sums(self, engine: Engine, summands: Summands) -> Sums:
        xp, table = engine.xp, summands.closed
        n_channels, n_members, _ = table.shape
        n_orders, n_columns, width = self.cuts.is_cut.shape
        if n_orders > 1:
            table = xp.reshape(table, (n_channels, 1, -1))
        running = xp.cumulative_sum(engine.flat(xp.take(table, self.rows, axis=2)))
        missing = None
        if self.has_missing:  # in a column with no NaN, this reads the closing sum of 0
            last = (engine.flat(self.cuts.n_missing) + (width - 1)) % width
            last = last + engine.arange(n_orders * n_columns) * width
            missing = xp.take(xp.reshape(running, (-1, self.rows.shape[0])), last, axis=1)
            missing = xp.reshape(missing, (n_channels, n_members, n_columns, 1))
        return Sums(self.cuts, xp.reshape(running, (n_channels, n_members, -1, width)), missing)
