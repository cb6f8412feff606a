"""One batch of models that can be trained together."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from .._core.engine import Array, Engine
from .._core.projections import Scales
from .._core.random_bits import Stream, derive
from .._fitted.ensembles import FINISHED, Ensembles, Models
from .._fitted.predictor import Answers
from .._runtime.backends import Backend
from .._types import Floats, Ints


class Progress(Protocol):
    def advance(self, n_learners: int) -> None: ...

    def warn_once(self, message: str) -> None: ...


class Validation(NamedTuple):
    X: Array  # [1 or model, row, feature]
    patience: int
    # Scores [model], given which of the job's models they are, their rounds so far, how many of
    # those to count, and the answers on X after that many.
    judge: Callable[[Ints, Ensembles, int, Answers], Floats]


@dataclass(frozen=True)
class Job:
    """A leading axis of 1 means that all the models share the array."""

    backend: Backend
    engine: Engine
    n_threads: int
    X: Array  # [1 or model, row, feature], contiguous
    target: NDArray[Any]  # [1 or model, row] each model's own labels from 0, or float64 values
    weights: Floats  # [1 or model, row]
    labels: NDArray[Any] | None  # all the models' labels, sorted; None for regression
    classes: Ints  # [model, class] each model's, as places in `labels`
    seed: Ints  # [model]
    rate: Floats  # [model]
    n_estimators: Ints  # [model]
    n_rows: Ints  # [model] without any padding
    names: Ints | None  # [model] their indices in the user's batch, for messages
    progress: Progress
    prior: Ensembles | None = None  # for a warm start, of a single model
    validation: Validation | None = None
    prepared: dict[Any, Any] = field(default_factory=dict)  # shared by the jobs that share X

    @property
    def n_classes(self) -> int:
        return int(self.classes.shape[1])

    def send_rows(self, x: NDArray[Any], models: Ints) -> Array:
        """[member, row] on the device, from a [1 or model, row] host array."""
        if len(x) > 1:
            return self.backend.send(x[models])
        return self.engine.xp.broadcast_to(self.backend.send(x), (len(models), x.shape[1]))

    def keys(self, stream: Stream, models: Ints, index: Ints) -> Ints:
        """[member] for the given bag or class of the given models."""
        keys: Ints = derive(derive(self.seed[models], int(stream)), index)
        return keys

    def describe(self, models: Ints, n_rounds: Ints, scales: Scales | None) -> Models:
        """The fields that every rule fills in. `scales` is on the host, with a row a model."""
        count = len(models)
        nothing = np.empty((count, 0))
        return Models(
            n_rounds=n_rounds,
            classes=self.classes[models],
            seed=self.seed[models],
            stop=np.full(count, FINISHED),
            centre=nothing if scales is None else scales.centre,
            half_spread=nothing if scales is None else scales.half_spread,
            validation=nothing,
            held_out=np.zeros(count),
            n_rows=self.n_rows[models],
            bag_size=np.zeros(count, np.int64),
            bootstrap=np.zeros(count, bool),
            bag_weights=nothing,
            oob=np.empty((count, 0, 0)),
            oob_score=np.full(count, np.nan),
        )


def rows_of(x: Any, models: Ints) -> Any:
    """The given models' part of a host array whose leading axis is 1 or the models."""
    return x if len(x) == 1 else x[models]


def sources_of(backend: Backend, X: Array, models: Ints) -> Array:
    """As `rows_of`, on the device."""
    if X.shape[0] == 1:
        return X
    if (np.diff(models) == 1).all():
        return X[int(models[0]) : int(models[-1]) + 1, ...]
    return backend.xp.take(X, backend.send(models), axis=0)
