"""An estimator's arguments as plain data, once they are checked. Training reads only these."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .._core.learners.learner import Settings
from .._core.prediction.metrics import R_SQUARED
from .._core.projections import MOST_FEATURES
from .._core.rules.rule import Rule
from .._core.splits.classification import Error, GiniOfFew, StumpError
from .._core.splits.criteria import Criterion
from .._core.splits.regression import SquaredError
from .._core.splits.telescoping import Entropy, Gini
from .._data.parameters import UnsuitableError, count_of, draw_seeds
from .._fitted.models import Fitted
from .._fitted.registry import METHODS, Method
from .._runtime.devices import Device
from .._scoring.registry import metric_of
from .._types import Floats, Ints

_MOST_CLASSES_SUMMED = 4  # up to here, Gini is quicker with a sum for each class than telescoped


class BuiltIn(NamedTuple):
    """The arguments of one of arrayboost's own stumps or trees."""

    criterion: str  # as the trees take it; for stumps also "edge" or "auto"
    max_depth: int | None = 1
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    max_features: int | float | str | None = None
    n_directions: int = 0
    max_bins: int | None = None
    max_leaf_nodes: int | None = None
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    class_weight: dict[Any, float] | str | None = None
    monotonic_cst: list[int] | dict[Any, int] | None = None

    def settings(
        self, n_classes: int, n_features: int, method: Method, is_constrained: bool
    ) -> Settings:
        """Resolve the arguments for some data: pick the criterion, and turn shares into counts."""
        if self.n_directions and n_features > MOST_FEATURES:
            raise UnsuitableError(
                f"Oblique splits take at most {MOST_FEATURES:,} features, and X has {n_features:,}."
            )
        # Regression stays at 0 classes, and a single class is trained as two.
        n_classes = n_classes and max(n_classes, 2)
        name = self.criterion
        if name == "auto":
            name = "edge" if n_classes == 2 and method.leaf_score is None else "gini"
        kind: type[Criterion] = Gini if n_classes > _MOST_CLASSES_SUMMED else GiniOfFew
        if n_classes == 0:
            kind = SquaredError
        elif name in ("entropy", "log_loss"):
            kind = Entropy
        elif name in ("error", "edge"):
            kind = StumpError if name == "edge" and n_classes == 2 else Error
        n_drawn = count_of(self.max_features, n_features)
        given = self._asdict()
        del given["class_weight"], given["monotonic_cst"]
        criterion = (method.rule and method.rule.criterion) or kind(n_classes)
        given.update(criterion=criterion, max_features=n_drawn if n_drawn < n_features else None)
        given.update(shuffles_ties=method.is_bagged and not self.n_directions)
        return Settings(leaf_score=method.leaf_score, is_constrained=is_constrained, **given)


class Outside(NamedTuple):
    """A learner that is not arrayboost's own."""

    estimator: Any

    @property
    def is_random(self) -> bool:
        """Whether it is a tree that looks at only some cuts, so that another try may do better."""
        most = getattr(self.estimator, "max_features", None)
        draws_features = most is not None and not (isinstance(most, float) and most == 1.0)
        return draws_features or getattr(self.estimator, "splitter", None) == "random"


class Bagging(NamedTuple):
    """The arguments that say how bags are drawn."""

    max_samples: int | float | None
    max_features: int | float
    bootstrap: bool
    bootstrap_features: bool
    oob_score: bool

    def draws_features(self, n_features: int) -> bool:
        return self.bootstrap_features or count_of(self.max_features, n_features) < n_features


class EarlyStopping(NamedTuple):
    """The arguments that say when a booster stops early."""

    patience: int  # the rounds to wait for a better validation score
    fraction: float  # to hold out, unless validation rows are given
    scoring: Any  # as the estimator takes it
    as_estimator: Callable[[Fitted, Any], Any]  # of one model and the labels, for a scorer to call
    is_optional: bool = False  # if so, a model that gets no validation score runs every round


class PerModel(NamedTuple):
    """The arguments that may differ between the models of one job, as [model] arrays."""

    seed: Ints
    rate: Floats  # NaN for "auto", until `settled_rates` has seen the rows
    n_estimators: Ints


@dataclass(frozen=True)
class Spec:
    """An estimator's checked arguments, which say what to train."""

    name: str  # of the algorithm, as a key of METHODS
    learner: BuiltIn | Outside
    random_state: Any
    n_estimators: int = 1
    learning_rate: float = 1.0  # NaN for "auto"
    class_weight: dict[Any, float] | str | None = None
    rule_settings: dict[str, Any] = field(default_factory=dict)  # the arguments of its rule
    resamples: bool = False
    bagging: Bagging | None = None
    stopping: EarlyStopping | None = None
    n_jobs: int | None = None
    verbose: int = 0
    device: Device = None

    @property
    def method(self) -> Method:
        return METHODS[self.name]

    @property
    def fewest_validation_rows(self) -> int | None:
        """The fewest that give a score, or None unless a model may do without early stopping."""
        if self.stopping is None or not self.stopping.is_optional:
            return None
        return 2 if metric_of(self.stopping.scoring, None, self.method.rule) == R_SQUARED else 1

    def new_rule(self) -> Rule:
        assert self.method.rule is not None
        return self.method.rule(**self.rule_settings)

    @property
    def ignores_constants(self) -> bool:
        """Whether adding a feature that is constant in the live rows would change no model.

        If so, models that lack some of a category's levels can train with those that have them. It
        is false if features are drawn or shuffled, or if rows other than the live ones are scored.
        """
        learner = self.learner
        draws = not isinstance(learner, BuiltIn) or learner.max_features or learner.n_directions
        return not (draws or self.bagging or self.stopping)

    def per_model(self, n_models: int) -> PerModel:
        """Give each of so many models its seed, learning rate and number of rounds."""
        return PerModel(
            draw_seeds(self.random_state, n_models),
            np.full(n_models, self.learning_rate, float),
            np.full(n_models, self.n_estimators, np.int64),
        )
