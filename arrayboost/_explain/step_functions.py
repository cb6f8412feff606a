"""A model of axis stumps, as one step function for each column."""

from typing import NamedTuple

import numpy as np

from .._data.frames.columns import Kind
from .._data.parameters import is_integer
from .._fitted.models import Fitted
from .._runtime.public_calls import usual_errors
from .._types import Floats, Ints
from .expected_outputs import additive_forest, expectations, origin_of
from .split_text import RARE, as_level

_NOISE = 2.0**-44  # of the largest effect: a smaller step is rounding


class StepFunction(NamedTuple):
    """What one column adds to the output. The shares are NaN if the model does not hold them."""

    name: str
    kind: Kind | None
    levels: (
        list[str | None] | None
    )  # of a category, in any order that it has; None is the rare ones
    is_ordered: bool
    is_boolean: bool
    thresholds: Floats  # of any other column: [step] rising
    values: Floats  # [level, output], or [step + 1, output] from below the first threshold
    shares: Floats  # of the training weight, for each of those
    missing: Floats  # [output]
    missing_share: float

    @property
    def names(self) -> list[str]:
        """The levels, as they are shown."""
        return [RARE if level is None else as_level(level) for level in self.levels or []]


class StepFunctions:
    """A model's step functions. Each averages 0 over the training rows, as contributions do."""

    @usual_errors
    def __init__(self, fitted: Fitted, what: str) -> None:
        self._models, self._schema = models, schema = fitted
        self._forest = forest = additive_forest(models, what)
        if forest.is_oblique or forest.depth > 1:
            raise ValueError(
                f"{what} needs axis stumps: with other learners, features interact. "
                "Use contributions, or partial_dependence."
            )
        expected = expectations(models, forest)
        self.base: Floats = expected[forest.root].sum(axis=0) + origin_of(models)  # [output]
        self._roots = roots = forest.root[forest.size > 1]
        self._sides = [expected[roots + child] - expected[roots] for child in (1, 2)]
        self._column_of_feature = schema.column_of_feature
        self._column = self._column_of_feature[forest.feature[roots]]
        self._has_shares = bool(forest.n_samples.all())

    @property
    def used(self) -> list[int]:
        columns: list[int] = np.unique(self._column).tolist()
        return columns

    def place_of(self, column: int | str) -> int:
        names = self._schema.column_names
        if column not in names and not (is_integer(column) and column in range(len(names))):
            raise ValueError(
                f"feature must be the name or the place of one of the {len(names)} columns, "
                f"not {column!r}."
            )
        return names.index(column) if isinstance(column, str) else int(column)

    @usual_errors
    def of(self, column: int) -> StepFunction:
        schema, own = self._schema, np.flatnonzero(self._column == column)
        left, right = (side[own] for side in self._sides)
        missing = np.where(self._forest.missing_right[self._roots[own], None], right, left).sum(
            axis=0
        )
        levels, is_ordered, thresholds = None, False, np.zeros(0)
        if column in schema.categories:
            is_ordered = schema.categories[column].is_ordered
            levels, values, shares = self._of_levels(column, own)
        else:
            thresholds, values, shares = self._of_numbers(own)
        shares = shares if self._has_shares else np.full(len(shares), np.nan)
        rest = 1.0 - shares.sum()
        return StepFunction(
            schema.column_names[column],
            schema.kinds[column] if schema.kinds else None,
            levels,
            is_ordered,
            column in schema.booleans,
            thresholds,
            values,
            shares,
            missing,
            0.0 if rest < 1e-12 else float(rest),
        )

    def _curve(self, stumps: Ints) -> tuple[Floats, Floats, Ints]:
        """One feature's thresholds, the values around them, and a stump that has each."""
        left, right = (side[stumps] for side in self._sides)
        every = self._forest.threshold[self._roots[stumps]]
        thresholds, first, step = np.unique(every, return_index=True, return_inverse=True)
        rises = np.zeros((len(thresholds), left.shape[1]))
        np.add.at(rises, step, right - left)
        values = np.cumsum(np.vstack([left.sum(axis=0), rises]), axis=0)
        is_step = (np.abs(rises) > _NOISE * np.abs(values).max()).any(axis=1) & (
            thresholds > -np.inf
        )
        lowest = int((thresholds == -np.inf).sum())  # that threshold parts only NaN from the rest
        kept = np.r_[lowest, np.flatnonzero(is_step) + 1]
        return thresholds[is_step], values[kept], stumps[first[is_step]]

    def _of_numbers(self, stumps: Ints) -> tuple[Floats, Floats, Floats]:
        forest, (thresholds, values, witness) = self._forest, self._curve(stumps)
        roots = self._roots[witness]
        below = forest.share[roots + 1] - forest.missing[roots] * ~forest.missing_right[roots]
        present = 1.0 - forest.missing[self._roots[stumps[-1:]]].sum()
        # After a warm start on other rows, the stumps need not agree.
        below = np.minimum(np.maximum.accumulate(np.r_[0.0, below]), present)
        return thresholds, values, np.diff(below, append=present)

    def _of_levels(self, column: int, stumps: Ints) -> tuple[list[str | None], Floats, Floats]:
        categories, models = self._schema.categories, self._models
        levels = [*categories[column].levels, *[None] * categories[column].pools_rare]
        means = categories[column].means
        features = np.flatnonzero(self._column_of_feature == column)
        encoded = np.eye(len(levels), len(features)) if means is None else means
        values, split = (
            np.zeros((len(levels), len(self.base))),
            self._forest.feature[self._roots[stumps]],
        )
        for feature in np.unique(split):
            thresholds, curve, _ = self._curve(stumps[split == feature])
            values += curve[np.searchsorted(thresholds, encoded[:, feature - features[0]], "right")]

        shares = np.full(len(levels), np.nan)
        if (known := models.all_level_shares(self._schema.n_levels)) is not None:
            start = sum(x.n_levels for place, x in categories.items() if place < column)
            shares = known.toarray()[0, start : start + len(levels)]
        order = (
            np.argsort(encoded[:, 0]) if categories[column].is_ordered else np.arange(len(levels))
        )
        return [levels[index] for index in order], values[order], shares[order]
