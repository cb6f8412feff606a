import numpy as np
import pytest

from arrayboost import DecisionStump, fit_many
from tests.helpers import assert_identical, bagged, boosted, smooth, tree


def mixed_columns(seed):
    """Distinct values, short and long runs, gaps, a copy and a constant, for two classes."""
    generator = np.random.default_rng(seed)
    X, y = smooth(700, 7, seed=seed)
    X[:, 1] = np.round(X[:, 1] + X[:, 0], 2)
    X[:, 2] = np.maximum(X[:, 2] + X[:, 6], generator.normal())
    X[:, 3] = np.round(X[:, 3] + X[:, 0])
    X[:, 4], X[:, 5] = X[:, 0], 1.0
    if seed % 2:
        X[generator.random(X.shape) < generator.random(7) * 0.3 * (1 + y[:, None])] = np.nan
    return X, y


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("max_bins", [None, 6, 200])
@pytest.mark.parametrize("criterion", ["error", "gini"])
def test_screens_blocks_and_chunks_find_what_a_full_scan_does(
    tile_cells, seed, max_bins, criterion
):
    X, y = mixed_columns(seed)
    weights = np.random.default_rng(seed).random((2, len(y))) ** 20 * (X[:, 6] < seed).astype(int)
    weights[:, :5] = 1e-9
    options = {"criterion": criterion, "max_bins": max_bins}
    stumps, few = DecisionStump(**options), DecisionStump(max_features=3, **options)

    def fit():
        return [
            boosted(stumps, 12, learning_rate=1.5, n_jobs=2).fit(X, y),
            boosted(few, 8).fit(X, y, weights[0]),
            boosted(tree(**options), 3).fit(X, y, weights[1]),
            bagged(tree(**options), 2).fit(X, y),
            *fit_many(boosted(stumps), X, [y, X[:, 6] > 0]),
            *fit_many(boosted(stumps, 3), X, y, sample_weight=[*weights, *weights[:, ::-1]]),
        ]

    tile_cells(2**24)
    expected = fit()
    for cells in (256, 1500, 6000):
        tile_cells(cells)
        for ours, theirs in zip(fit(), expected, strict=True):
            assert_identical(ours, theirs)


@pytest.mark.parametrize("learner", [DecisionStump(), DecisionStump(max_bins=9), tree(2)], ids=str)
def test_the_screen_runs_on_every_back_end(backend, tile_cells, learner):
    X, y = mixed_columns(1)
    expected = boosted(learner, 3).fit(X, y)
    tile_cells(1000)
    assert_identical(boosted(learner, 3).fit(backend(X), y), expected)
