"""What a batch holds, and the forms that it is given out in."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._estimators.base import for_saving
from .._estimators.ensemble import learner_of
from .._estimators.torch_export import as_module
from .._files.file_format import Target
from .._files.torch_state import ModelAxis
from .._files.writing import Batch, save
from .._types import Ints
from .model_sets import ModelSet, places_of


class Contents(NamedTuple):
    """All that a batch holds."""

    sets: list[ModelSet]
    labels: NDArray[Any] | None
    params: dict[str, list[Any]]
    group_labels: NDArray[Any] | None = None
    group_columns: list[str] | None = None  # the names of the parts of a label that is a tuple
    fallback: ModelSet | None = None  # of one model, whose index comes after all the others

    @property
    def every_set(self) -> list[ModelSet]:
        return self.sets if self.fallback is None else [*self.sets, self.fallback]

    def with_each_set(self, change: Callable[[ModelSet], ModelSet]) -> "Contents":
        fallback = None if self.fallback is None else change(self.fallback)
        return self._replace(sets=list(map(change, self.sets)), fallback=fallback)

    def tidied(self) -> "Contents":
        """The same with only the labels that some model has, and with the fallback numbered."""
        found = self
        if self.fallback is not None:
            last = np.array([sum(len(some.indices) for some in self.sets)])
            found = self._replace(fallback=self.fallback._replace(indices=last))
        if self.labels is None:
            return found
        used = np.unique(np.concatenate([x.fitted.models.classes.ravel() for x in self.every_set]))
        found = found._replace(labels=self.labels[used])
        return found.with_each_set(lambda x: x.with_classes(partial(np.searchsorted, used)))

    def classes_of_each(self) -> list[Ints]:
        """Each model's own, as places in `labels`."""
        found = [own for some in self.sets for own in some.fitted.models.classes]
        return [found[place] for place in places_of(self.sets)]

    def to_torch(self, batch: Any, method: str, axis: ModelAxis) -> Any:
        fitted = [some.fitted for some in self.sets]
        return as_module(batch, method, fitted, places_of(self.sets), axis)

    def save(self, target: Target, multioutput: Any) -> None:
        """Write the batch to a file.

        multioutput: describes the estimator whose outputs these models are, or is None.
        """
        sets = [
            (for_saving(template), for_saving(learner_of(template)), fitted)
            for template, fitted, _ in self.every_set
        ]
        indices = [some.indices for some in self.every_set]
        grouping = self.group_labels, self.group_columns, self.fallback is not None
        save(target, self.labels, sets, Batch(indices, self.params, *grouping, multioutput))
