"""Scorecards, reasons, trees in words, and frames in other libraries."""

import datetime
import io
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import scipy.sparse
import shap
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier

import arrayboost as ab
from arrayboost import DecisionStump, plot

from .helpers import XOR, bagged, boosted, messy, output_of, smooth, summed, tree, uneven_weights

GRADES = ["low", "fair", "good", "best"]


def customers(n_classes=2, n_rows=400):
    generator = np.random.default_rng(0)
    plan, grade, town, day = (generator.integers(n, size=n_rows) for n in (3, 4, 70, 900))
    income = generator.normal(size=n_rows).astype(np.float32)
    X = pd.DataFrame(
        {
            "income": income,
            "<i>plan": np.array(["<b>", "$x$", "a\nb"])[plan],
            "grade": pd.Categorical.from_codes(grade, GRADES, ordered=True),
            "label": [f"town {number}" for number in town],
            "t0": pd.Timestamp("2020") + pd.to_timedelta(day, "D"),
            "wait": pd.to_timedelta(day % 7, "h"),
        }
    ).mask(generator.random((n_rows, 6)) < 0.08)
    signal = income + 2 * (plan == 0) + 2 * (grade > 1) + town % 2 * 2 + day / 300 + day % 7 / 3
    if not n_classes:
        return X, signal
    return X, np.digitize(signal, np.quantile(signal, np.arange(1, n_classes) / n_classes))


ADDITIVE = {
    "logit": (boosted(None, 40, algorithm="logit"), 2),
    "logit, many": (boosted(None, 10, algorithm="logit"), 3),
    "samme": (boosted(None, 20), 5),
    "least squares": (summed(None, 40), 0),
    "bags": (bagged(DecisionStump(max_features=2), 20), 2),
    "stump": (DecisionStump(), 2),
}


def holds(row, column, rows):
    if row.is_missing:
        return column.isna()
    if row.is_rare:
        return column.notna() & ~column.isin([x for other in rows for x in other.levels])
    if row.levels:
        return column.isin(row.levels)
    above = column.notna() if row.lower is None else column >= row.lower
    return above if row.upper is None else above & (column < row.upper)


@pytest.mark.parametrize("name", ADDITIVE)
def test_a_scorecards_rows_give_the_output_and_the_training_weight(name, tmp_path):
    (model, n_classes), weights = ADDITIVE[name], uneven_weights(400) + 1
    X, y = customers(n_classes)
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
    old = ab.load(Path(__file__).parent / "fixtures" / "v1" / "discrete.safetensors").scorecard()
    assert {np.isnan(row.share) for row in old.rows} == {True}


def test_a_scorecard_shows_the_users_text_as_text():
    card, tags, texts = ADDITIVE["logit"][0].fit(*customers()).scorecard(), set(), []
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


def test_constraints_by_name(tmp_path):
    X, y = customers()
    model = boosted(DecisionStump(monotonic_cst={"grade": 1, "t0": -1}), 60, algorithm="logit")
    model.fit(X, y).save(tmp_path / "model")
    rows = [x for x in ab.load(tmp_path / "model").scorecard().rows if not x.is_missing]
    grades, days = ([x.points for x in rows if x.column == name] for name in ("grade", "t0"))
    assert np.diff(grades).min() > 0 >= np.diff(days).max(initial=0)
    assert "good to best" in [x.value for x in rows]
    for signs, message in (
        ({"label": 1}, "'label', whose levels have no order"),
        ({"age": 1}, "'age'"),
    ):
        with pytest.raises(ValueError, match=message):
            DecisionStump(monotonic_cst=signs).fit(X, y)


@pytest.mark.parametrize("name", ["logit", "logit, many", "least squares", "bags"])
def test_reasons(backend, name):
    model, n_classes = ADDITIVE[name]
    X, y = smooth(40, n_classes=n_classes)
    model = clone(model).fit(X, y)
    found, values, predicted = (
        model.reasons(backend(X), top=2),
        model.contributions(X).values,
        model.predict(X),
    )
    for names, push, label in zip(found, values, predicted, strict=True):
        if push.ndim == 2:
            push = push[:, label]
        elif label == 0 or not n_classes:
            push = -push if n_classes else abs(push)
        assert [push[int(x[1:])] for x in names] == sorted(push, reverse=True)[:2]
    assert model.reasons(X, top=9).shape == (40, 4)


def test_export_text():
    X = pd.DataFrame(
        {"plan": ["<b>", "<b>", "a\nb", "a\nb"], "day": pd.date_range("2024", periods=4, freq="2D")}
    )
    model = tree().fit(
        X[["plan"]].assign(day=X.day[[0, 1, 0, 1]].to_numpy()), ["no", "no", "no", "yes"]
    )
    assert ab.export_text(model).splitlines() == [
        "plan is not '<b>' or missing",
        "    day < 2024-01-02 or missing: no (100%), weight 25.0%",
        "    day >= 2024-01-02: yes (100%), weight 25.0%",
        "plan is '<b>': no (100%), weight 50.0%",
    ]
    assert ab.export_text(model, max_depth=1).splitlines()[0].endswith("no (50%), weight 50.0% ...")
    assert (
        ab.export_text(ab.DecisionTreeRegressor().fit([[0]], [2.5])) == "value 2.5, weight 100.0%\n"
    )
    assert "score" in ab.export_text(
        boosted(ab.ObliqueStump(), algorithm="logit").fit(*smooth())[0]
    )
    with pytest.raises(TypeError, match="one of its estimators_"):
        ab.export_text(boosted().fit(*smooth()))


def texts_of(ax):
    ax.figure.savefig(io.BytesIO(), format="png")
    return [x.get_text() for x in ax.figure.findobj(Text)]


def test_a_drawn_tree_keeps_the_users_text():
    X, y = customers()
    ax = plot.tree(
        tree(2).fit(X[["<i>plan"]], np.array([r"$\bad$", "<u>"])[y]), ax=Figure().subplots()
    )
    assert {"<b>" in x and r"$\bad$" not in x for x in texts_of(ax)} == {True, False}
    assert not any(text.get_parse_math() for text in ax.texts)


def test_a_step_function_shows_what_is_missing_and_the_heaviest_levels():
    y = np.arange(400) % 4 == 0
    ax = plot.step_function(
        boosted().fit(np.where(y, np.nan, 1)[:, None], y), 0, ax=Figure().subplots()
    )
    assert ax.lines[1].get_ydata()[0] - ax.lines[0].get_ydata()[0] == pytest.approx(2)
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


FRAMED = ADDITIVE | {
    "forest": (ab.RandomForestRegressor(3, random_state=0), 0),
    "trees": (boosted(tree()), 3),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", FRAMED)
def test_a_frame_is_encoded_inside_the_onnx_graph(name, dtype):
    model, n_classes = FRAMED[name]
    X, y = customers(n_classes)
    model = clone(model).fit(X[:300], y[:300])
    X.loc[::9, "<i>plan"], X["t0"] = (
        "unseen",
        X.t0 + pd.to_timedelta(np.arange(400) % 3 * 43200 - 1, "s"),
    )
    inputs = {x: X[x].astype(object).fillna("").to_numpy() for x in ("<i>plan", "grade", "label")}
    inputs["income"], inputs["wait"] = (
        X.income.to_numpy(dtype),
        X.wait.dt.total_seconds().to_numpy(),
    )
    inputs["t0"] = (X.t0 - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    onnx.checker.check_model(exported := model.to_onnx(dtype), full_check=True)
    session = onnxruntime.InferenceSession(exported.SerializeToString())
    assert [x.name for x in session.get_inputs()] == list(X)
    found = session.run(None, inputs)
    assert_allclose(found[0], model.predict(X), rtol=1e-6)
    if is_classifier(model):
        assert session.get_outputs()[0].name == "label_"
        assert_allclose(found[1], model.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("name", FRAMED)
def test_shap_explains_the_encoded_rows(name):
    model, n_classes = FRAMED[name]
    X, y = customers(n_classes)
    model = clone(model).fit(X, y)
    rows = model.encode(X[:60])
    assert rows.shape == (60, len(model.split_feature_names_))
    for background in None, rows[:20]:
        explainer = shap.TreeExplainer(model.to_shap(), background)
        total = explainer.expected_value + explainer.shap_values(rows).sum(axis=1)
        assert_allclose(total, output_of(model, X[:60]), atol=1e-5)


def test_numbers_are_encoded_where_they_live(backend):
    X, y = smooth()
    model = boosted().fit(X, y)
    assert_array_equal(backend.read(model.encode(backend(X, np.float32))), X, strict=True)
    assert_array_equal(model.encode(scipy.sparse.csc_array(X)), X)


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
    X, y = customers()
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


@pytest.mark.parametrize(
    ("name", "toward", "push"),
    [
        ("logit", 0, lambda x: -x),
        ("logit, many", 1, lambda x: x[..., 1]),
        ("least squares", "lower", lambda x: -x),
        ("least squares", "higher", lambda x: x),
    ],
)
def test_reasons_toward_one_outcome(backend, name, toward, push):
    model, n_classes = ADDITIVE[name]
    X, y = smooth(40, n_classes=n_classes)
    model = clone(model).fit(X, y)
    strongest = push(model.contributions(X).values).argmax(axis=1)
    assert model.reasons(backend(X), 1, toward)[:, 0].tolist() == [f"x{i}" for i in strongest]
    with pytest.raises(ValueError, match="toward must be None or one of"):
        model.reasons(X, toward="bad")
