import numpy as np
import pytest
from sklearn.base import clone

import arrayboost as ab
from arrayboost import DecisionStump, DecisionTreeClassifier, fit_many
from arrayboost._core.deep import candidates
from tests import textbook
from tests.helpers import assert_identical, boosted, messy, tree, uneven_weights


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
