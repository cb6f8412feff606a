"""Reading an X that may have a model axis, or be a list of tables."""

from typing import Any

import numpy as np

from .._data.encoding import Schema, Table, read_any_axes, read_table
from .._data.frames.frame import Frame
from .._data.inputs import Inputs
from .._data.level_matching import level_of
from .._data.tables.numeric_arrays import check_shape
from .._data.tables.table_lists import Tables, first_table
from .._data.targets import check_column_names
from .._runtime.backends import backend_of, to_host
from .._training.job import rows_of, tables_of
from .._types import Bools, Ints


def read_stack(
    X: Any,
    name: str = "X",
    may_be_empty: bool = False,
    keeps_frames: bool = True,
    keeps_text: bool = False,
) -> Table:
    """X as one table, as a [model, row, feature] array, or as `Tables`.

    keeps_frames: otherwise a list of frames is read as plain numbers.
    keeps_text: as for `read_table`.
    """
    if isinstance(X, list | tuple) and X and n_dimensions(X[0]) == 2:
        tables = [
            read_table(x, f"{name} of model {index}", may_be_empty, keeps_text)
            for index, x in enumerate(X)
        ]
        return _listed(tables, name, keeps_frames)
    table = read_any_axes(X, name, keeps_text)
    check_shape(
        tuple(table.shape[1:] if len(table.shape) == 3 else table.shape), name, may_be_empty
    )
    return table


def n_tables(stack: Table) -> int | None:
    """The length of its model axis, if it has one."""
    return int(stack.shape[0]) if len(stack.shape) == 3 else None


def share_of(stack: Table, models: Ints) -> Table:
    """Some models' tables, or the one that all share."""
    if isinstance(stack, Tables):
        return stack.select(models)
    return stack if n_tables(stack) is None else tables_of(backend_of(stack), stack, models)


def inputs_of(inputs: Inputs, models: Ints) -> Inputs:
    """The given models' share of the inputs."""
    target, weights, n_rows = (
        rows_of(x, models) for x in (inputs.target, inputs.weights, inputs.n_rows)
    )
    names = None if inputs.names is None else inputs.names.select(models)
    columns = None if inputs.columns is None else inputs.columns[models]
    table = share_of(inputs.table, models)
    return Inputs(table, target, inputs.labels, weights, n_rows, names, columns)


def read_columns(features: Any, stack: Table) -> Bools:
    """The checked [model, column] mask of the columns that each model may use."""
    mask, n_columns, first = np.asarray(to_host(features)), stack.shape[-1], first_table(stack)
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
    """The number of models, which every argument that has a model axis must agree on."""
    if len(set(counts.values())) > 1:
        listed = ", ".join(f"{name} has {count}" for name, count in counts.items())
        raise ValueError(f"The arguments disagree on the number of models: {listed}.")
    name, count = next(iter(counts.items()), ("", 1))
    if count == 0:
        raise ValueError(f"{name} is empty, so there are no models.")
    return count


def n_dimensions(x: Any) -> int:
    if isinstance(x, list | tuple):
        return 1 + n_dimensions(x[0]) if x else 1
    return len(getattr(x, "shape", ()))


def _listed(tables: list[Table], name: str, keeps_frames: bool) -> Tables:
    first, frames = tables[0], [table for table in tables if isinstance(table, Frame)]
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
        if table.shape[1] != first.shape[1]:
            raise ValueError(
                f"{which} has {table.shape[1]} features, but the first has {first.shape[1]}."
            )
        if backend_of(table) is not backend_of(first):
            raise ValueError(
                f"{which} is not in the same library and on the same device as the first."
            )
    if keeps_frames:
        return Tables(tables)
    return Tables([Schema.fit(x).encode(x)[0] if isinstance(x, Frame) else x for x in tables])
