"""A fitted tree's nodes, in the form that users read."""

from dataclasses import dataclass

import numpy as np

from .._core.projections import DIRECTION_SCALE, STEPS_PER_SPREAD
from .._fitted.models import Models
from .._fitted.trees import Forest
from .._types import Bools, Floats, Ints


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
