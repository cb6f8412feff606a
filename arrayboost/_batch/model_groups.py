"""A batch's models lie in groups, each of which was trained together."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._fitted.models import Fitted
from .._types import Ints


class ModelGroup(NamedTuple):
    """Those of a batch's models that have the same shapes and read rows in the same way."""

    template: Any  # an unfitted estimator
    fitted: Fitted
    indices: Ints  # [model] in the batch

    def each(self) -> Iterator[Fitted]:
        models, schema = self.fitted
        return (Fitted(models.select(np.array([i])), schema) for i in range(len(models)))

    def with_classes_among(self, used: Ints) -> "ModelGroup":
        models, schema = self.fitted
        models = replace(models, classes=np.searchsorted(used, models.classes))
        return self._replace(fitted=Fitted(models, schema))


def places_of(groups: list[ModelGroup]) -> Ints:
    """Where each model of the batch is when the groups lie end to end."""
    return np.argsort(np.concatenate([group.indices for group in groups]))


def select(groups: list[ModelGroup], places: Ints) -> list[ModelGroup]:
    """The groups of a batch that holds the models at these places, in that order."""
    chosen, start = [], 0
    for template, (models, schema), _ in groups:
        own = np.flatnonzero((start <= places) & (places < start + len(models)))
        if len(own):
            chosen.append(
                ModelGroup(template, Fitted(models.select(places[own] - start), schema), own)
            )
        start += len(models)
    return chosen
