"""Data frames, read column by column through Narwhals."""

import datetime
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import compress
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from ..._types import Bools

Kind: TypeAlias = Literal["number", "date", "duration", "category"]

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


class Distinct(NamedTuple):
    """A column as its distinct values, and each row's place among them."""

    values: list[Any]  # as Python's objects
    place: NDArray[np.int32]  # [row] among them, or -1 if it is missing

    @classmethod
    def of(cls, values: list[Any], missing: NDArray[np.bool_]) -> "Distinct":
        """Find the distinct ones among the values of the rows that are not missing."""
        is_mixed = len(set(map(type, values))) > 1  # 1 and True are equal as keys
        keys = list(zip(map(type, values), values, strict=True)) if is_mixed else values
        number = {key: index for index, key in enumerate(dict.fromkeys(keys))}
        place = np.full(len(missing), -1, np.int32)
        place[~missing] = np.fromiter(map(number.__getitem__, keys), np.int32, len(keys))
        return cls([key[1] if is_mixed else key for key in number], place)

    def by_row(self, by_value: Any, missing: Any) -> NDArray[Any]:
        found: NDArray[Any] = np.concatenate([by_value, [missing]])[self.place]
        return found


@dataclass(frozen=True)
class FrameColumn:
    """One column of a frame, read as numbers or as a category's levels."""

    label: Any
    series: nw.Series[Any] | None  # None if the column is an array's
    kind: Kind | None  # None if every cell is missing, since such a column's dtype means nothing
    numbers: Any = None  # [row] floats with NaN, unless it is a category
    is_boolean: bool = False
    levels: Distinct | None = None  # if it is a category, or an array's

    @property
    def dtype(self) -> nw.dtypes.DType:
        return nw.Object() if self.series is None else self.series.dtype

    @property
    def library(self) -> nw.Implementation | None:
        return None if self.series is None else self.series.implementation

    @cached_property
    def holds_float32(self) -> bool:
        """Whether its values are float32, which as Python's objects they no longer show."""
        if self.series is None:
            return {type(x) for x in self.distinct.values} == {np.float32}
        return bool(self.series.drop_nulls()[:1].to_numpy().dtype == np.float32)

    @cached_property
    def distinct(self) -> Distinct:
        if self.levels is not None:
            return self.levels
        assert self.series is not None
        missing = np.isnan(self.numbers)
        return Distinct.of(list(compress(self.series.to_list(), ~missing)), missing)

    @cached_property
    def has_zone(self) -> set[bool]:
        """Whether its dates or times have a zone: both if only some do, neither if it has none."""
        dtype = self.dtype
        if self.kind in (None, "number") or dtype == nw.Duration:
            return set()
        if isinstance(dtype, nw.Datetime):
            return {dtype.time_zone is not None}
        if dtype == nw.Date:
            return {False}
        return {
            getattr(value, "tzinfo", None) is not None
            for value in self.distinct.values
            if self.kind == "date" or isinstance(value, datetime.date | datetime.time)
        }

    @property
    def is_declared(self) -> bool:
        """Whether its dtype says that it is a category."""
        return self.dtype in (nw.Categorical, nw.Enum)

    @property
    def order(self) -> list[Any] | None:
        """Every declared value from the lowest up, if it is an ordered category."""
        if self.series is None:
            return None
        dtype, native = self.series.dtype, self.series.to_native()
        if isinstance(dtype, nw.Enum):
            return list(dtype.categories)
        if hasattr(getattr(native, "dtype", None), "pyarrow_dtype"):  # pandas holds an Arrow array
            native = native.array.__arrow_array__()
        if getattr(getattr(native, "type", None), "ordered", False):  # Arrow's dictionary
            return list(native.combine_chunks().dictionary.drop_null().to_pylist())
        return None


@dataclass(frozen=True)
class Frame:
    """A data frame of any library, once it has been read."""

    labels: list[Any]
    columns: list[FrameColumn]
    n_rows: int
    is_array: bool = False  # its labels are then only the columns' places

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, len(self.columns)

    @property
    def float32_columns(self) -> tuple[int, ...]:
        return tuple(i for i, cells in enumerate(self.columns) if cells.dtype == nw.Float32)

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


def array_as_frame(values: NDArray[Any], name: str) -> Frame:
    """Read a [row, column] array as a frame of its columns would be read."""
    columns = []
    for label, cells in enumerate(values.T):
        objects = list(cells) if cells.dtype == np.float32 else cells.tolist()
        missing = np.fromiter(map(is_missing, objects), bool, len(objects))
        found = _of_objects(label, None, list(compress(objects, ~missing)), missing, name)
        columns.append(found)
    return Frame(list(range(len(columns))), columns, len(values), is_array=True)


def is_missing(value: Any) -> bool:
    """Whether the value is None, NaN, or pandas's NA or NaT."""
    return value is None or type(value).__name__ in ("NAType", "NaTType") or bool(value != value)


def since_epoch(moment: datetime.date) -> float:
    """The seconds since 1970. A moment with no zone counts as UTC, as in a column of datetimes."""
    if not isinstance(moment, datetime.datetime):
        moment = datetime.datetime.combine(moment, datetime.time())
    return (moment.replace(tzinfo=moment.tzinfo or datetime.UTC) - _EPOCH).total_seconds()


def _read_column(series: nw.Series[Any], name: str) -> FrameColumn:
    dtype, label = series.dtype, series.name
    is_boolean = isinstance(dtype, nw.Boolean)
    if is_boolean or dtype.is_numeric() or isinstance(dtype, nw.Datetime | nw.Date | nw.Duration):
        if (missing := _is_null(series)).all():
            return FrameColumn(label, series, None, np.full(len(series), np.nan))
        kind, values = _read_typed(series.drop_nulls() if missing.any() else series)
        return FrameColumn(label, series, kind, _with_gaps(values, missing), is_boolean)
    if isinstance(dtype, nw.Categorical | nw.Enum) and not (missing := _is_null(series)).all():
        # Beside a gap, pandas would turn whole numbers into floats, in an interval's ends too.
        has_gaps = missing.any() and series.implementation.is_pandas_like()
        objects = series.drop_nulls().to_list() if has_gaps else _objects_of(series)[0]
        return FrameColumn(label, series, "category", levels=Distinct.of(objects, missing))
    objects, missing = _objects_of(series)
    if objects and dtype.is_nested():
        raise TypeError(f"Column {label!r} of {name} holds {dtype}, and cannot be a feature.")
    return _of_objects(label, series, objects, missing, name)


def _of_objects(
    label: Any, series: nw.Series[Any] | None, objects: list[Any], missing: Bools, name: str
) -> FrameColumn:
    """A column of Python's objects. `objects` has those of the rows that are not missing."""
    kind, values = _read_objects(objects, label, name) if objects else (None, np.zeros(0))
    levels = Distinct.of(objects, missing) if kind == "category" or series is None else None
    if kind == "category":
        return FrameColumn(label, series, kind, levels=levels)
    is_boolean = bool(objects) and all(isinstance(x, bool | np.bool_) for x in objects)
    return FrameColumn(label, series, kind, _with_gaps(values, missing), is_boolean, levels)


def _with_gaps(values: NDArray[Any], missing: Bools) -> NDArray[Any]:
    if not missing.any():
        return values
    numbers = np.full(len(missing), np.nan, values.dtype)
    numbers[~missing] = values
    return numbers


def _is_null(series: nw.Series[Any]) -> NDArray[np.bool_]:
    return np.asarray(series.is_null().to_numpy(), dtype=bool)


def _objects_of(series: nw.Series[Any]) -> tuple[list[Any], NDArray[np.bool_]]:
    """The values that are not missing, and which rows are. Arrow cannot filter all its types."""
    objects = series.to_list()
    if set(map(type, objects)) <= {str, type(None)}:  # which saves a wide frame many slow calls
        missing = np.array([value is None for value in objects], bool)
    else:
        missing = _is_null(series)
    return list(compress(objects, (~missing).tolist())) if missing.any() else objects, missing


def _read_typed(present: nw.Series[Any]) -> tuple[Kind, Any]:
    """A column of numbers, dates or durations, with no nulls."""
    dtype = present.dtype
    if dtype in (nw.Datetime, nw.Date):
        return "date", present.dt.timestamp("us").to_numpy() / 1e6
    if dtype == nw.Duration:
        return "duration", present.to_numpy() / np.timedelta64(1, "s")
    present = present.cast(nw.Float64) if dtype in (nw.Int128, nw.UInt128) else present
    return "number", np.asarray(
        present.to_numpy(), np.float32 if dtype == nw.Float32 else np.float64
    )


def _read_objects(values: list[Any], label: str, name: str) -> tuple[Kind, Any]:
    """A column whose dtype does not say what it holds, as pandas has for booleans with gaps."""
    types = set(map(type, values))
    if types == {str}:
        return "category", None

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
