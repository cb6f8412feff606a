"""Reading arguments that may have a model axis."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.cells import dense
from .._data.encoding import Schema, Table, read_table
from .._data.frames import Frame, is_frame
from .._data.inputs import Inputs
from .._data.matrix import check_shape, read_numbers
from .._data.targets import check_length, read_target, read_weights, unmasked
from .._runtime.backends import backend_of, to_host
from .._runtime.memory import require_memory
from .._training.job import rows_of, sources_of
from .._types import Floats, Ints


class Stack(NamedTuple):
    table: Table  # a frame, [row, feature] or [model, row, feature]
    lengths: Ints | None  # [model] if it was a list of tables, which are now padded

    @property
    def n_models(self) -> int | None:
        return int(self.table.shape[0]) if len(self.table.shape) == 3 else None

    @property
    def n_rows(self) -> int:
        return int(self.table.shape[-2])


def read_stack(X: Any) -> Stack:
    if isinstance(X, list | tuple) and X and _n_dimensions(X[0]) == 2:
        return _pad(X)
    if is_frame(X):
        return Stack(read_table(X), None)
    table = read_numbers(X, "X")
    check_shape(tuple(table.shape[1:] if table.ndim == 3 else table.shape), "X")
    return Stack(table, None)


def read_rows(
    stack: Stack, y: Any, sample_weight: Any, classifies: bool
) -> tuple[NDArray[Any], Floats, dict[str, int]]:
    """[1 or model, row] targets and weights, and how many models each argument is for."""
    weights = (
        np.ones(stack.n_rows)
        if sample_weight is None
        else read_weights(_stacked(unmasked(sample_weight, 0), stack, "sample_weight", 0.0))
    )
    target = read_target(_stacked(unmasked(y, None), stack, "y"), classifies, weights=weights)
    counts = {} if stack.n_models is None else {"X": stack.n_models}
    for name, values in ("y", target), ("sample_weight", weights):
        if values.ndim not in (1, 2):
            raise ValueError(
                f"{name} must have the shape (rows,) or (models, rows), not {values.shape}."
            )
        check_length(values, stack.n_rows, name)
        if values.ndim == 2:
            counts[name] = len(values)
    weights = np.atleast_2d(weights)
    if stack.lengths is not None and stack.lengths.min() < stack.n_rows:
        weights = weights * (np.arange(stack.n_rows) < stack.lengths[:, None])
    return np.atleast_2d(target), weights, counts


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
    if len(table.shape) == 3:
        table = sources_of(backend_of(table), table, models)
    target, weights, n_rows = (
        rows_of(x, models) for x in (inputs.target, inputs.weights, inputs.n_rows)
    )
    names = None if inputs.names is None else inputs.names[models]
    return replace(inputs, table=table, target=target, weights=weights, n_rows=n_rows, names=names)


def _n_dimensions(x: Any) -> int:
    if isinstance(x, list | tuple):
        return 1 + _n_dimensions(x[0]) if x else 1
    return len(getattr(x, "shape", ()))


def _pad(tables: list[Any] | tuple[Any, ...]) -> Stack:
    arrays, labels = [], None
    for index, X in enumerate(tables):
        table = read_table(X, f"X of model {index}")
        if isinstance(table, Frame):
            if table.has_categories:
                raise TypeError(
                    f"X of model {index} has categories, which a list of tables cannot. "
                    "Pass one frame, and choose each model's rows by sample_weight."
                )
            if (labels := labels or table.labels) != table.labels:
                raise ValueError(
                    f"X of model {index} has the columns {table.labels}, "
                    f"but the first has {labels}."
                )
        table = dense(Schema.fit(table).encode(table))[0, ...]
        arrays.append(table)
        if table.shape[1] != arrays[0].shape[1]:
            raise ValueError(
                f"X of model {index} has {table.shape[1]} features, "
                f"but the first has {arrays[0].shape[1]}."
            )
        if backend_of(table) is not backend_of(arrays[0]):
            raise ValueError(
                f"X of model {index} is not in the same library and on the same device as the "
                "first."
            )

    backend, lengths = backend_of(arrays[0]), np.array([array.shape[0] for array in arrays])
    shape = (len(arrays), int(lengths.max()), arrays[0].shape[1])
    require_memory(backend, 8 * shape[0] * shape[1] * shape[2], f"Padding X to the shape {shape}")
    xp = backend.xp
    padded = xp.zeros(shape, dtype=xp.float64, device=backend.device)
    for index, array in enumerate(arrays):
        padded[index, : array.shape[0], :] = xp.astype(array, xp.float64, copy=False)
    return Stack(padded, lengths)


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
        np.asarray(to_host(array), dtype=object if isinstance(array, list) else None)
        for array in values
    ]
    for index, (array, length) in enumerate(zip(arrays, stack.lengths, strict=True)):
        if array.shape != (length,):
            raise ValueError(
                f"{name} of model {index} has the shape {array.shape}, but its X has {length} rows."
            )
    flat = np.concatenate(arrays)
    padded = np.full(
        (len(arrays), stack.n_rows), flat[0] if padding is None else padding, flat.dtype
    )
    padded[np.arange(stack.n_rows) < stack.lengths[:, None]] = flat
    return padded
