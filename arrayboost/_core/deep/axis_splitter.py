"""Finding axis splits from entries that are sorted once, and then follow their rows down.

On each level the entries that go left are put before those that go right. That keeps each node's
entries together and in order, so they need no new sort on the way down.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..engine import Array, Engine
from ..feature_matrix import Compact, read_cells
from ..learners.feature_draws import Draws
from ..learners.learner import Settings, Task
from ..sampling import marked
from .candidates import Candidates, best_among
from .drawn_entries import Tails, drawn_pairs
from .entries import Entries, merged_if_few
from .level import Level
from .prefix_sums import Allowed, candidates
from .sort_keys import is_missing_tail
from .splitter import Frontier, LevelCuts, Move, Splitter, is_past, rows_in_x

# The most tiles' worth of entries that are kept in the roots' order from round to round.
_MOST_KEPT, _MOST_KEPT_FOR_STUMPS = 16, 4


@dataclass(frozen=True)
class EntryTable:
    """A table with all its features' entries listed, ready for an `AxisSplitter`."""

    X: Array
    has_missing: bool
    tiles: list[Entries]

    def splitter(self, engine: Engine, settings: Settings, task: Task, row: Array) -> Splitter:
        xp = engine.xp
        n_members, n_rows = task.live.shape
        # The inverse of `row`: each live row's position, and -1 for the others.
        is_live = engine.flat(task.live)
        by_row = engine.sorted_by(row, engine.arange(row.shape[0]))[1]
        position = engine.put_back(engine.full(is_live.shape, -1, xp.int64), is_live, by_row)
        position = xp.reshape(position, (n_members // self.X.shape[0], -1))
        target = engine.lookup(task.target, row)
        roots = Roots(engine, settings, task, self.X, self.tiles, position, row // n_rows, target)
        return AxisSplitter(roots.made_ready())


@dataclass(frozen=True)
class Roots:
    """Arranges X's entries for the roots, where every round's trees start.

    Each root gets the entries of its own live rows and features. An entry then names its row by
    that row's position among the roots' rows.
    """

    engine: Engine
    settings: Settings
    task: Task
    X: Array
    tiles: list[Entries]
    position: Array  # [member or 1, row] a row's position among the roots' rows; -1 if dead
    node: Array  # [position] the root that the row is in
    target: Array  # [position]
    is_ready: bool = False  # the tiles have been through `placed` already

    def made_ready(self) -> "Roots":
        """Arrange the tiles once for all rounds, if that takes little memory or a graph needs it.

        Otherwise every round arranges each tile anew, as it comes to it.
        """
        engine = self.engine
        tuning = self.engine.tuning
        n_entries = sum(tile.row.shape[0] for tile in self.tiles) * self.position.shape[0]
        most = _MOST_KEPT_FOR_STUMPS if self.settings.max_depth == 1 else _MOST_KEPT
        # Dropping entries reads a count from the device, which a captured round cannot do. And a
        # GPU that holds a dense X has room for its arranged entries too.
        drops_entries = self._has_dead_rows or self.task.features is not None
        is_needed = tuning.fixed_shapes and (drops_entries or not isinstance(self.X, Compact))
        if n_entries > most * tuning.tile_cells and not is_needed:
            return self
        return replace(self, tiles=engine.map(self.placed, self.tiles), is_ready=True)

    def in_bag(self, member: Array, feature: Array) -> Array:
        """Whether these members may use these features. Call it only if bags draw features."""
        return self.engine.lookup(self._bags, member * self.X.shape[2] + feature)

    @property
    def _has_dead_rows(self) -> bool:
        return bool(self.node.shape[0] < self.task.live.shape[0] * self.task.live.shape[1])

    @cached_property
    def _bags(self) -> Array:
        return marked(self.engine, self.task.features, self.X.shape[2])

    def placed(self, tile: Entries) -> Entries:
        """Give each root its copy of a tile, less dead rows and the features its bag lacks."""
        if self.is_ready:
            return tile
        engine, xp = self.engine, self.engine.xp
        criterion = self.settings.criterion

        row = engine.flat(xp.take(self.position, tile.row, axis=1))
        key = engine.flat(
            xp.broadcast_to(engine.ints(tile.key), (self.position.shape[0], tile.key.shape[0]))
        )
        tile = tile._replace(row=row, key=key)
        if self._has_dead_rows:
            tile = tile.select(engine, engine.true_positions(row >= 0))
        if self.task.features is not None:
            tail = tile.format.tail(tile.key)
            feature = tile.feature_of(engine, tail)
            is_kept = self.in_bag(engine.lookup(self.node, tile.row), feature)
            # A category's NaN tail is listed under its first indicator, which a bag may lack.
            if tile.shares_missing:
                is_kept = is_kept | is_missing_tail(tail)
            tile = tile.select(engine, engine.true_positions(is_kept))
        n_roots = self.task.live.shape[0]
        if criterion.telescopes:
            return tile.by_class(engine, self.node, n_roots, self.target, criterion.n_classes)
        return tile.by_node(engine, self.node, n_roots) if self.X.shape[0] > 1 else tile


@dataclass
class AxisSplitter:
    """A splitter that carries every feature's entries down the tree."""

    roots: Roots
    tiles: list[Entries] = field(default_factory=list)  # as they were on the last level

    def for_a_round(self) -> Splitter:
        return AxisSplitter(self.roots)

    def best_cuts(
        self, frontier: Frontier, level: Level, move: Move, draw_key: Array
    ) -> LevelCuts | None:
        engine = self.roots.engine
        X = self.roots.X
        settings = self.roots.settings
        # Only the roots have no `n_left`. They start from X's tiles, and later levels carry on.
        tiles = self.tiles = list(self.roots.tiles) if move.n_left is None else self.tiles
        n_positions = frontier.row.shape[0]

        def advance(index: int) -> Entries:
            tile = self.roots.placed(tiles[index]) if move.n_left is None else tiles[index]
            tile = _moved(engine, tile, move, n_positions)
            if settings.max_depth != 1:  # a stump has no next level to keep the tile for
                tiles[index] = tile
            return tile

        def in_bag(node: Array, feature: Array) -> Array:
            return self.roots.in_bag(engine.lookup(frontier.member, node), feature)

        allowed = None if self.roots.task.features is None else in_bag
        if settings.max_features is None:
            found = engine.map(lambda i: candidates(level, advance(i), allowed), range(len(tiles)))
        else:
            found = self._among_drawn(frontier, level, draw_key, advance, allowed)
        self.tiles = [tile for tile in tiles if tile.row.shape[0]]
        if settings.is_deep:
            self.tiles = merged_if_few(engine, self.tiles, frontier.segments)
        if (cuts := best_among(level.chooser, found)) is None:
            return None
        row = rows_in_x(frontier, X, self.roots.task.live.shape[0])
        value = read_cells(engine, X, row, frontier.segments.spread(cuts.feature))
        nearest = read_cells(engine, X, engine.ints(cuts.end), cuts.feature)
        past = is_past(engine, frontier.segments, cuts, nearest, value)
        return LevelCuts(cuts, None, value, past)

    def _among_drawn(
        self,
        frontier: Frontier,
        level: Level,
        draw_key: Array,
        advance: Callable[[int], Entries],
        in_bag: Allowed | None,
    ) -> list[list[Candidates]]:
        """Search each node on only the features that it draws.

        advance: brings the tile with a given index down to this level.
        in_bag: tells which features a node's bag has, unless it has them all.
        """
        engine = self.roots.engine
        settings = self.roots.settings
        task = self.roots.task
        n_features = self.roots.X.shape[2]

        def with_tails(index: int) -> tuple[Entries, Tails] | None:
            if (tile := advance(index)).row.shape[0] == 0:
                return None
            return tile, Tails.of(engine, level.segments, tile, n_features)

        tiles = [x for x in engine.map(with_tails, range(len(self.tiles))) if x is not None]
        if not tiles:
            return []
        varying = engine.join(tails.varying for _, tails in tiles)
        if in_bag is not None:  # shared NaN rows may have brought in other features
            pair = varying * engine.flags(varying >= 0)
            varying = engine.xp.where(in_bag(pair // n_features, pair % n_features), varying, -1)
        assert settings.max_features is not None
        bags = task.features
        bags = None if bags is None else engine.xp.take(bags, frontier.member, axis=0)
        draws = Draws.of(engine, draw_key, settings.max_features, n_features, bags)
        drawn = drawn_pairs(engine, draws, varying, n_features)

        def is_drawn(node: Array, feature: Array) -> Array:
            return engine.contains(drawn, node * n_features + feature)

        def search(tile: Entries, tails: Tails) -> list[Candidates]:
            kept = tails.keep(engine, tile, drawn)
            return candidates(level, kept, is_drawn if tile.shares_missing else None)

        return engine.map(lambda pair: search(*pair), tiles)


def _moved(engine: Engine, tile: Entries, move: Move, n_positions: int) -> Entries:
    """Bring a tile's entries down to the next level, and drop those of finished leaves.

    All that go left come before all that go right, so a node's entries stay together and in order.
    """
    if move.position is None:
        return tile
    row = engine.lookup(move.position, tile.row)
    if move.n_left is None:
        index = engine.true_positions(row < n_positions)
    else:
        goes_right = row >= move.n_left
        index = engine.left_then_right(~goes_right, goes_right & (row < n_positions))
    return tile._replace(row=row).select(engine, index)
