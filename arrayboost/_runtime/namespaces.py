"""Each library's array API namespace, with the same functions at less cost.

The core has no negative indices and no array subclasses, so the checks for them can go. It never
writes to a mask, so a mask can be read as int8 where it lies.
"""

from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np

from .._core.engine import Array, Namespace
from .gpu_reductions import argmax_in_two_stages, as_one_running_sum, in_two_stages, row_by_row
from .matrix_products import matmul_on_one_thread
from .narrow_rows import take_on_gpu
from .numpy_sorts import argsort, sort
from .tape import Taped


def numpy_namespace() -> Namespace:
    """NumPy's, without the Python wrappers that take longer than a small array's arithmetic."""

    def take(x: Array, indices: Array, /, *, axis: int) -> Array:
        if type(indices) is Taped:  # which NumPy's own arrays would try to read
            return indices.gather(x, indices, axis)
        return x.take(indices, axis, None, "clip")  # up to twice as fast as the default mode

    def searchsorted(x1: Array, x2: Array, /, *, side: str = "left") -> Array:
        return x2.search(x1, x2, side) if type(x2) is Taped else x1.searchsorted(x2, side)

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
        sort=sort,
        argsort=argsort,
        matmul=matmul_on_one_thread,
        sum=reduction(np.add),
        max=reduction(np.maximum),
        min=reduction(np.minimum),
        any=reduction(np.logical_or),
        all=reduction(np.logical_and),
        cumulative_sum=lambda x, /, *, axis=0: np.add.accumulate(x, axis),
        argmax=lambda x, /, *, axis=None, keepdims=False: x.argmax(axis, keepdims=keepdims),
        nonzero=lambda x, /: x.nonzero(),
        repeat=lambda x, repeats, /: x.repeat(repeats),
        searchsorted=searchsorted,
        astype=astype,
        unstack=lambda x, /, *, axis=0: np.unstack(x, axis=axis) if axis else tuple(x),
        reshape=lambda x, /, shape: x.reshape(shape),
        matrix_transpose=lambda x, /: x.mT,
    )


def torch_namespace(on_gpu: bool, for_vmap: bool = False) -> Namespace:
    """PyTorch's, less the three passes that `take` spends on negative indices."""
    standard = import_module("array_api_compat.torch")

    def take(x: Array, indices: Array, /, *, axis: int) -> Array:
        return x.index_select(axis, indices)

    def astype(x: Array, dtype: Any, /, *, copy: bool = True) -> Array:
        is_mask_as_int8 = dtype is standard.int8 and x.dtype is standard.bool
        if is_mask_as_int8 and not copy and not for_vmap:  # `vmap` has no rule for such a view
            return x.view(dtype)
        return x.to(dtype, copy=copy)

    def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
        return tuple(x.unbind(axis))  # `vmap` has no rule for the standard one's `moveaxis`

    xp = _with(standard, take=take, astype=astype, unstack=unstack)
    if on_gpu:
        xp.take = take_on_gpu
        xp.cumulative_sum = as_one_running_sum(
            standard, standard.cumulative_sum, any_short_axis=False
        )
    return xp


def cupy_namespace() -> Namespace:
    """CuPy's, fit for a CUDA graph, and with no work left to a single block of threads."""
    cupy, standard = import_module("cupy"), import_module("array_api_compat.cupy")

    def concat(arrays: list[Array], /, *, axis: int = 0) -> Array:
        # For more than eight, CuPy sends their addresses from the host, which no graph can replay.
        while len(arrays) > 8:
            groups = (arrays[start : start + 8] for start in range(0, len(arrays), 8))
            arrays = [standard.concat(group, axis=axis) for group in groups]
        return standard.concat(arrays, axis=axis)

    def stack(arrays: list[Array], /, *, axis: int = 0) -> Array:
        return concat([standard.expand_dims(x, axis=axis) for x in arrays], axis=axis)

    def astype(x: Array, dtype: Any, /, *, copy: bool = True) -> Array:
        cast = x.astype(dtype, copy=copy)
        if x.dtype != np.float32 or dtype != np.float64:
            return cast
        # CuPy's kernels read a subnormal float32 as 0. Its bits are its size in units of 2^-149.
        bits = x.view(np.int32)
        size = bits & 0x7FFFFFFF
        tiny = size * 2.0**-149
        return cupy.where(size < 2**23, cupy.where(bits < 0, -tiny, tiny), cast)

    def count_nonzero(x: Array, /, **axes: Any) -> Array:
        return xp.sum(x if x.dtype == np.bool_ else x != 0, **axes)

    def owners(counts: Array) -> Array:
        """Each place in the 1-D `counts`, that many times, by one device-wide running sum."""
        stops = cupy.cumsum(counts, dtype=np.int64)
        return cupy.searchsorted(stops, cupy.arange(int(stops[-1]) if stops.size else 0), "right")

    xp = _with(standard, concat=concat, stack=stack, astype=astype, count_nonzero=count_nonzero)
    xp.nonzero, xp.repeat = lambda x, /: (owners(x),), lambda x, counts, /: x.take(owners(counts))
    plain = _with(xp)
    for name in ("sum", "max", "min", "any", "all"):
        setattr(xp, name, in_two_stages(plain, getattr(plain, name)))
    xp.argmax = argmax_in_two_stages(plain)
    # With no axis, `cupy.cumsum` goes to CUB.
    xp.cumulative_sum = as_one_running_sum(plain, cupy.cumsum, any_short_axis=True)
    xp.sort, xp.argsort = row_by_row(plain, plain.sort), row_by_row(plain, plain.argsort)
    return xp


def _with(standard: Namespace, **functions: Any) -> Namespace:
    return SimpleNamespace(**(vars(standard) | functions))
