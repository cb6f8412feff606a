import pickle

import pytest
from numpy.testing import assert_array_equal

import arrayboost as ab
from arrayboost import fit_many
from tests.helpers import assert_identical, bagged, messy, tree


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
