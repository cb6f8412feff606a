"""NumPy's sorts, each by the quicker of its two algorithms for the data at hand.

Its quick sort is several times as fast as its stable one on values in no order. But the stable one
merges whatever runs it finds, and so wins on indicators and on sorted lists that lie end to end.
"""

import numpy as np

from .._core.engine import Array
from .tape import Taped

_SHORTEST_LOOKED_AT = 1024  # cells in a row; a shorter one is sorted in the time that looking takes
_SAMPLED = 32  # cells of a row
_MOST_RUNS_MERGED = 16


def sort(x: Array, /, *, axis: int = -1, stable: bool = True) -> Array:
    """Sort, by the stable sort if each row is only a few rising runs, which that merges."""
    if not stable and _has_long_rows(x, axis):
        n_runs = np.count_nonzero(x[..., 1:] < x[..., :-1]) * x.shape[-1] // x.size + 1
        stable = bool(n_runs <= _MOST_RUNS_MERGED)
    return np.sort(x, axis, stable=stable)


def argsort(x: Array, /, *, axis: int = -1, stable: bool = True) -> Array:
    """Argsort, by the stable sort in each row that is mostly one value. The other may stall."""
    if stable or x.ndim != 2 or not _has_long_rows(x, axis):
        return np.argsort(x, axis, stable=stable)
    sample = np.sort(x[:, :: x.shape[1] // _SAMPLED])
    is_filled = (sample == sample[:, sample.shape[1] // 2, None]).mean(axis=1) >= 0.5
    if is_filled.all() or not is_filled.any():
        return x.argsort(stable=bool(is_filled.any()))
    order = np.empty(x.shape, np.int64)
    order[is_filled], order[~is_filled] = x[is_filled].argsort(stable=True), x[~is_filled].argsort()
    return order


def _has_long_rows(x: Array, axis: int) -> bool:
    """Whether the sort is along rows that are worth a look. A tape's values cannot be read."""
    is_along_rows = axis in (-1, x.ndim - 1) and x.shape[-1] >= _SHORTEST_LOOKED_AT
    return is_along_rows and type(x) is not Taped and x.size > 0
