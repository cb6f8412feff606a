"""Each column's part in each prediction."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.engine import Array, split_evenly
from .._core.prediction.attribution import PathChanges, attribute
from .._fitted.importances import coefficient_shares
from .._fitted.leaf_readers import TreeReader
from .._fitted.models import Fitted, Models
from .._fitted.predictor import Predictor
from .._fitted.trees import Forest
from .._runtime.backends import backend_of, to_host
from .._runtime.engines import engine_on
from .._runtime.memory import require_memory
from .._types import Floats, Ints
from .expected_outputs import additive_forest, expectations, origin_of

_TREES_AT_ONCE = 64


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
    models, schema = fitted
    forest, backend = additive_forest(models, "contributions"), backend_of(rows)
    expected = expectations(models, forest)
    cells = schema.n_columns * expected.shape[1]
    require_memory(backend, 16 * rows.shape[1] * cells, f"Explaining {rows.shape[1]:,} rows")
    predictor, depth, unit = Predictor.of(models, backend), forest.depth, _unit(forest, expected)
    changes = backend.send_all(
        _path_changes(models, forest, np.rint(expected / unit), schema.column_of_feature)
    )
    reader = predictor.reader
    assert isinstance(reader, TreeReader)
    rounds = split_evenly(max(predictor.n_rounds, 1), _TREES_AT_ONCE // models.n_members)

    with engine_on(backend, n_jobs) as engine:

        def explain(model: slice, tile: Array) -> Array:
            leaves = (reader.leaves(engine, model, tile, some)[0, ...] for some in rounds)
            amounts = (attribute(engine, changes, leaf, depth, schema.n_columns) for leaf in leaves)
            return sum(amounts, next(amounts)) * unit

        at_once = min(len(forest), _TREES_AT_ONCE) * schema.n_columns // 4
        if rows.shape[1] == 0:
            values = backend.send(np.zeros((0, schema.n_columns, expected.shape[1])))
        else:
            values = reader.in_tiles(engine, rows, max(cells, at_once), explain, row_axis=0)
    base = backend.send(expected[forest.root].sum(axis=0) + origin_of(models))
    if expected.shape[1] == 1 and not models.combiner.gives_shares:
        values, base = values[..., 0], base[0]
    return Contributions(values, base, schema.column_names)


def among_classes(parts: Contributions, model: Models, n_classes: int) -> Contributions:
    """A model's contributions as a batch with more classes gives them.

    `ModelBatch.decision_function` says what the other classes score.
    """
    if model.n_classes == n_classes:
        return parts
    backend, own, is_shares = (
        backend_of(parts.values),
        model.classes[0],
        model.combiner.gives_shares,
    )
    to_batch, absent = np.eye(n_classes)[own], np.full(n_classes, 0.0 if is_shares else -np.inf)
    absent[own], values, base = 0.0, parts.values, parts.base
    if not is_shares and len(own) <= 2:
        to_batch = np.array([[-0.5, 0.5]])[:, : len(own)] @ to_batch
        values, base = values[..., None], base[None]
    values = values @ backend.send(to_batch)
    base = (base[None, :] @ backend.send(to_batch))[0, :] + backend.send(absent)
    if n_classes == 2 and not is_shares:
        values, base = values[..., 1] - values[..., 0], base[1] - base[0]
    return Contributions(values, base, parts.feature_names)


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


def _unit(forest: Forest, expected: Floats) -> float:
    """A power of two, of which all the changes on a row's paths together make under 2^52."""
    travelled = np.zeros(len(expected))
    for parents, left in forest.generations():
        for child in left, left + 1:
            step = np.abs(expected[child] * 0.5 - expected[parents] * 0.5).max(axis=1)
            travelled[child] = travelled[parents] + step * 2.0**-51
    largest = np.abs(expected).max(initial=0) * 2.0**-60
    total = np.maximum.reduceat(travelled, forest.root).sum() if len(forest) else 0.0
    return float(np.ldexp(1.0, np.frexp(max(total, largest, 2.0**-1022))[1]))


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
