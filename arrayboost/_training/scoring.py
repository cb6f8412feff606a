"""Scoring many models' answers where they lie."""

from typing import Any

from numpy.typing import NDArray

from .._core.engine import Array, Engine
from .._core.prediction import metrics
from .._fitted.combiners import Answers
from .._fitted.method_results import labels_among
from .._runtime.backends import backend_of, to_host
from .._types import Floats, Ints

# By scikit-learn's names. The first of each is the default, and the second the loss.
FOR_CLASSES = ("accuracy", "neg_log_loss", "roc_auc")
FOR_NUMBERS = ("r2", "neg_mean_squared_error")


def scores_of(
    answers: Answers,
    target: NDArray[Any],
    weights: Floats,
    classes: Ints | None = None,
    name: str | None = None,
) -> Floats:
    """Each model's score, against [1 or model, row] targets and weights on the host.

    classes: [model, class] turns each model's labels into those of `target`, if they differ.
    """
    engine, backend, xp = answers.engine, backend_of(answers.tally), answers.engine.xp
    truth, weight = (
        xp.broadcast_to(backend.send(x), answers.tally.shape[:2]) for x in (target, weights)
    )
    name = name or name_of_score(answers.n_classes, by_loss=False)
    said = scored_answers(name, answers, truth, classes)
    scores: Floats = to_host(score(engine, name, said, truth, weight))
    return scores


def name_of_score(n_classes: int, by_loss: bool) -> str:
    return (FOR_CLASSES if n_classes else FOR_NUMBERS)[by_loss]


def scored_answers(name: str, answers: Answers, truth: Array, classes: Ints | None = None) -> Array:
    """The one number that a score reads of each answer, as [model, row]."""
    engine, xp = answers.engine, answers.engine.xp
    if name in FOR_NUMBERS:
        return answers.values()
    if name == "roc_auc":
        return _ranking(answers)
    if name == "accuracy":
        if classes is None:
            return answers.labels()
        return labels_among(answers, backend_of(answers.tally).send(classes))
    own = engine.arange(answers.n_classes)
    own = own if classes is None else backend_of(own).send(classes)[:, None, :]
    return xp.max(xp.where(own == truth[..., None], answers.probabilities(), 0.0), axis=2)


def score(engine: Engine, name: str, said: Array, truth: Array, weight: Array) -> Array:
    """Each model's score, from what `scored_answers` gave."""
    if name == "neg_mean_squared_error":
        return -metrics.squared_error(engine, said, truth, weight)
    if name == "neg_log_loss":
        return -metrics.log_loss(engine, said, weight)
    if name == "roc_auc":
        return metrics.area_under_curve(engine, said, truth == 1, weight)
    return (metrics.r_squared if name == "r2" else metrics.accuracy)(engine, said, truth, weight)


def _ranking(answers: Answers) -> Array:
    """The [model, row] numbers that rank the rows for the second of two classes."""
    return (answers.probabilities() if answers.combiner.gives_shares else answers.decision())[
        ..., -1
    ]
