"""Bagging for classification and for regression."""

from collections.abc import Collection
from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if

from .._core.random_bits import Stream, derive
from .._core.sampling import draw_bag
from .._data.parameters import (
    ParameterError,
    check_count_or_share,
    check_flag,
    check_option,
    is_integer,
)
from .._docstrings import shares_docs
from .._fitted.combiners import Answers
from .._fitted.models import Bags
from .._fitted.outside import HostRows, OutsideModels
from .._runtime.backends import backend_of
from .._runtime.engines import HOST_ENGINE, engine_on
from .._runtime.public_calls import answers_where_x_lives, usual_errors
from .._training.spec import Bagging, Spec
from .._types import Floats, Ints
from .base import Classifier, Regressor
from .ensemble import Ensemble, learner_of
from .stumps import DecisionStump, ObliqueStump
from .trees import DecisionTreeClassifier, DecisionTreeRegressor


class Bagger(Ensemble):
    """What bagging and random forests have in common."""

    max_samples: int | float | None
    bootstrap: bool
    oob_score: bool

    @property
    def oob_score_(self) -> float:
        """The `score` of the training rows, each predicted by the bags that it was not in.

        It needs `oob_score=True`.
        """
        self._out_of_bag()
        return float(np.asarray(self._bags().oob_score)[0])

    @property
    def estimators_features_(self) -> list[Ints]:
        """The features that each bag could use."""
        models, schema = self._state()
        every = np.tile(np.arange(schema.n_features), (models.n_rounds[0], 1))
        return list(every if models.bag_features is None else models.bag_features.copy())

    @property
    @usual_errors
    def estimators_samples_(self) -> list[Ints]:
        """The rows in each bag, as often as they were drawn. They are drawn again on each call."""
        models, bags = self._state().models, self._bags()
        n_rows, replace = int(models.n_rows[0]), bool(bags.bootstrap[0])
        weights = np.ones((1, n_rows)) if bags.bag_weights is None else bags.bag_weights[:, :n_rows]
        stream = derive(models.seed, int(Stream.BAG_ROWS))

        def rows(index: int) -> Ints:
            (drawn,) = draw_bag(HOST_ENGINE, derive(stream, index), weights, bags.bag_size, replace)
            return np.repeat(np.arange(n_rows), drawn.astype(np.int64) if replace else drawn > 0)

        return [rows(index) for index in range(int(models.n_rounds[0]))]

    def _bags(self) -> Bags:
        bags = self._state().models.bags
        assert bags is not None
        return bags

    def _out_of_bag(self) -> Floats:
        if (oob := self._bags().oob) is None:
            raise AttributeError("Out-of-bag results need a fit with oob_score=True.")
        found: Floats = oob[0, : self._fitted.models.n_rows[0]].copy()
        return found

    def _bagging_spec(self, name: str, max_features: Any, bootstrap_features: Any) -> Spec:
        check_count_or_share("max_samples", self.max_samples, others=(None,))
        check_count_or_share("max_features", max_features)
        flags = {
            "bootstrap": self.bootstrap,
            "bootstrap_features": bootstrap_features,
            "oob_score": self.oob_score,
        }
        for flag, value in flags.items():
            check_flag(flag, value)
        takes_all = self.max_samples in (None, 1) and not is_integer(self.max_samples)
        if self.oob_score and not self.bootstrap and takes_all:
            raise ParameterError(
                "oob_score needs bootstrap=True or a smaller max_samples: "
                "every row is in every bag."
            )
        bagging = Bagging(self.max_samples, max_features, *map(bool, flags.values()))
        return self._ensemble_spec(name, bagging=bagging)


def _learner_decides(model: Bagger) -> bool:
    return hasattr(model.estimator, "decision_function")


@shares_docs()
class BaggingClassifier(Classifier, Bagger):
    """Classifiers that are fitted to random draws of the rows, and then vote.

    Parameters
    ----------
    estimator : classifier, default=None
        The learner. None is `DecisionTreeClassifier()`. Any classifier will do.
    n_estimators : int, default=10
        The number of bags.
    max_samples : int, float or None, default=None
        The rows in a bag. A float is a share of the rows of positive weight, and None is as many as
        there are of those.
    max_features : int or float, default=1.0
        The features that each bag may use. A float is a share of them all.
    bootstrap : bool, default=True
        Whether rows are drawn with replacement, in proportion to their weights. Otherwise distinct
        rows are drawn uniformly, and their weights are passed on.
    bootstrap_features : bool, default=False
        Whether features are drawn with replacement.
    oob_score : bool, default=False
        Whether to predict each training row from the bags that it is not in.
    voting : {"auto", "hard", "soft"}, default="auto"
        "hard" counts the learners' votes, and "soft" averages their probabilities. "auto" is hard
        for stumps and for learners with no `predict_proba`, and otherwise soft.
    class_weight : dict, "balanced" or None, default=None
        A factor for the weights of each label's rows. "balanced" makes the classes weigh the same.
    warm_start : bool, default=False
        Whether `fit` keeps the fitted bags, and adds to them up to `n_estimators`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from arrayboost import BaggingClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = BaggingClassifier(n_estimators=30, oob_score=True, random_state=0).fit(X, y)
    >>> round(model.oob_score_, 2)
    0.95
    """

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: int | float | None = None,
        max_features: int | float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: bool = False,
        voting: str = "auto",
        class_weight: dict[Any, float] | str | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        device: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.bootstrap_features = bootstrap_features
        self.oob_score = oob_score
        self.voting = voting
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.device = device

    @property
    def oob_decision_function_(self) -> Floats:
        """Each training row's out-of-bag probabilities, or NaN if it is in every bag."""
        return self._out_of_bag()

    @available_if(_learner_decides)  # type: ignore[untyped-decorator]
    @answers_where_x_lives
    def decision_function(self, X: Any) -> Any:
        """Return the mean of the learners' own, over the bags that hold every class.

        The method exists only if the learner has it.
        """
        rows, learners = self._rows(X), self._state().models.learners
        assert isinstance(learners, OutsideModels)
        return backend_of(rows).send(learners.mean_decision(HostRows(rows)))

    def _default_learner(self) -> Any:
        return DecisionTreeClassifier()

    def _methods(self) -> Collection[str]:
        return "hard", "soft"

    def _spec(self) -> Spec:
        check_option("voting", voting := self.voting, ("auto", *self._methods()))
        if voting == "auto":
            learner = learner_of(self)
            is_stump = isinstance(learner, DecisionStump | ObliqueStump)
            voting = "soft" if hasattr(learner, "predict_proba") and not is_stump else "hard"
        return self._bagging_spec(voting, self.max_features, self.bootstrap_features)


class Averager(Regressor, Bagger):
    """Bags that predict the mean of their learners."""

    @answers_where_x_lives
    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Predict the mean of the learners and, with `return_std`, their standard deviation too.

        That is how much the learners disagree. It leaves out the noise in the target.
        """
        if not return_std:
            return super().predict(X)
        rows = self._rows(X)
        with engine_on(backend_of(rows), self.n_jobs) as engine:
            predictor = self._predictor(rows)
            mean = predictor.respond(engine, rows, Answers.values)
            return mean[0, :], predictor.spread(engine, rows, mean)[0, :]

    @property
    def oob_prediction_(self) -> Floats:
        """Each training row's out-of-bag prediction, or NaN if it is in every bag."""
        return self._out_of_bag()[:, 0]

    def _methods(self) -> Collection[str]:
        return ("mean",)


@shares_docs(BaggingClassifier)
class BaggingRegressor(Averager):
    """The mean of regressors that are fitted to random draws of the rows.

    Parameters
    ----------
    estimator : regressor, default=None
        The learner. None is `DecisionTreeRegressor()`. Any regressor will do.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from arrayboost import BaggingRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> mean, spread = BaggingRegressor(random_state=0).fit(X, y).predict(X[:2], return_std=True)
    >>> mean.round(), spread.round()
    (array([194.,  77.]), array([51., 20.]))
    """

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: int | float | None = None,
        max_features: int | float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: bool = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        device: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.bootstrap_features = bootstrap_features
        self.oob_score = oob_score
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.device = device

    def _default_learner(self) -> Any:
        return DecisionTreeRegressor()

    def _spec(self) -> Spec:
        return self._bagging_spec("mean", self.max_features, self.bootstrap_features)
