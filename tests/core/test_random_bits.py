import numpy as np
from scipy import stats

from arrayboost._core.random_bits import derive, uniform
from arrayboost._runtime.engines import HOST_ENGINE


def test_the_hash_is_uniform_and_neighbouring_keys_are_unrelated():
    draws = uniform(HOST_ENGINE, derive(np.arange(40)[:, None], np.arange(5000)))
    assert len(np.unique(draws)) == draws.size
    assert stats.kstest(draws.ravel(), "uniform").pvalue > 0.001
    assert np.abs(np.corrcoef(draws) - np.eye(40)).max() < 4.5 / np.sqrt(5000)
