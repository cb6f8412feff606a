"""Turning `params` into a few estimators, and arrays of what may differ within each."""

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from .._data.parameters import (
    MOST_ESTIMATORS,
    RATE_RANGE,
    check_integer,
    check_number,
    check_seed,
    draw_seeds,
)
from .._estimators.ensemble import Ensemble
from .._estimators.fitting import PerModel
from .._estimators.learners import is_built_in
from .._runtime.backends import to_host
from .._types import Ints

PER_MODEL = ("random_state", "learning_rate", "n_estimators")  # in the order of PerModel's fields

_CHECKS: dict[str, Callable[[Any], None]] = {
    "random_state": check_seed,
    "learning_rate": partial(
        check_number, "learning_rate", least=RATE_RANGE[0], most=RATE_RANGE[1]
    ),
    "n_estimators": partial(check_integer, "n_estimators", least=1, most=MOST_ESTIMATORS),
}


class Variants(NamedTuple):
    """Settings that change the shapes of a round run apart, each set under its own template."""

    templates: list[Ensemble]
    template: Ints  # [model]
    per_model: PerModel
    params: dict[str, list[Any]]  # the per-model arguments that were given, as they were given


def can_batch(estimator: Any) -> bool:
    return isinstance(estimator, Ensemble) and is_built_in(estimator._learner())


def read_params(params: Any) -> dict[str, list[Any]]:
    if params is None:
        return {}
    if not isinstance(params, Mapping):
        raise TypeError(
            f"params must be a dict of equally long lists, not {type(params).__name__}."
        )
    columns = {}
    for name, values in params.items():
        values = to_host(values)
        if isinstance(values, str | Mapping) or not hasattr(values, "__len__"):
            raise TypeError(
                f"params[{name!r}] must be a list with a value for each model, not {values!r}."
            )
        columns[name] = values.tolist() if isinstance(values, np.ndarray) else list(values)
    return columns


def variants_of(estimator: Ensemble, params: dict[str, list[Any]], n_models: int) -> Variants:
    own = {name: params[name] for name in PER_MODEL if name in params and hasattr(estimator, name)}
    shaping = {name: values for name, values in params.items() if name not in own}
    keys = np.column_stack([np.zeros(n_models, np.int64), *map(_numbered, shaping.values())])
    _, first, template = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    for name, values in own.items():
        _check_column(name, values)

    def configured(index: int) -> Ensemble:
        chosen = {name: values[index] for name, values in params.items()}
        model: Ensemble = clone(estimator).set_params(**clone(chosen, safe=False))
        _check(index if shaping else None, lambda _: model._check_params(), None)
        if not can_batch(model):
            raise TypeError(
                "fit_many needs one of arrayboost's own learners, "
                f"not {type(model.estimator).__name__}. "
                "Fit such models one by one."
            )
        return model

    def column(name: str, dtype: type) -> NDArray[Any]:
        return (
            np.array(own[name], dtype)
            if name in own
            else np.full(n_models, estimator._setting(name), dtype)
        )

    templates = [configured(index) for index in first]
    seed = (
        _seeds(own["random_state"])
        if "random_state" in own
        else draw_seeds(estimator.random_state, n_models)
    )
    return Variants(
        templates,
        template,
        PerModel(seed, column("learning_rate", float), column("n_estimators", np.int64)),
        own,
    )


def _numbered(values: list[Any]) -> Ints:
    """Equal values get equal numbers. 1 and 1.0 differ, as they do in `max_features`."""
    types = list(map(type, values))
    hashable = all(issubclass(kind, Hashable) for kind in set(types))
    keys = list(zip(types, values if hashable else map(repr, values), strict=True))
    number = {key: index for index, key in enumerate(dict.fromkeys(keys))}
    return np.fromiter(map(number.__getitem__, keys), np.int64, len(keys))


def _check_column(name: str, values: list[Any]) -> None:
    types = set(map(type, values))
    suspects: Any = range(len(values))
    if len(types) == 1 and issubclass(types.pop(), int | float | np.number):
        suspects = np.argmin(values), np.argmax(values)  # a NaN counts as both
    for index in suspects:
        _check(index, _CHECKS[name], values[index])


def _check(index: int | None, check: Callable[[Any], None], value: Any) -> None:
    try:
        check(value)
    except (TypeError, ValueError) as error:
        if index is None:
            raise
        raise type(error)(f"In params of model {index}: {error}") from error


def _seeds(states: list[Any]) -> Ints:
    if all(issubclass(kind, int | np.integer) for kind in set(map(type, states))):
        return np.array(states, np.int64)
    return np.concatenate([draw_seeds(state, 1) for state in states])
