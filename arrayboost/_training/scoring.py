"""Scoring many models' answers where they lie."""

from typing import Any

from numpy.typing import NDArray

from .._core.engine import Array
from .._core.prediction import metrics
from .._fitted.combiners import Answers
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
    """[model], from [1 or model, row] host arrays.

    classes: [model, class] turns each model's labels into those of `target`, if they differ.
    """
    engine, backend, xp = answers.engine, backend_of(answers.tally), answers.engine.xp
    truth, weight = (
        xp.broadcast_to(backend.send(x), answers.tally.shape[:2]) for x in (target, weights)
    )
    if answers.n_classes == 0:
        if name == "neg_mean_squared_error":
            found = -metrics.squared_error(engine, answers.values(), truth, weight)
        else:
            found = metrics.r_squared(engine, answers.values(), truth, weight)
    elif name == "neg_log_loss":
        own = (
            engine.arange(answers.n_classes)
            if classes is None
            else backend.send(classes)[:, None, :]
        )
        chance = xp.max(xp.where(own == truth[..., None], answers.probabilities(), 0.0), axis=2)
        found = -metrics.log_loss(engine, chance, weight)
    elif name == "roc_auc":
        found = metrics.area_under_curve(engine, _ranking(answers), truth == 1, weight)
    else:
        predicted = answers.labels() if classes is None else labels_among(answers, classes)
        found = metrics.accuracy(engine, predicted, truth, weight)
    scores: Floats = to_host(found)
    return scores


def labels_among(answers: Answers, classes: Ints) -> Array:
    """[model, row] each model's labels, as its places in [model, class] `classes`."""
    engine, own = answers.engine, answers.labels()
    first = (engine.arange(len(classes)) * classes.shape[1])[:, None]
    return engine.lookup(backend_of(own).send(classes), own + first)


def _ranking(answers: Answers) -> Array:
    """[model, row] for the second of two classes."""
    return (answers.probabilities() if answers.combiner.gives_shares else answers.decision())[
        ..., -1
    ]
