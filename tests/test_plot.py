import csv
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal

from arrayboost import AdaBoostRegressor, plot

from .helpers import bagged, boosted, smooth, tree

X, y = smooth(n_features=2)


@pytest.fixture
def ax():
    return Figure().subplots()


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


def test_users_text_stays_text():
    names, labels = [r"$\bad$", "_cost in $ or $"], np.array([r"$\frac$", "_hidden", "a"])
    X, y = smooth(n_features=2, n_classes=3)
    numbers, y = pd.DataFrame(X, columns=names), labels[y]
    mixed = numbers.assign(
        **{
            names[0]: labels[np.digitize(X[:, 0], [-0.5, 0.5])],
            "day": pd.date_range("2020", periods=len(y)),
        }
    )
    model, of_mixed = boosted().fit(numbers, y), boosted(None, 30).fit(mixed, y)
    for draw, expected in [
        (lambda ax: plot.decision_regions(model, numbers, y, ax=ax), {*names, *labels}),
        (lambda ax: plot.importances(of_mixed, ax=ax), set(names)),
        (lambda ax: plot.step_function(of_mixed, names[0], ax=ax), {names[0], *labels}),
        (lambda ax: plot.step_function(of_mixed, names[1], ax=ax), {names[1], *labels}),
        (lambda ax: plot.step_function(of_mixed, "day", ax=ax), {"day"}),
        (lambda ax: plot.error_by_round(model, numbers, y, label=names[1], ax=ax), {names[1]}),
        (lambda ax: plot.heaviest_rows(model, numbers, y, top=120, ax=ax), {f"row 0: {y[0]}"}),
    ]:
        figure = draw(Figure().subplots()).figure
        figure.savefig(io.BytesIO(), format="png")
        assert expected <= {
            text.get_text() for text in figure.findobj(Text) if not text.get_parse_math()
        }


def test_what_cannot_be_drawn_is_refused(ax):
    for draw, message in [
        (lambda: plot.decision_regions(boosted().fit(*smooth()), X, ax=ax), "two numeric columns"),
        (lambda: plot.step_function(boosted(tree()).fit(X, y), 0, ax=ax), "axis stumps"),
        (lambda: plot.step_function(boosted().fit(X, y), "age", ax=ax), "'age'"),
        (lambda: plot.heaviest_rows(bagged().fit(X, y), X, y, ax=ax), "needs a booster"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            draw()


def command(*arguments, cwd):
    return subprocess.check_output(
        [sys.executable, "-m", "arrayboost", *arguments],
        cwd=cwd,
        text=True,
        stderr=subprocess.STDOUT,
    )


def test_the_demo(tmp_path):
    lines = command(cwd=tmp_path).splitlines()
    assert {line.split()[-1] for line in lines if " ms " in line} == {"yes"}
    assert min(float(line.split()[-1].rstrip("%")) for line in lines if "accuracy" in line) > 90


def test_the_gallery(tmp_path):
    assert "100%" in command("gallery", "--out", "new/pictures", cwd=tmp_path)
    folder = tmp_path / "new" / "pictures"
    assert {file.stem for file in folder.glob("*.png")} == {
        "ensembles",
        "rounds",
        "patterns",
        "table",
    }
    with (folder / "table.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["pattern"] == "quadrants"]
    assert [float(row["test accuracy"]) > 0.9 for row in rows] == [False] * 2 + [True] * 6
