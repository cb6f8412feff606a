"""What a model remembers of its training columns, so that it reads new rows the same way."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.utils.validation import validate_data

from .._core.engine import Array
from .._core.feature_matrix import Compact
from .._runtime.backends import to_host
from .._types import Bools, Ints
from .._warnings import warn
from .frames.columns import FrameColumn, Kind
from .frames.frame import Frame, Need, array_as_frame
from .level_matching import NUMERIC, level_of, odd_cell, types_of
from .levels import Categories
from .mean_targets import TrainingTargets
from .numbering import numbered
from .tables.indicators import Indicators
from .tables.moving import end_to_end, moved
from .tables.table import Numbers, Table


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
            return cls(table.shape[1], None, None, {})
        categories = {}
        if training is not None:
            categories = {
                i: Categories.fit(cells, training) for i, cells in table.categories.items()
            }
        texts = None if table.labels is None else _texts(table.labels)
        names, labels = (texts, None) if texts == table.labels else (None, texts)
        for cells in table.others.values():
            if cells.kind != "category" and len(cells.has_zone) > 1:
                raise mixed_zones(cells.label)
        zoned, unzoned = (
            tuple(index for index, cells in table.others.items() if cells.has_zone == {has_zone})
            for has_zone in (True, False)
        )
        kinds = table.kinds
        return cls(len(kinds), names, kinds, categories, labels, table.booleans, zoned, unzoned)

    def with_decimals(self, found: Iterable[int]) -> "Schema":
        """This schema, once it has been trained on a table with decimals in these columns too."""
        return replace(self, decimals=tuple(sorted({*self.decimals, *found})))

    def with_levels(self, is_kept: Bools) -> "Schema":
        """This schema with only some levels' indicators. is_kept: [indicator] of every column."""
        categories, start = dict(self.categories), 0
        for column, known in self.categories.items():
            if known.means is None:
                own, start = is_kept[start : start + known.n_levels], start + known.n_levels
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

    @cached_property
    def is_number(self) -> Bools:
        """Whether each column held numbers in training."""
        return (
            np.ones(self.n_columns, bool)
            if self.kinds is None
            else np.array(self.kinds) == "number"
        )

    def hold_numbers(self, columns: Ints) -> Bools:
        """The same for only some columns, since a sparse table may have billions."""
        return np.ones(len(columns), bool) if self.kinds is None else self.is_number[columns]

    @property
    def n_levels(self) -> int:
        return sum(categories.n_levels for categories in self.categories.values())

    @property
    def has_mean_targets(self) -> bool:
        return any(x.means is not None and not x.is_ordered for x in self.categories.values())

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
    def identity(self) -> Hashable:
        """Something that is equal for those schemas of one batch that encode alike."""
        categories = tuple(x.identity for x in self.categories.values())
        return tuple(self.kinds or ()), self.booleans, self.zoned, self.unzoned, categories

    def by_level(self, table: Table, owner: Ints, amounts: NDArray[Any]) -> Any:
        """Add up amounts by owner and level, as a sparse matrix with every category's in turn.

        amounts: [owner or 1, row]. owner: broadcasts against them.
        """
        frames, n_owners, sums = [self.as_frame(x) for x in table.parts], int(owner.max()) + 1, []
        for column, categories in self.categories.items():
            width = categories.n_levels + 1  # the first is for the missing rows
            number = np.concatenate([categories.numbers(x.column(column)) for x in frames]) + 1
            cells, place = numbered(owner * width + number, n_owners * width)
            totals = np.bincount(place.ravel(), np.broadcast_to(amounts, place.shape).ravel())
            found = scipy.sparse.csr_array((totals, np.divmod(cells, width)), (n_owners, width))
            sums.append(found[:, 1:])
        return scipy.sparse.hstack(sums, "csr")

    def by_column(self, by_feature: NDArray[Any]) -> NDArray[Any]:
        """Add up [..., feature] numbers over each column's features."""
        if not self.categories:
            return by_feature
        firsts = np.searchsorted(self.column_of_feature, np.arange(self.n_columns))
        return np.add.reduceat(by_feature, firsts, axis=-1)

    def needs(self, used: Ints) -> NDArray[np.int8] | None:
        """Each column's `Need`, for a model of a frame that splits on the `used` ones."""
        if self.kinds is None:
            return None
        needs = np.where(self.is_number, Need.UNLESS_NUMBERS, Need.ALL).astype(np.int8)
        needs[[x for x in self.categories if x not in self.zoned + self.unzoned]] = Need.NONE
        needs[used] = Need.ALL
        return needs

    def check(self, table: Table, X: Any, owner: Callable[[], Any], name: str = "X") -> None:
        """Check a table of new rows, which X was read into, against the training columns.

        owner: gives the fitted estimator, for scikit-learn's check of the columns' names.
        """
        if table.labels != self.names:
            given = None if table.labels is None else _texts(table.labels)
            if given is not None and not (self.names and given == table.labels):
                self._check_order(given, name)
            if self.names is not None or given == table.labels:
                validate_data(owner(), X, reset=False, skip_check_array=True, ensure_2d=False)
        if table.shape[1] != self.n_columns:
            self.check_width(table.shape[1], type(owner()).__name__, name)
        if len(table.parts) == 1:  # before any warning of the levels that a zone would make unseen
            self._check_zones(table, name)

    def as_frame(self, table: Table, name: str = "X") -> Frame:
        """A table as a frame, which it must be or stand for if some columns were categories."""
        if isinstance(table, Numbers) and not isinstance(table.X, Compact):
            table = array_as_frame(to_host(table.X)[0], name)
            self.check_levels(table, name)
        if not isinstance(table, Frame):
            raise TypeError(
                f"{name} must be a data frame or a dense table, because column "
                f"{self.column_names[min(self.categories)]!r} held categories in training."
            )
        return table

    def check_levels(self, table: Frame, name: str = "X") -> None:
        """Refuse an array in which a category's column does not hold its levels."""
        for column, categories in self.categories.items():
            if categories.seems_encoded(table.column(column)):
                raise ValueError(
                    f"Column {column} of {name} does not hold the levels that "
                    f"{self.column_names[column]!r} had in training, such as "
                    f"{categories.levels[0]!r}. Pass a data frame, or an array of its own values, "
                    "and not what `encode` makes of them."
                )

    def _check_order(self, given: list[str], name: str) -> None:
        """Check the order of columns whose labels are not all text, as scikit-learn does not."""
        trained = self.labels or self.names
        if trained is None or trained == given:
            return
        fault = f"{name} has the columns {given[:8]}, but training had {trained[:8]}."
        if sorted(trained) == sorted(given):
            raise ValueError(f"{fault} They must be in the same order as they were in fit.")
        places = list(map(str, range(len(given))))
        if self.labels and len(given) == len(trained) and places not in (given, trained):
            warn(f"{fault} They are taken by place.")

    def _check_zones(self, table: Table, name: str) -> None:
        """Refuse dates that have lost or gained a zone, which would shift them by some hours."""
        if isinstance(table, Frame):
            for column in sorted(table.others.keys() & (self.zoned + self.unzoned)):
                _check_zone(table.others[column], column in self.zoned, name)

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
        used: Ints | None = None,
    ) -> Array:
        """The table as [1, row, feature], where it lives.

        training: pass it for the rows that any mean targets came from.
        used: the columns that are worth encoding, unless all. The others' features mean nothing.
        """
        encoded = [
            part.X
            if isinstance(part, Numbers) and not self.categories
            else moved(
                self._encode_frame(self.as_frame(part, name), training, name, used), part.backend
            )
            for part in table.parts
        ]
        return end_to_end(encoded)

    def _encode_frame(
        self, frame: Frame, training: TrainingTargets | None, name: str, used: Ints | None
    ) -> Array:
        self._check_zones(frame, name)
        is_wanted = np.full(self.n_columns, used is None)
        is_wanted[[] if used is None else used] = True
        # The block's columns pass straight through, unless they were something else in training.
        passes = self.is_number[frame.in_block]
        apart: dict[int, NDArray[Any]] = {}
        for index in [*frame.others, *frame.in_block[~passes].tolist()]:
            if is_wanted[index] or self.kinds is None or self.kinds[index] != "category":
                found = self._encode_column(
                    frame.column(index), index, training, name, frame.labels is None
                )
                apart |= {index: found} if is_wanted[index] else {}
        passes &= is_wanted[frame.in_block]
        block = frame.block if passes.all() else frame.block[:, passes]
        if block.shape[1] == self.n_features:
            return block[None]

        # A category's indicators are stored as one column of level numbers.
        width = is_wanted.astype(np.int64)
        width[list(apart)] = [x.shape[1] for x in apart.values()]
        start = np.cumsum(width) - width
        dtype = np.result_type(
            block.dtype if block.shape[1] else np.float32, *{x.dtype for x in apart.values()}
        )
        values = np.zeros((len(block), max(width.sum(), 1)), dtype)
        values[:, start[frame.in_block[passes]]] = block
        for index, found in apart.items():
            values[:, start[index] : start[index] + width[index]] = found
        column = self.column_of_feature
        within = np.arange(len(column)) - np.searchsorted(column, column)
        has_indicators = np.zeros(self.n_columns, bool)
        has_indicators[[index for index, x in self.categories.items() if x.means is None]] = True
        if is_wanted.all() and not has_indicators.any():
            return values[None]
        place = (start[column] + within * ~has_indicators[column]) * is_wanted[column]
        return Indicators(values, place, np.where(has_indicators[column], within, np.nan))

    def _encode_column(
        self,
        cells: FrameColumn,
        index: int,
        training: TrainingTargets | None,
        name: str,
        is_array: bool,
    ) -> NDArray[Any]:
        """One column's [row, width] numbers. An array may give dates and durations in seconds."""
        expected, categories = (
            self.kinds[index] if self.kinds else "number",
            self.categories.get(index),
        )
        if categories is not None and categories.suits(cells):
            return categories.encode(cells, training)
        if expected is None:  # empty in training, and so never used
            return np.full((len(cells.is_present), 1), np.nan)
        if cells.kind in (expected, None) or (is_array and cells.kind == "number"):
            return np.asarray(cells.numbers[:, None])
        if expected == "number" and set(types_of(cells)) <= set(NUMERIC):
            return cells.distinct.by_row(np.array(cells.distinct.values, np.float64), np.nan)[
                :, None
            ]
        raise ValueError(
            f"Column {cells.label!r} of {name} holds {cells.kind} values, but it held {expected} "
            f"values in training. One such cell is {odd_cell(cells)!r}."
        )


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


def _texts(labels: list[Any]) -> list[str]:
    if set(map(type, labels)) == {str}:
        return labels
    return [", ".join(map(level_of, x if isinstance(x, tuple) else [x])) for x in labels]
