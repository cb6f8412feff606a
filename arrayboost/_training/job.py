"""What is known of a job, which is a set of models that train together.

`Job` says what is asked of them, and `TrainingData` holds their rows. They are apart because over
Dask the rows are elsewhere.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.deep.entries import Entries
from .._core.engine import Array, Engine
from .._core.learners.learner import Settings
from .._core.projections import Scales
from .._core.random_bits import Stream, derive
from .._core.sorted_columns import Columns
from .._data.model_names import Names
from .._fitted.models import Learners, Models
from .._runtime.backends import Backend, map_arrays
from .._types import Floats, Ints
from .progress import Progress
from .spec import BuiltIn, PerModel, Spec


@dataclass(frozen=True)
class Job:
    """The models that are to be trained together. It holds no rows, so they may lie anywhere."""

    spec: Spec
    per_model: PerModel
    labels: NDArray[Any] | None  # all the models' labels, sorted; None for regression
    classes: Ints  # [model, class] each model's, as places in `labels`
    n_rows: Ints  # [model] without any padding
    signs: NDArray[np.int8] | None  # [feature] from `monotonic_cst`, unless all are 0
    progress: Progress
    names: Names | None = None  # if they are in a batch
    prior: Models | None = None  # for a warm start, of a single model
    scales: Scales | None = None  # [model, feature] for oblique splits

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
        """Turn the learner's arguments into what the searches read, for so many usable features."""
        assert isinstance(self.spec.learner, BuiltIn)
        n_classes = 2 if self.n_members > 1 else self.n_classes
        return self.spec.learner.settings(
            n_classes, n_features, self.spec.method, self.signs is not None
        )

    def keys(self, stream: Stream, models: Ints, index: Ints) -> Ints:
        """Derive the random keys that some models' bags, or classes, draw from."""
        keys: Ints = derive(derive(self.per_model.seed[models], int(stream)), index)
        return keys

    def fitted(self, models: Ints, learners: Learners, n_rounds: Ints, **fields: Any) -> Models:
        """Put some models' learners together with what the job knows of them, as fitted models."""
        return Models(
            self.spec.name,
            learners,
            n_rounds,
            self.classes[models],
            self.per_model.seed[models],
            self.n_rows[models],
            map_arrays(lambda x: x[models], self.scales),
            **fields,
        )


@dataclass
class SharedForms:
    """Keeps a shared X, and its sorted forms, so that later jobs need not send or sort it again."""

    X: Array | None = None  # on the device that trains
    columns: Columns | None = None
    entries: list[Entries] | None = None


@dataclass(frozen=True)
class TrainingData:
    """A job's rows, where they lie on one device. A leading axis of 1 is shared by its models."""

    backend: Backend
    engine: Engine
    X: Array  # [1 or model, row, feature] on the device; perhaps `Compact`
    target: NDArray[Any]  # [1 or model, row] each model's own labels from 0, or float64 values
    weights: Floats  # [1 or model, row]
    class_factors: Floats | None  # [1 or model, row] that the learner multiplies its weights by
    shared_forms: SharedForms
    picked_from: tuple[Array, Ints] | None  # a shared X, and [model, feature] those of it in ours

    def send_rows(self, x: NDArray[Any], models: Ints) -> Array:
        """Send a [1 or model, row] host array to the device, as [member, row]."""
        if len(x) > 1:
            return self.backend.send(x[models])
        return self.engine.xp.broadcast_to(self.backend.send(x), (len(models), x.shape[1]))


def rows_of(x: Any, models: Ints) -> Any:
    """Pick out some models' part of a host array, unless they all share its one row."""
    return x if len(x) == 1 else x[models]


def tables_of(backend: Backend, X: Array, models: Ints) -> Array:
    """Pick out some models' tables from X, unless they all share one."""
    if X.shape[0] == 1:
        return X
    if (np.diff(models) == 1).all():
        return X[int(models[0]) : int(models[-1]) + 1, ...]
    return backend.xp.take(X, backend.send(models), axis=0)
