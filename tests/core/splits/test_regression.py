import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from arrayboost import AdaBoostRegressor, BaggingRegressor, DecisionTreeRegressor
from tests.helpers import assert_same_splits, smooth


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeRegressor(max_depth=4),
        AdaBoostRegressor(n_estimators=3),
        BaggingRegressor(n_estimators=2, random_state=0),
    ],
    ids=["tree", "boosting", "bagging"],
)
@pytest.mark.parametrize(("scale", "offset"), [(1e-300, 0), (2e305, 0), (1, 2.0**40), (-1, 0)])
def test_the_targets_scale_and_offset_do_not_matter(backend, model, scale, offset):
    X, y = smooth(60, n_classes=0)
    y = np.round(y * 16)
    plain, moved = clone(model).fit(X, y), clone(model).fit(backend(X), y * scale + offset)
    assert_same_splits(moved, plain)
    assert_allclose(
        (backend.read(moved.predict(backend(X))) - offset) / scale,
        plain.predict(X),
        atol=1e-2 if offset else 1e-9,
    )
    assert_allclose(moved.feature_importances_, plain.feature_importances_, atol=1e-3)
    assert moved.score(X, y * scale + offset) == pytest.approx(plain.score(X, y), abs=1e-3)


def test_an_outlier_costs_the_other_targets_no_precision(backend):
    X, y = backend.column(range(21)), np.r_[np.arange(20) * 1e-3, 1e12]
    assert_array_equal(backend.read(DecisionTreeRegressor().fit(X, y).predict(X)), y)
    model = BaggingRegressor(n_estimators=2, bootstrap=False).fit(X, y)
    assert_allclose(backend.read(model.predict(X)), y, rtol=1e-8)
