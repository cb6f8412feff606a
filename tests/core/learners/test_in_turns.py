import numpy as np
import pytest
from sklearn.base import clone

from arrayboost import DecisionStump, fit_many
from arrayboost._training.planning import plan
from tests.helpers import assert_identical, boosted, messy, peak_bytes, tree, uneven_weights


@pytest.mark.parametrize(
    "model",
    [
        boosted(None, 3, algorithm="logit"),
        boosted(DecisionStump(max_features=4), 3, algorithm="real"),
        boosted(tree(2, max_leaf_nodes=3, class_weight="balanced"), 3, algorithm="gentle"),
    ],
)
def test_classes_that_take_turns_give_the_same_model(backend, monkeypatch, plans, model):
    (X, y), weights = messy(n_classes=5), uneven_weights(120)
    expected = clone(model).fit(X, y, weights)
    monkeypatch.setattr(plan, "members_with_room", lambda *_: 2)
    assert_identical(clone(model).fit(backend(X), y, weights), expected)
    assert plans[-1].members_in_a_turn == 2
    assert_identical(fit_many(model, backend(X), [4 - y, y], sample_weight=weights)[1], expected)


@pytest.mark.parametrize(("n_rows", "n_features"), [(3000, 400), (500, 4000)])
def test_many_classes_keep_to_the_bound_on_memory(n_rows, n_features):
    n_classes = 100
    X, y = np.random.default_rng(0).normal(size=(n_rows, n_features)), np.arange(n_rows) % n_classes
    model = boosted(None, 1, algorithm="logit", n_jobs=2)
    allowed = 20 * X.size + 200 * n_rows * n_classes + 100e6
    assert peak_bytes(lambda: model.fit(X, y)) < allowed
