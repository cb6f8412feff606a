"""Every plan of the stump search, forced on small data, gives the same stumps."""

import numpy as np
import pytest

from arrayboost import DecisionStump, fit_many
from arrayboost._core.engine import Tuning
from arrayboost._core.search import layout
from arrayboost._core.search.criteria import Edge, Variance
from arrayboost._core.search.plan import Plan, Shapes, plan_search
from arrayboost._training import bagging

from .helpers import assert_identical, bagged, boosted, messy, smooth, tree, uneven_weights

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
    if plan.spacing > 1 and (as_on_a_gpu or backend.backend.on_gpu):
        pytest.skip("the screen reads from the device, so no GPU is given it")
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


def test_plans_follow_from_shapes():
    cpu, gpu = Tuning(2**17, False), Tuning(2**26, True)
    large = Shapes(1, 1_000_000, 100, 1, True, n_marks=100_000_100)
    assert plan_search(Shapes(1, 1000, 2, 1), Edge(2), cpu) == Plan([slice(0, 2)])
    assert plan_search(large, Edge(2), cpu).spacing > 1
    assert plan_search(large, Edge(2), gpu) == Plan([slice(0, 50), slice(50, 100)], True)
    assert plan_search(large._replace(n_marks=25_700), Variance(4), gpu).dense == []


def test_zeros_leave_room_for_more_trees_in_a_slice(backend, monkeypatch, tile_cells):
    sizes, grow = [], bagging._grow

    def counted(job, settings, features, models, *rest):
        sizes.append(len(models))
        return grow(job, settings, features, models, *rest)

    monkeypatch.setattr(bagging, "_grow", counted)
    tile_cells(2560 if backend.backend.on_gpu else 320)  # a GPU's slice has an eighth of the tiles
    X, y = smooth(40, 64)
    model = bagged(tree(1, criterion="entropy"), 4, n_jobs=1)
    model.fit(backend(X), y).fit(backend(X * (X > 1)), y)
    assert sizes == [2, 2, 4]
