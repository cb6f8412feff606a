import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import tree as sklearn_tree

import arrayboost as ab
from tests.helpers import messy, smooth, tree, uneven_weights


@pytest.mark.parametrize(
    "options",
    [
        {"max_leaf_nodes": 2},
        {"max_leaf_nodes": 9},
        {"max_leaf_nodes": 12, "max_depth": 3},
        {"min_weight_fraction_leaf": 0.06},
        {"min_impurity_decrease": 0.012},
        {"max_depth": 1},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("n_classes", "own"),
    [
        (0, {}),
        (2, {"class_weight": {0: 3}}),
        (3, {"criterion": "log_loss"}),
        (6, {"class_weight": "balanced"}),
    ],
)
def test_the_arguments_mean_what_scikit_learns_do(n_classes, own, options):
    X, y = smooth(400, n_classes=n_classes)
    X, y = (X[y + X[:, 1] > 0], y[y + X[:, 1] > 0]) if n_classes else (X, y)  # unequal classes
    weights, name = (
        np.random.default_rng(0).random(len(y)),
        "Classifier" if n_classes else "Regressor",
    )
    ours, theirs = (
        getattr(module, f"DecisionTree{name}")(min_samples_split=30, **own, **options).fit(
            X, y, weights
        )
        for module in (ab, sklearn_tree)
    )
    assert_allclose(*(getattr(m, "predict_proba", m.predict)(X) for m in (ours, theirs)), atol=1e-9)
    assert ours.tree_.node_count == theirs.tree_.node_count
    for field in ("n_node_samples", "impurity"):
        leaves = (getattr(m.tree_, field)[m.apply(X)] for m in (ours, theirs))
        paths = (m.decision_path(X) @ getattr(m.tree_, field) for m in (ours, theirs))
        assert_allclose(*leaves, atol=1e-9)
        assert_allclose(*paths, atol=1e-9)


@pytest.mark.parametrize("depth", [1, 3])
def test_a_node_counts_its_live_rows(backend, depth):
    (X, y), weights = messy(), uneven_weights(120)
    model = tree(depth).fit(backend(X), y, weights)
    assert_array_equal(backend.read(model.apply(backend(X))), model.apply(X))
    assert_array_equal(
        model.tree_.n_node_samples, model.decision_path(backend(X)).T @ (weights > 0)
    )
