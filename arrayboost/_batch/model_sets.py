"""A batch's models lie in sets, each of which has one schema and one count of classes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._data.numbering import equal_places
from .._fitted.models import Fitted
from .._types import Ints


class ModelSet(NamedTuple):
    """Those of a batch's models that have the same shapes and read rows in the same way."""

    template: Any  # an unfitted estimator
    fitted: Fitted
    indices: Ints  # [model] in the batch

    def select(self, models: Ints, indices: Ints) -> "ModelSet":
        """Some of its models, with these places in a batch."""
        is_whole = len(models) == len(self.indices) and (np.diff(models) == 1).all()
        some = self.fitted.models if is_whole else self.fitted.models.select(models)
        return ModelSet(self.template, Fitted(some, self.fitted.schema), indices)

    def with_classes(self, renumbered: Callable[[Ints], Any]) -> "ModelSet":
        models, schema = self.fitted
        models = replace(models, classes=renumbered(models.classes))
        return self._replace(fitted=Fitted(models, schema))


def places_of(sets: list[ModelSet]) -> Ints:
    """Where each model of the batch is when the sets lie end to end."""
    return np.argsort(np.concatenate([some.indices for some in sets]))


def starts_of(sets: list[ModelSet]) -> Ints:
    """Where each set starts when they lie end to end."""
    return np.cumsum([0, *(len(some.indices) for some in sets[:-1])])


def select(sets: list[ModelSet], places: Ints, starts: Ints | None = None) -> list[ModelSet]:
    """The sets of a batch that holds the models at these places, in that order.

    starts: from `starts_of`, to save going through every set.
    """
    starts = starts_of(sets) if starts is None else starts
    number = np.searchsorted(starts, places, "right") - 1
    chosen = equal_places(number)
    return [sets[number[x[0]]].select(places[x] - starts[number[x[0]]], x) for x in chosen]
