"""PyTorch's `take` on a GPU, kept from a kernel that suits only wide rows.

CUDA's `index_select`, and a lookup by one index, give each row a whole block of threads if the
rows lie a multiple of 16 bytes apart. For a row of two int64, one thread of the block would work.
Any other gather gives each cell a thread.
"""

import math
from importlib import import_module

from .._core.engine import Array

_NARROW_BYTES = 256  # a narrower row keeps under half of a block's first warp busy


def take_on_gpu(x: Array, indices: Array, /, *, axis: int) -> Array:
    """The standard's `take`, for indices that are not negative."""
    axis %= x.ndim
    if not _has_narrow_rows(x, axis):
        return x.index_select(axis, indices)
    rows = x.reshape(x.shape[axis], -1)
    n_taken = indices.shape[0]
    # One way makes more passes over the indices, and the other over the rows.
    takes_few = isinstance(n_taken, int) and n_taken < rows.shape[0]
    taken = _by_two_indices(rows, indices) if takes_few else _spaced(rows).index_select(0, indices)
    return taken.reshape(*x.shape[:axis], n_taken, *x.shape[axis + 1 :])


def _has_narrow_rows(x: Array, axis: int) -> bool:
    import torch  # Dynamo cannot follow `import_module`

    # A trace must not come to depend on its symbolic lengths, which Dynamo passes off as integers.
    if torch.compiler.is_dynamo_compiling() or not all(isinstance(n, int) for n in x.shape):
        return False
    row_bytes = math.prod(x.shape[axis + 1 :]) * x.itemsize
    is_one_table = math.prod(x.shape[:axis]) == 1 and x.numel() > 0
    return bool(is_one_table and row_bytes < _NARROW_BYTES and row_bytes % 16 == 0)


def _by_two_indices(rows: Array, indices: Array) -> Array:
    return rows[None][indices.new_zeros(indices.shape), indices]


def _spaced(rows: Array) -> Array:
    """A copy of a table with one unused cell after each row."""
    return import_module("torch").cat([rows, rows[:, :1]], dim=1)[:, :-1]
