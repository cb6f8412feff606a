"""What the public methods return, from the answers of models that may each lack some classes."""

from typing import NamedTuple

import numpy as np

from .._core.engine import Array, Engine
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
    engine, n_classes = answers.engine, classes.column.shape[1]
    if method == "predict":
        return labels_among(answers, classes.own) if n_classes else answers.values()
    if method == "predict_proba":
        return widened(engine, answers.probabilities(), classes, 0.0)
    if method == "predict_log_proba":
        return widened(engine, log_of_shares(engine, answers.probabilities()), classes, -np.inf)
    return widened_scores(engine, answers.decision(), classes, -np.inf)


def widened_scores(engine: Engine, scores: Array, classes: Classes, absent: float) -> Array:
    """Widen [model, row, output] scores to all classes. Two classes have only their log-odds."""
    n_own, n_classes = classes.own.shape[1], classes.column.shape[1]
    if n_own == n_classes <= 2:
        return scores[..., 0]
    if n_own <= 2:
        scores = engine.xp.concat([scores * -0.5, scores * 0.5], axis=2)[..., :n_own]
    scores = widened(engine, scores, classes, absent)
    return scores[..., 1] - scores[..., 0] if n_classes == 2 else scores


def labels_among(answers: Answers, own: Array) -> Array:
    """Each model's [model, row] labels, as its entries in `Classes.own`."""
    first = answers.engine.arange(own.shape[0]) * own.shape[1]
    return answers.engine.lookup(own, answers.labels() + first[:, None])


def widened(engine: Engine, x: Array, classes: Classes, absent: float) -> Array:
    """Widen [model, row, own class] numbers to all classes, with `absent` for the others."""
    xp, (n_models, n_rows, n_own) = engine.xp, x.shape
    if n_own == classes.column.shape[1]:
        return x
    padded = xp.concat([x, xp.full_like(x[..., :1], absent)], axis=2)
    first = xp.reshape(engine.arange(n_models * n_rows) * (n_own + 1), (n_models, n_rows, 1))
    return engine.lookup(padded, first + classes.column[:, None, :])
