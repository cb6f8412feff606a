"""Stumps: one threshold on one feature, or on one projection."""

from typing import Any

import numpy as np
from sklearn.utils import Tags

from .._data.parameters import check_integer, check_option
from .._docstrings import shares_docs
from .._fitted.trees import Forest
from .._runtime.backends import to_host
from .._training.spec import BuiltIn
from .._types import Floats
from .base import Classifier
from .learner_base import LearnerEstimator, axis_arguments


class _Stump(Classifier, LearnerEstimator):
    """What axis and oblique stumps have in common."""

    @property
    def threshold_(self) -> float:
        """The value from which a row goes right. It is NaN if the stump does not split."""
        return float(self._tree().threshold[0])

    @property
    def missing_go_to_left_(self) -> bool:
        """Whether a row whose feature is missing goes left."""
        return bool(self._tree().missing_go_to_left[0])

    @property
    def leaf_values_(self) -> Any:
        """The left and the right leaf's label or, in a booster whose leaves hold scores, score."""
        models = self._state().models
        assert isinstance(models.learners, Forest)
        output = models.learners.output
        sides = output[[1, 2] if len(output) > 1 else [0, 0]]
        return (
            sides
            if models.combiner.holds_scores
            else to_host(self.classes_)[sides.astype(np.int64)]
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags

    def _criterion(self) -> str:
        check_option("criterion", self.criterion, ("auto", "error", "gini"))
        return "edge" if self.criterion == "error" else self.criterion


@shares_docs()
class DecisionStump(_Stump):
    """A classifier with one threshold on one feature, found by trying them all.

    Parameters
    ----------
    criterion : {"auto", "error", "gini"}, default="auto"
        What the split minimises. "error" is the weighted misclassification, and "gini" gives
        scikit-learn's tree of depth 1. "auto" is error for two classes, except under Real or Gentle
        AdaBoost, and otherwise Gini.
    max_features : int, float, {"sqrt", "log2"} or None, default=None
        How many features to draw and search. None is all, and a float is a share of them. If most
        of those drawn are constant, it draws again from those that vary.
    max_bins : int or None, default=None
        Split only between this many bins of equal weight. None tries every threshold.
    min_samples_leaf : int or float, default=1
        The fewest rows of positive weight in a leaf. A float is a share of all such rows.
    monotonic_cst : list, dict, Series or None, default=None
        For each column, or by column name: 1 if its effect may only rise, -1 if it may only fall,
        and 0 if it is free. The effect is on the second of two classes, or on a numeric target. NaN
        is always free. A pandas Series goes by name, unless its index only counts from 0.

    Examples
    --------
    >>> from arrayboost import DecisionStump
    >>> stump = DecisionStump().fit([[1], [2], [4], [5]], ["low", "low", "high", "high"])
    >>> stump.feature_, stump.threshold_, stump.leaf_values_.tolist()
    (0, 3.0, ['low', 'high'])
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
        device: Any = None,
    ) -> None:
        self.criterion = criterion
        self.max_features = max_features
        self.max_bins = max_bins
        self.min_samples_leaf = min_samples_leaf
        self.monotonic_cst = monotonic_cst
        self.random_state = random_state
        self.device = device

    @property
    def feature_(self) -> int:
        """The feature that is split, or -1 if there is none."""
        return int(self._tree().feature[0])

    def _built_in(self) -> BuiltIn:
        return BuiltIn(self._criterion(), **axis_arguments(self))


@shares_docs(DecisionStump)
class ObliqueStump(_Stump):
    """A classifier with one threshold on the best of some random projections.

    The features are scaled first, so their units do not matter.

    Parameters
    ----------
    n_directions : int, default=1
        How many directions to draw.

    Examples
    --------
    >>> from arrayboost import ObliqueStump
    >>> X, y = [[0, 1], [2, 3], [1, 0], [3, 2]], ["above", "above", "below", "below"]
    >>> ObliqueStump(n_directions=20, random_state=0).fit(X, y).score(X, y)
    1.0
    """

    def __init__(
        self,
        *,
        n_directions: int = 1,
        criterion: str = "auto",
        random_state: Any = None,
        device: Any = None,
    ) -> None:
        self.n_directions = n_directions
        self.criterion = criterion
        self.random_state = random_state
        self.device = device

    @property
    def direction_(self) -> Floats:
        """The split's coefficients, such that a row goes right if `x @ direction_ >= threshold_`.

        That holds up to the rounding and clipping of scaled features, which `predict` applies.
        """
        direction = self._tree().direction
        assert direction is not None
        of_root: Floats = direction[0]
        return of_root

    def _built_in(self) -> BuiltIn:
        check_integer("n_directions", self.n_directions, 1)
        return BuiltIn(self._criterion(), n_directions=int(self.n_directions))
