"""LogitBoost and least squares, and constrained stumps, against plain float64 loops."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor

import arrayboost as ab
from arrayboost._training import route, search_setup

from .helpers import (
    assert_identical,
    bagged,
    boosted,
    messy,
    output_of,
    smooth,
    summed,
    tree,
    uneven_weights,
)


def cuts(x):
    """Which rows go right, and whether that parts values by size. Ties go to the first."""
    missing = np.isnan(x)
    if missing.any():
        yield ~missing, False
    for value in np.unique(x[~missing])[1:]:
        yield x >= value, True
        yield (x >= value) | missing, True


def newton_tree(X, g, h, s, depth, least=1, signs=None):
    """What each row's leaf scores. With h the weights and s 0, this is a regression tree."""
    best, chosen = g.sum() ** 2 / (h.sum() + s) - 1e-12, None
    for feature in range(X.shape[1] * (depth > 0)):
        for right, is_ordered in cuts(X[:, feature]):
            if min(right.sum(), (~right).sum()) < least:
                continue
            low, high = (g[side].sum() / (h[side].sum() + s) for side in (~right, right))
            if signs and is_ordered and (high - low) * signs[feature] < 0:
                continue
            if (score := low * g[~right].sum() + high * g[right].sum()) > best + 1e-10:
                best, chosen = score, right
    scores = np.full(len(X), g.sum() / (h.sum() + s))
    for side in () if chosen is None else (chosen, ~chosen):
        scores[side] = newton_tree(X[side], g[side], h[side], s, depth - 1, least)
    return scores


LEARNERS = {
    "stumps": (1, 1, None),
    "trees": (2, 1, None),
    "large leaves": (1, 14, None),
    "constrained": (1, 3, [-1, -1, 1, 1, -1, 1]),
}


def live_data(n_classes):
    (X, y), weights = messy(80, n_classes), uneven_weights(80)
    return X, y, weights, weights > 0


@pytest.mark.parametrize(
    ("name", "n_classes"), [*((name, 2) for name in LEARNERS), ("stumps", 3), ("trees", 3)]
)
def test_logit_is_the_plain_loop(backend, name, n_classes):
    (depth, least, signs), (X, y, weights, live) = LEARNERS[name], live_data(n_classes)
    learner = tree(depth, criterion="error", min_samples_leaf=least, monotonic_cst=signs)
    model = boosted(learner, 4, algorithm="logit", learning_rate=0.6).fit(backend(X), y, weights)

    X, w, truth = X[live], weights[live], np.eye(n_classes)[y[live]]
    margin = np.tile(np.log(w @ truth / w.sum()), (len(X), 1))
    if n_classes == 2:
        margin, truth = margin[:, 1:] - margin[:, :1], truth[:, 1:]
    for _ in range(4):
        chance = expit(margin) if n_classes == 2 else softmax(margin, axis=1)
        for k, p in enumerate(chance.T):
            g, h = w * (truth[:, k] - p), w * p * (1 - p)
            typical = min(np.exp(np.log(w[truth[:, k] == own]).mean()) for own in (0, 1))
            margin[:, k] += 0.6 * newton_tree(X, g, h, typical, depth, least, signs)
    assert_allclose(backend.read(model.decision_function(backend(X))), margin.squeeze(), atol=1e-9)
    chance = expit(margin) if n_classes == 2 else softmax(margin, axis=1)
    assert_allclose(model.predict_proba(X)[:, -chance.shape[1] :], chance, atol=1e-9)
    hardness = w[:, None] * np.abs(truth - chance)
    assert_allclose(model.row_weights(X, y[live], w), (hardness / hardness.sum(axis=0)).squeeze())


@pytest.mark.parametrize("name", LEARNERS)
def test_least_squares_is_the_plain_loop(backend, name):
    (depth, least, signs), (X, y, weights, live) = LEARNERS[name], live_data(0)
    learner = ab.DecisionTreeRegressor(max_depth=depth, min_samples_leaf=least, monotonic_cst=signs)
    model = summed(learner, 4).fit(backend(X), y, weights)

    X, y, w = X[live], y[live], weights[live]
    predicted = np.full(len(y), np.average(y, weights=w))
    for _ in range(4):
        predicted += 0.5 * newton_tree(X, w * (y - predicted), w, 0, depth, least, signs)
    assert_allclose(backend.read(model.predict(backend(X))), predicted, atol=1e-9)
    assert model.estimator_errors_[-1] == pytest.approx(1 - model.score(X, y, w))


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-200, 0), (1e250, 0), (1, 1e9)])
def test_least_squares_is_gradient_boosting_at_any_scale(scale, offset):
    X, y = smooth(n_classes=0)
    theirs = GradientBoostingRegressor(n_estimators=20, learning_rate=0.5, max_depth=1).fit(X, y)
    ours = summed(None, 20).fit(X, y * scale + offset)
    assert_allclose((ours.predict(X) - offset) / scale, theirs.predict(X), atol=1e-6)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-6)


def test_least_squares_takes_any_regressor(backend):
    X, y = smooth(n_classes=0)
    model = summed(KNeighborsRegressor(9), 3).fit(backend(X), y)
    expected = y.mean() + 0.5 * sum(member.predict(X) for member in model)
    assert_allclose(backend.read(model.predict(backend(X))), expected)
    with pytest.raises(ValueError, match="takes no sample_weight"):
        model.fit(X, y, uneven_weights(120))


def test_what_has_nothing_to_learn_or_diverges_still_predicts():
    X, y = smooth(n_classes=0)
    assert_array_equal(summed().fit(X, np.full(120, 7.0)).predict(X), 7)
    assert np.isfinite(summed(None, 99, learning_rate=1e6).fit(X, y * 1e280).predict(X)).all()
    assert_array_equal(boosted(algorithm="logit").fit(X, ["a"] * 120).predict_proba(X), 1)
    wild = boosted(None, 99, algorithm="logit", learning_rate=1e6).fit(*smooth(n_classes=3))
    assert_allclose(wild.predict_proba(X).sum(axis=1), 1)


SIGNS = [-1, 0, 1, 0, 0, 1]
STUMPS = {
    "logit": (boosted(algorithm="logit"), 2),
    "logit, limited": (
        boosted(ab.DecisionStump(min_samples_leaf=0.2, monotonic_cst=SIGNS), algorithm="logit"),
        2,
    ),
    "logit, binned": (boosted(ab.DecisionStump(max_bins=4), 3, algorithm="logit"), 3),
    "error, limited": (boosted(ab.DecisionStump(min_samples_leaf=60, monotonic_cst=SIGNS)), 2),
    "real, constrained": (boosted(ab.DecisionStump(monotonic_cst=SIGNS), algorithm="real"), 2),
    "bags, limited": (bagged(ab.DecisionStump(criterion="gini", min_samples_leaf=50), 2), 3),
    "least squares": (summed(None, 12), 0),
    "drucker, limited": (
        ab.AdaBoostRegressor(
            ab.DecisionTreeRegressor(max_depth=1, min_samples_leaf=9, monotonic_cst=SIGNS),
            n_estimators=4,
        ),
        0,
    ),
}


@pytest.mark.parametrize("name", STUMPS)
def test_every_search_finds_the_same_stumps(backend, monkeypatch, tile_cells, name):
    model, n_classes = STUMPS[name]
    (X, y), weights = messy(400, n_classes), uneven_weights(400)
    expected = clone(model).fit(X, y, weights)
    for cells in 300, 1100:
        tile_cells(cells)
        assert_identical(clone(model).fit(backend(X), y, weights), expected)
    if backend.name == "numpy":
        monkeypatch.setattr(route, "_MOST_CELLS_SORTED", 0)
        assert_identical(clone(model).fit(scipy.sparse.csr_array(X), y, weights), expected)


def test_a_regression_stump_uses_the_shallow_search(monkeypatch):
    monkeypatch.delattr(search_setup, "DeepLearner")
    x = np.arange(100.0)[:, None]
    stump = ab.DecisionTreeRegressor(max_depth=1).fit(x, np.r_[1e37, x[1:, 0]])
    assert_allclose(stump.predict([[0], [9]]), [1e37, 50])


def constrained(kind, **options):
    return kind(monotonic_cst=SIGNS, **options)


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
    for column in np.flatnonzero(SIGNS):
        rows = np.repeat(X[:60, None], 40, axis=1)
        rows[..., column] = np.linspace(-3, 3, 40)
        said = output_of(expected, rows.reshape(-1, 6)).reshape(60, 40, -1)[..., -1]
        assert (np.diff(said) * SIGNS[column] >= 0).all()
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


@pytest.mark.parametrize("scale", [1, 1e300])
@pytest.mark.parametrize("kind", [ab.BaggingRegressor, ab.RandomForestRegressor])
def test_the_spread_of_the_bags(backend, kind, scale):
    X, y = smooth(60, n_classes=0)
    model = kind(n_estimators=5, random_state=0).fit(X, y * scale)
    mean, spread = map(backend.read, model.predict(backend(X), return_std=True))
    assert_array_equal(mean, model.predict(X))
    assert_array_equal(spread, model.predict(X, return_std=True)[1])
    assert_allclose(
        spread / scale, np.std([x.predict(X) / scale for x in model], axis=0), atol=1e-11
    )


@pytest.mark.parametrize(
    ("share", "class_weight", "heavy"),
    [(0.02, {0: 1, 1: 1e5}, 1), (0.9, {0: 1, 1: 1e5}, 1), (0.5, None, 1e8)],
)
def test_heavy_rows_do_not_set_the_smoothing(backend, share, class_weight, heavy):
    y = (np.arange(1000) < share * 1000).astype(int)
    model = boosted(None, 50, algorithm="logit", learning_rate=0.3, class_weight=class_weight)
    weights = np.where(np.arange(1000) < 5, heavy, 1)
    assert model.fit(backend.column(y), y, weights).score(backend.column(y), y) == 1
