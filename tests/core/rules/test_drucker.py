import pytest
from numpy.testing import assert_allclose
from sklearn.tree import DecisionTreeRegressor

from arrayboost import AdaBoostRegressor
from tests import textbook
from tests.helpers import smooth


@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
def test_r2_is_the_textbook_loop(backend, loss):
    X, y = smooth(200, n_classes=0)
    learner = DecisionTreeRegressor(max_depth=3, min_samples_leaf=5)
    votes, medians = textbook.adaboost_r2(X, y, learner, 5, 0.8, loss)
    model = AdaBoostRegressor(n_estimators=5, learning_rate=0.8, loss=loss)
    model.set_params(estimator__min_samples_leaf=5).fit(backend(X), y)
    assert_allclose(model.estimator_weights_, votes)
    assert_allclose(backend.read(model.predict(backend(X))), medians)
