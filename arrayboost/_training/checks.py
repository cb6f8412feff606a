"""Refusing numeric targets that a boosting rule cannot take."""

import numpy as np

from .._data.parameters import UnsuitableError
from .._types import Floats, Ints
from .spec import Spec


def check_live_targets(
    spec: Spec, target: Floats, weights: Floats, names: Ints | None, name: str = "y"
) -> None:
    """Check each model's [1 or model, row] targets, where their weight is positive."""
    lowest = np.where(weights > 0, target, np.inf).min(axis=1)
    highest = np.where(weights > 0, target, -np.inf).max(axis=1)
    for model, extremes in enumerate(zip(lowest.tolist(), highest.tolist(), strict=True)):
        whose = "" if names is None else f" of model {names[model]}"
        check_targets(spec, *extremes, name, whose)


def check_targets(
    spec: Spec, lowest: float, highest: float, name: str = "y", whose: str = ""
) -> None:
    rule = spec.method.rule
    if rule and (fault := rule.target_fault(lowest, highest, trains=name == "y")):
        raise UnsuitableError(
            f"algorithm={spec.name!r} {fault}, "
            f"and {name}{whose} runs from {lowest:g} to {highest:g}."
        )
