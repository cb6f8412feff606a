import pytest
from numpy.testing import assert_array_equal

from arrayboost import AdaBoostRegressor, BaggingRegressor, DecisionTreeRegressor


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
