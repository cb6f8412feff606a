"""Reading an X that is an array, a list of rows or a sparse matrix."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from ..._runtime.backends import HOST, as_plain_floats, backend_of, is_torch_dataset, to_host
from ..._runtime.sparse_tensors import coordinates_of, is_cupy_sparse, is_sparse_tensor
from .sparse_matrices import DeviceSparse, Sparse
from .table import Numbers


def read_numbers(X: Any, name: str) -> tuple[Numbers, tuple[int, ...]]:
    """`X` where it lives, and its shape. Tables on a leading axis are put end to end."""
    if not backend_of(X).can_compute:
        X = to_host(X)
    given = X if _may_hold_large_integers(getattr(X, "dtype", "object")) else None
    if is_sparse_tensor(X) or is_cupy_sparse(X):
        return Numbers(_on_device(X, name), given), tuple(X.shape)
    if scipy.sparse.issparse(X):
        return Numbers(Sparse(_as_csr(X, name)), given), X.shape
    backend = backend_of(X)
    values = _on_host(X, name) if backend is HOST else as_plain_floats(X, name)
    shape = tuple(values.shape)
    with backend.selected():
        rows = backend.xp.reshape(values, (1, math.prod(shape[:-1]), *(shape[-1:] or [1])))
    return Numbers(rows, given), shape


@lru_cache(typed=True)  # since some libraries warn if their dtypes are compared with NumPy's
def _may_hold_large_integers(dtype: Any) -> bool:
    return "int64" in str(dtype) or str(dtype) in ("object", ">i8", ">u8")


def _on_host(X: Any, name: str) -> NDArray[Any]:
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


def _on_device(X: Any, name: str) -> DeviceSparse:
    check_shape(tuple(X.shape), name, may_be_empty=True)
    backend, (n_rows, n_features) = backend_of(X), X.shape
    with backend.selected():  # X_val need not be on X's device
        row, column, value = coordinates_of(X, backend.xp)
        cells = backend.xp.astype(row, backend.xp.int64, copy=False) * n_features + column
        return DeviceSparse(cells, as_plain_floats(value, name), n_rows, n_features)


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
