"""Reading a y and weights that may have a model axis, or be lists of arrays of any lengths."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import column_or_1d

from .._data.encoding import Table
from .._data.frames.frame import is_frame
from .._data.tables.table_lists import Tables
from .._data.targets import (
    as_array,
    check_length,
    distinct_labels,
    label_numbers,
    only_column,
    read_target,
    read_weights,
    unmasked,
)
from .._runtime.backends import backend_of, to_host
from .._training.job import rows_of
from .._types import Floats, Ints
from .stacking import n_dimensions, n_tables


@dataclass(frozen=True)
class Targets:
    """The targets and weights of a batch's models.

    They are [1 or model, row] or, if the models' rows differ in number, lie end to end as [row].
    """

    y: NDArray[Any]
    weights: Floats
    lengths: Ints  # [1 or model]

    def numbered(self, classifies: bool) -> tuple["Targets", NDArray[Any] | None]:
        """The same with any labels as places among the distinct ones, and those."""
        if not classifies:
            return self, None
        labels = distinct_labels(self.y)
        return replace(self, y=label_numbers(labels, self.y)), labels

    def of(self, models: Ints) -> tuple[NDArray[Any], Floats]:
        """Some models' as [1 or model, row]. Any padding repeats a target, with a weight of 0."""
        if self.y.ndim == 2:
            return rows_of(self.y, models), rows_of(self.weights, models)
        place = np.arange(max(self.lengths[models].max(), 1))
        exists = place < self.lengths[models, None]
        first = np.minimum(self._starts[models, None], len(self.y) - 1)
        row = first + place * exists
        return self.y[row], self.weights[row] * exists

    @cached_property
    def _starts(self) -> Ints:
        return np.cumsum(self.lengths) - self.lengths


def read_targets(
    stack: Table, y: Any, sample_weight: Any, classifies: bool, suffix: str = ""
) -> tuple[Targets, dict[str, int]]:
    """The targets and weights of a stack's rows, and how many models each argument is for."""
    y_name, weight_name = "y" + suffix, "sample_weight" + suffix
    lengths = stack.lengths if isinstance(stack, Tables) else np.array([stack.shape[-2]])
    counts = {} if n_tables(stack) is None else {"X" + suffix: int(stack.shape[0])}
    y = _as_one_axis(y, int(lengths[0]))
    y, sample_weight = (
        _on_host(unmasked(y, None), y_name),
        _on_host(unmasked(only_column(sample_weight), 0), weight_name),
    )
    if isinstance(stack, Tables) and isinstance(y, list | tuple) and len(y) == len(lengths):
        y = list(map(_as_one_axis, y, lengths))
    if np.ptp(lengths) > 0 or (
        isinstance(stack, Tables) and _is_listed(y) and _is_listed(sample_weight, True)
    ):
        return _end_to_end(lengths, y, sample_weight, classifies, suffix), counts

    n_rows = int(lengths[0])
    weights = np.ones(n_rows) if sample_weight is None else read_weights(sample_weight, weight_name)
    weights = np.full(n_rows, weights) if weights.ndim == 0 else weights
    target = read_target(y, classifies, y_name, weights)
    for name, values in (y_name, target), (weight_name, weights):
        _check_shape(values, n_rows, name)
        if values.ndim == 2:
            counts[name] = len(values)
    return Targets(np.atleast_2d(target), np.atleast_2d(weights), lengths[:1]), counts


def _as_one_axis(y: Any, n_rows: int) -> Any:
    """A y of one column as [row], with the warning that `fit` gives. Any other stays as it is."""
    if tuple(getattr(y, "shape", ())) != (n_rows, 1) or (n_rows == 1 and not is_frame(y)):
        return y
    return column_or_1d(as_array(unmasked(y, None), "y"), warn=True)


def _on_host(values: Any, name: str) -> Any:
    if is_frame(values):
        raise TypeError(
            f"{name} is a data frame, whose axes are ambiguous. Pass an array shaped (models, "
            f"rows): {name}.to_numpy().T if each column is a model's."
        )
    is_elsewhere = _is_listed(values) and backend_of(values[0]).library != "numpy"
    return list(map(to_host, values)) if is_elsewhere else values


def _is_listed(values: Any, or_absent: bool = False) -> bool:
    """Whether it is a list with an array for each model."""
    if values is None:
        return or_absent
    return isinstance(values, list | tuple) and len(values) > 0 and n_dimensions(values[0]) == 1


def _check_shape(values: NDArray[Any], n_rows: int, name: str) -> None:
    if values.ndim not in (1, 2):
        raise ValueError(
            f"{name} must have the shape (rows,) or (models, rows), not {values.shape}."
        )
    if values.ndim == 2 and values.shape[0] == n_rows != values.shape[1]:
        raise ValueError(
            f"X has {n_rows} rows, but {name} has the shape {values.shape}, where it "
            f"must be (models, rows). Pass its transpose, {name}.T."
        )
    check_length(values, n_rows, name)


def _end_to_end(
    lengths: Ints, y: Any, sample_weight: Any, classifies: bool, suffix: str
) -> Targets:
    """Read lists that have an array for each model, and blame any fault on its model."""
    y_name, weight_name = "y" + suffix, "sample_weight" + suffix
    with_rows = np.flatnonzero(lengths)
    targets, weights = _arrays(y, lengths, y_name), list(map(np.ones, lengths))
    if (
        sample_weight is not None
        and not isinstance(sample_weight, list | tuple)
        and np.ndim(to_host(sample_weight)) == 0
    ):
        weights = [x * read_weights(sample_weight, weight_name) for x in weights]
    elif sample_weight is not None:
        given = _arrays(sample_weight, lengths, weight_name)
        for model in with_rows:
            weights[model] = read_weights(given[model], f"{weight_name} of model {model}")

    arrays, all_weights = [targets[model] for model in with_rows], np.concatenate(weights)
    if {array.dtype.kind for array in arrays} >= {"i", "u"}:  # which NumPy would join as floats
        arrays = [array.astype(object) for array in arrays]
    try:
        flat = read_target(np.concatenate(arrays), classifies, y_name, all_weights)
    except ValueError:
        for model in with_rows:
            read_target(targets[model], classifies, f"{y_name} of model {model}", weights[model])
        raise
    return Targets(flat, all_weights, lengths)


def _arrays(values: Any, lengths: Ints, name: str) -> list[NDArray[Any]]:
    if not _is_listed(values) or len(values) != len(lengths):
        raise ValueError(
            f"X is a list of {len(lengths)} tables, so {name} must be a list of as many arrays."
        )
    arrays = [
        np.array(x, dtype=object) if isinstance(x, list) else as_array(x, name) for x in values
    ]
    for index, (array, length) in enumerate(zip(arrays, lengths, strict=True)):
        if array.shape != (length,):
            raise ValueError(
                f"{name} of model {index} has the shape {array.shape}, but its X has {length} rows."
            )
    return arrays
