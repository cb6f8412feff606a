"""Finding the features that hold a number which no float32 equals, such as 0.1."""

from typing import Any, NamedTuple

import numpy as np

from ..._core.engine import Array, split_evenly
from ..._core.feature_matrix import Compact
from ..._runtime.backends import backend_of, to_host
from ..._types import Bools, Ints
from ..encoding import Schema
from ..numbering import numbered
from .indicators import Indicators
from .sparse_matrices import DeviceSparse, Sparse

_FIRST_ROWS = 64  # which nearly always show that a feature is finer than float32
_CELLS_AT_A_TIME = 2**18


class Decimals(NamedTuple):
    """Where some tables' columns of numbers hold a value that float32 lacks."""

    of_table: Bools  # [table] whether it has any
    columns: Ints  # those that do in any table


def decimals_in(X: Array, schema: Schema) -> Decimals:
    """Find the decimals of an X that `schema` has encoded."""
    table, feature = _finer_than_float32(X)
    column = schema.column_of_feature[feature] if schema.categories else feature
    counts = schema.hold_numbers(column)
    return Decimals(np.bincount(table[counts], minlength=X.shape[0]) > 0, np.unique(column[counts]))


def _finer_than_float32(X: Array) -> tuple[Ints, ...]:
    """The tables and features that have a value that float32 lacks, pair by pair."""
    backend, (n_tables, n_rows, n_features) = backend_of(X), X.shape
    xp, features = backend.xp, np.zeros(0, np.int64)
    if isinstance(X, Indicators):
        features = np.flatnonzero(np.isin(X.column, _finer_than_float32(X.values[None, ...])[1]))
    if isinstance(X, Sparse | DeviceSparse):
        # A cell's number and its column are equal, modulo the number of columns.
        places = X.matrix.indices if isinstance(X, Sparse) else X.cells
        for some in split_evenly(X.n_stored, _CELLS_AT_A_TIME):
            (rounded,) = xp.nonzero(_is_rounded(xp, X.values[some]))
            own = to_host(xp.take(places[some], rounded, axis=0)) % n_features
            features = numbered(np.concatenate([features, own]), n_features)[0]
    if isinstance(X, Compact) or X.dtype == xp.float32 or getattr(X, "itemsize", 8) <= 2:
        return np.zeros_like(features), features
    found = np.zeros((n_tables, n_features), bool)
    start, most = 0, _FIRST_ROWS
    while start < n_rows and len(in_doubt := np.flatnonzero(~found.all(axis=0))):
        stop = start + max(min(most, _CELLS_AT_A_TIME // (n_tables * len(in_doubt))), 1)
        cells = X[:, start : min(stop, n_rows), :]
        if len(in_doubt) < n_features:
            cells = xp.take(cells, backend.send(in_doubt), axis=2)
        found[:, in_doubt] |= to_host(xp.any(_is_rounded(xp, cells), axis=1))
        start, most = stop, n_rows
    return np.nonzero(found)


def _is_rounded(xp: Any, values: Array) -> Array:
    """Whether a cast to float32 changes each value."""
    wide = xp.astype(values, xp.float64, copy=False)
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        narrow = xp.astype(wide, xp.float32)
    return (xp.astype(narrow, xp.float64) != wide) & ~xp.isnan(wide)
