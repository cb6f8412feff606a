"""The core's building blocks, each against a plain version."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from arrayboost._core import portable_math
from arrayboost._core.random_bits import derive, uniform
from arrayboost._core.sampling import choose, draw_bag, draw_features
from arrayboost._core.segments import Segments
from arrayboost._core.weights import TOTAL, fixed_weights
from arrayboost._runtime.engines import HOST_ENGINE


@pytest.mark.parametrize(
    ("name", "x"),
    [
        ("exp", np.r_[np.linspace(-708, 709, 4001), 0, 1e-300, -1e-17]),
        ("log", np.r_[np.geomspace(1e-300, 1e300, 4001), np.linspace(0.5, 2, 1000), 1]),
    ],
)
def test_exp_and_log_are_accurate_and_the_same_everywhere(backend, name, x):
    function = getattr(portable_math, name)
    with backend.engine() as engine:
        found = backend.read(function(engine, backend(x)))
    assert_allclose(found, getattr(np, name)(x), rtol=1e-15)
    assert_array_equal(found, function(HOST_ENGINE, x))


def test_exp_underflows_to_zero():
    assert_array_equal(portable_math.exp(HOST_ENGINE, np.array([-709.0, -1e300, -np.inf])), 0)


def test_fixed_point_keeps_every_live_row(backend):
    weights = np.array([[1e308, 1e308, 5e-324, 0.0], [5e-324, 0.0, 0.0, 1e-323]])
    with backend.engine() as engine:
        fixed = backend.read(fixed_weights(engine, backend(weights)))
    assert_array_equal(fixed > 0, weights > 0)
    assert_allclose(fixed.sum(axis=1), TOTAL, rtol=1e-12)


def test_the_hash_is_uniform_and_neighbouring_keys_are_unrelated():
    draws = uniform(HOST_ENGINE, derive(np.arange(40)[:, None], np.arange(5000)))
    assert len(np.unique(draws)) == draws.size
    assert stats.kstest(draws.ravel(), "uniform").pvalue > 0.001
    assert np.abs(np.corrcoef(draws) - np.eye(40)).max() < 4.5 / np.sqrt(5000)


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


@pytest.mark.parametrize("sizes", [[1], [0, 3, 0, 0, 700, 1, 0], [2] * 50, [65, 64, 1, 63]])
def test_segment_reductions(backend, sizes):
    node = np.repeat(np.arange(len(sizes)), sizes)
    x = np.random.default_rng(0).integers(-99, 99, (2, len(node)))
    filled = np.flatnonzero(sizes)
    with backend.engine() as engine:
        segments = Segments.of(engine, backend(node), len(sizes))
        total, largest = (backend.read(f(backend(x))) for f in (segments.sum, segments.max))
    assert_array_equal(total.T, [x[:, node == i].sum(axis=1) for i in range(len(sizes))])
    assert_array_equal(largest.T[filled], [x[:, node == i].max(axis=1) for i in filled])
