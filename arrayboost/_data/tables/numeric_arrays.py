"""Reading an X that is an array, a list of rows or a sparse matrix."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.sparse

from ..._core.engine import Array
from ..._runtime.backends import HOST, as_plain_floats, backend_of, is_torch_dataset, to_host
from ..._runtime.sparse_tensors import coordinates_of, is_cupy_sparse, is_sparse_tensor
from ..._types import Bools, Ints
from .sparse_matrices import DeviceSparse, SparseTable

_FIRST_ROWS = 64  # which nearly always show that a column is finer than float32
_CELLS_AT_A_TIME = 2**18


def read_numbers(X: Any, name: str) -> Array:
    """`X` where it lives, with any number of axes, or sparse. On a device it is made floats."""
    if not backend_of(X).can_compute:
        X = to_host(X)
    if is_sparse_tensor(X) or is_cupy_sparse(X):
        return _as_sparse_table(X, name)
    if backend_of(X) is not HOST:
        return X if isinstance(X, SparseTable) else as_plain_floats(X, name)
    if scipy.sparse.issparse(X):
        return _as_csr(X, name)
    refuse_iterators(X, name)
    try:
        values = np.asarray(X)
        if values.dtype.kind in "OUST":
            values = values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"{name} must be a rectangular table of numbers, or a data frame if it holds text: "
            f"{error}"
        ) from error
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} has dtype {values.dtype}.")
    if values.dtype.kind not in "biuf":
        raise TypeError(f"{name} has dtype {values.dtype}. Pass dates and records in a data frame.")
    if values.itemsize > 8 or not values.dtype.isnative:
        values = values.astype(np.float64)
    return np.where(np.ma.getmaskarray(X), np.nan, values) if np.ma.is_masked(X) else values


def finer_than_float32(X: Array) -> Bools:
    """Whether each [table, column] of a dense table, or of several, has a value float32 lacks."""
    backend = backend_of(X)
    tables = X if X.ndim == 3 else X[None, ...]
    n_tables, n_rows, n_columns = tables.shape
    found = np.zeros((n_tables, n_columns), bool)
    if X.dtype == backend.xp.float32 or getattr(X, "itemsize", 8) <= 2:
        return found
    most_rows = max(_CELLS_AT_A_TIME // found.size, 1)
    start, stop = 0, min(_FIRST_ROWS, most_rows)
    with backend.selected():
        while start < n_rows and not found.all():
            rows = tables[:, start : min(stop, n_rows), :]
            found |= to_host(backend.xp.any(_is_rounded(backend.xp, rows), axis=1))
            start, stop = stop, stop + most_rows
    return found


def sparse_columns_finer_than_float32(X: Any) -> Ints:
    """The columns of a sparse table that have a value which float32 lacks, rising."""
    backend, found = backend_of(X), [np.zeros(0, np.int64)]
    # A cell's number and its column are equal, modulo the number of columns.
    places, values = (X.indices, X.data) if backend is HOST else (X.X.cells, X.values)
    with backend.selected():
        for start in range(0, X.nnz, _CELLS_AT_A_TIME):
            some = slice(start, min(start + _CELLS_AT_A_TIME, X.nnz))
            (rounded,) = backend.xp.nonzero(_is_rounded(backend.xp, values[some]))
            columns = to_host(backend.xp.take(places[some], rounded, axis=0)) % X.shape[1]
            found.append(np.unique(columns))
    return np.unique(np.concatenate(found))


def _is_rounded(xp: Any, values: Array) -> Array:
    """Whether a cast to float32 changes each value."""
    wide = xp.astype(values, xp.float64, copy=False)
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        narrow = xp.astype(wide, xp.float32)
    return (xp.astype(narrow, xp.float64) != wide) & ~xp.isnan(wide)


def refuse_iterators(X: Any, name: str) -> None:
    """Raise for a `DataLoader`, or anything else that gives its rows a few at a time."""
    is_indexed = hasattr(X, "__getitem__") or hasattr(X, "__array__") or scipy.sparse.issparse(X)
    if is_torch_dataset(X) or (isinstance(X, Iterable) and not is_indexed):
        raise TypeError(
            f"{name} is a {type(X).__name__}, but all the rows are needed at once. Pass one "
            "tensor, array or frame: join the batches with torch.cat, and their labels too."
        )


def _as_csr(X: Any, name: str) -> Any:
    check_shape(X.shape, name, may_be_empty=True)
    if X.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} has dtype {X.dtype}.")
    matrix = scipy.sparse.csr_array(X)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()  # it may share the caller's arrays
        matrix.sum_duplicates()
    return matrix


def _as_sparse_table(X: Any, name: str) -> SparseTable:
    check_shape(tuple(X.shape), name, may_be_empty=True)
    backend, (n_rows, n_features) = backend_of(X), X.shape
    with backend.selected():  # X_val need not be on X's device
        row, column, value = coordinates_of(X, backend.xp)
        cells = backend.xp.astype(row, backend.xp.int64, copy=False) * n_features + column
        return SparseTable(DeviceSparse(cells, as_plain_floats(value, name), n_rows, n_features))


def check_shape(shape: tuple[int, ...], name: str, may_be_empty: bool = False) -> None:
    if len(shape) != 2:
        hint = (
            f" Reshape your data with {name}.reshape(-1, 1) if it is one feature, "
            f"or {name}.reshape(1, -1) if it is one row."
        )
        raise ValueError(
            f"{name} must have 2 dimensions (rows, features), but its shape is {shape}."
            + hint * (len(shape) == 1)
        )
    if shape[0] == 0 and not may_be_empty:
        raise ValueError(
            f"{name} has no rows: 0 sample(s) (shape={shape}) while a minimum of 1 is required."
        )
    if shape[1] == 0:
        raise ValueError(
            f"{name} has 0 feature(s) (shape={shape}) while a minimum of 1 is required."
        )
