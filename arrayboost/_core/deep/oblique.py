"""Oblique splits. Each node draws its own directions, so every level sorts its entries."""

from dataclasses import dataclass

from ..columns import count_distinct, take_per_column
from ..engine import Array, Engine
from ..learners.growth import DRAWS
from ..learners.learner import Settings, Task
from ..projections import draw_directions, project
from ..random_bits import derive
from ..sampling import marked
from ..segments import last_of_equal
from .contenders import Contenders, winners_among
from .entries import entries_of
from .keys import RISING, tail_of
from .prefixes import Level, contenders
from .splitter import Found, Frontier, Move, is_past


@dataclass(frozen=True)
class ObliqueSplitter:
    engine: Engine
    settings: Settings
    task: Task
    X: Array  # [source, row, feature] from `scale_rows`

    def best_cuts(self, frontier: Frontier, level: Level, move: Move) -> Found | None:
        engine, xp, nodes = self.engine, self.engine.xp, frontier.segments
        n_sources, n_rows, n_features = self.X.shape
        table, key, usable = xp.reshape(self.X, (-1, n_features)), derive(frontier.key, DRAWS), None
        row = frontier.row if n_sources > 1 else frontier.row % n_rows
        if self.task.features is not None:
            usable = xp.take(
                marked(engine, self.task.features, n_features), frontier.member, axis=0
            )

        def directions(number: Array | int) -> Array:
            drawn = draw_directions(engine, derive(key, number), n_features)
            return drawn if usable is None else xp.where(usable, drawn, 0.0)

        def search(tile: slice) -> list[Contenders]:
            numbers = range(tile.start, tile.stop)
            values = [project(engine, table, row, directions(x), nodes.node) for x in numbers]
            return self._contenders(level, xp.stack(values), tile.start)

        tiles = engine.tiles(self.settings.n_directions, row.shape[0])
        if (winners := winners_among(level.chooser, engine.map(search, tiles))) is None:
            return None
        direction = directions(winners.feature)
        value = project(engine, table, row, direction, nodes.node)
        past = is_past(engine, nodes, winners, engine.lookup(value, winners.row), value)
        feature = xp.zeros_like(winners.feature)
        return Found(winners.best, feature, direction, winners.missing_right, value, past)

    def _contenders(self, level: Level, values: Array, first: int) -> list[Contenders]:
        """values: [direction, position]. Each direction is one rising tail."""
        engine, node, criterion = self.engine, level.segments.node, self.settings.criterion
        n_directions, n_positions = values.shape
        row = engine.xp.argsort(values, axis=1, stable=False)
        code = count_distinct(engine, take_per_column(engine, values, row))
        group = engine.flat(
            engine.lookup(node, row) * n_directions + engine.arange(n_directions)[:, None]
        )
        group, order = engine.sorted_by(group, engine.arange(group.shape[0]))
        row, code = engine.lookup(row, order), engine.lookup(code, order)
        value = last_of_equal(engine, group * (n_positions + 1) + code)
        tail, numbers = tail_of(group % n_directions, RISING), engine.arange(n_directions) + first
        entries = entries_of(engine, numbers, tail, row, code, value)
        if criterion.telescopes:
            n_nodes, label = level.n_nodes, engine.ints(level.target)
            entries = entries.by_class(engine, node, n_nodes, label, criterion.n_classes)
        return contenders(level, entries)
