import numpy as np
import pytest

from tests.helpers import assert_same_splits, boosted, smooth, tree


def test_a_boosted_trees_class_weight_leaves_the_rules_weights_alone():
    X, y = smooth(n_classes=3)
    model = boosted(tree(2, class_weight={0: 0, 1: 5}), 1).fit(X, y)
    assert_same_splits(model.estimators_[0], tree(2).fit(X, y, np.array([0, 5, 1])[y]))
    assert model.estimator_errors_[0] == pytest.approx(1 - model.score(X, y))
