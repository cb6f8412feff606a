"""Layouts by class give what the deep search does, with any number of classes."""

import numpy as np
import pytest
from sklearn.base import clone

from arrayboost import DecisionStump, fit_many
from arrayboost._core.shallow.layout import Layout
from tests.helpers import (
    assert_identical,
    bagged,
    boosted,
    messy,
    peak_bytes,
    smooth,
    tree,
    uneven_weights,
)

SCREENED = Layout("screened", block_rows=40, by_class=True, spacing=12)


def awkward(seed):
    """Gaps, repeats, classes of any sizes, and weights that span many powers of ten."""
    generator = np.random.default_rng(seed)
    n_classes = int(generator.choice([3, 4, 5, 9, 20]))
    X, y = messy(300, n_classes, seed)
    y = np.where(generator.random(300) < generator.choice([0, 0.5, 0.9]), 0, y)
    y = generator.permutation(y) if seed % 4 == 0 else y
    weights = generator.random(300) ** generator.choice([0, 1, 40]) * (uneven_weights(300) > 0)
    return X if seed % 3 else np.nan_to_num(X, posinf=9, neginf=-9), y, weights


@pytest.mark.parametrize("seed", range(24))
def test_the_screen_never_passes_over_the_best_cut(force, seed):
    X, y, weights = awkward(seed)
    models = [
        boosted(None, 12, learning_rate=1.5),
        boosted(DecisionStump(min_samples_leaf=9, max_bins=90), 4),
        boosted(DecisionStump(max_features=2), 8),
        bagged(DecisionStump(max_features=2), 4, max_features=4),
        boosted(tree(3, min_weight_fraction_leaf=0.02 * (seed % 2)), 3),
        bagged(tree(4, max_leaf_nodes=9), 2, max_features=4),
    ]
    force("deep")
    expected = [clone(model).fit(X, y, weights) for model in models]
    force("shallow", SCREENED)
    for model, by_the_deep_search in zip(models, expected, strict=True):
        assert_identical(model.fit(X, y, weights), by_the_deep_search)


@pytest.mark.parametrize("seed", range(12))
def test_nodes_draw_the_same_features_by_class(force, seed):
    X, y, weights = awkward(seed)
    X = np.column_stack([X.round(), np.zeros((300, 4)), y == 1])  # so that some draws are wasted
    models = [
        boosted(DecisionStump(max_features=3, min_samples_leaf=9), 6),
        boosted(tree(3, max_features=3), 3),
        bagged(tree(3, max_features=2), 4, max_features=7, bootstrap_features=bool(seed % 2)),
    ]
    force("deep")
    expected = [clone(model).fit(X, y, weights) for model in models]
    force("shallow", Layout("packed", block_rows=40, by_class=True))
    for model, by_the_deep_search in zip(models, expected, strict=True):
        assert_identical(model.fit(X, y, weights), by_the_deep_search)


@pytest.mark.parametrize(
    ("learner", "name"),
    [
        (None, "screened"),
        (tree(2), "screened"),
        (DecisionStump(max_bins=8), "packed"),
        (DecisionStump(max_features=2), "screened"),
        (tree(2, max_bins=8, max_features=2), "packed"),
    ],
    ids=["stumps", "trees", "bins", "stumps that draw", "trees that draw"],
)
def test_a_batch_goes_by_class_whatever_its_models_share(backend, tile_cells, plans, learner, name):
    if backend.backend.on_gpu and name == "screened":
        pytest.skip("a GPU screens only very large tables")
    (X, y), (other, labels) = messy(400, 5), messy(380, 5, seed=1)
    model, weights = boosted(learner, 2), uneven_weights(400)
    batches = [
        (X, [y, y[::-1]], None),
        (X, y, [weights, weights[::-1]]),
        ([X, other], [y, labels], None),
    ]
    expected = [fit_many(model, X, y, sample_weight=w) for X, y, w in batches]
    tile_cells(2**14)
    plans.clear()
    for (X, y, w), alone in zip(batches, expected, strict=True):
        X = list(map(backend, X)) if isinstance(X, list) else backend(X)
        for pair in zip(fit_many(model, X, y, sample_weight=w), alone, strict=True):
            assert_identical(*pair)
    assert {(plan.layout.name, plan.layout.by_class) for plan in plans} == {(name, True)}
    assert max(plan.slices.size for plan in plans) == 2


def test_a_bags_warm_start_goes_on_with_rows_that_lack_a_class(force):
    X, y = smooth(300, n_classes=5)

    def fit():
        model = bagged(tree(2), 2, warm_start=True).fit(X, y)
        return model.set_params(n_estimators=4).fit(X[y != 2], y[y != 2])

    expected = fit()
    force("shallow", SCREENED)
    assert_identical(fit(), expected)


def test_no_array_has_a_row_for_each_class(plans):
    X, y = smooth(100_000, 2, n_classes=100)
    boosted(None, 1).fit(X[:999], y[:999])  # so that no first import is counted
    assert peak_bytes(lambda: boosted(None, 2).fit(X, y)) < 8 * 100 * len(y) / 2
    assert plans[-1].layout.by_class
