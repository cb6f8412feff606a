"""From Dask collections to encoded partitions, with the whole table's schema and labels."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.engine import Array
from .._core.feature_matrix import Compact, take_rows
from .._core.weights import MOST_MEMBERS
from .._data.data_warnings import warn_of_levels, warn_of_training_labels, warn_of_unknown_labels
from .._data.encoding import Schema, mixed_zones
from .._data.frames.frame import Frame
from .._data.indexes import in_other_order
from .._data.level_matching import level_of, types_of
from .._data.levels import MOST_INDICATORS, Categories
from .._data.mean_targets import TrainingTargets
from .._data.reading import read_table
from .._data.tables.large_integers import check_integers
from .._data.tables.moving import moved
from .._data.tables.precision import decimals_in
from .._data.tables.table import Numbers, Table
from .._data.targets import (
    distinct_labels,
    label_numbers,
    number_labels,
    one_target,
    one_weights,
    unmasked,
)
from .._data.weights import times_class_weight
from .._runtime.backends import to_host
from .._runtime.devices import Device, backend_for
from .._runtime.engines import engine_on
from .._types import Floats, Ints
from .partitions import is_array, paired_blocks
from .workers import Workers


class Collections(NamedTuple):
    """The Dask collections that hold one table."""

    X: Any
    y: Any
    sample_weight: Any


class Partition(NamedTuple):
    """One partition's live rows, where they live."""

    X: Array  # [1, row, feature]
    target: Array  # [row]
    weight: Array  # [row] float64
    frame: Table | None  # with the dead rows too, if it has categories
    live: NDArray[np.bool_]


class TableSummary(NamedTuple):
    """What the client knows of a whole table, or of one partition."""

    schema: Schema
    labels: NDArray[Any] | None
    n_rows: int
    n_live: int
    lowest: float  # of the live rows' numeric targets
    highest: float
    n_by_class: Ints  # the live rows of each label or, of numbers, those that are 0 and the rest


class _Read(NamedTuple):
    """A partition that has been checked, but not yet encoded."""

    table: Table
    y: NDArray[Any] | None  # None if no row is live
    weights: Floats


def read_partitions(
    workers: Workers,
    collections: Collections,
    classifies: bool,
    class_weight: dict[Any, float],
    device: Device,
) -> TableSummary:
    """Encode the training rows, and start the workers on the partitions that have a live row."""
    partitions, surveys = _surveyed(workers, collections, classifies, class_weight, "")
    X = collections.X

    labels = _labels_of(surveys) if classifies else None
    schema = _merged([survey.schema for survey in surveys])
    n_live = sum(x.n_live for x in surveys)
    if labels is not None:
        warn_of_training_labels(labels, len(labels), n_live)
    for column, categories in schema.categories.items():
        is_declared = is_array(X) or X.dtypes.iloc[column] == "category"
        warn_of_levels(schema.column_names[column], categories.levels, is_declared)
    _start(workers, partitions, surveys, partial(_encoded, schema, labels, "X", device))
    n_rows = sum(x.n_rows for x in surveys)
    n_by_class = np.zeros(2 if labels is None else len(labels), np.int64)
    for own in (x for x in surveys if x.n_live):
        places = ... if labels is None or own.labels is None else label_numbers(labels, own.labels)
        n_by_class[places] += own.n_by_class
    return TableSummary(schema, labels, n_rows, n_live, *_extremes(surveys), n_by_class)


def read_validation(
    workers: Workers,
    collections: Collections,
    training: TableSummary,
    class_weight: dict[Any, float],
    device: Device,
) -> tuple[float, float]:
    """Encode the validation rows as the training rows were, and start the workers on them.

    Returns their lowest and highest numeric target.
    """
    schema, labels = training.schema, training.labels
    partitions, surveys = _surveyed(workers, collections, labels is not None, class_weight, "_val")
    for own in (x.schema for x in surveys):
        schema.check_width(own.n_columns, "the model of X", "X_val")
        given, trained = own.names or own.labels, schema.names or schema.labels
        if given and trained and given != trained:
            raise ValueError(f"X_val has the columns {given}, but X has {trained}.")
    if labels is not None:
        found = _labels_of(surveys)
        if (is_unknown := label_numbers(labels, found) < 0).any():
            n_rows = sum(x.n_live for x in surveys)
            warn_of_unknown_labels(labels, found[is_unknown], is_unknown.all(), n_rows)
    _start(workers, partitions, surveys, partial(_encoded, schema, labels, "X_val", device))
    return _extremes(surveys)


def _surveyed(
    workers: Workers,
    collections: Collections,
    classifies: bool,
    class_weight: dict[Any, float],
    suffix: str,
) -> tuple[list[Any], list[TableSummary]]:
    """The partitions that have a row, and what each holds. suffix: of the collections' names."""
    given = {name + suffix: x for name, x in collections._asdict().items()}
    if collections.sample_weight is None:
        given.popitem()
    blocks = paired_blocks(given)
    futures = iter(workers.compute([block for some in blocks.values() for block in some]))
    tables, *columns = ([next(futures) for _ in some] for some in blocks.values())
    lengths = workers.gather(len, tables)
    aligned = [
        _aligned(workers, x, lengths, name, suffix)
        for name, x in zip(Collections._fields[1:], columns, strict=False)
    ]
    read = partial(_read, classifies, class_weight, suffix)
    partitions = [
        workers.submit(read, *x)
        for length, *x in zip(lengths, tables, *aligned, strict=True)
        if length
    ]
    surveys = workers.gather(partial(_survey, classifies), partitions)
    if not any(survey.n_live for survey in surveys):
        raise ValueError(f"X{suffix} has no row of positive weight.")
    return partitions, surveys


def _labels_of(surveys: list[TableSummary]) -> NDArray[Any]:
    return _distinct(np.concatenate([x.labels for x in surveys if x.labels is not None]))


def _start(
    workers: Workers,
    partitions: list[Any],
    surveys: list[TableSummary],
    encode: Callable[[_Read], Partition],
) -> None:
    workers.start(
        [
            workers.submit(encode, partition)
            for partition, x in zip(partitions, surveys, strict=True)
            if x.n_live
        ]
    )


def _aligned(
    workers: Workers, blocks: list[Any], lengths: list[int], name: str, suffix: str
) -> list[Any]:
    """The blocks of y or of the weights, cut to the lengths of X's partitions."""
    if (own := workers.gather(len, blocks)) == lengths:
        return blocks
    if sum(own) != sum(lengths):
        raise ValueError(
            f"Found inconsistent numbers of samples: X{suffix} has {sum(lengths):,} rows, "
            f"but {name}{suffix} has {sum(own):,}."
        )
    stops, aligned, fill = np.cumsum(own), [], None if name == "y" else 0
    for stop, length in zip(np.cumsum(lengths).tolist(), lengths, strict=True):
        touched = [
            i for i, size in enumerate(own) if size and stop - length < stops[i] < stop + size
        ]
        start = stop - length - int(stops[touched[0]] - own[touched[0]]) if length else 0
        aligned.append(
            length and workers.submit(_cut, fill, start, length, *(blocks[i] for i in touched))
        )
    return aligned


def _cut(fill: Any, start: int, length: int, *blocks: Any) -> NDArray[Any]:
    arrays = [np.asarray(unmasked(to_host(block), fill)) for block in blocks]
    return np.concatenate(arrays)[start : start + length]


def _read(
    classifies: bool,
    class_weight: dict[Any, float],
    suffix: str,
    X: Any,
    y: Any,
    sample_weight: Any = None,
) -> _Read:
    table = read_table(X, "X" + suffix)
    if isinstance(table, Numbers) and isinstance(table.X, Compact):
        raise TypeError(
            f"X{suffix} has sparse partitions. Make them dense, or use the estimator's own fit."
        )
    check_integers(table)
    for name, column in ("y", y), ("sample_weight", sample_weight):
        _check_same_order(X, column, f"X{suffix} and {name}{suffix}")
    n_rows = table.shape[0]
    if sample_weight is not None and not np.any(
        sample_weight := np.asarray(unmasked(to_host(sample_weight), 0))
    ):
        return _Read(table, None, np.zeros(n_rows))
    weights = one_weights(sample_weight, n_rows, "sample_weight" + suffix)
    target = one_target(y, n_rows, classifies, "y" + suffix, weights)
    if class_weight:
        labels, number = number_labels(target)
        weights = times_class_weight(weights, number, labels, class_weight)
    return _Read(table, target, weights)


def _check_same_order(X: Any, column: Any, names: str) -> None:
    """Refuse a column in another order than X, as when they were shuffled and persisted apart."""
    if in_other_order(X, column):
        raise ValueError(
            f"{names} have the same index in different orders. Take both from one frame, "
            "and persist that frame rather than each of them."
        )


def _survey(classifies: bool, partition: _Read) -> TableSummary:
    table, live = partition.table, partition.weights > 0
    schema = Schema.fit(table).with_decimals(_decimal_columns(table))
    labels, lowest, highest, n_by_class = None, np.inf, -np.inf, np.zeros(2, np.int64)
    if partition.y is not None and live.any() and classifies:
        labels = _distinct(partition.y[live])
        n_by_class = np.bincount(label_numbers(labels, partition.y[live]))
    elif partition.y is not None and live.any():
        lowest, highest = float(partition.y[live].min()), float(partition.y[live].max())
        n_by_class = np.bincount(partition.y[live] != 0, minlength=2)
    for index, cells in table.categories.items() if isinstance(table, Frame) else ():
        if cells.order is not None:
            schema.categories[index] = Categories.fit(
                cells, TrainingTargets(live, partition.weights, 0)
            )
        else:
            values, place = cells.distinct
            levels = {level_of(values[i]) for i in np.unique(place[live & (place >= 0)])}
            schema.categories[index] = Categories(
                sorted(levels)[: MOST_INDICATORS + 1],
                None,
                sorted(set(types_of(cells))),
            )
    return TableSummary(schema, labels, len(live), int(live.sum()), lowest, highest, n_by_class)


def _decimal_columns(table: Table) -> list[int]:
    """The columns of numbers that hold one which no float32 equals."""
    plain = Schema.fit(table)
    with table.backend.selected():
        used = None if plain.kinds is None else np.flatnonzero(plain.is_number)
        return list(decimals_in(plain.encode(table, used=used), plain).columns.tolist())


def _extremes(surveys: list[TableSummary]) -> tuple[float, float]:
    return min(x.lowest for x in surveys), max(x.highest for x in surveys)


def _distinct(labels: NDArray[Any]) -> NDArray[Any]:
    if len(found := distinct_labels(labels)) > MOST_MEMBERS:
        raise ValueError(
            f"On a cluster y may have {MOST_MEMBERS:,} classes. For numbers, use a regressor."
        )
    return found


def _merged(schemas: list[Schema]) -> Schema:
    first = schemas[0]
    if any(
        (x.n_columns, x.names, x.labels) != (first.n_columns, first.names, first.labels)
        for x in schemas
    ):
        raise ValueError("The partitions of X do not all have the same columns.")
    decimals = tuple(sorted({column for x in schemas for column in x.decimals}))
    if first.kinds is None:
        return replace(first, decimals=decimals)
    kinds, categories = [], {}
    for column, name in enumerate(first.column_names):
        found = {x.kinds[column] for x in schemas if x.kinds} - {None}
        if len(found) > 1:
            held = " and ".join(sorted(map(str, found)))
            raise ValueError(
                f"Column {name!r} holds {held} values, by partition. Give it one type."
            )
        kinds.append(found.pop() if found else None)
        if own := [x.categories[column] for x in schemas if column in x.categories]:
            categories[column] = _merged_levels(own, name)
    booleans = [
        column
        for column, kind in enumerate(kinds)
        if kind and all(column in x.booleans for x in schemas if x.kinds and x.kinds[column])
    ]
    zoned = {column for x in schemas for column in x.zoned}
    unzoned = {column for x in schemas for column in x.unzoned}
    if mixed := zoned & unzoned:
        raise mixed_zones(first.column_names[min(mixed)])
    return replace(
        first,
        kinds=kinds,
        categories=categories,
        booleans=tuple(booleans),
        zoned=tuple(sorted(zoned)),
        unzoned=tuple(sorted(unzoned)),
        decimals=decimals,
    )


def _merged_levels(own: list[Categories], name: str) -> Categories:
    types = sorted({kind for x in own for kind in x.types})
    if any(x.is_ordered for x in own):
        if (
            len({repr((x.levels, x.means if x.means is None else x.means.tolist())) for x in own})
            > 1
        ):
            raise ValueError(
                f"Column {name!r} has other ordered levels in other partitions. "
                "Declare them once, with a CategoricalDtype."
            )
        return replace(own[0], types=types)
    if len(levels := sorted({level for x in own for level in x.levels})) > MOST_INDICATORS:
        raise ValueError(
            f"Column {name!r} has over {MOST_INDICATORS} levels, which on a cluster is the most. "
            "Merge the rare ones, or encode it as numbers."
        )
    return Categories(levels, None, types)


def _encoded(
    schema: Schema, labels: NDArray[Any] | None, name: str, device: Device, partition: _Read
) -> Partition:
    """A partition's live rows, on what the device means to the worker that runs this."""
    assert partition.y is not None
    backend, live = backend_for(device, partition.table.backend), partition.weights > 0
    target = partition.y[live]
    if labels is not None:
        target = label_numbers(labels, target).astype(np.int8 if len(labels) < 128 else np.int32)
    with backend.selected(), engine_on(backend, 1) as engine:
        X = moved(schema.encode(partition.table, name=name), backend)
        X = X if live.all() else take_rows(engine, X, backend.send(np.flatnonzero(live)))
        frame = partition.table if schema.categories else None
        return Partition(
            X, backend.send(target), backend.send(partition.weights[live]), frame, live
        )
