"""Cross-validation and the permutation test."""

import copy
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn import model_selection
from sklearn.base import is_classifier
from sklearn.utils import check_random_state

from .._batch.variants import can_batch
from .._data.parameters import check_integer
from .._data.targets import one_target
from .._runtime.backends import to_host, where_x_lives
from .._types import Floats, Ints
from .trials import (
    NotBatchableError,
    Study,
    Trial,
    errors_left_to_sklearn,
    host_params,
    n_rows_of,
    scorer_for,
    splits_of,
)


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
    if can_batch(estimator):
        with suppress(NotBatchableError), errors_left_to_sklearn():
            target = one_target(y, n_rows_of(X), is_classifier(estimator))
            trials = [Trial(0, *split) for split in splits_of(copy.deepcopy(cv), X, target, groups)]
            scorers = {"score": scorer_for(estimator, scoring)}
            study = Study(
                [estimator],
                X,
                target[None],
                trials,
                scorers,
                params,
                n_jobs=n_jobs,
                verbose=verbose,
            )
            return study.run().test["score"][:, 0]
    scores: Floats = model_selection.cross_val_score(
        estimator,
        to_host(X),
        y,
        groups=groups,
        scoring=scoring,
        cv=cv,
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
    if can_batch(estimator):
        with suppress(NotBatchableError), errors_left_to_sklearn():
            check_integer("n_permutations", n_permutations, 1)
            target = one_target(y, n_rows_of(X), is_classifier(estimator))
            generator, splitter = check_random_state(copy.deepcopy(random_state)), copy.deepcopy(cv)
            orders = (_shuffled(len(target), groups, generator) for _ in range(n_permutations))
            targets = np.stack([target, *(target[order] for order in orders)])
            splits = [splits_of(splitter, X, version, groups) for version in targets]
            trials = [Trial(index, *split) for index, some in enumerate(splits) for split in some]
            scorers = {"score": scorer_for(estimator, scoring)}
            study = Study(
                [estimator], X, targets, trials, scorers, params, n_jobs=n_jobs, verbose=verbose
            )
            means = study.run().test["score"].reshape(len(targets), -1).mean(axis=1)
            return means[0], means[1:], (np.sum(means[1:] >= means[0]) + 1.0) / len(means)
    result: tuple[float, Floats, float] = model_selection.permutation_test_score(
        estimator,
        to_host(X),
        y,
        groups=groups,
        cv=cv,
        n_permutations=n_permutations,
        n_jobs=n_jobs,
        random_state=random_state,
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
