"""Rows that are each for one model alone, as under `groups`, with no table for each model."""

from dataclasses import dataclass
from typing import TypeVar

from .._core.engine import Array, Engine
from .._core.feature_matrix import take_rows
from .._runtime.backends import Backend, Wrapper, backend_of, map_arrays, to_host

_Record = TypeVar("_Record")


@dataclass(frozen=True)
class OwnRows(Wrapper):
    """What a predictor takes in place of X, if each row names the model that is to answer for it.

    Its results are then [1, row, ...], whatever the count of models.
    """

    X: Array  # [1, row of the table, feature]
    model: Array  # [row]
    row: Array | None = None  # [row] each one's place in X, unless they are its rows in order

    @property
    def shape(self) -> tuple[int, int, int]:
        return 1, int(self.model.shape[0]), int(self.X.shape[2])

    @property
    def backend(self) -> Backend:
        return backend_of(self.model)

    def to_host(self) -> "OwnRows":
        return OwnRows(*map(to_host, (self.X, self.model, self.row)))

    def features(self, engine: Engine) -> Array:
        """Its rows' [1, row, feature] numbers."""
        return self.X if self.row is None else take_rows(engine, self.X, self.row)


def some_rows(engine: Engine, X: Array | OwnRows, rows: slice) -> Array | OwnRows:
    if not isinstance(X, OwnRows):
        return take_rows(engine, X, rows)
    if X.row is None:
        return OwnRows(take_rows(engine, X.X, rows), X.model[rows])
    return OwnRows(X.X, X.model[rows], X.row[rows])


def for_each_row(engine: Engine, by_model: _Record, model: Array | None) -> _Record:
    """A record of [model, ...] arrays as [row, ...], if each row has a `model` of its own."""
    if model is None:
        return by_model
    return map_arrays(lambda x: engine.xp.take(x, model, axis=0), by_model)
