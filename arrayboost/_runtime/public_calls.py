"""Decorators that make a public call run, and answer, where its X lives."""

import inspect
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

from .backends import Backend, backend_of, map_arrays, to_host

_USUAL_ERRORS: dict[str, Any] = {"all": "warn", "under": "ignore"}

_T = TypeVar("_T")
_Arguments = ParamSpec("_Arguments")


def usual_errors(call: Callable[_Arguments, _T]) -> Callable[_Arguments, _T]:
    """Decorate a call so that NumPy's default error state holds in it, whatever the caller set."""

    @wraps(call)
    def with_defaults(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _T:
        with np.errstate(**_USUAL_ERRORS):
            return call(*args, **kwargs)

    return with_defaults


def where_x_lives(call: Callable[_Arguments, _T]) -> Callable[_Arguments, _T]:
    """Decorate a public call so that the device of its `X`, or of its first table, is current.

    So is NumPy's default error state. If that device has no float64, the call is given a copy of X
    on the host.
    """
    return _decorated(call, sends_back=False)


def answers_where_x_lives(call: Callable[_Arguments, _T]) -> Callable[_Arguments, _T]:
    """Decorate a public call as `where_x_lives` does, and return its arrays on X's device.

    That matters only if the device has no float64, since the host then worked them out.
    """
    return _decorated(call, sends_back=True)


def _decorated(call: Callable[..., _T], sends_back: bool) -> Callable[..., _T]:
    signature = inspect.signature(call)
    place = list(signature.parameters).index("X")

    @wraps(call)
    def on_that_device(*args: Any, **kwargs: Any) -> Any:
        X: Any = args[place] if place < len(args) else kwargs.get("X")
        is_list = isinstance(X, list | tuple) and len(X) > 0
        backend = backend_of(X[0] if is_list else X)
        with backend.selected(), np.errstate(**_USUAL_ERRORS):
            if backend.can_compute:
                return call(*args, **kwargs)
            given = signature.bind(*args, **kwargs)
            given.arguments["X"] = list(map(to_host, X)) if is_list else to_host(X)
            result = call(*given.args, **given.kwargs)
            return _sent(backend, result) if sends_back else result

    return on_that_device


def _sent(backend: Backend, result: Any) -> Any:
    """A result, with its arrays of numbers on the device. Text stays on the host."""
    if isinstance(result, Iterator):
        return (_sent(backend, stage) for stage in result)
    return map_arrays(lambda x: backend.send(x) if x.dtype.kind in "biuf" else x, result)
