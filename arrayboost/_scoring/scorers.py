"""The fallback for a `scoring` that has no metric: scikit-learn's scorer, one model at a time."""

import inspect
from functools import wraps
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.metrics import get_scorer
from sklearn.utils import _safe_indexing

from .._data.reading import read_table
from .._data.tables.table import Table
from .._fitted.combiners import Answers
from .._runtime.backends import HOST, backend_of, map_arrays, to_host
from .._runtime.sparse_tensors import is_cupy_sparse, is_sparse_tensor
from .._types import Floats, Ints
from .._warnings import warn

ANSWERING = ("predict", "predict_proba", "predict_log_proba", "decision_function")


def score_one(scoring: Any, model: Any, X: Any, y: Any, weights: Floats) -> Any:
    """What a scorer, or the one with this name, makes of one model on some rows."""
    scorer, options = get_scorer(scoring), {}
    if np.ptp(weights) > 0 and _takes_weights(scorer):
        options = {"sample_weight": weights}
    elif np.ptp(weights) > 0:
        warn("scoring takes no sample_weight, so the rows count the same.")
    return scorer(for_scorer(model, X), X, y, **options)


def for_scorer(model: Any, X: Any) -> Any:
    return model if backend_of(X) is HOST else ForScorer(model)


class ForScorer:
    """A fitted estimator that answers in NumPy, which is what scikit-learn's scorers can read.

    If its answers on some rows are known already, it gives those when asked about the same rows.
    """

    def __init__(self, model: Any, rows: Any = None, answers: Answers | None = None) -> None:
        self._model, self._known_rows, self._answers = model, rows, answers

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self._model, name)
        if name not in ANSWERING:
            return map_arrays(to_host, attribute) if name == "classes_" else attribute

        @wraps(attribute)
        def respond(X: Any) -> Any:
            if self._answers is not None and X is self._known_rows:
                return to_host(self._model._present(name, self._answers))  # noqa: SLF001
            return map_arrays(to_host, attribute(X))

        return respond


def rows_at(X: Any, rows: Ints) -> Any:
    """Some rows of a user's X or y, in the form that it came in."""
    if isinstance(X, np.ndarray):
        return X[rows]
    if backend_of(X) is HOST:
        return _safe_indexing(X.tocsr() if scipy.sparse.issparse(X) else X, rows)
    if isinstance(X, Table) or is_sparse_tensor(X) or is_cupy_sparse(X):
        return read_table(X).take(rows)
    return backend_of(X).xp.take(X, backend_of(X).send(rows), axis=0)


def _takes_weights(scorer: Any) -> bool:
    """Whether a scorer, or the metric that `make_scorer` wrapped in it, takes `sample_weight`."""
    arguments = inspect.signature(getattr(scorer, "_score_func", scorer)).parameters.values()
    return any(x.name == "sample_weight" or x.kind is x.VAR_KEYWORD for x in arguments)
