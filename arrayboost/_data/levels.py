"""Categorical columns as numbers: an indicator a level or, with many levels, the target's mean."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import KFold
from sklearn.preprocessing import OrdinalEncoder, TargetEncoder

from .._types import Bools, Floats, Ints

MOST_INDICATORS = 64


class Supervision(NamedTuple):
    """One model's training rows."""

    target: NDArray[Any]  # [row] labels from 0, or float64 values
    live: Bools  # [row]
    n_classes: int  # 0 for regression


@dataclass(frozen=True, eq=False)
class Categories:
    levels: list[str]  # sorted
    means: Floats | None  # [level, output] the smoothed target, if there are many levels

    @classmethod
    def fit(cls, values: NDArray[Any], training: Supervision) -> "Categories":
        indicators = cls(sorted(set(values[training.live]) - {None}), None)
        if len(indicators.levels) <= MOST_INDICATORS:
            return indicators
        number = indicators._numbers(values)
        rows = np.flatnonzero(training.live & (number >= 0))
        return cls(indicators.levels, indicators._target_means(number, training, rows))

    @property
    def width(self) -> int:
        return max(len(self.levels), 1) if self.means is None else int(self.means.shape[1])

    @property
    def suffixes(self) -> list[str]:
        """What each of its features adds to the column's name."""
        if self.means is None:
            return [f"={level}" for level in self.levels] or [""]
        if self.width == 1:
            return [": mean target"]
        return [f": share of class {number}" for number in range(self.width)]

    def encode(self, values: NDArray[Any], training: Supervision | None) -> Floats:
        """[row, width] means, or [row, 1] the level's number. NaN for a missing or unknown one.

        A training row's mean comes from the other folds, so that it does not see its own target.
        """
        number = self._numbers(values)
        if self.means is None:
            return np.where(number < 0, np.nan, number)[:, None]
        encoded = _rows_of(self.means, number)
        if training is not None:
            rows = np.flatnonzero(training.live & (number >= 0))
            if len(rows) >= 5:
                for others, fold in KFold(5, shuffle=True, random_state=0).split(rows):
                    means = self._target_means(number, training, rows[others])
                    encoded[rows[fold]] = means[number[rows[fold]]]
        return encoded

    @cached_property
    def _matcher(self) -> OrdinalEncoder:
        levels = np.array(self.levels, dtype=object)
        encoder = OrdinalEncoder(
            categories=[levels],
            handle_unknown="use_encoded_value",
            unknown_value=-1,
            dtype=np.int64,
        )
        return encoder.set_output(transform="default").fit(levels[:1, None])

    def _numbers(self, values: NDArray[Any]) -> Ints:
        """[row] places in `levels`, or -1."""
        if not self.levels:
            return np.full(len(values), -1)
        numbers: Ints = self._matcher.transform(values[:, None])[:, 0]
        return numbers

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
