"""Reductions, running sums and sorts of a few long rows, spread over a whole GPU.

The libraries give each row to one block of threads, and a single model has a single row. Each
function here wraps a library's own, and gives the same result.
"""

import math
from collections.abc import Callable

from .._core.engine import Array, Namespace

Function = Callable[..., Array]

MOST_FOR_A_BLOCK = 2**16  # elements
_STRIDE = 2**11  # a block may take 32 rows of this length, if they are neighbours in memory
_MOST_SHORT_ROWS = 2**15  # for which PyTorch sizes its blocks to suit the rows


def in_two_stages(xp: Namespace, reduce: Function) -> Function:
    """Wrap `sum`, `max`, `min`, `any` or `all` so that it reduces long rows in two stages."""

    def staged(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
        rows = _long_rows(xp, x, axis)
        if rows is None:
            return reduce(x, axis=axis, keepdims=keepdims)
        strides, rest = _in_strides(xp, rows)
        found = staged(xp.concat([reduce(strides, axis=-1), rest], axis=-1), axis=-1)
        return _with_axis(xp, found, x, axis) if keepdims else found

    return staged


def argmax_in_two_stages(xp: Namespace) -> Function:
    def argmax(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
        rows = _long_rows(xp, x, axis)
        if rows is None:
            return xp.argmax(x, axis=axis, keepdims=keepdims)
        strides, rest = _in_strides(xp, rows)
        first_of_rest = strides.shape[-2] * _STRIDE
        places = [
            xp.argmax(strides, axis=-1) + xp.arange(0, first_of_rest, _STRIDE),
            xp.broadcast_to(xp.arange(first_of_rest, rows.shape[-1]), rest.shape),
        ]
        best = argmax(xp.concat([xp.max(strides, axis=-1), rest], axis=-1), axis=-1, keepdims=True)
        found = xp.take_along_axis(xp.concat(places, axis=-1), best, axis=-1)[..., 0]
        return _with_axis(xp, found, x, axis) if keepdims else found

    return argmax


def as_one_running_sum(xp: Namespace, flat_running_sum: Function, any_short_axis: bool) -> Function:
    """A `cumulative_sum` of integers that runs through all the rows as one flat array.

    The sum through all the rows may wrap around, and taking off a row's start undoes that.
    any_short_axis: whether the library is quick along any short axis. PyTorch is not: along any
    but the last it uses one thread a column, and it gives each of very many short rows a block.
    """

    def cumulative_sum(x: Array, /, *, axis: int = 0) -> Array:
        if x.ndim == 1:
            return flat_running_sum(x)
        is_last, n_rows = axis in (-1, x.ndim - 1), math.prod(x.shape) // max(x.shape[axis], 1)
        is_quick = any_short_axis or (is_last and n_rows <= _MOST_SHORT_ROWS)
        if x.shape[axis] <= _STRIDE and is_quick:
            return xp.cumulative_sum(x, axis=axis)
        rows = xp.moveaxis(x, axis, -1)
        running = xp.reshape(flat_running_sum(xp.reshape(rows, (-1,))), rows.shape)
        if math.prod(rows.shape[:-1]) > 1:
            running = running - (running[..., :1] - rows[..., :1])
        return xp.moveaxis(running, -1, axis)

    return cumulative_sum


def row_by_row(xp: Namespace, sort: Function) -> Function:
    """Wrap CuPy's `sort` or `argsort`, which take a radix sort only to an array with one axis."""

    def sort_rows(x: Array, /, *, axis: int = -1, stable: bool = True) -> Array:
        n_rows = math.prod(x.shape[:-1])
        is_few = n_rows == 1 or (n_rows > 1 and x.shape[-1] > MOST_FOR_A_BLOCK)
        if x.ndim == 1 or axis not in (-1, x.ndim - 1) or not is_few:
            return sort(x, axis=axis, stable=stable)
        first, *rest = (sort(row, stable=stable) for row in xp.reshape(x, (n_rows, x.shape[-1])))
        return xp.reshape(xp.concat([first, *rest]) if rest else first, x.shape)

    return sort_rows


def _long_rows(xp: Namespace, x: Array, axis: int | None) -> Array | None:
    """The array with the axis last, or None unless a block would get too much of it."""
    if math.prod(x.shape) <= MOST_FOR_A_BLOCK or isinstance(axis, tuple):
        return None
    rows = xp.reshape(x, (-1,)) if axis is None else xp.moveaxis(x, axis, -1)
    lies_together = rows.strides[-1] == rows.itemsize
    return rows if rows.shape[-1] > (MOST_FOR_A_BLOCK if lies_together else _STRIDE) else None


def _in_strides(xp: Namespace, rows: Array) -> tuple[Array, Array]:
    """Views of the rows as [..., stride, element], and of the elements that are left over."""
    count = rows.shape[-1] // _STRIDE
    whole, rest = rows[..., : count * _STRIDE], rows[..., count * _STRIDE :]
    return xp.reshape(whole, (*rows.shape[:-1], count, _STRIDE)), rest


def _with_axis(xp: Namespace, found: Array, x: Array, axis: int | None) -> Array:
    return xp.reshape(found, (1,) * x.ndim) if axis is None else xp.expand_dims(found, axis=axis)
