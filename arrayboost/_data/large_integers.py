"""Refusing whole numbers that float64 cannot tell apart."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._runtime.backends import HOST, backend_of
from .encoding import Table
from .frames import Frame
from .table_lists import Frames

_LARGEST_EXACT = 2**53


def check_integers(X: Any, table: Table) -> None:
    """Refuse a training column whose whole numbers float64 would merge. X was read into `table`.

    A few values may merge, as nanosecond times do. If most of a column's did, it would be lost.
    """
    if isinstance(table, Frame | Frames):
        for frame in table.frames if isinstance(table, Frames) else [table]:
            for cells in frame.columns:
                is_whole = cells.series.dtype.is_integer() or cells.series.dtype == nw.Object
                if (
                    is_whole
                    and cells.kind == "number"
                    and (abs(cells.numbers) >= _LARGEST_EXACT).any()
                ):
                    n_left = len(np.unique(cells.numbers[~np.isnan(cells.numbers)]))
                    _check(repr(cells.series.name), len(cells.distinct.values), n_left)
        return
    backend = backend_of(table)
    rows, xp = table if backend is HOST else X, backend.xp  # on a device, the table is floats
    if isinstance(rows, list | tuple):
        for own in rows:
            check_integers(own, own)
        return
    if hasattr(rows, "nnz") or rows.dtype != xp.int64 or 0 in rows.shape:
        return
    rows = xp.reshape(rows, (-1, rows.shape[-1]))
    is_large = (xp.max(rows, axis=0) >= _LARGEST_EXACT) | (xp.min(rows, axis=0) <= -_LARGEST_EXACT)
    for column in map(int, xp.nonzero(is_large)[0]):
        values = xp.unique_values(rows[:, column])
        _check(
            str(column), values.shape[0], xp.unique_values(xp.astype(values, xp.float64)).shape[0]
        )


def _check(name: str, n_distinct: int, n_left: int) -> None:
    if 2 * n_left <= n_distinct:
        raise ValueError(
            f"Column {name} of X has whole numbers past 2^53, and in float64 its {n_distinct:,} "
            f"values become {n_left:,}. Subtract the lowest from them, or make it a category."
        )
