"""Comparing a search with scikit-learn's."""

import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import ShuffleSplit

SHUFFLED = ShuffleSplit(3, random_state=0)


def assert_same_search(search, expected):
    assert list(search.cv_results_) == list(expected.cv_results_)
    for key, column in expected.cv_results_.items():
        if key.startswith("param"):
            assert repr(list(search.cv_results_[key])) == repr(list(column))
        elif not key.endswith("_time"):
            assert_allclose(search.cv_results_[key], column, rtol=1e-12, atol=1e-15, err_msg=key)
    for name in ("best_index_", "best_score_", "n_splits_", "multimetric_"):
        assert getattr(search, name, None) == pytest.approx(getattr(expected, name, None))
    assert hasattr(search, "best_estimator_") == hasattr(expected, "best_estimator_")
