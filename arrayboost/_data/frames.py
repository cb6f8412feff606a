"""Data frames, read column by column through Narwhals."""

import datetime
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

Kind: TypeAlias = Literal["number", "date", "duration", "category"]

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


class Cells(NamedTuple):
    kind: Kind | None  # None if every cell is missing, since such a column's dtype means nothing
    values: NDArray[Any]  # [row] floats with NaN; for a category, its levels as text with None


@dataclass(frozen=True)
class Frame:
    labels: list[Any]
    columns: list[Cells]
    n_rows: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, len(self.columns)

    @property
    def has_categories(self) -> bool:
        return any(cells.kind == "category" for cells in self.columns)


def is_frame(X: object) -> bool:
    return not isinstance(X, np.ndarray) and isinstance(
        nw.from_native(X, pass_through=True), nw.DataFrame | nw.LazyFrame
    )


def read_frame(X: Any, name: str) -> Frame:
    frame = nw.from_native(X)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(f"{name} is a lazy frame. Collect it first.")
    columns = [_read_column(series, name) for series in frame.iter_columns()]
    return Frame(frame.columns, columns, len(frame))


def level_of(value: object) -> str:
    """A category's value as text, such that 1, 1.0 and "1" are one level."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def _read_column(series: nw.Series[Any], name: str) -> Cells:
    dtype, missing = series.dtype, np.asarray(series.is_null().to_numpy(), dtype=bool)
    if missing.all():
        return Cells(None, np.full(len(series), np.nan))
    if dtype.is_nested():
        raise TypeError(f"Column {series.name!r} of {name} holds {dtype}, and cannot be a feature.")
    present = series.drop_nulls() if missing.any() else series
    if dtype.is_numeric() or dtype == nw.Boolean:
        floats = np.float32 if dtype == nw.Float32 else np.float64
        cells = Cells("number", np.asarray(present.to_numpy(), dtype=floats))
    elif dtype in (nw.Datetime, nw.Date):
        cells = Cells("date", present.dt.timestamp("us").to_numpy() / 1e6)
    elif dtype == nw.Duration:
        cells = Cells("duration", present.to_numpy() / np.timedelta64(1, "s"))
    else:
        cells = _read_objects(
            present.to_list(), dtype in (nw.Categorical, nw.Enum), series.name, name
        )
    if not missing.any():
        return cells
    values = np.full(len(series), None if cells.kind == "category" else np.nan, cells.values.dtype)
    values[~missing] = cells.values
    return Cells(cells.kind, values)


def _read_objects(values: list[Any], categorical: bool, label: str, name: str) -> Cells:
    """A column whose dtype does not say what it holds, as pandas has for booleans with gaps."""
    types = set(map(type, values))

    def all_are(kinds: Any) -> bool:
        return not categorical and all(issubclass(kind, kinds) for kind in types)

    if any(issubclass(kind, complex | list | dict | set | np.ndarray) for kind in types):
        found = ", ".join(sorted(kind.__name__ for kind in types))
        raise TypeError(f"Column {label!r} of {name} holds {found}, and cannot be a feature.")
    if all_are(Real | Decimal | np.bool_):
        return Cells("number", np.array(values, dtype=np.float64))
    if all_are(datetime.date):
        return Cells("date", np.array([_since_epoch(value) for value in values]))
    if all_are(datetime.timedelta):
        return Cells("duration", np.array([value.total_seconds() for value in values]))
    if all_are(datetime.time):
        return Cells(
            "duration",
            np.array([_since_epoch(datetime.datetime.combine(_EPOCH, value)) for value in values]),
        )
    return Cells(
        "category",
        np.array(values if types == {str} else list(map(level_of, values)), dtype=object),
    )


def _since_epoch(moment: datetime.date) -> float:
    """Seconds. A moment with no time zone counts as UTC, as it does in a column of datetimes."""
    if not isinstance(moment, datetime.datetime):
        moment = datetime.datetime.combine(moment, datetime.time())
    return (moment.replace(tzinfo=moment.tzinfo or datetime.UTC) - _EPOCH).total_seconds()
