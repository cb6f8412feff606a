"""The labels of `groups`: text, numbers, dates, durations, periods, intervals, or tuples."""

import datetime
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from .._types import Ints
from .frames.columns import EPOCH, Distinct, distinct_of
from .frames.frame import is_frame
from .model_names import Names, spelt_label
from .numbering import numbered
from .targets import as_array, number_labels, read_target

_TIMES = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)


class Groups(NamedTuple):
    """The group of each row."""

    labels: NDArray[Any]  # the distinct ones, sorted
    of_row: Ints  # places among those
    columns: list[str] | None = None  # the names of a tuple's parts, if they were named


def read_groups(groups: Any, name: str = "groups") -> Groups:
    """Read a label for each row, which may be given in several columns."""
    columns, names = _columns_of(groups, name)
    first, *rest = (_read_column(column, name) for column in columns)
    if not rest:
        return first
    of_row, n_labels = first.of_row, len(first.labels)
    for labels, own, _ in rest:
        distinct, of_row = numbered(of_row * len(labels) + own, n_labels * len(labels))
        n_labels = len(distinct)
    row = np.zeros(n_labels, np.int64)  # one that has each label
    row[of_row] = np.arange(len(of_row))
    return Groups(as_tuples([x.labels[x.of_row[row]] for x in (first, *rest)]), of_row, names)


def as_tuples(columns: list[NDArray[Any]]) -> NDArray[Any]:
    """The labels whose parts are in these columns."""
    return np.fromiter(zip(*map(_items, columns), strict=True), object, len(columns[0]))


def joined(labels: NDArray[Any], others: NDArray[Any]) -> Groups:
    """The groups of two lists of labels of one kind, end to end."""
    if (
        labels.dtype.kind == "O"
        or others.dtype.kind == "O"
        or labels.dtype.kind != others.dtype.kind
    ):
        return read_groups(np.fromiter([*_items(labels), *_items(others)], object))
    return read_groups(np.concatenate([labels, others]))


def _columns_of(groups: Any, name: str) -> tuple[list[Any], list[str] | None]:
    """The columns of a frame, of a `MultiIndex` or of tuples, and their names if they have any."""
    names = None
    if is_frame(groups):
        frame = nw.from_native(groups)
        columns, names = [x.to_native() for x in frame.iter_columns()], frame.columns
    elif getattr(groups, "nlevels", 1) > 1:
        columns, names = list(map(groups.get_level_values, range(groups.nlevels))), groups.names
    elif _holds_tuples(groups):
        if len({len(x) if isinstance(x, tuple) else None for x in groups}) > 1:
            raise ValueError(
                f"{name} must have labels of one kind, but not all are tuples of one length."
            )
        columns = [np.fromiter(x, object) for x in zip(*groups, strict=True)]
    else:
        columns = [groups]
    if not columns:
        raise ValueError(f"{name} has no columns.")
    return columns, list(names) if names and all(isinstance(x, str) for x in names) else None


def _holds_tuples(groups: Any) -> bool:
    is_objects = (
        isinstance(groups, list | tuple)
        or getattr(getattr(groups, "dtype", None), "kind", "") == "O"
    )
    return (
        is_objects
        and getattr(groups, "ndim", 1) == 1
        and isinstance(next(iter(groups), None), tuple)
    )


def _read_column(groups: Any, name: str) -> Groups:
    # Only the distinct labels are checked and sorted.
    series = nw.from_native(groups, pass_through=True, allow_series=True)
    if isinstance(series, nw.Series) and series.dtype in (nw.String, nw.Categorical, nw.Enum):
        distinct = distinct_of(series, name)
    elif np.ndim(groups) == 1 and hasattr(groups, "factorize"):  # pandas, with no object a row
        place, found = groups.factorize(use_na_sentinel=False)
        return _sorted(_values_of(np.asarray(found), name), place, name)
    else:
        values = _values_of(groups, name)
        values = values[:, 0] if values.shape[1:] == (1,) else values
        if values.ndim != 1:
            raise ValueError(f"{name} must have one label a row, but its shape is {values.shape}.")
        if values.dtype.kind not in "OU" or len(values) == 0 or _needs_keys(values[0]):
            return _sorted(values, slice(None), name)
        distinct = Distinct.of(values.tolist())
    if (distinct.place < 0).any():
        raise ValueError(f"{name} contains missing values (None or NaN). Drop those rows.")
    is_fixed_text = not isinstance(series, nw.Series) and values.dtype.kind == "U"
    labels = np.fromiter(distinct.values, values.dtype if is_fixed_text else object)
    return _sorted(_values_of(labels, name), distinct.place, name)


def _sorted(values: NDArray[Any], place: Any, name: str) -> Groups:
    """The groups of rows whose labels are `values[place]`."""
    if values.dtype.kind == "O" and len(values) and _needs_keys(values[0]):
        labels, number, _ = _by_keys(values, name)
        return Groups(labels, number[place])
    is_float = values.dtype.kind == "f" or any(isinstance(x, float) for x in _objects(values))
    labels, narrow = number_labels(read_target(values, not is_float, name))
    return Groups(labels, narrow.astype(np.int64)[place])


class KnownGroups:
    """The groups that some models are of, ready for looking labels up. They may be in any order."""

    def __init__(self, labels: NDArray[Any], columns: list[str] | None = None) -> None:
        self._first, self._columns = _items(labels[:1])[0], columns
        self._model = {key: model for model, key in reversed(list(enumerate(_keys(labels))))}

    def find(self, labels: NDArray[Any]) -> Ints:
        """The first model of each label, or -1."""
        return np.array([self._model.get(key, -1) for key in _keys(labels)], np.int64)

    def models_of(self, groups: Groups, name: str = "groups", otherwise: int | None = None) -> Ints:
        """Each row's model. otherwise: what stands for a label that has none, if anything may."""
        self.check_columns(groups.columns, name)
        models = self.find(groups.labels)
        if (is_unknown := models < 0).any():
            self.check_kind(groups.labels, name)
            if otherwise is None:
                unknown = Names(np.arange(len(models)), groups.labels).listed(is_unknown)
                count = (
                    "a label that has"
                    if is_unknown.sum() == 1
                    else f"{is_unknown.sum():,} labels that have"
                )
                raise ValueError(
                    f"{name} has {count} no model: {unknown}. With fit_many's fallback=True, a "
                    "model of all the rows answers for such labels."
                )
            models[is_unknown] = otherwise
        return models[groups.of_row]

    def check_columns(self, columns: list[str] | None, name: str) -> None:
        """Refuse a key whose columns have changed places, and so might name other groups."""
        known = self._columns or []
        if any(x in known and known.index(x) != place for place, x in enumerate(columns or [])):
            raise ValueError(
                f"{name} has the columns {columns}, but the models' groups have {known}."
            )

    def check_kind(self, labels: NDArray[Any], name: str) -> None:
        """Refuse labels that could never match, such as numbers in place of text."""
        if _kind(label := _items(labels[:1])[0]) != _kind(self._first):
            raise ValueError(
                f"{name} has the label {spelt_label(label)}, which has no model: the models' "
                f"groups are of another kind, such as {spelt_label(self._first)}."
            )


def _values_of(groups: Any, name: str) -> NDArray[Any]:
    """The labels in NumPy. Dates without a zone, and durations, get its own types for them."""
    column = nw.from_native(groups, pass_through=True, allow_series=True)
    if isinstance(column, nw.Series) and getattr(column.dtype, "time_zone", None):
        return np.array(column.to_list(), dtype=object)
    values = as_array(groups, name)
    is_objects = values.dtype.kind == "O" and values.size > 0
    if is_objects and all(isinstance(x, _TIMES) and not _needs_keys(x) for x in values.flat):
        return np.array(list(map(_in_numpy, values.flat))).reshape(values.shape)
    return values


def _objects(values: NDArray[Any]) -> list[Any]:
    return list(values.ravel()) if values.dtype.kind == "O" else []


def _in_numpy(time: Any) -> Any:
    if hasattr(time, "to_numpy"):  # pandas's own, which have nanoseconds
        return time.to_numpy()
    is_duration = isinstance(time, datetime.timedelta | np.timedelta64)
    return np.timedelta64(time) if is_duration else np.datetime64(time)


def _needs_keys(label: Any) -> bool:
    """Whether it is a date with a zone, a period or an interval, for which NumPy has no type."""
    has_zone = isinstance(label, datetime.datetime) and label.tzinfo is not None
    return has_zone or type(label).__name__ in ("Period", "Interval")


def _by_keys(values: NDArray[Any], name: str) -> Groups:
    odd = [x for x in values if not _needs_keys(x) or _key(x)[0] != _key(values[0])[0]]
    if odd:
        raise ValueError(
            f"{name} must have labels of one kind, but has {values[0]!r} and {odd[0]!r}."
        )
    keys = list(map(_key, values))
    label_of = dict(zip(keys, values, strict=True))
    place_of = {key: place for place, key in enumerate(sorted(label_of))}
    labels = np.fromiter(map(label_of.get, place_of), object, len(place_of))
    return Groups(labels, np.array([place_of[key] for key in keys]))


def _keys(labels: NDArray[Any]) -> list[Any]:
    if labels.dtype.kind in "biufU":
        return list(labels.tolist())
    return list(map(_key, _items(labels)))


def _items(labels: NDArray[Any]) -> list[Any]:
    """The labels as Python's objects, except for times, which might lose their nanoseconds."""
    return list(labels if labels.dtype.kind in "mM" else labels.tolist())


def _kind(label: Any) -> Any:
    if isinstance(label, tuple):
        return tuple(map(_kind, label))
    key = _key(label)
    return key[0] if isinstance(key, tuple) else isinstance(key, str | bytes)


def _key(label: Any) -> Any:
    """What a label is matched and sorted by. A time is the same in any zone and in any unit."""
    if type(label) in (str, int):
        return label
    if isinstance(label, tuple):
        return "tuple", *map(_key, label)
    if type(label).__name__ == "Period":
        return "period", label.freqstr, label.ordinal
    if type(label).__name__ == "Interval":
        return "interval", _key(label.left), _key(label.right), label.closed
    if _needs_keys(label):
        microseconds = (label - EPOCH) // datetime.timedelta(microseconds=1)
        return "moment", microseconds * 1000 + getattr(label, "nanosecond", 0)
    if isinstance(label, _TIMES):
        time = _in_numpy(label)
        seconds = time.astype(f"{time.dtype.kind}8[s]")
        rest = (time - seconds).astype("m8[ns]")
        return time.dtype.kind, int(seconds.astype(np.int64)), int(rest.astype(np.int64))
    return label.decode() if isinstance(label, bytes) and label.isascii() else label
