"""Refusing whole numbers that float64 cannot tell apart."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from ..._core.engine import Array
from ..._runtime.backends import HOST, backend_of, to_host
from ..._types import Floats, Ints
from ..encoding import Table, read_table
from ..frames.frame import Frame, is_frame
from ..targets import LARGEST_EXACT
from .sparse_matrices import SparseTable
from .table_lists import Tables


class _LargeColumn(NamedTuple):
    """A column with a number past 2^53, before and after it is rounded."""

    name: str
    exact: NDArray[Any]  # [row] equal only where the user's values are
    rounded: Floats  # [row] NaN if it is missing

    def check(self, rows: Ints | slice) -> None:
        rounded = self.rounded[rows]
        is_present = ~np.isnan(rounded)
        n_distinct = len(np.unique(self.exact[rows][is_present]))
        n_left = len(np.unique(rounded[is_present]))
        if 0 < 2 * n_left <= n_distinct:
            raise ValueError(
                f"Column {self.name} of X has whole numbers past 2^53, and in float64 its "
                f"{n_distinct:,} values become {n_left:,}. Subtract the lowest from them, or make "
                "it a category."
            )


def check_integers(X: Any, table: Table, groups: Sequence[Ints | slice] = (slice(None),)) -> None:
    """Refuse a training column whose whole numbers float64 would merge. X was read into `table`.

    A few values may merge, as nanosecond times do. If most of a column's did, it would be lost.
    Each model's rows are judged alone: its own table, or its rows among `groups`.
    """
    if isinstance(table, Tables):
        for own, read in zip(X, table.tables, strict=True):
            check_integers(
                own, read_table(own) if is_frame(own) != isinstance(read, Frame) else read
            )
    elif len(table.shape) == 3:
        for model in _places_of_large(X, table, across=(1, 2)):
            check_integers(X[model, ...], read_table(X[model, ...]))
    else:
        for column in _large_columns(X, table):
            for rows in groups:
                column.check(rows)


def _large_columns(X: Any, table: Table) -> Iterator[_LargeColumn]:
    if isinstance(table, Frame):
        return _of_frame(table)
    if isinstance(table, SparseTable):  # whose values have been made floats
        is_suspect = _may_hold_integers(X) and backend_of(table).xp.any(_is_large(table.values))
        return _of_sparse(to_host(X).tocsr()) if is_suspect else iter(())
    return _of_sparse(table) if scipy.sparse.issparse(table) else _of_array(X, table)


def _of_frame(frame: Frame) -> Iterator[_LargeColumn]:
    for cells in frame.columns:
        dtype = cells.dtype
        may_be_whole = dtype.is_integer() or dtype in (nw.Object, nw.Decimal)
        if may_be_whole and cells.kind == "number" and _is_large(cells.numbers).any():
            yield _LargeColumn(repr(cells.label), cells.distinct.place, cells.numbers)


def _of_sparse(matrix: Any) -> Iterator[_LargeColumn]:
    if matrix.dtype.kind in "iu":
        for column in np.unique(matrix.indices[_is_large(matrix.data)]):
            exact = matrix[:, [column]].toarray()[:, 0]
            yield _LargeColumn(str(column), exact, exact.astype(np.float64))


def _of_array(X: Any, table: Array) -> Iterator[_LargeColumn]:
    columns = _places_of_large(X, table, across=(0,))
    if columns and backend_of(X) is HOST:
        X = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    for column in columns:
        rounded = to_host(table[:, column]).astype(np.float64)
        yield _LargeColumn(str(column), to_host(X[:, column]), rounded)


def _places_of_large(X: Any, table: Array, across: tuple[int, ...]) -> list[int]:
    """Where along its remaining axis the table has a large number that may have been whole."""
    xp = backend_of(table).xp
    if not _may_hold_integers(X) or table.dtype not in (xp.int64, xp.uint64, xp.float64):
        return []
    places: list[int] = np.flatnonzero(to_host(xp.any(_is_large(table), axis=across))).tolist()
    return places


def _may_hold_integers(X: Any) -> bool:
    backend = backend_of(X)
    if backend is HOST:
        return not isinstance(X, np.ndarray) or X.dtype.kind in "iuO"
    return bool(backend.xp.isdtype(X.dtype, "integral"))


def _is_large(numbers: Any) -> Any:
    return (numbers >= LARGEST_EXACT) | (numbers <= -LARGEST_EXACT)
