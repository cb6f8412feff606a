"""Sparse matrices and frames' indicators, which are never written out in full."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import scipy.sparse

from .._core.engine import split_evenly
from .._core.feature_matrix import Compact, Stored
from .._core.weights import MOST_MEMBERS
from .._runtime.backends import HOST
from .._runtime.memory import require_memory
from .._types import Floats, Ints

_PASSES = 8  # over a sparse matrix, each of which turns some of its columns round


class Sparse(Compact):
    """A SciPy sparse matrix, as the searches read it."""

    def __init__(self, matrix: Any) -> None:
        """Wrap a CSR matrix that has no duplicates."""
        self.matrix, self.shape = matrix, (1, matrix.shape[0], matrix.shape[1])

    @property
    def n_stored(self) -> int:
        return int(self.matrix.nnz)

    def read(self, row: Ints, feature: Ints) -> Floats:
        if len(row) == 0:  # for which SciPy gives a sparse matrix
            return np.zeros(0)
        return np.asarray(self.matrix[row, feature], np.float64)

    def rows(self, index: Ints | slice) -> Self:
        return type(self)(self.matrix[index])

    def features(self, index: Ints) -> Self:
        return type(self)(self.matrix[:, index])

    def stored(self, most_cells: int) -> Iterator[Stored]:
        matrix, n_passes = self.matrix, min(_PASSES, self.n_stored // most_cells + 1)
        if self.shape[2] <= self.n_stored:
            features = np.arange(self.shape[2])
        else:  # so that empty columns cost nothing
            features, place = np.unique(matrix.indices.astype(np.int64), return_inverse=True)
            matrix = scipy.sparse.csr_array(
                (matrix.data, place, matrix.indptr), (self.shape[1], len(features))
            )
        for tile in split_evenly(len(features), -(-len(features) // n_passes)):
            yield from _padded(matrix[:, tile].tocsc(), features[tile], most_cells)

    def dense(self) -> Floats:
        _require_room(self, f"X is sparse with shape {self.shape[1:]}, and making it dense")
        found: Floats = self.matrix.astype(np.float64).toarray(order="C")[None]
        return found


class Indicators(Compact):
    """Features of which some say whether a column holds one level. NaN is NaN in them all."""

    def __init__(self, columns: Floats, column: Ints, level: Floats) -> None:
        """Wrap [row, column] values.

        column, level: [feature]. The level is NaN for a feature that is no indicator.
        """
        self._columns, self._column, self._level = columns, column, level
        self.shape = (1, len(columns), len(column))

    @property
    def n_stored(self) -> int:
        return self._columns.size

    def read(self, row: Ints, feature: Ints) -> Floats:
        cell = row * self._columns.shape[1] + self._column.take(feature)
        return _indicated(self._columns.take(cell), self._level.take(feature))

    def rows(self, index: Ints | slice) -> Self:
        return type(self)(self._columns[index], self._column, self._level)

    def features(self, index: Ints) -> Self:
        kept, column = np.unique(self._column[index], return_inverse=True)
        return type(self)(self._columns[:, kept], column, self._level[index])

    def stored(self, most_cells: int) -> Iterator[Stored]:
        n_rows, plain = self.shape[1], np.flatnonzero(np.isnan(self._level))
        for tile in split_evenly(len(plain), min(most_cells // n_rows, MOST_MEMBERS)):
            values = self._columns.T[self._column[plain[tile]]].astype(np.float64)
            yield Stored(plain[tile], np.tile(np.arange(n_rows), (len(values), 1)), values)

    def categories(self) -> Iterator[tuple[Ints, Floats]]:
        for first in np.flatnonzero(self._level == 0):
            stop = np.searchsorted(self._column, self._column[first], "right")
            yield np.arange(first, stop), self._columns[:, self._column[first]]

    def dense(self) -> Floats:
        _require_room(self, f"X has {self.shape[2]:,} features, and writing out its indicators")
        return _indicated(self._columns[:, self._column], self._level)[None]


def _indicated(value: Floats, level: Floats) -> Floats:
    return np.where(np.isnan(value) | np.isnan(level), value, value == level).astype(
        np.float64, copy=False
    )


def _require_room(X: Compact, what: str) -> None:
    require_memory(HOST, 8 * X.shape[1] * X.shape[2], f"{what} for this learner")


def _padded(columns: Any, features: Ints, most_cells: int) -> Iterator[Stored]:
    """A CSC matrix in tiles.

    Columns of like length go together, so padding at most doubles them.
    """
    count = np.diff(columns.indptr)
    length_class = np.frexp(count)[1]
    for size in np.unique(length_class[count > 0]):
        alike = np.flatnonzero(length_class == size)
        for tile in split_evenly(len(alike), min(most_cells >> int(size), MOST_MEMBERS)):
            chosen = alike[tile]
            place = np.arange(-1, count[chosen].max())
            is_listed = (place >= 0) & (place < count[chosen, None])
            cell = (columns.indptr[chosen, None] + place) * is_listed
            row = np.where(is_listed, columns.indices[cell], -1).astype(np.int64)
            yield Stored(
                features[chosen], row, np.where(is_listed, columns.data[cell], 0).astype(np.float64)
            )
