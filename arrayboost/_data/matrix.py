"""Feature matrices that are all numbers."""

from typing import Any

import numpy as np
import scipy.sparse

from .._core.engine import Array
from .._runtime.backends import HOST, as_plain_floats, backend_of
from .._runtime.memory import require_memory


def read_numbers(X: Any, name: str) -> Array:
    """`X` in float32 or float64, where it lives, with any number of axes."""
    if backend_of(X) is not HOST:
        return as_plain_floats(X, name)
    if scipy.sparse.issparse(X):
        dtype = np.dtype(np.float32 if X.dtype == np.float32 else np.float64)
        what = f"{name} is sparse with shape {X.shape}, and making it dense"
        require_memory(HOST, int(np.prod(X.shape, dtype=object)) * dtype.itemsize, what)
        return X.astype(dtype).toarray(order="C")
    try:
        values = np.asarray(X)
        if values.dtype.kind in "OUS":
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
    if values.dtype not in (np.float32, np.float64):
        values = values.astype(np.float32 if values.itemsize <= 2 else np.float64)
    return np.where(np.ma.getmaskarray(X), np.nan, values) if np.ma.is_masked(X) else values


def check_shape(shape: tuple[int, ...], name: str) -> None:
    if len(shape) != 2:
        hint = (
            f" Reshape your data with {name}.reshape(-1, 1) if it is one feature, "
            f"or {name}.reshape(1, -1) if it is one row."
        )
        raise ValueError(
            f"{name} must have 2 dimensions (rows, features), but its shape is {shape}."
            + hint * (len(shape) == 1)
        )
    if shape[0] == 0:
        raise ValueError(
            f"{name} has no rows: 0 sample(s) (shape={shape}) while a minimum of 1 is required."
        )
    if shape[1] == 0:
        raise ValueError(
            f"{name} has 0 feature(s) (shape={shape}) while a minimum of 1 is required."
        )
