"""What the public methods return, from the answers of models that may each lack some classes."""

from typing import NamedTuple

import numpy as np

from .._core.engine import Array, Engine
from .._core.prediction.aggregation import log_of_shares
from .._types import Ints
from .combiners import Answers
from .own_rows import for_each_row


class Classes(NamedTuple):
    """How each model's own classes lie among those of all."""

    own: Array  # [model, own class] its place among all
    column: Array  # [model, class] its place among the model's own or, if it has none, their count

    @classmethod
    def of(cls, own: Ints, n_classes: int) -> "Classes":
        """n_classes: those of all. With 0, the result serves only `predict`, and is small."""
        if n_classes == 0:
            return cls(own, own[:, :0])
        column = np.full((len(own), n_classes), own.shape[1])
        np.put_along_axis(column, own, np.arange(own.shape[1]), axis=1)
        return cls(own, column)


def response(method: str, classes: Classes | None, answers: Answers) -> Array:
    """What a public method gives as [model, row, ...], with labels as places among all classes.

    classes: None if every model has them all.
    """
    engine = answers.engine
    classes = for_each_row(engine, classes, answers.model)
    if method == "predict" and not answers.n_classes:
        return answers.values()
    if method == "predict":
        return answers.labels() if classes is None else labels_among(answers, classes.own)
    if method == "decision_function":
        return widened_scores(engine, answers.decision(), classes, -np.inf)
    if method == "predict_proba":
        return widened(engine, answers.probabilities(), classes, 0.0)
    return widened(engine, log_of_shares(engine, answers.probabilities()), classes, -np.inf)


def widened_scores(engine: Engine, scores: Array, classes: Classes | None, absent: float) -> Array:
    """Widen [model, row, output] scores to all classes. Two classes have only their log-odds."""
    if classes is None:
        return scores[..., 0] if scores.shape[2] == 1 else scores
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


def widened(engine: Engine, x: Array, classes: Classes | None, absent: float) -> Array:
    """Widen [model, row, own class] numbers to all classes, with `absent` for the others."""
    xp, (n_models, n_rows, n_own) = engine.xp, x.shape
    if classes is None or n_own == classes.column.shape[1]:
        return x
    padded = xp.concat([x, xp.full_like(x[..., :1], absent)], axis=2)
    first = xp.reshape(engine.arange(n_models * n_rows) * (n_own + 1), (n_models, n_rows, 1))
    return engine.lookup(padded, first + classes.column[:, None, :])
