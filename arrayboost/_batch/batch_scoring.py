"""Scoring a batch: all at once where we have the metric, and otherwise model by model."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.metrics import get_scorer
from sklearn.utils import _safe_indexing

from .._core.prediction import confusion, metrics
from .._core.prediction.metrics import Metric
from .._data.encoding import read_table
from .._data.tables.sparse_matrices import SparseTable
from .._data.targets import scored_labels
from .._estimators.base import ForScorer
from .._fitted.combiners import Answers
from .._runtime.backends import HOST, backend_of
from .._runtime.sparse_tensors import is_cupy_sparse, is_sparse_tensor
from .._scoring.truth import model_scores
from .._types import Floats, Ints
from .batch_targets import Targets
from .model_groups import ModelGroup

# By scikit-learn's names.
_FOR_NUMBERS = {
    None: metrics.R_SQUARED,
    "r2": metrics.R_SQUARED,
    "neg_mean_squared_error": metrics.MINUS_SQUARED_ERROR,
    "neg_root_mean_squared_error": Metric("value", metrics.minus_root_squared_error),
    "neg_mean_absolute_error": Metric("value", metrics.minus_absolute_error),
}


class BatchScorer:
    """Scores a batch's answers against a y."""

    def __init__(self, classes: NDArray[Any] | None, targets: Targets) -> None:
        self._classes, self._targets, self._numbered = classes, targets, targets
        if classes is not None:  # as places among the classes, or -1
            self._numbered = replace(targets, y=scored_labels(classes, targets.y))

    def metric(self, scoring: Any) -> Metric | None:
        """Our own version of scikit-learn's scorer, if there is one that suits these labels."""
        if not (scoring is None or isinstance(scoring, str)):
            return None
        if self._classes is None:
            return _FOR_NUMBERS.get(scoring)
        if scoring in (None, "accuracy"):
            return metrics.ACCURACY
        is_unknown = (self._numbered.y < 0) & (self._targets.weights > 0)
        if is_unknown.any() and scoring in ("neg_log_loss", "roc_auc"):
            label = np.broadcast_to(self._targets.y, is_unknown.shape)[is_unknown][0]
            raise ValueError(f"y has the label {label!r}, which none of the models has seen.")
        return None if is_unknown.any() else _for_classes(scoring, self._classes.tolist())

    def of(self, group: ModelGroup, answers: Answers, metric: Metric | None = None) -> Floats:
        """The scores of some models' answers. By default they are accuracy or R squared."""
        target, weights = self._numbered.of(group.indices)
        if self._classes is not None and metric not in (None, metrics.ACCURACY):
            target = np.maximum(target, 0)  # only rows of no weight can be unknown
        return model_scores(answers, target, weights, group.fitted.models.classes, metric)

    def one_by_one(self, scoring: Any, models: Iterable[Any], tables: Iterable[Any]) -> Floats:
        """What the scorer makes of each model, on its own table's rows of positive weight."""
        scorer, scores = get_scorer(scoring), []
        for index, (model, table) in enumerate(zip(models, tables, strict=False)):
            (y,), (weights,) = self._targets.of(np.array([index]))
            if len(rows := np.flatnonzero(weights)) == 0:
                scores.append(np.nan)
                continue
            options = {"sample_weight": weights[rows]} if np.ptp(weights[rows]) else {}
            scores.append(
                scorer(for_scorer(model, table), rows_at(table, rows), y[rows], **options)
            )
        return np.array(scores, np.float64)


def _for_classes(scoring: str, classes: list[Any]) -> Metric | None:
    kind, _, average = scoring.partition("_")
    if scoring == "neg_log_loss":
        return metrics.MINUS_LOG_LOSS
    if scoring == "roc_auc":
        return metrics.AREA_UNDER_CURVE if len(classes) == 2 else None
    if scoring == "balanced_accuracy":
        return confusion.balanced_accuracy(len(classes))
    if kind in confusion.KINDS and average in confusion.AVERAGES:
        return confusion.of_confusion(kind, average, len(classes))
    if scoring in confusion.KINDS and len(classes) <= 2 and 1 in classes:  # the positive label
        return confusion.of_confusion(kind, classes.index(1), len(classes))
    return None


def for_scorer(model: Any, X: Any) -> Any:
    return model if backend_of(X) is HOST else ForScorer(model)


def rows_at(X: Any, rows: Ints) -> Any:
    if isinstance(X, np.ndarray):
        return X[rows]
    if (backend := backend_of(X)) is HOST:
        return _safe_indexing(X.tocsr() if scipy.sparse.issparse(X) else X, rows)
    if is_sparse_tensor(X) or is_cupy_sparse(X):
        X = read_table(X, may_be_empty=True)
    if isinstance(X, SparseTable):
        return SparseTable(X.X.rows(backend.send(rows)))
    return backend.xp.take(X, backend.send(rows), axis=0)
