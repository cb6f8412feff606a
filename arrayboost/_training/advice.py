"""Saying what is amiss with new models."""

from typing import Any

import numpy as np

from .._fitted.models import Models
from .._types import Ints
from .._warnings import warn


def warn_about(models: Models, names: Ints | None) -> None:
    """`names` are their indices in a batch."""

    def which(faulty: Any) -> str:
        if names is None:
            return ""
        more = f" and {faulty.sum() - 5} more" * int(faulty.sum() > 5)
        return f"In model {', '.join(map(str, names[faulty][:5]))}{more} of the batch: "

    if (useless := ~models.by_model(models.votes, 0.0).any(axis=1)).any():
        tree = "Classifier(max_depth=3)" if models.n_classes else "Regressor(max_depth=6)"
        warn(
            f"{which(useless)}No learner did better than chance, so nothing was boosted. "
            f"Try deeper trees, such as estimator=DecisionTree{tree}."
        )
    oob = models.bags and models.bags.oob
    if isinstance(oob, np.ndarray) and (unscored := np.isnan(oob[..., 0]).any(axis=1)).any():
        warn(
            f"{which(unscored)}Some rows are never out of bag. Their out-of-bag predictions are "
            "NaN, and oob_score_ leaves them out. Raise n_estimators."
        )
