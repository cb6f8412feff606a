import numpy as np
import pytest

from arrayboost._core.deep import candidates
from tests.helpers import assert_identical, smooth, tree


@pytest.mark.parametrize("seed", range(4))
def test_narrowing_the_cuts_by_a_sample_changes_nothing(backend, monkeypatch, seed):
    X, y = smooth(150, seed=seed)
    X[::9, 0], X[:, 1] = np.nan, X[:, 1].round(2)
    weights = np.random.default_rng(seed).random(len(y)) ** (10 * seed)
    expected = tree(None).fit(X, y, weights)
    monkeypatch.setattr(candidates, "_FEWEST_TO_NARROW", 4)
    assert_identical(tree(None).fit(backend(X), y, weights), expected)
