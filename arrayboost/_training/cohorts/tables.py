"""Encoding a cohort's rows, and sending them to the device.

That is done only when the cohort's turn comes, so a batch may be larger than the device.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._core.engine import Array, Engine
from ..._core.feature_matrix import Compact, dense, read_anywhere
from ..._data.mean_targets import TrainingTargets
from ..._data.numbering import numbered
from ..._data.rows import Ranges, Rows, rows_of
from ..._data.tables.moving import end_to_end, joined, moved
from ..._data.tables.precision import Decimals, decimals_in
from ..._data.tables.table import Numbers, Table
from ..._runtime.backends import Backend, backend_of
from ..._runtime.engines import new_engine
from ..._types import Ints
from ..job import SharedTable, TrainingData
from ..spec import Spec
from ..weighing import Weighed
from .parting import Cohort, stays_compact


class CohortRows(NamedTuple):
    """A cohort's training rows."""

    data: TrainingData
    tables: list[Table]  # of each encoding's models: their rows, padded as in X, end to end
    decimals: list[Decimals]  # of each of those


def training_rows(
    spec: Spec,
    cohort: Cohort,
    weighed: Weighed,
    backend: Backend,
    engine: Engine,
    sent: dict[Backend, SharedTable],
) -> CohortRows:
    """Make a cohort's X on the device, with its targets and weights.

    sent: keeps a table with no categories there, if the models share it, for later cohorts.
    """
    rows, models = weighed.rows, cohort.models
    target, weights, factors = rows.padded(models)
    n_classes = int(rows_of(weighed.classes.n_classes, models)[0])
    order = None if rows.ranges is None else rows.ranges.order[rows.ranges.padded(models)[0]]
    pieces, tables, decimals, picked = [], [], [], None
    for own, (_, schema, *_) in cohort.parts:
        table = rows.table if order is None else rows.table.take(order[own].ravel())
        if order is None and not schema.categories:
            if backend not in sent:
                sent[backend] = SharedTable(moved(schema.encode(table), backend))
            X = sent[backend].X
            if cohort.features is not None and not isinstance(X, Compact):
                picked = sent[backend], cohort.features
        else:
            first = own.start
            X = schema.encode(
                table,
                TrainingTargets(
                    target[first % len(target)], weights[first % len(weights)], n_classes
                ),
            )
        if order is not None and len(models) > 1:
            X = backend_of(X).xp.reshape(dense(X), (-1, order.shape[1], X.shape[2]))
        decimals.append(decimals_in(X, schema))
        pieces.append(X if cohort.features is None else _picked(X, cohort.features[own]))
        tables.append(table)
    X = moved(pieces[0] if len(pieces) == 1 else joined(pieces, axis=0), backend)
    # Bins are placed by weight, so models with different weights cannot share them.
    has_own_bins = len(weights) > 1 and getattr(spec.learner, "max_bins", None) is not None
    if has_own_bins and not stays_compact(X.shape[1] * X.shape[2]):
        X = dense(X)  # so that each model can be given a table, and all train together
    return CohortRows(
        TrainingData(backend, engine, X, target, weights, factors, picked), tables, decimals
    )


def validation_rows(cohort: Cohort, rows: Rows, backend: Backend) -> Rows:
    """A cohort's share of some validation rows, over a table that its learners can read."""
    rows = rows.select(cohort.models)
    if rows.ranges is None and len(cohort.parts) == 1 and cohort.features is None:
        X = cohort.parts[0][1].schema.encode(rows.table, name="X_val")
        return replace(rows, table=Numbers(moved(X, backend)))
    if rows.ranges is None:
        rows = rows.where(np.ones((len(cohort.models), rows.table.shape[0]), bool))
    assert rows.ranges is not None
    pieces, orders, n_before = [], [], 0
    for own, (_, schema, *_) in cohort.parts:
        ranges = rows.ranges.select(np.arange(own.start, own.stop))
        distinct, order = numbered(ranges.order, rows.table.shape[0])  # each row is encoded once
        X = schema.encode(rows.table.take(distinct), name="X_val")
        if cohort.features is not None:
            there = backend_of(X)
            cells = np.zeros((1, 1), np.int64), order[:, None], cohort.features[own][ranges.owner]
            X = read_anywhere(new_engine(there), X, *map(there.send, cells))[None, ...]
            order = np.arange(len(order))
        pieces.append(X)
        orders.append(order + n_before)
        n_before += X.shape[1]
    table, ranges = (
        Numbers(moved(end_to_end(pieces), backend)),
        Ranges(rows.ranges.lengths, np.concatenate(orders)),
    )
    if len(cohort.models) == 1 and n_before:  # as an outside learner needs it
        return replace(rows, table=table.take(ranges.order), ranges=None)
    return replace(rows, table=table, ranges=ranges)


def _picked(X: Array, features: Ints) -> Array:
    """Copy out each model's own features, as a [model, row, feature] array."""
    if isinstance(X, Compact) and len(features) == 1 and stays_compact(X.shape[1] * X.shape[2]):
        return X.features(features[0])
    backend = backend_of(X)
    engine = new_engine(backend)
    table = backend.send(np.arange(len(features)) * (X.shape[0] > 1))
    row = engine.arange(X.shape[1])[None, :, None]
    return read_anywhere(engine, X, table[:, None, None], row, backend.send(features)[:, None, :])
