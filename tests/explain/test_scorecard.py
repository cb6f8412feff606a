import datetime
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.base import clone

import arrayboost as ab
from arrayboost import DecisionStump, plot
from tests.explain.helpers import OF_CUSTOMERS, customer_frame
from tests.helpers import (
    FIXTURES,
    XOR,
    boosted,
    messy,
    output_of,
    smooth,
    summed,
    tree,
    uneven_weights,
)
from tests.plot.helpers import texts_of


def holds(row, column, rows):
    if row.is_missing:
        return column.isna()
    if row.is_rare:
        return column.notna() & ~column.isin([x for other in rows for x in other.levels])
    if row.levels:
        return column.isin(row.levels)
    above = column.notna() if row.lower is None else column >= row.lower
    return above if row.upper is None else above & (column < row.upper)


@pytest.mark.parametrize("name", OF_CUSTOMERS)
def test_a_scorecards_rows_give_the_output_and_the_training_weight(name, tmp_path):
    (model, n_classes), weights = OF_CUSTOMERS[name], uneven_weights(400) + 1
    X, y = customer_frame(n_classes)
    clone(model).fit(X, y, weights).save(tmp_path / "model")
    model = ab.load(tmp_path / "model")
    card, expected = model.scorecard(), output_of(model, X)
    assert_allclose(card.total(X), expected, atol=1e-10)
    masks = np.array([holds(row, X[row.column], card.rows) for row in card.rows], float)
    assert_allclose(card.base + masks.T @ [row.points for row in card.rows], expected, atol=1e-10)
    assert_allclose([row.share for row in card.rows], masks @ weights / weights.sum(), atol=1e-10)
    for row, below in zip(card.rows, card.rows[1:], strict=False):
        if (
            row.column == below.column != "label"
            and row.column != "<i>plan"
            and not below.is_missing
        ):
            assert np.any(row.points != below.points)
    for backend in "pandas", "polars":
        assert list(card.to_frame(backend)["value"])[1:] == [row.value for row in card.rows]


def test_a_scorecard_of_an_array(backend):
    X, y = messy()
    model = boosted(None, 30, algorithm="gentle", warm_start=True).fit(X, y)
    card, scaled, odds = model.scorecard(), model.scorecard(20, 500, 4), model.decision_function(X)
    model.set_params(n_estimators=40).fit(X, y)
    assert_allclose(backend.read(card.total(backend(X))), odds, atol=1e-10)
    assert_allclose(scaled.total(scipy.sparse.csr_array(X)), 500 + 20 * np.log2(np.exp(odds) / 4))


def test_a_scorecard_of_no_learners_or_of_an_old_file():
    with pytest.warns(UserWarning, match="chance"):
        card = boosted().fit(*XOR).scorecard()
    assert (card.rows, card.total(XOR[0]).tolist(), len(card.to_frame())) == ([], [0] * 4, 1)
    old = ab.load(FIXTURES / "v1" / "discrete.safetensors").scorecard()
    assert {np.isnan(row.share) for row in old.rows} == {True}


def test_a_scorecard_shows_the_users_text_as_text():
    card, tags, texts = OF_CUSTOMERS["logit"][0].fit(*customer_frame()).scorecard(), set(), []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(card._repr_html_())
    assert tags == {"table", "thead", "tbody", "tr", "th", "td", "span"}
    assert all(text in "".join(texts) for text in ("<i>plan", "<b>", "$x$"))
    assert len(str(card).splitlines()) == card._repr_html_().count("<tr>")
    assert all(isinstance(x.upper, datetime.datetime | None) for x in card.rows if x.column == "t0")


def test_what_has_no_scorecard_is_refused():
    X, y = smooth(n_classes=3)
    for call, message in [
        (boosted(tree()).fit(X, y).scorecard, "axis stumps"),
        (ab.AdaBoostRegressor(n_estimators=2).fit(X, y).scorecard, "least_squares"),
        (lambda: boosted().fit(X, y).scorecard(pdo=20), "two classes"),
        (lambda: boosted().fit(X, y > 0).scorecard(pdo=-1), "pdo must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize(
    ("values", "read"),
    [
        ([0.2, 0.4], float),
        ([1.7e12, 1.7e12 + 1], float),
        (pd.to_datetime([1_700_000_000_000_001, 1_700_000_000_000_002], unit="us"), pd.Timestamp),
        (pd.to_timedelta([2, 3], "us"), pd.Timedelta),
    ],
)
def test_a_printed_bound_is_the_models(values, read):
    model = DecisionStump().fit(pd.DataFrame({"x": values}), [0, 1])
    bound = model.scorecard().rows[1].value.removeprefix(">= ")
    assert ab.export_text(model).splitlines()[1].startswith(f"x >= {bound}: ")
    assert model.predict(pd.DataFrame({"x": [read(bound), values[0]]})).tolist() == [1, 0]
    assert read is not float or float(bound) == model.threshold_


@pytest.mark.parametrize("dtype", ["boolean", object])
def test_booleans_read_false_and_true(tmp_path, dtype):
    X = pd.DataFrame({"member": pd.Series([False, False, True, None], dtype=dtype)})
    DecisionStump().fit(X, [0, 0, 1, 0]).save(tmp_path / "model")
    model = ab.load(tmp_path / "model")
    assert [row.value for row in model.scorecard().rows] == ["False", "True", "(missing)"]
    assert ab.export_text(model).splitlines()[1].startswith("member is True: 1")
    assert {"False", "True"} <= set(texts_of(plot.step_function(model, 0, ax=Figure().subplots())))


@pytest.mark.parametrize("level", ["(missing)", "(rare)"])
def test_a_level_cannot_pass_for_a_row_of_the_cards_own(level):
    model = boosted(algorithm="logit").fit(
        pd.DataFrame({"c": [level, "a", None] * 9}), [1, 0, 0] * 9
    )
    assert [row.value for row in model.scorecard().rows] == [repr(level), "a", "(missing)"]


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_the_cards_frame_alone_gives_the_scores(library):
    X, y = customer_frame()
    X = X[["income", "t0"]].dropna()
    card = boosted(None, 20, algorithm="logit").fit(X, y[X.index]).scorecard(pdo=20)
    base, *rows = pd.DataFrame(
        {x: list(card.to_frame(library)[x]) for x in card.to_frame()}
    ).itertuples()
    numbers = X.assign(t0=(X.t0 - pd.Timestamp(0)).dt.total_seconds())
    total = base.points + sum(
        row.points * ~((numbers[row.column] < row.lower) | (numbers[row.column] >= row.upper))
        for row in rows
        if row.value != "(missing)"
    )
    assert base.column == "(base)"
    assert_allclose(total, card.total(X))


@pytest.mark.parametrize("n_levels", [200, 40])
def test_levels_with_equal_points_share_a_printed_row(n_levels):
    postcode = np.arange(4000) % n_levels
    X = pd.DataFrame({"postcode": [f"P{number:03}" for number in postcode]})
    card = summed(None, 5).fit(X, postcode % 6).scorecard()
    n_scores = len({row.points for row in card.rows[:-1]})
    assert len(str(card).splitlines()) == card._repr_html_().count("<tr>") == n_scores + 3 <= 9
    assert all(str(card).count(level) == 1 for level in set(X.postcode))
