"""The one record of what each row has, and of which rows are which model's.

A model's rows are either a set of weights over all of a table, or a range of an order of its rows.
Groups, lists of tables and short folds are ranges. Long folds and resamples are weights.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.engine import split_evenly
from .._types import Bools, Floats, Ints
from .numbering import places_within
from .tables.table import Table

_MOST_PADDING = 1 / 8


@dataclass(frozen=True)
class Ranges:
    """Each model's own rows of one table, end to end. A position is an index into those."""

    lengths: Ints  # [model]
    order: Ints  # [position] the table's row

    @classmethod
    def in_turn(cls, lengths: Ints) -> "Ranges":
        """The ranges of a table that holds the first model's rows, then the second's, and so on."""
        return cls(lengths, np.arange(lengths.sum()))

    @classmethod
    def of_owners(cls, model_of_row: Ints, n_models: int) -> "Ranges":
        """The ranges of rows that each name their model. A row whose model is -1 is left out."""
        counts = np.bincount(model_of_row + 1, minlength=n_models + 1)
        narrow = np.int16 if n_models < 2**15 else np.int64  # which NumPy sorts by radix
        return cls(counts[1:], np.argsort(model_of_row.astype(narrow), kind="stable")[counts[0] :])

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def owner(self) -> Ints:
        """Each position's model."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def positions(self, models: Ints) -> Ints | slice:
        """An index of some models' positions, end to end."""
        lengths, starts = self.lengths[models], self.starts[models]
        if len(models) and (np.diff(models) == 1).all():
            return slice(int(starts[0]), int(starts[-1] + lengths[-1]))
        return np.repeat(starts, lengths) + places_within(lengths)

    def select(self, models: Ints) -> "Ranges":
        return Ranges(self.lengths[models], self.order[self.positions(models)])

    def padded(self, models: Ints) -> tuple[Ints, Bools]:
        """Some models' positions as [model, row], and which of those are not mere padding.

        A shorter model repeats its first position. Each must have one.
        """
        place = np.arange(self.lengths[models].max())
        exists = place < self.lengths[models, None]
        return self.starts[models, None] + place * exists, exists


@dataclass(frozen=True)
class Rows:
    """A table, with the target and the weight that each of its rows has for some models.

    With no ranges, the arrays are [1 or model, row], and a leading axis of 1 is shared by all the
    models. With ranges they are [1, position].
    """

    table: Table
    ranges: Ranges | None
    target: NDArray[Any]  # places in `labels`, or float64 values
    weights: Floats
    labels: NDArray[Any] | None  # sorted, and of dead rows too; None for regression
    factors: Floats | None = None  # from a learner's own `class_weight`

    def select(self, models: Ints) -> "Rows":
        if self.ranges is None:
            return self._with_each(lambda x: rows_of(x, models), None)
        positions = self.ranges.positions(models)
        return self._with_each(lambda x: x[:, positions], self.ranges.select(models))

    def take(self, rows: Ints) -> "Rows":
        """Some rows of a table that all the models share."""
        return replace(self._with_each(lambda x: x[:, rows], None), table=self.table.take(rows))

    def where(self, is_kept: Bools) -> "Rows":
        """Each model's rows that a mask keeps, as ranges. It is [model, row] or [1, position]."""
        first, place = np.nonzero(is_kept)
        if self.ranges is None:
            ranges = Ranges(is_kept.sum(axis=1), place)
        else:
            lengths = np.bincount(self.ranges.owner[place], minlength=len(self.ranges.lengths))
            ranges = Ranges(lengths, self.ranges.order[place])
        return self._with_each(lambda x: x[first * (len(x) > 1), place][None], ranges)

    def alone(self) -> "Rows":
        """The same, with a table that has only these models' rows, in their order."""
        if self.ranges is None:
            return self
        table = self.table.take(self.ranges.order)
        return replace(self, table=table, ranges=Ranges.in_turn(self.ranges.lengths))

    def padded(self, models: Ints) -> tuple[NDArray[Any], Floats, Floats | None]:
        """Some models' targets, weights and factors as [1 or model, row]. Padding weighs 0."""
        if self.ranges is None:
            some = self.select(models)
            return some.target, some.weights, some.factors
        position, exists = self.ranges.padded(models)
        factors = None if self.factors is None else self.factors[0][position]
        return self.target[0][position], self.weights[0][position] * exists, factors

    def y_at(self, positions: Ints) -> NDArray[Any]:
        """The first model's targets at some positions, as the user gave them."""
        target: NDArray[Any] = self.target[0, positions]
        return target if self.labels is None else self.labels[target]

    def lengths(self, n_models: int) -> Ints:
        """How many rows each model has."""
        return (
            np.full(n_models, self.table.shape[0]) if self.ranges is None else self.ranges.lengths
        )

    @property
    def n_owners(self) -> int:
        """The count of models, or 1 if they all have the same rows, targets and weights."""
        if self.ranges is None:
            return max(len(self.target), len(self.weights))
        return len(self.ranges.lengths)

    @property
    def owner(self) -> Ints:
        """Which of those each cell of the arrays belongs to. It broadcasts against them."""
        return np.arange(self.n_owners)[:, None] if self.ranges is None else self.ranges.owner[None]

    def count(self, mask: Bools) -> Ints:
        """How many of each owner's rows a mask has."""
        if self.ranges is None:
            return np.broadcast_to(np.count_nonzero(mask, axis=1), self.n_owners)
        return np.bincount(self.ranges.owner[mask[0]], minlength=self.n_owners)

    def _with_each(self, pick: Callable[[Any], Any], ranges: Ranges | None) -> "Rows":
        factors = None if self.factors is None else pick(self.factors)
        return Rows(self.table, ranges, pick(self.target), pick(self.weights), self.labels, factors)


def rows_of(x: Any, models: Ints) -> Any:
    """Pick out some models' part of a [1 or model, ...] host array. A shared one stays whole."""
    return x if len(x) == 1 else x[models]


def alike_in_size(
    sizes: Ints, slack: int, most: int = 2**62, share: float = _MOST_PADDING
) -> list[Ints]:
    """Part some models into sets that cost little padding, if each is padded to its largest.

    A set's padding is at most `share` of what it holds, plus `slack`: as much as one more set would
    cost. With its padding it holds at most `most`. Each set rises, and the largest models lead.
    """
    waiting, sets = np.argsort(-sizes, kind="stable"), []
    while len(waiting):
        own = sizes[waiting]
        is_too_much = np.cumsum(own[0] - own) > slack + share * np.cumsum(own)
        count = int(
            np.count_nonzero(own > own[is_too_much].max(initial=-1))
        )  # equals stay together
        sets += [np.sort(waiting[x]) for x in split_evenly(count, most // max(int(own[0]), 1))]
        waiting = waiting[count:]
    return sets
