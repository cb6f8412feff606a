"""Answers as users and scorers want them."""

from functools import wraps
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.engine import Array
from .._fitted.predictor import Answers
from .._runtime.backends import HOST, backend_of, to_host
from .._training.scoring import accuracy, r_squared
from .._types import Floats, Ints


def as_labels(labels: NDArray[Any], places: Array) -> Any:
    """`labels[places]`, where `places` lives unless the labels are not numbers."""
    backend = backend_of(places)
    if backend is HOST or labels.dtype.kind not in "biuf":
        return labels[to_host(places)]
    if labels.dtype.kind == "u" and labels.itemsize > 1 and labels[-1] < 2**63:
        labels = labels.astype(np.int64)  # PyTorch can do little with wide unsigned integers
    xp = backend.xp
    return xp.reshape(
        xp.take(backend.send(labels), xp.reshape(places, (-1,)), axis=0), places.shape
    )


def default_scores(
    answers: Answers, target: NDArray[Any], weights: Floats, classes: Ints | None = None
) -> Floats:
    """[model] accuracy or R squared. `classes` turns each model's labels into those of `target`."""
    if answers.n_classes == 0:
        return r_squared(to_host(answers.values()), target, weights)
    predicted = to_host(answers.labels())
    if classes is not None:
        predicted = np.take_along_axis(classes, predicted, axis=1)
    return accuracy(predicted, target, weights)


class ForScorer:
    """A fitted estimator that answers in NumPy, which is what scikit-learn's scorers can read.

    If its answers on some rows are known already, it gives those when asked about the same rows.
    """

    def __init__(self, model: Any, rows: Any = None, answers: Answers | None = None) -> None:
        self._model, self._known_rows, self._answers = model, rows, answers

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self._model, name)
        if name not in ("predict", "predict_proba", "decision_function"):
            return attribute

        @wraps(attribute)
        def respond(X: Any) -> Any:
            if self._answers is not None and X is self._known_rows:
                return to_host(self._model._present(name, self._answers))
            return to_host(attribute(X))

        return respond
