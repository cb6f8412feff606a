"""Scoring a batch."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.metrics import get_scorer
from sklearn.utils import _safe_indexing

from .._estimators.base import ForScorer
from .._fitted.combiners import Answers
from .._runtime.backends import HOST, backend_of
from .._training.job import rows_of
from .._training.scoring import FOR_CLASSES, FOR_NUMBERS, scores_of
from .._types import Floats, Ints
from .model_groups import ModelGroup
from .stacking import Stack


class BatchScorer(NamedTuple):
    """Scores a batch's answers against a y. Its arrays are [1 or model, row]."""

    classes: NDArray[Any] | None
    y: NDArray[Any]
    target: NDArray[Any]  # places in `classes` or -1, or values
    weights: Floats

    def knows(self, scoring: Any) -> bool:
        """Whether `of` gives what scikit-learn's scorer would."""
        if self.classes is None:
            return scoring in (None, *FOR_NUMBERS)
        if scoring not in ("neg_log_loss", "roc_auc"):
            return scoring in (None, *FOR_CLASSES)
        if (unknown := (self.target < 0) & (self.weights > 0)).any():
            label = np.broadcast_to(self.y, unknown.shape)[unknown][0]
            raise ValueError(f"y has the label {label!r}, which none of the models has seen.")
        return scoring != "roc_auc" or len(self.classes) == 2

    def of(self, group: ModelGroup, answers: Answers, scoring: str | None = None) -> Floats:
        target, weights = (rows_of(x, group.indices) for x in (self.target, self.weights))
        metric = None if scoring is None else (FOR_CLASSES | FOR_NUMBERS)[scoring]
        return scores_of(answers, target, weights, group.fitted.models.classes, metric)

    def one_by_one(self, scoring: Any, models: Iterable[Any], X: Any, stack: Stack) -> Floats:
        """Each on its own rows of positive weight."""
        scorer, scores = get_scorer(scoring), []
        for index, model in enumerate(models):
            y, weights = (rows_of(x, np.array([index]))[0] for x in (self.y, self.weights))
            if len(rows := np.flatnonzero(weights)) == 0:
                scores.append(np.nan)
                continue
            table = (
                X
                if stack.n_models is None
                else X[index]
                if isinstance(X, list | tuple)
                else X[index, ...]
            )
            options = {"sample_weight": weights[rows]} if np.ptp(weights[rows]) else {}
            scores.append(
                scorer(for_scorer(model, table), rows_at(table, rows), y[rows], **options)
            )
        return np.array(scores, np.float64)


def for_scorer(model: Any, X: Any) -> Any:
    return model if backend_of(X) is HOST else ForScorer(model)


def rows_at(X: Any, rows: Ints) -> Any:
    if (backend := backend_of(X)) is HOST:
        return _safe_indexing(X.tocsr() if scipy.sparse.issparse(X) else X, rows)
    return backend.xp.take(X, backend.send(rows), axis=0)
