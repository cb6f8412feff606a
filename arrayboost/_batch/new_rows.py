"""New rows for a batch's models, and putting their results in the batch's order."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._core.engine import Array
from .._data.data_warnings import warn_of_own_unseen_levels, warn_of_unseen_levels
from .._data.encoding import Table
from .._data.frames.frame import Frame
from .._data.model_names import Names
from .._data.tables.table_lists import Tables, first_table, stacked
from .._runtime.backends import Backend, backend_of
from .._runtime.memory import require_memory
from .._training.cohorts.parting import stackable
from .._training.job import tables_of
from .._types import Ints
from .model_groups import ModelGroup
from .stacking import agreed_count, n_tables, read_stack


class NewRows(NamedTuple):
    """An X that has been checked against a batch's models."""

    groups: list[ModelGroup]
    stack: Table

    @classmethod
    def read(cls, groups: list[ModelGroup], X: Any, first_model: Any, names: Names) -> "NewRows":
        schema = groups[0].fitted.schema
        stack = read_stack(
            X,
            may_be_empty=True,
            keeps_frames=schema.kinds is not None,
            keeps_text=bool(schema.categories),
        )
        if isinstance(first := first_table(stack), Frame):
            schema.checked(first, X[0] if isinstance(stack, Tables) else X, first_model)
        schema.check_width(stack.shape[-1], "ModelBatch")
        if n_tables(stack) is not None:
            n_models = sum(len(group.indices) for group in groups)
            agreed_count({"the batch": n_models, "X": stack.shape[0]})
        if isinstance(stack, Tables):
            used = {i: x.fitted.used_categories() for x in groups for i in x.indices.tolist()}
            warn_of_own_unseen_levels([used[i] for i in range(len(used))], stack.tables, names)
        else:
            warn_of_unseen_levels([group.fitted.used_categories() for group in groups], stack)
        return cls(groups, stack)

    @property
    def backend(self) -> Backend:
        return backend_of(first_table(self.stack))

    @property
    def lengths(self) -> Ints:
        """The number of rows that each model is asked about."""
        if isinstance(self.stack, Tables):
            return self.stack.lengths
        return np.full(sum(len(group.indices) for group in self.groups), self.stack.shape[-2])

    def require_room(self, bytes_each: int, doing: str) -> None:
        """Refuse work that needs so many bytes for each row of each model, if they are not free."""
        lengths = self.lengths
        what = f"{doing} {lengths.max():,} rows with {len(lengths):,} models"
        require_memory(self.backend, bytes_each * int(lengths.sum()), what)

    def parts(self) -> Iterator[tuple[ModelGroup, Array]]:
        """The models that can answer together, with their [1 or model, row, feature] rows."""
        for group in self.groups:
            schema = group.fitted.schema
            if not isinstance(self.stack, Tables):
                yield group, tables_of(self.backend, schema.encode(self.stack), group.indices)
                continue
            tables = [schema.encode(x) for x in self.stack.select(group.indices).tables]
            for some in stackable(tables, self.backend):
                rows = stacked([tables[place] for place in some], least_rows=1)
                yield group.select(some, group.indices[some]), rows

    def by_row(self, results: list[tuple[Ints, Array]]) -> Any:
        """The parts' [model, row, ...] results as one array or, for a list of tables, as a list."""
        return self.listed(results) if isinstance(self.stack, Tables) else by_model(results)

    def listed(self, results: list[tuple[Ints, Array]]) -> list[Array]:
        """Each model's own share of the parts' [model, row, ...] results."""
        lengths = self.lengths.tolist()
        found = {
            model: result[place, : lengths[model], ...]
            for models, result in results
            for place, model in enumerate(models.tolist())
        }
        return [found[model] for model in range(len(lengths))]


def by_model(results: list[tuple[Ints, Array]]) -> Array:
    """The parts' [model, ...] results, each with its models' indices, as one array in order."""
    indices, arrays = zip(*results, strict=True)
    backend, place = backend_of(arrays[0]), np.argsort(np.concatenate(indices))
    joined = backend.xp.concat(arrays) if len(arrays) > 1 else arrays[0]
    if (np.diff(place) == 1).all():
        return joined
    return backend.xp.take(joined, backend.send(place), axis=0)
