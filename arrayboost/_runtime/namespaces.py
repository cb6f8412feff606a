"""Each library's array API namespace, with the same functions at less cost.

The core has no negative indices and no array subclasses, so the checks for them can go. It never
writes to a mask, so a mask can be read as int8 where it lies.
"""

from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np

from .._core.engine import Array, Namespace


def numpy_namespace() -> Namespace:
    """NumPy's, without the Python wrappers that take longer than a small array's arithmetic."""

    def take(x: Array, indices: Array, /, *, axis: int) -> Array:
        return x.take(indices, axis, None, "clip")  # up to twice as fast as the default mode

    def astype(x: Array, dtype: Any, /, *, copy: bool = True) -> Array:
        if dtype is np.int8 and not copy and x.dtype.kind == "b":
            return x.view(dtype)
        return x.astype(dtype, copy=copy)

    def reduction(ufunc: Any) -> Any:
        return lambda x, /, *, axis=None, keepdims=False: ufunc.reduce(
            x, axis, None, None, keepdims
        )

    return _with(
        np,
        take=take,
        sum=reduction(np.add),
        max=reduction(np.maximum),
        min=reduction(np.minimum),
        cumulative_sum=lambda x, /, *, axis=0: np.add.accumulate(x, axis),
        argmax=lambda x, /, *, axis=None, keepdims=False: x.argmax(axis, keepdims=keepdims),
        astype=astype,
        unstack=lambda x, /, *, axis=0: np.unstack(x, axis=axis) if axis else tuple(x),
        reshape=lambda x, /, shape: x.reshape(shape),
        matrix_transpose=lambda x, /: x.mT,
    )


def torch_namespace() -> Namespace:
    """PyTorch's, less the three passes that `take` spends on negative indices."""
    standard = import_module("array_api_compat.torch")

    def take(x: Array, indices: Array, /, *, axis: int) -> Array:
        return x.index_select(axis, indices)

    def astype(x: Array, dtype: Any, /, *, copy: bool = True) -> Array:
        if dtype is standard.int8 and not copy and x.dtype is standard.bool:
            return x.view(dtype)
        return x.to(dtype, copy=copy)

    return _with(standard, take=take, astype=astype)


def cupy_namespace() -> Namespace:
    """CuPy's, joining at most eight arrays in one call.

    For more it sends a table of their addresses from the host, which a CUDA graph cannot replay.
    """
    standard = import_module("array_api_compat.cupy")

    def concat(arrays: list[Array], /, *, axis: int = 0) -> Array:
        while len(arrays) > 8:
            groups = (arrays[start : start + 8] for start in range(0, len(arrays), 8))
            arrays = [standard.concat(group, axis=axis) for group in groups]
        return standard.concat(arrays, axis=axis)

    def stack(arrays: list[Array], /, *, axis: int = 0) -> Array:
        return concat([standard.expand_dims(x, axis=axis) for x in arrays], axis=axis)

    return _with(standard, concat=concat, stack=stack)


def _with(standard: Namespace, **functions: Any) -> Namespace:
    return SimpleNamespace(**(vars(standard) | functions))
