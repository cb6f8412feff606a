"""What boosting and bagging share: the weak learner, warm starts and class weights."""

import sys
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import Tags, get_tags

from .._core.learner import Settings
from .._data.parameters import (
    MOST_ESTIMATORS,
    check_flag,
    check_integer,
    check_number,
    check_verbose,
    is_integer,
)
from .._fitted.ensembles import Rule, lanes_for, leaf_output
from .._training.job import Job
from .._training.outside import Outside
from .._warnings import warn
from .base import Estimator
from .fitting import Fitted
from .learners import is_built_in
from .members import Members

_BYTES_PER_NODE = 150  # with the copies that are made while a model is put together


class Ensemble(Estimator):
    estimator: Any
    n_estimators: int
    warm_start: bool
    n_jobs: int | None
    verbose: int

    @property
    def estimators_(self) -> Sequence[Any]:
        """The fitted learners, each of which predicts the original labels."""
        return Members(self._state(), self.estimator_, getattr(self, "classes_", None))

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn. `estimator__...` with no `estimator` sets the default learner."""
        if (
            any(name.startswith("estimator__") for name in params)
            and params.get("estimator", self.estimator) is None
        ):
            params["estimator"] = self._default_learner()
        super().set_params(**params)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            tags.input_tags.allow_nan = get_tags(self.estimator).input_tags.allow_nan
        return tags

    def _default_learner(self) -> Any:
        raise NotImplementedError

    def _rule(self) -> Rule:
        raise NotImplementedError

    def _learner(self) -> Any:
        return self._default_learner() if self.estimator is None else self.estimator

    def _check_params(self) -> None:
        super()._check_params()
        self._rule()
        check_integer("n_estimators", self.n_estimators, 1, MOST_ESTIMATORS)
        check_flag("warm_start", self.warm_start)
        check_verbose(self.verbose)
        if self.n_jobs is not None and (not is_integer(self.n_jobs) or self.n_jobs == 0):
            raise ValueError(
                f"n_jobs must be None or an integer other than 0, not {self.n_jobs!r}."
            )
        self._check_class_weight(self._setting("class_weight"))
        self._check_learner(self._learner())

    @staticmethod
    def _check_class_weight(class_weight: Any) -> None:
        if isinstance(class_weight, dict):
            for label, weight in class_weight.items():
                check_number(f"class_weight[{label!r}]", weight, 0, sys.float_info.max)
        elif class_weight is not None and not (
            isinstance(class_weight, str) and class_weight == "balanced"
        ):
            raise ValueError(
                f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}."
            )

    def _check_learner(self, learner: Any) -> None:
        name = type(learner).__name__
        if isinstance(learner, type) or not (
            hasattr(learner, "fit") and hasattr(learner, "predict")
        ):
            raise TypeError(f"estimator must be an object with fit and predict, not {learner!r}.")
        wrong_kind = is_regressor if is_classifier(self) else is_classifier
        if hasattr(learner, "__sklearn_tags__") and wrong_kind(learner):
            kind = "classifier" if is_classifier(self) else "regressor"
            raise TypeError(f"estimator must be a {kind}, and {name} is not.")
        if is_built_in(learner):
            learner._check_params()
        elif self._rule() in ("real", "gentle", "soft") and not hasattr(learner, "predict_proba"):
            raise TypeError(
                f"estimator needs predict_proba for {self._rule()!r}, and {name} has none."
            )

    def _learner_settings(self, job: Job, n_features: int) -> Settings | Outside:
        learner, rule = self._learner(), self._rule()
        if is_built_in(learner):
            n_classes = 2 if lanes_for(rule, job.n_classes) > 1 else job.n_classes
            settings: Settings = learner._settings(n_classes, n_features, leaf_output(rule))
            return settings
        if type(learner) in (DecisionTreeClassifier, DecisionTreeRegressor):
            _point_to_own_tree(type(learner).__name__)
        return Outside(learner, leaf_output(rule))

    def _bytes_per_round(self, n_rows: int, n_features: int, n_classes: int) -> int:
        learner = self._learner()
        if not is_built_in(learner) or self._setting("n_iter_no_change") is not None:
            return 0
        lanes, depth = lanes_for(self._rule(), n_classes), getattr(learner, "max_depth", 1)
        least_leaf = getattr(learner, "min_samples_leaf", 1)
        # A classification tree stops at pure leaves, so the count for a deep one is a low guess.
        n_leaves = n_rows // (16 if n_classes else 2) // least_leaf if is_integer(least_leaf) else 2
        n_nodes = max(2 * min(n_leaves, 2 ** min(depth or 62, 62)) - 1, 3)
        oblique = n_features if getattr(learner, "n_directions", 0) else 0
        return int(lanes * n_nodes * (_BYTES_PER_NODE + 16 * n_classes // lanes + 4 * oblique))

    def _prior(self) -> Self | None:
        prior = super()._prior()
        if prior is None:
            return None
        ensembles, learner = self._fitted.ensembles, self._learner()
        if self.n_estimators < len(ensembles.rounds.vote):
            raise ValueError(
                f"With warm_start, n_estimators={self.n_estimators} must be at least the "
                f"{len(ensembles.rounds.vote)} that are fitted."
            )
        same_form = type(learner) is type(self.estimator_) and (
            not is_built_in(learner)
            or bool(getattr(learner, "n_directions", 0)) == (ensembles.scales is not None)
        )
        if ensembles.rule != self._rule() or not same_form:
            raise ValueError(
                "With warm_start, the algorithm, the voting and the kind of estimator cannot "
                "change."
            )
        return prior

    def _adopt(self, fitted: Fitted, labels: NDArray[Any] | None) -> Self:
        self.estimator_ = clone(self._learner(), safe=False)
        return super()._adopt(fitted, labels)


def which(faulty: Any, names: NDArray[np.int64] | None) -> str:
    """The start of a warning about some models of a batch, or about a single one."""
    if names is None:
        return ""
    listed = ", ".join(map(str, names[faulty][:5]))
    more = f" and {faulty.sum() - 5} more" * int(faulty.sum() > 5)
    return f"In model {listed}{more} of the batch: "


_POINTED: set[str] = set()


def _point_to_own_tree(name: str) -> None:
    if name not in _POINTED:
        _POINTED.add(name)
        warn(
            f"scikit-learn's {name} is fitted one at a time on the CPU. "
            f"arrayboost.{name} is the fast path."
        )
