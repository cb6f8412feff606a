"""The stump search and the tree search, against brute force and against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import tree as sklearn_tree

from arrayboost import (
    DecisionStump,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ObliqueStump,
    fit_many,
)

from . import textbook
from .helpers import (
    assert_identical,
    assert_same_splits,
    bagged,
    boosted,
    messy,
    smooth,
    tree,
    uneven_weights,
)

VALUES = st.sampled_from([-np.inf, -2.0, -0.0, 0.0, 0.0, 0.0, 1.0, 1.5, 7.0, np.inf, np.nan])


@st.composite
def small_problems(draw):
    n_rows = draw(st.integers(1, 24))
    X = draw(
        arrays(np.float64, (n_rows, draw(st.integers(1, 4))), elements=VALUES, fill=st.nothing())
    )
    y = draw(
        arrays(
            np.int64, n_rows, elements=st.integers(0, draw(st.integers(1, 2))), fill=st.nothing()
        )
    )
    weights = draw(arrays(np.float64, n_rows, elements=st.sampled_from([0.0, 1, 1, 2, 0.3])))
    weights[0] += not weights.any()
    return X, y, weights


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


class TestBins:
    @pytest.mark.parametrize("learner", [DecisionStump(), tree()], ids=["stump", "tree"])
    def test_enough_bins_change_nothing(self, backend, learner):
        X, y = messy()
        X, weights = backend(np.round(X)), uneven_weights(len(y))
        binned = boosted(learner).set_params(
            estimator=type(learner)(**learner.get_params() | {"max_bins": 12})
        )
        assert_identical(binned.fit(X, y, weights), boosted(learner).fit(X, y, weights))

    def test_cuts_fall_between_bins_of_equal_weight(self, backend):
        x, y = np.arange(100.0), np.arange(100) // 7 % 2
        model = DecisionTreeClassifier(max_bins=4).fit(backend.column(x), y)
        assert set(model.tree_.threshold[model.tree_.feature == 0]) == {24.5, 49.5, 74.5}
        model.fit(backend.column(x), y, np.where(x < 25, 3, 1))
        assert set(model.tree_.threshold[model.tree_.feature == 0]) == {12.5, 24.5, 62.5}

    def test_missing_values_have_a_bin_of_their_own(self, backend):
        X = backend.column([*range(20), *[np.nan] * 30])
        y = np.r_[np.zeros(10), np.ones(10), np.full(30, 2)]
        assert DecisionTreeClassifier(max_bins=2).fit(X, y).score(X, y) == 1


class TestOblique:
    def test_units_do_not_matter(self, backend):
        X, y = messy()
        other = X * [1e-9, 1, 3.7, 1e6, 12, 1e200] + [0, 1e6, -4, 0, 0.3, 0]
        ours, theirs = (boosted(ObliqueStump(), 8).fit(backend(x), y) for x in (X, other))
        assert_same_splits(ours, theirs)

    def test_direction_and_threshold_are_in_the_features_units(self):
        X, y = smooth()
        X = X * [1, 100, 0.01, 5] + 40
        model = ObliqueStump(n_directions=20, random_state=0).fit(X, y)
        side = (X @ model.direction_ >= model.threshold_).astype(int)
        assert_array_equal(model.leaf_values_[side], model.predict(X))

    def test_scales_are_the_median_and_the_interquartile_range(self, backend):
        X = np.column_stack([[1.0, 2, 4, 8, 16, 32, 64, 128, np.nan, np.inf], [0] * 9 + [6]])
        scales = ObliqueStump().fit(backend(X), np.arange(10) % 2)._fitted.models.scales
        assert_array_equal(scales.centre, [[12, 0]])
        assert_array_equal(2 * scales.half_spread, [[48 - 3, 6]])

    def test_it_learns_a_diagonal_and_shrugs_off_an_outlier(self):
        X = np.random.default_rng(0).random((400, 2))
        y = X[:, 0] > X[:, 1]
        X[0] *= 1e300
        assert ObliqueStump(n_directions=200, random_state=0).fit(X, y).score(X, y) > 0.97

    def test_missing_counts_as_the_median(self):
        X, y = smooth()
        model = boosted(ObliqueStump(), 20).fit(X, y)
        gaps, filled = X.copy(), X.copy()
        gaps[:, 0], filled[:, 0] = np.nan, np.median(X[:, 0])
        assert_array_equal(model.decision_function(gaps), model.decision_function(filled))


def mixed_columns(seed):
    """Distinct values, short and long runs, gaps, a copy and a constant, for two classes."""
    generator = np.random.default_rng(seed)
    X, y = smooth(700, 7, seed=seed)
    X[:, 1] = np.round(X[:, 1] + X[:, 0], 2)
    X[:, 2] = np.maximum(X[:, 2] + X[:, 6], generator.normal())
    X[:, 3] = np.round(X[:, 3] + X[:, 0])
    X[:, 4], X[:, 5] = X[:, 0], 1.0
    if seed % 2:
        X[generator.random(X.shape) < generator.random(7) * 0.3 * (1 + y[:, None])] = np.nan
    return X, y


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("max_bins", [None, 6, 200])
@pytest.mark.parametrize("criterion", ["error", "gini"])
def test_screens_blocks_and_chunks_find_what_a_full_scan_does(
    tile_cells, seed, max_bins, criterion
):
    X, y = mixed_columns(seed)
    weights = np.random.default_rng(seed).random((2, len(y))) ** 20 * (X[:, 6] < seed).astype(int)
    weights[:, :5] = 1e-9
    options = {"criterion": criterion, "max_bins": max_bins}
    stumps, few = DecisionStump(**options), DecisionStump(max_features=3, **options)

    def fit():
        return [
            boosted(stumps, 12, learning_rate=1.5, n_jobs=2).fit(X, y),
            boosted(few, 8).fit(X, y, weights[0]),
            boosted(tree(**options), 3).fit(X, y, weights[1]),
            bagged(tree(**options), 2).fit(X, y),
            *fit_many(boosted(stumps), X, [y, X[:, 6] > 0]),
            *fit_many(boosted(stumps, 3), X, y, sample_weight=[*weights, *weights[:, ::-1]]),
        ]

    tile_cells(2**24)
    expected = fit()
    for cells in (256, 1500, 6000):
        tile_cells(cells)
        for ours, theirs in zip(fit(), expected, strict=True):
            assert_identical(ours, theirs)


@pytest.mark.parametrize("learner", [DecisionStump(), DecisionStump(max_bins=9), tree(2)], ids=str)
def test_the_screen_runs_on_every_back_end(backend, tile_cells, learner):
    X, y = mixed_columns(1)
    expected = boosted(learner, 3).fit(X, y)
    tile_cells(1000)
    assert_identical(boosted(learner, 3).fit(backend(X), y), expected)
