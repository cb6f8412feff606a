"""Whether a regressor's predictions can be given in float32."""

import math

import numpy as np

from .combiners import Median
from .fixed_point import node_worth
from .links import Link
from .models import Models
from .trees import Forest

# A count's expected values add up to the observed ones, so none is over the mean times the rows.
_LOG_OF_MOST_ROWS = math.log(2**31)


def outgrows_float32(models: Models, forest: Forest) -> bool:
    """Whether some model may predict more than float32 holds, or only what it would make 0."""
    if models.n_classes:
        return False
    worth = np.where(forest.left < 0, node_worth(models, forest)[0][:, 0], 0.0)
    base = 0.0 if models.origin is None else models.origin.base[:, 0]
    by_round = models.by_model(np.maximum.reduceat(np.abs(worth), forest.root), 0.0)
    adds_rounds = models.rounds is not None and not isinstance(models.combiner, Median)
    with np.errstate(over="ignore"):
        reach = by_round.sum(axis=1) if adds_rounds else by_round.max(axis=1)
        if models.combiner.link is Link.EXP:
            largest = np.exp(base + np.minimum(reach, _LOG_OF_MOST_ROWS))
        else:
            largest = np.abs(base) + reach
    limits = np.finfo(np.float32)
    return bool(
        ((largest > float(limits.max)) | ((largest > 0) & (largest < float(limits.tiny)))).any()
    )
