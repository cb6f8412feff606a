"""Feature importances of one model, as scikit-learn defines them."""

import numpy as np

from .._runtime.backends import usual_errors
from .._types import Floats, Ints
from .combiners import Median
from .fixed_point import vote_points
from .models import Models
from .trees import Forest

_NOISE = 2.0**-48  # children whose values differ by less, relative to the tree's, do not differ


@usual_errors
def feature_importances(models: Models, n_features: int) -> Floats:
    """Each feature's importance. They add up to 1, or are all 0 if no learner found anything."""
    learners, credit = models.learners, _credit(models)
    total = np.zeros(n_features)
    if isinstance(learners, Forest):
        parents, gain = _gains(learners)
        tree = learners.tree[parents]
        by_tree = np.bincount(tree, gain, len(learners))[tree]
        amount = credit[tree] * np.divide(gain, by_tree, out=np.zeros(len(gain)), where=by_tree > 0)
        if learners.is_oblique:
            # A matrix product's last bits would depend on the processor, and on unused columns.
            total = (amount[:, None] * coefficient_shares(models, parents)).sum(axis=0)
        else:
            np.add.at(total, learners.feature[parents], amount)
    else:
        for member, amount in zip(learners.members, credit, strict=True):
            if member.seen is not None and len(member.seen) == 1:  # it learnt nothing
                continue
            if not hasattr(member.learner, "feature_importances_"):
                raise AttributeError(
                    f"{type(member.learner).__name__} has no feature_importances_."
                )
            features = np.arange(n_features) if member.features is None else member.features
            np.add.at(total, features, amount * member.learner.feature_importances_)
    return total / total.sum() if total.sum() > 0 else total


def coefficient_shares(model: Models, parents: Ints) -> Floats:
    """Each oblique split's [split, feature] shares, by the size of its coefficients.

    A feature that never varied in training has none, since it always counts as 0.
    """
    assert isinstance(model.learners, Forest)
    assert model.scales is not None
    varied = np.isfinite(model.scales.half_spread)
    size = np.abs(model.learners.direction[parents].astype(np.float64)) * varied
    shares: Floats = size / size.sum(axis=1, keepdims=True)
    return shares


def _credit(models: Models) -> Floats:
    """How much each learner counts."""
    if models.rounds is not None and models.rounds.shrinkage is not None:
        loss = np.cumprod(np.minimum(models.rounds.shrinkage, 1.0), axis=0)
        return -np.diff(loss, axis=0, prepend=1.0).ravel()
    if isinstance(models.combiner, Median):
        return vote_points(models).ravel().astype(np.float64)
    return models.votes


def _gains(forest: Forest) -> tuple[Ints, Floats]:
    """The nodes that split, and the squared error that each removes, on its tree's own scale."""
    parents = np.flatnonzero(forest.left >= 0)
    if len(parents) == 0:
        return parents, np.zeros(0)
    tree = forest.tree[parents]
    left = forest.root[tree] + forest.left[parents]
    scale = np.maximum.reduceat(np.abs(forest.value).max(axis=1), forest.root)[tree, None]
    scale = np.where(scale > 0, scale, 1.0)
    step = forest.value[left] / scale - forest.value[left + 1] / scale
    step[np.abs(step) < _NOISE] = 0.0
    weight = forest.weight
    return parents, weight[left] * weight[left + 1] / weight[parents] * (step**2).sum(axis=1)
