"""Finding how each model's table is encoded. Models that agree on that are handled as one.

A model knows only what its separate fit would: the levels of its own live rows, the kinds that its
own rows give the columns, and its own mean targets.
"""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._data.encoding import Schema
from ..._data.frames.frame import Frame
from ..._data.levels import MOST_INDICATORS
from ..._data.mean_targets import TrainingTargets
from ..._data.numbering import equal_places, number_rows
from ..._data.rows import Rows
from ..._types import Bools, Ints
from ..weighing import Weighed


class Encoding(NamedTuple):
    """Some models whose tables are encoded by one schema for training."""

    models: Ints
    schema: Schema
    # [model, indicator] whether each one's live rows have that level, unless they have them all.
    # The indicator of a level that a model lacks is a constant to it, and is dropped afterwards.
    has_level: Bools | None = None
    float32_columns: tuple[int, ...] = ()

    def select(self, places: Ints) -> "Encoding":
        has_level = None if self.has_level is None else self.has_level[places]
        return self._replace(models=self.models[places], has_level=has_level)


def encodings_of(weighed: Weighed, n_models: int, shares_levels: bool) -> list[Encoding]:
    """Part the models by their encoding.

    shares_levels: whether models that lack some levels may train on the indicators of them all.
    """
    rows, found = weighed.rows, dict[Hashable, list[Encoding]]()
    n_classes = np.broadcast_to(weighed.classes.n_classes, n_models)
    if not isinstance(rows.table.parts[0], Frame):
        return [Encoding(np.arange(n_models), Schema.fit(rows.table))]
    for models in equal_places(_keys(rows, n_classes)):
        own = rows.select(models).alone()
        training = TrainingTargets(
            own.target[0], own.weights.max(axis=0), int(n_classes[models[0]])
        )
        whole = Encoding(models, Schema.fit(own.table, training), None, own.table.float32_columns)
        for encoding in _by_levels(whole, own, shares_levels):
            # Mean targets are cross-fitted, so equal ones still give models different tables.
            is_plain = encoding.has_level is None and not encoding.schema.has_mean_targets
            key = (encoding.schema.identity, encoding.float32_columns) if is_plain else len(found)
            found.setdefault(key, []).append(encoding)
    return [
        alike[0]._replace(models=np.concatenate([x.models for x in alike]))
        for alike in found.values()
    ]


def _keys(rows: Rows, n_classes: Ints) -> Ints:
    """Number the models, so that those with one number differ at most in their levels."""
    frame, n_models = rows.table, len(n_classes)
    if not isinstance(frame, Frame) or n_models == 1:  # a list's frames each have their own dtypes
        return np.arange(n_models)
    may_get_means = any(
        cells.order is None and len(cells.distinct.values) > MOST_INDICATORS
        for cells in frame.categories.values()
    )
    if rows.ranges is None:
        keys = [number_rows(x) for x in (rows.target, rows.weights) if may_get_means]
        return number_rows(np.column_stack(np.broadcast_arrays(n_classes * may_get_means, *keys)))
    if may_get_means or any(cells.is_mixed for cells in frame.others.values()):
        return np.arange(n_models)
    # A column that is empty in a model's rows has no kind for that model.
    with_gaps = frame.block[:, np.isnan(frame.block).any(axis=0)]
    is_present = np.column_stack(
        [~np.isnan(with_gaps), *(x.is_present for x in frame.others.values())]
    )
    return number_rows(np.logical_or.reduceat(is_present[rows.ranges.order], rows.ranges.starts))


def _by_levels(whole: Encoding, rows: Rows, shares_levels: bool) -> Iterator[Encoding]:
    """Find the levels of each model's live rows, where `whole` has those of any of them."""
    schema = whole.schema
    indicated = {column: x for column, x in schema.categories.items() if x.means is None}
    if rows.n_owners == 1 or not indicated:
        yield whole
        return
    sums = replace(schema, categories=indicated).by_level(rows.table, rows.owner, rows.weights > 0)
    has_level = sums.toarray() > 0
    if has_level.all():
        yield whole
    elif shares_levels:
        yield whole._replace(has_level=has_level)
    else:
        for alike in equal_places(number_rows(has_level)):
            yield whole._replace(
                models=whole.models[alike], schema=schema.with_levels(has_level[alike[0]])
            )
