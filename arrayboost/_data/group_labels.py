"""The labels of `groups`: text, numbers, dates, durations, periods and intervals."""

import datetime
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from .._types import Ints
from .frames.columns import Distinct, distinct_of
from .frames.frame import is_frame
from .model_names import spelt_label
from .targets import as_array, number_labels, read_target

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_TIMES = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)


class Groups(NamedTuple):
    """The group of each row."""

    labels: NDArray[Any]  # the distinct ones, sorted
    of_row: Ints  # places among those


def read_groups(groups: Any, name: str = "groups") -> Groups:
    if is_frame(groups) and len(columns := list(nw.from_native(groups).iter_columns())) == 1:
        groups = columns[0].to_native()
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
        labels, number = _by_keys(values, name)
        return Groups(labels, number[place])
    is_float = values.dtype.kind == "f" or any(isinstance(x, float) for x in _objects(values))
    labels, narrow = number_labels(read_target(values, not is_float, name))
    return Groups(labels, narrow.astype(np.int64)[place])


class KnownGroups:
    """The groups that some models are of, ready for looking labels up. They may be in any order."""

    def __init__(self, labels: NDArray[Any]) -> None:
        self._model = {key: model for model, key in reversed(list(enumerate(_keys(labels))))}

    def find(self, labels: NDArray[Any]) -> Ints:
        """The first model of each label, or -1."""
        return np.array([self._model.get(key, -1) for key in _keys(labels)], np.int64)

    def models_of(self, groups: Groups, name: str = "groups") -> Ints:
        """Each row's model, which it must have."""
        models = self.find(groups.labels)
        if (models < 0).any():
            unknown = spelt_label(groups.labels[models.argmin()])
            raise ValueError(f"{name} has the label {unknown}, which has no model.")
        return models[groups.of_row]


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
    return list(map(_key, labels if labels.dtype.kind in "mM" else labels.tolist()))


def _key(label: Any) -> Any:
    """What a label is matched and sorted by. A time is the same in any zone and in any unit."""
    if type(label).__name__ == "Period":
        return "period", label.freqstr, label.ordinal
    if type(label).__name__ == "Interval":
        return "interval", _key(label.left), _key(label.right), label.closed
    if _needs_keys(label):
        microseconds = (label - _EPOCH) // datetime.timedelta(microseconds=1)
        return "moment", microseconds * 1000 + getattr(label, "nanosecond", 0)
    if isinstance(label, _TIMES):
        time = _in_numpy(label)
        seconds = time.astype(f"{time.dtype.kind}8[s]")
        rest = (time - seconds).astype("m8[ns]")
        return time.dtype.kind, int(seconds.astype(np.int64)), int(rest.astype(np.int64))
    return label.decode() if isinstance(label, bytes) and label.isascii() else label
