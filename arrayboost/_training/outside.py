"""Fitting learners from outside arrayboost, one at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from .._core.engine import Array
from .._core.learners.learner import Channels, LeafScore, Verdicts
from .._fitted.outside import Outsider, Outsiders, on_host
from .._runtime.backends import to_host
from .._types import Floats, Ints
from .job import Job
from .spec import Outside


def fit_outsider(
    outside: Outside,
    X: Floats,
    target: NDArray[Any],
    labels: NDArray[Any] | None,
    weights: Floats,
    key: int,
    features: Ints | None = None,
) -> Outsider:
    """It sees the live rows alone. If it takes no weights, they must be counts."""
    learner, seed = clone(outside.estimator, safe=False), key % 2**31
    if hasattr(learner, "get_params") and hasattr(learner, "set_params"):
        names = [x for x in learner.get_params() if x.rpartition("__")[2] == "random_state"]
        learner.set_params(**dict.fromkeys(names, seed))
    elif hasattr(learner, "random_state"):
        learner.random_state = seed

    rows, options = np.flatnonzero(weights), {}
    if takes_weights(learner):
        options = {"sample_weight": weights[rows]}
    else:
        rows = np.repeat(rows, weights[rows].astype(np.int64))
    X = X[rows] if features is None else X[np.ix_(rows, features)]
    learner.fit(X, target[rows] if labels is None else labels[target[rows]], **options)
    return Outsider(learner, labels, features)


def takes_weights(estimator: Any) -> bool:
    return bool(has_fit_parameter(estimator, "sample_weight"))


def labels_of(job: Job) -> NDArray[Any] | None:
    """What an outsider is trained to predict: the user's labels, or 0 and 1 against the rest."""
    if job.labels is None:
        return None
    return job.labels[job.classes[0]] if job.n_members == 1 else np.arange(2)


class OutsideLearner:
    """An outsider in a boosting round. Each row is a leaf of its own."""

    def __init__(self, job: Job, outside: Outside) -> None:
        self._job, self._outside = job, outside
        self._X, self._labels = on_host(job.X), labels_of(job)

    def fit(self, channels: Channels, live: Array, key: Array) -> Verdicts:
        members = [
            fit_outsider(
                self._outside, self._X, target, self._labels, fixed / fixed.sum(), int(seed)
            )
            for fixed, target, seed in zip(*map(to_host, (*channels, key)), strict=True)
        ]
        verdicts = verdicts_of(members, self._X, self._job.spec.method.leaf_score)
        return self._job.backend.send_all(verdicts)._replace(record=members)

    def collect(self, records: list[list[Outsider]]) -> Outsiders:
        return Outsiders([member for members in records for member in members])


def verdicts_of(members: list[Outsider], X: Floats, score: LeafScore | None) -> Verdicts:
    """On the host."""
    outputs = np.concatenate([member.outputs(X, score) for member in members])
    leaf = np.arange(len(outputs))
    return Verdicts(leaf.reshape(-1, len(X)), outputs, leaf // len(X))
