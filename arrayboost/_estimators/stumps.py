"""Stumps: one threshold on one feature, or on one projection."""

from typing import Any

import numpy as np
from sklearn.utils import Tags

from .._data.parameters import (
    check_integer,
    check_option,
)
from .._fitted.combiners import LoneScore
from .._fitted.trees import Forest
from .._training.spec import BuiltIn
from .._types import Floats
from .base import Classifier
from .learner_base import LearnerEstimator, axis_arguments


class _Stump(Classifier, LearnerEstimator):
    @property
    def threshold_(self) -> float:
        """A row goes right from this value up. NaN if the stump does not split."""
        return float(self._tree().threshold[0])

    @property
    def missing_go_to_left_(self) -> bool:
        return bool(self._tree().missing_go_to_left[0])

    @property
    def leaf_values_(self) -> Any:
        """The left and right label or, inside a booster whose leaves hold scores, score."""
        models = self._state().models
        assert isinstance(models.learners, Forest)
        output = models.learners.output
        sides = output[[1, 2] if len(output) > 1 else [0, 0]]
        return (
            sides
            if isinstance(models.combiner, LoneScore)
            else self.classes_[sides.astype(np.int64)]
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags

    def _criterion(self) -> str:
        check_option("criterion", self.criterion, ("auto", "error", "gini"))
        return "edge" if self.criterion == "error" else self.criterion


class DecisionStump(_Stump):
    """One threshold on one feature, found by trying them all.

    Parameters
    ----------
    criterion : {"auto", "error", "gini"}, default="auto"
        "error" is the weighted misclassification, and "gini" gives scikit-learn's tree of depth 1.
        "auto" is error for two classes, except under Real or Gentle AdaBoost, and otherwise Gini.
    max_features : int, float, {"sqrt", "log2"} or None, default=None
        How many features to draw and search. If most of them are constant, it draws again from
        those that vary. 1 is the random-axis stump.
    max_bins : int or None, default=None
        Cut only between this many bins of equal weight. None tries every threshold.
    min_samples_leaf : int or float, default=1
        The fewest rows of positive weight on a side. A float is a share of all such rows.
    monotonic_cst : list, dict or None, default=None
        For each column, or by column name: 1 if its effect may only rise, -1 if it may only fall,
        and 0 if it is free. The effect is on the second class. NaN is always free.
    random_state : int, RandomState, Generator or None, default=None

    Attributes
    ----------
    feature_, threshold_, leaf_values_, missing_go_to_left_
    """

    def __init__(
        self,
        *,
        criterion: str = "auto",
        max_features: int | float | str | None = None,
        max_bins: int | None = None,
        min_samples_leaf: int | float = 1,
        monotonic_cst: Any = None,
        random_state: Any = None,
    ) -> None:
        self.criterion = criterion
        self.max_features = max_features
        self.max_bins = max_bins
        self.min_samples_leaf = min_samples_leaf
        self.monotonic_cst = monotonic_cst
        self.random_state = random_state

    @property
    def feature_(self) -> int:
        """The feature that is split, or -1 if there is none."""
        return int(self._tree().feature[0])

    def _built_in(self) -> BuiltIn:
        return BuiltIn(self._criterion(), **axis_arguments(self))


class ObliqueStump(_Stump):
    """One threshold on the best of some random projections. The features' units do not matter.

    Parameters
    ----------
    n_directions : int, default=1
        How many directions to draw.
    criterion : {"auto", "error", "gini"}, default="auto"
        As for `DecisionStump`.
    random_state : int, RandomState, Generator or None, default=None

    Attributes
    ----------
    direction_, threshold_, leaf_values_
    """

    def __init__(
        self, *, n_directions: int = 1, criterion: str = "auto", random_state: Any = None
    ) -> None:
        self.n_directions = n_directions
        self.criterion = criterion
        self.random_state = random_state

    @property
    def direction_(self) -> Floats:
        """In the features' own units: a row goes right if `x @ direction_ >= threshold_`.

        That is true up to the rounding and clipping of scaled features, which `predict` applies.
        """
        direction = self._tree().direction
        assert direction is not None
        of_root: Floats = direction[0]
        return of_root

    def _built_in(self) -> BuiltIn:
        check_integer("n_directions", self.n_directions, 1)
        return BuiltIn(self._criterion(), n_directions=int(self.n_directions))
