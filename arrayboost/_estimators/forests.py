"""Random forests: bagged trees that draw features in each node, with soft votes."""

from collections.abc import Collection
from typing import Any

from .._docstrings import shares_docs
from .._training.spec import Spec
from .._types import Floats
from .bagging import Averager, Bagger, BaggingClassifier
from .base import Classifier
from .trees import DecisionTreeClassifier, DecisionTreeRegressor

_TREE_ARGUMENTS = (
    "criterion max_depth min_samples_split min_samples_leaf min_weight_fraction_leaf max_features "
    "max_leaf_nodes min_impurity_decrease max_bins monotonic_cst"
)


class _RandomForest(Bagger):
    """Bags whose trees take their arguments from the forest."""

    estimator = None

    def _tree_arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _TREE_ARGUMENTS.split()}

    def _spec(self) -> Spec:
        (name,) = self._methods()
        return self._bagging_spec(name, max_features=1.0, bootstrap_features=False)


@shares_docs(BaggingClassifier, DecisionTreeClassifier)
class RandomForestClassifier(Classifier, _RandomForest):
    """A random forest: bagged trees that draw features in each node, with soft votes.

    It has scikit-learn's names and defaults.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    max_features : int, float, {"sqrt", "log2"} or None, default="sqrt"
        How many features each node draws and searches. None is all, and a float is a share of them.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from arrayboost import RandomForestClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> forest = RandomForestClassifier(random_state=0).fit(X, y)
    >>> forest.feature_importances_.round(1)
    array([0.1, 0. , 0.5, 0.4])
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        max_bins: int | None = None,
        bootstrap: bool = True,
        oob_score: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: dict[Any, float] | str | None = None,
        max_samples: int | float | None = None,
        monotonic_cst: Any = None,
        device: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.max_bins = max_bins
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.warm_start = warm_start
        self.class_weight = class_weight
        self.max_samples = max_samples
        self.monotonic_cst = monotonic_cst
        self.device = device

    @property
    def oob_decision_function_(self) -> Floats:
        """Each training row's out-of-bag probabilities, or NaN if it is in every bag."""
        return self._out_of_bag()

    def _default_learner(self) -> Any:
        return DecisionTreeClassifier(**self._tree_arguments())

    def _methods(self) -> Collection[str]:
        return ("soft",)


@shares_docs(BaggingClassifier, DecisionTreeRegressor)
class RandomForestRegressor(Averager, _RandomForest):
    """A random forest for regression, which predicts the mean of bagged trees.

    It has scikit-learn's names and defaults.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    max_features : int, float, {"sqrt", "log2"} or None, default=1.0
        How many features each node draws and searches. None is all, and a float is a share of them.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from arrayboost import RandomForestRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> forest = RandomForestRegressor(min_samples_leaf=5, oob_score=True, random_state=0)
    >>> round(forest.fit(X, y).oob_score_, 2)
    0.43
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        max_bins: int | None = None,
        bootstrap: bool = True,
        oob_score: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        max_samples: int | float | None = None,
        monotonic_cst: Any = None,
        device: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.max_bins = max_bins
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.warm_start = warm_start
        self.max_samples = max_samples
        self.monotonic_cst = monotonic_cst
        self.device = device

    def _default_learner(self) -> Any:
        return DecisionTreeRegressor(**self._tree_arguments())
