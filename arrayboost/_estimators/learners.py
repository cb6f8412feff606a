"""The weak learners, which are estimators in their own right too."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.base import is_classifier
from sklearn.utils import Tags

from .._core.projections import DIRECTION_SCALE, STEPS_PER_SPREAD
from .._data.parameters import (
    ParameterError,
    check_count_or_share,
    check_integer,
    check_number,
    check_option,
    check_seed,
    checked_class_weight,
    is_integer,
)
from .._data.signs import checked_signs
from .._fitted.combiners import LoneScore
from .._fitted.readers import TreeReader
from .._fitted.trees import Forest
from .._runtime.backends import backend_of, to_host, usual_errors, where_x_lives
from .._runtime.engines import engine_on
from .._training.spec import BuiltIn, Spec
from .._types import Bools, Floats, Ints
from .base import Classifier, Estimator, Regressor


@dataclass(frozen=True)
class Tree:
    """A fitted tree as flat arrays, with an entry a node. Node 0 is the root.

    A row goes right if `x[feature] >= threshold`, or if oblique `x @ direction >= threshold`.
    """

    children_left: Ints  #: -1 in a leaf
    children_right: Ints  #: -1 in a leaf
    feature: Ints  #: -1 in a leaf, and throughout an oblique tree
    direction: Floats | None  #: (node_count, n_features) in an oblique tree
    threshold: Floats  #: NaN in a leaf
    missing_go_to_left: Bools
    value: Floats  #: (node_count, n_classes) class shares, or (node_count, 1) means
    weight: Floats  #: the node's share of the weights that this tree was fitted to
    share: Floats  #: the node's share of the whole model's input weights
    node_count: int
    n_leaves: int
    max_depth: int
    _statistics: tuple[Ints, Floats] | None = None

    @property
    def n_node_samples(self) -> Ints:
        """The node's rows of positive weight."""
        return self._held("n_node_samples")[0]

    @property
    def impurity(self) -> Floats:
        """By the tree's criterion. Entropy is in bits."""
        return self._held("impurity")[1]

    def _held(self, name: str) -> tuple[Ints, Floats]:
        if self._statistics is None:
            raise AttributeError(
                f"This tree was saved in format 1, which never held {name}. Fit it again."
            )
        return self._statistics


class Learner(Estimator):
    criterion: str

    def _methods(self) -> Collection[str]:
        return ("label", "score") if is_classifier(self) else ("value",)

    def _spec(self) -> Spec:
        check_seed(self.random_state)
        return Spec(
            "label" if is_classifier(self) else "value", self._built_in(), self.random_state
        )

    def _built_in(self) -> BuiltIn:
        raise NotImplementedError

    @usual_errors
    def _tree(self) -> Tree:
        models = self._state().models
        forest = models.learners
        assert isinstance(forest, Forest)
        is_leaf, direction, threshold = forest.left < 0, None, forest.threshold
        if models.scales is not None:  # undo the scaling of the features
            centre, half_spread = (x[0] for x in models.scales)
            direction = forest.direction / DIRECTION_SCALE * 0.5 / half_spread
            threshold = threshold / (DIRECTION_SCALE * STEPS_PER_SPREAD) + direction @ centre
        return Tree(
            children_left=forest.left.copy(),
            children_right=np.where(is_leaf, -1, forest.left + 1),
            feature=forest.feature.copy(),
            direction=direction,
            threshold=threshold.copy(),
            missing_go_to_left=~forest.missing_right,
            value=forest.value[:, : max(models.n_classes, 1)].copy(),
            weight=forest.weight.copy(),
            share=forest.share.copy(),
            node_count=len(is_leaf),
            n_leaves=int(is_leaf.sum()),
            max_depth=forest.depth,
            _statistics=(forest.n_samples.copy(), forest.impurity.copy())
            if forest.n_samples[0]
            else None,
        )


class _Stump(Classifier, Learner):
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
        return BuiltIn(self._criterion(), **_search(self))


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


class _Tree(Learner):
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
        search = _search(self)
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
            _rows(self.min_samples_split),
            n_directions=int(self.n_directions),
            max_leaf_nodes=n_leaves,
            min_weight_fraction_leaf=float(self.min_weight_fraction_leaf),
            min_impurity_decrease=float(self.min_impurity_decrease),
            class_weight=checked_class_weight(getattr(self, "class_weight", None)),
            **search,
        )


class DecisionTreeClassifier(Classifier, _Tree):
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


class DecisionTreeRegressor(Regressor, _Tree):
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


LEARNERS = (DecisionStump, ObliqueStump, DecisionTreeClassifier, DecisionTreeRegressor)


def is_built_in(learner: Any) -> bool:
    """A subclass may fit or predict in its own way, so it counts as an outsider."""
    return type(learner) in LEARNERS


def _search(learner: DecisionStump | _Tree) -> dict[str, Any]:
    check_count_or_share("max_features", learner.max_features, others=("sqrt", "log2", None))
    check_integer("max_bins", learner.max_bins, 2, optional=True)
    check_count_or_share("min_samples_leaf", learner.min_samples_leaf)
    return {
        "max_features": learner.max_features,
        "max_bins": learner.max_bins and int(learner.max_bins),
        "min_samples_leaf": _rows(learner.min_samples_leaf),
        "monotonic_cst": checked_signs(learner.monotonic_cst),
    }


def _rows(least: int | float) -> int | float:
    return min(int(least), 2**40) if is_integer(least) else float(least)
