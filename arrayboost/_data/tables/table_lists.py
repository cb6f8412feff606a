"""An X that is a list, with a table for each model, and which of those to put in one array."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.engine import Array, split_evenly
from ..._core.feature_matrix import dense
from ..._runtime.backends import backend_of
from ..._runtime.memory import require_memory
from ..._types import Bools, Ints

_MOST_WRITTEN_OUT = 2**18  # cells of a sparse matrix or a frame's indicators, to join others
_MOST_PADDING = 1 / 8  # of the cells that are there, beside a fixed amount


@dataclass(frozen=True)
class Tables:
    """An array, a sparse matrix or a frame for each model, kept apart until they are encoded."""

    tables: list[Any]

    @property
    def lengths(self) -> Ints:
        return np.array([table.shape[0] for table in self.tables])

    @property
    def shape(self) -> tuple[int, int, int]:
        """What they would come to if all were padded to the longest."""
        return len(self.tables), int(self.lengths.max()), int(self.tables[0].shape[1])

    def select(self, models: Ints) -> "Tables":
        return Tables([self.tables[index] for index in models])


def first_table(table: Any) -> Any:
    return table.tables[0] if isinstance(table, Tables) else table


def stays_compact(n_rows: Any, n_features: int) -> Any:
    """Whether a compact matrix is too large to be written out, just to train beside others."""
    return n_rows * n_features > _MOST_WRITTEN_OUT


def alike_in_length(
    lengths: Ints, width: int, is_alone: Bools, slack: int, most_cells: int = 2**62
) -> list[Ints]:
    """Part some tables into sets that cost little padding. Each set rises, and the longest leads.

    width: the cells in a row. slack: the cells of padding that cost as much as one more set.
    """
    waiting = np.argsort(-lengths, kind="stable")
    sets = list(waiting[is_alone[waiting], None])
    waiting = waiting[~is_alone[waiting]]
    while len(waiting):
        own = lengths[waiting] * width
        is_too_much = np.cumsum(own[0] - own) > slack + _MOST_PADDING * np.cumsum(own)
        # Tables of one length stay together.
        count = int(np.count_nonzero(own > own[is_too_much].max(initial=-1)))
        for part in split_evenly(count, most_cells // max(int(own[0]), 1)):
            sets.append(np.sort(waiting[part]))
        waiting = waiting[count:]
    return sets


def stacked(tables: list[Array], least_rows: int = 0) -> Array:
    """One [model, row, feature] array from a [1, row, feature] one for each, padded with zeros.

    If they are all one and the same, it is returned as it is, however compact.
    """
    n_rows = max(least_rows, *(table.shape[1] for table in tables))
    if all(table is tables[0] for table in tables) and tables[0].shape[1] == n_rows:
        return tables[0]
    backend, shape = backend_of(tables[0]), (len(tables), n_rows, tables[0].shape[2])
    require_memory(backend, 8 * shape[0] * shape[1] * shape[2], f"Padding X to the shape {shape}")
    xp = backend.xp
    are_narrow = all(getattr(table, "dtype", None) == xp.float32 for table in tables)
    whole = xp.zeros(shape, dtype=xp.float32 if are_narrow else xp.float64, device=backend.device)
    for index, table in enumerate(tables):
        whole[index, : table.shape[1], :] = xp.astype(dense(table)[0, ...], whole.dtype, copy=False)
    return whole
