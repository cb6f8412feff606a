"""Finding axis splits among a few drawn features, as a random forest does.

Each level lists and sorts the entries of the features that its nodes drew. Nothing but the rows
goes down the tree, so the other features cost nothing.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

from ..engine import Array, Engine
from ..feature_matrix import read_cells
from ..learners.feature_draws import Draws
from ..learners.learner import Settings, Task
from ..sampling import marked
from ..segments import Segments
from ..sorted_columns import MISSING, Columns
from .candidates import BestCuts, Candidates, best_among
from .entries import Legend, entries_of_level
from .entry_lists import SAMPLES, commonest
from .level import Level
from .prefix_sums import candidates
from .sort_keys import FALLING, MISSING_ROWS, RISING, KeyFormat
from .splitter import Frontier, LevelCuts, Move, Splitter, rows_in_x

# If more than this share of the cells differ from their column's commonest value, every cell is
# made an entry. Leaving out so few would cost more than it saves.
_MOST_LISTED = 0.8


class CellKeys(NamedTuple):
    """Each cell's part of a sort key, worked out once so that a level can list entries quickly.

    That part says which tail the cell is in, and how far along the tail. It is 0 for a cell that
    makes no entry.
    """

    key: Array  # [column, row] in the narrowest integers that hold it
    format: KeyFormat  # with no bits for the column
    share: float  # of the cells that make entries
    has_missing: bool

    @classmethod
    def of(cls, engine: Engine, columns: Columns, n_classes: int) -> "CellKeys":
        xp = engine.xp
        code = columns.code
        n_columns, n_rows = columns.code.shape
        column = engine.arange(n_columns)[:, None]
        sampled = engine.arange(n_rows)
        sample = columns.code_at(engine, column, sampled[:: max(n_rows // SAMPLES, 1)])
        common = commonest(engine, engine.ints(sample))
        top = int(xp.max(code)) + 1
        share = int(xp.count_nonzero(sample != common)) / (n_columns * sample.shape[1])
        if share > _MOST_LISTED:
            share = 1.0
            common = xp.full_like(common, top)  # above every code, so every tail is a rising one
        format = KeyFormat.of(1, top, n_classes)
        missing, rising, falling = (
            format.key(format.subtail_from(x, 0), 0) for x in (MISSING_ROWS, RISING, FALLING)
        )
        key = xp.empty(code.shape, dtype=_narrowest(engine, format.width), device=engine.device)
        for tile in engine.tiles(n_columns, n_rows):
            own, middle = (xp.astype(x[tile, :], key.dtype) for x in (code, common))
            listed = xp.where(
                own < middle, rising + own, (falling + top - own) * engine.flags(own > middle)
            )
            key[tile, :] = xp.where(own == MISSING, missing + 1, listed)
        return cls(key, format, share, columns.has_missing)


@dataclass(frozen=True)
class DrawnTable:
    """A table with a sort key for every cell, ready for a `DrawnSplitter`."""

    X: Array
    has_missing: bool
    cells: CellKeys

    def splitter(self, engine: Engine, settings: Settings, task: Task, row: Array) -> Splitter:
        return DrawnSplitter(engine, settings, task, self.X, self.cells)


class _DrawnLegend(Legend):
    """The legend of entries that were listed for one level, where each node has its own features.

    Here `feature` is [node, column]. A key's value field is the cell's code in a rising tail, and
    counts down from the top code in a falling tail, so no lookup is needed to read it.
    """

    def feature_of(self, engine: Engine, format: KeyFormat, tail: Array) -> Array:
        index = format.node_of(tail) * self.feature.shape[1] + format.column_of(tail)
        return engine.lookup(self.feature, index)

    def code_of(self, engine: Engine, format: KeyFormat, key: Array) -> Array:
        value, kind = format.value(key), format.kind(key)
        rising = engine.xp.where(kind == FALLING, format.key(1, 0) - value, value)
        return format.key(kind, rising)

    def end_of(self, engine: Engine, format: KeyFormat, key: Array) -> Array:
        """Strip the keys of their node and column, so they can be compared with `CellKeys`."""
        return format.key(format.kind(key), format.value(key))


@dataclass(frozen=True)
class DrawnSplitter:
    """A splitter that lists the entries of each node's drawn features anew on each level."""

    engine: Engine
    settings: Settings
    task: Task
    X: Array
    cells: CellKeys

    def for_a_round(self) -> Splitter:
        return self

    def best_cuts(
        self, frontier: Frontier, level: Level, move: Move, draw_key: Array
    ) -> LevelCuts | None:
        engine = self.engine
        X = self.X
        nodes = frontier.segments
        n_tables, n_rows, n_features = X.shape
        row = rows_in_x(frontier, X, self.task.live.shape[0])
        # Each row's flat index in `cells.key` for feature 0. Feature f is f * n_rows further on.
        cell = row if n_tables == 1 else row + row // n_rows * (n_rows * (n_features - 1))
        features, keys = self._drawn(frontier, cell, draw_key)

        def search(tile: slice) -> list[Candidates]:
            return self._candidates(level, features[:, tile], keys[tile, :])

        tiles = engine.tiles(keys.shape[0], int(row.shape[0] * self.cells.share))
        if (cuts := best_among(level.chooser, engine.map(search, tiles))) is None:
            return None
        feature = nodes.spread(cuts.feature)
        past = self._is_past(nodes, cuts, engine.lookup(self.cells.key, feature * n_rows + cell))
        value = read_cells(engine, X, row, feature)
        return LevelCuts(cuts, None, value, past)

    def _drawn(self, frontier: Frontier, cell: Array, draw_key: Array) -> tuple[Array, Array]:
        """Draw each node's features, and fetch its rows' sort keys for those features.

        Returns the features as [node, draw], and the keys as [draw, position].
        """
        engine, xp = self.engine, self.engine.xp
        nodes = frontier.segments
        bags = self.task.features
        n_features = self.X.shape[2]
        count = self.settings.max_features
        assert count is not None
        bags = None if bags is None else xp.take(bags, frontier.member, axis=0)
        draws = Draws.of(engine, draw_key, count, n_features, bags)

        keys = self._keys(nodes, cell, draws.features)
        are_wasted = draws.are_wasted(xp.count_nonzero(_varying(nodes, keys), axis=0))
        if (wasted := engine.true_positions(are_wasted)).shape[0] == 0:
            return draws.features, keys

        # The nodes that drew mostly constant features draw again, from those that vary.
        position, own = nodes.only(wasted)
        cell = engine.lookup(cell, position)
        varies = self._varies(own, cell)
        if bags is not None:
            varies = varies & marked(engine, xp.take(bags, wasted, axis=0), n_features)
        again = Draws(*(xp.take(x, wasted, axis=0) for x in draws)).among(engine, varies)
        # Their positions get new keys. With no scatter, each position gathers its change, or 0.
        is_redrawn = engine.flags(nodes.spread(are_wasted))
        change = self._keys(own, cell, again) - xp.take(keys, position, axis=1)
        change = xp.concat([xp.zeros_like(change[:, :1]), change], axis=1)
        keys += xp.take(change, engine.running_sum(engine.ints(is_redrawn)) * is_redrawn, axis=1)
        return engine.put_back(draws.features, are_wasted, again), keys

    def _keys(self, nodes: Segments, cell: Array, features: Array) -> Array:
        """Fetch each row's sort keys for its own node's features, as [draw, position]."""
        engine = self.engine
        first = self.engine.xp.matrix_transpose(features) * self.X.shape[1]

        def of_draws(tile: slice) -> Array:
            return engine.lookup(self.cells.key, nodes.spread(first[tile, :]) + cell)

        return engine.join(engine.map(of_draws, engine.tiles(first.shape[0], cell.shape[0])))

    def _varies(self, nodes: Segments, cell: Array) -> Array:
        """Whether each feature varies in each node, as [node, feature]."""
        engine, xp = self.engine, self.engine.xp
        _, n_rows, n_features = self.X.shape

        def of_features(tile: slice) -> Array:
            first = engine.arange(n_features)[tile, None] * n_rows
            return _varying(nodes, engine.lookup(self.cells.key, first + cell))

        tiles = engine.tiles(n_features, cell.shape[0])
        return xp.matrix_transpose(engine.join(engine.map(of_features, tiles)))

    def _candidates(self, level: Level, features: Array, keys: Array) -> list[Candidates]:
        """List and sort the entries of some drawn features, and find the cuts that may be best.

        features: [node, draw]. keys: [draw, position].
        """
        engine = self.engine
        n_drawn, n_positions = keys.shape
        draw = self.engine.arange(keys.shape[0])
        format = self.cells.format._replace(column_bits=(n_drawn - 1).bit_length())
        of_rows = level.keys_of_rows(format)
        if self.cells.share == 1.0:
            position = engine.arange(n_positions)
            key = keys + of_rows + format.of_column(draw)[:, None]
        else:
            cell = engine.true_positions(engine.flat(keys != 0))
            column = cell // n_positions
            position = cell - column * n_positions
            key = (
                engine.lookup(keys, cell)
                + engine.lookup(of_rows, position)
                + format.of_column(column)
            )
        legend = _DrawnLegend(features, draw, None, None)
        entries = entries_of_level(engine, legend, format, key, position, level.sizes)
        return candidates(level, entries._replace(has_missing=self.cells.has_missing))

    def _is_past(self, nodes: Segments, cuts: BestCuts, key: Array) -> Array:
        """Tell which rows lie right of their node's cut, from their keys for its feature."""
        format = self.cells.format
        plain = self.cells.format.classless
        # A prefix's cells have the keys after the start of its tail, up to its end.
        start = format.key(format.subtail_from(plain.tail(cuts.end), 0), 0)
        end = start + plain.value(cuts.end)
        # NaN is never past the cut. It comes first, so it can count as part of a rising prefix.
        start = start * self.engine.flags(cuts.is_falling)
        is_in_prefix = (key > nodes.spread(start)) & (key <= nodes.spread(end))
        return is_in_prefix == nodes.spread(cuts.is_falling)


def _narrowest(engine: Engine, n_bits: int) -> Any:
    """The narrowest type of integer that holds so many bits."""
    if n_bits < 16:
        return engine.xp.int16
    return engine.xp.int32 if n_bits < 32 else engine.xp.int64


def _varying(nodes: Segments, keys: Array) -> Array:
    """Tell whether each feature varies in each node, from whether the rows' keys differ.

    keys: [feature, position]. The result is [feature, node].
    """
    engine, xp = nodes.engine, nodes.engine.xp

    def of_tile(tile: slice) -> Array:
        flat = engine.flat(keys[tile, :])
        is_new = xp.concat([flat[:1] < 0, flat[1:] != flat[:-1]])
        running = xp.reshape(engine.running_sum(engine.ints(is_new)), (-1, keys.shape[1]))
        return xp.take(running, nodes.stop - 1, axis=1) > xp.take(running, nodes.start, axis=1)

    return engine.join(map(of_tile, engine.tiles(*keys.shape)))
