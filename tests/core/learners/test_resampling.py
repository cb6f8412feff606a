import numpy as np
import pytest
from sklearn import tree as their_trees
from sklearn.base import clone
from sklearn.datasets import load_diabetes
from sklearn.model_selection import cross_val_score

import arrayboost as ab
from tests.helpers import assert_identical, boosted, plain


@pytest.mark.filterwarnings("ignore:scikit-learn's DecisionTree")
@pytest.mark.parametrize("kind", [ab.DecisionTreeRegressor, their_trees.DecisionTreeRegressor])
def test_a_tree_that_would_be_perfect_at_once_is_resampled(kind):
    X, y = load_diabetes(return_X_y=True)
    model = ab.AdaBoostRegressor(kind(), random_state=0)
    assert cross_val_score(model, X, y).mean() >= 0.33
    assert len(model.set_params(resample=False).fit(X, y)) == 1


def test_resampling_gives_one_model_everywhere(backend):
    X, y = plain(classifies=False)
    model = ab.AdaBoostRegressor(ab.DecisionTreeRegressor(), n_estimators=3, random_state=0)
    expected = clone(model).fit(X[:60], y[:60])
    assert_identical(model.fit(backend(X), y, np.arange(200) < 60), expected)
    assert [25 < x.tree_.n_node_samples[0] < 50 for x in model] == [True] * 3


def test_a_resampled_learners_error_is_that_of_every_row():
    X, y = plain()
    model = boosted(resample=True).fit(X, y)
    assert model.estimator_errors_[0] == pytest.approx(np.mean(model[0].predict(X) != y))
    assert model[0].threshold_ != boosted().fit(X, y)[0].threshold_
