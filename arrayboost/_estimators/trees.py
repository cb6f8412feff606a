"""Decision trees for classification and for regression."""

import math
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse

from .._data.parameters import (
    ParameterError,
    check_count_or_share,
    check_integer,
    check_number,
    check_option,
    checked_class_weight,
)
from .._fitted.leaf_readers import TreeReader
from .._runtime.backends import backend_of, to_host, where_x_lives
from .._runtime.engines import engine_on
from .._training.spec import BuiltIn
from .base import Classifier, Regressor
from .learner_base import LearnerEstimator, axis_arguments, count_or_share
from .tree_nodes import Tree


class _TreeEstimator(LearnerEstimator):
    _CRITERIA: tuple[str, ...]

    max_depth: int | None
    min_samples_split: int | float
    min_samples_leaf: int | float
    max_features: int | float | str | None
    n_directions: int
    max_bins: int | None
    max_leaf_nodes: int | None
    min_weight_fraction_leaf: float
    min_impurity_decrease: float
    monotonic_cst: Any

    @property
    def tree_(self) -> Tree:
        return self._tree()

    @where_x_lives
    def apply(self, X: Any) -> Any:
        """The number of each row's leaf in `tree_`, in X's library and on its device."""
        rows = self._rows(X)
        reader = self._predictor(rows).reader
        assert isinstance(reader, TreeReader)
        with engine_on(backend_of(rows), None) as engine:
            leaves = partial(reader.leaves, engine, rounds=slice(0, 1))
            return reader.in_tiles(engine, rows, 1, leaves, row_axis=2)[0, 0, :]

    def decision_path(self, X: Any) -> Any:
        """A CSR matrix of shape (n_samples, node_count), with 1 for each node that a row passes."""
        left, node = self.tree_.children_left, to_host(self.apply(X))
        parent = np.full(len(left), -1)
        parent[left[left >= 0]] = parent[left[left >= 0] + 1] = np.flatnonzero(left >= 0)
        shape, row, steps = (len(node), len(left)), np.arange(len(node)), []
        while len(node):
            steps.append((row, node))
            row, node = row[node > 0], parent[node[node > 0]]
        row, node = np.hstack(steps)
        return scipy.sparse.csr_matrix((np.ones(len(row), np.int64), (row, node)), shape)

    def get_depth(self) -> int:
        return self._tree().max_depth

    def get_n_leaves(self) -> int:
        return self._tree().n_leaves

    def _built_in(self) -> BuiltIn:
        check_option("criterion", self.criterion, self._CRITERIA)
        check_integer("max_depth", self.max_depth, 1, optional=True)
        check_count_or_share("min_samples_split", self.min_samples_split, 2)
        check_integer("n_directions", self.n_directions, 0)
        search = axis_arguments(self)
        of_axes = self.max_features, self.max_bins, self.monotonic_cst
        if self.n_directions and any(value is not None for value in of_axes):
            raise ParameterError(
                "max_features, max_bins and monotonic_cst apply to axis splits, "
                "so with n_directions they must be None."
            )
        check_integer("max_leaf_nodes", self.max_leaf_nodes, 2, optional=True)
        check_number("min_weight_fraction_leaf", self.min_weight_fraction_leaf, 0, 0.5)
        check_number("min_impurity_decrease", self.min_impurity_decrease, 0, math.inf)
        n_leaves = self.max_leaf_nodes and int(self.max_leaf_nodes)
        depth = min(
            map(int, filter(None, [self.max_depth, n_leaves and n_leaves - 1])), default=None
        )
        return BuiltIn(
            self.criterion,
            depth,
            count_or_share(self.min_samples_split),
            n_directions=int(self.n_directions),
            max_leaf_nodes=n_leaves,
            min_weight_fraction_leaf=float(self.min_weight_fraction_leaf),
            min_impurity_decrease=float(self.min_impurity_decrease),
            class_weight=checked_class_weight(getattr(self, "class_weight", None)),
            **search,
        )


class DecisionTreeClassifier(Classifier, _TreeEstimator):
    """A greedy classification tree. An impure node splits even if no split gains anything.

    Parameters
    ----------
    criterion : {"gini", "error", "entropy", "log_loss"}, default="gini"
        "error" is the weighted misclassification, often the better one for shallow boosted trees.
        The last two are the same.
    max_depth : int or None, default=None
    min_samples_split, min_samples_leaf : int or float, default=2 and 1
        The fewest rows of positive weight in a node that is split, and in a leaf. A float is a
        share of all such rows.
    max_features : int, float, {"sqrt", "log2"} or None, default=None
        How many features each node draws and searches. If most of them are constant there, it
        draws again from those that vary.
    n_directions : int, default=0
        If positive, each node splits on the best of this many random projections.
    max_bins : int or None, default=None
        Cut only between this many bins of equal weight. None tries every threshold.
    max_leaf_nodes : int or None, default=None
        Keep the splits that lower the impurity most, taking the best leaf first.
    min_weight_fraction_leaf : float, default=0.0
        The least share of the weight in a leaf.
    min_impurity_decrease : float, default=0.0
        The least that a split must lower the whole tree's weighted impurity.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the weights that this tree is fitted to. "balanced" goes by the counts of rows.
    monotonic_cst : list, dict or None, default=None
        As for `DecisionStump`.
    random_state : int, RandomState, Generator or None, default=None

    Attributes
    ----------
    tree_ : a record of flat arrays
    """

    _CRITERIA = ("gini", "error", "entropy", "log_loss")

    def __init__(
        self,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        max_features: int | float | str | None = None,
        n_directions: int = 0,
        max_bins: int | None = None,
        max_leaf_nodes: int | None = None,
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        class_weight: dict[Any, float] | str | None = None,
        monotonic_cst: Any = None,
        random_state: Any = None,
    ) -> None:
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.n_directions = n_directions
        self.max_bins = max_bins
        self.max_leaf_nodes = max_leaf_nodes
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.min_impurity_decrease = min_impurity_decrease
        self.monotonic_cst = monotonic_cst
        self.class_weight = class_weight
        self.random_state = random_state


class DecisionTreeRegressor(Regressor, _TreeEstimator):
    """A greedy regression tree, right at any scale or offset of the target.

    `criterion` is "squared_error". The other arguments are those of `DecisionTreeClassifier`,
    but for `class_weight`.
    """

    _CRITERIA = ("squared_error",)

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        max_features: int | float | str | None = None,
        n_directions: int = 0,
        max_bins: int | None = None,
        max_leaf_nodes: int | None = None,
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        monotonic_cst: Any = None,
        random_state: Any = None,
    ) -> None:
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.n_directions = n_directions
        self.max_bins = max_bins
        self.max_leaf_nodes = max_leaf_nodes
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.min_impurity_decrease = min_impurity_decrease
        self.monotonic_cst = monotonic_cst
        self.random_state = random_state
