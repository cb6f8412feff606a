"""AdaBoost for classification and for regression."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import get_scorer_names

from .._core.weights import MOST_MEMBERS, TOTAL, normalise
from .._data.categories import Supervision
from .._data.parameters import RATE_RANGE, check_integer, check_number, check_option
from .._data.schema import read_table
from .._data.targets import label_numbers
from .._fitted.ensembles import STOP_REASONS, Ensembles, Rule, lanes_for
from .._runtime.backends import backend_of, where_x_lives
from .._runtime.engines import engine_on
from .._training.boosting import boost
from .._training.job import Job
from .._training.outside import takes_weights
from .._training.replay import replay, start
from .._types import Floats
from .._warnings import warn
from .base import Classifier, Regressor
from .ensemble import Ensemble, which
from .fitting import training_weights
from .learners import DecisionStump, DecisionTreeRegressor, is_built_in


class _Booster(Ensemble):
    learning_rate: float
    n_iter_no_change: int | None
    validation_fraction: float
    scoring: Any

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Train where X lives.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
            A NumPy, PyTorch or CuPy array, a pandas or Polars frame, a sparse matrix or a list of
            rows. NaN is a missing value.
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
            Only the ratios matter. A row of weight 0 is as good as absent.
        X_val, y_val, sample_weight_val : default=None
            Rows for early stopping, in place of `validation_fraction` of X.
        """
        if X_val is None and y_val is None and sample_weight_val is None:
            return self._fit(X, y, sample_weight)
        if X_val is None or y_val is None:
            raise ValueError("X_val and y_val must be passed together.")
        if self.n_iter_no_change is None:
            raise ValueError("X_val is for early stopping, so n_iter_no_change must be set.")
        validation = self._inputs(read_table(X_val, "X_val"), y_val, sample_weight_val, "_val")
        return self._fit(X, y, sample_weight, validation)

    @property
    def estimator_weights_(self) -> Floats:
        """Each round's vote. Under Real and Gentle AdaBoost it is the learning rate."""
        return self._state().ensembles.rounds.vote.copy()

    @property
    def estimator_errors_(self) -> Floats:
        """Each round's weighted error or mean loss; one against the rest, the classes' mean."""
        errors: Floats = self._state().ensembles.rounds.error.mean(axis=1)
        return errors

    @property
    def stop_reason_(self) -> str:
        """Why there are no more rounds: "n_estimators", "perfect", "chance" or "validation"."""
        return STOP_REASONS[int(self._state().ensembles.models.stop[0])]

    @property
    def validation_score_(self) -> Floats:
        """The score after each round that early stopping ran. Empty without early stopping."""
        scores: Floats = self._state().ensembles.models.validation[0]
        return scores[: np.flatnonzero(~np.isnan(scores)).max(initial=-1) + 1].copy()

    def staged_predict(self, X: Any) -> Iterator[Any]:
        """`predict` after each round."""
        return self._stages(self._rows(X), partial(self._present, "predict"))

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """`score` after each round."""
        return self._staged_score(X, y, sample_weight)

    @where_x_lives
    def row_weights(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """The weights that the rounds leave on the training rows, which add up to 1.

        The heaviest rows are the hardest, and often mislabelled. The shape is (n_samples,), or
        (n_samples, n_classes) where each class is boosted against the rest.
        """
        ensembles, schema = self._state()
        table = schema.read(X, self)
        inputs = self._inputs(table, y, sample_weight)
        models = ensembles.models
        weights, _ = training_weights(self, inputs, models.seed, float(models.held_out[0]))
        target = inputs.target
        if inputs.labels is not None:
            target = label_numbers(self.classes_, inputs.labels)[target]
            if (unknown := (target < 0) & (weights > 0)).any():
                label = inputs.labels[inputs.target[unknown][0]]
                raise ValueError(
                    f"y has the label {label!r}, which is not one of the model's classes."
                )
            target = np.maximum(target, 0)
        rows = schema.encode(table, Supervision(target[0], weights[0] > 0, ensembles.n_classes))[
            None, ...
        ]
        backend, lanes = backend_of(rows), ensembles.n_lanes
        with engine_on(backend, self.n_jobs) as engine:
            target, weights = (backend.send(np.repeat(x, lanes, axis=0)) for x in (target, weights))
            rule, weights = start(
                engine, ensembles.rule, self._loss(), ensembles.n_classes, target, weights
            )
            weights, _ = replay(backend, ensembles, rule, weights, rows)
            final = normalise(engine, weights, rule.live)[0] * (1 / TOTAL)
            return final[0, :] if lanes == 1 else engine.xp.matrix_transpose(final)

    def _loss(self) -> str:
        return str(getattr(self, "loss", "exponential"))

    def _check_params(self) -> None:
        super()._check_params()
        check_number("learning_rate", self.learning_rate, *RATE_RANGE)
        check_integer("n_iter_no_change", self.n_iter_no_change, 1, optional=True)
        check_number("validation_fraction", self.validation_fraction, 0, 1)
        if self.validation_fraction in (0, 1):
            raise ValueError(
                f"validation_fraction must be between 0 and 1, not {self.validation_fraction}."
            )
        if not (
            self.scoring is None
            or callable(self.scoring)
            or (isinstance(self.scoring, str) and self.scoring in get_scorer_names())
        ):
            raise ValueError(
                f"scoring must be None, a callable or the name of a scorer, not {self.scoring!r}."
            )
        learner = self._learner()
        if not is_built_in(learner) and not takes_weights(learner):
            raise ValueError(
                "Boosting needs an estimator whose fit takes sample_weight, "
                f"and {type(learner).__name__}'s does not."
            )

    def _train(self, job: Job) -> Ensembles:
        if lanes_for(self._rule(), job.n_classes) > MOST_MEMBERS:
            raise ValueError(
                f"algorithm={self._rule()!r} takes at most {MOST_MEMBERS:,} classes, "
                f"and y has {job.n_classes:,}."
            )
        return boost(job, self._rule(), self._loss(), self._learner_settings(job, job.X.shape[2]))

    def _warn_about(self, ensembles: Ensembles, names: NDArray[np.int64] | None) -> None:
        useless = ~ensembles.by_model(ensembles.rounds.vote, 0.0).any(axis=1)
        if useless.any():
            warn(
                f"{which(useless, names)}No learner did better than chance, "
                "so nothing was boosted. "
                "Try deeper trees, such as estimator=DecisionTree"
                f"{'Classifier(max_depth=3)' if ensembles.n_classes else 'Regressor(max_depth=6)'}."
            )


class AdaBoostClassifier(Classifier, _Booster):
    """AdaBoost: discrete (SAMME for many classes), Real or Gentle.

    Parameters
    ----------
    estimator : object, default=None
        The weak learner; None is `DecisionStump()`. Besides arrayboost's own, any classifier whose
        `fit` takes `sample_weight` will do. Real and Gentle also need its `predict_proba`.
    n_estimators : int, default=50
        The most rounds to run.
    learning_rate : float, default=1.0
        Multiplies each round's vote or score.
    algorithm : {"discrete", "real", "gentle"}, default="discrete"
        Real and Gentle give each leaf a score, and boost each of many classes against the rest.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the rows' weights.
    n_iter_no_change : int or None, default=None
        Stop after this many rounds with no better validation score, and keep the best round.
    validation_fraction : float, default=0.1
        The share of each class that early stopping holds out, unless `fit` is given `X_val`.
    scoring : str, callable or None, default=None
        A scikit-learn scorer for early stopping. None is `score`.
    warm_start : bool, default=False
        Go on from the fitted rounds. On the same data, that gives exactly the model of one fit.
    n_jobs : int or None, default=None
        CPU threads. None is `OMP_NUM_THREADS` if that is set, and otherwise all the cores.
    random_state : int, RandomState, Generator or None, default=None
        Overrides the learner's.
    verbose : int, default=0
        1 shows a progress bar.

    Attributes
    ----------
    classes_, estimators_, estimator_weights_, estimator_errors_, feature_importances_,
    stop_reason_, validation_score_
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        algorithm: str = "discrete",
        class_weight: dict[Any, float] | str | None = None,
        n_iter_no_change: int | None = None,
        validation_fraction: float = 0.1,
        scoring: Any = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.algorithm = algorithm
        self.class_weight = class_weight
        self.n_iter_no_change = n_iter_no_change
        self.validation_fraction = validation_fraction
        self.scoring = scoring
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def decision_function(self, X: Any) -> Any:
        """The log-odds of `classes_[1]` or, with more than two classes, a score for each."""
        return self._respond("decision_function", X)

    def staged_decision_function(self, X: Any) -> Iterator[Any]:
        """`decision_function` after each round."""
        return self._stages(self._rows(X), partial(self._present, "decision_function"))

    def staged_predict_proba(self, X: Any) -> Iterator[Any]:
        """`predict_proba` after each round."""
        return self._stages(self._rows(X), partial(self._present, "predict_proba"))

    def _default_learner(self) -> Any:
        return DecisionStump()

    def _rule(self) -> Rule:
        check_option("algorithm", self.algorithm, ("discrete", "real", "gentle"))
        return cast(Rule, self.algorithm)


class AdaBoostRegressor(Regressor, _Booster):
    """Drucker's AdaBoost.R2, by reweighting. It predicts the learners' weighted median.

    Parameters
    ----------
    estimator : object, default=None
        The weak learner; None is `DecisionTreeRegressor(max_depth=3)`.
    loss : {"linear", "square", "exponential"}, default="linear"
        How a row's error, as a share of the largest, becomes its loss.

    The other arguments, and the attributes, are those of `AdaBoostClassifier`.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        loss: str = "linear",
        n_iter_no_change: int | None = None,
        validation_fraction: float = 0.1,
        scoring: Any = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.loss = loss
        self.n_iter_no_change = n_iter_no_change
        self.validation_fraction = validation_fraction
        self.scoring = scoring
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _default_learner(self) -> Any:
        return DecisionTreeRegressor(max_depth=3)

    def _rule(self) -> Rule:
        return "median"

    def _check_params(self) -> None:
        check_option("loss", self.loss, ("linear", "square", "exponential"))
        super()._check_params()
