"""When only scikit-learn's own function can give scikit-learn's result."""

import sys
from typing import Any

from sklearn import get_config
from sklearn.model_selection._search import BaseSearchCV

from .._batch.multioutput import MultiOutput, estimator_of
from .._data.parameters import ParameterError
from .._estimators.base import Estimator, spec_of
from .._training.spec import Outside


class CandidateError(Exception):
    """One candidate failed, in a fit or a score. scikit-learn gives it `error_score`."""


def reason_in_arguments(candidates: list[Any], fit_params: dict[str, Any]) -> str | None:
    if get_config()["enable_metadata_routing"]:
        return "metadata routing is on"
    if others := sorted(set(fit_params) - {"sample_weight"}):
        return f"a batch takes no fit parameter {others[0]!r}"
    for model in candidates:
        try:
            model = estimator_of(model) if isinstance(model, MultiOutput) else model
            if isinstance(model, BaseSearchCV):
                return f"{type(model).__name__} is itself a search, which each fold must run"
            if not isinstance(model, Estimator):
                return f"{type(model).__name__} is not one of arrayboost's estimators"
            if isinstance(spec_of(model).learner, Outside):
                return f"{type(model.estimator).__name__} is an outside learner"
        except ParameterError as error:
            return f"a candidate is not valid: {error}"
    return None if candidates else "there are no candidates"


def announce(reason: str, verbose: int) -> None:
    if verbose:
        print(f"Fitting one model at a time through scikit-learn, as {reason}", file=sys.stderr)
