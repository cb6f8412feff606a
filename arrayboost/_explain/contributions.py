"""Each column's part in each prediction."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.engine import Array, Engine
from .._core.prediction.attribution import PathChanges, attribute
from .._data.numbering import numbered
from .._fitted.importances import coefficient_shares
from .._fitted.leaf_readers import TreeReader
from .._fitted.method_results import Classes, widened, widened_scores
from .._fitted.models import Fitted, Models
from .._fitted.own_rows import OwnRows, for_each_row
from .._fitted.predictor import Predictor
from .._fitted.trees import Forest
from .._runtime.backends import backend_of, to_host
from .._runtime.engines import engine_on
from .._runtime.memory import require_memory
from .._types import Floats, Ints
from .expected_outputs import additive_forest, expectations

_ROUNDS_AT_ONCE = 32


@dataclass(frozen=True)
class Contributions:
    """Each column's part in each prediction. `base + values.sum(axis=1)` is the model's output.

    Attributes
    ----------
    values : array of shape (n_samples, n_columns) or (n_samples, n_columns, n_classes)
        The parts, with a class axis if the output has one. They live where X does.
    base : array of shape () or (n_classes,)
        The mean output over the training rows.
    feature_names : list of str
        The columns' names.

    Examples
    --------
    >>> from arrayboost import DecisionTreeRegressor
    >>> tree = DecisionTreeRegressor().fit([[0, 7], [1, 7]], [10, 20])
    >>> parts = tree.contributions([[1, 7]])
    >>> float(parts.base), parts.values
    (15.0, array([[5., 0.]]))
    """

    values: Any
    base: Any
    feature_names: list[str]


def contributions(fitted: Fitted, rows: Array, n_jobs: int | None) -> Contributions:
    """One model's contributions to its answers on [1, row, feature] rows."""
    with engine_on(backend_of(rows), n_jobs) as engine:
        values, base = contributions_of_each(engine, fitted, rows, None)
    return Contributions(values[0, ...], base[0, ...], fitted.schema.column_names)


def contributions_of_each(
    engine: Engine, fitted: Fitted, rows: Array, classes: Classes | None
) -> tuple[Array, Array]:
    """Some models' values and bases, with a leading model axis, and among a batch's classes.

    For `OwnRows` the values' is 1 long.
    `ModelBatch.decision_function` says what the classes that a model lacks score.
    """
    models, schema = fitted
    backend = backend_of(rows)
    if (tables := models.cache.get((_Tables, backend))) is None:
        tables = models.cache[_Tables, backend] = backend.send_all(_Tables.of(fitted))
    n_answers = (1 if isinstance(rows, OwnRows) else len(models)) * rows.shape[1]
    n_cells = n_answers * schema.n_columns * tables.base.shape[1]
    require_memory(backend, 16 * n_cells, f"Explaining {rows.shape[1]:,} rows")
    values, base = (
        _attributed(engine, fitted, tables, rows),
        engine.xp.asarray(tables.base, copy=True),
    )
    if models.n_classes == 0:
        return values[..., 0], base[:, 0]

    xp, classes, gives_shares = engine.xp, backend.send_all(classes), models.combiner.gives_shares
    widen = widened if gives_shares else widened_scores
    model = rows.model if isinstance(rows, OwnRows) else None
    n_owners, n_rows = (len(models), rows.shape[1]) if model is None else (rows.shape[1], 1)
    by_cell = xp.reshape(values, (n_owners, n_rows * schema.n_columns, values.shape[3]))
    by_cell = widen(engine, by_cell, for_each_row(engine, classes, model), 0.0)
    base = widen(engine, base[:, None, :], classes, 0.0 if gives_shares else -np.inf)
    return xp.reshape(by_cell, (*values.shape[:3], *by_cell.shape[2:])), base[:, 0, ...]


class _Tables(NamedTuple):
    """All that explains some models, whatever the rows. It is made once, and kept with them."""

    changes: PathChanges  # over only the columns that have a part
    n_columns: int  # of those, and one more that is always 0
    place: Array  # [column] each of all the columns' place among those
    unit: Array  # [model] of the changes
    base: Array  # [model, output]
    depth: int

    @classmethod
    def of(cls, fitted: Fitted) -> "_Tables":
        (models, schema), forest = fitted, additive_forest(fitted.models, "contributions")
        expected = expectations(models, forest)
        base = np.array([x.sum(axis=0) for x in _of_each_model(models, expected[forest.root])])
        base = base if models.origin is None else base + models.origin.base
        unit = _units(models, forest, expected)
        whole = np.rint(expected / unit[models.model_of_node, None])
        changes = _path_changes(models, forest, whole, schema.column_of_feature)
        if forest.is_oblique:
            return cls(
                changes, schema.n_columns, np.arange(schema.n_columns), unit, base, forest.depth
            )
        used, column = numbered(changes.column, schema.n_columns)
        place = np.full(schema.n_columns, len(used))
        place[used] = np.arange(len(used))
        changes = changes._replace(change=changes.change.astype(np.int64), column=column)
        return cls(changes, len(used) + 1, place, unit, base, forest.depth)


def _attributed(engine: Engine, fitted: Fitted, tables: _Tables, rows: Array) -> Array:
    """The [model, row, column, output] changes in the expected output along each row's paths."""
    (models, schema), backend, xp = fitted, backend_of(rows), engine.xp
    n_outputs, n_columns, depth = tables.base.shape[1], tables.n_columns, tables.depth
    if rows.shape[1] == 0:
        n_models = 1 if isinstance(rows, OwnRows) else len(models)
        return backend.send(np.zeros((n_models, 0, schema.n_columns, n_outputs)))
    predictor = Predictor.of(models, backend)
    reader, n_rounds = predictor.reader, max(predictor.n_rounds, 1)
    assert isinstance(reader, TreeReader)
    is_oblique = tables.changes.column_shares is not None
    cells_of_a_round = models.n_members * max(
        n_columns if is_oblique else depth * n_outputs // 4, 1
    )

    def of_rounds(some: Array, tile: Array, own: slice) -> Array:
        leaves = xp.permute_dims(reader.leaves(engine, some, tile, own), (1, 0, 2))
        leaves = xp.reshape(leaves, (leaves.shape[0], -1))  # every model's rows, end to end
        return attribute(engine, tables.changes, leaves, depth, n_columns)

    def explain(some: Array, tile: Array) -> Array:
        rounds = engine.tiles(n_rounds, some.shape[0] * tile.shape[1] * cells_of_a_round)
        amounts = (of_rounds(some, tile, own) for own in rounds)
        total = xp.reshape(sum(amounts, next(amounts)), (-1, tile.shape[1], n_columns, n_outputs))
        return total * xp.reshape(engine.lookup(tables.unit, some), (some.shape[0], -1, 1, 1))

    cells = max(n_columns * n_outputs, min(n_rounds, _ROUNDS_AT_ONCE) * cells_of_a_round)
    return xp.take(reader.in_tiles(engine, rows, cells, explain, row_axis=1), tables.place, axis=2)


def _of_each_model(models: Models, by_tree: Floats) -> list[Floats]:
    return np.split(by_tree, models.first_round[1:] * models.n_members)


def reasons(parts: Contributions, toward: Ints | None, top: int) -> NDArray[Any]:
    """The [row, top] names of the columns that push each row furthest.

    toward: [row] a place among the classes or, for regression, 0 for lower and 1 for higher. None
    is either way.
    """
    push = to_host(parts.values)
    if toward is None:
        push = np.abs(push)
    elif push.ndim == 2:  # a number, or the log-odds of the second class
        push = push * (2 * toward[:, None] - 1)
    else:
        push = push[np.arange(len(push)), :, toward]
    order = np.argsort(-push, axis=1, kind="stable")[:, :top]
    return np.array(parts.feature_names, dtype=object)[order]


def _units(models: Models, forest: Forest, expected: Floats) -> Floats:
    """For each model, a power of two of which the changes on a row's paths make under 2^52."""
    travelled, least = np.zeros(len(expected)), np.full(len(models), 2.0**-1022)
    for parents, left in forest.generations():
        for child in left, left + 1:
            step = np.abs(expected[child] * 0.5 - expected[parents] * 0.5).max(axis=1)
            travelled[child] = travelled[parents] + step * 2.0**-51
    np.maximum.at(least, models.model_of_node, np.abs(expected).max(axis=1) * 2.0**-60)
    farthest = np.maximum.reduceat(travelled, forest.root) if len(forest) else np.zeros(0)
    total = [own.sum() for own in _of_each_model(models, farthest)]
    units: Floats = np.ldexp(1.0, np.frexp(np.maximum(total, least))[1])
    return units


def _path_changes(
    models: Models, forest: Forest, expected: Floats, column_of_feature: Ints
) -> PathChanges:
    """The change into each node from its parent, and one more node as `Forest.splits` has."""
    parents = np.flatnonzero(forest.left >= 0)
    left = forest.root[forest.tree[parents]] + forest.left[parents]
    parent = np.arange(len(expected) + 1)
    parent[left] = parent[left + 1] = parents
    expected = np.pad(expected, ((0, 1), (0, 0)))
    shares = None
    if forest.is_oblique:
        first_features = np.flatnonzero(np.diff(column_of_feature, prepend=-1))
        shares = np.zeros((len(parent), len(first_features)))
        shares[left] = shares[left + 1] = np.add.reduceat(
            coefficient_shares(models, parents), first_features, axis=1
        )
    column = column_of_feature[np.append(forest.feature, 0)[parent]]
    return PathChanges(parent, expected - expected[parent], column, shares)
