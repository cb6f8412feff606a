"""Cross-validation that gives out more than scores: each fold's model, or its predictions."""

import copy
from typing import Any

import numpy as np
from sklearn import model_selection
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from .._batch.multioutput import MultiOutput
from .._data.indexes import warn_of_other_order
from .._data.targets import by_output
from .._docstrings import shares_docs
from .._runtime.backends import backend_of, to_host
from .._runtime.public_calls import answers_where_x_lives, where_x_lives
from .._scoring.scorers import ANSWERING, rows_at
from .fallback import announce
from .pipelines import as_taken_by
from .splits import CandidateError, Trial, host_params, metrics_of
from .study import Study


@where_x_lives
def cross_validate(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    return_train_score: bool = False,
    return_estimator: bool = False,
    return_indices: bool = False,
    error_score: float | str = np.nan,
) -> dict[str, Any]:
    """Fit and score an estimator on each fold, with the folds trained as one batch.

    The result is scikit-learn's dict of arrays. Its times are the batch's, shared out evenly. What
    a batch cannot reproduce is left to scikit-learn's own function.

    Parameters
    ----------
    estimator : estimator
        What to fit. It is left as it is.
    X : array or data frame of shape (n_samples, n_features)
        The rows, which may be on a GPU.
    y : array-like, default=None
        The labels or numbers to predict.
    groups : array-like of shape (n_samples,), default=None
        Each row's group, for a splitter such as `GroupKFold`.
    scoring : str, callable, list, tuple, dict or None, default=None
        One scikit-learn scorer or several. None is the estimator's `score`.
    cv : int, splitter, iterable of splits or None, default=None
        How to split the rows. A number is that many folds, stratified for a classifier. None is 5.
    n_jobs : int or None, default=None
        The number of CPU threads, in place of the estimator's own. Where the work is left to
        scikit-learn, it is that library's number of jobs.
    verbose : int, default=0
        1 shows a progress bar, or says why the work is left to scikit-learn.
    params : dict or None, default=None
        Arguments for `fit`. A batch takes only `sample_weight`.
    pre_dispatch : int or str, default="2*n_jobs"
        How many jobs to start ahead, where the work is left to scikit-learn.
    return_train_score : bool, default=False
        Whether to score the training rows too.
    return_estimator : bool, default=False
        Whether to return each fold's fitted estimator.
    return_indices : bool, default=False
        Whether to return each fold's training and test rows.
    error_score : float or "raise", default=nan
        The score of a fit that fails, or "raise" to raise its error.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from arrayboost import AdaBoostClassifier
    >>> from arrayboost.model_selection import cross_validate
    >>> X, y = load_iris(return_X_y=True)
    >>> found = cross_validate(AdaBoostClassifier(), X, y, cv=3, scoring=["accuracy", "f1_macro"])
    >>> found["test_f1_macro"].round(2)
    array([0.98, 0.94, 0.98])
    """
    y, groups, params = to_host(y), to_host(groups), host_params(params)
    warn_of_other_order(X, y=y, groups=groups, **params)
    cv = model_selection.check_cv(cv, y, classifier=is_classifier(estimator))
    unused_cv, metrics, models = copy.deepcopy(cv), metrics_of(estimator, scoring), []

    def keep(trial: Trial, model: Any) -> None:
        last, given = (x.steps[-1][1] if isinstance(x, Pipeline) else x for x in (model, estimator))
        if hasattr(last, "n_jobs"):
            last.set_params(n_jobs=given.n_jobs)
        models.append(model)

    visit = keep if return_estimator else None
    found = Study(
        [estimator],
        X,
        y,
        groups,
        cv,
        metrics,
        params,
        n_jobs,
        verbose,
        scores_training=return_train_score,
        visit=visit,
        gives_models_out=return_estimator,
    ).run()
    if found is None:
        theirs: dict[str, Any] = model_selection.cross_validate(
            estimator,
            to_host(X),
            y,
            groups=groups,
            scoring=scoring,
            cv=unused_cv,
            n_jobs=n_jobs,
            verbose=verbose,
            params=params,
            pre_dispatch=pre_dispatch,
            return_train_score=return_train_score,
            return_estimator=return_estimator,
            return_indices=return_indices,
            error_score=error_score,
        )
        return theirs

    n_folds = len(found.trials)
    results: dict[str, Any] = {
        x: np.full(n_folds, getattr(found, x) / n_folds) for x in ("fit_time", "score_time")
    }
    if return_estimator:
        results["estimator"] = models
    if return_indices:
        results["indices"] = {
            side: tuple(getattr(x, side) for x in found.trials) for side in ("train", "test")
        }
    for name, scores in found.test.items():
        results[f"test_{name}"] = scores[:, 0]
        if return_train_score:
            results[f"train_{name}"] = found.train[name][:, 0]
    return results


@shares_docs(cross_validate)
@answers_where_x_lives
def cross_val_predict(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    method: str = "predict",
) -> Any:
    """Predict each row from the fold that holds it out, with the folds trained as one batch.

    Numbers come back where X lives.

    Parameters
    ----------
    method : str, default="predict"
        The estimator's method to call, such as "predict_proba".

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from arrayboost import AdaBoostClassifier
    >>> from arrayboost.model_selection import cross_val_predict
    >>> X, y = load_iris(return_X_y=True)
    >>> cross_val_predict(AdaBoostClassifier(), X, y, method="predict_proba").shape
    (150, 3)
    """
    y, groups, params = to_host(y), to_host(groups), host_params(params)
    warn_of_other_order(X, y=y, groups=groups, **params)
    cv = model_selection.check_cv(cv, y, classifier=is_classifier(estimator))
    unused_cv, parts = copy.deepcopy(cv), []
    # For these, scikit-learn numbers the labels first, and pads a fold that lacks one.
    numbers, has_outputs = None, isinstance(estimator, MultiOutput)
    if method in ANSWERING[1:] and y is not None:
        columns = by_output(y) if has_outputs else [y]
        numbers = np.column_stack([np.unique(x, return_inverse=True)[1] for x in columns])

    rows = as_taken_by(estimator, X)

    def predict(trial: Trial, model: Any) -> None:
        if numbers is not None:
            classes = model.classes_ if has_outputs else [model.classes_]
            if (list(map(len, classes)) <= numbers.max(axis=0)).any():
                raise CandidateError("a fold lacks a class")
        parts.append(getattr(model, method)(rows_at(rows, trial.test)))

    found = None
    if method not in ANSWERING or not hasattr(estimator, method):
        announce(f"a batch has no method {method!r}", verbose)
    else:
        study = Study(
            [estimator],
            X,
            y,
            groups,
            cv,
            {},
            params,
            n_jobs,
            verbose,
            visit=predict,
            fitted_to=numbers if has_outputs or numbers is None else numbers[:, 0],
        )
        found = study.run()
    if found is None:
        theirs = model_selection.cross_val_predict(
            estimator,
            to_host(X),
            y,
            groups=groups,
            cv=unused_cv,
            n_jobs=n_jobs,
            verbose=verbose,
            params=params,
            pre_dispatch=pre_dispatch,
            method=method,
        )
        return _beside(X, theirs)

    tested = np.concatenate([trial.test for trial in found.trials])
    if not np.array_equal(np.sort(tested), found.trials[0].order):
        raise ValueError(
            "cross_val_predict only works for partitions: each row must be tested once."
        )

    def in_order(by_fold: Any) -> Any:
        return rows_at(backend_of(by_fold[0]).xp.concat(by_fold), np.argsort(tested))

    is_by_output = isinstance(parts[0], list)
    return (
        list(map(in_order, zip(*parts, strict=True)))
        if is_by_output
        else _beside(X, in_order(parts))
    )


def _beside(X: Any, answers: Any) -> Any:
    """Answers that are numbers on the host go to where X lives."""
    is_numbers = isinstance(answers, np.ndarray) and answers.dtype.kind in "biuf"
    return backend_of(X).send(answers) if is_numbers else answers
