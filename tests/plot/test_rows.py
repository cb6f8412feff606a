import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_array_equal

from arrayboost import AdaBoostRegressor, plot
from tests.helpers import bagged, boosted, smooth

X, y = smooth(n_features=2)


def test_decision_regions(backend, ax):
    model = boosted().fit(X, y)
    assert plot.decision_regions(model, backend(X), backend(y), resolution=20, ax=ax) is ax
    left, right, bottom, top = ax.images[0].get_extent()
    grid = np.stack(np.meshgrid(np.linspace(left, right, 20), np.linspace(bottom, top, 20)), -1)
    is_orange = ax.images[0].get_array()[..., 0] > 0.9
    assert_array_equal(is_orange.ravel(), model.predict(grid.reshape(-1, 2)))
    assert_array_equal(ax.collections[1].get_offsets(), X[y == 1])


def test_decision_regions_of_a_regressor_on_new_axes():
    model = AdaBoostRegressor(n_estimators=2).fit(X, X[:, 0])
    ax = plot.decision_regions(model, X, X[:, 0])
    pyplot.close(ax.figure)
    assert set(ax.collections[0].get_array().ravel()) >= set(model.predict(X[:3]))


@pytest.mark.parametrize("model", [boosted(), bagged()], ids=["boosting", "bagging"])
def test_error_by_round(backend, ax, model):
    model.fit(X, y)
    for label in ("train", "test"):
        plot.error_by_round(model, backend(X), y, label=label, ax=ax)
    assert ax.lines[0].get_xydata()[-1].tolist() == [model.n_estimators, 1 - model.score(X, y)]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["train", "test"]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "model", [boosted(), boosted(algorithm="real"), bagged(None, 5, voting="soft")]
)
def test_negative_margins_are_the_errors(backend, ax, model, n_classes):
    X, y = smooth(n_classes=n_classes)
    margins = plot.margins(model.fit(X, y), backend(X), y, ax=ax).lines[0].get_xdata()[1:]
    assert np.abs(margins).max() <= 1
    assert np.mean(margins < 0) - 1e-9 <= 1 - model.score(X, y) <= np.mean(margins <= 0) + 1e-9


def test_the_heaviest_row_is_the_mislabelled_one(backend, ax):
    x = np.arange(40)
    labels = (x >= 20) ^ (x == 7)
    plot.heaviest_rows(
        boosted(None, 2).fit(x[:, None], labels), backend.column(x), labels, top=1, ax=ax
    )
    assert ax.get_yticklabels()[0].get_text() == "row 7: True"


def test_a_frames_heaviest_row_is_named_by_its_index(ax):
    frame = pd.DataFrame({"x": np.arange(40)}, index=[f"${number}$" for number in range(100, 140)])
    labels = (frame.x >= 20) ^ (frame.x == 7)
    plot.heaviest_rows(boosted(None, 2).fit(frame, labels), frame, labels, top=1, ax=ax)
    (name,) = ax.get_yticklabels()
    assert (name.get_text(), name.get_parse_math()) == ("row $107$: True", False)


def test_labelled_margins_share_a_legend(ax):
    model = boosted().fit(X, y)
    assert plot.margins(model, X, y, ax=ax).get_legend() is None
    for label in "_training", "$test$":
        plot.margins(model, X, y, label=label, ax=ax)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_training", "$test$"]
