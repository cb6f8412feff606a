"""Fitting learners from outside arrayboost, one at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from .._core.engine import Array
from .._core.learner import Output, Verdicts
from .._fitted.outsiders import Outsider, Outsiders
from .._runtime.backends import to_host
from .._types import Floats, Ints
from .job import Job


@dataclass(frozen=True)
class Outside:
    """Stands where the core's `Settings` would."""

    estimator: Any
    output: Output

    @property
    def is_random(self) -> bool:
        """Whether it is a tree that looks at only some cuts, so that another try may do better."""
        most = getattr(self.estimator, "max_features", None)
        draws_features = most is not None and not (isinstance(most, float) and most == 1.0)
        return draws_features or getattr(self.estimator, "splitter", None) == "random"

    def fit(
        self,
        X: Floats,
        target: NDArray[Any],
        labels: NDArray[Any] | None,
        weights: Floats,
        key: int,
        features: Ints | None = None,
    ) -> Outsider:
        """It sees the live rows alone. If it takes no weights, they must be counts."""
        learner = clone(self.estimator, safe=False)
        seed = key % 2**31
        if hasattr(learner, "get_params") and hasattr(learner, "set_params"):
            names = [
                name for name in learner.get_params() if name.rpartition("__")[2] == "random_state"
            ]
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


def labels_of(job: Job, lanes: int) -> NDArray[Any] | None:
    """What an outsider is trained to predict: the user's labels, or 0 and 1 against the rest."""
    if job.labels is None:
        return None
    return job.labels[job.classes[0]] if lanes == 1 else np.arange(2)


class OutsideLearner:
    """An outsider in a boosting round. Each row is a leaf of its own."""

    def __init__(self, job: Job, outside: Outside, target: Array) -> None:
        self._outside, self._send = outside, job.backend.send
        self._X, self._target = to_host(job.X)[0], to_host(target)
        self._labels = labels_of(job, len(self._target))

    def fit(self, weights: Array, key: Array) -> tuple[list[Outsider], Verdicts]:
        members = [
            self._outside.fit(self._X, target, self._labels, fixed / fixed.sum(), int(seed))
            for target, fixed, seed in zip(
                self._target, to_host(weights), to_host(key), strict=True
            )
        ]
        leaf, output, member = verdicts_of(members, self._X, self._outside.output)
        return members, Verdicts(self._send(leaf), self._send(output), self._send(member))

    @staticmethod
    def collect(records: list[list[Outsider]]) -> Outsiders:
        return Outsiders([member for members in records for member in members])


def verdicts_of(members: list[Outsider], X: Floats, output: Output) -> Verdicts:
    """On the host."""
    outputs = np.concatenate([member.outputs(X, output) for member in members])
    leaf = np.arange(len(outputs))
    return Verdicts(
        leaf.reshape(-1, len(X)),
        outputs.astype(np.int64) if output == "label" else outputs,
        leaf // len(X),
    )
