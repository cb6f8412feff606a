"""Random forests: bagged trees that draw features in each node, with soft votes."""

from collections.abc import Collection
from typing import Any

from .._training.spec import Spec
from .._types import Floats
from .bagging import Averager, Bagger
from .base import Classifier
from .trees import DecisionTreeClassifier, DecisionTreeRegressor

_TREE_ARGUMENTS = (
    "criterion max_depth min_samples_split min_samples_leaf min_weight_fraction_leaf max_features "
    "max_leaf_nodes min_impurity_decrease max_bins monotonic_cst"
)


class _RandomForest(Bagger):
    estimator = None

    def _tree_arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _TREE_ARGUMENTS.split()}

    def _spec(self) -> Spec:
        (name,) = self._methods()
        return self._bagging_spec(name, max_features=1.0, bootstrap_features=False)


class RandomForestClassifier(Classifier, _RandomForest):
    """`BaggingClassifier` of `DecisionTreeClassifier`, with `voting="soft"`.

    The arguments and attributes are theirs, with scikit-learn's defaults. `max_features` is the
    trees', and `class_weight` is the bags'.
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

    @property
    def oob_decision_function_(self) -> Floats:
        """Each training row's out-of-bag probabilities, or NaN if it is in every bag."""
        return self._out_of_bag()

    def _default_learner(self) -> Any:
        return DecisionTreeClassifier(**self._tree_arguments())

    def _methods(self) -> Collection[str]:
        return ("soft",)


class RandomForestRegressor(Averager, _RandomForest):
    """`BaggingRegressor` of `DecisionTreeRegressor`. See `RandomForestClassifier`."""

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

    def _default_learner(self) -> Any:
        return DecisionTreeRegressor(**self._tree_arguments())
