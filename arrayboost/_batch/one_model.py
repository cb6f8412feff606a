"""Refusing several models, or one of another library, where one estimator is needed."""

from typing import Any

from sklearn.model_selection._search import BaseSearchCV

from .batch import ModelBatch
from .multioutput import MultiOutput


def check_one_model(model: Any, needed_by: str) -> None:
    """Raise unless it is one of arrayboost's estimators, and say how to pick one out of it."""
    if hasattr(model, "_state"):  # which a wrapper such as FrozenEstimator passes on
        return
    fault = f"{needed_by} needs one of arrayboost's fitted estimators, not {type(model).__name__}."
    if isinstance(model, ModelBatch):
        fault += " Pick one model, as in batch[0]."
    elif isinstance(model, BaseSearchCV):
        fault += " Pick one model, such as its best_estimator_."
    elif isinstance(model, MultiOutput) or hasattr(model, "estimators_"):
        fault += " Pick one model from its estimators_."
    raise TypeError(fault)
