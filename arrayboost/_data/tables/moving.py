"""Moving encoded features between back ends, and joining them. Compact ones stay compact."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.engine import Array
from ..._core.feature_matrix import Compact, dense
from ..._runtime.backends import HOST, Backend, backend_of, to_host
from .indicators import Indicators
from .sparse_matrices import DeviceSparse, Sparse


def moved(X: Array, backend: Backend) -> Array:
    """An encoded X on the given back end. From one device to another, it goes through the host."""
    if backend_of(X) is backend:
        return X
    X = to_host(X)
    if backend is HOST:
        return X
    if isinstance(X, Sparse):
        return DeviceSparse.of(X.matrix, as_floats(X.matrix.data), backend)
    if isinstance(X, Indicators):
        return X.with_values(backend.send(X.values))
    return backend.send(as_floats(X))


def end_to_end(several: list[Array]) -> Array:
    """One [1, row, feature] X of the rows of several that have as many features."""
    first, *rest = several = [X for X in several if X.shape[1]] or several[:1]
    if not rest:
        return first
    if isinstance(first, Compact) and all(_stores_alike(first, X) for X in rest):
        return first.followed_by(rest)
    return joined([dense(X) for X in several], axis=1)


def joined(arrays: list[Array], axis: int) -> Array:
    """Dense arrays of numbers as one. It is in float32 only if they all are."""
    xp = backend_of(arrays[0]).xp
    if len({x.dtype for x in arrays}) > 1:
        arrays = [xp.astype(x, xp.float64, copy=False) for x in arrays]
    return xp.concat(arrays, axis=axis) if len(arrays) > 1 else arrays[0]


def _stores_alike(one: Compact, other: Array) -> bool:
    if isinstance(one, Indicators) and isinstance(other, Indicators):
        return np.array_equal(one.column, other.column) and np.array_equal(
            one.level, other.level, True
        )
    return type(one) is type(other)


def as_floats(numbers: NDArray[Any]) -> NDArray[Any]:
    """Numbers in float32 if that holds every value of their type, and otherwise in float64."""
    if numbers.dtype in (np.float32, np.float64):
        return numbers
    return numbers.astype(np.float32 if numbers.itemsize <= 2 else np.float64)
