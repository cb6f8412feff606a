"""A list of tables, one for each model, as one table that holds them end to end."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..._runtime.backends import Backend
from ..._types import Ints
from .table import Table


@dataclass(frozen=True, eq=False)
class TableList(Table):
    """Two tables or more, with the same columns, which stay apart until they are encoded."""

    tables: list[Table]

    @classmethod
    def of(cls, tables: list[Table]) -> Table:
        return tables[0] if len(tables) == 1 else cls(tables)

    @property
    def parts(self) -> list[Table]:
        return self.tables

    @property
    def shape(self) -> tuple[int, int]:
        return int(self._bounds[-1]), self.tables[0].shape[1]

    @property
    def backend(self) -> Backend:
        return self.tables[0].backend

    @cached_property
    def n_stored(self) -> int:
        return sum(table.n_stored for table in self.tables)

    @property
    def labels(self) -> list[Any] | None:
        return self.tables[0].labels

    def take(self, rows: Ints) -> Table:
        if len(rows) == 0:
            return self.tables[0].take(rows)
        part = np.searchsorted(self._bounds, rows, "right") - 1
        changes = np.flatnonzero(np.diff(part)) + 1
        runs = np.split(rows - self._bounds[part], changes)
        return self.of(
            [self.tables[x].take(own) for x, own in zip(part[np.r_[0, changes]], runs, strict=True)]
        )

    def to_host(self) -> Table:
        return TableList([table.to_host() for table in self.tables])

    @cached_property
    def _bounds(self) -> Ints:
        return np.cumsum([0, *(table.shape[0] for table in self.tables)])
