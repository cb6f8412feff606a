"""What is known of a job, which is a set of models that train together.

`Job` says what is asked of the models, and `TrainingData` holds their rows. The two are apart
because over Dask the rows are on the workers.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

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
    classes: Ints  # [model, class] each model's classes, as indices into `labels`
    n_rows: Ints  # [model] without any padding
    signs: NDArray[np.int8] | None  # [feature] from `monotonic_cst`, unless all are 0
    progress: Progress
    names: Names | None = None  # what messages call the models, if they are in a batch
    prior: Models | None = None  # the one fitted model that a warm start goes on from
    scales: Scales | None = None  # [model, feature] for oblique splits

    @property
    def n_models(self) -> int:
        return len(self.classes)

    @property
    def n_classes(self) -> int:
        return int(self.classes.shape[1])

    @property
    def n_members(self) -> int:
        """The count of learners in one round of one model."""
        return self.spec.method.members_per_model(self.n_classes)

    def settings(self, n_features: int) -> Settings:
        """Turn the learner's arguments into what the searches read, for so many usable features."""
        assert isinstance(self.spec.learner, BuiltIn)
        # A model with several members sets each class against the rest.
        n_classes = 2 if self.n_members > 1 else self.n_classes
        return self.spec.learner.settings(
            n_classes, n_features, self.spec.method, self.signs is not None
        )

    def keys(self, stream: Stream, models: Ints, index: Ints) -> Ints:
        """Derive the random keys that some models' bags, or classes, draw from.

        models, index: for each key, its model and the index of its bag or class in that model.
        """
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
class SharedTable:
    """A table that many jobs train on, which is sent to the device once."""

    X: Array
    columns: Columns | None = None  # sorted, once some models have picked their own from it


@dataclass(frozen=True)
class TrainingData:
    """A job's rows, for training on one device.

    X is on that device, and the targets and weights are on the host. An array whose leading axis is
    1 is shared by all the job's models.
    """

    backend: Backend
    engine: Engine
    X: Array  # [1 or model, row, feature] on the device; perhaps `Compact`
    target: NDArray[Any]  # [1 or model, row] each model's own labels from 0, or float64 values
    weights: Floats  # [1 or model, row]
    class_factors: Floats | None  # [1 or model, row] from the learner's own `class_weight`
    # If the models' columns were picked from one shared X, so that one sort can serve them all:
    # that X, and the [model, feature] indices that were picked.
    picked_from: tuple[SharedTable, Ints] | None

    def send_rows(self, x: NDArray[Any], models: Ints) -> Array:
        """Send some models' part of a [1 or model, row] host array to the device.

        The result is [member, row], where `models` gives each member's model.
        """
        if len(x) > 1:
            return self.backend.send(x[models])
        return self.engine.xp.broadcast_to(self.backend.send(x), (len(models), x.shape[1]))


def tables_of(backend: Backend, X: Array, models: Ints) -> Array:
    """Pick out some models' tables from X, unless they all share one."""
    if X.shape[0] == 1:
        return X
    if (np.diff(models) == 1).all():  # a slice needs no copy
        return X[int(models[0]) : int(models[-1]) + 1, ...]
    return backend.xp.take(X, backend.send(models), axis=0)
