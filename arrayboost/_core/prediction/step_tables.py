"""Prediction for axis stumps: all the stumps on one feature add up to one step function."""

from typing import NamedTuple

from ..engine import Array, Engine
from ..feature_matrix import Compact, read_cells


class StepTables(NamedTuple):
    """One table for each feature that a model uses. A table's width is a power of two."""

    feature: Array  # [model, table] int64
    thresholds: Array  # [model, table, width] rising, padded with at least two NaN
    points: Array  # [model * table * width, output] by thresholds passed; the last entry is for NaN


def look_up(engine: Engine, tables: StepTables, model: Array, X: Array, has_missing: bool) -> Array:
    """Some models' [model, row, output] int64 points, for a [1 or model, row, feature] X.

    model: their indices as [model, 1, 1] or, if each row has a model of its own, as [1, 1, row].
    """
    xp = engine.xp
    n_matrices, n_rows, _ = X.shape
    _, n_tables, width = tables.thresholds.shape
    table = model * n_tables + engine.arange(n_tables)[:, None]
    feature = engine.lookup(tables.feature, table)
    copies_whole_columns = n_matrices == 1 and feature.shape[0] > 1 and not isinstance(X, Compact)
    if copies_whole_columns:
        value = engine.floats(xp.take(xp.matrix_transpose(X[0, ...]), engine.flat(feature), axis=0))
        value = xp.reshape(value, (*feature.shape[:2], n_rows))
    else:
        row = xp.reshape(engine.arange(n_matrices * n_rows), (n_matrices, 1, n_rows))
        value = read_cells(engine, X, row, feature)  # [model, table, row]

    entry = table * width
    # A binary search of every table at once. NaN passes no threshold.
    thresholds, shape, half = engine.flat(tables.thresholds), value.shape, width // 2
    entry = entry + engine.ints(value >= engine.lookup(thresholds[half - 1 :], entry)) * half
    entry, value = engine.flat(entry), engine.flat(value)  # from here on, each row has its own
    for bit in reversed(range(half.bit_length() - 1)):
        passed = value >= xp.take(thresholds[(1 << bit) - 1 :], entry, axis=0)
        entry = entry + (
            engine.flags(passed) * (1 << bit) if bit < 7 else engine.ints(passed) << bit
        )
    if has_missing:
        entry = entry + engine.ints(xp.isnan(value)) * (width - 1)
    points = xp.take(tables.points, entry, axis=0)
    return xp.sum(xp.reshape(points, (*shape, points.shape[1])), axis=1)
