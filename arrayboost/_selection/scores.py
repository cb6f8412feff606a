"""Cross-validated scores, and the permutation test."""

import copy
from typing import Any

import numpy as np
from sklearn import model_selection
from sklearn.base import is_classifier
from sklearn.utils import check_random_state

from .._data.indexes import warn_of_other_order
from .._data.parameters import check_integer
from .._docstrings import shares_docs
from .._runtime.backends import to_host
from .._runtime.public_calls import where_x_lives
from .._types import Floats, Ints
from .cross_validation import cross_validate
from .splits import host_params
from .study import Study


@shares_docs(cross_validate)
@where_x_lives
def cross_val_score(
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
    error_score: float | str = np.nan,
) -> Floats:
    """Return an estimator's score on each fold, with the folds trained as one batch.

    Parameters
    ----------
    scoring : str, callable or None, default=None
        A scikit-learn scorer or its name. None is the estimator's `score`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from arrayboost import AdaBoostClassifier
    >>> from arrayboost.model_selection import cross_val_score
    >>> X, y = load_iris(return_X_y=True)
    >>> cross_val_score(AdaBoostClassifier(), X, y, cv=3).round(2)
    array([0.98, 0.94, 0.98])
    """
    y, groups, params = to_host(y), to_host(groups), host_params(params)
    warn_of_other_order(X, y=y, groups=groups, **params)
    cv = model_selection.check_cv(cv, y, classifier=is_classifier(estimator))
    unused_cv = copy.deepcopy(cv)
    study = Study([estimator], X, y, groups, cv, {"score": scoring}, params, n_jobs, verbose)
    if found := study.run():
        return found.test["score"][:, 0]
    scores: Floats = model_selection.cross_val_score(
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
        error_score=error_score,
    )
    return scores


@shares_docs(cross_val_score)
@where_x_lives
def permutation_test_score(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    cv: Any = None,
    n_permutations: int = 100,
    n_jobs: int | None = None,
    random_state: Any = 0,
    verbose: int = 0,
    scoring: Any = None,
    params: dict[str, Any] | None = None,
) -> tuple[float, Floats, float]:
    """Compare a cross-validated score with those on shuffled targets, all trained as batches.

    It returns the score, an array of the shuffled targets' scores, and the p-value.

    Parameters
    ----------
    y : array-like
        The labels or numbers to predict.
    groups : array-like of shape (n_samples,), default=None
        Each row's group. The target is shuffled within groups, and the splitter gets them too.
    n_permutations : int, default=100
        How many times to shuffle the target.
    random_state : int, RandomState or None, default=0
        The seed of the shuffles.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from arrayboost import AdaBoostClassifier
    >>> from arrayboost.model_selection import permutation_test_score
    >>> X, y = load_iris(return_X_y=True)
    >>> score, shuffled, p = permutation_test_score(AdaBoostClassifier(), X, y, n_permutations=19)
    >>> float(p)
    0.05
    """
    y, groups, params = to_host(y), to_host(groups), host_params(params)
    warn_of_other_order(X, y=y, groups=groups, **params)
    cv = model_selection.check_cv(cv, y, classifier=is_classifier(estimator))
    check_integer("n_permutations", n_permutations, 1)

    unused_cv, unused_state = copy.deepcopy((cv, random_state))

    def shuffles(n_rows: int) -> list[Ints]:
        generator = check_random_state(random_state)
        return [_shuffled(n_rows, groups, generator) for _ in range(n_permutations)]

    metrics = {"score": scoring}
    study = Study(
        [estimator], X, y, groups, cv, metrics, params, n_jobs, verbose, shuffles=shuffles
    )
    if found := study.run():
        means = found.test["score"].reshape(n_permutations + 1, -1).mean(axis=1)
        return means[0], means[1:], (np.sum(means[1:] >= means[0]) + 1.0) / len(means)
    result: tuple[float, Floats, float] = model_selection.permutation_test_score(
        estimator,
        to_host(X),
        y,
        groups=groups,
        cv=unused_cv,
        n_permutations=n_permutations,
        n_jobs=n_jobs,
        random_state=unused_state,
        verbose=verbose,
        scoring=scoring,
        params=params,
    )
    return result


def _shuffled(n_rows: int, groups: Any, generator: np.random.RandomState) -> Ints:
    """The order that scikit-learn draws from this generator, within each of any groups."""
    order = np.arange(n_rows)
    group = (
        np.zeros(n_rows, np.int64) if groups is None else np.unique(groups, return_inverse=True)[1]
    )
    for rows in np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1]):
        order[rows] = generator.permutation(rows)
    return order
