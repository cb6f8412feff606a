"""Bagging for classification and for regression."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from .._core.random_bits import Stream, derive
from .._core.sampling import draw_bag
from .._data.parameters import check_count_or_share, check_flag, check_option, count_of, is_integer
from .._fitted.ensembles import Ensembles, Rule
from .._runtime.engines import HOST_ENGINE
from .._training.bagging import Bags, bag
from .._training.job import Job
from .._types import Floats, Ints
from .._warnings import warn
from .base import Classifier, Regressor
from .ensemble import Ensemble, which
from .learners import DecisionTreeClassifier, DecisionTreeRegressor

_MOST_DRAWS = 2**32  # a draw's number is hashed in 32 bits


class _Bagger(Ensemble):
    max_samples: int | float | None
    max_features: int | float
    bootstrap: bool
    bootstrap_features: bool
    oob_score: bool

    @property
    def oob_score_(self) -> float:
        """`score` on the training rows, each predicted by the bags that it was not in."""
        self._out_of_bag()
        return float(self._fitted.ensembles.models.oob_score[0])

    @property
    def estimators_features_(self) -> list[Ints]:
        """The features that each bag could use."""
        ensembles, schema = self._state()
        every = np.arange(len(schema.column_of_feature))
        return [(drawn if len(drawn) else every).copy() for drawn in ensembles.rounds.features]

    @property
    def estimators_samples_(self) -> list[Ints]:
        """The rows in each bag, as often as they were drawn. They are drawn again on each call."""
        models = self._state().ensembles.models
        n_rows, replace = int(models.n_rows[0]), bool(models.bootstrap[0])
        weights = (
            models.bag_weights[:, :n_rows] if models.bag_weights.size else np.ones((1, n_rows))
        )
        stream = derive(models.seed, int(Stream.BAG_ROWS))

        def rows(index: int) -> Ints:
            drawn = draw_bag(HOST_ENGINE, derive(stream, index), weights, models.bag_size, replace)[
                0
            ]
            return np.repeat(np.arange(n_rows), drawn.astype(np.int64) if replace else drawn > 0)

        return [rows(index) for index in range(int(models.n_rounds[0]))]

    def _out_of_bag(self) -> Floats:
        models = self._state().ensembles.models
        if models.oob.size == 0:
            raise AttributeError("Out-of-bag results need a fit with oob_score=True.")
        found: Floats = models.oob[0, : models.n_rows[0]].copy()
        return found

    def _check_params(self) -> None:
        super()._check_params()
        check_count_or_share("max_samples", self.max_samples, others=(None,))
        check_count_or_share("max_features", self.max_features)
        for name in ("bootstrap", "bootstrap_features", "oob_score"):
            check_flag(name, getattr(self, name))
        takes_all = self.max_samples is None or (
            self.max_samples == 1 and not is_integer(self.max_samples)
        )
        if self.oob_score and not self.bootstrap and takes_all:
            raise ValueError(
                "oob_score needs bootstrap=True or a smaller max_samples: "
                "every row is in every bag."
            )

    def _train(self, job: Job) -> Ensembles:
        n_features = count_of(self.max_features, job.X.shape[2])
        if n_features > job.X.shape[2]:
            raise ValueError(
                f"max_features={n_features} is more than the {job.X.shape[2]} features of X."
            )
        drawn = n_features if self.bootstrap_features or n_features < job.X.shape[2] else None
        bags = Bags(
            self._bag_sizes(job),
            bool(self.bootstrap),
            drawn,
            bool(self.bootstrap_features),
            bool(self.oob_score),
        )
        if (prior := job.prior) is not None:
            before = (
                prior.models.bag_size[0],
                prior.models.bootstrap[0],
                prior.rounds.features.shape[1],
            )
            if before[1:] != (bags.bootstrap, drawn or 0) or (
                bags.oob_score
                and (before[0], prior.models.n_rows[0]) != (bags.size[0], job.n_rows[0])
            ):
                raise ValueError(
                    "With warm_start, max_features and bootstrap cannot change, "
                    "nor with oob_score the rows or max_samples."
                )
        return bag(job, self._rule(), bags, self._learner_settings(job, n_features))

    def _bag_sizes(self, job: Job) -> Ints:
        n_live = np.broadcast_to(np.count_nonzero(job.weights, axis=1), len(job.seed))
        if self.max_samples is None or not is_integer(self.max_samples):
            size: Floats = np.maximum(n_live * float(self.max_samples or 1), 1)
            return size.astype(np.int64)
        most = _MOST_DRAWS if self.bootstrap else int(n_live.min())
        if self.max_samples > most:
            where = f" of model {job.names[n_live.argmin()]}" if job.names is not None else ""
            what = (
                "that a bag can draw"
                if self.bootstrap
                else f"of positive weight{where}, and bootstrap=False"
            )
            raise ValueError(
                f"max_samples={self.max_samples} is more than the {most:,} rows {what}."
            )
        return np.full(len(n_live), self.max_samples, np.int64)

    def _warn_about(self, ensembles: Ensembles, names: NDArray[np.int64] | None) -> None:
        oob = ensembles.models.oob
        if oob.size and (faulty := np.isnan(oob[..., 0]).any(axis=1)).any():
            warn(
                f"{which(faulty, names)}Some rows are never out of bag. "
                "Their out-of-bag predictions "
                "are NaN, and oob_score_ leaves them out. Raise n_estimators."
            )


class BaggingClassifier(Classifier, _Bagger):
    """Learners fitted to random draws of the rows, which then vote.

    Parameters
    ----------
    estimator : object, default=None
        The learner; None is `DecisionTreeClassifier()`. Any classifier will do.
    n_estimators : int, default=10
    max_samples : int, float or None, default=None
        Rows a bag. A float is a share of the rows of positive weight, and None is all of them.
    max_features : int or float, default=1.0
        Features a bag.
    bootstrap : bool, default=True
        Draw rows with replacement, in proportion to their weights. If False, draw distinct rows
        uniformly and pass their weights on.
    bootstrap_features : bool, default=False
    oob_score : bool, default=False
        Predict each training row from the bags that it is not in.
    voting : {"hard", "soft"}, default="hard"
        Count the learners' votes, or average their probabilities as scikit-learn does.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the rows' weights.
    warm_start, n_jobs, random_state, verbose
        As for `AdaBoostClassifier`.

    Attributes
    ----------
    classes_, estimators_, estimators_features_, estimators_samples_, feature_importances_,
    oob_score_, oob_decision_function_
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
        voting: str = "hard",
        class_weight: dict[Any, float] | str | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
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

    @property
    def oob_decision_function_(self) -> Floats:
        """Each training row's out-of-bag probabilities, or NaN if it is in every bag."""
        return self._out_of_bag()

    def _default_learner(self) -> Any:
        return DecisionTreeClassifier()

    def _rule(self) -> Rule:
        check_option("voting", self.voting, ("hard", "soft"))
        return cast(Rule, self.voting)


class BaggingRegressor(Regressor, _Bagger):
    """The mean of learners fitted to random draws of the rows.

    The default learner is `DecisionTreeRegressor()`. The arguments and attributes are those of
    `BaggingClassifier`, with `oob_prediction_` for `oob_decision_function_`.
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

    @property
    def oob_prediction_(self) -> Floats:
        """Each training row's out-of-bag prediction, or NaN if it is in every bag."""
        return self._out_of_bag()[:, 0]

    def _default_learner(self) -> Any:
        return DecisionTreeRegressor()

    def _rule(self) -> Rule:
        return "mean"
