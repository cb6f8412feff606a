"""Extreme targets, sure models, perfect learners and flat scores."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import tree as their_trees
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.metrics import log_loss, mean_squared_error, roc_auc_score
from sklearn.model_selection import cross_val_score, train_test_split

import arrayboost as ab

from .helpers import assert_identical, boosted, plain, smooth, tree


@pytest.mark.parametrize(("huge", "unit"), [(1e37, 1.0), (-1.7e308, 1e-200)])
def test_one_huge_target_leaves_the_other_predictions_alone(backend, huge, unit):
    x = np.arange(100.0)
    y = np.r_[huge, x[1:] * unit]
    model = ab.BaggingRegressor(oob_score=True, n_estimators=30, random_state=0)
    found = backend.read(model.fit(backend.column(x), y).predict(backend.column([30, 60, 90])))
    members = [member.predict([[30], [60], [90]]) for member in model.estimators_]
    assert_allclose(found, np.mean(members, axis=0), rtol=1e-14)
    assert_allclose(found / unit, [30, 60, 90], atol=1)
    assert_allclose(model.oob_prediction_[30:] / unit, x[30:], atol=3)
    batch = ab.fit_many(model, x[:, None], [x, y])
    assert_array_equal(batch.predict(x[:, None]), [one.predict(x[:, None]) for one in batch])


def test_saturated_probabilities_keep_their_order(backend):
    X, X_new, y, y_new = train_test_split(
        *load_breast_cancer(return_X_y=True), test_size=0.4, random_state=0
    )
    model = boosted(tree(), 200).fit(X, y)
    score, chance = (
        model.decision_function(X_new),
        backend.read(model.predict_proba(backend(X_new))),
    )
    assert (np.abs(score) > 40).mean() > 0.5
    assert roc_auc_score(y_new, chance[:, 1]) == roc_auc_score(y_new, score)
    assert_array_equal(chance, model.predict_proba(X_new))
    assert_allclose(chance[:, 1], 0.5 + 0.5 * np.tanh(score / 2), rtol=0, atol=1e-6)


@pytest.mark.parametrize("algorithm", ["discrete", "real"])
def test_no_probability_of_many_classes_is_0_or_1(algorithm):
    X, y = smooth(n_classes=3)
    chance = boosted(tree(4), 100, algorithm=algorithm).fit(X, y).predict_proba(X)
    assert 0 < chance.min() < 1e-7
    assert chance.max() < 1


@pytest.mark.filterwarnings("ignore:scikit-learn's DecisionTree")
@pytest.mark.parametrize("kind", [ab.DecisionTreeRegressor, their_trees.DecisionTreeRegressor])
def test_a_tree_that_would_be_perfect_at_once_is_resampled(kind):
    X, y = load_diabetes(return_X_y=True)
    model = ab.AdaBoostRegressor(kind(), random_state=0)
    assert cross_val_score(model, X, y).mean() >= 0.33
    assert len(model.set_params(resample=False).fit(X, y)) == 1


def test_resampling_gives_one_model_everywhere(backend):
    X, y = plain(classifies=False)
    model = ab.AdaBoostRegressor(ab.DecisionTreeRegressor(), n_estimators=3, random_state=0)
    expected = clone(model).fit(X[:60], y[:60])
    assert_identical(model.fit(backend(X), y, np.arange(200) < 60), expected)
    assert [25 < x.tree_.n_node_samples[0] < 50 for x in model] == [True] * 3


def test_a_resampled_learners_error_is_that_of_every_row():
    X, y = plain()
    model = boosted(resample=True).fit(X, y)
    assert model.estimator_errors_[0] == pytest.approx(np.mean(model[0].predict(X) != y))
    assert model[0].threshold_ != boosted().fit(X, y)[0].threshold_


def rare(n_rows, seed):
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(n_rows, 4))
    risk = X.sum(axis=1) + generator.normal(size=n_rows)
    return X, risk > np.quantile(risk, 0.98)


def test_stopping_on_the_loss_sees_what_accuracy_cannot(backend):
    (X, y), (X_new, y_new) = rare(2000, 0), rare(3000, 1)
    model = boosted(None, 100, algorithm="gentle", learning_rate=0.1, n_iter_no_change=10)
    with pytest.warns(UserWarning, match='never changed. Try scoring="loss"'):
        assert len(model.fit(backend(X), y)) == 1
    with warnings.catch_warnings(action="error"):
        model.set_params(scoring="loss").fit(backend(X), y, X_val=backend(X_new), y_val=y_new)
    assert roc_auc_score(y_new, model.decision_function(X_new)) > 0.93
    assert model.validation_score_.max() == pytest.approx(
        -log_loss(y_new, model.predict_proba(X_new))
    )


def test_stopping_with_one_class_predicted_warns():
    (X, y), (X_new, _) = rare(2000, 0), rare(3000, 1)
    model = boosted(None, 100, algorithm="gentle", n_iter_no_change=30)
    with pytest.warns(UserWarning, match="predicts one class"):
        model.fit(X, y, X_val=X_new, y_val=np.arange(3000) % 50 == 0)


def test_a_regressor_stops_on_the_squared_error():
    X, y = plain(classifies=False)
    model = ab.AdaBoostRegressor(n_estimators=9, n_iter_no_change=3, scoring="loss")
    model.fit(X[:150], y[:150], X_val=X[150:], y_val=y[150:])
    missed = mean_squared_error(y[150:], model.predict(X[150:]))
    assert model.validation_score_.max() == pytest.approx(-missed)


@pytest.mark.parametrize(
    "model",
    [
        boosted(class_weight="balanced"),
        boosted(tree(class_weight="balanced"), algorithm="real", n_iter_no_change=5),
        ab.RandomForestClassifier(30, class_weight="balanced", max_depth=2, random_state=0),
    ],
)
def test_the_callers_error_state_changes_nothing(backend, model, tmp_path):
    (X, y), weights = plain(), np.logspace(-200, 200, 200)
    expected = clone(model).fit(X, y, weights)
    with np.errstate(all="raise"):
        model = clone(model).fit(backend(X), y, weights)
        model.save(tmp_path / "model")
        assert_identical(ab.load(tmp_path / "model"), expected)
        assert model.score(backend(X), y, weights) == expected.score(X, y, weights)
        assert_array_equal(model.feature_importances_, expected.feature_importances_)
        assert model.contributions(X).values.shape[:2] == X.shape
        assert np.geterr()["under"] == "raise"
