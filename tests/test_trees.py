"""The tree search on hard data, and the trees' arguments against scikit-learn's."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import tree as sklearn_tree
from sklearn.base import clone

import arrayboost as ab
from arrayboost import DecisionStump, DecisionTreeClassifier, fit_many
from arrayboost._core.deep import candidates

from . import textbook
from .helpers import (
    assert_identical,
    assert_same_splits,
    bagged,
    boosted,
    messy,
    smooth,
    tree,
    uneven_weights,
)

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("criterion", "n_classes"), [("gini", 2), ("gini", 4), ("gini", 12), ("entropy", 12)]
)
def test_every_node_has_the_best_cut_under_tiny_weights(monkeypatch, criterion, n_classes, seed):
    monkeypatch.setattr(candidates, "_FEWEST_TO_NARROW", 10)
    X, y = messy(60, n_classes, seed)
    # Powers of two that add up to one, which fixed point holds exactly.
    weights = 2.0 ** -np.random.default_rng(seed).integers(7, 50, len(y))
    weights[0] += 1 - weights.sum()
    model = DecisionTreeClassifier(criterion=criterion).fit(X, y, weights)
    nodes, paths = model.tree_, model.decision_path(X).toarray() > 0
    for node, left in enumerate(nodes.children_left):
        rows = paths[:, node]
        if left < 0:
            assert np.ptp(y[rows]) == 0
            continue
        cost = sum(
            textbook.impurity(y[x], weights[x], criterion) for x in paths[:, left : left + 2].T
        )
        least = textbook.best_cut(X[rows], y[rows], weights[rows], criterion)[0]
        assert cost <= least + 2 * textbook.TIE * weights[rows].sum()


@pytest.mark.parametrize("seed", range(4))
def test_narrowing_the_cuts_by_a_sample_changes_nothing(backend, monkeypatch, seed):
    X, y = smooth(150, seed=seed)
    X[::9, 0], X[:, 1] = np.nan, X[:, 1].round(2)
    weights = np.random.default_rng(seed).random(len(y)) ** (10 * seed)
    expected = tree(None).fit(X, y, weights)
    monkeypatch.setattr(candidates, "_FEWEST_TO_NARROW", 4)
    assert_identical(tree(None).fit(backend(X), y, weights), expected)


MANY_CLASSES = {
    "stumps": boosted(DecisionStump(max_features=4), 3),
    "entropy": boosted(tree(2, criterion="entropy", min_samples_leaf=4, max_bins=12), 2),
    "oblique": boosted(tree(2, n_directions=2, max_leaf_nodes=3), 2),
    "weighted": boosted(
        tree(2, max_features=2, class_weight="balanced", min_weight_fraction_leaf=0.1), 2
    ),
    "forest": ab.RandomForestClassifier(2, min_impurity_decrease=0.01, random_state=0),
}


@pytest.mark.parametrize("name", MANY_CLASSES)
def test_many_classes_give_one_model_everywhere(backend, fixed_shapes, tile_cells, name):
    model, (X, y), weights = MANY_CLASSES[name], messy(90, 7), uneven_weights(90)
    expected = clone(model).fit(X[weights > 0], y[weights > 0], weights[weights > 0])
    assert_identical(fit_many(model, backend(X), [y, y[::-1]], sample_weight=weights)[0], expected)
    if backend.name == "numpy":
        assert_identical(fit_many(model, [X, X[::-1]], [y, y], sample_weight=weights)[0], expected)
        tile_cells(100)
        assert_identical(clone(model).set_params(n_jobs=2).fit(X, y, weights), expected)
        fixed_shapes()
        assert_identical(clone(model).fit(X, y, weights), expected)


def test_a_running_sum_wraps_around(backend):
    with backend.engine() as engine:
        running = engine.running_sum(backend(np.full(9, 2**62)))
        assert_array_equal(backend.read(running[1:] - running[:-1]), 2**62)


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


def test_a_boosted_trees_class_weight_leaves_the_rules_weights_alone():
    X, y = smooth(n_classes=3)
    model = boosted(tree(2, class_weight={0: 0, 1: 5}), 1).fit(X, y)
    assert_same_splits(model.estimators_[0], tree(2).fit(X, y, np.array([0, 5, 1])[y]))
    assert model.estimator_errors_[0] == pytest.approx(1 - model.score(X, y))


@pytest.mark.parametrize("n_classes", [0, 3])
def test_a_forest_is_bagging_and_works_wherever_that_does(tmp_path, n_classes):
    X, y = messy(80, n_classes)
    if n_classes:
        forest = ab.RandomForestClassifier(4, max_depth=4, random_state=3)
        bags = bagged(tree(4, max_features="sqrt"), voting="soft")
    else:
        forest = ab.RandomForestRegressor(4, max_features=2, random_state=3)
        bags = ab.BaggingRegressor(ab.DecisionTreeRegressor(max_features=2), 4, random_state=3)
    assert_identical(forest.fit(X, y), bags.fit(X, y))
    forest.save(tmp_path / "forest")
    for copy in ab.load(tmp_path / "forest"), pickle.loads(pickle.dumps(forest)):
        assert_identical(copy, bags)
        assert repr(copy) == repr(forest)
    assert_identical(
        fit_many(forest, X, y, params={"max_features": [1, forest.max_features]})[1], bags
    )
    assert_array_equal(*(ab.model_selection.cross_val_score(m, X, y, cv=2) for m in (forest, bags)))
    assert_array_equal(forest.contributions(X).values, bags.contributions(X).values)
    assert forest.to_onnx() == bags.to_onnx()
    longer = {"warm_start": True, "n_estimators": 6}
    assert_identical(forest.set_params(**longer).fit(X, y), bags.set_params(**longer).fit(X, y))


def test_an_old_tree_says_what_it_never_held(tmp_path):
    ab.load(FIXTURES / "v1" / "tree.safetensors").save(tmp_path / "again")
    pickled = pickle.loads((FIXTURES / "pickles" / "tree.pickle").read_bytes())
    for nodes in (
        ab.load(tmp_path / "again").tree_,
        pickled["fitted"].tree_,
        pickled["parts"]["tree"],
    ):
        for field in ("n_node_samples", "impurity"):
            with pytest.raises(AttributeError, match=f"an old file, which never held {field}"):
                getattr(nodes, field)
