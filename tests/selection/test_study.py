"""Model selection against scikit-learn's own, on studies drawn from a seed."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from sklearn import metrics
from sklearn import model_selection as theirs
from sklearn.base import is_classifier

import arrayboost as ab
from arrayboost import model_selection as ours
from tests.helpers import bagged, boosted, smooth, tree, uneven_weights

N_ROWS = 60


def reads_the_index(model, X, y):
    return float(np.mean(y.index)) + model.score(X, y)


def reads_the_model(model, X, y):
    return len(model) + getattr(model, "oob_score_", 0) + len(getattr(model, "stop_reason_", ""))


def raises_for_some(model, X, y):
    return 1 / (model.n_estimators - 2)


def gives_two(model, X, y):
    return {"a": model.score(X, y), "b": np.float32(len(y))}


def gives_nan(model, X, y):
    return np.nan if model.n_estimators == 2 else 1.0


OWN_SCORERS = [None, reads_the_index, reads_the_model, raises_for_some, gives_two, gives_nan]
SCORERS = {
    True: [
        "accuracy",
        "neg_log_loss",
        "f1_macro",
        "roc_auc",
        "roc_auc_ovr",
        ["accuracy", "f1_micro"],
    ],
    False: ["r2", "neg_mean_squared_error", metrics.make_scorer(metrics.max_error)],
}


MODELS = [
    (boosted(None, 3), {"learning_rate": [0.5, -1, 1]}),
    (
        boosted(None, 4, algorithm="gentle", n_iter_no_change=1),
        {"class_weight": [None, "balanced"]},
    ),
    (boosted(tree(6), 3), {"resample": [False, True]}),
    (bagged(tree(2), 3, oob_score=True), {"max_features": [2, 99]}),
    (ab.RandomForestRegressor(2, max_depth=2, random_state=0), {"max_samples": [0.5, 30]}),
    (ab.AdaBoostRegressor(n_estimators=2, random_state=0), {"loss": ["linear", "square"]}),
]


SPLITTERS = [
    lambda: 3,
    lambda: theirs.KFold(3, shuffle=True, random_state=np.random.RandomState(0)),
    lambda: theirs.ShuffleSplit(2, random_state=0),
    lambda: theirs.GroupKFold(2),
    lambda: theirs.TimeSeriesSplit(3),
    lambda: theirs.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
    lambda: theirs.PredefinedSplit(np.arange(N_ROWS) % 3 - 1),
    lambda: iter([(np.arange(40), np.arange(59, 39, -1)), (np.arange(1, 60), np.arange(1))]),
]


TABLES = [
    np.asarray,
    scipy.sparse.coo_array,
    pl.DataFrame,
    lambda X: pd.DataFrame(X, columns=list("abcd")).assign(d=np.where(X[:, 3] > 0, "up", "down")),
]


def studies(seed):
    """Name: what runs it, given either module."""
    generator = np.random.default_rng(seed)

    def pick(options):
        return options[generator.integers(len(options))]

    (model, grid), splitter = pick(MODELS), pick(SPLITTERS)
    X, y = smooth(N_ROWS, n_classes=pick([2, 3]) * is_classifier(model), seed=seed)
    y = np.array(["x", "y", "z"])[y] if is_classifier(model) and pick([0, 1]) else y
    X, y = pick(TABLES)(X), pd.Series(y, index=np.arange(N_ROWS)[::-1] * 3)
    scoring = pick(pick([OWN_SCORERS, SCORERS[is_classifier(model)]]))
    params = pick([{}, {"sample_weight": uneven_weights(N_ROWS, seed) + pick([0, 1])}])
    shared = {
        "groups": np.arange(N_ROWS) % 5 if isinstance(splitter(), theirs.GroupKFold) else None
    }
    failing = {"scoring": scoring, "error_score": pick([np.nan, np.nan, -1, "raise"])}
    grid, refit = grid | {"n_estimators": [2, 5]}, pick([True, False])

    def search(kind, **options):
        found = kind(
            model, grid, cv=splitter(), refit=refit, return_train_score=True, **options, **failing
        )
        results = found.fit(X, y, **shared, **params).cv_results_
        scores = {name: x for name, x in results.items() if name.startswith(("split", "mean_t"))}
        return scores | {"best": getattr(found, "best_score_", 0)}

    method = pick(["predict", "predict_proba", "decision_function", "predict_log_proba"])
    returns = {
        f"return_{name}": pick([True, False]) for name in ("train_score", "estimator", "indices")
    }

    def validate(module):
        found = module.cross_validate(
            model, X, y, cv=splitter(), params=params, **shared, **failing, **returns
        )
        if "estimator" in found:
            found["estimator"] = tuple((repr(x), x.predict(X)) for x in found["estimator"])
        return {name: len(x) if name.endswith("_time") else x for name, x in found.items()}

    def twice(function, **options):
        cv = splitter()  # a generator in it must move on as it does for scikit-learn
        first = function(model, X, y, cv=cv, params=params, **shared, **options)
        if hasattr(cv, "random_state"):
            return first, function(model, X, y, cv=cv, params=params, **shared, **options)
        return first

    return {
        "grid": lambda x: search(x.GridSearchCV),
        "random": lambda x: search(x.RandomizedSearchCV, n_iter=3, random_state=seed),
        "validate": validate,
        "predict": lambda x: twice(x.cross_val_predict, method=method),
        "score": lambda x: twice(x.cross_val_score, **failing),
        "permutation": lambda x: twice(x.permutation_test_score, scoring=scoring, n_permutations=1),
    }


def outcome(study, module):
    with warnings.catch_warnings(action="ignore"):
        try:
            return study(module)
        except Exception as error:
            return type(error)


def assert_same(found, expected):
    if isinstance(expected, type):
        assert found is expected
    elif isinstance(expected, dict):
        assert list(found) == list(expected)
        assert_same(tuple(found.values()), tuple(expected.values()))
    elif isinstance(expected, tuple):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    elif np.asarray(expected).dtype.kind == "f":
        np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-14)
    else:
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize("name", studies(0))
def test_a_study_gives_what_scikit_learn_gives(name, seed):
    study = studies(seed)[name]
    assert_same(outcome(study, ours), outcome(study, theirs))


@pytest.mark.filterwarnings("ignore:.*never out of bag")
@pytest.mark.parametrize("scorer", [reads_the_index, reads_the_model, raises_for_some])
def test_a_scorer_sees_what_it_would_in_scikit_learn(backend, scorer):
    (X, y), model = smooth(N_ROWS), bagged(tree(1), oob_score=True)

    def search(module, X):
        found = module.GridSearchCV(model, {"n_estimators": [2, 5, 20]}, scoring=scorer, cv=2)
        return found.fit(X, pd.Series(y, range(100, 160))).cv_results_["mean_test_score"]

    expected = outcome(lambda module: search(module, X), theirs)
    assert len(set(expected)) > 1
    assert_same(outcome(lambda module: search(module, backend(X)), ours), expected)
