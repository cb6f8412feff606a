"""Feature importances of some models, as scikit-learn defines them."""

import numpy as np

from .._data.numbering import places_within
from .._runtime.engines import HOST_ENGINE
from .._runtime.public_calls import usual_errors
from .._types import Floats, Ints
from .combiners import Median
from .fixed_point import vote_points
from .models import Models
from .trees import Forest

_NOISE = 2.0**-48  # children whose values differ by less, relative to the tree's, do not differ


@usual_errors
def feature_importances(models: Models, n_features: int) -> Floats:
    """The [model, feature] importances. A model's add up to 1, or to 0 if it found nothing."""
    learners, credit = models.learners, _credit(models)
    total = np.zeros((len(models), n_features))
    if isinstance(learners, Forest):
        parents, gain = _gains(learners)
        tree, model = learners.tree[parents], models.model_of_node[parents]
        by_tree = np.bincount(tree, gain, len(learners))[tree]
        amount = credit[tree] * np.divide(gain, by_tree, out=np.zeros(len(gain)), where=by_tree > 0)
        if learners.is_oblique:
            np.add.at(total, model, amount[:, None] * coefficient_shares(models, parents))
        else:
            np.add.at(total, (model, learners.feature[parents]), amount)
    else:
        for member, amount in zip(learners.members, credit, strict=True):
            if member.seen is not None and len(member.seen) == 1:  # it learnt nothing
                continue
            if not hasattr(member.learner, "feature_importances_"):
                raise AttributeError(
                    f"{type(member.learner).__name__} has no feature_importances_."
                )
            features = np.arange(n_features) if member.features is None else member.features
            np.add.at(total[0], features, amount * member.learner.feature_importances_)
    whole = total.sum(axis=1, keepdims=True)
    importances: Floats = total / np.where(whole > 0, whole, 1.0)
    return importances


def coefficient_shares(models: Models, parents: Ints) -> Floats:
    """Each oblique split's [split, feature] shares, by the size of its coefficients.

    A feature that never varied in training has none, since it always counts as 0.
    """
    assert isinstance(models.learners, Forest)
    assert models.scales is not None
    varied = np.isfinite(models.scales.half_spread)[models.model_of_node[parents]]
    size = np.abs(models.learners.direction[parents].astype(np.float64)) * varied
    shares: Floats = size / size.sum(axis=1, keepdims=True)
    return shares


def _credit(models: Models) -> Floats:
    """How much each learner counts."""
    rounds = models.model_of_round, places_within(models.n_rounds)
    if models.rounds is not None and models.rounds.shrinkage is not None:
        loss = np.cumprod(models.by_model(np.minimum(models.rounds.shrinkage, 1.0), 1.0), axis=1)
        return -np.diff(loss, axis=1, prepend=1.0)[rounds].ravel()
    if isinstance(models.combiner, Median):
        return vote_points(models)[rounds].astype(np.float64)
    return models.votes


def _gains(forest: Forest) -> tuple[Ints, Floats]:
    """The nodes that split, and the squared error that each removes, on its tree's own scale."""
    parents = np.flatnonzero(forest.left >= 0)
    if len(parents) == 0:
        return parents, np.zeros(0)
    tree = forest.tree[parents]
    left = forest.root[tree] + forest.left[parents]
    values, starts = forest.value.ravel(), forest.root * forest.value.shape[1]
    scale = np.maximum(np.maximum.reduceat(values, starts), -np.minimum.reduceat(values, starts))[
        tree, None
    ]
    scale = np.where(scale > 0, scale, 1.0)
    weight, squares = forest.weight, np.empty(len(parents))
    for tile in HOST_ENGINE.tiles(len(parents), 4 * forest.value.shape[1]):
        step = forest.value[left[tile]] / scale[tile] - forest.value[left[tile] + 1] / scale[tile]
        squares[tile] = (step**2 * (np.abs(step) >= _NOISE)).sum(axis=1)
    return parents, weight[left] * weight[left + 1] / weight[parents] * squares
