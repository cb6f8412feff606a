"""Accuracy, R squared and losses for many models at once. Every argument is [1 or model, row]."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.elementary import log
from .._fitted.combiners import Answers
from .._runtime.backends import to_host
from .._runtime.engines import HOST_ENGINE
from .._types import Floats, Ints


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


def loss_scores(answers: Answers, target: NDArray[Any], weights: Floats, classes: Ints) -> Floats:
    """[model] minus the log loss or the mean squared error."""
    if answers.n_classes == 0:
        return -_mean(((to_host(answers.values()) - target) * (weights > 0)) ** 2, weights)
    own = (to_host(answers.probabilities()) * (classes[:, None] == target[..., None])).sum(axis=2)
    return _mean(log(HOST_ENGINE, np.maximum(own, np.finfo(np.float64).eps)), weights)


def accuracy(predicted: NDArray[Any], target: NDArray[Any], weights: Floats) -> Floats:
    """NaN for a model whose weights are all 0."""
    return _mean(predicted == target, weights)


def r_squared(predicted: Floats, target: Floats, weights: Floats) -> Floats:
    """As scikit-learn's: a constant target scores 1 if it is met and 0 if not, and one row NaN."""
    live = weights > 0
    exponent = np.frexp(np.abs(target * live).max(axis=1, keepdims=True))[1]
    with np.errstate(over="ignore"):  # on the target's own scale, only a hopeless miss overflows
        predicted, target = (
            np.ldexp(predicted * live, -exponent),
            np.ldexp(target * live, -exponent),
        )
        missed = _mean((predicted - target) ** 2, weights)
    spread = _mean((target - _mean(target, weights)[:, None]) ** 2, weights)
    unexplained = np.divide(missed, spread, out=np.sign(missed), where=spread > 0)
    return np.where(live.sum(axis=1) > 1, 1 - unexplained, np.nan)


def _mean(values: NDArray[Any], weights: Floats) -> Floats:
    """Added strictly in order, so that rows of weight 0 do not change the rounding."""
    weights = np.ldexp(weights, -np.frexp(weights.max(axis=1, keepdims=True))[1])
    total, weight = (np.cumsum(x, axis=1)[:, -1] for x in (values * weights, weights))
    mean: Floats = np.divide(total, weight, out=np.full(len(total), np.nan), where=weight > 0)
    return mean
