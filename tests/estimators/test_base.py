from contextlib import suppress
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB

from arrayboost import AdaBoostRegressor, BaggingRegressor, DecisionStump, DecisionTreeRegressor
from arrayboost._runtime.backends import backend_of
from tests.helpers import ENSEMBLES, bagged, boosted, smooth, tree


def test_nothing_to_learn(backend):
    X, y = backend.column([0, 0, 1, 1]), [0.0, 1, 0, 1]
    with pytest.warns(UserWarning, match="better than chance"):
        booster = AdaBoostRegressor().fit(X, y)
    for model in (
        booster,
        DecisionTreeRegressor().fit(X, y),
        BaggingRegressor(bootstrap=False).fit(X, y),
    ):
        assert_array_equal(model.feature_importances_, [0])
        assert_array_equal(backend.read(model.predict(X)), 0.5)


METHODS = (
    *("predict", "predict_proba", "predict_log_proba", "decision_function"),
    *("staged_predict", "staged_predict_proba", "staged_decision_function"),
    *("encode", "apply"),
)
MODELS = ENSEMBLES | {
    "stump": (DecisionStump(), 2),
    "tree": (tree(), 3),
    "regression tree": (DecisionTreeRegressor(max_depth=2), 0),
    "outside boosted": (boosted(GaussianNB(), 2, algorithm="real"), 3),
    "outside bagged": (bagged(RidgeClassifier(), 2), 3),
    "outside bagged, two classes": (bagged(RidgeClassifier(), 2), 2),
    "outside means": (BaggingRegressor(Ridge(), 2, random_state=0), 0),
}


@cache
def fitted(name):
    model, n_classes = MODELS[name]
    return clone(model).fit(*smooth(60, 6, n_classes))


def results_of(model, X):
    """All the arrays that the model can give for these rows, with a row axis first."""
    found = []
    for method in (x for x in METHODS if hasattr(model, x)):
        result = getattr(model, method)(X)
        found += list(result) if method.startswith("staged") else [result]
    if isinstance(model, BaggingRegressor):
        found += model.predict(X, return_std=True)
    with suppress(TypeError, ValueError):  # not every model can be explained, for any rows
        found += [model.contributions(X).values, model.reasons(X)]
        found += [model.scorecard().total(X)]
    return found + ([model.decision_path(X)] if hasattr(model, "decision_path") else [])


def assert_empty_alike(model, none, some):
    for empty, usual in zip(results_of(model, none), results_of(model, some), strict=True):
        assert (type(empty), backend_of(empty)) == (type(usual), backend_of(usual))
        assert (tuple(empty.shape), empty.dtype) == ((0, *usual.shape[1:]), usual.dtype)


@pytest.mark.parametrize("name", MODELS)
def test_no_rows_give_empty_results(backend, name):
    X = smooth(1, 6)[0]
    assert_empty_alike(fitted(name), backend(X[:0]), backend(X))


@pytest.mark.parametrize("name", ["discrete", "oblique", "r2", "tree", "outside bagged"])
def test_no_sparse_rows_give_empty_results(name):
    X = scipy.sparse.csr_array(smooth(1, 6)[0])
    assert_empty_alike(fitted(name), X[:0], X)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_a_frame_of_no_rows_gives_empty_results(kind):
    X, y = smooth()
    few = np.where(X[:, 3] ** 2 > 1, "far", "near")
    days = np.datetime64("2020-01-01") + (10 * X[:, 1]).astype("timedelta64[D]")
    frame = kind({"x": X[:, 0], "few": few, "day": days})
    for model in boosted(), tree():
        assert_empty_alike(model.fit(frame, np.array(["no", "yes"])[y]), frame[:0], frame[:1])


def test_no_rows_have_no_score_and_are_still_checked(backend):
    model, X = fitted("discrete"), np.zeros((0, 6))
    for score in model.score, model.staged_score:
        with pytest.raises(ValueError, match="X has no rows to score"):
            score(backend(X), [])
    with pytest.raises(ValueError, match="X has 5 features"):
        model.predict(backend(X[:, :5]))
