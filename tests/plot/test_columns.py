import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from arrayboost import plot
from tests.helpers import boosted, smooth
from tests.plot.helpers import texts_of

X, y = smooth(n_features=2)


def test_importances(ax):
    model = boosted().fit(*smooth())
    plot.importances(model, top=2, ax=ax)
    assert [bar.get_width() for bar in ax.patches] == sorted(model.feature_importances_)[:1:-1]
    assert {label.get_text() for label in ax.get_yticklabels()} == {"x0", "x3"}


def test_step_function(ax):
    model = boosted(None, 20).fit(X, y)
    edges, heights = plot.step_function(model, 1, ax=ax).lines[0].get_data()
    assert_allclose(
        heights[np.searchsorted(edges[1:-1], X[:, 1], "right")], model.contributions(X).values[:, 1]
    )


def test_a_step_function_shows_what_is_missing_and_the_heaviest_levels():
    y = np.arange(400) % 4 == 0
    ax = plot.step_function(
        boosted().fit(np.where(y, np.nan, 1)[:, None], y), 0, ax=Figure().subplots()
    )
    assert ax.lines[1].get_ydata()[0] - ax.lines[0].get_ydata()[0] == pytest.approx(
        2 * np.log(799)  # a perfect stump is as sure as one that gets half a row wrong
    )
    assert "missing (25.0%)" in texts_of(ax)

    X = pd.DataFrame(
        {"country": [f"c{number % 40}" if number < 120 else "usual" for number in range(400)]}
    )
    model = boosted(None, 60, algorithm="logit").fit(X, y)
    ax = plot.step_function(model, "country", ax=Figure().subplots())
    assert ax.get_yticklabels()[0].get_text() == "usual"
    assert {"11 more levels left out", "70.0%", "(missing)"} <= set(texts_of(ax))


def test_importances_by_contribution(backend):
    X, y = smooth()
    model = boosted().fit(X, y)
    bars = plot.importances(model, backend(X), ax=Figure().subplots()).patches
    expected = np.abs(model.contributions(X).values).mean(axis=0)
    assert_allclose([bar.get_width() for bar in bars], np.sort(expected)[::-1])
