import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import tree as sklearn_tree

from arrayboost import DecisionTreeClassifier, DecisionTreeRegressor
from tests import textbook
from tests.core.helpers import small_problems
from tests.helpers import XOR, messy, smooth, tree, uneven_weights


@pytest.mark.parametrize("depth", [2, 3])
@pytest.mark.parametrize("criterion", ["gini", "error"])
def test_first_split_gains_nothing(backend, depth, criterion):
    X, y = backend(XOR[0]), XOR[1]
    assert tree(depth, criterion=criterion).fit(X, y).score(X, y) == 1


@given(
    problem=small_problems(),
    criterion=st.sampled_from(["error", "gini", "entropy", "squared_error"]),
    max_depth=st.sampled_from([1, 2, None]),
    min_leaf=st.integers(1, 3),
)
def test_a_tree_makes_the_best_split_in_every_node(
    backend, problem, criterion, max_depth, min_leaf
):
    X, y, weights = problem
    kind = DecisionTreeRegressor if criterion == "squared_error" else DecisionTreeClassifier
    model = kind(criterion=criterion, max_depth=max_depth, min_samples_leaf=min_leaf)
    model.fit(backend(X), y, weights)
    assert textbook.nested(model.tree_) == textbook.grow(
        X, y, weights, criterion, max_depth, min_leaf
    )


@pytest.mark.parametrize(
    ("criterion", "n_classes"),
    [("gini", 2), ("gini", 6), ("entropy", 7), ("error", 3), ("error", 6), ("squared_error", 0)],
)
def test_a_full_tree_on_messy_data(backend, criterion, n_classes):
    (X, y), weights = messy(70, n_classes), uneven_weights(70)
    kind = DecisionTreeClassifier if n_classes else DecisionTreeRegressor
    model = kind(criterion=criterion).fit(backend(X), y, weights)
    assert textbook.nested(model.tree_) == textbook.grow(X, y, weights, criterion)


@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "DecisionTreeRegressor"])
@pytest.mark.parametrize(
    "limits", [{"min_samples_leaf": 12}, {"min_samples_leaf": 0.03, "min_samples_split": 0.2}]
)
def test_trees_and_their_importances_are_scikit_learns(name, limits):
    X, y = smooth(400, n_classes=3 * name.endswith("Classifier"))
    weights = np.random.default_rng(0).random(len(y))
    ours = globals()[name](max_depth=4, **limits).fit(X, y, weights)
    theirs = getattr(sklearn_tree, name)(max_depth=4, **limits, random_state=0).fit(X, y, weights)
    assert_allclose(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
