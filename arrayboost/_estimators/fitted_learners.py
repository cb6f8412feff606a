"""An ensemble's `estimators_`, built one at a time when they are asked for."""

import copy
from collections.abc import Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from .._core.engine import Array
from .._fitted.models import Fitted, Models
from .._fitted.trees import Forest
from .._runtime.backends import backend_of
from .._runtime.public_calls import answers_where_x_lives
from .labels import as_labels


class FittedLearners(Sequence[Any]):
    """A sequence that makes each of an ensemble's learners an estimator on demand."""

    def __init__(self, fitted: Fitted, template: Any, classes: NDArray[Any] | None) -> None:
        self._fitted, self._template, self._classes = fitted, template, classes

    def __len__(self) -> int:
        return int(self._fitted.models.n_rounds[0])

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self[:],)

    def __repr__(self) -> str:
        return f"<{len(self)} fitted {self._template!r}>"

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> list[Any]: ...
    def __getitem__(self, index: int | slice) -> Any:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[i] for i in chosen]
        n_members = self._fitted.models.n_members
        if n_members == 1 or self._classes is None:
            return self._learner(chosen, self._classes)
        learners = [
            self._learner(chosen * n_members + member, np.arange(2)) for member in range(n_members)
        ]
        return OneAgainstRest(learners, self._classes)

    def _learner(self, index: int, classes: NDArray[Any] | None) -> Any:
        models, schema = self._fitted
        if not isinstance(models.learners, Forest):
            return models.learners.members[index].labelled
        name = "value" if classes is None else "score" if models.method.leaf_score else "label"
        tree, one = models.learners.select(np.array([index])), np.ones(1, np.int64)
        own_classes = np.arange(0 if classes is None else len(classes))[None]
        alone = Models(name, tree, one, own_classes, models.seed, models.n_rows, models.scales)
        return copy.deepcopy(self._template)._adopt(Fitted(alone, schema), classes)


class OneAgainstRest:
    """One round of a booster that has a learner for each of more than two classes.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The booster's classes.
    estimators_ : list
        The learners. Each was fitted to tell its own class, as 1, from the rest, as 0.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from arrayboost import AdaBoostClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> first = AdaBoostClassifier(algorithm="gentle").fit(X, y).estimators_[0]
    >>> [stump.feature_ for stump in first.estimators_]
    [2, 2, 3]
    """

    def __init__(self, estimators: list[Any], classes: NDArray[Any]) -> None:
        self.estimators_, self.classes_ = estimators, classes

    @answers_where_x_lives
    def predict(self, X: Any) -> Any:
        """Predict the class whose learner is surest."""
        shares: list[Array] = [learner.predict_proba(X)[:, 1] for learner in self.estimators_]
        xp = backend_of(shares[0]).xp
        return as_labels(self.classes_, xp.argmax(xp.stack(shares, axis=1), axis=1))
