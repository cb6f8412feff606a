"""Searches over a grid of settings, or a sample of it."""

import copy
import operator
import time
from typing import Any, Self

import numpy as np
from scipy.stats import rankdata
from sklearn import config_context, model_selection
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection._search import BaseSearchCV

from .._batch.multioutput import MultiOutput, check_outputs
from .._data.indexes import warn_of_other_order
from .._docstrings import shares_docs
from .._estimators.base import Estimator
from .._estimators.dispatch import keep_classes_with
from .._runtime.backends import to_host
from .._runtime.public_calls import where_x_lives
from .._scoring.scorers import ForScorer
from .._warnings import warn
from .cross_validation import cross_validate
from .fallback import announce
from .pipelines import as_taken_by
from .splits import host_params, metrics_of
from .study import Study, StudyScores


class _Batched(BaseSearchCV):
    """A base that goes before one of scikit-learn's searches, which does what a batch cannot.

    Parameters
    ----------
    refit : bool, str or callable, default=True
        Whether to fit the best candidate to all the rows. With several scorers it is the name of
        the one that decides. A callable picks the index from `cv_results_`.

    Attributes
    ----------
    best_estimator_ : estimator
        The best candidate, fitted to all the rows. It needs `refit`.
    best_index_ : int
        The best candidate's place in `cv_results_`.
    best_params_ : dict
        The best candidate's settings.
    best_score_ : float
        The best candidate's mean score, unless `refit` is a callable.
    classes_ : ndarray
        The classes of `best_estimator_`, if it is a classifier.
    cv_results_ : dict of arrays
        Each candidate's settings, scores and ranks. The times are the batch's, shared out evenly.
    feature_names_in_ : ndarray
        The columns' names, if `best_estimator_` has them.
    multimetric_ : bool
        Whether there are several scorers.
    n_features_in_ : int
        The number of columns that `best_estimator_` was fitted to.
    n_splits_ : int
        The number of folds.
    refit_time_ : float
        The seconds that fitting `best_estimator_` took.
    scorer_ : callable or dict
        The scorer, or the scorers by name.
    """

    cv: Any

    @where_x_lives
    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score every candidate on every fold, and return the search.

        `params` may hold `groups` for the splitter, and arguments for the estimator's `fit`.
        """
        self._validate_params()
        given_y, y, params = y, to_host(y), host_params(params)
        if not self.refit:  # which would say so itself
            warn_of_other_order(X, y=y, **params)
        elif "groups" in params:
            warn_of_other_order(X, groups=params["groups"])
        given = {name: x for name, x in vars(self).items() if name in ("cv", "random_state")}
        self.cv = model_selection.check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        unused = copy.deepcopy({name: getattr(self, name) for name in given})
        try:  # an iterator of splits can be read only once, so both ways use the checked one
            if not self._fit_as_batch(X, y, params):
                self.__dict__.update(unused)
                super().fit(to_host(X), y, **params)
            if isinstance(best := getattr(self, "best_estimator_", None), Estimator | MultiOutput):
                keep_classes_with(best, given_y)
            return self
        finally:
            self.__dict__.update(given)

    def score(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Score the best estimator on new rows, which may be on a GPU.

        `params` go to the scorer.
        """
        if isinstance(best := getattr(self, "best_estimator_", None), MultiOutput):
            check_outputs(best, y)  # a scorer would take them by place
        on_host = copy.copy(self)
        if isinstance(best, Estimator | MultiOutput):
            on_host.best_estimator_ = ForScorer(best)
        with config_context(array_api_dispatch=False):
            return super(_Batched, on_host).score(to_host(X), to_host(y), **host_params(params))

    def _fit_as_batch(self, X: Any, y: Any, params: dict[str, Any]) -> bool:
        """Whether that could be done."""
        metrics = metrics_of(self.estimator, self.scoring)
        is_multiple = isinstance(self.scoring, list | tuple | set | dict)
        refit_metric = self.refit if is_multiple else "score"
        names_metric = isinstance(refit_metric, str) and refit_metric in metrics
        if not metrics or not (names_metric or callable(self.refit) or self.refit is False):
            announce("refit names none of the metrics", self.verbose)
            return False
        fit_params = {name: value for name, value in params.items() if name != "groups"}
        settings = self._settings()
        scores = Study(
            [self._configured(setting) for setting in settings],
            X,
            y,
            params.get("groups"),
            self.cv,
            metrics,
            fit_params,
            self.n_jobs,
            self.verbose,
            weighs_scores=fit_params.get("sample_weight") is not None,
            scores_training=self.return_train_score,
        ).run()
        if scores is None:
            return False

        results = _results(settings, scores)
        if self.refit or not is_multiple:
            if callable(self.refit):
                self.best_index_ = self.refit(results)
                if operator.index(self.best_index_) not in range(len(settings)):
                    raise IndexError(f"refit gave {self.best_index_}, which is out of range.")
            else:
                self.best_index_ = results[f"rank_test_{refit_metric}"].argmin()
                self.best_score_ = results[f"mean_test_{refit_metric}"][self.best_index_]
            self.best_params_ = settings[self.best_index_]
        if self.refit:
            start = time.perf_counter()
            self.best_estimator_ = best = self._configured(self.best_params_)
            best.fit(as_taken_by(best, X), y, **fit_params)
            self.refit_time_ = time.perf_counter() - start
            if hasattr(self.best_estimator_, "feature_names_in_"):
                self.feature_names_in_ = self.best_estimator_.feature_names_in_
        scorers = {
            name: check_scoring(self.estimator, scoring) for name, scoring in metrics.items()
        }
        self.scorer_ = scorers if is_multiple else scorers["score"]
        self.cv_results_, self.multimetric_ = results, is_multiple
        self.n_splits_ = len(next(iter(scores.test.values())))
        return True

    def _settings(self) -> list[dict[str, Any]]:
        raise NotImplementedError

    def _configured(self, setting: dict[str, Any]) -> Any:
        return clone(self.estimator).set_params(**clone(setting, safe=False))


@shares_docs(cross_validate)
class GridSearchCV(_Batched, model_selection.GridSearchCV):
    """scikit-learn's search over a grid, with all candidates and folds trained as one batch.

    Candidates that differ only in `n_estimators` come from one fit. The methods that are not listed
    here, such as `predict`, are scikit-learn's, and call `best_estimator_`.

    Parameters
    ----------
    param_grid : dict, or list of dicts
        The values to try, by the argument's name.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from arrayboost import AdaBoostClassifier
    >>> from arrayboost.model_selection import GridSearchCV
    >>> X, y = load_iris(return_X_y=True)
    >>> grid = {"n_estimators": [1, 20], "algorithm": ["discrete", "logit"]}
    >>> GridSearchCV(AdaBoostClassifier(), grid).fit(X, y).best_params_
    {'algorithm': 'discrete', 'n_estimators': 20}
    """

    def _settings(self) -> list[dict[str, Any]]:
        return list(model_selection.ParameterGrid(self.param_grid))


@shares_docs(cross_validate)
class RandomizedSearchCV(_Batched, model_selection.RandomizedSearchCV):
    """scikit-learn's search over drawn settings, run as a batch as `GridSearchCV` is.

    Parameters
    ----------
    param_distributions : dict, or list of dicts
        A list or a SciPy distribution to draw from, by the argument's name.
    n_iter : int, default=10
        How many candidates to draw.
    random_state : int, RandomState or None, default=None
        The seed of those draws.

    Examples
    --------
    >>> from scipy.stats import loguniform
    >>> from sklearn.datasets import load_iris
    >>> from arrayboost import AdaBoostClassifier
    >>> from arrayboost.model_selection import RandomizedSearchCV
    >>> X, y = load_iris(return_X_y=True)
    >>> rates = {"learning_rate": loguniform(0.05, 1)}
    >>> search = RandomizedSearchCV(AdaBoostClassifier(), rates, random_state=0).fit(X, y)
    >>> len(search.cv_results_["params"])
    10
    """

    def _settings(self) -> list[dict[str, Any]]:
        sampler = model_selection.ParameterSampler
        return list(sampler(self.param_distributions, self.n_iter, random_state=self.random_state))


def _results(settings: list[dict[str, Any]], scores: StudyScores) -> dict[str, Any]:
    """`cv_results_`, with scikit-learn's keys in its order."""
    results: dict[str, Any] = {}
    n_fits = next(iter(scores.test.values())).size
    for name, seconds in ("fit_time", scores.fit_time), ("score_time", scores.score_time):
        results[f"mean_{name}"] = np.full(len(settings), seconds / n_fits)
        results[f"std_{name}"] = np.zeros(len(settings))
    for name in dict.fromkeys(name for setting in settings for name in setting):
        results[f"param_{name}"] = _param_column(name, settings)
    results["params"] = settings
    for metric in scores.test:
        for side, by_metric in ("test", scores.test), ("train", scores.train):
            if metric not in by_metric:
                continue
            key, table = f"{side}_{metric}", np.ascontiguousarray(by_metric[metric].T)
            results.update({f"split{split}_{key}": column for split, column in enumerate(table.T)})
            results[f"mean_{key}"], results[f"std_{key}"] = table.mean(axis=1), table.std(axis=1)
            if not np.isfinite(results[f"mean_{key}"]).all():
                warn(f"One or more of the {side} scores are non-finite: {results[f'mean_{key}']}")
            if side == "test":
                means = np.nan_to_num(table.mean(axis=1), nan=-np.inf)
                results[f"rank_{key}"] = rankdata(-means, method="min").astype(np.int32)
    return results


def _param_column(name: str, settings: list[dict[str, Any]]) -> Any:
    """One parameter's values in `cv_results_`, masked where a candidate does not have it."""
    values = {index: setting[name] for index, setting in enumerate(settings) if name in setting}
    numeric = all(
        isinstance(value, int | float | np.number | np.bool_) for value in values.values()
    )
    dtype = np.array(list(values.values())).dtype if numeric else object
    column: Any = np.ma.array(np.zeros(len(settings), dtype), mask=True)
    for index, value in values.items():
        column.data[index], column.mask[index] = value, False
    return column
