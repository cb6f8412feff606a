import numpy as np
import pytest

from arrayboost import DecisionStump, fit_many
from arrayboost._core.engine import Tuning
from arrayboost._core.learners.learner import Settings
from arrayboost._core.shallow import layout
from arrayboost._core.shallow.plan import Plan, Shapes, plan_search
from arrayboost._core.splits.classification import GiniOfFew, StumpError
from arrayboost._core.splits.regression import Newton
from tests.core.shallow.helpers import PLANS
from tests.helpers import assert_identical, boosted, messy, uneven_weights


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


def test_plans_follow_from_shapes():
    cpu, gpu, edge = Tuning(2**17, False), Tuning(2**26, True), Settings(StumpError(2), None)
    large = Shapes(1, 1_000_000, 100, 1, True, n_edges=100_000_100)
    assert plan_search(Shapes(1, 1000, 2, 1), edge, cpu) == Plan([slice(0, 2)])
    assert plan_search(large, edge, cpu).name == "screened"
    assert plan_search(large, edge, gpu) == Plan([slice(0, 50), slice(50, 100)], True)
    assert plan_search(large, Settings(Newton(0), None), gpu).name == "screened"
    binned = large._replace(n_edges=25_700)
    assert plan_search(binned, Settings(GiniOfFew(4), None), gpu).name == "packed"
