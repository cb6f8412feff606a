import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import arrayboost as ab
from arrayboost import BaggingClassifier, fit_many


def test_tied_vote(backend):
    X, y = backend.column([0, 1]), [9, 5]
    batch = fit_many(
        BaggingClassifier(n_estimators=2, max_samples=1), X, y, params={"random_state": range(10)}
    )
    tied = backend.read(batch.predict_proba(X))[..., 0] == 0.5
    assert tied.any()
    assert_array_equal(backend.read(batch.predict(X))[tied], 5)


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
