import numpy as np
import pytest
from numpy.testing import assert_array_equal

import arrayboost as ab
from arrayboost import DecisionStump, DecisionTreeClassifier
from arrayboost._core.learners.feature_draws import Draws
from arrayboost._runtime.engines import HOST_ENGINE
from tests.core.helpers import KEYS
from tests.helpers import bagged, smooth


@pytest.mark.parametrize("n_varying", [0, 1, 3, 8, 20])
def test_a_node_draws_again_if_most_of_its_features_are_constant(n_varying):
    draws, varies = Draws.of(HOST_ENGINE, KEYS[:500], 4, 20, None), np.arange(20) < n_varying
    features = draws.settled(HOST_ENGINE, np.broadcast_to(varies, (500, 20)))
    is_kept = (varies[draws.features].sum(axis=1) >= 2) | (n_varying == 0)
    assert_array_equal(features[is_kept], draws.features[is_kept])
    assert varies[features[~is_kept]].all()
    assert all(len(set(own)) == min(n_varying, 4) for own in features[~is_kept])


def test_a_forest_among_constant_columns_still_fits_its_rows(backend):
    X, y = smooth(100, 3)
    X = np.column_stack([np.ones((100, 30)), X])
    model = ab.RandomForestClassifier(2, bootstrap=False, random_state=0).fit(backend(X), y)
    assert model.score(X, y) == 1


@pytest.mark.parametrize("kind", [DecisionStump, DecisionTreeClassifier])
@pytest.mark.parametrize("cells", [64, 2**16])
def test_max_features_draws_evenly_among_those_that_vary(tile_cells, kind, cells):
    tile_cells(cells)
    X, y = smooth(40)
    X = np.column_stack([np.ones(40), X[:, 0], np.full(40, np.nan), X[:, 0] + X[:, 1]])
    learner = kind(criterion="gini", max_features=1)
    model = bagged(learner, 200, bootstrap=False).fit(X, y)
    roots = np.bincount([member._tree().feature[0] for member in model.estimators_], minlength=4)
    assert roots[0] == roots[2] == 0
    assert 75 < roots[1] < 125
    assert kind is DecisionStump or all(member.score(X, y) == 1 for member in model.estimators_[:5])
