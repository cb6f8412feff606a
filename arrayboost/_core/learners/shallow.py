"""One shallow tree of two classes, by the stump search.

To that search a node is a member whose other rows are dead. It moves no entries, and a right
child's sums are its parent's less its sibling's. So it wins while the levels have few nodes.
"""

from dataclasses import dataclass
from functools import partial

from ..cells import read_cells
from ..engine import Array, Engine
from ..search.chooser import Sums, valid_by_weight
from ..search.columns import MISSING, Columns
from ..search.dense import Summands
from ..search.layout import Layout
from ..search.prefixes import Level
from ..search.screen import Screen
from .splitter import Found, Frontier, Move

DEEPEST = 4


@dataclass
class ShallowSplitter:
    engine: Engine
    columns: Columns
    layout: Layout  # packed, for both channels of one member
    channels: Array  # [channel, 1, row]
    live: Array  # [node, row] bool: the last level's rows, or at first the root's
    sums: Sums | None = None  # of the last level
    goes_right: Array = None  # [node, row] bool

    def best_cuts(self, frontier: Frontier, level: Level, move: Move) -> Found | None:
        engine, columns, xp = self.engine, self.columns, self.engine.xp
        chooser, n_rows, spacing = level.chooser, columns.X.shape[1], self.layout.plan.spacing
        sums = self._sums() if self.sums is None else self._children(self.sums, move)
        valid_cuts = partial(valid_by_weight, engine, level.total[0, :])
        if spacing > 1:
            summands = Summands(engine, self.channels * engine.flags(self.live), level.total, 0)
            screen = Screen(chooser, columns, summands, sums, spacing, valid_cuts)
            cut = screen.best_cut(valid_cuts(sums), None)
        else:
            cut = chooser.choose(sums.cuts, chooser.scores(sums, valid_cuts(sums)))

        code, position = xp.take(columns.code, cut.feature, axis=0), cut.position
        position = position * engine.flags(position >= 0)  # where there is no cut
        past = code > columns.code_at(engine, cut.feature, position)[:, None]
        missing_right = cut.feature < 0 if cut.missing_right is None else cut.missing_right
        self.sums, self.goes_right = sums, past
        if columns.has_missing:
            self.goes_right = past | ((code == MISSING) & missing_right[:, None])
        nodes = frontier.segments
        value = read_cells(engine, columns.X, frontier.row, nodes.spread(cut.feature))
        past = engine.lookup(past, nodes.node * n_rows + frontier.row)
        return Found(cut.best, cut.feature, None, missing_right, value, past)

    def _sums(self, live: Array | None = None) -> Sums:
        engine, channels = self.engine, self.channels
        assert self.layout.packed is not None
        channels = channels if live is None else channels * engine.flags(live)
        summands = Summands(engine, channels, engine.xp.sum(channels, axis=2), 0)
        return self.layout.packed.sums(engine, summands)

    def _children(self, parents: Sums, move: Move) -> Sums:
        xp, goes_left = self.engine.xp, self.live & ~self.goes_right
        left = self._sums(goes_left)

        def still_open(left: Array, right: Array, axis: int) -> Array:
            both = xp.concat([left, right], axis=axis)
            return both if move.child is None else xp.take(both, move.child, axis=axis)

        self.live, missing = still_open(goes_left, self.live & self.goes_right, 0), None
        if left.missing is not None:
            missing = still_open(left.missing, parents.missing - left.missing, 1)
        return Sums(left.cuts, still_open(left.left, parents.left - left.left, 1), missing)
