import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import arrayboost as ab
from tests.cluster.helpers import InProcess, assert_same_model, parted
from tests.helpers import assert_identical, boosted


def thresholds(x, max_bins, place=np.asarray, weights=None):
    """Every edge between bins. The target is x itself, so a full tree cuts at them all."""
    model = ab.DecisionTreeRegressor(max_bins=max_bins).fit(place(x[:, None]), x, weights)
    return np.unique(model.tree_.threshold[model.tree_.feature == 0])


def with_heavy(*values):
    """The numbers from 1 to 90, and 900 more rows of each of these values."""
    return np.concatenate([np.arange(1.0, 91), np.repeat(values, 900)])


@pytest.mark.parametrize(
    ("heavy", "max_bins", "expected"),
    [
        ([0], 4, [0.5, 30.5, 60.5]),
        ([91], 4, [30.5, 60.5, 90.5]),
        ([91], 2, [90.5]),
        ([30.5], 4, [30.25, 30.75, 60.5]),
        ([0, 91], 5, [0.5, 30.5, 60.5, 90.5]),
        ([1.5], 4, [1.25, 1.75, 46.5]),
    ],
)
def test_a_heavy_value_takes_one_bin_and_the_others_share_the_rest(
    backend, heavy, max_bins, expected
):
    assert_array_equal(thresholds(with_heavy(*heavy), max_bins, backend), expected)


def test_a_heavy_row_counts_as_many():
    x = np.arange(91.0)
    assert_array_equal(thresholds(x, 4, weights=np.where(x, 1, 900)), [0.5, 30.5, 60.5])


@pytest.mark.parametrize("seed", range(12))
def test_every_bin_is_used_and_no_more(seed):
    generator = np.random.default_rng(seed)
    x = np.repeat(np.arange(60.0), generator.zipf(1.7, 60).clip(max=500))
    max_bins = int(generator.integers(2, 30))
    assert len(thresholds(x, max_bins)) == max_bins - 1


def test_a_column_of_mostly_zeros_can_still_be_cut_among_the_rest(backend):
    generator = np.random.default_rng(0)
    X = (generator.random((20_000, 1)) < 0.05) * generator.uniform(0, 100, (20_000, 1))
    model = boosted(ab.DecisionStump(max_bins=10), algorithm="gentle").fit(backend(X), X[:, 0] > 50)
    assert abs(model.estimators_[0].threshold_ - 50) < 100 / 9  # the width of a bin


@pytest.mark.parametrize("max_bins", [2, 3, 7, 20])
def test_dask_and_sparse_matrices_get_the_same_bins(max_bins):
    generator = np.random.default_rng(max_bins)
    X = generator.normal(size=(300, 5)).round(2)
    X[generator.random(X.shape) < [0.9, 0.5, 0, 0, 0]] = 0
    X[:, 2] = X[:, 2].clip(-0.3, 0.3)
    X[:, 3] = np.where(X[:, 3] < 0, -np.inf, np.where(X[:, 3] > 1.5, np.nan, X[:, 3]))
    X[:, 4] = generator.zipf(1.5, 300)
    y, weights = generator.integers(0, 2, 300), generator.integers(0, 4, 300)
    model = boosted(ab.DecisionTreeClassifier(max_depth=3, max_bins=max_bins), algorithm="logit")
    whole = ab.dask.fit(model, *(parted(x, (100, 200)) for x in (X, y, weights)), InProcess())
    assert_same_model(whole, model.fit(X, y, weights))
    deep = ab.DecisionTreeClassifier(max_bins=max_bins)
    dense = ab.DecisionTreeClassifier(max_bins=max_bins).fit(X, y, weights)
    assert_identical(deep.fit(scipy.sparse.csr_array(X), y, weights), dense)
