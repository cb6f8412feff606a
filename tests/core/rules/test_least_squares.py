import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.neighbors import KNeighborsRegressor

import arrayboost as ab
from tests.core.rules.helpers import LEARNERS, live_data, newton_tree
from tests.helpers import smooth, summed, uneven_weights


@pytest.mark.parametrize("name", LEARNERS)
def test_least_squares_is_the_plain_loop(backend, name):
    (depth, least, signs), (X, y, weights, live) = LEARNERS[name], live_data(0)
    learner = ab.DecisionTreeRegressor(max_depth=depth, min_samples_leaf=least, monotonic_cst=signs)
    model = summed(learner, 4).fit(backend(X), y, weights)

    X, y, w = X[live], y[live], weights[live]
    predicted = np.full(len(y), np.average(y, weights=w))
    for _ in range(4):
        predicted += 0.5 * newton_tree(X, w * (y - predicted), w, 0, depth, least, signs)
    assert_allclose(backend.read(model.predict(backend(X))), predicted, atol=1e-9)
    assert model.estimator_errors_[-1] == pytest.approx(1 - model.score(X, y, w))


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-200, 0), (1e250, 0), (1, 1e9)])
def test_least_squares_is_gradient_boosting_at_any_scale(scale, offset):
    X, y = smooth(n_classes=0)
    theirs = GradientBoostingRegressor(n_estimators=20, learning_rate=0.5, max_depth=1).fit(X, y)
    ours = summed(None, 20).fit(X, y * scale + offset)
    assert_allclose((ours.predict(X) - offset) / scale, theirs.predict(X), atol=1e-6)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-6)


def test_least_squares_takes_any_regressor(backend):
    X, y = smooth(n_classes=0)
    model = summed(KNeighborsRegressor(9), 3).fit(backend(X), y)
    expected = y.mean() + 0.5 * sum(member.predict(X) for member in model)
    assert_allclose(backend.read(model.predict(backend(X))), expected)
    with pytest.raises(ValueError, match="takes no sample_weight"):
        model.fit(X, y, uneven_weights(120))
