"""What every kind of table can do, and the kind that holds only numbers."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from ..._core.engine import Array
from ..._core.feature_matrix import Compact, dense
from ..._runtime.backends import HOST, Backend, Wrapper, backend_of, to_host
from ..._types import Floats, Ints
from .sparse_matrices import DeviceSparse, Sparse

LARGEST_EXACT = 2**53  # up to here, float64 holds every whole number


class LargeColumn(NamedTuple):
    """A column with a number past 2^53, before and after it is rounded."""

    name: str
    exact: NDArray[Any]  # [row] equal only where the user's values are
    rounded: Floats  # [row] NaN if it is missing


class Table(Wrapper):
    """The rows of an X that has been read: `Numbers`, a `Frame`, or a `TableList` of either."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]: ...

    @abstractmethod
    def take(self, rows: Ints) -> "Table":
        """The table of some rows, as it would have been read on its own."""

    @abstractmethod
    def to_host(self) -> "Table": ...

    @property
    def parts(self) -> list["Table"]:
        """The tables that it is made of, end to end."""
        return [self]

    @property
    def n_stored(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def labels(self) -> list[Any] | None:
        """The columns' labels, if it is a data frame."""
        return None

    @property
    def float32_columns(self) -> tuple[int, ...]:
        """Those that a frame holds in float32."""
        return ()

    def large_columns(self) -> Iterator[LargeColumn]:
        """The columns whose whole numbers may have been rounded when they were read."""
        return iter(())


@dataclass(frozen=True, eq=False)
class Numbers(Table):
    """A dense array or a sparse matrix, where it lives."""

    X: Array  # [1, row, column], and perhaps `Compact`
    given: Any = None  # what it was read from, if that may hold whole numbers past 2^53

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.X.shape[1]), int(self.X.shape[2])

    @property
    def backend(self) -> Backend:
        return backend_of(self.X)

    @property
    def n_stored(self) -> int:
        return self.X.n_stored if isinstance(self.X, Compact) else super().n_stored

    def take(self, rows: Ints) -> "Numbers":
        run, backend = as_run(rows), self.backend
        if isinstance(self.X, Compact):
            return Numbers(self.X.rows(backend.send(rows) if run is None else run))
        if run is not None:
            return Numbers(self.X[:, run, :])
        if backend is HOST and not self.X.flags.c_contiguous:  # which `take` would copy in full
            return Numbers(self.X[:, rows, :])
        return Numbers(backend.xp.take(self.X, backend.send(rows), axis=1))

    def to_host(self) -> "Numbers":
        return Numbers(to_host(self.X))

    def as_x(self) -> Any:
        """The table in a form that a user's code can take, or at least hand to an estimator."""
        if isinstance(self.X, Sparse):
            return self.X.matrix
        return self if isinstance(self.X, DeviceSparse) else dense(self.X)[0, ...]

    def large_columns(self) -> Iterator[LargeColumn]:
        if isinstance(self.given, Table):
            yield from self.given.large_columns()
        if self.given is None or isinstance(self.given, Table):
            return
        values = self.X.values if isinstance(self.X, Compact) else self.X
        if not self.backend.xp.any(is_large(values)):
            return
        exact = to_host(self.given)
        if scipy.sparse.issparse(exact):
            exact = scipy.sparse.csr_array(exact)
            columns = np.unique(exact.indices[is_large(exact.data)])
            by_column = (exact[:, [column]].toarray()[:, 0] for column in columns)
        else:
            exact = np.asarray(exact, object if isinstance(exact, list | tuple) else None)
            exact = exact.reshape(self.shape)
            columns = np.flatnonzero(is_large(to_host(self.X)[0]).any(axis=0))
            by_column = (exact[:, column] for column in columns)
        for column, own in zip(columns, by_column, strict=True):
            yield LargeColumn(str(column), own, own.astype(np.float64))


def as_run(rows: Ints) -> slice | None:
    """Some rows as a slice, which needs no copy, if they are neighbours in order."""
    if len(rows) == 0:
        return slice(0, 0)
    is_run = rows[-1] - rows[0] == len(rows) - 1 and (np.diff(rows) == 1).all()
    return slice(int(rows[0]), int(rows[-1]) + 1) if is_run else None


def is_large(numbers: Any) -> Any:
    return (numbers >= LARGEST_EXACT) | (numbers <= -LARGEST_EXACT)
