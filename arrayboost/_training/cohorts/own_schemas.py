"""Turning a cohort's fitted models into those that separate fits would have given.

To train together, models may have been fitted to a copy of only their own columns, or to the
indicators of levels that they lack. Either way, their features must be numbered anew.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..._core.projections import Scales
from ..._core.weights import fixed_weights
from ..._data.encoding import Schema, Table
from ..._data.tables.table_lists import Tables
from ..._fitted.models import Fitted, Models
from ..._fitted.trees import Forest
from ..._runtime.engines import HOST_ENGINE
from ..._types import Floats, Ints
from ..job import rows_of
from .parting import Cohort, equal_places


def by_schema(
    cohort: Cohort, fitted: Models, table: Table, weights: Floats, are_stumps: bool
) -> Iterator[tuple[Ints, Fitted]]:
    """Undo what a cohort's models shared only to train together, and part them by their schemas.

    Each part comes with its models' indices.
    """
    places = [np.arange(len(fitted))]
    if len(cohort.schemas) > 1:
        places = equal_places(schema.identity for schema in cohort.schemas)
    for own in places:
        models = cohort.models[own]
        schema = cohort.schemas[own[0]]
        some = fitted if len(places) == 1 else fitted.select(own)
        if cohort.features is not None:
            some = _over_all_features(some, cohort.features[own], schema.n_features)
        if cohort.all_levels is not None:
            some = _renumbered(some, schema.places_of_features(cohort.all_levels))
        if schema.categories and are_stumps:
            some = with_level_shares(some, *_weight_by_level(schema, table, weights, models))
        yield models, Fitted(some, schema)


def with_level_shares(models: Models, by_level: Floats, total: Ints) -> Models:
    """Record each level's share of the input weight in the models, for their scorecards."""
    return replace(models, level_shares=by_level / total[:, None] if by_level.size else None)


def _weight_by_level(
    schema: Schema, table: Table, weights: Floats, models: Ints
) -> tuple[Floats, Ints]:
    """Add up some models' input weights by level, and in all. They are in fixed point."""
    fixed = fixed_weights(HOST_ENGINE, rows_of(weights, models))
    fixed = np.broadcast_to(fixed, (len(models), fixed.shape[1]))
    if not isinstance(table, Tables):
        return schema.by_level(table, fixed), fixed.sum(axis=1)
    pairs = zip(table.select(models).tables, fixed, strict=True)
    sums = [schema.by_level(frame, own[None, : frame.n_rows]) for frame, own in pairs]
    return np.vstack(sums), fixed.sum(axis=1)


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
