import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from arrayboost._core.random_bits import derive
from arrayboost._core.sampling import choose, draw_bag, draw_features, few_of_many
from arrayboost._runtime.engines import HOST_ENGINE
from tests.core.helpers import KEYS


def test_bootstrap_counts_are_multinomial(backend):
    n_bags, size, weights = 1000, 12, np.array([1.0, 0, 2, 5, 0, 4])
    key = derive(np.zeros(1, np.int64), np.arange(n_bags))
    with backend.engine() as engine:
        arrays = map(backend, (key, np.tile(weights, (n_bags, 1)), np.full(n_bags, size)))
        counts = backend.read(draw_bag(engine, *arrays, replace=True))
    live, shares = weights > 0, weights[weights > 0] / weights.sum()
    assert_array_equal(counts.sum(axis=1), size)
    assert not counts[:, ~live].any()
    assert stats.chisquare(counts[:, live].sum(axis=0), n_bags * size * shares).pvalue > 0.001
    assert_allclose(np.cov(counts[:, live].T), stats.multinomial(size, shares).cov(), atol=0.35)


def test_a_bag_may_be_far_larger_than_the_data():
    counts = draw_bag(HOST_ENGINE, np.array([1, 2]), np.ones((2, 3)), np.array([30_000, 5]), True)
    assert_array_equal(counts.sum(axis=1), [30_000, 5])
    assert_allclose(counts[0], 10_000, rtol=0.04)


def test_choosing_makes_every_subset_of_the_eligible_equally_likely(backend):
    eligible = np.tile([True, True, False, True, True, True], (3000, 1))
    with backend.engine() as engine:
        chosen = backend.read(choose(engine, backend(np.arange(3000)), backend(eligible), 2))
    subsets, counts = np.unique(chosen, axis=0, return_counts=True)
    assert_array_equal(subsets.sum(axis=1), np.full(10, 2))
    assert not chosen[:, 2].any()
    assert stats.chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize("replace", [False, True])
def test_features_are_drawn_uniformly(replace):
    features = draw_features(HOST_ENGINE, np.arange(2000), 7, 3, replace)
    assert stats.chisquare(np.bincount(features.ravel(), minlength=7)).pvalue > 0.001
    assert (np.diff(features) == 0).any() == replace


@pytest.mark.parametrize(("size", "n_items"), [(1, 3), (2, 4), (3, 7), (4, 16), (9, 10)])
def test_every_item_and_every_pair_is_drawn_about_as_often(size, n_items):
    items = few_of_many(HOST_ENGINE, KEYS, size, n_items)
    is_drawn = (items[..., None] == np.arange(n_items)).sum(axis=1)
    assert_array_equal(is_drawn.astype(bool).sum(axis=1), size)
    assert_allclose(is_drawn.mean(axis=0), size / n_items, rtol=0.04)
    pairs = [(a * b).mean() for a, b in itertools.combinations(is_drawn.T, 2)]
    assert_allclose(pairs, size * (size - 1) / n_items / (n_items - 1), rtol=0.15)


def test_a_draw_from_very_many_items_is_distinct():
    items = np.sort(few_of_many(HOST_ENGINE, KEYS[:50], 500, 2**30), axis=1)
    assert (np.diff(items) > 0).all()
    assert 0 <= items.min() < 2**24 < 2**30 - 2**24 < items.max() < 2**30
