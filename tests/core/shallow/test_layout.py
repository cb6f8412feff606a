import numpy as np
import pytest
from sklearn.base import clone

from arrayboost import DecisionStump, fit_many
from tests.core.shallow.helpers import LAYOUTS
from tests.helpers import assert_identical, boosted, messy, uneven_weights


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("as_on_a_gpu", [False, True], ids=["plain", "fixed-shapes"])
def test_every_layout_gives_the_same_stumps(backend, force, fixed_shapes, name, as_on_a_gpu):
    layout = LAYOUTS[name]
    (X, two), three = messy(80), messy(80, 3)[1]
    weights = [uneven_weights(80, seed) for seed in range(2)]
    cases = [
        (DecisionStump(), np.nan_to_num(X), two, None),
        (DecisionStump(criterion="gini", max_features=3), X, two, weights),
    ]
    if layout.spacing > 1 and layout.by_class:
        cases.append((DecisionStump(), X, three, weights[0]))
    if layout.spacing == 1:
        cases.append((DecisionStump(criterion="error"), X, three, weights[0]))

    def fit(place):
        for stump, rows, y, weight in cases:
            yield from fit_many(boosted(stump, 3), place(rows), y, sample_weight=weight)

    expected = list(fit(np.asarray))
    force("shallow", layout)
    if as_on_a_gpu:
        fixed_shapes()
    for ours, theirs in zip(fit(backend), expected, strict=True):
        assert_identical(ours, theirs)


@pytest.mark.parametrize(
    ("cells", "columns", "kinds"),
    [
        (2**20, [0, 1, 4], ("dense", None)),
        (4000, [0, 4, 5], ("dense", None)),
        (700, [0, 4, 5], ("dense", 1)),
        (700, [1, 3], ("packed", None)),
    ],
)
@pytest.mark.parametrize("criterion", ["error", "gini"])
def test_every_layout_is_reached(gpu, tile_cells, plans, cells, columns, kinds, criterion):
    X, y = messy(600)
    X, weights = X[:, columns], uneven_weights(600)
    model = boosted(DecisionStump(criterion=criterion), 3)
    expected = clone(model).fit(X, y, weights)
    tile_cells(cells * (1 + (criterion == "gini")))
    assert_identical(model.fit(gpu(X), y, weights), expected)
    assert plans[-1].layout[:2] == kinds
