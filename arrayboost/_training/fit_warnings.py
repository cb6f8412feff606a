"""Saying what is amiss with new models."""

from typing import Any

import numpy as np

from .._core.prediction.metrics import ACCURACY, R_SQUARED
from .._core.rules.rule import STOP_REASONS, VALIDATION
from .._fitted.models import Models
from .._types import Ints
from .._warnings import warn
from .booster import Validation
from .job import Job


def warn_about(models: Models, names: Ints | None) -> None:
    """Warn of models that learnt nothing or lack out-of-bag rows. `names` are places in a batch."""
    if (useless := ~models.by_model(models.votes, 0.0).any(axis=1)).any():
        tree = "Classifier(max_depth=3)" if models.n_classes else "Regressor(max_depth=6)"
        warn(
            f"{_which(useless, names)}No learner did better than chance, so nothing was boosted. "
            f"Try deeper trees, such as estimator=DecisionTree{tree}."
        )
    oob = models.bags and models.bags.oob
    if isinstance(oob, np.ndarray) and (unscored := np.isnan(oob[..., 0]).any(axis=1)).any():
        warn(
            f"{_which(unscored, names)}Some rows are never out of bag. Their out-of-bag "
            "predictions are NaN, and oob_score_ leaves them out. Raise n_estimators."
        )


def warn_of_blind_stops(job: Job, validation: Validation | None, models: Models) -> None:
    """Warn where accuracy stopped a model whose rounds changed no label, as with a rare class."""
    stopping, stops = job.spec.stopping, models.stops
    if not (stopping and stops and validation) or stopping.scoring not in (ACCURACY, R_SQUARED):
        return
    if not (stopped := stops.stop == VALIDATION).any() or stops.validation is None:
        return
    is_flat = ~(np.abs(stops.validation - stops.validation[:, :1]) > 0).any(axis=1)
    faulty, fault = stopped & is_flat, "on a score that never changed"
    if not faulty.any() and models.n_classes > 1:
        faulty = stopped & validation.predict_one_class(models)
        fault = "with a model that predicts one class"
    if faulty.any():
        warn(f'{_which(faulty, job.names)}Early stopping ended {fault}. Try scoring="loss".')


def warn_unless_grown(before: Models, after: Models, n_estimators: int) -> None:
    if after.n_rounds[0] > before.n_rounds[0]:
        return
    cause = f"{n_estimators} are fitted already. Raise n_estimators"
    if after.stops is not None and n_estimators > before.n_rounds[0]:
        cause = f"stop_reason_ is {STOP_REASONS[after.stops.stop[0]]!r}. Turn warm_start off"
    warn(f"The warm start added no learners, as {cause} to learn from this data.")


def _which(faulty: Any, names: Ints | None) -> str:
    if names is None:
        return ""
    more = f" and {faulty.sum() - 5} more" * int(faulty.sum() > 5)
    return f"In model {', '.join(map(str, names[faulty][:5]))}{more} of the batch: "
