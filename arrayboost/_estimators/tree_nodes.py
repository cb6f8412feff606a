"""A fitted tree's nodes, in the form that users read."""

from dataclasses import dataclass

import numpy as np

from .._core.projections import DIRECTION_SCALE, STEPS_PER_SPREAD
from .._fitted.models import Models
from .._fitted.trees import Forest
from .._types import Bools, Floats, Ints


@dataclass(frozen=True)
class Tree:
    """A fitted tree as flat arrays, with an entry for each node. Node 0 is the root.

    A row goes right if `x[feature] >= threshold` or, in an oblique tree, if `x @ direction >=
    threshold`.

    Attributes
    ----------
    children_left : ndarray of int
        The left child, or -1 in a leaf.
    children_right : ndarray of int
        The right child, or -1 in a leaf.
    feature : ndarray of int
        The feature that is split. It is -1 in a leaf, and throughout an oblique tree.
    direction : ndarray of shape (node_count, n_features), or None
        In an oblique tree, each split's coefficients.
    threshold : ndarray of float
        The value from which a row goes right, or NaN in a leaf.
    missing_go_to_left : ndarray of bool
        Whether a row whose feature is missing goes left.
    value : ndarray of shape (node_count, n_classes) or (node_count, 1)
        Each class's share of the node, or the node's mean.
    weight : ndarray of float
        The node's share of the weights that this tree was fitted to.
    share : ndarray of float
        The node's share of the whole model's input weights.
    node_count : int
        The number of nodes.
    n_leaves : int
        The number of leaves.
    max_depth : int
        The most splits between the root and a leaf.

    Examples
    --------
    >>> from arrayboost import DecisionTreeClassifier
    >>> nodes = DecisionTreeClassifier().fit([[1], [2], [4]], [0, 0, 1]).tree_
    >>> nodes.threshold, nodes.n_node_samples
    (array([ 3., nan, nan]), array([3, 2, 1]))
    """

    children_left: Ints
    children_right: Ints
    feature: Ints
    direction: Floats | None
    threshold: Floats
    missing_go_to_left: Bools
    value: Floats
    weight: Floats
    share: Floats
    node_count: int
    n_leaves: int
    max_depth: int
    _statistics: tuple[Ints, Floats] | None = None

    @property
    def n_node_samples(self) -> Ints:
        """The number of rows of positive weight in each node."""
        return self._held("n_node_samples")[0]

    @property
    def impurity(self) -> Floats:
        """Each node's impurity, by the tree's criterion. Entropy is in bits."""
        return self._held("impurity")[1]

    def _held(self, name: str) -> tuple[Ints, Floats]:
        if self._statistics is None:
            raise AttributeError(
                f"This tree comes from an old file, which never held {name}. Fit it again."
            )
        return self._statistics


def tree_of(models: Models) -> Tree:
    """The nodes of a lone learner, with any oblique splits in the features' own units."""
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
