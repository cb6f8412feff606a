import numpy as np
import pytest

from arrayboost import DecisionStump, DecisionTreeClassifier
from tests.helpers import assert_identical, boosted, messy, tree, uneven_weights


class TestBins:
    @pytest.mark.parametrize("learner", [DecisionStump(), tree()], ids=["stump", "tree"])
    def test_enough_bins_change_nothing(self, backend, learner):
        X, y = messy()
        X, weights = backend(np.round(X)), uneven_weights(len(y))
        binned = boosted(learner).set_params(
            estimator=type(learner)(**learner.get_params() | {"max_bins": 12})
        )
        assert_identical(binned.fit(X, y, weights), boosted(learner).fit(X, y, weights))

    def test_cuts_fall_between_bins_of_equal_weight(self, backend):
        x, y = np.arange(100.0), np.arange(100) // 7 % 2
        model = DecisionTreeClassifier(max_bins=4).fit(backend.column(x), y)
        assert set(model.tree_.threshold[model.tree_.feature == 0]) == {24.5, 49.5, 74.5}
        model.fit(backend.column(x), y, np.where(x < 25, 3, 1))
        assert set(model.tree_.threshold[model.tree_.feature == 0]) == {12.5, 24.5, 62.5}

    def test_missing_values_have_a_bin_of_their_own(self, backend):
        X = backend.column([*range(20), *[np.nan] * 30])
        y = np.r_[np.zeros(10), np.ones(10), np.full(30, 2)]
        assert DecisionTreeClassifier(max_bins=2).fit(X, y).score(X, y) == 1
