import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import tree as sklearn_tree

from arrayboost import (
    BaggingClassifier,
    BaggingRegressor,
    DecisionStump,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
)
from tests import textbook
from tests.core.helpers import small_problems
from tests.helpers import assert_identical, boosted, messy, reopened, smooth, tree, uneven_weights


def assert_stump_is_best(backend, X, y, weights, criterion):
    model = DecisionStump(criterion=criterion).fit(backend(X), y, weights)
    labels = np.searchsorted(model.classes_, y)
    name = "sign" if criterion == "error" and len(model.classes_) == 2 else criterion
    expected = textbook.grow(X, labels, weights, name, max_depth=1)
    found = model.feature_, model.threshold_, not model.missing_go_to_left_, None, None
    assert found == expected or (expected is None and model.feature_ == -1)


@pytest.mark.parametrize("cells", [8, 2**16], ids=["tiled", "whole"])
@given(problem=small_problems(), criterion=st.sampled_from(["error", "gini"]))
@settings(max_examples=120)
def test_the_stump_is_the_best_of_all(backend, tile_cells, cells, problem, criterion):
    tile_cells(cells)
    assert_stump_is_best(backend, *problem, criterion)


@pytest.mark.parametrize("cells", [64, 900])
@pytest.mark.parametrize("criterion", ["error", "gini"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_each_kind_of_column_is_searched_exactly(backend, tile_cells, cells, criterion, n_classes):
    tile_cells(cells)
    X, y = messy(90, n_classes)
    for columns in ([0, 1, 2, 3, 4, 5], [1, 2, 3], [2, 3, 4], [3, 4], [5], [3, 2, 5]):
        for weights in (np.ones(90), uneven_weights(90)):
            assert_stump_is_best(backend, X[:, columns], y, weights, criterion)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_two_layouts_give_the_same_stumps(backend, n_classes):
    X, y = messy(n_classes=n_classes)
    as_stumps = boosted(DecisionStump(criterion="gini")).fit(backend(X), y, uneven_weights(len(y)))
    as_trees = boosted(tree(1, min_samples_split=3)).fit(backend(X), y, uneven_weights(len(y)))
    assert_identical(as_stumps, as_trees)


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("seed", range(3))
def test_the_gini_stump_is_scikit_learns(backend, n_classes, seed):
    X, y = smooth(n_classes=n_classes, seed=seed)
    weights = np.random.default_rng(seed).random(len(y))
    ours = DecisionStump(criterion="gini").fit(backend(X), y, weights)
    theirs = sklearn_tree.DecisionTreeClassifier(max_depth=1).fit(X, y, weights)
    assert (ours.feature_, ours.threshold_) == (theirs.tree_.feature[0], theirs.tree_.threshold[0])
    assert_allclose(backend.read(ours.predict_proba(backend(X))), theirs.predict_proba(X))
    assert_array_equal(ours.leaf_values_, theirs.tree_.value[1:, 0].argmax(axis=1))


@pytest.mark.parametrize("max_features", [None, 1, 2])
@pytest.mark.parametrize("classifies", [False, True])
def test_a_stump_whose_bag_has_only_constant_features_is_one_leaf(
    backend, classifies, max_features
):
    X = np.hstack([smooth(500, 10)[0], np.zeros((500, 10))])
    kind, learner, y = BaggingRegressor, DecisionTreeRegressor, 100 + X[:, 0]
    if classifies:
        kind, learner, y = BaggingClassifier, DecisionTreeClassifier, X[:, 0] > 0
    stump = learner(max_depth=1, max_features=max_features)
    model = kind(stump, 30, max_features=3, random_state=0).fit(backend(X), y)
    is_constant = [features.min() >= 10 for features in model.estimators_features_]
    assert any(is_constant)
    assert [x.get_n_leaves() == 1 for x in model.estimators_] == is_constant
    assert y.min() <= reopened(model).predict(X).min()
