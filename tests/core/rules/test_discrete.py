import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn import ensemble

from arrayboost import DecisionStump
from tests import textbook
from tests.core.rules.helpers import assert_same_outside_the_tail
from tests.helpers import boosted, messy, smooth


@pytest.mark.parametrize(
    ("n_classes", "criterion", "rate"),
    [(2, "sign", 1.0), (2, "sign", 0.3), (2, "gini", 1.7), (3, "gini", 1.0), (4, "error", 0.5)],
)
def test_discrete_boosting_is_the_textbook_loop(backend, n_classes, criterion, rate):
    X, y = messy(50, n_classes)
    votes, errors, summed, weights = textbook.discrete_adaboost(X, y, 10, rate, criterion)
    stump = DecisionStump(criterion=criterion.replace("sign", "error"))
    X = backend(X)
    model = boosted(stump, 10, learning_rate=rate).fit(X, y)
    assert_allclose(model.estimator_weights_, votes)
    assert_allclose(model.estimator_errors_, errors)
    assert_allclose(backend.read(model.row_weights(X, y)), weights)
    decision = summed[:, 1] - summed[:, 0] if n_classes == 2 else summed
    assert_allclose(backend.read(model.decision_function(X)), decision, atol=1e-9)
    assert_same_outside_the_tail(backend.read(model.predict_proba(X)), softmax(summed, axis=1))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_boosted_gini_stumps_are_scikit_learns(n_classes):
    X, y = smooth(300, n_classes=n_classes)
    ours = boosted(DecisionStump(criterion="gini"), 40).fit(X, y)
    theirs = ensemble.AdaBoostClassifier(n_estimators=40).fit(X, y)
    assert_allclose(ours.estimator_weights_, theirs.estimator_weights_)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    assert_array_equal(ours.predict(X), theirs.predict(X))
