"""Finding oblique splits, which cut along a direction rather than along one feature.

Each node draws its own directions and projects its rows on them. So every level sorts anew, and
then scans the projections as if they were features.
"""

from dataclasses import dataclass

from ..engine import Array, Engine
from ..learners.learner import Settings, Task
from ..projections import draw_directions, project
from ..random_bits import derive
from ..sampling import marked
from ..segments import last_of_equal
from ..sorted_columns import count_distinct, take_per_column
from .candidates import Candidates, best_among
from .entries import Legend, entries_of_level
from .level import Level
from .prefix_sums import candidates
from .sort_keys import RISING, KeyFormat, tail_of
from .splitter import Frontier, LevelCuts, Move, Splitter, is_past


@dataclass(frozen=True)
class ObliqueTable:
    """A table whose features have been scaled, ready for an `ObliqueSplitter`."""

    X: Array  # from `scale_rows`
    has_missing = False

    def splitter(self, engine: Engine, settings: Settings, task: Task, row: Array) -> Splitter:
        return ObliqueSplitter(engine, settings, task, self.X)


@dataclass(frozen=True)
class ObliqueSplitter:
    """A splitter that sorts each node's rows along random directions."""

    engine: Engine
    settings: Settings
    task: Task
    X: Array  # [table, row, feature] from `scale_rows`

    def for_a_round(self) -> Splitter:
        return self

    def best_cuts(
        self, frontier: Frontier, level: Level, move: Move, draw_key: Array
    ) -> LevelCuts | None:
        engine, xp = self.engine, self.engine.xp
        nodes = frontier.segments
        n_tables, n_rows, n_features = self.X.shape
        all_rows = xp.reshape(self.X, (-1, n_features))
        usable = None
        row = frontier.row if n_tables > 1 else frontier.row % n_rows
        if self.task.features is not None:
            usable = xp.take(
                marked(engine, self.task.features, n_features), frontier.member, axis=0
            )

        def directions(index: Array | int) -> Array:
            drawn = draw_directions(engine, derive(draw_key, index), n_features)
            return drawn if usable is None else xp.where(usable, drawn, 0.0)

        def search(tile: slice) -> list[Candidates]:
            indices = range(tile.start, tile.stop)
            values = [project(engine, all_rows, row, directions(x), nodes.node) for x in indices]
            return self._candidates(level, xp.stack(values), tile.start)

        tiles = engine.tiles(self.settings.n_directions, row.shape[0])
        if (cuts := best_among(level.chooser, engine.map(search, tiles))) is None:
            return None
        # A cut's feature is here its direction's index, from which the winner is drawn again.
        direction = directions(cuts.feature)
        value = project(engine, all_rows, row, direction, nodes.node)
        past = is_past(engine, nodes, cuts, cuts.end, value)
        feature = xp.zeros_like(cuts.feature)
        return LevelCuts(cuts._replace(feature=feature), direction, value, past)

    def _candidates(self, level: Level, values: Array, first: int) -> list[Candidates]:
        """Sort the rows along some directions, and find the cuts that may be best.

        Each direction makes one rising tail, of all its node's rows.

        values: [direction, position] the projections. first: the index of the first of these
        directions.
        """
        engine = self.engine
        direction = self.engine.arange(values.shape[0])
        row = engine.xp.argsort(values, axis=1, stable=False)
        values = take_per_column(engine, values, row)
        code = count_distinct(engine, values)
        value = last_of_equal(engine, engine.flat(code + direction[:, None] * (row.shape[1] + 1)))
        legend = Legend(direction + first, direction, engine.flat(values), engine.flat(code))
        format = KeyFormat.of(values.shape[0], value.shape[0], level.n_classes_in_keys)
        subtail = format.subtail_from(tail_of(direction, RISING), 0)[:, None]
        key = format.key(subtail, engine.xp.reshape(value, row.shape))
        key = key + engine.lookup(level.keys_of_rows(format), row)
        return candidates(level, entries_of_level(engine, legend, format, key, row, level.sizes))
