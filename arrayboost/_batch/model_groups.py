"""A batch's models lie in groups, each of which was trained together."""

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

    def select(self, models: Ints, indices: Ints) -> "ModelGroup":
        """Some of its models, with these places in a batch."""
        is_whole = np.array_equal(models, np.arange(len(self.indices)))
        some = self.fitted.models if is_whole else self.fitted.models.select(models)
        return ModelGroup(self.template, Fitted(some, self.fitted.schema), indices)

    def with_classes_among(self, used: Ints) -> "ModelGroup":
        models, schema = self.fitted
        models = replace(models, classes=np.searchsorted(used, models.classes))
        return self._replace(fitted=Fitted(models, schema))


def places_of(groups: list[ModelGroup]) -> Ints:
    """Where each model of the batch is when the groups lie end to end."""
    return np.argsort(np.concatenate([group.indices for group in groups]))


def starts_of(groups: list[ModelGroup]) -> Ints:
    """Where each group starts when they lie end to end."""
    return np.cumsum([0, *(len(group.indices) for group in groups[:-1])])


def select(groups: list[ModelGroup], places: Ints, starts: Ints | None = None) -> list[ModelGroup]:
    """The groups of a batch that holds the models at these places, in that order.

    starts: from `starts_of`, to save going through every group.
    """
    starts = starts_of(groups) if starts is None else starts
    number = np.searchsorted(starts, places, "right") - 1
    order = np.argsort(number, kind="stable")
    chosen = np.split(order, np.flatnonzero(np.diff(number[order])) + 1)
    return [groups[number[x[0]]].select(places[x] - starts[number[x[0]]], x) for x in chosen]
