"""Scoring many models' answers on the device that holds them."""

from typing import Any

from numpy.typing import NDArray

from .._core.engine import Array
from .._core.prediction import metrics
from .._core.prediction.metrics import Metric
from .._fitted.combiners import Answers
from .._fitted.method_results import labels_among
from .._runtime.backends import backend_of, to_host
from .._types import Floats, Ints


def model_scores(
    answers: Answers,
    target: NDArray[Any],
    weights: Floats,
    classes: Ints | None = None,
    metric: Metric | None = None,
) -> Floats:
    """Score each model's answers against [1 or model, row] targets and weights from the host.

    classes: [model, class] turns each model's labels into those of `target`, if they differ.
    metric: None is accuracy or R squared.
    """
    engine, xp = answers.engine, answers.engine.xp
    backend = backend_of(answers.tally)
    truth, weight = (
        xp.broadcast_to(backend.send(x), answers.tally.shape[:2]) for x in (target, weights)
    )
    metric = metric or (metrics.ACCURACY if answers.n_classes else metrics.R_SQUARED)
    said = scored_answers(metric, answers, truth, classes)
    scores: Floats = to_host(metric.score(engine, said, truth, weight))
    return scores


def scored_answers(
    metric: Metric, answers: Answers, truth: Array, classes: Ints | None = None
) -> Array:
    """Reduce each answer to the one number that a metric reads, as [model, row].

    That is a predicted value, a ranking, a label, or the probability of the row's true class.
    """
    engine, xp = answers.engine, answers.engine.xp
    if metric.reads == "value":
        return answers.values()
    if metric.reads == "ranking":
        return _ranking(answers)
    if metric.reads == "label":
        if classes is None:
            return answers.labels()
        return labels_among(answers, backend_of(answers.tally).send(classes))
    own = engine.arange(answers.n_classes)
    own = own if classes is None else backend_of(own).send(classes)[:, None, :]
    return xp.max(xp.where(own == truth[..., None], answers.probabilities(), 0.0), axis=2)


def _ranking(answers: Answers) -> Array:
    """How strongly each row is taken for the second of two classes, as [model, row]."""
    return (answers.probabilities() if answers.combiner.gives_shares else answers.decision())[
        ..., -1
    ]
