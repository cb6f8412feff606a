import numpy as np
import pytest
from matplotlib.figure import Figure

from arrayboost import DecisionStump, DecisionTreeRegressor, export_text, plot
from tests.explain.helpers import customer_frame
from tests.helpers import tree
from tests.plot.helpers import texts_of


def test_a_drawn_tree_keeps_the_users_text():
    X, y = customer_frame()
    ax = plot.tree(
        tree(2).fit(X[["<i>plan"]], np.array([r"$\bad$", "<u>"])[y]), ax=Figure().subplots()
    )
    assert {"<b>" in x and r"$\bad$" not in x for x in texts_of(ax)} == {True, False}
    assert not any(text.get_parse_math() for text in ax.texts)


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        (np.array([0.1, 0.2]), "0.15"),
        (np.float32([16.77, 16.82]), "16.795"),
        (np.array([1 / 3, 2 / 7]), "0.309524"),
        (np.array([1e-9 / 3, 2e-9 / 7]), "3.09524e-10"),
        (np.array([20240105, 20240106]), "20240105.5"),
        (np.array([1.00000001, 1.00000002]), "1.000000015"),
        (np.array([1e9 / 3, 1e9 / 3 + 1]), "333333333.8"),
    ],
)
def test_a_threshold_is_no_longer_than_it_need_be(ax, values, shown):
    stump = DecisionStump().fit(values[:, None], [0, 1])
    assert any(f"x0 >= {shown}" in text.splitlines() for text in texts_of(plot.tree(stump, ax=ax)))
    assert f"x0 >= {stump.threshold_}:" in export_text(stump)


def test_close_thresholds_of_one_feature_stay_apart(ax):
    x = 1 / 3 + np.arange(3)[:, None] * 1e-9
    texts = texts_of(plot.tree(DecisionTreeRegressor().fit(x, [0, 1, 5]), ax=ax))
    shown = sorted(float(text.split()[2]) for text in texts if ">=" in text)
    assert x[0, 0] < shown[0] < x[1, 0] < shown[1] < x[2, 0]
