"""Data frames, read column by column through Narwhals."""

import datetime
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

Kind: TypeAlias = Literal["number", "date", "duration", "category"]

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


class Distinct(NamedTuple):
    values: list[Any]  # as Python's objects
    place: NDArray[np.int32]  # [row] among them, or -1 if it is missing

    def by_row(self, by_value: Any, missing: Any) -> NDArray[Any]:
        found: NDArray[Any] = np.append(by_value, missing)[self.place]
        return found


@dataclass(frozen=True)
class Cells:
    """One column."""

    series: nw.Series[Any]
    kind: Kind | None  # None if every cell is missing, since such a column's dtype means nothing
    numbers: Any = None  # [row] floats with NaN, unless it is a category

    @cached_property
    def distinct(self) -> Distinct:
        missing = _is_null(self.series)
        if self.kind == "number":
            missing = np.isnan(self.numbers)
        values = self.series.filter(~missing).to_list() if missing.any() else self.series.to_list()
        is_mixed = len(set(map(type, values))) > 1  # 1 and True are equal as keys
        keys = list(zip(map(type, values), values, strict=True)) if is_mixed else values
        number = {key: index for index, key in enumerate(dict.fromkeys(keys))}
        place = np.full(len(missing), -1, np.int32)
        place[~missing] = np.fromiter(map(number.__getitem__, keys), np.int32, len(keys))
        return Distinct([key[1] if is_mixed else key for key in number], place)

    @property
    def is_declared(self) -> bool:
        """Whether its dtype says that it is a category."""
        return self.series.dtype in (nw.Categorical, nw.Enum)

    @property
    def order(self) -> list[Any] | None:
        """Every declared value from the lowest up, if it is an ordered category."""
        dtype = self.series.dtype
        return list(dtype.categories) if isinstance(dtype, nw.Enum) else None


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


def since_epoch(moment: datetime.date) -> float:
    """Seconds. A moment with no time zone counts as UTC, as it does in a column of datetimes."""
    if not isinstance(moment, datetime.datetime):
        moment = datetime.datetime.combine(moment, datetime.time())
    return (moment.replace(tzinfo=moment.tzinfo or datetime.UTC) - _EPOCH).total_seconds()


def _is_null(series: nw.Series[Any]) -> NDArray[np.bool_]:
    return np.asarray(series.is_null().to_numpy(), dtype=bool)


def _read_column(series: nw.Series[Any], name: str) -> Cells:
    dtype, missing = series.dtype, _is_null(series)
    if missing.all():
        return Cells(series, None, np.full(len(series), np.nan))
    if dtype.is_nested():
        raise TypeError(f"Column {series.name!r} of {name} holds {dtype}, and cannot be a feature.")
    if dtype in (nw.Categorical, nw.Enum):
        return Cells(series, "category")
    present = series.drop_nulls() if missing.any() else series
    kind: Kind
    if dtype.is_numeric() or dtype == nw.Boolean:
        present = present.cast(nw.Float64) if dtype in (nw.Int128, nw.UInt128) else present
        floats = np.float32 if dtype == nw.Float32 else np.float64
        kind, values = "number", np.asarray(present.to_numpy(), dtype=floats)
    elif dtype in (nw.Datetime, nw.Date):
        kind, values = "date", present.dt.timestamp("us").to_numpy() / 1e6
    elif dtype == nw.Duration:
        kind, values = "duration", present.to_numpy() / np.timedelta64(1, "s")
    else:
        kind, values = _read_objects(present.to_list(), series.name, name)
    if kind == "category" or not missing.any():
        return Cells(series, kind, values)
    numbers = np.full(len(series), np.nan, values.dtype)
    numbers[~missing] = values
    return Cells(series, kind, numbers)


def _read_objects(values: list[Any], label: str, name: str) -> tuple[Kind, Any]:
    """A column whose dtype does not say what it holds, as pandas has for booleans with gaps."""
    types = set(map(type, values))

    def all_are(kinds: Any) -> bool:
        return all(issubclass(kind, kinds) for kind in types)

    if any(issubclass(kind, complex | list | dict | set | np.ndarray) for kind in types):
        found = ", ".join(sorted(kind.__name__ for kind in types))
        raise TypeError(f"Column {label!r} of {name} holds {found}, and cannot be a feature.")
    if all_are(Real | Decimal | np.bool_):
        return "number", np.array(values, dtype=np.float64)
    if all_are(datetime.date):
        return "date", np.array([since_epoch(value) for value in values])
    if {kind.__name__ for kind in types} == {"Period"}:  # pandas's
        return "date", np.array([since_epoch(value.start_time) for value in values])
    if all_are(datetime.timedelta):
        return "duration", np.array([value.total_seconds() for value in values])
    if all_are(datetime.time):
        moments = (datetime.datetime.combine(_EPOCH, value) for value in values)
        return "duration", np.array(list(map(since_epoch, moments)))
    return "category", None
