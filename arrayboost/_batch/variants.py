"""Turning `params` into a few estimators, and arrays of what may differ within each."""

import sys
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from .._data.constraints import plain_signs
from .._data.numbering import number_hashables
from .._data.parameters import check_n_estimators, check_rate, check_seed, draw_seeds, rate_of
from .._estimators.base import Estimator, spec_of
from .._estimators.ensemble import learner_of
from .._runtime.backends import to_host
from .._training.spec import Outside, PerModel, Spec
from .._types import Ints

# In the order of PerModel's fields.
PER_MODEL: dict[str, Callable[[Any], None]] = {
    "random_state": check_seed,
    "learning_rate": check_rate,
    "n_estimators": check_n_estimators,
}


class Variants(NamedTuple):
    """A batch's settings. Those that change a round's shapes run apart, each under a template."""

    templates: list[Estimator]
    specs: list[Spec]  # of the templates
    template: Ints  # [model]
    params: dict[str, list[Any]]  # the per-model arguments that were given, as they were given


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
        if isinstance(values, str | Mapping | Estimator) or not hasattr(values, "__len__"):
            raise TypeError(
                f"params[{name!r}] must be a list with a value for each model, not {values!r}."
            )
        columns[name] = values.tolist() if isinstance(values, np.ndarray) else list(values)
    return columns


def variants_of(
    estimator: Estimator, params: dict[str, list[Any]], n_models: int
) -> tuple[Variants, PerModel]:
    own = {name: params[name] for name in PER_MODEL if name in params and hasattr(estimator, name)}
    shaping = {name: values for name, values in params.items() if name not in own}
    keys = np.column_stack([np.zeros(n_models, np.int64), *map(_numbered, shaping.values())])
    _, first, template = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    for name, values in own.items():
        _check_column(name, values)

    templates, specs = [], []
    for index in first:
        chosen = {name: values[index] for name, values in params.items()}
        templates.append(model := clone(estimator).set_params(**clone(chosen, safe=False)))
        with _blaming(index) if shaping else nullcontext():
            specs.append(spec_of(model))
        if isinstance(specs[-1].learner, Outside):
            raise TypeError(
                "fit_many needs one of arrayboost's own learners, "
                f"not {type(learner_of(model)).__name__}. Fit such models one by one."
            )

    seed = _seeds(own["random_state"]) if "random_state" in own else None
    rates = list(map(rate_of, own.get("learning_rate", [])))
    per_model = PerModel(
        draw_seeds(estimator.random_state, n_models) if seed is None else seed,
        np.full(n_models, rates or specs[0].learning_rate, float),
        np.full(n_models, own.get("n_estimators", specs[0].n_estimators), np.int64),
    )
    return Variants(templates, specs, template, own), per_model


def in_full(argument: Any) -> str:
    """A text that tells arguments apart, which the `repr` of a long array or series does not."""
    with np.printoptions(threshold=sys.maxsize):
        return repr(plain_signs(argument))


def _numbered(values: list[Any]) -> Ints:
    """Number the values so that equal ones agree.

    1 and 1.0 differ, as they do in `max_features`.
    """
    types = list(map(type, values))
    hashable = all(issubclass(kind, Hashable) for kind in set(types))
    return number_hashables(zip(types, values if hashable else map(in_full, values), strict=True))


def _check_column(name: str, values: list[Any]) -> None:
    types = set(map(type, values))
    suspects: Any = range(len(values))
    if len(types) == 1 and issubclass(types.pop(), int | float | np.number):
        suspects = np.argmin(values), np.argmax(values)  # a NaN counts as both
    for index in suspects:
        with _blaming(index):
            PER_MODEL[name](values[index])


@contextmanager
def _blaming(index: int) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise type(error)(f"In params of model {index}: {error}") from error


def _seeds(states: list[Any]) -> Ints:
    if all(issubclass(kind, int | np.integer) for kind in set(map(type, states))):
        return np.array(states, np.int64)
    return np.concatenate([draw_seeds(state, 1) for state in states])
