"""When only scikit-learn's own function can give scikit-learn's result."""

import sys
from typing import Any

from sklearn import get_config
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import Pipeline

from .._batch.multioutput import MultiOutput, estimator_of
from .._data.parameters import ParameterError
from .._estimators.base import Estimator, spec_of
from .._training.spec import Outside
from .pipelines import reason_in_pipeline


def reason_in_arguments(candidates: list[Any], fit_params: dict[str, Any]) -> str | None:
    if get_config()["enable_metadata_routing"]:
        return "metadata routing is on"
    if len({isinstance(model, Pipeline) for model in candidates}) > 1:
        return "only some of the candidates are pipelines"
    for model in candidates:
        if others := sorted(set(fit_params) - {name_of_weights(model)}):
            return f"a batch takes no fit parameter {others[0]!r}"
        try:
            if isinstance(model, MultiOutput):
                model = estimator_of(model)
            elif isinstance(model, Pipeline) and model.steps:
                if reason := reason_in_pipeline(model):
                    return reason
                model = model.steps[-1][1]
            if isinstance(model, BaseSearchCV):
                return f"{type(model).__name__} is itself a search, which each fold must run"
            if not isinstance(model, Estimator):
                return f"{type(model).__name__} is not one of arrayboost's estimators"
            if isinstance(spec_of(model).learner, Outside):
                return f"{type(model.estimator).__name__} is an outside learner"
        except ParameterError as error:
            return f"a candidate is not valid: {error}"
    return None if candidates else "there are no candidates"


def name_of_weights(model: Any) -> str:
    """The fit parameter that gives weights to the estimator, or to a pipeline's last step."""
    return (
        f"{model.steps[-1][0]}__sample_weight"
        if isinstance(model, Pipeline) and model.steps
        else "sample_weight"
    )


def announce(reason: str, verbose: int) -> None:
    if verbose:
        print(f"Fitting one model at a time through scikit-learn, as {reason}", file=sys.stderr)
