"""One column of a frame that is not plain numbers: dates, categories, or Python's objects."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property, partial
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from ..._types import Bools, Ints
from ..numbering import numbered

Kind: TypeAlias = Literal["number", "date", "duration", "category"]

EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


class Distinct(NamedTuple):
    """A column as its distinct values, and each row's place among them."""

    values: list[Any]  # as Python's objects
    place: NDArray[np.int32]  # [row] among them, or -1 if it is missing

    @classmethod
    def of(cls, values: list[Any]) -> "Distinct":
        """Find the distinct ones among a value for each row."""
        is_mixed = len(set(map(type, values)) - {type(None)}) > 1  # 1 and True are equal as keys
        keys = list(zip(map(type, values), values, strict=True)) if is_mixed else values
        number, found = dict.fromkeys(keys, -1), list[Any]()
        for key in number:
            if not is_missing(value := key[1] if is_mixed else key):
                number[key] = len(found)
                found.append(value)
        return cls(found, np.fromiter(map(number.__getitem__, keys), np.int32, len(keys)))

    @classmethod
    def of_codes(cls, codes: NDArray[Any], values_at: Callable[[Ints], list[Any]]) -> "Distinct":
        """Find them from each row's code, which is -1 for a gap, and a way to look codes up."""
        codes = codes.astype(np.int64) + 1
        present, place = numbered(codes, int(codes.max(initial=0)) + 1)
        gaps = [None] * int(0 in present[:1])
        values, own = cls.of(gaps + values_at(present[len(gaps) :] - 1))
        return cls(values, own[place])

    def take(self, rows: Ints) -> "Distinct":
        return self.of_codes(self.place[rows], lambda x: [self.values[i] for i in x.tolist()])

    def by_row(self, by_value: Any, missing: Any) -> NDArray[Any]:
        found: NDArray[Any] = np.concatenate([by_value, [missing]])[self.place]
        return found


@dataclass(eq=False)
class Order:
    """The declared values of an ordered category, which are read only if they are needed."""

    read: Callable[[], list[Any]]  # from the lowest up
    made: dict[Any, Any] = field(default_factory=dict)  # of them, for the column's parts to share


@dataclass(frozen=True)
class FrameColumn:
    """One column of a frame, read as numbers or as a category's levels."""

    label: Any
    kind: Kind | None  # None if every cell is missing, since such a column's dtype means nothing
    numbers: Any  # [row] floats with NaN, unless it is a category
    levels: Distinct | Callable[[], Distinct]  # which a typed column finds only if it is asked
    library: nw.Implementation | None = None  # None for an array
    is_boolean: bool = False
    is_float32: bool = False  # which its values, as Python's objects, no longer show
    is_declared: bool = False  # its dtype says that it is a category
    order: Order | None = None
    zones: frozenset[bool] | None = None  # `has_zone`, if its dtype settles that

    @classmethod
    def of_objects(cls, label: Any, distinct: Distinct, **fields: Any) -> "FrameColumn":
        """A column whose kind follows from its values, unless it is declared a category."""
        values = distinct.values
        if not values:
            return cls(label, None, np.full(len(distinct.place), np.nan), distinct, **fields)
        if fields.get("is_declared"):
            return cls(label, "category", None, distinct, **fields)
        kind, numbers = _kind_of(values)
        if numbers is None:
            return cls(label, kind, None, distinct, **fields)
        is_boolean = all(isinstance(value, bool | np.bool_) for value in values)
        numbers = distinct.by_row(numbers, np.nan)
        return cls(label, kind, numbers, distinct, is_boolean=is_boolean, **fields)

    @cached_property
    def distinct(self) -> Distinct:
        return self.levels if isinstance(self.levels, Distinct) else self.levels()

    @cached_property
    def has_zone(self) -> frozenset[bool]:
        """Whether its dates or times have a zone: both if only some do, neither if it has none."""
        if self.kind in (None, "number"):
            return frozenset()
        if self.zones is not None:
            return self.zones
        return frozenset(
            getattr(value, "tzinfo", None) is not None
            for value in self.distinct.values
            if self.kind == "date" or isinstance(value, datetime.date | datetime.time)
        )

    @property
    def is_present(self) -> Bools:
        return self.distinct.place >= 0 if self.numbers is None else ~np.isnan(self.numbers)

    @property
    def is_mixed(self) -> bool:
        """Whether some of its rows, on their own, might be read as another kind or type."""
        if not isinstance(self.levels, Distinct):
            return False
        return len(set(map(type, self.levels.values))) > 1 or len(self.has_zone) > 1

    def take(self, rows: Ints) -> "FrameColumn":
        if isinstance(self.levels, Distinct):
            kept = {x: getattr(self, x) for x in ("library", "is_float32", "is_declared", "order")}
            return self.of_objects(self.label, self.levels.take(rows), **kept)
        numbers = self.numbers[rows]
        kind = None if np.isnan(numbers).all() else self.kind
        return replace(self, kind=kind, numbers=numbers, levels=partial(_taken, self.levels, rows))


def read_column(series: nw.Series[Any], name: str) -> FrameColumn:
    """Read any column on its own. name: what messages call its table."""
    dtype, label, library = series.dtype, series.name, series.implementation
    if isinstance(dtype, nw.Datetime | nw.Date | nw.Duration):
        return _read_times(series)
    if dtype.is_nested() and not series.is_null().all():
        raise TypeError(f"Column {label!r} of {name} holds {dtype}, and cannot be a feature.")
    is_declared = isinstance(dtype, nw.Categorical | nw.Enum)
    distinct = distinct_of(series, f"Column {label!r} of {name}")
    has_floats = is_declared and {type(x) for x in distinct.values[:1]} == {float}
    is_float32 = has_floats and series.drop_nulls()[:1].to_numpy().dtype == np.float32
    fields = {"is_declared": is_declared, "is_float32": is_float32, "order": _order_of(series)}
    return FrameColumn.of_objects(label, distinct, library=library, **fields)


def distinct_of(series: nw.Series[Any], what: str) -> Distinct:
    """A column's distinct values, through its library's own codes if it can give them."""
    native, library = series.to_native(), series.implementation
    arrow = _in_arrow(native)
    if library.is_polars() and series.dtype in (nw.String, nw.Categorical, nw.Enum):
        values = series.cast(nw.String).drop_nulls().unique(maintain_order=True).to_list()
        enum = nw.Enum(values or [""])  # some versions of Narwhals refuse an empty one
        codes = series.cast(nw.String).cast(enum).to_native().to_physical()
        return Distinct(values, codes.cast(int).fill_null(-1).to_numpy().astype(np.int32))
    if library.is_pandas_like() and native.dtype == "category":
        # A list of its rows would hold floats beside a gap, in an interval's ends too.
        declared = native.array.categories
        return Distinct.of_codes(native.array.codes, lambda x: declared.take(x).tolist())
    if (
        arrow is not None
        and len(arrow)
        and str(arrow.type).startswith(("dictionary", "large_string"))
    ):
        coded = arrow.dictionary_encode().combine_chunks()
        codes = coded.indices.cast("int64").fill_null(-1).to_numpy()
        return Distinct.of_codes(codes, lambda x: [coded.dictionary[i].as_py() for i in x.tolist()])
    return distinct_objects(series.to_list(), what)


def distinct_objects(objects: list[Any], what: str) -> Distinct:
    types = set(map(type, objects))
    if any(issubclass(kind, complex | list | dict | set | np.ndarray) for kind in types):
        found = ", ".join(sorted(kind.__name__ for kind in types - {type(None)}))
        raise TypeError(f"{what} holds {found}, and cannot be a feature.")
    return Distinct.of(objects)


def is_missing(value: Any) -> bool:
    """Whether the value is None, NaN, or pandas's NA or NaT."""
    return value is None or type(value).__name__ in ("NAType", "NaTType") or bool(value != value)


def since_epoch(moment: datetime.date) -> float:
    """The seconds since 1970. A moment with no zone counts as UTC, as in a column of datetimes."""
    if not isinstance(moment, datetime.datetime):
        moment = datetime.datetime.combine(moment, datetime.time())
    return (moment.replace(tzinfo=moment.tzinfo or datetime.UTC) - EPOCH).total_seconds()


def _read_times(series: nw.Series[Any]) -> FrameColumn:
    """A column whose dtype is one of dates or durations, in seconds."""
    dtype, is_present = series.dtype, ~np.asarray(series.is_null().to_numpy(), bool)
    present = series if is_present.all() else series.drop_nulls()
    kind: Kind = "duration" if dtype == nw.Duration else "date"
    numbers = np.full(len(series), np.nan)
    if len(present) and kind == "duration":
        numbers[is_present] = present.to_numpy() / np.timedelta64(1, "s")
    elif len(present):
        numbers[is_present] = present.dt.timestamp("us").to_numpy() / 1e6
    zones = frozenset([getattr(dtype, "time_zone", None) is not None] if kind == "date" else [])
    levels, library = partial(distinct_of, series, ""), series.implementation
    return FrameColumn(
        series.name, kind if len(present) else None, numbers, levels, library, zones=zones
    )


def _taken(levels: Callable[[], Distinct], rows: Ints) -> Distinct:
    return levels().take(rows)


def _in_arrow(native: Any) -> Any:
    """A column as Arrow's chunked array, if it is one or pandas holds it as one."""
    if nw.dependencies.is_pyarrow_chunked_array(native):
        return native
    is_arrow = getattr(getattr(native, "dtype", None), "storage", None) == "pyarrow"
    return native.array.__arrow_array__() if is_arrow else None


def _order_of(series: nw.Series[Any]) -> Order | None:
    if isinstance(series.dtype, nw.Enum) or getattr(
        getattr(_in_arrow(series.to_native()), "type", None), "ordered", False
    ):
        return Order(partial(_declared_values, series))
    return None


def _declared_values(series: nw.Series[Any]) -> list[Any]:
    if isinstance(dtype := series.dtype, nw.Enum):
        return list(dtype.categories)
    return list(_in_arrow(series.to_native()).combine_chunks().dictionary.drop_null().to_pylist())


def _kind_of(values: list[Any]) -> tuple[Kind, Any]:
    """What some of Python's objects are, and their numbers unless they are a category's levels."""
    types = set(map(type, values))

    def all_are(kinds: Any) -> bool:
        return all(issubclass(kind, kinds) for kind in types)

    if all_are(Real | Decimal | np.bool_):
        return "number", np.array(values, dtype=np.float64)
    if all_are(datetime.date):
        return "date", np.array([since_epoch(value) for value in values])
    if {kind.__name__ for kind in types} == {"Period"}:  # pandas's
        return "date", np.array([since_epoch(value.start_time) for value in values])
    if all_are(datetime.timedelta):
        return "duration", np.array([value.total_seconds() for value in values])
    if all_are(datetime.time):
        moments = (datetime.datetime.combine(EPOCH, value) for value in values)
        return "duration", np.array(list(map(since_epoch, moments)))
    return "category", None
