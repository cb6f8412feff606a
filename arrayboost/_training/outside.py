"""Fitting learners from outside arrayboost, one at a time, on the terms that they expect."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from .._core.engine import Array
from .._core.learners.learner import Channels, LeafScore, Predictions, of_round
from .._fitted.outside import HostRows, OutsideModel, OutsideModels
from .._runtime.backends import to_host
from .._types import Floats, Ints
from .job import Job, TrainingData
from .spec import Outside


def takes_weights(estimator: Any) -> bool:
    return bool(has_fit_parameter(estimator, "sample_weight"))


class OutsideFitter:
    """Fits copies of one learner to some of a job's rows."""

    def __init__(self, job: Job, data: TrainingData, outside: Outside) -> None:
        self.X = HostRows(data.X)
        self._template = outside.estimator
        self._labels = None
        if job.labels is not None:  # a class that is set against the rest has the labels 0 and 1
            self._labels = job.labels[job.classes[0]] if job.n_members == 1 else np.arange(2)
        has_tags = hasattr(type(self._template), "__sklearn_tags__") and self.X.may_stay_sparse
        self._is_sparse = has_tags and get_tags(self._template).input_tags.sparse
        # Whether the learner needs its labels to be 0, 1, 2 and so on. None until a fit shows it.
        self._wants_numbers: bool | None = None

    def fit(
        self, target: NDArray[Any], weights: Floats, repeats: bool, key: int, features: Ints | None
    ) -> OutsideModel:
        """Fit a copy of the learner to the live rows alone.

        repeats: whether to repeat each row as often as its weight says, in place of
        `sample_weight`.
        """
        rows = np.flatnonzero(weights)
        labels = self._labels
        options = {} if repeats else {"sample_weight": weights[rows]}
        rows = np.repeat(rows, weights[rows].astype(np.int64)) if repeats else rows
        X = self.X.get(self._is_sparse, features, rows)
        y = target[rows]

        def fitted(y: NDArray[Any], names: dict[Any, Any]) -> Any:
            learner = self._copy(key % 2**31, names)
            learner.fit(X, y, **options)
            return learner

        if labels is None:
            return OutsideModel(fitted(y, {}), None, features, is_sparse=self._is_sparse)
        present, from_zero = np.unique(y, return_inverse=True)
        seen = labels[present]

        def member(renumbers: bool) -> OutsideModel:
            taught = range(len(seen)) if renumbers else seen.tolist()
            names = dict.fromkeys(labels.tolist()) | dict(zip(seen.tolist(), taught, strict=True))
            learner = fitted(from_zero if renumbers else labels[y], names)
            return OutsideModel(learner, labels, features, seen, renumbers, self._is_sparse)

        # Try the user's own labels if they may do. If the learner refuses them, number them from 0.
        renumbers = bool(self._wants_numbers) or _has_gaps(seen, labels)
        try:
            found = member(renumbers)
        except (ValueError, TypeError) as error:
            if len(seen) == 1 < len(labels):  # many learners refuse a single class
                return OutsideModel(DummyClassifier().fit(X, labels[y]), labels, features, seen)
            if renumbers or self._wants_numbers is not None or _are_numbers(seen):
                raise
            self._wants_numbers = True
            try:
                return member(True)
            except (ValueError, TypeError):
                raise error from None  # the labels were not the cause
        if len(seen) > 1 and not renumbers:
            self._wants_numbers = False
        return found

    def _copy(self, seed: int, names: dict[Any, Any]) -> Any:
        """Make an unfitted copy of the learner, with this seed and a `class_weight` to suit.

        names: what the learner will know each label as, or None for a label that its rows lack.
        """
        learner = clone(self._template, safe=False)
        has_params = hasattr(learner, "get_params") and hasattr(learner, "set_params")
        params = learner.get_params() if has_params else getattr(learner, "__dict__", {})
        changes: dict[str, Any] = {}
        for name, value in params.items():
            if name.rpartition("__")[2] == "random_state":
                changes[name] = seed
            elif name.rpartition("__")[2] == "class_weight" and isinstance(value, dict):
                changes[name] = _renamed(value, names)
        if has_params:
            learner.set_params(**changes)
        elif changes:
            vars(learner).update(changes)
        return learner


class OutsideLearner:
    """Lets an outside learner serve as the `Learner` of a boosting round.

    It has no leaves that we can see, so its predictions treat each row as a leaf of its own.
    """

    def __init__(self, job: Job, data: TrainingData, outside: Outside) -> None:
        self._job = job
        self._data = data
        self._fitter = OutsideFitter(job, data, outside)
        self.is_random = outside.is_random
        self._repeats = job.spec.resamples or not takes_weights(outside.estimator)
        if self._repeats and not job.spec.resamples and np.ptp(data.weights[data.weights > 0]):
            raise ValueError(
                "estimator.fit takes no sample_weight, so the weights cannot be passed on."
            )

    def with_keys(self, keys: Array) -> "OutsideLearner":
        self._keys = keys
        return self

    def fit(self, channels: Channels, live: Array, index: Array) -> Predictions:
        job, key = self._job, of_round(self._data.engine, self._keys, index)
        members = []
        for fixed, target, seed in zip(*map(to_host, (*channels[:2], key)), strict=True):
            # Scale the weights to average 1, or a learner's own penalty would swamp them. If the
            # rows were resampled, that gives back the counts of their draws.
            weights = fixed / fixed.sum() * np.count_nonzero(self._data.weights)
            weights = np.rint(weights) if self._repeats else weights
            members.append(self._fitter.fit(target, weights, self._repeats, int(seed), None))
        predictions = predictions_of(members, self._fitter.X, job.spec.method.leaf_score)
        return self._data.backend.send_all(predictions)._replace(record=members)

    def collect(self, records: list[list[OutsideModel]]) -> OutsideModels:
        return OutsideModels([member for members in records for member in members])


def predictions_of(
    members: list[OutsideModel], X: HostRows, score: LeafScore | None
) -> Predictions:
    """What some outside learners predict for the rows, on the host."""
    outputs = np.concatenate([member.outputs(X, score) for member in members])
    leaf = np.arange(len(outputs))
    return Predictions(leaf.reshape(-1, X.n_rows), outputs, leaf // X.n_rows)


def _are_numbers(labels: NDArray[Any]) -> bool:
    """Whether the labels are 0, 1, 2 and so on."""
    return labels.dtype.kind in "iuf" and np.array_equal(labels, np.arange(len(labels)))


def _has_gaps(seen: NDArray[Any], labels: NDArray[Any]) -> bool:
    """Whether the labels that were seen are numbers that skip some, which many learners refuse."""
    if seen.dtype.kind not in "iuf" or _are_numbers(seen):
        return False
    return len(seen) < len(labels) or int(seen[-1]) - int(seen[0]) >= len(seen)


def _renamed(class_weight: dict[Any, float], names: dict[Any, Any]) -> dict[Any, float]:
    """Rewrite a learner's `class_weight` in terms of the labels that it will be given."""
    if all(label == name for label, name in names.items()):
        return class_weight
    return {names[x]: weight for x, weight in class_weight.items() if names.get(x) is not None}
