"""Sparse matrices as the searches read them: SciPy's on the host, and our own on any device."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import scipy.sparse

from ..._core.engine import Array, Engine, split_evenly
from ..._core.feature_matrix import Compact, Stored
from ..._core.weights import MOST_MEMBERS
from ..._runtime.backends import HOST, Backend, Wrapper, backend_of, to_host
from ..._runtime.engines import new_engine
from ..._runtime.memory import require_memory
from ..._types import Floats, Ints

_PASSES = 8  # over a sparse matrix, each of which turns some of its columns round


class Sparse(Compact):
    """A SciPy sparse matrix."""

    def __init__(self, matrix: Any) -> None:
        """Wrap a CSR matrix that has no duplicates."""
        self.matrix, self.values, self.shape = (
            matrix,
            matrix.data,
            (1, matrix.shape[0], matrix.shape[1]),
        )

    @property
    def n_stored(self) -> int:
        return int(self.matrix.nnz)

    def read(self, row: Ints, feature: Ints) -> Floats:
        row, feature = map(np.array, np.broadcast_arrays(row, feature))
        if row.size == 0:  # for which SciPy gives a sparse matrix
            return np.zeros(row.shape)
        return np.asarray(self.matrix[row.ravel(), feature.ravel()], np.float64).reshape(row.shape)

    def columns(self, engine: Engine, features: slice) -> Array:
        """Write out some features as [feature, row], in one pass over the stored values."""
        return self.matrix[:, features].T.toarray(order="C")

    def followed_by(self, others: list[Self]) -> Self:
        return type(self)(scipy.sparse.vstack([x.matrix for x in (self, *others)], "csr"))

    def rows(self, index: Ints | slice) -> Self:
        return type(self)(self.matrix[index])

    def features(self, index: Ints) -> Self:
        return type(self)(self.matrix[:, index])

    def stored(self, most_cells: int) -> Iterator[Stored]:
        matrix = self.matrix
        if self.shape[2] <= self.n_stored:
            features = np.arange(self.shape[2])
        else:  # so that empty columns cost nothing
            features, place = np.unique(matrix.indices.astype(np.int64), return_inverse=True)
            matrix = scipy.sparse.csr_array(
                (matrix.data, place, matrix.indptr), (self.shape[1], len(features))
            )
        for some in _passes(len(features), self.n_stored, most_cells):
            columns = matrix[:, some].tocsc()
            count = np.diff(columns.indptr)
            yield from _padded(features[some], count, columns.indices, columns.data, most_cells)

    def dense(self) -> Floats:
        _require_room(HOST, self)
        found: Floats = self.matrix.astype(np.float64).toarray(order="C")[None]
        return found


class DeviceSparse(Compact, Wrapper):
    """A sparse matrix in arrays of any back end.

    Each stored value has its cell's number, which is row * n_features + feature. The numbers rise,
    so one binary search finds any cells, with fixed shapes and no reading from the device.
    """

    def __init__(self, cells: Array, values: Array, n_rows: int, n_features: int) -> None:
        if cells.shape[0] == 0:  # a stored 0 changes nothing, and gives a search something to find
            cells, values = map(backend_of(values).send, (np.zeros(1, np.int64), np.zeros(1)))
        self.cells, self.values, self.shape = cells, values, (1, n_rows, n_features)

    @classmethod
    def of(cls, matrix: Any, values: Floats, backend: Backend) -> Self:
        """Send a CSR matrix that has no duplicates, with its values as floats, to a device."""
        n_rows, n_features = matrix.shape
        cells = np.repeat(np.arange(n_rows) * n_features, np.diff(matrix.indptr))
        cells += matrix.indices[: matrix.nnz]
        return cls(backend.send(cells), backend.send(values[: matrix.nnz]), n_rows, n_features)

    @property
    def backend(self) -> Backend:
        return backend_of(self.values)

    def to_host(self) -> Sparse:
        _, n_rows, n_features = self.shape
        cells, values = to_host(self.cells), to_host(self.values)
        starts = np.searchsorted(cells, np.arange(n_rows + 1) * n_features)
        parts = values[: starts[-1]], cells[: starts[-1]] % n_features, starts
        return Sparse(scipy.sparse.csr_array(parts, (n_rows, n_features)))

    @property
    def n_stored(self) -> int:
        return int(self.cells.shape[0])

    def read(self, row: Array, feature: Array) -> Array:
        xp, cell = self.backend.xp, row * self.shape[2] + feature
        wanted = xp.reshape(cell, (-1,))
        place = xp.searchsorted(self.cells, wanted)
        place = xp.where(place < self.n_stored, place, 0)
        value = xp.astype(xp.take(self.values, place, axis=0), xp.float64, copy=False)
        return xp.reshape(
            xp.where(xp.take(self.cells, place, axis=0) == wanted, value, 0.0), cell.shape
        )

    def followed_by(self, others: list[Self]) -> Self:
        xp, every = self.backend.xp, [self, *others]
        stops = np.cumsum([0, *(x.shape[1] for x in every)]).tolist()
        cells = xp.concat(
            [x.cells + first * self.shape[2] for x, first in zip(every, stops, strict=False)]
        )
        return type(self)(cells, xp.concat([x.values for x in every]), stops[-1], self.shape[2])

    def rows(self, index: Array | slice) -> Self:
        engine, (_, n_rows, n_features) = new_engine(backend_of(self)), self.shape
        if isinstance(index, slice):
            if index.indices(n_rows) == (0, n_rows, 1):
                return self
            index = engine.arange(n_rows)[index]
        first, stop = (engine.xp.searchsorted(self.cells, (index + x) * n_features) for x in (0, 1))
        kept = engine.ranges(first, stop - first)
        shift = (engine.arange(index.shape[0]) - index) * n_features
        cells = engine.lookup(self.cells, kept) + engine.xp.repeat(shift, stop - first)
        return type(self)(cells, engine.lookup(self.values, kept), index.shape[0], n_features)

    def features(self, index: Ints) -> Self:
        backend, (_, n_rows, n_features) = backend_of(self), self.shape
        engine, wanted = new_engine(backend), backend.send(index)
        kept = engine.true_positions(engine.contains(wanted, self.cells % n_features))
        cells = engine.lookup(self.cells, kept)
        place = engine.xp.searchsorted(wanted, cells % n_features)
        cells = cells // n_features * len(index) + place
        return type(self)(cells, engine.lookup(self.values, kept), n_rows, len(index))

    def stored(self, most_cells: int) -> Iterator[Stored]:
        for features in _passes(self.shape[2], self.n_stored, most_cells):
            yield from _padded(*self._by_column(features, most_cells), most_cells)

    def dense(self) -> Array:
        backend, (_, n_rows, n_features) = backend_of(self), self.shape
        _require_room(backend, self)
        engine = new_engine(backend)
        whole = engine.full((n_rows * n_features,), 0.0, engine.xp.float64)
        for tile in engine.tiles(whole.shape[0], 1):
            cell = engine.arange(tile.stop - tile.start) + tile.start
            whole[tile] = self.read(cell // n_features, cell % n_features)
        return engine.xp.reshape(whole, self.shape)

    def _by_column(self, features: slice, most_cells: int) -> tuple[Ints, Ints, Array, Array]:
        """Some features' cells in order of feature, as `_padded` takes them."""
        engine, n_features = new_engine(backend_of(self)), self.shape[2]

        def among(tile: slice) -> Array:
            feature = self.cells[tile] % n_features
            is_wanted = (feature >= features.start) & (feature < features.stop)
            return engine.true_positions(is_wanted) + tile.start

        kept = engine.join(map(among, split_evenly(self.n_stored, most_cells)))
        feature = engine.lookup(self.cells, kept) % n_features
        order = engine.order_of(feature, n_features)
        present, count = np.unique(to_host(engine.lookup(feature, order)), return_counts=True)
        kept = engine.lookup(kept, order)
        row = engine.lookup(self.cells, kept) // n_features
        return present, count, row, engine.lookup(self.values, kept)


def _require_room(backend: Backend, X: Compact) -> None:
    what = f"X is sparse with shape {X.shape[1:]}, and making it dense for this learner"
    require_memory(backend, 8 * X.shape[1] * X.shape[2], what)


def _passes(n_features: int, n_stored: int, most_cells: int) -> list[slice]:
    """The ranges of features that are turned round at one time, so that the copy stays small."""
    n_passes = min(_PASSES, n_stored // most_cells + 1)
    return split_evenly(n_features, -(-n_features // n_passes))


def _padded(
    features: Ints, count: Ints, rows: Array, values: Array, most_cells: int
) -> Iterator[Stored]:
    """Columns of any lengths as rectangular tiles.

    Columns of like length go together, so padding at most doubles them.
    count: [feature] its cells. rows, values: of those cells, one column after another.
    """
    backend = backend_of(values)
    engine, xp = new_engine(backend), backend.xp
    first, length_class = np.cumsum(count) - count, np.frexp(count)[1]
    for size in np.unique(length_class[count > 0]):
        alike = np.flatnonzero(length_class == size)
        for tile in split_evenly(len(alike), min(most_cells >> int(size), MOST_MEMBERS)):
            chosen = alike[tile]
            place = engine.arange(int(count[chosen].max()) + 1) - 1
            is_listed = (place >= 0) & (place < backend.send(count[chosen, None]))
            cell = (backend.send(first[chosen, None]) + place) * engine.flags(is_listed)
            row = xp.where(is_listed, engine.ints(engine.lookup(rows, cell)), -1)
            value = xp.where(is_listed, engine.floats(engine.lookup(values, cell)), 0.0)
            yield Stored(backend.send(features[chosen]), row, value)
