import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from tests.helpers import boosted, smooth, summed


def test_what_has_nothing_to_learn_or_diverges_still_predicts():
    X, y = smooth(n_classes=0)
    assert_array_equal(summed().fit(X, np.full(120, 7.0)).predict(X), 7)
    assert np.isfinite(summed(None, 99, learning_rate=1e6).fit(X, y * 1e280).predict(X)).all()
    assert_array_equal(boosted(algorithm="logit").fit(X, ["a"] * 120).predict_proba(X), 1)
    wild = boosted(None, 99, algorithm="logit", learning_rate=1e6).fit(*smooth(n_classes=3))
    assert_allclose(wild.predict_proba(X).sum(axis=1), 1)
