import numpy as np
from matplotlib.figure import Figure

from arrayboost import plot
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
