import numpy as np
import pytest
from numpy.testing import assert_array_equal

from arrayboost import DecisionStump, ObliqueStump, fit_many
from tests.helpers import assert_identical, boosted, smooth, tree


@pytest.mark.parametrize("learner", [DecisionStump(), ObliqueStump(), tree(2)], ids=str)
def test_subnormal_float32_features_are_not_zeros(backend, learner):
    X, y = smooth()
    with np.errstate(under="ignore"):
        X = (X * [1e-43, 1, 1, 1e-38]).astype(np.float32)
    expected = boosted(learner, 3).fit(X.astype(np.float64), y)
    assert_identical(boosted(learner, 3).fit(backend(X), y), expected)
    assert_identical(fit_many(boosted(learner, 3), [backend(X)], [y])[0], expected)
    assert_array_equal(backend.read(expected.predict_proba(backend(X))), expected.predict_proba(X))
