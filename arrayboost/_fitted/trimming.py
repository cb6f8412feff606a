"""Smaller copies of fitted models: with fewer rounds, or with only the columns that they read."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._core.rules.rule import CHANCE, FINISHED, PERFECT
from .._data.encoding import Schema
from .._runtime.backends import map_arrays
from .._types import Ints
from .models import Fitted, Models
from .trees import Forest


def truncated(fitted: Fitted, n_rounds: int) -> Fitted:
    """The models' first rounds, without the validation and out-of-bag results of the whole."""
    whole = fitted.models
    models = whole.select(np.arange(len(whole)), np.minimum(whole.n_rounds, n_rounds))
    stops, bags = models.stops, models.bags
    if stops is not None:
        reason = np.where(n_rounds < _rounds_to_stop(whole), FINISHED, stops.stop)
        stops = stops._replace(stop=reason, validation=None)
    if bags is not None:
        bags = bags._replace(oob=None, oob_score=None)
    return Fitted(replace(models, stops=stops, bags=bags), fitted.schema)


def _rounds_to_stop(models: Models) -> Ints:
    """The fewest rounds that each booster must be allowed, for it to stop as it did.

    That is one more than it kept, unless the round that stopped it is among those: a perfect one,
    or one at chance that was kept with no vote.
    """
    assert models.stops is not None
    last_vote = models.by_model(models.votes, 1.0)[np.arange(len(models)), models.n_rounds - 1]
    reason = models.stops.stop
    was_kept = (reason == PERFECT) | ((reason == CHANCE) & (last_vote == 0))
    return np.where(was_kept, models.n_rounds, models.n_rounds + 1)


def compacted(fitted: Fitted, columns: Ints) -> Fitted:
    """The models over only some rising columns, which include all those that they read."""
    (models, schema), forest = fitted, fitted.models.learners
    if not isinstance(forest, Forest):
        raise ValueError("An outside learner may read any column, so it cannot be compacted.")
    if len(columns) == 0:
        raise ValueError("The model has no split, so it would be left with no column.")
    features = np.flatnonzero(np.isin(schema.column_of_feature, columns))
    forest = replace(
        forest,
        feature=np.where(forest.feature < 0, -1, np.searchsorted(features, forest.feature)),
        direction=forest.direction[:, features] if forest.is_oblique else forest.direction,
    )
    if (shares := models.all_level_shares(schema.n_levels)) is not None:
        n_levels = [x.n_levels for x in schema.categories.values()]
        is_kept = np.isin(np.repeat(list(schema.categories), n_levels), columns)
        models = models.with_level_shares(shares[:, np.flatnonzero(is_kept)])
    scales = map_arrays(lambda x: x[:, features], models.scales)
    models = replace(models, learners=forest, scales=scales, bag_features=None)
    return Fitted(models, _of_columns(schema, columns.tolist()))


def _of_columns(schema: Schema, columns: list[int]) -> Schema:
    def picked(by_column: list[Any] | None) -> list[Any] | None:
        return None if by_column is None else [by_column[column] for column in columns]

    def renumbered(some: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(np.flatnonzero(np.isin(columns, some)).tolist())

    categories = schema.categories
    return Schema(
        len(columns),
        picked(schema.names),
        picked(schema.kinds),
        {place: categories[x] for place, x in enumerate(columns) if x in categories},
        picked(schema.labels),
        renumbered(schema.booleans),
        renumbered(schema.zoned),
        renumbered(schema.unzoned),
        renumbered(schema.decimals),
    )
