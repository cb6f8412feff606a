"""Life inside scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import arrayboost as ab
from tests.conftest import ABSENT, available
from tests.helpers import XOR, assert_identical, bagged, boosted, smooth, tree

ESTIMATORS = [
    ab.DecisionStump(),
    ab.ObliqueStump(),
    ab.DecisionTreeClassifier(),
    ab.DecisionTreeRegressor(),
    ab.AdaBoostClassifier(n_estimators=20),
    ab.AdaBoostClassifier(n_estimators=10, algorithm="gentle"),
    ab.AdaBoostClassifier(n_estimators=10, algorithm="logit"),
    ab.AdaBoostRegressor(n_estimators=10),
    ab.AdaBoostRegressor(algorithm="least_squares"),
    ab.AdaBoostRegressor(n_estimators=20, algorithm="least_squares", learning_rate=1.0),
    ab.BaggingClassifier(n_estimators=5),
    ab.BaggingRegressor(n_estimators=5),
    ab.RandomForestClassifier(5),
    ab.RandomForestRegressor(5),
]


def expected_failures(estimator):
    failures = {"check_array_api_same_namespace": "a fitted model predicts on any back end"}
    is_logit = getattr(estimator, "algorithm", "") == "logit"
    finds_rate = (
        getattr(estimator, "algorithm", "") == "least_squares" and estimator.learning_rate == "auto"
    )
    if hasattr(estimator, "bootstrap") or is_logit or finds_rate:
        reason = "bags, smoothing and the automatic rate go by the rows, so a weight is not a count"
        for data in ("dense", "sparse"):
            failures[f"check_sample_weight_equivalence_on_{data}_data"] = reason
    if getattr(estimator, "algorithm", "") == "discrete":
        reason = "boosting raises the weights of the rows that class_weight made light"
        failures["check_class_weight_classifiers"] = reason
    return failures


@pytest.mark.filterwarnings("ignore:No learner did better than chance")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_estimator_checks(estimator, check, monkeypatch):
    devices = [getattr(x, "device", x) for x in check.keywords.values()]  # in a record since 1.10
    if "cuda" in devices and "cuda" not in available():
        pytest.skip(ABSENT["cuda"])
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or the array API checks skip
    try:
        check(estimator)
    except AssertionError as error:
        if "'classes_' attribute is in wrong namespace" in str(error):
            pytest.xfail("fitted attributes are NumPy's, as scikit-learn allows from 1.9")
        raise


def test_in_a_pipeline_and_a_grid_search():
    X, y = smooth()
    pipeline = make_pipeline(StandardScaler(), boosted(tree()))
    search = GridSearchCV(pipeline, {"adaboostclassifier__estimator__max_depth": [1, 2]}, cv=3)
    assert search.fit(X, y).best_score_ > 0.7


def test_grid_search_scores_tensors(backend):
    if backend.name == "strict":
        pytest.skip("scikit-learn cannot index it without array API dispatch")
    X, y = smooth()
    scores = [
        GridSearchCV(boosted(), {"n_estimators": [1, 5]}, cv=2)
        .fit(rows, y)
        .cv_results_["mean_test_score"]
        for rows in (backend(X), X)
    ]
    assert scores[0].tolist() == scores[1].tolist()


def test_calibration_undoes_saturated_probabilities():
    (X, y), (X_new, y_new) = smooth(300), smooth(1000, seed=1)
    model = boosted(tree(), 60)
    calibrated = CalibratedClassifierCV(model, cv=3).fit(X, y).predict_proba(X_new)
    raw = model.fit(X, y).predict_proba(X_new)
    true = np.arange(len(y_new)), y_new
    assert np.log(calibrated[true]).mean() > np.log(raw[true]).mean()


def test_stacking():
    X, y = smooth(n_classes=3)
    stack = StackingClassifier([("boost", boosted()), ("bag", bagged())], boosted(), cv=3).fit(X, y)
    assert stack.transform(X).shape == (len(y), 6)
    assert stack.score(X, y) > 0.6


def test_inspection_of_a_frame_with_text():
    X, y = smooth(300)
    frame = pd.DataFrame(
        {"x": X[:, 0], "noise": X[:, 1], "far": np.where(X[:, 3] ** 2 > 1, "yes", "no")}
    )
    model = boosted(None, 20).fit(frame, y)
    importance = permutation_importance(model, frame, y, random_state=0).importances_mean
    assert importance.argmin() == 1
    dependence = partial_dependence(
        model, frame, ["far"], categorical_features=["far"], response_method="decision_function"
    )
    effect = model.contributions(frame).values[:, 2]
    assert_allclose(np.diff(dependence.average[0]), effect.max() - effect.min())


@pytest.mark.parametrize("model", [boosted(), bagged(), ab.RandomForestClassifier(3)])
def test_habits_from_scikit_learn(backend, model):
    X, y = smooth(n_classes=3)
    model = clone(model)
    assert model
    assert len(model.fit(X, y)) == len(list(model)) == len(model[:]) == model.n_estimators
    assert_array_equal(model[-1].predict(X), model.estimators_[-1].predict(X))
    with np.errstate(divide="ignore"):
        expected = np.log(model.predict_proba(X))
    assert_allclose(backend.read(model.predict_log_proba(backend(X))), expected, atol=1e-15)
    batch = ab.fit_many(model, X, [y])
    assert_array_equal(batch.predict_log_proba(X)[0], batch[0].predict_log_proba(X))
    assert hasattr(model, "decision_function") == hasattr(model, "algorithm")


def test_samme_is_discrete_and_a_model_with_no_learners_is_true():
    assert_identical(boosted(algorithm="SAMME").fit(*smooth()), boosted().fit(*smooth()))
    with pytest.warns(UserWarning, match="chance"):
        model = boosted().fit(*XOR)
    assert (len(model), bool(model)) == (0, True)
