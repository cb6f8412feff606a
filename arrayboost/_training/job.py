"""One group of models that can be trained together, with its data on the device."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from .._core.deep.entries import Entries
from .._core.engine import Array, Engine
from .._core.learners.learner import Settings
from .._core.random_bits import Stream, derive
from .._core.sorted_columns import Columns
from .._fitted.models import Learners, Models
from .._runtime.backends import Backend
from .._types import Bools, Floats, Ints
from .progress import Progress
from .spec import BuiltIn, PerModel, Spec


class Validation(Protocol):
    """The rows that early stopping scores. `models` are places among the job's."""

    @property
    def patience(self) -> int: ...

    def scores(self, models: Ints, fitted: Models, skip: int) -> Iterator[Floats]:
        """Each model's score after each round but the first `skip`."""

    def predict_one_class(self, fitted: Models) -> Bools:
        """Whether each of the job's models gives all the rows the same label."""

    def fault(self, model: int) -> str:
        """Why a model's score is never a number."""


class HardestRows(NamedTuple):
    """What the vote of a perfect learner depends on, for each model."""

    wrong_margin: Floats  # the most by which another class leads a live row's own
    lightest: Floats  # the least input weight of a live row, in fixed point


@dataclass
class SortedOnce:
    """The forms of one X that no weights go into, kept for all the jobs that share it."""

    columns: Columns | None = None
    entries: list[Entries] | None = None


@dataclass(frozen=True)
class Job:
    """Models that train together. A leading axis of 1 means that they share the array."""

    spec: Spec
    per_model: PerModel
    backend: Backend
    engine: Engine
    X: Array  # [1 or model, row, feature]; perhaps `Compact`
    target: NDArray[Any]  # [1 or model, row] each model's own labels from 0, or float64 values
    weights: Floats  # [1 or model, row]
    labels: NDArray[Any] | None  # all the models' labels, sorted; None for regression
    classes: Ints  # [model, class] each model's, as places in `labels`
    n_rows: Ints  # [model] without any padding
    names: Ints | None  # [model] their indices in the user's batch, for messages
    class_factors: Floats | None  # [1 or model, row] that the learner multiplies its weights by
    signs: NDArray[np.int8] | None  # [feature] from `monotonic_cst`, unless all are 0
    progress: Progress
    prior: Models | None  # for a warm start, of a single model
    sorted_once: SortedOnce
    validation: Validation | None = None
    picked_from: tuple[Array, Ints] | None = None  # a shared X, and [model, feature] those in ours
    # For a perfect learner's vote, where the rows are not here. Of some models and their rounds.
    hardest_rows: Callable[[Ints, Models], HardestRows] | None = None

    @property
    def n_models(self) -> int:
        return len(self.classes)

    @property
    def n_classes(self) -> int:
        return int(self.classes.shape[1])

    @property
    def n_members(self) -> int:
        """The number of learners in one round of one model."""
        return self.spec.method.members_per_model(self.n_classes)

    def settings(self, n_features: int) -> Settings:
        assert isinstance(self.spec.learner, BuiltIn)
        n_classes = 2 if self.n_members > 1 else self.n_classes
        return self.spec.learner.settings(
            n_classes, n_features, self.spec.method, self.signs is not None
        )

    def send_rows(self, x: NDArray[Any], models: Ints) -> Array:
        """Send a [1 or model, row] host array to the device, as [member, row]."""
        if len(x) > 1:
            return self.backend.send(x[models])
        return self.engine.xp.broadcast_to(self.backend.send(x), (len(models), x.shape[1]))

    def keys(self, stream: Stream, models: Ints, index: Ints) -> Ints:
        """The members' random keys, for the given bag or class of the given models."""
        keys: Ints = derive(derive(self.per_model.seed[models], int(stream)), index)
        return keys

    def fitted(self, models: Ints, learners: Learners, n_rounds: Ints, **fields: Any) -> Models:
        described = self.classes[models], self.per_model.seed[models], self.n_rows[models]
        return Models(self.spec.name, learners, n_rounds, *described, **fields)


def rows_of(x: Any, models: Ints) -> Any:
    """The given models' share of a host array whose leading axis is 1 or the models."""
    return x if len(x) == 1 else x[models]


def sources_of(backend: Backend, X: Array, models: Ints) -> Array:
    """The given models' share of an X whose leading axis is 1 or the models."""
    if X.shape[0] == 1:
        return X
    if (np.diff(models) == 1).all():
        return X[int(models[0]) : int(models[-1]) + 1, ...]
    return backend.xp.take(X, backend.send(models), axis=0)
