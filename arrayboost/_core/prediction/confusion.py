"""Scores that come from a confusion table, for many models at once, as scikit-learn defines them.

A score whose denominator is 0 counts as 0. A model whose weights are all 0 scores NaN.
"""

from functools import partial, reduce
from typing import NamedTuple

from ..engine import Array, Engine
from ..segments import Segments
from ..sorted_columns import take_per_column
from ..weights import fixed_weights
from .metrics import Metric

KINDS, AVERAGES = ("precision", "recall", "f1"), ("macro", "micro", "weighted")


class _Confusion(NamedTuple):
    """The margins and the diagonal of each model's confusion table, as [model, class] weights."""

    true: Array
    predicted: Array
    right: Array


def balanced_accuracy(n_classes: int) -> Metric:
    return Metric("label", partial(_score, "recall", "among the true", n_classes))


def of_confusion(kind: str, average: str | int, n_classes: int) -> Metric:
    """One of `KINDS`, under one of `AVERAGES` or of the one class with this number."""
    return Metric("label", partial(_score, kind, average, n_classes))


def _score(
    kind: str,
    average: str | int,
    n_classes: int,
    engine: Engine,
    predicted: Array,
    target: Array,
    weights: Array,
) -> Array:
    xp, has_rows = engine.xp, engine.xp.any(weights > 0.0, axis=1)
    table = _confusion(
        engine, predicted, target, xp.where(has_rows[:, None], weights, 1.0), n_classes
    )
    if isinstance(average, int):
        table = _Confusion(*(x[:, average : average + 1] for x in table))
    elif average == "micro":
        table = _Confusion(*(xp.sum(x, axis=1, keepdims=True) for x in table))

    true, said, right = map(engine.floats, table)
    divisor = {"precision": said, "recall": true, "f1": (true + said) * 0.5}[kind]
    by_class = right / xp.where(divisor > 0.0, divisor, 1.0)
    counted = {
        "macro": engine.floats(true + said > 0.0),
        "weighted": true,
        "among the true": engine.floats(true > 0.0),
    }.get(str(average), xp.ones_like(true))
    total, count = (reduce(xp.add, xp.unstack(x, axis=1)) for x in (by_class * counted, counted))
    return xp.where(has_rows, total / count, xp.nan)


def _confusion(
    engine: Engine, predicted: Array, target: Array, weights: Array, n_classes: int
) -> _Confusion:
    fixed = fixed_weights(engine, weights)
    right = fixed * engine.flags(predicted == target)
    pairs = (target, fixed), (predicted, fixed), (target, right)
    return _Confusion(*(_by_label(engine, *pair, n_classes) for pair in pairs))


def _by_label(engine: Engine, label: Array, amount: Array, n_classes: int) -> Array:
    """The [model, class] sums of [model, row] amounts, at one cost for any number of classes."""
    xp, (n_models, n_rows) = engine.xp, label.shape
    label, row = engine.sorted_by(label, engine.arange(n_rows)[None, :])
    cell = engine.flat(label + engine.arange(n_models)[:, None] * n_classes)
    sums = Segments.of(engine, cell, n_models * n_classes).sum(
        engine.flat(take_per_column(engine, amount, row))
    )
    return xp.reshape(sums, (n_models, n_classes))
