"""Asking a batch's models about new rows, and putting their results in the caller's order."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._core.engine import Array
from .._data.numbering import equal_places
from .._data.reading import Placed
from .._data.rows import alike_in_size
from .._data.tables.table import as_run
from .._fitted.models import Fitted
from .._fitted.own_rows import OwnRows
from .._fitted.predictor import Predictor
from .._runtime.backends import backend_of
from .._runtime.memory import require_memory
from .._training.cohorts.parting import most_cells_of_own_rows
from .._types import Ints
from .model_sets import ModelSet

_ROUNDS_OF_PADDING = 512  # that cost about as much as asking one more set of models


class Asked(NamedTuple):
    """Some models of one set, with the rows that they are to answer for."""

    fitted: Fitted  # the whole set
    places: Ints  # of these models in the set
    indices: Ints  # of these models in the batch
    X: Any  # the rows that they share, or `OwnRows`
    rows: Ints | None  # which of the table's rows those are, if they are their own

    @property
    def predictor(self) -> Predictor:
        return Predictor.of(self.fitted.models, backend_of(self.X))

    @property
    def classes(self) -> Ints:
        return self.fitted.models.classes[self.places]


def alike_in_rounds(sets: list[ModelSet]) -> list[ModelSet]:
    """Part the sets further, so that no model is padded to a much longer one's rounds."""
    return [
        whole.select(some, whole.indices[some])
        for whole in sets
        for some in alike_in_size(whole.fitted.models.n_rounds, _ROUNDS_OF_PADDING, share=1.0)
    ]


def asked_of(sets: list[ModelSet], X: Placed, every_model: bool = False) -> Iterator[Asked]:
    """Encode the rows that each set is asked about. A model with none is left out, if it may be."""
    table, backend = X.table, X.table.backend
    for _, fitted, indices in sets:
        schema, used = fitted.schema, fitted.used_columns
        if X.ranges is None:
            yield Asked(
                fitted, np.arange(len(indices)), indices, schema.encode(table, used=used), None
            )
            continue
        # The rows are copied a bounded number at a time. With none at all, any set will do.
        cells = X.ranges.lengths[indices] * max(table.n_stored // max(table.shape[0], 1), 1)
        with_rows = (
            np.flatnonzero(cells)
            if len(X.ranges.order) and not every_model
            else np.arange(len(cells))
        )
        for some in equal_places((np.cumsum(cells) // most_cells_of_own_rows(backend))[with_rows]):
            places = with_rows[some]
            own = X.ranges.select(indices[places])
            rows = OwnRows(
                schema.encode(table.take(own.order), used=used), backend.send(places[own.owner])
            )
            yield Asked(fitted, places, indices[places], rows, own.order)


def require_room(X: Placed, n_models: int, bytes_each: int, doing: str) -> None:
    """Refuse work that needs so many bytes for each answer, if they are not free."""
    n_rows = X.table.shape[0]
    what = f"{doing} {n_rows:,} rows with {n_models:,} models"
    require_memory(X.table.backend, bytes_each * n_rows * (1 if X.ranges else n_models), what)


def as_asked(X: Placed, results: list[tuple[Asked, Array]]) -> Any:
    """The sets' results as one: by model and row, by row alone for groups, or in a list."""
    if X.ranges is None:
        return in_order([(asked.indices, found) for asked, found in results])
    whole = in_order([(asked.rows, found[0, ...]) for asked, found in results])
    starts, lengths = X.ranges.starts.tolist(), X.ranges.lengths.tolist()
    if X.form == "list":
        return [
            whole[start : start + n, ...] if n else whole[:0, ...]
            for start, n in zip(starts, lengths, strict=True)
        ]
    if X.form == "groups":
        return whole
    return backend_of(whole).xp.reshape(whole, (len(lengths), lengths[0], *whole.shape[1:]))


def in_order(results: list[tuple[Any, Array]]) -> Array:
    """Some arrays as one, where each comes with the places that its items are to have."""
    places, arrays = zip(*results, strict=True)
    backend, wanted = backend_of(arrays[0]), np.concatenate(places)
    whole = backend.xp.concat(arrays) if len(arrays) > 1 else arrays[0]
    if as_run(wanted) is not None:
        return whole
    source = np.empty_like(wanted)
    source[wanted] = np.arange(len(wanted))
    return backend.xp.take(whole, backend.send(source), axis=0)
