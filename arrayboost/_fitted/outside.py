"""Fitted learners from outside arrayboost, which are asked one at a time on the host."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.metrics import accuracy_score

from .._core.engine import Array
from .._core.feature_matrix import dense
from .._core.learners.learner import LeafScore
from .._data.tables.moving import as_floats
from .._data.tables.sparse_matrices import Sparse
from .._runtime.backends import to_host
from .._runtime.engines import HOST_ENGINE
from .._types import Floats, Ints


def on_host(X: Array) -> Floats:
    """A single table as [row, feature] floats on the host."""
    return as_floats(dense(to_host(X))[0])


class HostRows:
    """A single table, in whichever form a learner asks for."""

    def __init__(self, X: Array) -> None:
        self._X, self.n_rows = to_host(X), int(X.shape[1])

    def get(self, sparse: bool, features: Ints | None, rows: Ints | None = None) -> Any:
        X = self._sparse if sparse and self.may_stay_sparse else self._dense
        X = X if rows is None else X[rows]
        return X if features is None else X[:, features]

    @cached_property
    def may_stay_sparse(self) -> bool:
        """Whether X is sparse with no NaN, which scikit-learn takes only in dense rows."""
        return isinstance(self._X, Sparse) and not np.isnan(self._X.matrix.data).any()

    @cached_property
    def _dense(self) -> Floats:
        return on_host(self._X)

    @cached_property
    def _sparse(self) -> Any:
        matrix = self._X.matrix
        return scipy.sparse.csr_matrix(matrix, dtype=np.result_type(matrix.dtype, np.float32))


class Renumbered:
    """A learner that was fitted to class numbers, and answers with the labels."""

    def __init__(self, learner: Any, labels: NDArray[Any]) -> None:
        self.learner, self._labels = learner, labels
        self.classes_ = self._as_labels(getattr(learner, "classes_", np.arange(len(labels))))

    def __getattr__(self, name: str) -> Any:
        if "learner" not in vars(self) or name.startswith("__"):  # as while it is unpickled
            raise AttributeError(name)
        return getattr(self.learner, name)

    def __repr__(self) -> str:
        return f"<{self.learner!r} for the labels {self._labels}>"

    def predict(self, X: Any) -> Any:
        return self._as_labels(self.learner.predict(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return float(accuracy_score(y, self.predict(X), sample_weight=sample_weight))

    def _as_labels(self, numbers: Any) -> Any:
        return self._labels[_places(np.asarray(numbers), np.arange(len(self._labels)))]


class OutsideModel(NamedTuple):
    """One fitted outside learner, and how it was fitted."""

    learner: Any
    labels: NDArray[Any] | None  # the sorted labels that it may predict; None for regression
    features: Ints | None  # the columns that it was fitted on; None is all
    seen: NDArray[Any] | None = None  # the labels that its rows had; None for regression
    is_renumbered: bool = False  # it was fitted to places in `seen`
    is_sparse: bool = False  # it was fitted to a sparse matrix

    @property
    def labelled(self) -> Any:
        """The learner, predicting the user's labels."""
        if self.seen is None or not self.is_renumbered:
            return self.learner
        return Renumbered(self.learner, self.seen)

    @property
    def saw_every_class(self) -> bool:
        assert self.labels is not None
        assert self.seen is not None
        return len(self.seen) == len(self.labels)

    def outputs(self, X: HostRows, score: LeafScore | None) -> NDArray[Any]:
        """What the learner predicts for each row, as a leaf's `output` would hold it."""
        if score is not None:
            scores: Floats = score(HOST_ENGINE, self.shares(X), np.ones(X.n_rows))
            return scores
        predicted = np.asarray(self.labelled.predict(self.rows(X)))
        if predicted.shape not in ((X.n_rows,), (X.n_rows, 1)):
            raise ValueError(
                f"estimator.predict returned shape {predicted.shape} for {X.n_rows} rows."
            )
        if self.labels is not None:
            return _places(predicted.ravel(), self.labels)
        if not np.isfinite(predicted).all():
            raise ValueError("estimator.predict returned NaN or infinity.")
        return predicted.ravel().astype(np.float64)

    def shares(self, X: HostRows) -> Floats:
        """The [row, class] probabilities, with 0 for the classes that the learner never saw."""
        assert self.labels is not None
        assert self.seen is not None
        shares, seen = np.zeros((X.n_rows, max(len(self.labels), 2))), self.seen
        if len(seen) == 1:
            shares[:, _places(seen, self.labels)] = 1.0
            return shares
        found = np.asarray(self.learner.predict_proba(self.rows(X)))
        seen = seen if found.shape[-1] == len(seen) else self.labels
        shares[:, _places(np.asarray(getattr(self.labelled, "classes_", seen)), self.labels)] = (
            found
        )
        return shares

    def rows(self, X: HostRows) -> Any:
        return X.get(self.is_sparse, self.features)


@dataclass(frozen=True, eq=False)
class OutsideModels:
    """An ensemble's outside learners, which stand where a `Forest` would."""

    members: list[OutsideModel]

    @classmethod
    def concat(cls, several: list["OutsideModels"]) -> "OutsideModels":
        return cls([member for some in several for member in some.members])

    def __len__(self) -> int:
        return len(self.members)

    def select(self, trees: Ints) -> "OutsideModels":
        return OutsideModels([self.members[index] for index in trees])

    def mean_decision(self, X: HostRows) -> Floats:
        """The mean score of the learners that saw every class. The others' mean something else."""
        whole = [x for x in self.members if x.saw_every_class]
        if not whole:
            raise ValueError("decision_function needs a bag with every class. Use predict_proba.")
        if X.n_rows == 0:  # which a learner may refuse
            n_classes = len(np.asarray(whole[0].labels))
            return np.zeros((0, n_classes) if n_classes > 2 else 0)
        total = sum(x.learner.decision_function(x.rows(X)) for x in whole)
        return np.asarray(total, np.float64) / len(whole)


def _places(predicted: NDArray[Any], labels: NDArray[Any]) -> Ints:
    if not (known := np.isin(predicted, labels)).all():
        raise ValueError(
            f"estimator predicted {predicted[~known][0]!r}, which is not a label in y."
        )
    return np.searchsorted(labels, predicted)
