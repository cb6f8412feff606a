"""An additive model's trees, with the output that each node leads a training row to expect."""

import numpy as np

from .._fitted.combiners import Median
from .._fitted.fixed_point import node_worth
from .._fitted.models import Models
from .._fitted.trees import Forest
from .._types import Floats


def additive_forest(models: Models, what: str) -> Forest:
    if not isinstance(models.learners, Forest):
        raise ValueError(
            f"{what} needs arrayboost's own learners: an outside learner's insides are unknown."
        )
    if isinstance(models.combiner, Median):
        raise ValueError(
            f"{what} needs an additive model, and AdaBoostRegressor predicts a weighted median, "
            "which is not a sum over its learners. Use algorithm='least_squares', or "
            "permutation_importance."
        )
    return models.learners


def origin_of(models: Models) -> Floats:
    """What a single model's learners are added to, as [output] or [1]."""
    return np.zeros(1) if models.origin is None else np.array(models.origin.base[0])


def expectations(models: Models, forest: Forest) -> Floats:
    """What each leaf adds to the output, and the weighted mean of that above, as [node, output]."""
    expected, point_value = node_worth(models, forest)
    if models.rounds is not None and not models.combiner.in_target_units:
        expected = np.rint(expected / point_value) * point_value  # as prediction rounds them
    elif models.rounds is None:
        expected = (
            expected[:, : max(models.n_classes, 1)] / models.n_rounds[models.model_of_node, None]
        )
    if models.n_members > 1:
        expected = expected * np.eye(models.n_members)[forest.tree % models.n_members]
    for parents, left in reversed(list(forest.generations())):
        on_left = (forest.share[left] / forest.share[parents])[:, None]
        expected[parents] = on_left * expected[left] + (1 - on_left) * expected[left + 1]
    return expected
