"""Bad input gets an error that names the argument and the cause, and changes nothing."""

import pickle

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

from arrayboost import AdaBoostRegressor, BaggingRegressor, DecisionStump, ObliqueStump
from tests.helpers import bagged, boosted, smooth, tree

X, y = smooth(10)


ONES = np.ones(10)


def with_first(array, value):
    return np.r_[value, array[1:]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, y, with_first(ONES, -1)), "sample_weight contains negative"),
        ((X, y, with_first(ONES, np.nan)), "sample_weight contains NaN"),
        ((X, y, with_first(ONES, np.inf)), "sample_weight contains NaN or infinity"),
        ((X, y, 0 * ONES), "sample_weight is all zero"),
        ((X, y, ONES[:4]), r"10 rows.* sample_weight is \(4,\)"),
        ((X, y, X**2), "sample_weight must have one weight a row"),
        ((X, y, ["heavy"] * 10), "sample_weight must hold numbers"),
        ((X, with_first(y, np.nan)), "y contains NaN"),
        ((X, [None] + ["a"] * 9), "y contains missing"),
        ((X, [np.nan] + ["a"] * 9), "y contains missing"),
        ((X, [1] + ["a"] * 9), "y must be all numbers or all text"),
        ((X, y + 0.5), "y holds fractions"),
        ((X, y[:4]), r"10 rows.* y is \(4,\)"),
        ((X, np.column_stack([y, y])), "fit_many"),
        ((X, None), "y is None"),
        ((X[:0], y[:0]), "X has no rows"),
        ((X[:, :0], y), "X has 0 feature"),
        ((X[:, 0], y), r"X.reshape\(-1, 1\)"),
        ((X[None], y), "X must have 2 dimensions"),
        ((X + 1j, y), "Complex data not supported: X"),
    ],
)
@pytest.mark.parametrize(
    "model",
    [DecisionStump(), boosted(), bagged(DecisionStump())],
    ids=["stump", "boosting", "bagging"],
)
def test_bad_data(backend, model, arguments, message):
    before = pickle.dumps(model.fit(X[:, :2], y))
    with pytest.raises(ValueError, match=message):
        model.fit(backend(arguments[0]), *arguments[1:])
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    "rows", [[[1, 2], [3]], [["a", {}], ["c", "d"]], "data.csv", {"a": [1, 2]}, None]
)
def test_x_that_is_no_table_of_numbers(rows):
    with pytest.raises((TypeError, ValueError), match=r"^X "):
        boosted().fit(rows, [0, 1])


def test_a_regressor_refuses_text():
    with pytest.raises(ValueError, match="y must hold numbers"):
        BaggingRegressor().fit(X, ["a"] * 10)


@pytest.mark.parametrize(
    "method", ["predict", "predict_proba", "decision_function", "staged_predict", "contributions"]
)
def test_wrong_width_or_not_fitted(backend, method):
    with pytest.raises(NotFittedError):
        getattr(boosted(), method)(X)
    with pytest.raises(ValueError, match="X has 3 features, but AdaBoostClassifier is expecting 4"):
        getattr(boosted().fit(X, y), method)(backend(X[:, :3]))


def test_scoring_against_labels_of_another_type():
    with pytest.raises(ValueError, match="y holds labels such as"):
        boosted().fit(X, y).score(X, ["a"] * 10)


@pytest.mark.parametrize(
    ("model", "name", "values"),
    [
        (boosted(), "n_estimators", [0, 2.5, True, "5", 10**7]),
        (boosted(), "learning_rate", [0, -1, np.nan, np.inf, "1", 1e7]),
        (boosted(), "algorithm", ["SAMME.R", None]),
        (boosted(), "class_weight", ["even", {0: -1}, {0: np.nan}, {"7": 1}, {0: 0, 1: 0}, [1, 2]]),
        (boosted(), "n_iter_no_change", [0, 1.5]),
        (boosted(n_iter_no_change=2), "validation_fraction", [0, 1, None, 0.001]),
        (boosted(), "scoring", ["best", 3]),
        (boosted(), "n_jobs", [0, 1.5]),
        (boosted(), "random_state", [-1, 2**63, "seed", 0.5]),
        (boosted(), "verbose", [-1, "yes"]),
        (boosted(), "warm_start", ["no"]),
        (boosted(), "estimator", ["stump", DecisionStump]),
        (AdaBoostRegressor(), "loss", ["huber"]),
        (bagged(), "max_samples", [0, 1.5, -0.1, "all"]),
        (bagged(bootstrap=False), "max_samples", [11]),
        (bagged(), "max_features", [0, 5, 1.5, None]),
        (bagged(), "voting", ["mean"]),
        (bagged(bootstrap=False), "oob_score", [True]),
        (DecisionStump(), "criterion", ["entropy"]),
        (DecisionStump(), "max_features", [0, 1.5, "auto"]),
        (DecisionStump(), "max_bins", [1, 2.0]),
        (ObliqueStump(), "n_directions", [0]),
        (tree(), "max_depth", [0, 1.0]),
        (tree(), "min_samples_split", [1, 0.0]),
        (tree(), "min_samples_leaf", [0]),
        (tree(n_directions=2), "max_features", [1]),
    ],
)
def test_bad_arguments(model, name, values):
    for value in values:
        with pytest.raises((TypeError, ValueError), match=name):
            model.set_params(**{name: value}).fit(X, y)
        assert not model.__sklearn_is_fitted__()


@pytest.mark.parametrize(
    ("patience", "arguments", "message"),
    [
        (2, {"X_val": X}, "together"),
        (None, {"X_val": X, "y_val": y}, "n_iter_no_change"),
        (2, {"X_val": X[:, :2], "y_val": y}, "X_val has 2 features"),
        (2, {"X_val": X, "y_val": y[:3]}, "y_val"),
    ],
)
def test_bad_validation_data(patience, arguments, message):
    with pytest.raises(ValueError, match=message):
        boosted(n_iter_no_change=patience).fit(X, y, **arguments)
