"""Asking learners for their points: trees on any back end, outsiders on the host."""

from collections.abc import Callable
from functools import cached_property
from typing import Protocol

import numpy as np

from .._core.engine import Array, Engine
from .._core.projections import Scales, scale_rows
from .._core.step_tables import StepTables, look_up
from .._core.walk import descend
from .._runtime.backends import Backend, to_host
from .ensembles import Ensembles, leaf_output
from .forest import Forest
from .outsiders import Outsiders
from .points import node_points, point_values, to_points, worth
from .tables import fold_stumps

_ROWS_AT_ONCE = 2048  # enough that a slice of trees is used many times while it is in the cache


class Reader(Protocol):
    def points(self, engine: Engine, X: Array, rounds: slice) -> Array:
        """[model, round, row, output], 0 past a last round. X: [1 or model, row, feature]."""

    def total(self, engine: Engine, X: Array, n_rounds: int) -> Array:
        """[model, row, output]: the sum of the first rounds' points."""


def reader_for(ensembles: Ensembles, backend: Backend) -> Reader:
    if isinstance(ensembles.learners, Forest):
        return TreeReader(ensembles, ensembles.learners, backend)
    return _OutsiderReader(ensembles, ensembles.learners, backend)


class TreeReader:
    def __init__(self, ensembles: Ensembles, forest: Forest, backend: Backend) -> None:
        self._forest, self._backend, self._n_lanes = forest, backend, ensembles.n_lanes
        points = node_points(ensembles, forest)
        self._points = backend.send(np.pad(points, ((0, 1), (0, 0))))
        roots = ensembles.by_model(forest.root.reshape(-1, self._n_lanes), len(points))
        self._roots = backend.send(roots)  # [model, round, lane]
        self._splits, self._depth = backend.send_all(forest.splits()), forest.depth
        self._scales: Scales | None = backend.send_all(ensembles.scales)
        self._tables: StepTables | None = None
        if self._depth == 1 and not forest.is_oblique and points.dtype == np.int64:
            self._tables = backend.send_all(fold_stumps(ensembles, forest, points.astype(np.int64)))

    def points(self, engine: Engine, X: Array, rounds: slice) -> Array:
        cells = (rounds.stop - rounds.start) * self._cells_per_round
        return self.in_blocks(
            engine, X, cells, lambda m, rows: self._read(engine, m, rows, rounds), 2
        )

    def total(self, engine: Engine, X: Array, n_rounds: int) -> Array:
        xp, tables = engine.xp, self._tables
        if tables is not None and n_rounds == self._roots.shape[1]:
            cells = tables.feature.shape[1] * tables.points.shape[1]
            return self.in_blocks(
                engine, X, cells, lambda m, rows: look_up(engine, tables, m, rows), 1
            )

        def add_up(models: slice, rows: Array) -> Array:
            cells = (models.stop - models.start) * rows.shape[1] * self._cells_per_round
            parts = (
                self._read(engine, models, rows, part) for part in engine.tiles(n_rounds, cells)
            )
            sums = (xp.sum(part, axis=1) for part in parts)
            return sum(sums, next(sums))

        rounds_at_once = min(n_rounds, max(engine.tile_cells // _ROWS_AT_ONCE, 1))
        return self.in_blocks(
            engine, X, max(rounds_at_once, min(n_rounds, 4) * self._cells_per_round), add_up, 1
        )

    def leaves(self, engine: Engine, models: slice, rows: Array, rounds: slice) -> Array:
        """[model, round * lane, row] node numbers, for a block that `in_blocks` has made."""
        roots = self._roots[models, rounds, :]
        return descend(
            engine, self._splits, self._depth, engine.xp.reshape(roots, (roots.shape[0], -1)), rows
        )

    def in_blocks(
        self,
        engine: Engine,
        X: Array,
        cells: int,
        work: Callable[[slice, Array], Array],
        row_axis: int,
    ) -> Array:
        """Join `work(models, rows)` over blocks, where one row of one model takes `cells` cells."""
        n_sources, n_rows, n_features = X.shape
        scales = self._scales
        cells = cells if scales is None else max(cells, n_features)
        row_tiles = engine.tiles(n_rows, cells)
        model_tiles = engine.tiles(self._roots.shape[0], cells * n_rows)

        def run(block: tuple[slice, slice]) -> Array:
            models, part = block
            rows = X[models if n_sources > 1 else slice(None), part, :]
            if scales is not None:
                rows = scale_rows(engine, rows, Scales(*(x[models, :] for x in scales)))
            return work(models, engine.xp.reshape(engine.flat(rows), rows.shape))

        blocks = iter(
            engine.map(run, [(models, part) for models in model_tiles for part in row_tiles])
        )
        return engine.join(
            engine.join((next(blocks) for _ in row_tiles), row_axis) for _ in model_tiles
        )

    @cached_property
    def _cells_per_round(self) -> int:
        return self._n_lanes * max(int(self._points.shape[1]) // 4, 1)

    def _read(self, engine: Engine, models: slice, rows: Array, rounds: slice) -> Array:
        xp = engine.xp
        leaf = self.leaves(engine, models, rows, rounds)
        n_models, _, n_rows = leaf.shape
        points = xp.take(self._points, engine.flat(leaf), axis=0)
        if self._n_lanes == 1:
            return xp.reshape(points, (*leaf.shape, -1))
        return xp.matrix_transpose(xp.reshape(points, (n_models, -1, self._n_lanes, n_rows)))


class _OutsiderReader:
    """Reads a single model."""

    def __init__(self, ensembles: Ensembles, outsiders: Outsiders, backend: Backend) -> None:
        self._ensembles, self._members, self._backend = ensembles, outsiders.members, backend
        self._point_value = point_values(ensembles)[0]

    def points(self, engine: Engine, X: Array, rounds: slice) -> Array:
        rows = to_host(X)[0]
        parts = [self._read(rows, index) for index in range(rounds.start, rounds.stop)]
        return self._backend.send(np.stack(parts)[None])

    def total(self, engine: Engine, X: Array, n_rounds: int) -> Array:
        rows = to_host(X)[0]
        parts = (self._read(rows, index) for index in range(n_rounds))
        return self._backend.send(sum(parts, next(parts))[None])

    def _read(self, X: Array, index: int) -> Array:
        """[row, output] for one round."""
        ensembles, n_lanes = self._ensembles, self._ensembles.n_lanes
        rule, nothing = ensembles.rule, np.zeros(len(X))
        if not self._members:
            return to_points(np.tile(worth(ensembles, nothing, nothing, nothing), n_lanes))
        vote = np.full(len(X), ensembles.rounds.vote[index])
        amount = np.hstack(
            [
                member.shares(X)
                if rule == "soft"
                else worth(ensembles, member.outputs(X, leaf_output(rule)), nothing, vote)
                for member in self._members[index * n_lanes : (index + 1) * n_lanes]
            ]
        )
        # Nothing bounds an outsider's predictions, so those stay floats, and are added in order.
        return amount if ensembles.n_classes == 0 else to_points(amount / self._point_value)
