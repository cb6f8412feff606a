import numpy as np
from numpy.testing import assert_array_equal

from arrayboost import ObliqueStump
from tests.helpers import assert_same_splits, boosted, messy, smooth


class TestOblique:
    def test_units_do_not_matter(self, backend):
        X, y = messy()
        other = X * [1e-9, 1, 3.7, 1e6, 12, 1e200] + [0, 1e6, -4, 0, 0.3, 0]
        ours, theirs = (boosted(ObliqueStump(), 8).fit(backend(x), y) for x in (X, other))
        assert_same_splits(ours, theirs)

    def test_direction_and_threshold_are_in_the_features_units(self):
        X, y = smooth()
        X = X * [1, 100, 0.01, 5] + 40
        model = ObliqueStump(n_directions=20, random_state=0).fit(X, y)
        side = (X @ model.direction_ >= model.threshold_).astype(int)
        assert_array_equal(model.leaf_values_[side], model.predict(X))

    def test_scales_are_the_median_and_the_interquartile_range(self, backend):
        X = np.column_stack([[1.0, 2, 4, 8, 16, 32, 64, 128, np.nan, np.inf], [0] * 9 + [6]])
        scales = ObliqueStump().fit(backend(X), np.arange(10) % 2)._fitted.models.scales
        assert_array_equal(scales.centre, [[12, 0]])
        assert_array_equal(2 * scales.half_spread, [[48 - 3, 6]])

    def test_it_learns_a_diagonal_and_shrugs_off_an_outlier(self):
        X = np.random.default_rng(0).random((400, 2))
        y = X[:, 0] > X[:, 1]
        X[0] *= 1e300
        assert ObliqueStump(n_directions=200, random_state=0).fit(X, y).score(X, y) > 0.97

    def test_missing_counts_as_the_median(self):
        X, y = smooth()
        model = boosted(ObliqueStump(), 20).fit(X, y)
        gaps, filled = X.copy(), X.copy()
        gaps[:, 0], filled[:, 0] = np.nan, np.median(X[:, 0])
        assert_array_equal(model.decision_function(gaps), model.decision_function(filled))
