"""Checking the arguments of `to_torch`, and building its module."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from .._files.torch_state import ModelAxis, TorchState
from .._fitted.models import Fitted
from .._runtime.backends import to_host
from .._runtime.public_calls import usual_errors
from .._scoring.scorers import ANSWERING
from .._types import Ints


def check_method(model: Any, method: str) -> None:
    if method not in ANSWERING or not hasattr(model, method):
        known = ", ".join(repr(name) for name in ANSWERING if hasattr(model, name))
        raise ValueError(f"method must be one of {known}, not {method!r}.")


@usual_errors
def as_module(
    model: Any, method: str, groups: Sequence[Fitted], place: Ints, axis: ModelAxis
) -> Any:
    """A PyTorch module of some model groups, which are those of the estimator or batch `model`."""
    check_method(model, method)
    state = TorchState.of(groups, place, to_host(getattr(model, "classes_", None)), axis)
    return import_module("arrayboost.nn").Model(state, method)
