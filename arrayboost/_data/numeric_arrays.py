"""Reading an X that is an array, a list of rows or a sparse matrix."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.sparse

from .._core.engine import Array
from .._runtime.backends import HOST, as_plain_floats, backend_of, is_torch_dataset


def read_numbers(X: Any, name: str) -> Array:
    """`X` where it lives, with any number of axes, or as CSR. On a device it is made floats."""
    if backend_of(X) is not HOST:
        return as_plain_floats(X, name)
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
