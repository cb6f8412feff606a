"""Leaves' outputs as integer points.

Points add up to the same total in any order, so staged, batched and table predictions agree to the
last bit, on ties too.
"""

import numpy as np

from .._types import Floats, Ints
from .ensembles import Ensembles
from .forest import Forest

LIMB = 2.0**40  # the points in one bag's vote, and the ratio of a mean's two limbs
_VOTE_BITS = 36


def point_values(ensembles: Ensembles) -> Floats:
    """[model] what one point is worth in the model's output, before any division by its bags.

    A booster's follows from its learning rate alone, so that it is the same at every stage.
    """
    rule, learners = ensembles.rule, ensembles.learners
    if rule in ("discrete", "real", "gentle", "median"):
        rate = ensembles.by_model(ensembles.rounds.rate, 0.0).max(axis=1)
        # However small the rate, a perfect learner's vote of 1 must fit.
        return _power_of_two_below(np.maximum(rate, 2.0**-16)) * 2.0**-_VOTE_BITS
    if rule in ("hard", "soft"):
        return np.full(len(ensembles), 1 / LIMB)
    if rule == "mean" and isinstance(learners, Forest):
        by_tree = np.maximum.reduceat(np.abs(learners.output), learners.root)
        largest = ensembles.by_model(by_tree, 0.0).max(axis=1)
        return _power_of_two_below(np.maximum(largest, 2.0**-1022)) / LIMB
    return np.ones(len(ensembles))


def worth(ensembles: Ensembles, output: Floats, value: Floats, vote: Floats) -> Floats:
    """[leaf, output] what leaves add to the decision function, or to a sum over bags."""
    rule, n_classes = ensembles.rule, max(ensembles.n_classes, 2)
    if rule in ("real", "gentle"):
        return (2 * vote * output)[:, None]
    if rule == "discrete" and n_classes == 2:
        return (vote * (2 * output - 1))[:, None]
    if rule in ("discrete", "hard"):
        return np.where(output[:, None] == np.arange(n_classes), vote[:, None], 0.0)
    return value if rule in ("soft", "label", "score") else output[:, None]


def node_worth(ensembles: Ensembles, forest: Forest) -> tuple[Floats, Floats]:
    """[node, output] the `worth` of each node, and [node] the value of its model's points."""
    round_of_node = forest.tree // ensembles.n_lanes
    point_value = point_values(ensembles)[ensembles.model_of_round][round_of_node]
    return worth(
        ensembles, forest.output, forest.value, ensembles.rounds.vote[round_of_node]
    ), point_value


def node_points(ensembles: Ensembles, forest: Forest) -> Ints | Floats:
    """[node, output]. Rules that add nothing up keep their floats."""
    amount, point_value = node_worth(ensembles, forest)
    if ensembles.rule in ("label", "score"):
        return np.column_stack([amount, forest.output])
    if ensembles.rule in ("median", "value"):
        return amount
    exact = amount / point_value[:, None]
    if ensembles.rule == "mean":  # a second limb keeps small targets precise beside large ones
        exact = np.hstack([exact, (exact - np.rint(exact)) * LIMB])
    return to_points(exact)


def vote_points(ensembles: Ensembles) -> Ints:
    """[model, round] for the weighted median. The first learner answers if none has a vote."""
    votes = to_points(
        ensembles.by_model(ensembles.rounds.vote, 0.0) / point_values(ensembles)[:, None]
    )
    votes[:, 0] = np.maximum(votes[:, 0], 1)
    return votes


def to_points(exact: Floats) -> Ints:
    return np.rint(exact).astype(np.int64)


def _power_of_two_below(x: Floats) -> Floats:
    power: Floats = np.ldexp(0.5, np.frexp(x)[1])
    return power
