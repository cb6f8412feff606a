"""What a model remembers of its training columns, so that it reads new rows the same way."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import validate_data

from .._core.engine import Array
from .._runtime.backends import HOST, backend_of, to_host
from .._types import Bools, Floats, Ints
from .._warnings import warn
from .frames.frame import Frame, FrameColumn, Kind, array_as_frame, is_frame, read_frame
from .level_matching import NUMERIC, level_of, odd_cell, types_of
from .levels import Categories
from .mean_targets import TrainingTargets
from .tables.indicators import Indicators
from .tables.moving import moved
from .tables.numeric_arrays import (
    check_shape,
    finer_than_float32,
    read_numbers,
    sparse_columns_finer_than_float32,
)
from .tables.sparse_matrices import Sparse, SparseTable, is_sparse
from .tables.table_lists import first_table

Table: TypeAlias = Frame | Array  # [row, feature] anywhere, or CSR; a batch's may have a model axis


def read_table(
    X: Any, name: str = "X", may_be_empty: bool = False, keeps_text: bool = False
) -> Table:
    """Read one table. keeps_text: whether an array's text is text even if it all spells numbers."""
    table = read_any_axes(X, name, keeps_text)
    check_shape(tuple(table.shape), name, may_be_empty)
    return table


def read_any_axes(X: Any, name: str, keeps_text: bool) -> Table:
    if is_frame(X):
        return read_frame(X, name)
    try:
        if not (keeps_text and (objects := _as_objects(X)) is not None):
            return read_numbers(X, name)
    except (TypeError, ValueError):
        if (objects := _as_objects(X)) is None:
            raise
    return array_as_frame(objects, name)


def _as_objects(X: Any) -> NDArray[Any] | None:
    """A table that may hold text or dates, as [row, column]. None if X is anything else."""
    is_plain = isinstance(X, np.ndarray) and X.dtype.kind not in "OUT"
    if is_plain or not isinstance(X, np.ndarray | list | tuple):
        return None
    objects: NDArray[Any] = np.ma.filled(np.ma.array(X, dtype=object), np.nan)
    cells = set(map(type, objects.flat))
    is_nested = any(issubclass(x, list | tuple | dict | set | complex | np.ndarray) for x in cells)
    return objects if objects.ndim == 2 and not is_nested else None


def check_same_columns(X: Table, X_val: Table) -> None:
    X, X_val = first_table(X), first_table(X_val)
    if X_val.shape[-1] != X.shape[-1]:
        raise ValueError(f"X_val has {X_val.shape[-1]} features, but X has {X.shape[-1]}.")
    if _has_labels(X) and _has_labels(X_val) and X.labels != X_val.labels:
        raise ValueError(f"X_val has the columns {X_val.labels}, but X has {X.labels}.")


def decimal_columns(table: Table) -> list[int]:
    """The columns of one table that hold a number which no float32 equals, such as 0.1."""
    if isinstance(table, Frame):
        return [
            column
            for column, cells in enumerate(table.columns)
            if cells.kind == "number" and finer_than_float32(cells.numbers[:, None]).item()
        ]
    if is_sparse(table):
        return list(sparse_columns_finer_than_float32(table).tolist())
    return list(np.flatnonzero(finer_than_float32(table)).tolist())


def mixed_zones(label: Any) -> ValueError:
    """The error for a training column in which the same clock time could mean two moments."""
    return ValueError(
        f"Column {label!r} has a time zone in some rows and none in others. "
        "Give them all a zone, or none."
    )


@dataclass(frozen=True, eq=False)
class Schema:
    """The training columns, and how they become features. A categorical one becomes several.

    A scorecard's pickle holds one, so a new field needs a plain default that means "not known".
    """

    n_columns: int
    names: list[str] | None  # from a frame whose labels are all text
    kinds: list[Kind | None] | None  # from a frame
    categories: dict[int, Categories]  # by column
    labels: list[str] | None = None  # as text, from a frame whose labels are not
    booleans: tuple[int, ...] = ()  # the columns of a frame that are known to be booleans
    zoned: tuple[int, ...] = ()  # the columns whose dates or times are known to have a zone
    unzoned: tuple[int, ...] = ()  # and those that are known to have none
    decimals: tuple[int, ...] = ()  # the columns that are known to hold what float32 cannot

    @classmethod
    def fit(cls, table: Table, training: TrainingTargets | None = None) -> "Schema":
        """The schema of a training table. `training` is needed if it has categories."""
        if not isinstance(table, Frame):
            return cls(table.shape[-1], None, None, {})
        named = _is_named(table)
        categories = {
            index: Categories.fit(cells, training)
            for index, cells in enumerate(table.columns)
            if cells.kind == "category" and training is not None
        }
        kinds = [cells.kind for cells in table.columns]
        names, labels = (_texts(table), None) if named else (None, _texts(table))
        labels = None if table.is_array else labels
        booleans = tuple(index for index, cells in enumerate(table.columns) if cells.is_boolean)
        for label, cells in zip(table.labels, table.columns, strict=True):
            if cells.kind != "category" and len(cells.has_zone) > 1:
                raise mixed_zones(label)
        zoned = tuple(i for i, cells in enumerate(table.columns) if cells.has_zone == {True})
        unzoned = tuple(i for i, cells in enumerate(table.columns) if cells.has_zone == {False})
        return cls(len(kinds), names, kinds, categories, labels, booleans, zoned, unzoned)

    def with_decimals(self, found: Iterable[int]) -> "Schema":
        """This schema, once it has been trained on a table with these `decimal_columns` too."""
        columns = set(self.decimals) | set(found)
        numbers = (x for x in columns if self.kinds is None or self.kinds[x] == "number")
        return replace(self, decimals=tuple(sorted(numbers)))

    def with_levels(self, is_kept: Bools) -> "Schema":
        """This schema with only some levels' indicators. is_kept: [level], as in `by_level`."""
        categories, start = dict(self.categories), 0
        for column, known in self.categories.items():
            own, start = is_kept[start : start + known.n_levels], start + known.n_levels
            if known.means is None:
                categories[column] = replace(known, levels=list(compress(known.levels, own)))
        return replace(self, categories=categories)

    def places_of_features(self, wider: "Schema") -> Ints:
        """The place here of each feature of a schema that has more indicators.

        One that is not here can only have parted NaN from the rest, as its column's first does.
        """
        column = wider.column_of_feature
        within = np.arange(len(column)) - np.searchsorted(column, column)
        for index, known in self.categories.items():
            if known.means is None and known.levels != wider.categories[index].levels:
                place = {level: place for place, level in enumerate(known.levels)}
                within[column == index] = [place.get(x, 0) for x in wider.categories[index].levels]
        return np.searchsorted(self.column_of_feature, column) + within

    @property
    def n_features(self) -> int:
        return self.n_columns + sum(x.width - 1 for x in self.categories.values())

    @cached_property
    def column_of_feature(self) -> Ints:
        widths = np.ones(self.n_columns, np.int64)
        widths[list(self.categories)] = [x.width for x in self.categories.values()]
        return np.repeat(np.arange(self.n_columns), widths)

    def first_feature(self, column: int) -> int:
        return int(np.searchsorted(self.column_of_feature, column))

    @cached_property
    def column_names(self) -> list[str]:
        return self.names or [f"x{index}" for index in range(self.n_columns)]

    @property
    def feature_names(self) -> list[str]:
        return [
            name + suffix
            for column, name in enumerate(self.column_names)
            for suffix in (self.categories[column].suffixes if column in self.categories else [""])
        ]

    @cached_property
    def identity(self) -> str:
        """A text that is equal for those schemas of one batch that encode alike."""
        categories = [
            (
                x.levels,
                x.types,
                x.is_ordered,
                x.rare_share,
                None if x.means is None else x.means.tolist(),
            )
            for x in self.categories.values()
        ]
        return repr((self.kinds, self.booleans, self.zoned, self.unzoned, categories))

    def by_level(self, table: Frame, amounts: NDArray[Any]) -> Floats:
        """The [model, level] sums of [model, row] amounts, for every category in turn."""
        sums, table = [], self.with_columns(table)
        for column, categories in self.categories.items():
            number, size = categories.numbers(table.columns[column]) + 1, categories.n_levels + 1
            sums.append([np.bincount(number, row, size)[1:] for row in amounts])
        return np.hstack(sums, dtype=np.float64)

    def by_column(self, by_feature: Floats) -> Floats:
        """Add up [..., feature] numbers over each column's features."""
        firsts = np.searchsorted(self.column_of_feature, np.arange(self.n_columns))
        return np.add.reduceat(by_feature, firsts, axis=-1)

    def read(self, X: Any, owner: Any, name: str = "X", *, may_be_empty: bool = False) -> Table:
        """Check new rows against the columns that the fitted estimator `owner` was given."""
        table = read_table(X, name, may_be_empty, keeps_text=bool(self.categories))
        table = self.checked(table, X, owner, name)
        table = self.with_columns(table, name) if isinstance(table, np.ndarray) else table
        if isinstance(table, Frame):  # before any warning of the levels that it would make unseen
            self.check_zones(table, name)
        return table

    def checked(self, table: Table, X: Any, owner: Any, name: str = "X") -> Table:
        """Check a table that X has already been read into, as `read` does."""
        if _has_labels(table):
            self.check_order(table, name)
        if self.names is not None or (isinstance(table, Frame) and _is_named(table)):
            validate_data(owner, X, reset=False, skip_check_array=True, ensure_2d=False)
        self.check_width(table.shape[1], type(owner).__name__, name)
        return table

    def with_columns(self, table: Table, name: str = "X") -> Table:
        """An array as the frame of its columns, if some held categories in training."""
        if not self.categories or (isinstance(table, Frame) and not table.is_array):
            return table
        if not isinstance(table, Frame):
            if is_sparse(table) or table.ndim != 2:
                raise TypeError(
                    f"{name} must be a data frame or a dense table, because column "
                    f"{self.column_names[min(self.categories)]!r} held categories in training."
                )
            table = array_as_frame(to_host(table), name)
        for column, categories in self.categories.items():
            if categories.seems_encoded(table.columns[column]):
                raise ValueError(
                    f"Column {column} of {name} does not hold the levels that "
                    f"{self.column_names[column]!r} had in training, such as "
                    f"{categories.levels[0]!r}. Pass a data frame, or an array of its own values, "
                    "and not what `encode` makes of them."
                )
        return table

    def check_order(self, table: Frame, name: str = "X") -> None:
        """Check the order of columns whose labels are not all text, as scikit-learn does not."""
        trained, given = self.labels or self.names, _texts(table)
        if trained is None or trained == given or (self.names and _is_named(table)):
            return
        fault = f"{name} has the columns {given[:8]}, but training had {trained[:8]}."
        if sorted(trained) == sorted(given):
            raise ValueError(f"{fault} They must be in the same order as they were in fit.")
        places = list(map(str, range(len(given))))
        if self.labels and len(given) == len(trained) and places not in (given, trained):
            warn(f"{fault} They are taken by place.")

    def check_zones(self, table: Frame, name: str = "X") -> None:
        """Refuse dates that have lost or gained a zone, which would shift them by some hours."""
        for column in self.zoned:
            _check_zone(table.columns[column], True, name)
        for column in self.unzoned:
            _check_zone(table.columns[column], False, name)

    def check_width(self, width: int, owner: str, name: str = "X") -> None:
        if width != self.n_columns:
            raise ValueError(
                f"{name} has {width} features, but {owner} is expecting {self.n_columns} features "
                "as input."
            )

    def encode(
        self,
        table: Table,
        training: TrainingTargets | None = None,
        name: str = "X",
        used: Container[int] | None = None,
    ) -> Array:
        """The table as [1 or model, row, feature]. Pass `training` for the rows to be trained on.

        used: the categories whose levels are worth looking up, unless all. The others are NaN.
        """
        backend, table = backend_of(table), self.with_columns(table, name)
        if backend is not HOST and isinstance(table, Frame):
            return moved(self.encode(table, training, name, used), backend)
        if not isinstance(table, Frame):
            if is_sparse(table):
                return table.X if isinstance(table, SparseTable) else Sparse(table)
            return table if table.ndim == 3 else table[None, ...]
        self.check_zones(table, name)
        features: list[Any] = []
        for index, (label, cells) in enumerate(zip(table.labels, table.columns, strict=True)):
            expected = self.kinds[index] if self.kinds else "number"
            categories = self.categories.get(index)
            if categories is not None and used is not None and index not in used:
                width = 1 if categories.means is None else categories.width
                features.append(np.full((table.n_rows, width), np.nan, np.float32))
            elif categories is not None and categories.suits(cells):
                features.append(categories.encode(cells, training))
            elif expected is None:  # empty in training, and so never used
                features.append(np.full((table.n_rows, 1), np.nan))
            elif cells.kind in (expected, None) or (table.is_array and cells.kind == "number"):
                features.append(cells.numbers[:, None])
            elif expected == "number" and set(types_of(cells)) <= set(NUMERIC):
                numbers = np.array(cells.distinct.values, np.float64)
                features.append(cells.distinct.by_row(numbers, np.nan)[:, None])
            else:
                raise ValueError(
                    f"Column {label!r} of {name} holds {cells.kind} values, but it held {expected} "
                    f"values in training. One such cell is {odd_cell(cells)!r}."
                )
        columns = np.hstack(features)
        if all(x.means is not None for x in self.categories.values()):
            return columns[None]
        level = np.full(self.n_features, np.nan)
        for column, categories in self.categories.items():
            if categories.means is None:
                first = self.first_feature(column)
                level[first : first + categories.width] = np.arange(categories.width)
        return Indicators(np.ascontiguousarray(columns), np.cumsum(~(level > 0)) - 1, level)


def _check_zone(cells: FrameColumn, had_zone: bool, name: str) -> None:
    if cells.has_zone <= {had_zone}:
        return
    column = f"Column {cells.label!r} of {name}"
    if had_zone:
        raise ValueError(
            f"{column} has values with no time zone, but in training it had one. Say which zone "
            "they are in, with dt.tz_localize in pandas or dt.replace_time_zone in Polars."
        )
    raise ValueError(
        f"{column} has a time zone, but in training it had none. Convert it to the zone that "
        "training's clock times were in, and then drop the zone, with dt.tz_localize(None) in "
        "pandas or dt.replace_time_zone(None) in Polars."
    )


def _has_labels(table: Table) -> bool:
    return isinstance(table, Frame) and not table.is_array


def _is_named(table: Frame) -> bool:
    return all(isinstance(label, str) for label in table.labels)


def _texts(table: Frame) -> list[str]:
    return [
        ", ".join(map(level_of, label if isinstance(label, tuple) else [label]))
        for label in table.labels
    ]
