"""What to train, as plain data whose values have been checked."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._core.learners.learner import LeafScore, Settings
from .._core.projections import MOST_FEATURES
from .._core.search.criteria import Criterion, Edge, Error, Variance
from .._data.parameters import UnsuitableError, count_of, draw_seeds
from .._fitted.registry import METHODS, Method
from .._types import Floats, Ints

_BYTES_PER_NODE = 150  # with the copies that are made while a model is put together


class BuiltIn(NamedTuple):
    """One of our own learners."""

    criterion: str  # "gini", "error" or "squared_error"; for stumps also "edge" or "auto"
    max_depth: int | None = 1
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    max_features: int | float | str | None = None
    n_directions: int = 0
    max_bins: int | None = None

    def settings(self, n_classes: int, n_features: int, leaf_score: LeafScore | None) -> Settings:
        """For members that tell `n_classes` apart, and may use `n_features` features each."""
        if self.n_directions and n_features > MOST_FEATURES:
            raise UnsuitableError(
                f"Oblique splits take at most {MOST_FEATURES:,} features, and X has {n_features:,}."
            )
        n_classes, name = n_classes and max(n_classes, 2), self.criterion
        if name == "auto":
            name = "edge" if n_classes == 2 and leaf_score is None else "gini"
        kind: type[Criterion] = Variance
        if name in ("error", "edge"):
            kind = Edge if name == "edge" and n_classes == 2 else Error
        n_drawn = count_of(self.max_features, n_features)
        given = self._asdict()
        given.update(
            criterion=kind(n_classes), max_features=n_drawn if n_drawn < n_features else None
        )
        return Settings(leaf_score=leaf_score, **given)


class Outside(NamedTuple):
    """Any other learner."""

    estimator: Any

    @property
    def is_random(self) -> bool:
        """Whether it is a tree that looks at only some cuts, so that another try may do better."""
        most = getattr(self.estimator, "max_features", None)
        draws_features = most is not None and not (isinstance(most, float) and most == 1.0)
        return draws_features or getattr(self.estimator, "splitter", None) == "random"


class Bagging(NamedTuple):
    max_samples: int | float | None
    max_features: int | float
    bootstrap: bool
    bootstrap_features: bool
    oob_score: bool


class EarlyStopping(NamedTuple):
    patience: int
    fraction: float  # to hold out, unless validation rows are given
    # Of (fitted, labels, X, answers on X, y, weights). None is accuracy or R squared.
    scorer: Callable[..., float] | None


class PerModel(NamedTuple):
    """The arguments that may differ within one job."""

    seed: Ints
    rate: Floats
    n_estimators: Ints


@dataclass(frozen=True)
class Spec:
    name: str  # in METHODS
    learner: BuiltIn | Outside
    random_state: Any
    n_estimators: int = 1
    learning_rate: float = 1.0
    class_weight: dict[Any, float] | str | None = None
    loss: str = "linear"
    bagging: Bagging | None = None
    stopping: EarlyStopping | None = None
    n_jobs: int | None = None
    verbose: int = 0

    @property
    def method(self) -> Method:
        return METHODS[self.name]

    def per_model(self, n_models: int) -> PerModel:
        return PerModel(
            draw_seeds(self.random_state, n_models),
            np.full(n_models, self.learning_rate, float),
            np.full(n_models, self.n_estimators, np.int64),
        )

    def bytes_per_round(self, n_rows: int, n_features: int, n_classes: int) -> int:
        """About how much a fitted round takes, if the number of rounds is known in advance."""
        learner, n_members = self.learner, self.method.members_per_model(n_classes)
        if isinstance(learner, Outside) or self.stopping is not None:
            return 0
        # A classification tree stops at pure leaves, so the count for a deep one is a low guess.
        least = learner.min_samples_leaf
        n_leaves = n_rows // (16 if n_classes else 2) // least if isinstance(least, int) else 2
        n_nodes = max(2 * min(n_leaves, 2 ** min(learner.max_depth or 62, 62)) - 1, 3)
        oblique = n_features if learner.n_directions else 0
        return n_members * n_nodes * (_BYTES_PER_NODE + 16 * n_classes // n_members + 4 * oblique)
