"""Cross-validated scores, and the permutation test."""

import copy
from typing import Any

import numpy as np
from sklearn import model_selection
from sklearn.base import is_classifier
from sklearn.utils import check_random_state

from .._data.parameters import check_integer
from .._runtime.backends import to_host, where_x_lives
from .._types import Floats, Ints
from .splits import host_params
from .study import Study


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
    """`sklearn.model_selection.cross_val_score`, with the folds trained as one batch."""
    y, groups, params = to_host(y), to_host(groups), host_params(params)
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
    """`sklearn.model_selection.permutation_test_score`, with all its fits trained as batches."""
    y, groups, params = to_host(y), to_host(groups), host_params(params)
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
