"""Refusing whole numbers that float64 cannot tell apart."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._types import Ints
from ..rows import Ranges
from .table import Table


def check_integers(table: Table, ranges: Ranges | None = None) -> None:
    """Refuse a training column whose whole numbers float64 would merge.

    A few values may merge, as nanosecond times do. If most of a column's did, it would be lost.
    Each model's rows are judged alone.
    """
    for part in table.parts:
        for name, exact, rounded in part.large_columns():
            own = ranges if ranges and part is table else Ranges.in_turn(np.array([len(exact)]))
            is_present = ~np.isnan(rounded[own.order])
            rows, owner = own.order[is_present], own.owner[is_present]
            n_distinct, n_left = (_n_values(x[rows], owner) for x in (exact, rounded))
            if (is_lost := (n_left > 0) & (2 * n_left <= n_distinct)).any():
                raise ValueError(
                    f"Column {name} of X has whole numbers past 2^53, and in float64 its "
                    f"{n_distinct[is_lost][0]:,} values become {n_left[is_lost][0]:,}. Subtract "
                    "the lowest from them, or make it a category."
                )


def _n_values(values: NDArray[Any], owner: Ints) -> Ints:
    """Count each owner's distinct values."""
    distinct, place = np.unique(values, return_inverse=True)
    return np.bincount(np.unique(owner * len(distinct) + place) // max(len(distinct), 1))
