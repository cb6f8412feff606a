"""Reading a matrix of features, which is an array or is held in some more compact form."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple, Self

from .engine import Array, Engine


class Stored(NamedTuple):
    """The cells of some columns. Row -1 is padding, but at position 0 it is all unlisted rows."""

    feature: Array  # [column] int64
    row: Array  # [column, position] int64
    value: Array  # [column, position] float64


class Compact(ABC):
    """A single table that is never written out in full."""

    shape: tuple[int, int, int]
    values: Array  # what it stores

    @abstractmethod
    def read(self, row: Array, feature: Array) -> Array:
        """The float64 cells at two index arrays, which broadcast."""

    def columns(self, engine: Engine, features: slice) -> Array:
        """All the [feature, row] cells of a range of features."""
        _, n_rows, n_features = self.shape
        return self.read(engine.arange(n_rows), engine.arange(n_features)[features, None])

    @abstractmethod
    def rows(self, index: Array | slice) -> Self: ...

    @abstractmethod
    def followed_by(self, others: list[Self]) -> Self:
        """One matrix of its rows, and then those of others with the same features."""

    @abstractmethod
    def features(self, index: Array) -> Self:
        """The matrix of some features, listed on the host. They rise, and split no category."""

    @abstractmethod
    def stored(self, most_cells: int) -> Iterator[Stored]:
        """Every column but the indicators of categories, in tiles."""

    def categories(self) -> Iterator[tuple[Array, Array]]:
        """The features that indicate each category's levels, and each row's level or NaN."""
        return iter(())

    @abstractmethod
    def dense(self) -> Array:
        """The whole [1, row, feature] array, for learners that need every cell."""

    @property
    @abstractmethod
    def n_stored(self) -> int: ...


def read_cells(engine: Engine, X: Array, row: Array, feature: Array) -> Array:
    """Float64 cells of a contiguous [table, row, feature] X, whose rows count on through it."""
    if not isinstance(X, Compact):
        return engine.floats(engine.lookup(X, row * X.shape[2] + feature))
    return X.read(row, feature)


def read_anywhere(engine: Engine, X: Array, table: Array, row: Array, feature: Array) -> Array:
    """The float64 cells of an X in any memory order. It is slower than `read_cells`."""
    if isinstance(X, Compact):
        return read_cells(engine, X, row, feature)
    return engine.floats(X[table, row, feature])


def take_rows(engine: Engine, X: Array, rows: Array | slice) -> Array:
    """Some rows of every table, as a contiguous array."""
    if isinstance(X, Compact):
        return X.rows(rows)
    return contiguous(
        engine, X[:, rows, :] if isinstance(rows, slice) else engine.xp.take(X, rows, axis=1)
    )


def contiguous(engine: Engine, X: Array) -> Array:
    return X if isinstance(X, Compact) else engine.xp.reshape(engine.flat(X), X.shape)


def dense(X: Array) -> Array:
    return X.dense() if isinstance(X, Compact) else X
