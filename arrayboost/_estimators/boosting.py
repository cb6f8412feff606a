"""AdaBoost for classification and for regression."""

import copy
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.metrics import get_scorer_names

from .._core.rules.drucker import LOSSES
from .._core.rules.gradient_boosting import GradientBoosting
from .._core.rules.rule import STOP_REASONS
from .._data.parameters import (
    ParameterError,
    check_integer,
    check_number,
    check_option,
    check_rate,
    has_validation,
    rate_of,
)
from .._docstrings import shares_docs
from .._fitted.models import Fitted, Rounds, Stops
from .._fitted.registry import boosting_names
from .._runtime.public_calls import answers_where_x_lives
from .._training.outside import takes_weights
from .._training.row_weights import row_weights
from .._training.spec import EarlyStopping, Outside, Spec
from .._types import Floats
from .base import Classifier, Regressor
from .ensemble import Ensemble
from .stumps import DecisionStump
from .trees import DecisionTreeRegressor

# What a tree's limits on its size are when they are off, in scikit-learn's trees too.
_NO_LIMITS = {
    "max_depth": None,
    "max_leaf_nodes": None,
    "min_samples_split": 2,
    "min_samples_leaf": 1,
    "min_weight_fraction_leaf": 0,
    "min_impurity_decrease": 0,
}


class _Booster(Ensemble):
    """What the boosted classifier and regressor have in common."""

    learning_rate: float | str
    n_iter_no_change: int | None
    validation_fraction: float
    scoring: Any
    resample: bool | str

    @shares_docs(Ensemble.fit)
    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Train on the device where X lives, and return the estimator.

        Parameters
        ----------
        X_val : array or data frame, default=None
            Rows for early stopping to score, in place of `validation_fraction` of X.
        y_val : array-like, default=None
            The labels or numbers of `X_val`.
        sample_weight_val : array-like, default=None
            The weights of `X_val`.
        """
        if not has_validation(X_val, y_val, sample_weight_val, self.n_iter_no_change is not None):
            return self._fit(X, y, sample_weight)
        return self._fit(X, y, sample_weight, (X_val, y_val, sample_weight_val))

    @property
    def learning_rate_(self) -> float:
        """The rate that was used. If a warm start changed it, this is the last round's."""
        rates = self._history()[0].rate
        if len(rates):
            return float(rates[-1])
        return 1.0 if isinstance(self.learning_rate, str) else self.learning_rate

    @property
    def estimator_weights_(self) -> Floats:
        """Each round's vote. Under a rule whose leaves hold scores, it is the learning rate."""
        return self._history()[0].vote.copy()

    @property
    def estimator_errors_(self) -> Floats:
        """Each round's weighted error or mean loss, averaged over its learners if it has several.

        Under "logit" it is the probabilities' squared error after the round. Under "least_squares"
        and "poisson" it is the share of the target's variance or deviance that is left.
        """
        errors: Floats = self._history()[0].error.mean(axis=1)
        return errors

    @property
    def stop_reason_(self) -> str:
        """Why there are no more rounds: "n_estimators", "perfect", "chance" or "validation"."""
        return STOP_REASONS[int(self._history()[1].stop[0])]

    @property
    def validation_score_(self) -> Floats:
        """The score after each round that early stopping ran. It is empty without that."""
        validation = self._history()[1].validation
        scores: Floats = np.empty(0) if validation is None else validation[0]
        return scores[: np.flatnonzero(~np.isnan(scores)).max(initial=-1) + 1].copy()

    @answers_where_x_lives
    def staged_predict(self, X: Any) -> Iterator[Any]:
        """Yield what `predict` gives after each round."""
        return self._stages(self._rows(X), partial(self._present, "predict"))

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """Yield what `score` gives after each round."""
        return self._staged_score(X, y, sample_weight)

    @answers_where_x_lives
    def row_weights(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Return the weights that the rounds leave on the training rows. They add up to 1.

        The heaviest rows are the hardest, and often mislabelled. Under "logit", "least_squares"
        and "poisson" they go by the size of the residuals. The shape is (n_samples,), or
        (n_samples, n_classes) where each class is boosted against the rest.
        """
        rows = self._training_rows(X, y, sample_weight, is_fitted=True)
        return row_weights(self._spec(), self._fitted, rows)

    def _history(self) -> tuple[Rounds, Stops]:
        models = self._state().models
        assert models.rounds is not None
        assert models.stops is not None
        return models.rounds, models.stops

    def _methods(self) -> Collection[str]:
        return boosting_names(is_classifier(self))

    def _boosting_spec(self, name: str, **own: Any) -> Spec:
        check_rate(self.learning_rate)
        check_integer("n_iter_no_change", self.n_iter_no_change, 1, optional=True)
        check_number("validation_fraction", fraction := self.validation_fraction, 0, 1)
        if fraction in (0, 1):
            raise ParameterError(f"validation_fraction must be between 0 and 1, not {fraction}.")
        is_named = isinstance(self.scoring, str) and self.scoring in ("loss", *get_scorer_names())
        if not (self.scoring is None or callable(self.scoring) or is_named):
            raise ParameterError(
                "scoring must be None, 'loss', a callable or the name of a scorer, "
                f"not {self.scoring!r}."
            )
        if self.n_iter_no_change is not None:
            own["stopping"] = EarlyStopping(
                self.n_iter_no_change, fraction, self.scoring, self._at_stage
            )
        spec = self._ensemble_spec(name, learning_rate=rate_of(self.learning_rate), **own)
        return replace(spec, resamples=self._resamples(spec))

    def _at_stage(self, stage: Fitted, labels: NDArray[Any] | None) -> Any:
        """A copy that is a model as it stood after some round, for a scorer to call."""
        return copy.copy(self)._adopt(stage, labels)

    def _resamples(self, spec: Spec) -> bool:
        is_auto = isinstance(self.resample, str) and self.resample == "auto"
        if not (is_auto or isinstance(self.resample, bool | np.bool_)):
            raise ParameterError(f"resample must be 'auto', True or False, not {self.resample!r}.")
        assert spec.method.rule is not None
        may = spec.method.rule.may_resample
        reweighs = not issubclass(spec.method.rule, GradientBoosting)
        must = reweighs and isinstance(spec.learner, Outside) and not takes_weights(self.estimator)
        if not (may or is_auto or not self.resample):
            raise ParameterError(f"resample=True does not apply to algorithm={spec.name!r}.")
        if must and not (may and self.resample):
            cause = "resample=False" if may else f"algorithm={spec.name!r}"
            raise ParameterError(
                f"With {cause}, boosting needs an estimator whose fit takes sample_weight, "
                f"and {type(self.estimator).__name__}'s does not."
            )
        if not is_auto:
            return bool(self.resample)
        return may and (must or (not is_classifier(self) and _is_unlimited_tree(self.estimator)))


@shares_docs()
class AdaBoostClassifier(Classifier, _Booster):
    """A boosted classifier: discrete, Real or Gentle AdaBoost, or LogitBoost.

    Parameters
    ----------
    estimator : classifier, default=None
        The weak learner. None is `DecisionStump()`. Besides arrayboost's own, any classifier will
        do. Real and Gentle need its `predict_proba`, and a `fit` that takes `sample_weight`.
    n_estimators : int, default=50
        The most rounds to run.
    learning_rate : float or "auto", default="auto"
        The factor that each round's vote or score is multiplied by. "auto" is 1, except under
        "logit", "least_squares" and "poisson", where it is lower for few rows and for deep trees.
        A warm start keeps the first fit's. `learning_rate_` has the rate that was used.
    algorithm : {"discrete", "real", "gentle", "logit"}, default="discrete"
        The boosting rule. Discrete AdaBoost is SAMME for many classes, and may be given as "SAMME".
        Real and Gentle give each leaf a score, and boost each of many classes against the rest.
        "logit" takes Newton steps on the log loss. It needs one of arrayboost's own learners, and
        ignores its `criterion`.
    resample : bool or "auto", default="auto"
        Whether each learner gets a bootstrap drawn by the weights, in place of the weights. "auto"
        does so for a learner that takes no weights, and for a regression tree with no limit on its
        size. It is for discrete AdaBoost and AdaBoost.R2.
    class_weight : dict, "balanced" or None, default=None
        A factor for the weights of each label's rows. "balanced" makes the classes weigh the same.
    n_iter_no_change : int or None, default=None
        Stop after this many rounds with no better validation score, and keep the best round.
    validation_fraction : float, default=0.1
        The share of the rows that early stopping holds out, unless `fit` is given `X_val`. A
        classifier takes that share of each class.
    scoring : str, callable or None, default=None
        What early stopping goes by: a scikit-learn scorer, or "loss" for minus the log loss, the
        squared error or the Poisson deviance. None is the loss for a classifier, the deviance
        explained under "poisson", and otherwise R squared. A callable is given a frame's rows as
        `encode` makes them.
    warm_start : bool, default=False
        Whether `fit` goes on from the fitted rounds. On the same data, that gives exactly the model
        of one longer fit.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from arrayboost import AdaBoostClassifier
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = AdaBoostClassifier(algorithm="logit", learning_rate=0.5).fit(X[::2], y[::2])
    >>> round(model.score(X[1::2], y[1::2]), 2)
    0.96
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float | str = "auto",
        algorithm: str = "discrete",
        resample: bool | str = "auto",
        class_weight: dict[Any, float] | str | None = None,
        n_iter_no_change: int | None = None,
        validation_fraction: float = 0.1,
        scoring: Any = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        device: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.algorithm = algorithm
        self.resample = resample
        self.class_weight = class_weight
        self.n_iter_no_change = n_iter_no_change
        self.validation_fraction = validation_fraction
        self.scoring = scoring
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.device = device

    def decision_function(self, X: Any) -> Any:
        """Return the log-odds of `classes_[1]` or, with more classes, a score for each."""
        return self._respond("decision_function", X)

    @answers_where_x_lives
    def staged_decision_function(self, X: Any) -> Iterator[Any]:
        """Yield what `decision_function` gives after each round."""
        return self._stages(self._rows(X), partial(self._present, "decision_function"))

    @answers_where_x_lives
    def staged_predict_proba(self, X: Any) -> Iterator[Any]:
        """Yield what `predict_proba` gives after each round."""
        return self._stages(self._rows(X), partial(self._present, "predict_proba"))

    def _default_learner(self) -> Any:
        return DecisionStump()

    def _spec(self) -> Spec:
        check_option("algorithm", self.algorithm, (*self._methods(), "SAMME"))
        return self._boosting_spec("discrete" if self.algorithm == "SAMME" else self.algorithm)


@shares_docs(AdaBoostClassifier)
class AdaBoostRegressor(Regressor, _Booster):
    """A boosted regressor: Drucker's AdaBoost.R2, least squares, or Poisson boosting for counts.

    Parameters
    ----------
    estimator : regressor, default=None
        The weak learner. None is `DecisionTreeRegressor(max_depth=3)` under AdaBoost.R2, and
        otherwise `DecisionTreeRegressor(max_depth=1)`. Any regressor will do, except for "poisson".
    algorithm : {"drucker", "least_squares", "poisson"}, default="drucker"
        The boosting rule. AdaBoost.R2 predicts the learners' weighted median. Least squares fits
        each learner to the residuals, and predicts the target's mean plus their sum. "poisson"
        takes Newton steps on the log of an expected count. For exposure, fit `count / exposure`
        with `sample_weight=exposure`.
    loss : {"linear", "square", "exponential"}, default="linear"
        Under AdaBoost.R2, how a row's error, as a share of the largest, becomes its loss.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from arrayboost import AdaBoostRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = AdaBoostRegressor(algorithm="least_squares", learning_rate=0.2)
    >>> round(model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]), 2)
    0.38
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float | str = "auto",
        algorithm: str = "drucker",
        loss: str = "linear",
        resample: bool | str = "auto",
        n_iter_no_change: int | None = None,
        validation_fraction: float = 0.1,
        scoring: Any = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        device: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.algorithm = algorithm
        self.loss = loss
        self.resample = resample
        self.n_iter_no_change = n_iter_no_change
        self.validation_fraction = validation_fraction
        self.scoring = scoring
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.device = device

    def _default_learner(self) -> Any:
        return DecisionTreeRegressor(max_depth=3 if self.algorithm == "drucker" else 1)

    def _spec(self) -> Spec:
        check_option("loss", self.loss, LOSSES)
        names = {"drucker" if name == "median" else name: name for name in self._methods()}
        check_option("algorithm", self.algorithm, names)
        settings = {"loss": self.loss} if self.algorithm == "drucker" else {}
        return self._boosting_spec(names[self.algorithm], rule_settings=settings)


def _is_unlimited_tree(learner: Any) -> bool:
    """Whether it is a tree of any size, which would fit every row and so end the boosting."""
    is_tree = hasattr(learner, "get_n_leaves") and not getattr(learner, "ccp_alpha", 0)
    return is_tree and all(getattr(learner, name, off) == off for name, off in _NO_LIMITS.items())
