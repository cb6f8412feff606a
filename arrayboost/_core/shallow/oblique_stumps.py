"""Oblique stumps, as plain stumps on columns that are projected and sorted ahead.

A stump's directions do not depend on the weights. So one matrix product projects the rows for many
rounds, and each round searches its own few columns, as if it had drawn them.
"""

from dataclasses import dataclass, replace
from typing import Any

from ..engine import Array, Engine
from ..learners.growth import NodeKeys
from ..learners.learner import Channels, Nodes, Predictions, Settings, Task
from ..projections import draw_directions, largest_projection, project_all
from ..random_bits import derive
from ..sampling import marked
from ..sorted_columns import Columns, take_per_column
from .grower import LevelDraws, ShallowLearner
from .local_rows import shallow_learner
from .search import DrawnFeatures


@dataclass(frozen=True)
class ObliqueStumps:
    """The `Learner` whose stumps each cut along the best of a few random directions."""

    engine: Engine
    settings: Settings
    X: Array  # [1 or member, row, feature] from `scale_rows`
    task: Task
    directions: Array = None  # [member, round * direction, feature]
    stumps: ShallowLearner | None = None  # whose features are the projections on those

    is_random = True

    def with_keys(self, keys: Array) -> "ObliqueStumps":
        engine, xp, task = self.engine, self.engine.xp, self.task
        n_rounds, n_members = keys.shape
        n_each, n_features = self.settings.n_directions, self.X.shape[2]
        key = NodeKeys.of(engine, self.settings, engine.flat(xp.matrix_transpose(keys))).draws
        directions = draw_directions(
            engine, derive(key[:, None], engine.arange(n_each)), n_features
        )
        directions = xp.reshape(directions, (n_members, -1, n_features))
        if task.features is not None:
            directions = xp.where(
                marked(engine, task.features, n_features)[:, None, :], directions, 0.0
            )

        projections = project_all(engine, self.X, directions)
        search = DrawnFeatures(engine, _sorted(engine, projections, largest_projection(n_features)))
        stumps = shallow_learner(engine, self.settings, search, task._replace(features=None))
        own = xp.reshape(engine.arange(n_rounds * n_each), (n_rounds, 1, n_each))
        draws = [LevelDraws(own + xp.zeros_like(keys)[:, :, None])]
        return replace(self, directions=directions, stumps=replace(stumps, draws=draws))

    def fit(self, channels: Channels, live: Array, index: Array) -> Predictions:
        assert self.stumps is not None
        return self.stumps.fit(channels, live, index)

    def collect(self, records: list[Any]) -> Nodes:
        assert self.stumps is not None
        xp, nodes = self.engine.xp, self.stumps.collect(records)
        n_members, n_columns, n_features = self.directions.shape
        splits = nodes.splits
        column = nodes.tree % n_members * n_columns + splits.feature
        direction = xp.take(xp.reshape(self.directions, (-1, n_features)), column, axis=0)
        direction = xp.where(xp.isnan(splits.threshold)[:, None], 0.0, direction)
        return nodes._replace(
            splits=splits._replace(feature=xp.zeros_like(column), direction=direction)
        )


def _sorted(engine: Engine, projections: Array, largest: int) -> Columns:
    """Sort [member, column, row] projections. As whole numbers, they are their own codes."""
    xp, n_rows = engine.xp, projections.shape[2]
    values = xp.reshape(projections, (-1, n_rows))
    code = xp.empty(values.shape, dtype=xp.int64, device=engine.device)
    order = engine.full((values.shape[0], n_rows + 1), n_rows, xp.int32)
    is_cut = engine.full(order.shape, 0, xp.int8)

    def sort_tile(tile: slice) -> None:
        code[tile, :] = own = engine.ints(values[tile, :]) + largest  # above the code of NaN
        rows = engine.order_of(own, 2 * largest)
        rising = take_per_column(engine, own, rows)
        order[tile, :-1] = xp.astype(rows, xp.int32)
        is_cut[tile, :-2] = engine.flags(rising[:, 1:] != rising[:, :-1])

    engine.map(sort_tile, engine.tiles(values.shape[0], n_rows))
    position = xp.astype(engine.arange(n_rows + 1), xp.int32)[None, None, :]
    n_missing = engine.full((values.shape[0],), 0, xp.int64)
    return Columns(
        xp.matrix_transpose(projections), code, order, is_cut, n_missing, position, False
    )
