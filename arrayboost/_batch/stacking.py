"""Reading arguments that may have a model axis."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.encoding import Schema, Table, read_table
from .._data.frames import Frame, is_frame
from .._data.inputs import Inputs
from .._data.level_matching import level_of
from .._data.numeric_arrays import check_shape, read_numbers
from .._data.table_lists import Frames, padded
from .._data.targets import (
    as_array,
    check_column_names,
    check_length,
    read_target,
    read_weights,
    unmasked,
)
from .._runtime.backends import backend_of, to_host
from .._training.job import rows_of, tables_of
from .._types import Bools, Floats, Ints


class Stack(NamedTuple):
    """An X that has been read, with or without a model axis."""

    table: Table  # a frame, [row, feature], [model, row, feature] or `Frames`
    lengths: Ints | None  # [model] if it was a list of tables, which are now padded

    @property
    def n_models(self) -> int | None:
        return int(self.table.shape[0]) if len(self.table.shape) == 3 else None

    @property
    def n_rows(self) -> int:
        return int(self.table.shape[-2])


def read_stack(
    X: Any, name: str = "X", may_be_empty: bool = False, keeps_frames: bool = True
) -> Stack:
    """Read an X that may have a model axis, or be a list of tables.

    keeps_frames: otherwise a list of frames is read as plain numbers.
    """
    if isinstance(X, list | tuple) and X and _n_dimensions(X[0]) == 2:
        tables = [
            read_table(x, f"{name} of model {index}", may_be_empty) for index, x in enumerate(X)
        ]
        return _listed(tables, name, keeps_frames)
    if is_frame(X):
        return Stack(read_table(X, name, may_be_empty), None)
    table = read_numbers(X, name)
    check_shape(tuple(table.shape[1:] if table.ndim == 3 else table.shape), name, may_be_empty)
    return Stack(table, None)


def read_rows(
    stack: Stack, y: Any, sample_weight: Any, classifies: bool, suffix: str = ""
) -> tuple[NDArray[Any], Floats, dict[str, int]]:
    """The [1 or model, row] targets and weights, and how many models each argument is for."""
    y_name, weight_name, weights = "y" + suffix, "sample_weight" + suffix, np.ones(stack.n_rows)
    if sample_weight is not None:
        weights = read_weights(
            _stacked(unmasked(sample_weight, 0), stack, weight_name, 0.0), weight_name
        )
    target = read_target(_stacked(unmasked(y, None), stack, y_name), classifies, y_name, weights)
    counts = {} if stack.n_models is None else {"X" + suffix: stack.n_models}
    for name, values in (y_name, target), (weight_name, weights):
        if values.ndim not in (1, 2):
            raise ValueError(
                f"{name} must have the shape (rows,) or (models, rows), not {values.shape}."
            )
        if values.ndim == 2 and values.shape[0] == stack.n_rows != values.shape[1]:
            raise ValueError(
                f"X has {stack.n_rows} rows, but {name} has the shape {values.shape}, where it "
                f"must be (models, rows). Pass its transpose, {name}.T."
            )
        check_length(values, stack.n_rows, name)
        if values.ndim == 2:
            counts[name] = len(values)
    weights = np.atleast_2d(weights)
    if stack.lengths is not None and stack.lengths.min() < stack.n_rows:
        weights = weights * (np.arange(stack.n_rows) < stack.lengths[:, None])
    return np.atleast_2d(target), weights, counts


def read_columns(features: Any, table: Table) -> Bools:
    """The checked [model, column] mask of the columns that each model may use."""
    mask, n_columns = np.asarray(to_host(features)), table.shape[-1]
    first = table.frames[0] if isinstance(table, Frames) else table
    if isinstance(first, Frame):
        check_column_names(features, "features", list(map(level_of, first.labels)), "X")
    if mask.dtype != bool or mask.shape[1:] != (n_columns,):
        raise ValueError(
            f"features must be booleans shaped (models, {n_columns}), with one for each column "
            f"of X, not {mask.dtype} shaped {mask.shape}."
        )
    if not (some := mask.any(axis=1)).all():
        raise ValueError(f"features leaves model {some.argmin()} with no column.")
    return mask


def agreed_count(counts: dict[str, int]) -> int:
    if len(set(counts.values())) > 1:
        listed = ", ".join(f"{name} has {count}" for name, count in counts.items())
        raise ValueError(f"The arguments disagree on the number of models: {listed}.")
    name, count = next(iter(counts.items()), ("", 1))
    if count == 0:
        raise ValueError(f"{name} is empty, so there are no models.")
    return count


def inputs_of(inputs: Inputs, models: Ints) -> Inputs:
    """The given models' share of the inputs."""
    table = inputs.table
    if isinstance(table, Frames):
        table = table.select(models)
    elif len(table.shape) == 3:
        table = tables_of(backend_of(table), table, models)
    target, weights, n_rows = (
        rows_of(x, models) for x in (inputs.target, inputs.weights, inputs.n_rows)
    )
    names = None if inputs.names is None else inputs.names[models]
    columns = None if inputs.columns is None else inputs.columns[models]
    return Inputs(table, target, inputs.labels, weights, n_rows, names, columns)


def _n_dimensions(x: Any) -> int:
    if isinstance(x, list | tuple):
        return 1 + _n_dimensions(x[0]) if x else 1
    return len(getattr(x, "shape", ()))


def _listed(tables: list[Table], name: str, keeps_frames: bool) -> Stack:
    lengths, first = np.array([table.shape[0] for table in tables]), tables[0]
    shape = len(tables), int(lengths.max()), first.shape[1]
    frames = [table for table in tables if isinstance(table, Frame)]
    keeps_frames = keeps_frames and len(frames) == len(tables)
    for index, table in enumerate(tables):
        which = f"{name} of model {index}"
        if isinstance(table, Frame) and table.labels != frames[0].labels:
            raise ValueError(
                f"{which} has the columns {table.labels}, but the first has {frames[0].labels}."
            )
        if isinstance(table, Frame) and table.has_categories and not keeps_frames:
            raise TypeError(
                f"{which} has categories, so every table must be a frame, in fitting too."
            )
        if table.shape[1] != shape[2]:
            raise ValueError(
                f"{which} has {table.shape[1]} features, but the first has {shape[2]}."
            )
        if backend_of(table) is not backend_of(first):
            raise ValueError(
                f"{which} is not in the same library and on the same device as the first."
            )
    if keeps_frames:
        return Stack(Frames(frames, shape), lengths)
    return Stack(padded([Schema.fit(x).encode(x) for x in tables], shape[1]), lengths)


def _stacked(values: Any, stack: Stack, name: str, padding: float | None = None) -> Any:
    """A list with an array a model as one array, padded as X is. Anything else as it is."""
    if is_frame(values):
        raise TypeError(
            f"{name} is a data frame, whose axes are ambiguous. Pass an array shaped (models, "
            "rows): "
            f"{name}.to_numpy().T if each column is a model's."
        )
    listed = isinstance(values, list | tuple) and len(values) > 0 and _n_dimensions(values[0]) == 1
    if stack.lengths is None or (not listed and stack.lengths.min() == stack.n_rows):
        return (
            list(map(to_host, values))
            if listed and backend_of(values[0]).library != "numpy"
            else values
        )
    if not listed or len(values) != len(stack.lengths):
        raise ValueError(
            f"X is a list of {len(stack.lengths)} tables, "
            f"so {name} must be a list of as many arrays."
        )
    arrays = [
        np.array(array, dtype=object) if isinstance(array, list) else as_array(array, name)
        for array in values
    ]
    for index, (array, length) in enumerate(zip(arrays, stack.lengths, strict=True)):
        if array.shape != (length,):
            raise ValueError(
                f"{name} of model {index} has the shape {array.shape}, but its X has {length} rows."
            )
    arrays_with_rows = [array for array in arrays if len(array)]
    if {array.dtype.kind for array in arrays_with_rows} >= {"i", "u"}:  # NumPy would join as floats
        arrays_with_rows = [array.astype(object) for array in arrays_with_rows]
    flat = np.concatenate(arrays_with_rows)
    filled = np.full(
        (len(arrays), stack.n_rows), flat[0] if padding is None else padding, flat.dtype
    )
    filled[np.arange(stack.n_rows) < stack.lengths[:, None]] = flat
    return filled
