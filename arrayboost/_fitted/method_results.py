"""What the public methods return, from the answers of models that may each lack some classes."""

from typing import NamedTuple

import numpy as np

from .._core.engine import Array
from .._core.prediction.aggregation import log_of_shares
from .._types import Ints
from .combiners import Answers


class Classes(NamedTuple):
    """How each model's own classes lie among those of all."""

    own: Array  # [model, own class] its place among all
    column: Array  # [model, class] its place among the model's own or, if it has none, their count

    @classmethod
    def of(cls, own: Ints, n_classes: int) -> "Classes":
        column = np.full((len(own), n_classes), own.shape[1])
        np.put_along_axis(column, own, np.arange(own.shape[1]), axis=1)
        return cls(own, column)


def response(method: str, classes: Classes, answers: Answers) -> Array:
    """What a batch's method gives as [model, row, ...], with labels as places among all classes."""
    engine, xp, n_classes = answers.engine, answers.engine.xp, classes.column.shape[1]
    if method == "predict":
        return labels_among(answers, classes.own) if n_classes else answers.values()
    if method == "predict_proba":
        return _widened(answers, answers.probabilities(), classes, 0.0)
    if method == "predict_log_proba":
        return _widened(answers, log_of_shares(engine, answers.probabilities()), classes, -np.inf)
    scores = answers.decision()
    if answers.n_classes == n_classes <= 2:
        return scores[..., 0]
    if answers.n_classes <= 2:
        scores = xp.concat([scores * -0.5, scores * 0.5], axis=2)[..., : answers.n_classes]
    scores = _widened(answers, scores, classes, -np.inf)
    return scores[..., 1] - scores[..., 0] if n_classes == 2 else scores


def labels_among(answers: Answers, own: Array) -> Array:
    """Each model's [model, row] labels, as its entries in `Classes.own`."""
    first = answers.engine.arange(own.shape[0]) * own.shape[1]
    return answers.engine.lookup(own, answers.labels() + first[:, None])


def _widened(answers: Answers, x: Array, classes: Classes, absent: float) -> Array:
    """Widen [model, row, own class] numbers to all classes, with `absent` for the others."""
    engine, xp, (n_models, n_rows, n_own) = answers.engine, answers.engine.xp, x.shape
    if n_own == classes.column.shape[1]:
        return x
    padded = xp.concat([x, xp.full_like(x[..., :1], absent)], axis=2)
    first = xp.reshape(engine.arange(n_models * n_rows) * (n_own + 1), (n_models, n_rows, 1))
    return engine.lookup(padded, first + classes.column[:, None, :])
