"""A data frame of any library, once it has been read: a block of numbers, and its other columns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property, partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from ..._runtime.backends import HOST, Backend
from ..._types import Ints
from ..numbering import number_hashables
from ..tables.moving import as_floats
from ..tables.table import LargeColumn, Table, as_run, is_large
from .columns import Distinct, FrameColumn, Kind, distinct_objects, read_column


class Need(IntEnum):
    """How far a model needs a column of new rows to be read."""

    NONE = 0
    UNLESS_NUMBERS = 1  # it is not used, but a change of its kind is still refused
    ALL = 2


class _Dtype(IntEnum):
    """The dtypes that go into the block. Any other is 0."""

    BOOLEAN = 1
    INTEGER = 2
    FLOAT32 = 3
    FLOAT = 4


@dataclass(frozen=True, eq=False)
class Frame(Table):
    """The columns that were read. Those whose dtype is one of numbers are converted together."""

    given_labels: list[Any] | None  # None if it was an array
    dtypes: NDArray[np.int8]  # [column] a `_Dtype`, or 0
    in_block: Ints  # the rising columns that the block has
    block: NDArray[np.floating]  # [row, one of those]
    others: dict[int, FrameColumn]
    library: nw.Implementation | None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.block), len(self.dtypes)

    @property
    def backend(self) -> Backend:
        return HOST

    @property
    def labels(self) -> list[Any] | None:
        return self.given_labels

    @property
    def float32_columns(self) -> tuple[int, ...]:
        return tuple(np.flatnonzero(self.dtypes == _Dtype.FLOAT32).tolist())

    @property
    def categories(self) -> dict[int, FrameColumn]:
        return {index: cells for index, cells in self.others.items() if cells.kind == "category"}

    @cached_property
    def kinds(self) -> list[Kind | None]:
        kinds = np.full(self.shape[1], None, object)
        kinds[self.in_block] = "number"
        suspects = np.flatnonzero(np.isnan(self.block[:1]).all(axis=0))
        kinds[self.in_block[suspects[np.isnan(self.block[:, suspects]).all(axis=0)]]] = None
        kinds[list(self.others)] = [cells.kind for cells in self.others.values()]
        return list(kinds.tolist())

    @property
    def booleans(self) -> tuple[int, ...]:
        found = np.flatnonzero(self.dtypes == _Dtype.BOOLEAN).tolist()
        found += [index for index, cells in self.others.items() if cells.is_boolean]
        return tuple(sorted(index for index in found if self.kinds[index]))

    def column(self, index: int) -> FrameColumn:
        """One column that was read, on its own."""
        if index in self.others:
            return self.others[index]
        dtype = self.dtypes[index]
        numbers = self.block[:, np.searchsorted(self.in_block, index)]
        label = index if self.labels is None else self.labels[index]
        kind: Kind | None = None if np.isnan(numbers).all() else "number"
        levels = partial(_distinct_numbers, numbers, dtype)
        flags = bool(dtype == _Dtype.BOOLEAN), bool(dtype == _Dtype.FLOAT32)
        return FrameColumn(label, kind, numbers, levels, self.library, *flags)

    def take(self, rows: Ints) -> "Frame":
        if (run := as_run(rows)) == slice(0, self.shape[0]):
            return self
        others = {index: cells.take(rows) for index, cells in self.others.items()}
        return replace(self, block=self.block[run or rows], others=others)

    def to_host(self) -> "Frame":
        return self

    def large_columns(self) -> Iterator[LargeColumn]:
        for cells in self.others.values():
            if cells.kind == "number" and is_large(cells.numbers).any():
                yield LargeColumn(repr(cells.label), cells.distinct.place, cells.numbers)


def is_frame(X: object) -> bool:
    if isinstance(X, np.ndarray) or nw.dependencies.is_pandas_like_dataframe(X):
        return not isinstance(X, np.ndarray)
    return isinstance(nw.from_native(X, pass_through=True), nw.DataFrame | nw.LazyFrame)


def read_frame(X: Any, name: str, needs: NDArray[np.int8] | None = None) -> Frame:
    """Read a frame. needs: [column] each one's `Need`, unless all are to be read."""
    frame = nw.from_native(X)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(f"{name} is a lazy frame. Collect it first.")
    labels, dtypes = frame.columns, _dtypes_of(frame)
    if needs is None or len(needs) != len(labels):
        needs = np.full(len(labels), Need.ALL, np.int8)
    in_block = np.flatnonzero((dtypes > 0) & (needs == Need.ALL))
    block = _block_of(frame, in_block, dtypes[in_block])
    # A column whose whole numbers the block may have rounded is read on its own.
    integers = np.flatnonzero(dtypes[in_block] == _Dtype.INTEGER)
    large = integers[is_large(block[:, integers]).any(axis=0)]
    apart = np.union1d(np.flatnonzero((dtypes == 0) & (needs > Need.NONE)), in_block[large])
    if len(large):
        in_block, block = np.delete(in_block, large), np.delete(block, large, axis=1)
    others = {index: read_column(frame.get_column(labels[index]), name) for index in apart.tolist()}
    return Frame(labels, dtypes, in_block, block, others, frame.implementation)


def array_as_frame(values: NDArray[Any], name: str) -> Frame:
    """Read a [row, column] array as a frame of its columns would be read."""
    n_rows, n_columns = values.shape
    if values.dtype.kind in "biuf" and not is_large(values.astype(np.float64)).any():
        dtypes = np.full(n_columns, _dtype_of(values.dtype), np.int8)
        return Frame(None, dtypes, np.arange(n_columns), as_floats(values), {}, None)
    others = {
        index: FrameColumn.of_objects(index, distinct_objects(cells, f"Column {index} of {name}"))
        for index, cells in enumerate(values.T.tolist())
    }
    no_block = np.zeros(0, np.int64), np.zeros((n_rows, 0))
    return Frame(None, np.zeros(n_columns, np.int8), *no_block, others, None)


def _dtypes_of(frame: nw.DataFrame[Any]) -> NDArray[np.int8]:
    """Each column's `_Dtype`, or 0. Only the first column of each dtype is looked into."""
    native = frame.to_native()
    own = list(native.dtypes if hasattr(native, "dtypes") else native.schema.types)
    # A category's dtype is slow to hash, so dtypes go by their identity or, in Polars, their class.
    number = number_hashables(map(type if frame.implementation.is_polars() else id, own))
    first = np.unique(number, return_index=True)[1].tolist()
    if frame.implementation.is_pandas_like():  # whose sparse dtypes Narwhals does not know
        return np.array([_dtype_of(own[index]) for index in first], np.int8)[number]
    names = frame.columns
    return np.array([_narwhals_dtype(frame.get_column(names[x]).dtype) for x in first], np.int8)[
        number
    ]


def _dtype_of(dtype: Any) -> int:
    if dtype.kind == "f":
        return _Dtype.FLOAT32 if getattr(dtype, "subtype", dtype).itemsize == 4 else _Dtype.FLOAT
    return {"b": _Dtype.BOOLEAN, "i": _Dtype.INTEGER, "u": _Dtype.INTEGER}.get(dtype.kind, 0)


def _narwhals_dtype(dtype: nw.dtypes.DType) -> int:
    if dtype.is_float():
        return _Dtype.FLOAT32 if dtype == nw.Float32 else _Dtype.FLOAT
    return _Dtype.INTEGER if dtype.is_integer() else _Dtype.BOOLEAN * (dtype == nw.Boolean)


def _block_of(frame: nw.DataFrame[Any], columns: Ints, dtypes: NDArray[np.int8]) -> NDArray[Any]:
    """Some columns of numbers as [row, column] floats, in float32 only if they all are."""
    dtype = np.float32 if (dtypes == _Dtype.FLOAT32).all() else np.float64
    if len(columns) == 0 or len(frame) == 0:
        return np.zeros((len(frame), len(columns)), dtype)
    native, is_all = frame.to_native(), len(columns) == frame.shape[1]
    if frame.implementation.is_pandas_like():
        return np.asarray(
            (native if is_all else native.iloc[:, columns]).to_numpy(dtype, na_value=np.nan)
        )
    if frame.implementation.is_polars():
        some = frame if is_all else frame[:, columns.tolist()]
        if (dtypes < _Dtype.FLOAT32).any():
            some = some.select(nw.all().cast(nw.Float64))
        return np.asarray(some.to_numpy(), dtype)
    return np.column_stack(
        [np.asarray(native.column(x).to_numpy(), dtype) for x in columns.tolist()]
    )


def _distinct_numbers(numbers: NDArray[np.floating], dtype: int) -> Distinct:
    """The distinct values of one of the block's columns, as the objects that its dtype holds."""
    values, place = np.unique(numbers, return_inverse=True)
    values = values[~np.isnan(values)]
    exact = {_Dtype.BOOLEAN: bool, _Dtype.INTEGER: int}.get(_Dtype(dtype), float)
    return Distinct(
        list(map(exact, values)), np.where(place < len(values), place, -1).astype(np.int32)
    )
