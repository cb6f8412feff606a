"""`learning_rate="auto"`: a rate that suits how much a model has to learn from."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.rules.gradient_boosting import GradientBoosting
from ..._fitted.models import Models
from ..._types import Floats
from ..spec import Outside, Spec

_DEEPEST = 8  # a deeper tree's rate is no lower, or its rounds would leave most of the loss


def settled_rates(
    spec: Spec, asked: Floats, n_telling: NDArray[Any], prior: Models | None
) -> Floats:
    """Each model's rate: the one that was asked for or, where that is NaN, the automatic one.

    n_telling: [1 or model] its live rows outside the largest class, or whose target is not 0.
    prior: the model that a warm start goes on from.
    """
    rule = spec.method.rule
    automatic: Any = 1.0
    if prior is not None and prior.rounds is not None and len(prior.rounds.rate):
        automatic = prior.rounds.rate[0]
    elif rule is not None and issubclass(rule, GradientBoosting):
        n_rows = np.maximum(n_telling, 1)
        for_stumps = np.minimum(np.sqrt(n_rows) / 50, n_rows / 400)
        automatic = np.minimum(for_stumps / _depth_of(spec), 1.0)
    return np.where(np.isnan(asked), automatic, asked)


def _depth_of(spec: Spec) -> int:
    """The levels that the learner's limits allow. One that is no tree counts as a stump."""
    learner = spec.learner.estimator if isinstance(spec.learner, Outside) else spec.learner
    depth, n_leaves = getattr(learner, "max_depth", 1), getattr(learner, "max_leaf_nodes", None)
    limits = depth, n_leaves and math.ceil(math.log2(n_leaves)), _DEEPEST
    return int(min(x for x in limits if x is not None and x > 0))
