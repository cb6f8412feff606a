"""Moving tables and encoded features between back ends. Compact ones stay compact."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.engine import Array
from ..._runtime.backends import HOST, Backend, backend_of, to_host
from .indicators import Indicators
from .sparse_matrices import DeviceSparse, Sparse
from .table_lists import Tables


def tables_on_host(table: Any) -> Any:
    """A table that has been read, or a list of them, on the host. A CPU tensor is not copied."""
    return Tables(list(map(to_host, table.tables))) if isinstance(table, Tables) else to_host(table)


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


def as_floats(numbers: NDArray[Any]) -> NDArray[Any]:
    """Numbers in float32 if that holds every value of their type, and otherwise in float64."""
    if numbers.dtype in (np.float32, np.float64):
        return numbers
    return numbers.astype(np.float32 if numbers.itemsize <= 2 else np.float64)
