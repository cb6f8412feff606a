import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.datasets import make_hastie_10_2

from tests import textbook
from tests.core.rules.helpers import assert_same_outside_the_tail
from tests.helpers import boosted, messy


@pytest.mark.parametrize("algorithm", ["real", "gentle"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_real_and_gentle_are_the_textbook_loop(backend, algorithm, n_classes):
    X, y = messy(50, n_classes)
    targets = [y] if n_classes == 2 else [(y == k).astype(int) for k in range(3)]
    found = [textbook.additive_adaboost(X, target, 6, 0.7, algorithm) for target in targets]
    log_odds, weights = (np.squeeze(np.transpose(x)) for x in zip(*found, strict=True))
    X = backend(X)
    model = boosted(algorithm=algorithm, learning_rate=0.7).fit(X, y)
    assert_allclose(backend.read(model.decision_function(X)), log_odds, atol=1e-8)
    assert_allclose(backend.read(model.row_weights(X, y)), weights)
    odds = expit(np.column_stack([-log_odds, log_odds]) if n_classes == 2 else log_odds)
    expected = odds / odds.sum(axis=1, keepdims=True)
    assert_same_outside_the_tail(backend.read(model.predict_proba(X)), expected)


def test_real_stumps_reach_the_published_error_on_nested_spheres():
    X, y = make_hastie_10_2(random_state=1)
    model = boosted(None, 400, algorithm="real").fit(X[:2000], y[:2000])
    assert 1 - model.score(X[2000:], y[2000:]) <= 0.065
