import pytest
from sklearn.base import clone

import arrayboost as ab
from arrayboost._core.deep import grower
from tests.helpers import assert_identical, messy


@pytest.mark.parametrize("n_leaves", [8, 13, 31])
@pytest.mark.parametrize("n_classes", [0, 2, 6])
def test_a_tree_stops_growing_what_it_would_prune(monkeypatch, n_leaves, n_classes):
    kind = ab.RandomForestClassifier if n_classes else ab.RandomForestRegressor
    model, (X, y) = kind(4, max_leaf_nodes=n_leaves, random_state=0), messy(900, n_classes)
    n_nodes, trees = [], grower.Growth.trees

    def counted(growth, levels, gains):
        n_nodes.append(sum(len(gain) for gain in gains))
        return trees(growth, levels, gains)

    monkeypatch.setattr(grower.Growth, "trees", counted)
    found = clone(model).set_params(n_jobs=1).fit(X, y)
    monkeypatch.setattr(grower, "LeafBudget", lambda *_: None)
    assert_identical(found, model.set_params(n_jobs=1).fit(X, y))
    assert n_nodes[0] < 0.85 * n_nodes[1]
