import pytest
from sklearn.base import clone

from arrayboost import DecisionStump
from arrayboost._core.shallow import layout
from tests.helpers import assert_identical, boosted, messy, uneven_weights


@pytest.mark.parametrize(
    ("cells", "columns", "kinds"),
    [
        (2**20, [0, 1, 4], "dense"),
        (4000, [0, 4, 5], "dense"),
        (700, [0, 4, 5], "dense+dense+dense"),
        (700, [1, 3], "packed"),
    ],
)
@pytest.mark.parametrize("criterion", ["error", "gini"])
def test_every_layout_is_reached(gpu, tile_cells, monkeypatch, cells, columns, kinds, criterion):
    X, y = messy(600)
    X, weights = X[:, columns], uneven_weights(600)
    model = boosted(DecisionStump(criterion=criterion), 3)
    expected, plans, plan = clone(model).fit(X, y, weights), [], layout.plan_search
    monkeypatch.setattr(layout, "plan_search", lambda *args: plans.append(plan(*args)) or plans[-1])
    tile_cells(cells * (1 + (criterion == "gini")))
    assert_identical(model.fit(gpu(X), y, weights), expected)
    assert ("+".join(["dense"] * len(plans[0].dense)) or "packed") == kinds
