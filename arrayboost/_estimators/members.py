"""An ensemble's `estimators_`, built one at a time when they are asked for."""

import copy
from collections.abc import Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from .._core.engine import Array
from .._fitted.ensembles import FINISHED, Ensembles, Rounds, Rule
from .._fitted.forest import Forest
from .._runtime.backends import backend_of, where_x_lives
from .fitting import Fitted
from .responses import as_labels


class Members(Sequence[Any]):
    def __init__(self, fitted: Fitted, template: Any, classes: NDArray[Any] | None) -> None:
        self._fitted, self._template, self._classes = fitted, template, classes

    def __len__(self) -> int:
        return len(self._fitted.ensembles.rounds.vote)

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
        n_lanes = self._fitted.ensembles.n_lanes
        if n_lanes == 1 or self._classes is None:
            return self._learner(chosen, self._classes)
        learners = [self._learner(chosen * n_lanes + lane, np.arange(2)) for lane in range(n_lanes)]
        return OneAgainstRest(learners, self._classes)

    def _learner(self, index: int, classes: NDArray[Any] | None) -> Any:
        ensembles, schema = self._fitted
        if not isinstance(ensembles.learners, Forest):
            return ensembles.learners.members[index].learner
        rule: Rule = "score" if ensembles.rule in ("real", "gentle") else "label"
        nothing = np.empty((1, 0))
        models = ensembles.models._replace(
            n_rounds=np.ones(1, np.int64),
            classes=np.arange(0 if classes is None else len(classes))[None],
            stop=np.array([FINISHED]),
            validation=nothing,
            bag_weights=nothing,
            oob=nothing[..., None],
        )
        tree = ensembles.learners.select(np.array([index]))
        alone = Ensembles("value" if classes is None else rule, tree, Rounds.unweighted(1), models)
        return copy.deepcopy(self._template)._adopt(Fitted(alone, schema), classes)


class OneAgainstRest:
    """One round of Real or Gentle AdaBoost on many classes.

    `estimators_[k]` was fitted to tell `classes_[k]`, as 1, from the rest, as 0.
    """

    def __init__(self, estimators: list[Any], classes: NDArray[Any]) -> None:
        self.estimators_, self.classes_ = estimators, classes

    @where_x_lives
    def predict(self, X: Any) -> Any:
        """The class whose learner is surest."""
        shares: list[Array] = [learner.predict_proba(X)[:, 1] for learner in self.estimators_]
        xp = backend_of(shares[0]).xp
        return as_labels(self.classes_, xp.argmax(xp.stack(shares, axis=1), axis=1))
