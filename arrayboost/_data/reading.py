"""The one reader of X, y, the weights and the groups, for whoever calls it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._runtime.backends import to_host
from .._types import Ints
from .encoding import Schema
from .frames.frame import Frame, array_as_frame, is_frame, read_frame
from .indexes import warn_of_other_order
from .rows import Ranges, Rows
from .tables.numeric_arrays import check_shape, read_numbers
from .tables.table import Numbers, Table
from .tables.table_lists import TableList
from .targets import (
    as_array,
    by_row,
    check_length,
    number_labels,
    one_target,
    one_weights,
    read_target,
    read_weights,
)


class Reading(NamedTuple):
    """What a fitted model, or the training rows, can tell the reader of further rows."""

    keeps_text: bool = False  # an array's text is text, even if it all spells numbers
    needs: NDArray[np.int8] | None = None  # [column] each one's `Need`, unless all are to be read
    may_be_empty: bool = False


class Placed(NamedTuple):
    """An X that has been read, with each model's place in it."""

    table: Table
    ranges: Ranges | None  # None if all the models share all its rows
    form: Literal["table", "array of tables", "list", "groups"]
    given: Any  # X as it was passed

    @property
    def n_models(self) -> int | None:
        return None if self.ranges is None else len(self.ranges.lengths)


def read_table(X: Any, name: str = "X", how: Reading = Reading()) -> Table:  # noqa: B008
    """Read an X that must be one table."""
    table, shape = _read(X, name, how)
    check_shape(shape, name, how.may_be_empty)
    return table


def read_tables(X: Any, name: str = "X", how: Reading = Reading()) -> Placed:  # noqa: B008
    """Read an X that may have a table for each model, on an axis of its own or in a list."""
    if isinstance(X, list | tuple) and X and _n_dimensions(X[0]) == 2:
        tables = [read_table(x, f"{name} of model {index}", how) for index, x in enumerate(X)]
        lengths = np.array([table.shape[0] for table in tables])
        return Placed(TableList.of(_alike(tables, name)), Ranges.in_turn(lengths), "list", X)
    table, shape = _read(X, name, how)
    check_shape(shape[1:] if len(shape) == 3 else shape, name, how.may_be_empty)
    if len(shape) == 2:
        return Placed(table, None, "table", X)
    return Placed(table, Ranges.in_turn(np.full(shape[0], shape[1])), "array of tables", X)


def by_groups(X: Placed, model_of_row: Ints, n_models: int, suffix: str = "") -> Placed:
    """Give each model the rows of its own group. A row whose model is -1 is left out."""
    if X.form != "table":
        raise ValueError(
            f"With groups, X{suffix} must be one table: the groups are the model axis."
        )
    check_length(model_of_row, X.table.shape[0], "groups" + suffix)
    return X._replace(ranges=Ranges.of_owners(model_of_row, n_models), form="groups")


def read_rows(
    X: Placed,
    y: Any,
    sample_weight: Any,
    classifies: bool,
    suffix: str = "",
    counts: dict[str, int] | None = None,
    groups: Any = None,
) -> Rows:
    """Read the targets and the weights that go with an X.

    suffix: of the arguments' names. groups: as they were given, to check their index.
    counts: given only for a batch, whose y and weights may have a model axis. Those that do are
    added to it, with that axis's length.
    """
    y_name, weight_name = "y" + suffix, "sample_weight" + suffix
    beside = {y_name: y, weight_name: sample_weight, "groups" + suffix: groups}
    warn_of_other_order(X.given, **beside)
    n_rows, ranges = X.table.shape[0], X.ranges
    if ranges is None or X.form == "groups":
        may_vary = counts is not None and ranges is None
        weights = one_weights(sample_weight, n_rows, weight_name, may_vary)
        target = one_target(y, n_rows, classifies, y_name, weights, may_vary)
        for name, values in (y_name, target), (weight_name, weights):
            if counts is not None and values.ndim == 2:
                counts[name] = len(values)
        if ranges is not None:
            target, weights = target[ranges.order], weights[ranges.order]
    else:
        y = _end_to_end(y, ranges.lengths, y_name, None)
        sample_weight = _end_to_end(sample_weight, ranges.lengths, weight_name, 0)
        with _blaming(ranges, sample_weight, weight_name, read_weights):
            weights = one_weights(sample_weight, n_rows, weight_name)
        with _blaming(ranges, y, y_name, lambda own, name: read_target(own, classifies, name)):
            target = one_target(y, n_rows, classifies, y_name, weights)
    labels = None
    if classifies:
        labels, target = number_labels(target)
    return Rows(X.table, ranges, np.atleast_2d(target), np.atleast_2d(weights), labels)


def read_one_models_rows(
    X: Any, table: Table, y: Any, sample_weight: Any, classifies: bool, suffix: str = ""
) -> Rows:
    """Do what `read_rows` does, for a single model whose X has been read into `table`."""
    return read_rows(Placed(table, None, "table", X), y, sample_weight, classifies, suffix)


def check_same_columns(X: Table, X_val: Table) -> None:
    if X_val.shape[1] != X.shape[1]:
        raise ValueError(f"X_val has {X_val.shape[1]} features, but X has {X.shape[1]}.")
    if X.labels and X_val.labels and X.labels != X_val.labels:
        raise ValueError(f"X_val has the columns {X_val.labels}, but X has {X.labels}.")


def agreed_count(counts: dict[str, int]) -> int:
    """The number of models, which every argument that has a model axis must agree on."""
    if len(set(counts.values())) > 1:
        listed = ", ".join(f"{name} has {count}" for name, count in counts.items())
        raise ValueError(f"The arguments disagree on the number of models: {listed}.")
    name, count = next(iter(counts.items()), ("", 1))
    if count == 0:
        raise ValueError(f"{name} is empty, so there are no models.")
    return count


def _read(X: Any, name: str, how: Reading) -> tuple[Table, tuple[int, ...]]:
    """X as a table, and its shape. If that has more than two axes, its tables lie end to end."""
    if isinstance(X, Table):
        return X, X.shape
    if is_frame(X):
        table = read_frame(X, name, how.needs)
        return table, table.shape
    try:
        if not (how.keeps_text and (objects := _as_objects(X)) is not None):
            return read_numbers(X, name)
    except (TypeError, ValueError):
        if (objects := _as_objects(X)) is None:
            raise
    return array_as_frame(objects, name), objects.shape


def _as_objects(X: Any) -> NDArray[Any] | None:
    """A table that may hold text or dates, as [row, column]. None if X is anything else."""
    is_plain = isinstance(X, np.ndarray) and X.dtype.kind not in "OUT"
    if is_plain or not isinstance(X, np.ndarray | list | tuple):
        return None
    objects: NDArray[Any] = np.ma.filled(np.ma.array(X, dtype=object), np.nan)
    cells = set(map(type, objects.flat))
    is_nested = any(issubclass(x, list | tuple | dict | set | complex | np.ndarray) for x in cells)
    return objects if objects.ndim == 2 and not is_nested else None


def _alike(tables: list[Table], name: str) -> list[Table]:
    """Check that a list's tables match. If only some are frames, those become plain numbers."""
    first, frames = tables[0], [table for table in tables if isinstance(table, Frame)]
    for index, table in enumerate(tables):
        which = f"{name} of model {index}"
        if table.labels and frames[0].labels and table.labels != frames[0].labels:
            raise ValueError(
                f"{which} has the columns {table.labels}, but the first has {frames[0].labels}."
            )
        if isinstance(table, Frame) and len(frames) < len(tables) and table.categories:
            raise TypeError(f"{which} has categories, so every table must be a frame.")
        if table.shape[1] != first.shape[1]:
            raise ValueError(
                f"{which} has {table.shape[1]} features, but the first has {first.shape[1]}."
            )
        if table.backend is not first.backend:
            raise ValueError(
                f"{which} is not in the same library and on the same device as the first."
            )
    if len(frames) == len(tables):
        return tables
    return [_as_numbers(x) if isinstance(x, Frame) else x for x in tables]


def _as_numbers(frame: Frame) -> Numbers:
    return Numbers(Schema.fit(frame).encode(frame), frame)


def _end_to_end(values: Any, lengths: Ints, name: str, masked: Any) -> Any:
    """The y or the weights of tables that lie end to end, as [row]. They are not yet checked.

    masked: what a masked value stands for.
    """
    is_listed = (
        isinstance(values, list | tuple) and len(values) > 0 and _n_dimensions(values[0]) > 0
    )
    if values is None or (not is_listed and np.ndim(to_host(values)) == 0):
        return values
    if not is_listed and np.ptp(lengths) == 0:
        array = by_row(
            as_array(values, name, masked), int(lengths[0]), name, is_frame(values), True
        )
        agreed_count(
            {"X" + "_val" * name.endswith("_val"): len(lengths)}
            | ({name: len(array)} if array.ndim == 2 else {})
        )
        return np.broadcast_to(array, (len(lengths), lengths[0])).ravel()
    if not is_listed or len(values) != len(lengths):
        raise ValueError(
            f"X has {len(lengths)} tables, so {name} must be a list of as many arrays."
        )
    arrays = []
    for index, (own, length) in enumerate(zip(values, lengths.tolist(), strict=True)):
        array = np.array(own, object) if isinstance(own, list) else as_array(own, name, masked)
        arrays.append(by_row(array, length, f"{name} of model {index}"))
    arrays = [array for array in arrays if len(array)] or arrays
    if len({x.dtype.kind for x in arrays} & set("iuUSO")) > 1:  # which NumPy would make alike
        arrays = [array.astype(object) for array in arrays]
    return np.concatenate(arrays)


@contextmanager
def _blaming(
    ranges: Ranges, values: Any, name: str, read: Callable[[Any, str], Any]
) -> Iterator[None]:
    """If values that lie end to end are refused, raise the error of the first model's that are."""
    try:
        yield
    except ValueError:
        for model, own in enumerate(np.split(values, ranges.starts[1:]) if np.ndim(values) else []):
            if len(own):
                read(own, f"{name} of model {model}")
        raise


def _n_dimensions(x: Any) -> int:
    if isinstance(x, list | tuple):
        return 1 + _n_dimensions(x[0]) if x else 1
    return len(getattr(x, "shape", ()))
