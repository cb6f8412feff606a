import numpy as np
import pytest
from sklearn.base import clone

from arrayboost import DecisionTreeRegressor
from arrayboost._core.shallow.layout import Layout
from tests.helpers import assert_identical, messy, summed, uneven_weights


@pytest.mark.parametrize("seed", range(16))
def test_distances_that_share_an_integer_still_bound_every_cut(force, seed):
    generator = np.random.default_rng(seed)
    X, y = messy(400, 0, seed)
    y[generator.integers(400, size=seed % 3)] *= generator.choice([1e3, 1e12, 1e200])
    weights = generator.random(400) ** generator.choice([0, 1, 40]) * (uneven_weights(400) > 0)
    learner = DecisionTreeRegressor(max_depth=4, min_samples_leaf=1 + 4 * (seed % 2))
    force("deep")
    expected = clone(model := summed(learner, 4)).fit(X, y, weights)
    force("shallow", Layout("screened", block_rows=150, spacing=9))
    assert_identical(model.fit(X, y, weights), expected)
