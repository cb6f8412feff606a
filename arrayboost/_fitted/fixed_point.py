"""What a point is worth in each model, and the points of its nodes."""

from typing import Any

import numpy as np

from .._types import Floats, Ints
from .combiners import LIMB, to_points
from .models import Models
from .trees import Forest

_VOTE_BITS = 36


def point_values(models: Models) -> Floats:
    """What one point is worth in each model's output, before any division by its bags.

    A booster's follows from its learning rate and any unit, so it is the same at every stage.
    """
    learners = models.learners
    if models.combiner.in_target_units and not isinstance(learners, Forest):
        return np.ones(len(models))
    if models.rounds is not None:
        rate = models.by_model(models.rounds.rate, 0.0).max(axis=1)
        if models.combiner.in_target_units and models.origin is not None:
            return _power_of_two_below(
                np.maximum(rate * models.origin.unit[:, 0] * 2.0**-_VOTE_BITS, 2.0**-1022)
            )
        # However small the rate, a perfect learner's vote of 1 must fit.
        return _power_of_two_below(np.maximum(rate, 2.0**-16)) * 2.0**-_VOTE_BITS
    if models.bags is not None and models.n_classes:
        return np.full(len(models), 1 / LIMB)
    if models.bags is not None and isinstance(learners, Forest):
        by_tree = np.maximum.reduceat(np.abs(learners.output), learners.root)
        largest = models.by_model(by_tree, 0.0).max(axis=1)
        return _power_of_two_below(np.maximum(largest, 2.0**-1022)) / LIMB
    return np.ones(len(models))


def node_worth(models: Models, forest: Forest) -> tuple[Floats, Floats]:
    """The combiner's [node, output] `worth` of each node, and the [node, 1] value of its points."""
    round_of_node = forest.tree // models.n_members
    vote = models.votes[round_of_node]
    worth = models.combiner.worth(models.n_classes, forest.output, forest.value, vote)
    return worth, point_values(models)[models.model_of_round][round_of_node, None]


def node_points(models: Models, forest: Forest) -> Any:
    """Each node's [node, output] points. What is not added up stays a float."""
    worth, point_value = node_worth(models, forest)
    return models.combiner.points(worth, point_value, forest.output)


def vote_points(models: Models) -> Ints:
    """The [model, round] votes of a weighted median. The first learner answers if none has any."""
    votes = to_points(models.by_model(models.votes, 0.0) / point_values(models)[:, None])
    votes[:, 0] = np.maximum(votes[:, 0], 1)
    return votes


def _power_of_two_below(x: Floats) -> Floats:
    power: Floats = np.ldexp(0.5, np.frexp(x)[1])
    return power
