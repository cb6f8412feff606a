"""Turning a cohort's fitted models into those that separate fits would have given.

To train together, models may have been fitted to a copy of only their own columns, or to the
indicators of levels that they lack. Either way, their features must be numbered anew.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..._core.projections import Scales
from ..._core.weights import fixed_weights
from ..._data.encoding import Schema
from ..._data.numbering import equal_places, number_rows
from ..._data.rows import rows_of
from ..._data.tables.precision import Decimals
from ..._data.tables.table import Table
from ..._fitted.models import Fitted, Models
from ..._fitted.trees import Forest
from ..._runtime.engines import HOST_ENGINE
from ..._types import Floats, Ints
from .parting import Cohort


class Finished(NamedTuple):
    """Some fitted models that have one schema, before that knows its decimals."""

    models: Ints
    fitted: Fitted
    decimals: Decimals
    float32_columns: tuple[int, ...]


def as_separate_fits(
    cohort: Cohort,
    fitted: Models,
    tables: list[Table],
    decimals: list[Decimals],
    weights: Floats | None,
) -> Iterator[Finished]:
    """Undo what a cohort's models shared only to train together, and part them by their schemas.

    tables, decimals: as in `CohortRows`. weights: [1 or model, row], if the learners are stumps,
    whose scorecards need each level's share of them.
    """
    for (span, encoding), table, found in zip(cohort.parts, tables, decimals, strict=True):
        whole, has_level, shares = encoding.schema, encoding.has_level, None
        places = np.arange(span.start, span.stop)
        if whole.categories and weights is not None:
            shares = _level_shares(whole, table, rows_of(weights, places))
        levels = np.zeros_like(places) if has_level is None else number_rows(has_level)
        for own in equal_places(levels):
            schema, is_kept = whole, np.ones(whole.n_levels, bool)
            some = fitted if len(own) == len(fitted) else fitted.select(places[own])
            if cohort.features is not None:
                some = _over_all_features(some, cohort.features[places[own]], whole.n_features)
            if has_level is not None:
                schema = whole.with_levels(has_level[own[0]])
                some = _renumbered(some, schema.places_of_features(whole))
                indicated = [
                    np.full(x.n_levels, x.means is None) for x in whole.categories.values()
                ]
                is_kept[np.concatenate(indicated)] = has_level[own[0]]
            if shares is not None:
                some = some.with_level_shares(
                    shares[own % shares.shape[0]][:, np.flatnonzero(is_kept)]
                )
            yield Finished(
                encoding.models[own],
                Fitted(some, schema),
                found._replace(of_table=rows_of(found.of_table, own)),
                encoding.float32_columns,
            )


def with_decimals(finished: list[Finished]) -> list[tuple[Ints, Fitted]]:
    """Record which columns hold what float32 cannot, since ONNX exports those differently.

    A model that has any such column takes those of all the models as its own. Otherwise a column
    that happens to hold whole numbers in one table would give that model a schema of its own.
    """
    anywhere = np.unique(np.concatenate([x.decimals.columns for x in finished]))
    results = []
    for indices, (models, schema), decimals, float32_columns in finished:
        has_some = np.broadcast_to(decimals.of_table, len(indices))
        columns = set(anywhere[schema.hold_numbers(anywhere)].tolist()).difference(float32_columns)
        for own in equal_places(has_some.astype(np.int64)):
            some = models if len(own) == len(indices) else models.select(own)
            known = schema.with_decimals(columns) if has_some[own[0]] else schema
            results.append((indices[own], Fitted(some, known)))
    return results


def _level_shares(schema: Schema, table: Table, weights: Floats) -> Any:
    """Each level's share of some [1 or model, row] weights, as a sparse [1 or model, level] matrix.

    The table has those rows once if the models share them, and otherwise once for each.
    """
    fixed = fixed_weights(HOST_ENGINE, weights)
    owner = np.broadcast_to(np.arange(len(fixed))[:, None], fixed.shape)
    shape = (-1, table.shape[0])
    sums = schema.by_level(table, owner.reshape(shape), fixed.reshape(shape))
    sums.data /= np.repeat(fixed.sum(axis=1), np.diff(sums.indptr))
    sums.eliminate_zeros()
    return sums


def _renumbered(models: Models, number: Ints) -> Models:
    """Change the indices of the features that the splits read: feature i becomes `number[i]`."""
    forest = models.learners
    assert isinstance(forest, Forest)
    feature = np.where(forest.feature < 0, -1, number[forest.feature])
    return replace(models, learners=replace(forest, feature=feature))


def _over_all_features(models: Models, features: Ints, n_features: int) -> Models:
    """Make models that were fitted to only some features read rows that have all `n_features`.

    features: [model, feature] the indices that a model's features have in such a row.
    """
    forest = models.learners
    scales = models.scales
    of_round = features[models.model_of_round]
    assert isinstance(forest, Forest)

    def widened(x: Any, own: Ints, blank: float) -> Any:
        wide = np.full((len(x), n_features), blank, x.dtype)
        np.put_along_axis(wide, own, x, axis=1)
        return wide

    round_of_node = forest.tree // models.n_members
    feature = np.where(forest.feature < 0, -1, of_round[round_of_node, forest.feature])
    forest = replace(forest, feature=feature)
    drawn = None
    if scales is not None:
        forest = replace(forest, direction=widened(forest.direction, of_round[round_of_node], 0))
        scales = Scales(
            widened(scales.centre, features, 0), widened(scales.half_spread, features, np.inf)
        )
    if models.bags is not None:
        own = models.bag_features
        drawn = of_round if own is None else np.take_along_axis(of_round, own, axis=1)
    return replace(models, learners=forest, scales=scales, bag_features=drawn)
