"""Warning of fits that ended without an error, but may not be what the user wanted."""

import numpy as np

from .._core.rules.rule import STOP_REASONS
from .._data.model_names import Names, which
from .._fitted.models import Models
from .._types import Bools
from .._warnings import warn


def warn_about(several: list[Models], names: Names | None) -> None:
    """Warn of models that learnt nothing, or lack out-of-bag or validation rows."""
    useless = np.concatenate([~x.by_model(x.votes, 0.0).any(axis=1) for x in several])
    if useless.any():
        tree = "Classifier(max_depth=3)" if several[0].n_classes else "Regressor(max_depth=6)"
        warn(
            f"{which(useless, names)}No learner did better than chance, so nothing was boosted. "
            f"Try deeper trees, such as estimator=DecisionTree{tree}."
        )
    if (always_in_bag := np.concatenate(list(map(_lack_out_of_bag_rows, several)))).any():
        warn(
            f"{which(always_in_bag, names)}Some rows are never out of bag. Their out-of-bag "
            "predictions are NaN, and oob_score_ leaves them out. Raise n_estimators."
        )
    if (unscored := np.concatenate(list(map(_lack_validation_scores, several)))).any():
        warn(
            f"{which(unscored, names)}There are too few validation rows to give a score, so "
            "early stopping was off and every round was kept."
        )


def _lack_out_of_bag_rows(models: Models) -> Bools:
    if models.bags is None or models.bags.oob is None:
        return np.zeros(len(models), bool)
    exists = np.arange(models.bags.oob.shape[1]) < models.n_rows[:, None]
    return np.asarray((np.isnan(models.bags.oob[..., 0]) & exists).any(axis=1))


def _lack_validation_scores(models: Models) -> Bools:
    if models.stops is None or models.stops.validation is None:
        return np.zeros(len(models), bool)
    lack: Bools = np.isnan(models.stops.validation).all(axis=1) & (models.n_rounds > 0)
    return lack


def warn_unless_grown(before: Models, after: Models, n_estimators: int) -> None:
    """Warn if a warm start added nothing, and say why."""
    if after.n_rounds[0] > before.n_rounds[0]:
        return
    cause = f"{n_estimators} are fitted already. Raise n_estimators"
    if after.stops is not None and n_estimators > before.n_rounds[0]:
        cause = f"stop_reason_ is {STOP_REASONS[after.stops.stop[0]]!r}. Turn warm_start off"
    warn(f"The warm start added no learners, as {cause} to learn from this data.")
