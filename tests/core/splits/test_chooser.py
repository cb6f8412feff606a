from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import arrayboost as ab
from arrayboost import DecisionStump, DecisionTreeClassifier, DecisionTreeRegressor, ObliqueStump
from tests.core.helpers import SEARCHES, root_threshold
from tests.helpers import assert_identical, bagged, boosted, summed, tree


@SEARCHES
def test_repeated_values(backend, model):
    X, y = backend.column([0, 0, 0, 1]), [0, 0, 1, 1]
    assert model.fit(X, y).score(X, y) == 0.75
    assert root_threshold(model) == 0.5


@pytest.mark.parametrize(
    "model",
    [
        DecisionStump(),
        ObliqueStump(),
        tree(),
        boosted(),
        boosted(algorithm="real"),
        boosted(tree(), algorithm="gentle"),
        bagged(None, 15),
    ],
    ids=["stump", "oblique", "tree", "discrete", "real", "gentle", "bagging"],
)
@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([3] * 6, [4, 7, 7, 7, 7, 7]),
        ([np.nan] * 6, [4, 5, 7, 7, 7, 7]),
        ([1], [7]),
        ([1, 2, 3], [7, 7, 7]),
    ],
    ids=["constant", "missing", "one row", "one class"],
)
def test_no_cut_at_all(backend, model, x, y):
    model, X = clone(model).fit(backend.column(x), y), backend.column([0, 3, np.nan])
    assert_array_equal(backend.read(model.predict(X)), 7)
    probabilities = backend.read(model.predict_proba(X))
    assert probabilities.shape == (3, len(set(y)))
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(model.feature_importances_, [0])


@SEARCHES
def test_precision(backend, model):
    X, y = backend.column(1.7e9 + np.arange(4)), [0, 0, 1, 1]
    assert model.fit(X, y).score(X, y) == 1


@SEARCHES
@pytest.mark.parametrize(
    ("lower", "upper"),
    [
        (1.0, np.nextafter(1.0, 2)),
        (1e308, 1.7e308),
        (-1.7e308, 1.7e308),
        (1, np.inf),
        (-np.inf, 1),
        (-np.inf, np.inf),
        (0, 5e-324),
        (-5e-324, -0.0),
    ],
)
def test_midpoints(backend, model, lower, upper):
    X = backend.column([lower, upper])
    assert model.fit(X, [0, 1]).score(X, [0, 1]) == 1
    assert lower < root_threshold(model) <= upper


@pytest.mark.parametrize("learner", [None, tree()], ids=["stump", "tree"])
def test_neighbouring_float32(backend, learner):
    X = backend([[1], [np.nextafter(np.float32(1), 2)]], np.float32)
    assert boosted(learner).fit(X, [0, 1]).score(X, [0, 1]) == 1


@SEARCHES
@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([1, 2, np.nan, np.nan], [0, 0, 1, 1]),
        ([1, 2, np.nan], [0, 1, 1]),
        ([1, 2, np.nan], [0, 1, 0]),
        ([-np.inf, np.nan], [0, 1]),
    ],
    ids=["apart", "right", "left", "beside -inf"],
)
def test_missing_values(backend, model, x, y):
    assert model.fit(backend.column(x), y).score(backend.column(x), y) == 1


@SEARCHES
@pytest.mark.parametrize(("weights", "expected"), [([1, 2], 1), ([2, 1], 0), ([1, 1], 0)])
def test_a_first_missing_value_takes_the_heavier_side(backend, model, weights, expected):
    model.fit(backend.column([0, 1]), [0, 1], weights)
    assert_array_equal(backend.read(model.predict(backend.column([np.nan]))), [expected])


def exact_gains(X, y, weights, criterion):
    """By (feature, threshold), in the order of ties: the impurity removed, in exact arithmetic."""
    weights = np.array(list(map(Fraction, weights)))
    outputs = [np.array(list(map(Fraction, y.astype(float))))]
    if criterion != "squared_error":
        outputs = [(y == label).astype(int) for label in np.unique(y)]

    def purity(rows):
        sums = [(weights * output)[rows].sum() for output in outputs]
        return max(sums) if criterion == "error" else sum(x * x for x in sums) / weights[rows].sum()

    whole = purity(np.ones(len(y), bool))
    return {
        (feature, cut): (purity(x < cut) + purity(x >= cut) - whole) / weights.sum()
        for feature, x in enumerate(X.T)
        for cut in (lower / 2 + upper / 2 for lower, upper in pairwise(np.unique(x)))
    }


def lopsided(kind, n_classes, seed):
    """Few distinct values, and a column that mirrors another, so that cuts tie exactly."""
    generator = np.random.default_rng(seed)
    X = generator.integers(0, 4, (60, 4)).astype(float)
    X[:, 3] = -X[:, 2]
    y, weights = X[:, 2] + generator.normal(size=60), generator.choice([0.3, 1, 2], 60)
    if n_classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))
    if kind == "outlier":
        y[0], weights[0] = 10.0 ** (4 + seed), 10.0 ** -(4 + seed)
    elif kind == "tiny weights":
        weights *= 10.0 ** -generator.integers(0, 4 * seed + 4, 60)
    else:
        weights[y > 0] *= 10.0 ** -(3 + seed)
    return X, y, weights


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("kind", "criterion", "n_classes"),
    [
        ("outlier", "squared_error", 0),
        ("tiny weights", "squared_error", 0),
        *((kind, "gini", n) for kind in ("tiny weights", "rare classes") for n in (2, 3, 6)),
        ("tiny weights", "error", 2),
        ("tiny weights", "error", 3),
    ],
)
def test_the_cut_is_the_first_of_the_best_in_exact_arithmetic(
    backend, kind, criterion, n_classes, seed
):
    X, y, weights = lopsided(kind, n_classes, seed)
    gains = exact_gains(X, y, weights, criterion)
    best, learner = (
        max(gains.values()),
        DecisionTreeClassifier if n_classes else DecisionTreeRegressor,
    )
    for least in 2, 3:  # as a stump, and as a tree's root
        model = learner(criterion=criterion, max_depth=1, min_samples_split=least)
        nodes = model.fit(backend(X), y, weights).tree_
        chosen = nodes.feature[0], nodes.threshold[0]
        assert gains[chosen] >= best * (1 - Fraction(1, 10**6))
        assert chosen <= next(cut for cut, gain in gains.items() if gain == best)


def bits(n_rows):
    return np.random.default_rng(0).integers(0, 2, (n_rows, 4)).astype(float)


@pytest.mark.parametrize(
    ("learner", "outlier", "weight"),
    [(None, 1e6, 1e-3), (DecisionTreeRegressor(max_depth=2), -1e9, 1e-7)],
    ids=["stumps", "trees"],
)
def test_one_outlier_does_not_make_every_cut_a_tie(backend, learner, outlier, weight):
    X = bits(200_000 if backend.name == "numpy" else 20_000)
    mean = 2 * X[:, 2] + X[:, 3]
    y, weights = mean + np.random.default_rng(1).normal(size=len(X)), np.ones(len(X))
    y[0], weights[0] = outlier, weight
    assert summed(learner, 10).fit(backend(X), y, weights).score(X, mean) > 0.99


@pytest.mark.parametrize(
    ("learner", "n_classes", "share"),
    [
        (DecisionStump(criterion="gini"), 2, 2e-5),
        (tree(2), 2, 1e-9),
        (tree(2), 6, 1e-6),
        (tree(2, criterion="entropy"), 3, 1e-11),
    ],
)
def test_a_rare_class_does_not_make_every_cut_a_tie(backend, learner, n_classes, share):
    X = bits(2000)
    y = (X[:, 2] * (np.arange(2000) % 3 == 0)) * (1 + np.arange(2000) // 3 % (n_classes - 1))
    model = clone(learner).fit(backend(X), y, np.where(y > 0, 5 * share, 1))
    assert model.feature_importances_.argmax() == model._tree().feature[0] == 2


def test_one_heavy_row_does_not_make_every_error_a_tie(backend):
    X, weights = bits(200), np.r_[1e13, np.ones(199)]
    assert DecisionStump().fit(backend(X), X[:, 2], weights).feature_ == 2


def test_a_forest_of_noise_favours_no_column():
    generator = np.random.default_rng(0)
    X, y = generator.normal(size=(300, 20)), generator.normal(size=300)
    model = ab.RandomForestRegressor(30, random_state=0).fit(X, y)
    features = np.concatenate([member.tree_.feature for member in model])
    shares = np.bincount(features[features >= 0]) / np.sum(features >= 0)
    assert 0.035 < shares.min() < shares.max() < 0.07


@pytest.mark.parametrize(
    "learner", [DecisionStump(), tree(2), tree(None, criterion="entropy")], ids=str
)
def test_bags_share_out_copies_of_a_column_and_other_models_take_the_first(
    backend, tile_cells, learner
):
    x = np.random.default_rng(0).normal(size=(60, 1))
    X, y = np.tile(x, 4), x[:, 0] > 0
    model = bagged(learner, 120).fit(backend(X), y)
    assert model.feature_importances_.min() > 0.15
    assert_array_equal(boosted(learner).fit(backend(X), y).feature_importances_, [1, 0, 0, 0])
    expected = bagged(learner, 4).fit(X, y)
    for cells in 40, 200:
        tile_cells(cells)
        assert_identical(bagged(learner, 4).fit(backend(X), y), expected)
