"""Asking learners for their points: trees on any back end, outside ones on the host."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from .._core.engine import Array, Engine
from .._core.feature_matrix import Compact, dense
from .._core.prediction.step_tables import StepTables, look_up
from .._core.projections import Scales, scale_rows
from .._core.traversal import Splits, descend
from .._data.tables.sparse_matrices import Sparse
from .._runtime.backends import Backend
from .._types import Ints
from .combiners import to_points
from .fixed_point import node_points, point_values
from .models import Models
from .outside import HostRows, OutsideModels
from .own_rows import OwnRows, for_each_row, some_rows
from .stump_folding import fold_stumps
from .trees import Forest

_ROWS_AT_ONCE = 2048  # enough that a tile of trees is used many times while it is in the cache
_CELLS_FOR_A_SEARCH = 8  # that can be written out in the time that one takes in a sparse row


class Reader(Protocol):
    """Gives the points of the leaves that some rows reach."""

    def points(self, engine: Engine, X: Array, rounds: slice) -> Array:
        """The [model, round, row, output] points of a [1 or model, row, feature] X.

        They are 0 past a model's last round.
        """

    def total(self, engine: Engine, X: Array, n_rounds: int) -> Array:
        """The [model, row, output] sums of the first rounds' points."""


def reader_for(models: Models, backend: Backend) -> Reader:
    if isinstance(models.learners, Forest):
        return TreeReader.of(models, models.learners, backend)
    return _OutsideReader(models, models.learners, backend)


class TreeArrays(NamedTuple):
    """All that prediction reads of some models' trees."""

    points: Array  # [node, output], and last 0 for a round that a model lacks
    roots: Array  # [model, round, member]
    splits: Splits
    scales: Scales | None
    tables: StepTables | None  # the stumps, folded

    @classmethod
    def of(cls, models: Models, forest: Forest, depth: int) -> "TreeArrays":
        points, tables = node_points(models, forest), None
        if depth == 1 and not forest.is_oblique and points.dtype == np.int64:
            tables = fold_stumps(models, forest, points)
        roots = models.by_model(forest.root.reshape(-1, models.n_members), len(points))
        return cls(np.pad(points, ((0, 1), (0, 0))), roots, forest.splits(), models.scales, tables)


class TreeReader:
    """Reads our own trees, on the device where the rows are."""

    def __init__(self, arrays: TreeArrays, depth: int) -> None:
        self._points, self._roots, self._splits, self._scales, self._tables = arrays
        self._depth, self._n_members = depth, int(self._roots.shape[2])

    @classmethod
    def of(cls, models: Models, forest: Forest, backend: Backend) -> "TreeReader":
        depth = forest.depth
        return cls(backend.send_all(TreeArrays.of(models, forest, depth)), depth)

    def points(self, engine: Engine, X: Array, rounds: slice) -> Array:
        cells = (rounds.stop - rounds.start) * self._cells_per_round
        return self.in_tiles(
            engine, X, cells, lambda m, rows: self._read(engine, m, rows, rounds), 2
        )

    def total(self, engine: Engine, X: Array, n_rounds: int) -> Array:
        xp, tables = engine.xp, self._tables
        if isinstance(X, Sparse) and self._is_quicker_dense(X, n_rounds):
            used, reader = self._narrowed
            X = X.features(used)
            tiles = engine.tiles(X.shape[1], len(used) // 4)
            totals = engine.map(lambda x: reader.total(engine, X.rows(x).dense(), n_rounds), tiles)
            return engine.join(totals, axis=1)
        if tables is not None and n_rounds == self._roots.shape[1]:
            cells = tables.feature.shape[1] * tables.points.shape[1]
            return self.in_tiles(
                engine,
                X,
                cells,
                lambda m, rows: look_up(engine, tables, m, rows, _may_miss(engine, rows)),
                1,
            )

        def add_up(model: Array, rows: Array) -> Array:
            cells = model.shape[0] * rows.shape[1] * self._cells_per_round
            several = (
                self._read(engine, model, rows, some) for some in engine.tiles(n_rounds, cells)
            )
            sums = (xp.sum(some, axis=1) for some in several)
            return sum(sums, next(sums))

        rounds_at_once = min(n_rounds, max(engine.tuning.tile_cells // _ROWS_AT_ONCE, 1))
        return self.in_tiles(
            engine, X, max(rounds_at_once, min(n_rounds, 4) * self._cells_per_round), add_up, 1
        )

    def leaves(self, engine: Engine, model: Array, rows: Array, rounds: slice) -> Array:
        """The [model, round * member, row] leaves that a tile from `in_tiles` reaches."""
        _, n_rounds, n_members = self._roots.shape
        tree = engine.arange((rounds.stop - rounds.start) * n_members) + rounds.start * n_members
        roots = engine.lookup(self._roots, model * (n_rounds * n_members) + tree[:, None])
        return descend(engine, self._splits, self._depth, roots, rows, _may_miss(engine, rows))

    def in_tiles(
        self,
        engine: Engine,
        X: Array,
        cells: int,
        work: Callable[[Array, Array], Array],
        row_axis: int,
    ) -> Array:
        """Join `work(model, rows)` over tiles, where one row of one model takes `cells` cells.

        `model` has the tile's indices as [model, 1, 1] or, for `OwnRows`, as [1, 1, row].
        """
        n_tables, n_rows, n_features = X.shape
        scales = self._scales
        cells = cells if scales is None else max(cells, n_features)
        row_tiles = engine.tiles(n_rows, cells)
        model_tiles = engine.tiles(
            1 if isinstance(X, OwnRows) else self._roots.shape[0], cells * n_rows
        )

        def run(tile: tuple[slice, slice]) -> Array:
            models, some = tile
            rows = some_rows(engine, X[models, ...] if n_tables > 1 else X, some)
            if isinstance(rows, OwnRows):
                model, rows = rows.model[None, None, :], rows.features(engine)
            else:
                model = (engine.arange(models.stop - models.start) + models.start)[:, None, None]
            if scales is not None:
                own = for_each_row(engine, scales, engine.flat(model))
                by_model = (-1, 1, n_features) if isinstance(X, OwnRows) else rows.shape
                scaled = scale_rows(engine, engine.xp.reshape(dense(rows), by_model), own)
                rows = engine.xp.reshape(scaled, (model.shape[0], -1, n_features))
            return work(model, rows)

        if len(model_tiles) == len(row_tiles) == 1:
            return run((model_tiles[0], row_tiles[0]))
        results = iter(
            engine.map(run, [(models, some) for models in model_tiles for some in row_tiles])
        )
        return engine.join(
            engine.join((next(results) for _ in row_tiles), row_axis) for _ in model_tiles
        )

    def _is_quicker_dense(self, X: Sparse, n_rounds: int) -> bool:
        """Whether writing out the features in use costs less than searching for each cell."""
        if self._scales is not None or not 0 < X.shape[2] <= X.n_stored:
            return False
        n_reads = self._roots.shape[0] * n_rounds * self._n_members * self._depth
        return bool(len(self._narrowed[0]) <= _CELLS_FOR_A_SEARCH * n_reads)

    @cached_property
    def _narrowed(self) -> tuple[Ints, "TreeReader"]:
        """The features that are used, and a reader on the host of rows that have only those."""
        used, place = np.unique(self._splits.feature, return_inverse=True)
        splits, tables = self._splits._replace(feature=place), self._tables
        tables = tables and tables._replace(feature=np.searchsorted(used[:-1], tables.feature))
        return used, TreeReader(
            TreeArrays(self._points, self._roots, splits, None, tables), self._depth
        )

    @cached_property
    def _cells_per_round(self) -> int:
        return self._n_members * max(int(self._points.shape[1]) // 4, 1)

    def _read(self, engine: Engine, model: Array, rows: Array, rounds: slice) -> Array:
        xp = engine.xp
        leaf = self.leaves(engine, model, rows, rounds)
        n_models, n_trees, n_rows = leaf.shape
        points = xp.take(self._points, engine.flat(leaf), axis=0)
        if self._n_members == 1:
            return xp.reshape(points, (*leaf.shape, points.shape[1]))
        shape = n_models, n_trees // self._n_members, self._n_members, n_rows
        return xp.matrix_transpose(xp.reshape(points, shape))


def _may_miss(engine: Engine, rows: Array) -> bool:
    if isinstance(rows, Compact) or not engine.tuning.may_read:
        return True
    return bool(engine.xp.any(engine.xp.isnan(rows)))


class _OutsideReader:
    """Reads the outside learners of a single model."""

    def __init__(self, models: Models, outside: OutsideModels, backend: Backend) -> None:
        self._models, self._members, self._backend = models, outside.members, backend
        self._point_value = point_values(models)[0]

    def points(self, engine: Engine, X: Array, rounds: slice) -> Array:
        rows = HostRows(X)
        several = [self._read(rows, index) for index in range(rounds.start, rounds.stop)]
        return self._backend.send(np.stack(several)[None])

    def total(self, engine: Engine, X: Array, n_rounds: int) -> Array:
        rows = HostRows(X)
        several = (self._read(rows, index) for index in range(n_rounds))
        return self._backend.send(sum(several, next(several))[None])

    def _read(self, X: HostRows, index: int) -> Array:
        """One round's [row, output] points."""
        models, combiner, nothing = self._models, self._models.combiner, np.zeros(X.n_rows)
        if not self._members:
            worth = combiner.worth(models.n_classes, nothing, nothing, nothing)
            return to_points(np.tile(worth, models.n_members))
        vote, score = np.full(X.n_rows, models.votes[index]), models.method.leaf_score
        amount = np.hstack(
            [
                member.shares(X)
                if combiner.reads_shares
                else combiner.worth(models.n_classes, member.outputs(X, score), nothing, vote)
                for member in self._members[index * models.n_members :][: models.n_members]
            ]
        )
        # Nothing bounds an outside learner's predictions, so they stay floats, added in order.
        return amount if models.n_classes == 0 else to_points(amount / self._point_value)
