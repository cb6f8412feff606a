"""Oblique stumps on projections that are sorted ahead."""

import numpy as np
import pytest
from sklearn.base import clone
from threadpoolctl import threadpool_info, threadpool_limits

from arrayboost import BaggingClassifier, DecisionTreeRegressor, ObliqueStump, fit_many
from arrayboost._core.shallow import oblique_stumps
from arrayboost._runtime.backends import HOST
from tests.helpers import assert_identical, boosted, messy, summed, tree, uneven_weights

MODELS = {
    "one direction": (boosted(ObliqueStump()), 2),
    "many classes": (boosted(ObliqueStump(n_directions=4)), 4),
    "against the rest": (boosted(ObliqueStump(n_directions=2), algorithm="gentle"), 3),
    "limits": (boosted(tree(1, n_directions=3, min_samples_leaf=20, min_samples_split=5)), 2),
    "numbers": (summed(DecisionTreeRegressor(max_depth=1, n_directions=2)), 0),
    "bags": (BaggingClassifier(ObliqueStump(), 5, max_features=2, random_state=0), 2),
}


@pytest.mark.parametrize("name", MODELS)
def test_they_are_the_deep_searchs_stumps(backend, force, plans, name):
    model, n_classes = MODELS[name]
    X, y = messy(n_classes=n_classes)
    weights = [np.ones(len(y)), uneven_weights(len(y))]
    found = fit_many(model, backend(X), y, sample_weight=weights)
    assert {x.search for x in plans} == {"projected"}
    force("oblique")
    for ours, theirs in zip(found, fit_many(model, X, y, sample_weight=weights), strict=True):
        assert_identical(ours, theirs)


def test_projections_too_large_to_carry_their_rows_are_sorted_alike(backend, monkeypatch):
    model, (X, y) = boosted(ObliqueStump(n_directions=2)), messy()
    expected = clone(model).fit(X, y)
    monkeypatch.setattr(oblique_stumps, "largest_projection", lambda _: 2**60)
    assert_identical(model.fit(backend(X), y), expected)


def test_a_product_takes_one_thread_and_leaves_the_setting_as_it_was():
    def n_threads():
        return {x["num_threads"] for x in threadpool_info() if x["user_api"] == "blas"}

    class Spy:
        def __matmul__(self, other):
            return HOST.xp.matmul(other, None) * 0 + max(n_threads()) if other else 0

    with threadpool_limits(2, "blas"):
        if not (before := n_threads()):
            pytest.skip("this BLAS has no setting for threads")
        assert HOST.xp.matmul(Spy(), Spy()) == 1  # even after another product has come and gone
        assert n_threads() == before
