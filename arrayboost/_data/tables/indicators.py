"""A frame's features, with one column of level numbers standing for a category's indicators."""

import copy
from collections.abc import Iterator
from typing import Self

import numpy as np

from ..._core.engine import Array, split_evenly
from ..._core.feature_matrix import Compact, Stored
from ..._core.weights import MOST_MEMBERS
from ..._runtime.backends import Backend, Wrapper, backend_of, to_host
from ..._runtime.memory import require_memory
from ..._types import Floats, Ints


class Indicators(Compact, Wrapper):
    """Features of which some say whether a column holds one level. NaN is NaN in them all."""

    def __init__(self, values: Array, column: Ints, level: Floats) -> None:
        """Wrap contiguous [row, column] values, on any back end.

        column, level: [feature] on the host. The level is NaN for a feature that is no indicator.
        For prediction, a feature that no split reads may be given any column.
        """
        self.values, self.column, self.level = values, column, level
        self._column_there, self._level_there = map(backend_of(values).send, (column, level))
        self.shape = (1, values.shape[0], len(column))

    def with_values(self, values: Array) -> Self:
        """The same features of other values, which may lie elsewhere."""
        return type(self)(values, self.column, self.level)

    @property
    def backend(self) -> Backend:
        return backend_of(self.values)

    def to_host(self) -> Self:
        return self.with_values(to_host(self.values))

    @property
    def n_stored(self) -> int:
        return int(self.values.shape[0] * self.values.shape[1])

    def read(self, row: Array, feature: Array) -> Array:
        cell = row * self.values.shape[1] + self._at(self._column_there, feature)
        return self._indicated(self._at(self.values, cell), self._at(self._level_there, feature))

    def followed_by(self, others: list[Self]) -> Self:
        return self.with_values(self.backend.xp.concat([x.values for x in (self, *others)]))

    def rows(self, index: Array | slice) -> Self:
        some = copy.copy(self)
        if isinstance(index, slice):
            some.values = self.values[index, :]
        else:
            some.values = backend_of(self).xp.take(self.values, index, axis=0)
        some.shape = (1, some.values.shape[0], self.shape[2])
        return some

    def features(self, index: Ints) -> Self:
        kept, column = np.unique(self.column[index], return_inverse=True)
        return type(self)(self._columns_at(kept), column, self.level[index])

    def stored(self, most_cells: int) -> Iterator[Stored]:
        backend, n_rows = backend_of(self), self.shape[1]
        xp, plain = backend.xp, np.flatnonzero(np.isnan(self.level))
        row = xp.arange(n_rows, dtype=xp.int64, device=backend.device)
        for tile in split_evenly(len(plain), min(most_cells // n_rows, MOST_MEMBERS)):
            values = xp.stack([self._floats_of(column) for column in self.column[plain[tile]]])
            rows = xp.stack([row] * values.shape[0])
            yield Stored(backend.send(plain[tile]), rows, values)

    def categories(self) -> Iterator[tuple[Array, Array]]:
        for first in np.flatnonzero(self.level == 0):
            column = self.column[first]
            features = np.arange(first, np.searchsorted(self.column, column, "right"))
            yield backend_of(self).send(features), self._floats_of(column)

    def dense(self) -> Array:
        _, n_rows, n_features = self.shape
        what = f"X has {n_features:,} features, and writing out its indicators for this learner"
        require_memory(backend_of(self), 8 * n_rows * n_features, what)
        return self._indicated(self._columns_at(self.column), self._level_there)[None, ...]

    def _at(self, x: Array, index: Array) -> Array:
        xp = self.backend.xp
        return xp.reshape(
            xp.take(xp.reshape(x, (-1,)), xp.reshape(index, (-1,)), axis=0), index.shape
        )

    def _columns_at(self, columns: Ints) -> Array:
        backend = backend_of(self)
        return backend.xp.take(self.values, backend.send(columns), axis=1)

    def _floats_of(self, column: int) -> Array:
        xp = backend_of(self).xp
        return xp.astype(self.values[:, int(column)], xp.float64)

    def _indicated(self, value: Array, level: Array) -> Array:
        """The features' float64 cells, from their columns' values."""
        xp = backend_of(self).xp
        value = xp.astype(value, xp.float64, copy=False)
        is_level = xp.astype(value == level, xp.float64)
        return xp.where(xp.isnan(value) | xp.isnan(level), value, is_level)
