"""What a batch holds, and the forms that it is given out in."""

from typing import Any, NamedTuple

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
    """All that a batch holds, for saving it or turning it into a module."""

    sets: list[ModelSet]
    labels: NDArray[Any] | None
    params: dict[str, list[Any]]
    group_labels: NDArray[Any] | None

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
            for template, fitted, _ in self.sets
        ]
        indices = [some.indices for some in self.sets]
        save(target, self.labels, sets, Batch(indices, self.params, self.group_labels, multioutput))
