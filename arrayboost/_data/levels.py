"""Categorical columns as numbers: an indicator a level, its rank, or the target's mean."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._types import Floats, Ints
from .frames.columns import FrameColumn
from .level_matching import cast_levels, key_of, level_of, types_of, value_spelt
from .mean_targets import FEWEST_ROWS, TrainingTargets, mean_targets, out_of_fold

MOST_INDICATORS = 64


@dataclass(frozen=True, eq=False)
class Categories:
    """One column's levels.

    Of many levels, only the common ones are kept. The rare ones, and any that training never saw,
    are pooled as one more level, which has no name and comes last.
    """

    levels: list[str]  # sorted
    means: Floats | None  # [level, output] the rank or, if there are many, the smoothed target
    types: list[str] = field(default_factory=list)  # that the values had, if that is known
    is_ordered: bool = False
    rare_share: float = 0.0  # of the training rows that have a level

    @classmethod
    def fit(cls, cells: FrameColumn, training: TrainingTargets) -> "Categories":
        types, (values, place) = sorted(set(types_of(cells))), cells.distinct
        if cells.order is not None:
            # A table's groups share this one object, however many levels it has.
            if (key := tuple(types)) not in cells.order.made:
                cells.order.made[key] = cls._ranked(cells.order.read(), types)
            ranked: Categories = cells.order.made[key]
            return ranked
        rows, counts = np.flatnonzero(training.live & (place >= 0)), Counter[str]()
        for value, count in zip(values, np.bincount(place[rows]).tolist(), strict=False):
            counts.update({level_of(value): count} if count else {})
        if len(counts) <= MOST_INDICATORS:
            return cls(sorted(counts), None, types)
        levels = sorted(x for x, count in counts.items() if count >= FEWEST_ROWS)
        common = cls(levels, None, types)
        number, rare = common.numbers(cells)[rows], len(common.levels)
        means = mean_targets(np.where(number < 0, rare, number), training.at(rows), rare + 1)
        return replace(common, means=means, rare_share=float(np.mean(number < 0)))

    @classmethod
    def _ranked(cls, in_order: list[Any], types: list[str]) -> "Categories":
        rank = {level: index for index, level in enumerate(map(level_of, in_order))}
        levels = sorted(rank)
        return cls(
            levels, np.array([[rank[x]] for x in levels], np.float64), types, is_ordered=True
        )

    @cached_property
    def identity(self) -> str:
        """A text that is equal for categories that encode alike."""
        means = None if self.means is None else self.means.tolist()
        return repr((self.levels, self.types, self.is_ordered, self.rare_share, means))

    @property
    def n_levels(self) -> int:
        """The number of levels, with any that the rare ones share."""
        return len(self.levels if self.means is None else self.means)

    @property
    def pools_rare(self) -> bool:
        """Whether an unseen level counts as a rare one. Otherwise it counts as missing."""
        return self.n_levels > len(self.levels)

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

    def encode(self, cells: FrameColumn, training: TrainingTargets | None) -> NDArray[np.floating]:
        """Each row's [row, width] means, or its level's number as [row, 1]. A gap is NaN.

        If these are the rows that the means came from, they get means from the other folds.
        """
        if self.means is None:
            places = self.places(cells)
            by_value = np.where(places < 0, np.nan, places).astype(np.float32)
            return cells.distinct.by_row(by_value, np.float32(np.nan))[:, None]
        number = self.numbers(cells)
        encoded: Floats = np.where(number[:, None] < 0, np.nan, self.means[number])
        if training is not None and self.pools_rare:
            rows = np.flatnonzero(training.live & (number >= 0))
            level, own = number[rows], training.at(rows)
            if len(rows) and np.array_equal(mean_targets(level, own, self.n_levels), self.means):
                encoded[rows] = out_of_fold(level, own, self.means)
        return encoded

    def numbers(self, cells: FrameColumn) -> Ints:
        """Each row's level, or -1 if it counts as missing."""
        places = self.places(cells)
        if self.pools_rare:
            places = np.where(places < 0, len(self.levels), places)
        return cells.distinct.by_row(places, -1)

    def places(self, cells: FrameColumn) -> Ints:
        """The place in `levels` of each of the column's distinct values, or -1."""
        types = types_of(cells)
        cast = {name: self._cast(name, cells) for name in set(types) - set(self.types)}

        def place_of(value: Any, type_name: str) -> int:
            place = cast[type_name].get(key_of(value, type_name)) if type_name in cast else None
            if place is None:
                place = self._by_text.get(level_of(value), -1)
            if place < 0 and type_name in ("decimal", "datetime", "other"):
                return self._by_value.get(value_spelt(level_of(value)), -1)
            return place

        return np.fromiter(map(place_of, cells.distinct.values, types), np.int64, len(types))

    def seems_encoded(self, cells: FrameColumn) -> bool:
        """Whether an array's column has none of the levels, or has ranks in their place."""
        if cells.kind is None or not self.levels:
            return False
        is_level = self.places(cells) >= 0
        are_ranks = self.is_ordered and set(cells.distinct.values) <= set(range(len(self.levels)))
        return not (is_level.all() if are_ranks else is_level.any())

    def suits(self, cells: FrameColumn) -> bool:
        """Whether these levels could stand for the column. Some cannot for dates or durations."""
        if cells.kind not in ("date", "duration"):
            return True
        types = set(types_of(cells))
        is_own = not self.types or types <= set(self.types)
        return is_own or any(self._cast(name, cells) for name in types)

    @cached_property
    def _by_text(self) -> dict[str, int]:
        return {level: place for place, level in enumerate(self.levels)}

    @cached_property
    def _by_value(self) -> dict[Any, int]:
        return {value_spelt(level): place for place, level in enumerate(self.levels)}

    @cached_property
    def _casts(self) -> dict[Any, dict[Any, int]]:
        return {}

    def _cast(self, type_name: str, cells: FrameColumn) -> dict[Any, int]:
        if (key := (type_name, cells.library)) not in self._casts:
            self._casts[key] = cast_levels(self.levels, self.types, type_name, cells)
        return self._casts[key]
