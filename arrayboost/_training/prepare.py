"""Readying X for the search that a plan names: sorting, binning and laying it out, once.

A member's owner is the model that it belongs to. An argument `owners` gives those models, as a
[member] array of indices in the job.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from .._core.deep.axis_splitter import EntryTable
from .._core.deep.drawn_splitter import CellKeys, DrawnTable
from .._core.deep.entry_lists import list_entries
from .._core.deep.learner import DeepLearner
from .._core.deep.oblique_splitter import ObliqueTable
from .._core.deep.splitter import DeepTable
from .._core.engine import Array
from .._core.feature_matrix import contiguous, dense
from .._core.learners.class_weights import ClassWeighted, counted
from .._core.learners.in_turns import InTurns
from .._core.learners.learner import Learner, Settings, Task
from .._core.projections import Scales, find_scales, scale_rows
from .._core.shallow.layout import lay_out
from .._core.shallow.local_rows import shallow_learner
from .._core.shallow.oblique_stumps import ObliqueStumps
from .._core.sorted_columns import Columns, sort_columns
from .._core.weights import fixed_weights
from .._data.rows import rows_of
from .._fitted.models import concat
from .._runtime.backends import map_arrays, to_host
from .._types import Ints
from .job import Job, TrainingData, tables_of
from .planning.plan import Plan

# Makes the learner for a task, given the owners of the task's members.
NewLearner: TypeAlias = Callable[[Ints, Task], Learner]


def prepare(
    job: Job, data: TrainingData, settings: Settings, plan: Plan, owners: Ints
) -> NewLearner:
    """Ready X for the plan's search, and return a function that makes learners over that X.

    If all the owners are one model, its one table serves any count of members.
    """
    engine = data.engine
    replayed = engine.with_fixed_shapes(engine.tuning.fixed_shapes or plan.captures)
    owners = owners[:1] if np.ptp(owners) == 0 else owners
    for_task: Callable[[Task], Learner]
    if plan.search == "projected":
        for_task = partial(ObliqueStumps, replayed, settings, _scaled(job, data, owners))
    elif plan.search == "shallow":
        columns = _sorted(data, settings, owners)
        labels = None
        if plan.layout.by_class:
            columns = _columns_for_each(data, columns, owners)
            labels = data.send_rows(data.target, owners)
        search = lay_out(replayed, columns, settings, plan.layout, labels)
        for_task = partial(shallow_learner, replayed, settings, search)
        if plan.members_in_a_turn is not None:
            for_task = partial(InTurns.of, engine, for_task, plan.members_in_a_turn)
    else:
        engine = engine.with_tiles_of_at_most(plan.entries_in_a_tile)
        table = _deep_table(job, replace(data, engine=engine), settings, plan, owners)
        engine = engine.with_fixed_shapes(plan.fixed_shapes)
        for_task = partial(DeepLearner.prepare, engine, settings, table)

    def new_learner(owners: Ints, task: Task) -> Learner:
        task = task._replace(signs=data.backend.send_all(job.signs))
        if data.class_factors is None:
            return for_task(task)
        factors = data.send_rows(data.class_factors, owners)
        # A class whose factor is 0 has no live rows for the learner, though it has for the rule.
        kept = counted(data.engine, factors, task.live)
        learner = for_task(task._replace(live=kept[1]))
        return ClassWeighted(data.engine, learner, factors, task.live, kept)

    return new_learner


def prepare_anew(
    job: Job, data: TrainingData, settings: Settings, plan: Plan, owners: Ints, task: Task
) -> Learner:
    """Ready X for one task's members alone, and make their learner."""
    return prepare(job, data, settings, plan, owners)(owners, task)


def oblique_scales(data: TrainingData, n_models: int) -> Scales:
    """Find what each model centres and divides its features by, before it projects its rows."""
    engine = data.engine
    n_distinct = max(data.X.shape[0], len(data.weights))
    found = []
    for tile in engine.tiles(n_distinct, data.X.shape[1]):
        models = np.arange(tile.start, tile.stop)
        X = _table_for_each(data, dense(tables_of(data.backend, data.X, models)), models)
        found.append(map_arrays(to_host, find_scales(engine, X, _weights(data, models))))
    scales: Scales = map_arrays(lambda x: x[np.arange(n_models) % n_distinct], concat(found))
    return scales


def _sorted(data: TrainingData, settings: Settings, owners: Ints) -> Columns:
    """Sort the members' columns. Each model's are sorted once, and copied for its members."""
    engine = data.engine
    models, model_of_member = np.unique(owners, return_inverse=True)
    X = tables_of(data.backend, data.X, models)
    if settings.max_bins is not None:
        X = _table_for_each(data, X, models)
        columns = sort_columns(engine, X, _weights(data, models), settings.max_bins)
    elif data.picked_from is not None:  # one sort of the shared X serves every model's columns
        whole, features = data.picked_from
        whole.columns = whole.columns or sort_columns(engine, whole.X, None, None)
        columns = whole.columns.at(engine, data.backend.send(features[models].ravel()), X)
    else:
        columns = sort_columns(engine, X, None, None)
    if 1 < len(models) < len(owners):
        return columns.select(engine, data.backend.send(model_of_member))
    return columns


def _columns_for_each(data: TrainingData, columns: Columns, owners: Ints) -> Columns:
    """Give each member its own copy of the sorted columns, to be arranged by its labels.

    A layout by class puts one class in each block of rows, and the members' labels may differ.
    """
    if columns.X.shape[0] == len(owners):
        return columns
    return columns.select(data.engine, data.backend.send(np.zeros_like(owners)))


def _deep_table(
    job: Job, data: TrainingData, settings: Settings, plan: Plan, owners: Ints
) -> DeepTable:
    """Ready X for the splitter that the plan names."""
    engine = data.engine
    max_bins = settings.max_bins
    if plan.search == "oblique":
        return ObliqueTable(_scaled(job, data, owners))

    X = _table_for_each(data, tables_of(data.backend, data.X, owners), owners)
    weights = None if max_bins is None else _weights(data, owners)
    # Under bins, rows of no weight make no entries, so their NaN is not seen.
    may_hide_missing = max_bins is not None
    if plan.search == "drawn":
        columns = sort_columns(engine, X, weights, max_bins)
        criterion = settings.criterion
        cells = CellKeys.of(engine, columns, criterion.n_classes if criterion.telescopes else 1)
        return DrawnTable(contiguous(engine, X), columns.has_missing or may_hide_missing, cells)

    n_members = plan.slices.size * job.n_members
    # A tree's level has at most a node a row. Rounding up to whole bits may double the classes.
    n_subtails = n_members * X.shape[1] * 2 * max(job.n_classes, 1)
    # If the members share a table, every one of them will take a copy of each tile.
    most = plan.entries_in_a_tile // (n_members if len(owners) == 1 else 1)
    entries = list_entries(engine, X, weights, max_bins, most, n_subtails)
    has_missing = any(tile.has_missing for tile in entries) or may_hide_missing
    return EntryTable(contiguous(engine, X), has_missing, entries)


def _table_for_each(data: TrainingData, X: Array, models: Ints) -> Array:
    """Broadcast a shared X so that every model has a table, without copying it."""
    if X.shape[0] == len(models):
        return X
    return data.engine.xp.broadcast_to(X, (len(models), *X.shape[1:]))


def _weights(data: TrainingData, models: Ints) -> Array:
    """The models' [model, row] input weights, in fixed point."""
    weights = fixed_weights(data.engine, data.backend.send(rows_of(data.weights, models)))
    return data.engine.xp.broadcast_to(weights, (len(models), weights.shape[1]))


def _scaled(job: Job, data: TrainingData, owners: Ints) -> Array:
    """Centre and scale all of X for oblique splits, a tile of rows at a time."""
    assert job.scales is not None
    engine, scales = data.engine, map_arrays(lambda x: data.backend.send(x[owners]), job.scales)
    X = _table_for_each(data, dense(tables_of(data.backend, data.X, owners)), owners)
    scaled = engine.xp.empty(X.shape, dtype=engine.xp.float64, device=engine.device)
    for rows in engine.tiles(X.shape[1], X.shape[0] * X.shape[2]):
        scaled[:, rows, :] = scale_rows(engine, X[:, rows, :], scales)
    return scaled
