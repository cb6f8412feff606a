"""Fitted learners from outside arrayboost, which are asked one at a time on the host."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.cells import dense
from .._core.engine import Array
from .._core.learners.learner import LeafScore
from .._runtime.backends import to_host
from .._runtime.engines import HOST_ENGINE
from .._types import Floats, Ints


def on_host(X: Array) -> Floats:
    """[row, feature] floats, from a single source."""
    rows: Floats = to_host(dense(X))[0]
    return (
        rows
        if rows.dtype in (np.float32, np.float64)
        else rows.astype(np.float32 if rows.itemsize <= 2 else np.float64)
    )


class Outsider(NamedTuple):
    learner: Any
    labels: NDArray[Any] | None  # the sorted labels that it may predict; None for regression
    features: Ints | None  # the columns that it was fitted on; None is all

    def outputs(self, X: Floats, score: LeafScore | None) -> NDArray[Any]:
        """[row] what a leaf's `output` would be."""
        if score is not None:
            scores: Floats = score(HOST_ENGINE, self.shares(X), np.ones(len(X)))
            return scores
        predicted = np.asarray(self.learner.predict(self._columns(X)))
        if predicted.shape not in ((len(X),), (len(X), 1)):
            raise ValueError(
                f"estimator.predict returned shape {predicted.shape} for {len(X)} rows."
            )
        if self.labels is not None:
            return self._numbers(predicted.ravel())
        if not np.isfinite(predicted).all():
            raise ValueError("estimator.predict returned NaN or infinity.")
        return predicted.ravel().astype(np.float64)

    def shares(self, X: Floats) -> Floats:
        """[row, class] probabilities, with a column for classes that the learner never saw."""
        assert self.labels is not None
        shares = np.zeros((len(X), max(len(self.labels), 2)))
        seen = np.asarray(getattr(self.learner, "classes_", self.labels))
        shares[:, self._numbers(seen)] = self.learner.predict_proba(self._columns(X))
        return shares

    def _columns(self, X: Floats) -> Floats:
        return X if self.features is None else X[:, self.features]

    def _numbers(self, labels: NDArray[Any]) -> Ints:
        assert self.labels is not None
        known = np.isin(labels, self.labels)
        if not known.all():
            raise ValueError(
                f"estimator predicted {labels[~known][0]!r}, which is not a label in y."
            )
        return np.searchsorted(self.labels, labels)


@dataclass(frozen=True, eq=False)
class Outsiders:
    """Stands where a `Forest` would."""

    members: list[Outsider]

    @classmethod
    def concat(cls, several: list["Outsiders"]) -> "Outsiders":
        return cls([member for some in several for member in some.members])

    def __len__(self) -> int:
        return len(self.members)

    def select(self, trees: Ints) -> "Outsiders":
        return Outsiders([self.members[index] for index in trees])
