import numpy as np
from numpy.testing import assert_allclose

from tests.helpers import boosted, smooth


def test_gentle_importances_follow_the_drop_in_loss():
    X, y = smooth()
    model = boosted(None, 15, algorithm="gentle").fit(X, y)
    losses = [np.exp(-(y - 0.5) * scores).mean() for scores in model.staged_decision_function(X)]
    drops = np.bincount([stump.feature_ for stump in model.estimators_], -np.diff([1, *losses]), 4)
    assert_allclose(model.feature_importances_, drops / drops.sum())
