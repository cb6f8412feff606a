"""A file's labels, of classes and of groups, as JSON."""

import datetime
import re
from importlib import import_module
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from .._data.group_labels import as_tuples, read_groups
from .model_checks import require

_DTYPES = re.compile(
    r"str|object|bytes|bool|(u?int|float)(8|16|32|64)|(datetime|timedelta)64\[\w+]"
)


def stored_labels(labels: NDArray[Any] | None) -> dict[str, Any] | None:
    """Some sorted, distinct labels."""
    if labels is None:
        return None
    if labels.dtype.kind in "OUT":
        return {
            "dtype": "str" if labels.dtype.kind == "U" else "object",
            "values": list(map(str, labels)),
        }
    if labels.dtype.kind == "S":
        return {"dtype": "bytes", "values": np.strings.decode(labels, "latin-1").tolist()}
    if labels.dtype.kind in "mM":
        return {"dtype": labels.dtype.name, "values": labels.astype(np.int64).tolist()}
    if labels.dtype.kind not in "biuf" or labels.itemsize > 8:
        raise ValueError(
            f"Cannot save labels of dtype {labels.dtype}. Use numbers or text, or pickle."
        )
    return {"dtype": labels.dtype.name, "values": labels.tolist()}


def read_labels(stored: dict[str, Any] | None) -> NDArray[Any] | None:
    if stored is None:
        return None
    require(_DTYPES.fullmatch(stored["dtype"]), "its labels have an unknown type")
    values = stored["values"]
    values = [x.encode("latin-1") for x in values] if stored["dtype"] == "bytes" else values
    labels = np.array(values, dtype=stored["dtype"])
    require(
        labels.ndim == 1 and len(labels) > 0 and (labels[1:] > labels[:-1]).all(),
        "its labels are not in order",
    )
    return labels


def stored_groups(labels: NDArray[Any]) -> dict[str, Any]:
    """Each model's group. They may come in any order, and more than once."""
    if isinstance(labels[0], tuple):
        parts = (read_groups(np.fromiter(x, object)) for x in zip(*labels, strict=True))
        return {"parts": [stored_groups(x.labels[x.of_row]) for x in parts]}
    if labels.dtype.kind == "O" and not isinstance(labels[0], str):
        return {"objects": list(map(_stored_object, labels))}
    distinct, places = np.unique(labels, return_inverse=True)
    return {"distinct": stored_labels(distinct), "places": places.tolist()}


def read_groups_of_models(stored: dict[str, Any]) -> NDArray[Any]:
    if "parts" in stored:
        return as_tuples(list(map(read_groups_of_models, stored["parts"])))
    if "objects" in stored:
        return np.fromiter(map(_read_object, stored["objects"]), object)
    distinct: Any = read_labels(stored["distinct"])
    labels: NDArray[Any] = distinct[stored["places"]]
    return labels


def _stored_object(label: Any) -> list[Any]:
    """A date with a zone, a period, an interval or one of its ends: its kind, then its parts."""
    kind = type(label).__name__
    if kind == "Period":
        return ["period", label.freqstr, label.ordinal]
    if kind == "Interval":
        return ["interval", _stored_object(label.left), _stored_object(label.right), label.closed]
    if kind == "Timedelta":
        return ["timedelta", label.isoformat()]
    if isinstance(label, datetime.datetime):
        zone = getattr(label.tzinfo, "key", None) or getattr(label.tzinfo, "zone", None)
        return ["timestamp" if kind == "Timestamp" else "datetime", label.isoformat(), zone]
    return ["number", np.asarray(label).item()]


def _read_object(stored: list[Any]) -> Any:
    match stored:
        case ["number", int(number) | float(number)]:
            return number
        case ["datetime", text, zone]:
            return _in_zone(datetime.datetime.fromisoformat(text), zone)
        case ["timestamp", text, zone]:
            return _in_zone(import_module("pandas").Timestamp(text), zone)
        case ["timedelta", text]:
            return import_module("pandas").Timedelta(text)
        case ["period", frequency, ordinal]:
            return import_module("pandas").Period(ordinal=ordinal, freq=frequency)
        case ["interval", left, right, closed]:
            return import_module("pandas").Interval(_read_object(left), _read_object(right), closed)
    raise ValueError("its group labels have an unknown type")


def _in_zone(moment: Any, zone: str | None) -> Any:
    return moment if zone is None else moment.astimezone(ZoneInfo(zone))
