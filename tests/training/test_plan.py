import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from sklearn.base import clone

import arrayboost as ab
from arrayboost import (
    AdaBoostRegressor,
    BaggingRegressor,
    DecisionStump,
    DecisionTreeRegressor,
    fit_many,
)
from arrayboost._core.learners.learner import Settings
from arrayboost._core.shallow.layout import Layout
from arrayboost._core.splits.classification import StumpError
from arrayboost._core.splits.regression import Newton
from arrayboost._core.splits.telescoping import Gini
from arrayboost._training.planning.plan import plan_fit
from arrayboost._training.planning.workload import Limits, Workload
from tests.core.shallow.helpers import LAYOUTS
from tests.helpers import (
    assert_identical,
    bagged,
    boosted,
    messy,
    smooth,
    summed,
    tree,
    uneven_weights,
)

RISING_AND_FALLING = [-1, 0, 1, 0, 0, 1]
STUMPS = {
    "logit": (boosted(algorithm="logit"), 2),
    "logit, limited": (
        boosted(
            ab.DecisionStump(min_samples_leaf=0.2, monotonic_cst=RISING_AND_FALLING),
            algorithm="logit",
        ),
        2,
    ),
    "logit, binned": (boosted(ab.DecisionStump(max_bins=4), 3, algorithm="logit"), 3),
    "error, limited": (
        boosted(ab.DecisionStump(min_samples_leaf=60, monotonic_cst=RISING_AND_FALLING)),
        2,
    ),
    "real, constrained": (
        boosted(ab.DecisionStump(monotonic_cst=RISING_AND_FALLING), algorithm="real"),
        2,
    ),
    "bags, limited": (bagged(ab.DecisionStump(criterion="gini", min_samples_leaf=50), 2), 3),
    "least squares": (summed(None, 12), 0),
    "drucker, limited": (
        ab.AdaBoostRegressor(
            ab.DecisionTreeRegressor(
                max_depth=1, min_samples_leaf=9, monotonic_cst=RISING_AND_FALLING
            ),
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
        monkeypatch.setattr("arrayboost._training.planning.search_choice._MOST_CELLS_SORTED", 0)
        assert_identical(clone(model).fit(scipy.sparse.csr_array(X), y, weights), expected)


def test_a_regression_stump_uses_the_shallow_search(plans):
    x = np.arange(100.0)[:, None]
    stump = ab.DecisionTreeRegressor(max_depth=1).fit(x, np.r_[1e37, x[1:, 0]])
    assert_allclose(stump.predict([[0], [9]]), [1e37, 50])
    assert plans[0].search == "shallow"


SIGNS = [1, 0, -1, 0, 0, -1]


numeric = DecisionTreeRegressor


# Name: (estimator, number of classes).
TREES = {
    "discrete": (boosted(tree(3), 2), 2),
    "error, three classes": (boosted(tree(2, criterion="error", min_samples_split=30), 2), 3),
    "entropy, pruned": (boosted(tree(4, criterion="entropy", max_leaf_nodes=5), 2), 2),
    "many classes": (boosted(tree(2, max_bins=6, class_weight={0: 0, 1: 3}), 2), 6),
    "real, constrained": (boosted(tree(3, monotonic_cst=SIGNS), 2, algorithm="real"), 2),
    "logit": (boosted(tree(3), 2, algorithm="logit"), 2),
    "logit, many": (boosted(tree(2, min_samples_leaf=4, max_bins=9), 2, algorithm="logit"), 3),
    "least squares": (summed(numeric(max_depth=3, min_impurity_decrease=0.01), 2), 0),
    "drucker": (
        AdaBoostRegressor(numeric(max_depth=2), n_estimators=2, resample=True, random_state=0),
        0,
    ),
    "drawn": (boosted(tree(3, max_features=2, min_weight_fraction_leaf=0.05), 2), 2),
    "bags": (bagged(tree(6), 2, max_features=4, oob_score=False), 2),
    "forest": (bagged(tree(2, max_features=2), 3, bootstrap_features=True), 3),
    "bagged means": (BaggingRegressor(numeric(max_depth=2), 2, random_state=0), 0),
    "drawn, many classes": (boosted(tree(4, max_features=3, max_bins=7), 2), 6),
    "drawn means": (summed(numeric(max_depth=3, max_features=2, monotonic_cst=SIGNS), 2), 0),
    "stumps": (bagged(DecisionStump(max_features=2), 4), 2),
    "stumps, many classes": (boosted(DecisionStump(max_features=2), 4), 5),
}
BY_CLASS = {"discrete", "bags", "stumps"} | {x for x in TREES if x.endswith("many classes")}


@pytest.mark.parametrize("name", TREES)
@pytest.mark.parametrize("as_on_a_gpu", [False, True], ids=["plain", "fixed-shapes"])
def test_every_search_and_layout_gives_the_same_trees(
    backend, force, fixed_shapes, name, as_on_a_gpu
):
    model, n_classes = TREES[name]
    (X, y), weights = messy(90, n_classes), uneven_weights(90)
    force("deep")
    expected, learner = clone(model).fit(X, y, weights), model.estimator
    if as_on_a_gpu:
        fixed_shapes()
    assert_identical(clone(model).fit(backend(X), y, weights), expected)
    if learner.max_features:
        force("drawn")
        assert_identical(clone(model).fit(backend(X), y, weights), expected)
    if isinstance(learner, DecisionStump):
        force("shallow", Layout("drawn"))
        assert_identical(clone(model).fit(backend(X), y, weights), expected)
    is_two_sums = n_classes <= 2 or getattr(model, "algorithm", None) == "logit"
    draws_in_a_tree = learner.max_features is not None and not isinstance(learner, DecisionStump)
    may_screen = is_two_sums and not draws_in_a_tree
    for layout in LAYOUTS.values() if backend.name == "numpy" else list(LAYOUTS.values())[2::2]:
        if layout.by_class and name not in BY_CLASS:
            continue
        if may_screen or layout.spacing == 1 or (layout.by_class and not draws_in_a_tree):
            force("shallow", layout)
            assert_identical(clone(model).fit(backend(X), y, weights), expected)


@pytest.mark.parametrize("max_bins", [None, 5])
def test_models_with_tables_of_their_own_take_any_search(backend, force, max_bins):
    tables, labels = zip(*(messy(60, seed=seed) for seed in range(3)), strict=True)
    model, found = boosted(tree(3, max_bins=max_bins, max_features=3), 2, algorithm="logit"), []
    for search in "deep", "shallow", "drawn":
        force(search)
        found.append(fit_many(model, backend(np.stack(tables)), np.stack(labels)))
    for deep, shallow, drawn in zip(*found, strict=True):
        assert_identical(shallow, deep)
        assert_identical(drawn, deep)


@pytest.mark.parametrize("layout", ["dense", "dense tiles", "packed", "screened"])
@pytest.mark.parametrize(
    ("model", "n_classes"),
    [STUMPS["error, limited"], STUMPS["least squares"], TREES["logit, many"], TREES["bags"]],
    ids=["stumps", "least squares", "logit", "bags"],
)
def test_models_with_tables_of_their_own_take_any_layout(backend, force, model, n_classes, layout):
    tables, labels = zip(*(messy(130 + 9 * i, n_classes, i) for i in range(3)), strict=True)
    tables = [np.nan_to_num(tables[0]), np.round(tables[1]), tables[2]]
    expected = [clone(model).fit(X, y) for X, y in zip(tables, labels, strict=True)]
    force("shallow", LAYOUTS[layout])
    batch = fit_many(model, list(map(backend, tables)), list(labels))
    for found, alone in zip(batch, expected, strict=True):
        assert_identical(found, alone)


CPU, GPU = Limits(2**17), Limits(2**26, on_gpu=True, can_capture=True)


def planned(criterion, depth, work, limits=CPU, **settings):
    return plan_fit(work, Settings(criterion, None, depth, **settings), limits)


def test_the_search_follows_from_sizes_and_settings():
    table = Workload(100_000, 50)

    def search(criterion, depth, work=table, limits=CPU, **settings):
        return planned(criterion, depth, work, limits, **settings).search

    assert search(StumpError(2), 1) == search(Newton(0), 3) == "shallow"
    assert search(Newton(0), None) == search(Newton(0), 6) == search(Gini(26), 3) == "deep"
    assert search(Newton(0), 6, table._replace(distinct=0.001), GPU) == "shallow"
    assert search(StumpError(2), 1, Workload(10**6, 10**5, is_compact=True)) == "deep"
    assert search(Gini(26), None, max_features=7) == "drawn"
    assert search(Gini(26), None, table._replace(density=0.1), max_features=7) == "deep"
    assert search(StumpError(2), 1, n_directions=3) == "projected"
    assert search(StumpError(2), 2, n_directions=3) == "oblique"


def test_the_layout_and_the_capture_follow_from_sizes():
    large, error = Workload(1_000_000, 100, has_classes=True), StumpError(2)
    assert planned(error, 1, Workload(1000, 2)).layout == Layout("dense")
    assert planned(error, 1, large).layout.name == "screened"
    repeated, wide = Workload(4000, 10, distinct=0.15), Workload(1000, 500, has_classes=True)
    assert [planned(Newton(0), x, repeated).layout.name for x in (1, 3)] == ["dense", "packed"]
    assert planned(error, 1, wide).layout.name == "dense"
    assert planned(error, 1, wide._replace(units=(1,) * 8)).layout.name == "screened"
    on_a_gpu = planned(error, 1, large, GPU)
    assert (on_a_gpu.layout, on_a_gpu.captures) == (Layout("dense", features_in_a_tile=67), True)
    on_a_gpu = planned(Newton(0), 1, large, GPU)
    assert (on_a_gpu.layout.name, on_a_gpu.captures) == ("screened", False)
    for n_classes in 4, 50:
        on_a_gpu = planned(Gini(n_classes), 1, large._replace(distinct=0.0003), GPU)
        assert (on_a_gpu.layout.name, on_a_gpu.layout.by_class) == ("packed", True)
        assert on_a_gpu.captures
    assert planned(Gini(10), 3, large).layout.name == "screened"
    assert planned(Gini(10), 1, large, max_features=10).layout.by_class
    assert planned(Gini(10), 3, large._replace(distinct=2e-5), max_features=10).layout.by_class
    assert planned(Gini(10), 3, large, max_features=10).search == "drawn"
    assert planned(Gini(10), 1, large, max_features=2).search == "drawn"
    bags = planned(error, 1, large._replace(boosts=False), GPU)
    assert not bags.captures
    assert not any("Rounds" in reason for reason in bags.reasons)
    assert not planned(error, 1, large._replace(repeats_task=False), GPU).captures


@pytest.mark.parametrize(
    ("learner", "said"),
    [
        (
            DecisionStump(),
            "The shallow search, because the learners are stumps.\n"
            "The dense layout, because the table is small.\n"
            "Slices: 1, of up to 4 models or bags each.\n",
        ),
        (tree(None), "The deep search, because the trees may have more than 6 levels."),
    ],
)
def test_verbose_2_prints_the_plan(capsys, learner, said):
    for verbose in 1, 2:
        bagged(learner, verbose=verbose).fit(*smooth())
        assert capsys.readouterr().err.count(said) == verbose - 1
