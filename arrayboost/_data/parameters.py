"""Checks of constructor arguments."""

import math
import sys
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .._runtime.backends import is_torch_generator, torch_seeds
from .._runtime.devices import Device, by_name, is_device
from .._types import Ints

MOST_ESTIMATORS = 1_000_000  # with more, or at a rate outside this range, votes would not fit
RATE_RANGE = (1e-9, 1e6)  # in the integers that predictions are summed in


class ParameterError(ValueError, TypeError):
    """An argument that no data could suit. scikit-learn's errors for those are both kinds too."""


class UnsuitableError(ValueError):
    """An argument that does not suit this data."""


def is_integer(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def check_integer(
    name: str, value: Any, least: int, most: float = math.inf, *, optional: bool = False
) -> None:
    if value is None and optional:
        return
    if not is_integer(value) or not least <= value <= most:
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        _refuse(name, value, f"an integer {span}{' or None' * optional}")


def checked_device(device: Any) -> Device:
    """A device's name. Whether it is present is for the machine that trains to say."""
    named: Device = by_name(device)
    if not is_device(named):
        _refuse(
            "device", device, 'None, "cpu", "cuda", a GPU such as "cuda:1", or such a torch.device'
        )
    return named


def check_number(name: str, value: Any, least: float, most: float) -> None:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not is_number or not least <= value <= most:
        _refuse(name, value, f"a number from {least:g} to {most:g}")


def check_count_or_share(
    name: str, value: Any, least: int = 1, others: Collection[object] = ()
) -> None:
    """An integer count, a float share of the whole, or one of `others`."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if is_number and (value >= least if is_integer(value) else 0 < value <= 1):
        return
    if not isinstance(value, str | None) or value not in others:
        wanted = [f"an integer of at least {least}", "a float in (0, 1]", *map(repr, others)]
        _refuse(name, value, _either(wanted))


def check_option(name: str, value: Any, options: Collection[str]) -> None:
    if not isinstance(value, str) or value not in options:
        _refuse(name, value, _either([repr(option) for option in options]))


def check_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        _refuse(name, value, "True or False")


def check_verbose(value: Any) -> None:
    if not isinstance(value, bool):
        check_integer("verbose", value, 0)


def check_rate(value: Any) -> None:
    if not isinstance(value, str):
        check_number("learning_rate", value, *RATE_RANGE)
    elif value != "auto":
        _refuse("learning_rate", value, "'auto' or a number")


def rate_of(value: Any) -> float:
    """A checked `learning_rate` as a number. "auto" is NaN until the model's rows are known."""
    return math.nan if isinstance(value, str) else float(value)


def check_n_estimators(value: Any) -> None:
    check_integer("n_estimators", value, 1, MOST_ESTIMATORS)


def checked_class_weight(value: Any) -> Any:
    if isinstance(value, dict):
        for label, weight in value.items():
            check_number(f"class_weight[{label!r}]", weight, 0, sys.float_info.max)
    elif value is not None and not (isinstance(value, str) and value == "balanced"):
        _refuse("class_weight", value, "None, 'balanced' or a dict")
    return value


def is_generator(value: Any) -> bool:
    return isinstance(value, np.random.RandomState | np.random.Generator) or is_torch_generator(
        value
    )


def check_seed(value: Any) -> None:
    if value is not None and not is_generator(value):
        check_integer("random_state", value, 0, 2**63 - 1)


def draw_seeds(random_state: Any, count: int) -> Ints:
    """A seed for each model. An integer is every one's, and anything else gives fresh ones."""
    if is_integer(random_state):
        return np.full(count, random_state, np.int64)
    if is_torch_generator(random_state):
        return torch_seeds(random_state, count)
    if isinstance(random_state, np.random.Generator):
        return random_state.integers(2**63 - 1, size=count)
    seeds: Ints = check_random_state(random_state).randint(2**63 - 1, size=count, dtype=np.int64)
    return seeds


def count_of(value: Any, whole: int) -> int:
    """What `max_features` comes to."""
    if value is None or is_integer(value):
        return whole if value is None else int(value)
    if isinstance(value, str):
        return max(int(math.sqrt(whole) if value == "sqrt" else math.log2(whole)), 1)
    return max(int(value * whole), 1)


def _refuse(name: str, value: object, wanted: str) -> None:
    raise ParameterError(f"{name} must be {wanted}, not {value!r}.")


def _either(choices: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))


def has_validation(X_val: Any, y_val: Any, sample_weight_val: Any, stops_early: bool) -> bool:
    """Whether rows for early stopping are given. If so, they must be whole and of use."""
    if X_val is None and y_val is None and sample_weight_val is None:
        return False
    if X_val is None or y_val is None:
        raise ValueError("X_val and y_val must be passed together.")
    if not stops_early:
        raise ValueError("X_val is for early stopping, so n_iter_no_change must be set.")
    return True
