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
from .._docstrings import shares_docs
from .._fitted.leaf_readers import TreeReader
from .._runtime.backends import backend_of, to_host
from .._runtime.engines import engine_on
from .._runtime.public_calls import answers_where_x_lives
from .._training.spec import BuiltIn
from .base import Classifier, Regressor
from .learner_base import LearnerEstimator, axis_arguments, count_or_share
from .stumps import DecisionStump
from .tree_nodes import Tree


class _TreeEstimator(LearnerEstimator):
    """What classification and regression trees have in common."""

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
        """The nodes, as a `Tree` of flat arrays."""
        return self._tree()

    @answers_where_x_lives
    def apply(self, X: Any) -> Any:
        """Return the number of each row's leaf in `tree_`, in X's library and on its device."""
        rows = self._rows(X)
        if rows.shape[1] == 0:
            return backend_of(rows).send(np.zeros(0, np.int64))
        reader = self._predictor(rows).reader
        assert isinstance(reader, TreeReader)
        with engine_on(backend_of(rows), None) as engine:
            leaves = partial(reader.leaves, engine, rounds=slice(0, 1))
            return reader.in_tiles(engine, rows, 1, leaves, row_axis=2)[0, 0, :]

    def decision_path(self, X: Any) -> Any:
        """Return a CSR matrix shaped (n_samples, node_count), with 1 where a row passes a node."""
        left, node = self.tree_.children_left, to_host(self.apply(X))
        parent = np.full(len(left), -1)
        parent[left[left >= 0]] = parent[left[left >= 0] + 1] = np.flatnonzero(left >= 0)
        shape, row = (len(node), len(left)), np.arange(len(node))
        steps = [(row, node)]
        while len(node):
            row, node = row[node > 0], parent[node[node > 0]]
            steps.append((row, node))
        row, node = np.hstack(steps)
        return scipy.sparse.csr_matrix((np.ones(len(row), np.int64), (row, node)), shape)

    def get_depth(self) -> int:
        """Return the most splits between the root and a leaf."""
        return self._tree().max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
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


@shares_docs(DecisionStump)
class DecisionTreeClassifier(Classifier, _TreeEstimator):
    """A greedy classification tree. An impure node splits even if no split gains anything.

    Parameters
    ----------
    criterion : {"gini", "error", "entropy", "log_loss"}, default="gini"
        What each split minimises. "error" is the weighted misclassification, which is often the
        best for shallow boosted trees. The last two are the same.
    max_depth : int or None, default=None
        The most splits between the root and a leaf. None is no limit.
    min_samples_split : int or float, default=2
        The fewest rows of positive weight in a node that is split. A float is a share of all such
        rows.
    max_features : int, float, {"sqrt", "log2"} or None, default=None
        How many features each node draws and searches. None is all, and a float is a share of them.
        If most of those drawn are constant there, it draws again from those that vary.
    n_directions : int, default=0
        If it is positive, each node splits on the best of this many random projections.
    max_leaf_nodes : int or None, default=None
        The most leaves. The tree keeps the splits that growing the best leaf first would make.
    min_weight_fraction_leaf : float, default=0.0
        The least share of the weight in a leaf.
    min_impurity_decrease : float, default=0.0
        The least by which a split must lower the whole tree's weighted impurity.
    class_weight : dict, "balanced" or None, default=None
        A factor for the weights that this tree is fitted to, by label. "balanced" goes by the
        counts of rows.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from arrayboost import DecisionTreeClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> tree = DecisionTreeClassifier(max_depth=2).fit(X, y)
    >>> tree.get_n_leaves(), tree.score(X, y)
    (3, 0.96)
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
        device: Any = None,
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
        self.device = device


@shares_docs(DecisionTreeClassifier)
class DecisionTreeRegressor(Regressor, _TreeEstimator):
    """A greedy regression tree, which is accurate at any scale or offset of the target.

    Parameters
    ----------
    criterion : {"squared_error"}, default="squared_error"
        What each split minimises.

    Examples
    --------
    >>> from arrayboost import DecisionTreeRegressor
    >>> tree = DecisionTreeRegressor(max_depth=1).fit([[1], [2], [3], [4]], [1, 3, 11, 13])
    >>> tree.predict([[0], [5]]).round()
    array([ 2., 12.])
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
        device: Any = None,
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
        self.device = device
