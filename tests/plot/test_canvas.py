import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from sklearn.pipeline import make_pipeline

from arrayboost import fit_many, plot
from arrayboost.model_selection import GridSearchCV
from arrayboost.multioutput import MultiOutputClassifier
from tests.helpers import bagged, boosted, smooth, tree

X, y = smooth(n_features=2)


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


DRAWINGS = [
    lambda model, rows, ax: plot.decision_regions(model, rows, ax=ax),
    lambda model, rows, ax: plot.error_by_round(model, rows, y[: len(rows)], ax=ax),
    lambda model, rows, ax: plot.heaviest_rows(model, rows, y[: len(rows)], ax=ax),
    lambda model, rows, ax: plot.importances(model, rows, ax=ax),
    lambda model, rows, ax: plot.margins(model, rows, y[: len(rows)], ax=ax),
]


def test_several_models_are_refused_with_how_to_pick_one(ax):
    without_rows = [
        lambda model, rows, ax: plot.step_function(model, 0, ax=ax),
        lambda model, rows, ax: plot.tree(model, ax=ax),
    ]
    assert len(DRAWINGS + without_rows) == len(plot.__all__)
    for model, message in [
        (fit_many(boosted(), X, [y, y]), r"Pick one model, as in batch\[0\]"),
        (
            MultiOutputClassifier(boosted()).fit(X, y[:, None]),
            "Pick one model from its estimators_",
        ),
        (
            GridSearchCV(boosted(), {}, cv=2).fit(X, y),
            "Pick one model, such as its best_estimator_",
        ),
        (make_pipeline(boosted()).fit(X, y), "fitted estimators, not Pipeline"),
    ]:
        for draw in DRAWINGS + without_rows:
            with pytest.raises(TypeError, match=message):
                draw(model, X, ax)


def test_no_rows_are_refused(ax):
    model = boosted().fit(X, y)
    for draw in DRAWINGS:
        with pytest.raises(ValueError, match="X has no rows"):
            draw(model, X[:0], ax)
