"""An additive model's trees, with the output that each node leads a training row to expect."""

import numpy as np

from .._fitted.ensembles import Ensembles
from .._fitted.forest import Forest
from .._fitted.points import node_worth
from .._types import Floats


def additive_forest(ensembles: Ensembles, what: str) -> Forest:
    if not isinstance(ensembles.learners, Forest):
        raise ValueError(
            f"{what} needs arrayboost's own learners: an outside learner's insides are unknown."
        )
    if ensembles.rule == "median":
        raise ValueError(
            f"{what} needs an additive model, and AdaBoostRegressor predicts a weighted median, "
            "which is "
            "not a sum over its learners. Use permutation_importance, or BaggingRegressor."
        )
    return ensembles.learners


def expectations(ensembles: Ensembles, forest: Forest) -> Floats:
    """[node, output]: what a leaf adds to the output; above, the mean by input weight."""
    expected, point_value = node_worth(ensembles, forest)
    if ensembles.rule in ("discrete", "real", "gentle"):  # rounded as prediction rounds them
        expected = np.rint(expected / point_value[:, None]) * point_value[:, None]
    else:
        expected = expected[:, : max(ensembles.n_classes, 1)] / len(forest)
    if ensembles.n_lanes > 1:
        expected = expected * np.eye(ensembles.n_lanes)[forest.tree % ensembles.n_lanes]
    for parents, left in reversed(list(forest.generations())):
        on_left = (forest.share[left] / forest.share[parents])[:, None]
        expected[parents] = on_left * expected[left] + (1 - on_left) * expected[left + 1]
    return expected
