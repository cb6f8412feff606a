import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import arrayboost as ab
from tests.helpers import assert_identical, bagged, boosted, messy, output_of, smooth, summed, tree

RISING_AND_FALLING = [-1, 0, 1, 0, 0, 1]


def constrained(kind, **options):
    return kind(monotonic_cst=RISING_AND_FALLING, **options)


CONSTRAINED = {
    "discrete": (boosted(constrained(ab.DecisionStump), 12), 2),
    "random axis": (
        boosted(constrained(ab.DecisionStump, max_features=2, min_samples_leaf=4), 12),
        2,
    ),
    "error trees": (boosted(constrained(tree, criterion="error"), 4), 2),
    "real trees": (boosted(constrained(tree), 4, algorithm="real"), 2),
    "gentle": (boosted(constrained(tree, criterion="entropy"), 3, algorithm="gentle"), 2),
    "logit trees": (boosted(constrained(tree, max_depth=4), 3, algorithm="logit"), 2),
    "hard bags": (bagged(constrained(tree, max_depth=None), 2), 2),
    "forest": (
        constrained(ab.RandomForestClassifier, n_estimators=2, max_leaf_nodes=9, random_state=0),
        2,
    ),
    "drucker": (
        ab.AdaBoostRegressor(constrained(ab.DecisionTreeRegressor, max_depth=3), n_estimators=3),
        0,
    ),
    "least squares": (summed(constrained(ab.DecisionTreeRegressor, max_depth=3), 3), 0),
    "full tree": (constrained(ab.DecisionTreeRegressor), 0),
}


@pytest.mark.parametrize("name", CONSTRAINED)
def test_a_constrained_column_never_goes_the_other_way(backend, fixed_shapes, name):
    model, n_classes = CONSTRAINED[name]
    X, y = messy(150, n_classes)
    expected = clone(model).fit(X, y)
    assert_identical(clone(model).fit(backend(X), y), expected)
    if backend.name != "numpy":
        return
    moved = 0
    for column in np.flatnonzero(RISING_AND_FALLING):
        rows = np.repeat(X[:60, None], 40, axis=1)
        rows[..., column] = np.linspace(-3, 3, 40)
        said = output_of(expected, rows.reshape(-1, 6)).reshape(60, 40, -1)[..., -1]
        assert (np.diff(said) * RISING_AND_FALLING[column] >= 0).all()
        moved += np.diff(said).any()
    assert moved
    fixed_shapes()
    assert_identical(clone(model).fit(X, y), expected)


def test_nan_is_free_of_the_constraint():
    X, y = [[0], [1], [np.nan], [np.nan]], [0, 0, 1, 1]
    for sign in -1, 1:
        for kind in ab.DecisionStump, tree:
            assert kind(monotonic_cst=[sign]).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (boosted(LogisticRegression(), algorithm="logit"), "own learners"),
        (boosted(tree(class_weight="balanced"), algorithm="logit"), "class_weight to the booster"),
        (boosted(algorithm="logit", resample=True), "does not apply"),
        (summed(algorithm="median"), "'drucker'"),
        (tree(monotonic_cst=[1, 0, 0, 0]), "y has 3 classes"),
        (tree(monotonic_cst=[1]), "1 entries, but X has 4"),
        (tree(monotonic_cst=[2, 0, 0, 0]), "-1, 0 or 1"),
        (tree(monotonic_cst=1), "-1, 0 or 1"),
        (tree(monotonic_cst={"age": 1}), "no column names"),
        (tree(monotonic_cst=[1, 0, 0, 0], n_directions=2), "axis splits"),
        (ab.DecisionStump(min_samples_leaf=0), "min_samples_leaf"),
    ],
)
def test_what_cannot_hold_is_refused(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*smooth(n_classes=3))
