"""Categorical columns as numbers: an indicator a level, its rank, or the target's mean."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from .._types import Bools, Floats, Ints
from .frames import Cells
from .matching import cast_levels, key_of, level_of, types_of

MOST_INDICATORS = 64


class Supervision(NamedTuple):
    """One model's training rows."""

    target: NDArray[Any]  # [row] labels from 0, or float64 values
    live: Bools  # [row]
    n_classes: int  # 0 for regression


@dataclass(frozen=True, eq=False)
class Categories:
    levels: list[str]  # sorted
    means: Floats | None  # [level, output] the rank or, if there are many, the smoothed target
    types: list[str] = field(default_factory=list)  # that the values had; format 1 does not say
    is_ordered: bool = False

    @classmethod
    def fit(cls, cells: Cells, training: Supervision) -> "Categories":
        types, (values, place) = sorted(set(types_of(cells))), cells.distinct
        if cells.order is not None:
            rank = {level: index for index, level in enumerate(map(level_of, cells.order))}
            levels = sorted(rank)
            return cls(levels, np.array([[rank[x]] for x in levels], np.float64), types, True)
        seen = np.unique(place[training.live & (place >= 0)])
        indicators = cls(sorted({level_of(values[index]) for index in seen}), None, types)
        if len(indicators.levels) <= MOST_INDICATORS:
            return indicators
        number = indicators.numbers(cells)
        rows = np.flatnonzero(training.live & (number >= 0))
        return replace(indicators, means=indicators._target_means(number, training, rows))

    @property
    def width(self) -> int:
        return max(len(self.levels), 1) if self.means is None else int(self.means.shape[1])

    @property
    def suffixes(self) -> list[str]:
        """What each of its features adds to the column's name."""
        if self.means is None:
            return [f"={level}" for level in self.levels] or [""]
        if self.width == 1:
            return ["" if self.is_ordered else ": mean target"]
        return [f": share of class {number}" for number in range(self.width)]

    def encode(self, cells: Cells, training: Supervision | None) -> NDArray[np.floating]:
        """[row, width] means, or [row, 1] the level's number. NaN for a missing or unknown one.

        A training row's mean comes from the other folds, so that it does not see its own target.
        """
        number = self.numbers(cells)
        if self.means is None:
            return np.where(number < 0, np.nan, number).astype(np.float32)[:, None]
        encoded = _rows_of(self.means, number)
        if training is not None and not self.is_ordered:
            rows = np.flatnonzero(training.live & (number >= 0))
            if len(rows) >= 5:
                for others, fold in KFold(5, shuffle=True, random_state=0).split(rows):
                    means = self._target_means(number, training, rows[others])
                    encoded[rows[fold]] = means[number[rows[fold]]]
        return encoded

    def numbers(self, cells: Cells) -> Ints:
        """[row] places in `levels`, or -1."""
        return cells.distinct.by_row(self.places(cells), -1)

    def places(self, cells: Cells) -> Ints:
        """Of the column's distinct values in `levels`, or -1."""
        types = types_of(cells)
        cast = {name: self._cast(name, cells) for name in set(types) - set(self.types)}

        def place_of(value: Any, type_name: str) -> int:
            place = cast[type_name].get(key_of(value, type_name)) if type_name in cast else None
            return self._by_text.get(level_of(value), -1) if place is None else place

        return np.fromiter(map(place_of, cells.distinct.values, types), np.int64, len(types))

    def suits(self, cells: Cells) -> bool:
        """False for dates or durations that none of these levels could stand for."""
        if cells.kind not in ("date", "duration"):
            return True
        types = set(types_of(cells))
        is_own = not self.types or types <= set(self.types)
        return is_own or any(self._cast(name, cells) for name in types)

    @cached_property
    def _by_text(self) -> dict[str, int]:
        return {level: place for place, level in enumerate(self.levels)}

    @cached_property
    def _casts(self) -> dict[Any, dict[Any, int]]:
        return {}

    def _cast(self, type_name: str, cells: Cells) -> dict[Any, int]:
        if (key := (type_name, cells.series.implementation)) not in self._casts:
            self._casts[key] = cast_levels(self.levels, self.types, type_name, cells)
        return self._casts[key]

    def _target_means(self, number: Ints, training: Supervision, rows: Ints) -> Floats:
        """[level, output] from some rows. A level that they lack is NaN, as an unknown one is."""
        target, seen = training.target[rows], np.unique(number[rows])
        if training.n_classes > 2:
            targets = [target == label for label in range(training.n_classes)]
        else:  # on one scale for all the folds, and safe to square
            targets = [target / (np.abs(training.target[training.live]).max() or 1.0)]
        means = np.full((len(self.levels), len(targets)), np.nan)
        encoder = TargetEncoder(target_type="continuous").set_output(transform="default")
        for output, values in enumerate(targets):
            encoder.fit(number[rows, None], values.astype(np.float64))
            means[seen, output] = encoder.transform(seen[:, None])[:, 0]
        return means


def _rows_of(table: Floats, number: Ints) -> Floats:
    return np.where(number[:, None] < 0, np.nan, table[number])
