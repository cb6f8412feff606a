"""Every route, and every plan of the shallow search, forced on small data, gives the same model."""

import numpy as np
import pytest
from sklearn.base import clone

from arrayboost import (
    AdaBoostRegressor,
    BaggingRegressor,
    DecisionStump,
    DecisionTreeRegressor,
    fit_many,
)
from arrayboost._core.engine import Tuning
from arrayboost._core.learners.learner import Settings
from arrayboost._core.shallow import layout
from arrayboost._core.shallow.plan import Plan, Shapes, plan_search
from arrayboost._core.splits.classification import GiniOfFew, StumpError
from arrayboost._core.splits.regression import Newton
from arrayboost._core.splits.telescoping import Gini
from arrayboost._training import bagging, search_setup
from arrayboost._training.route import Problem, Route, choose_route

from .helpers import assert_identical, bagged, boosted, messy, smooth, summed, tree, uneven_weights

ALL, HALVES = [slice(0, 6)], [slice(0, 3), slice(3, 6)]
PLANS = {
    "dense": Plan(ALL),
    "dense, best column first": Plan(ALL, True),
    "dense tiles": Plan(HALVES, True),
    "packed": Plan([], block_rows=99),
    "packed blocks": Plan([], block_rows=25),
    "packed by class": Plan([], block_rows=25, by_class=True),
    "screened": Plan([], spacing=4, block_rows=99),
    "screened by class": Plan([], spacing=3, block_rows=20, by_class=True),
}


@pytest.mark.parametrize("name", PLANS)
@pytest.mark.parametrize("as_on_a_gpu", [False, True], ids=["plain", "fixed-shapes"])
def test_every_plan_gives_the_same_stumps(backend, monkeypatch, fixed_shapes, name, as_on_a_gpu):
    plan = PLANS[name]
    (X, two), three = messy(80), messy(80, 3)[1]
    weights = [uneven_weights(80, seed) for seed in range(2)]
    cases = [
        (DecisionStump(), np.nan_to_num(X), two, None),
        (DecisionStump(criterion="gini", max_features=3), X, two, weights),
    ]
    if plan.spacing == 1 and not plan.by_class:
        cases.append((DecisionStump(criterion="error"), X, three, weights[0]))

    def fit(place):
        for stump, rows, y, weight in cases:
            yield from fit_many(boosted(stump, 3), place(rows), y, sample_weight=weight)

    expected = list(fit(np.asarray))
    monkeypatch.setattr(layout, "plan_search", lambda *_: plan)
    if as_on_a_gpu:
        fixed_shapes()
    for ours, theirs in zip(fit(backend), expected, strict=True):
        assert_identical(ours, theirs)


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
}


@pytest.fixture
def force(monkeypatch):
    """Call this with a route's name, and any plan."""

    def use(route, plan=None):
        monkeypatch.setattr(search_setup, "choose_route", lambda *_: Route(route, "of a test"))
        if plan is not None:
            monkeypatch.setattr(layout, "plan_search", lambda *_: plan)

    return use


@pytest.mark.parametrize("name", TREES)
@pytest.mark.parametrize("as_on_a_gpu", [False, True], ids=["plain", "fixed-shapes"])
def test_every_route_and_plan_gives_the_same_trees(backend, force, fixed_shapes, name, as_on_a_gpu):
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
    if name == "stumps":
        force("shallow", Plan([], drawn_only=True))
        assert_identical(clone(model).fit(backend(X), y, weights), expected)
    is_two_sums = n_classes <= 2 or getattr(model, "algorithm", None) == "logit"
    may_screen = is_two_sums and (learner.max_features is None or name == "stumps")
    for plan in PLANS.values() if backend.name == "numpy" else list(PLANS.values())[2::2]:
        if plan.by_class and name not in ("discrete", "bags", "stumps"):
            continue
        if may_screen or plan.spacing == 1:
            force("shallow", plan)
            assert_identical(clone(model).fit(backend(X), y, weights), expected)


@pytest.mark.parametrize("max_bins", [None, 5])
def test_models_with_tables_of_their_own_take_any_route(backend, force, max_bins):
    tables, labels = zip(*(messy(60, seed=seed) for seed in range(3)), strict=True)
    model, found = boosted(tree(3, max_bins=max_bins, max_features=3), 2, algorithm="logit"), []
    for route in "deep", "shallow", "drawn":
        force(route)
        found.append(fit_many(model, backend(np.stack(tables)), np.stack(labels)))
    for deep, shallow, drawn in zip(*found, strict=True):
        assert_identical(shallow, deep)
        assert_identical(drawn, deep)


def test_routes_follow_from_shapes_and_settings():
    table = Problem(100_000, 50, is_compact=False, on_gpu=False)

    def route(criterion, depth, problem=table, **settings):
        return choose_route(problem, Settings(criterion, None, depth, **settings)).name

    assert route(StumpError(2), 1) == route(Newton(0), 3) == "shallow"
    assert route(Newton(0), None) == route(Newton(0), 6) == route(Gini(26), 3) == "deep"
    assert route(Newton(0), 6, table._replace(on_gpu=True), max_bins=64) == "shallow"
    assert route(StumpError(2), 1, Problem(10**6, 10**5, is_compact=True, on_gpu=False)) == "deep"
    assert route(Gini(26), None, max_features=7) == "drawn"
    assert route(Gini(26), None, table._replace(density=0.1), max_features=7) == "deep"
    assert route(StumpError(2), 1, n_directions=3) == "oblique"


@pytest.mark.parametrize(
    ("learner", "said"),
    [
        (DecisionStump(), "The shallow search, with dense sums, because the learners are stumps."),
        (tree(None), "The deep search, because the trees may have more than 6 levels."),
    ],
)
def test_verbose_2_says_which_route_and_why(capsys, learner, said):
    for verbose in 1, 2:
        bagged(learner, verbose=verbose).fit(*smooth())
        assert capsys.readouterr().err.count(said) == verbose - 1


def test_plans_follow_from_shapes():
    cpu, gpu, edge = Tuning(2**17, False), Tuning(2**26, True), Settings(StumpError(2), None)
    large = Shapes(1, 1_000_000, 100, 1, True, n_edges=100_000_100)
    assert plan_search(Shapes(1, 1000, 2, 1), edge, cpu) == Plan([slice(0, 2)])
    assert plan_search(large, edge, cpu).name == "screened"
    assert plan_search(large, edge, gpu) == Plan([slice(0, 50), slice(50, 100)], True)
    assert plan_search(large, Settings(Newton(0), None), gpu).name == "screened"
    binned = large._replace(n_edges=25_700)
    assert plan_search(binned, Settings(GiniOfFew(4), None), gpu).name == "packed"


def test_zeros_leave_room_for_more_trees_in_a_slice(backend, monkeypatch, force, tile_cells):
    sizes, grow = [], bagging._grow

    def counted(job, settings, features, models, *rest):
        sizes.append(len(models))
        return grow(job, settings, features, models, *rest)

    monkeypatch.setattr(bagging, "_grow", counted)
    force("deep")
    tile_cells(2560 if backend.backend.on_gpu else 320)  # a GPU's slice has an eighth of the tiles
    X, y = smooth(40, 64)
    model = bagged(tree(1, criterion="entropy"), 4, n_jobs=1)
    model.fit(backend(X), y).fit(backend(X * (X > 1)), y)
    assert sizes == [2, 2, 4]
