import numpy as np
import pandas as pd
import polars as pl
import pytest

from arrayboost import DecisionStump, fit_many
from tests.data.helpers import in_pandas, in_polars
from tests.helpers import boosted, plain, tree

X, y = plain()


PRICES = [f"{price:.2f}" for price in np.linspace(1, 800, 1999)]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (in_pandas([*PRICES, " "]), r"'c' holds numbers as text.*' '.*pandas.to_numeric"),
        (in_polars([*PRICES, "n/a"]), r"'n/a'.*cast\(polars.Float64"),
        (in_pandas([*map(float, PRICES), "?"]), r"'\?'.*pandas.to_numeric"),
        (in_pandas([f"${x}" for x in [*PRICES, "1,000"]]), r"'\$1.00'"),
        (in_pandas(pd.date_range("2020", periods=2000).strftime("%d/%m/%Y")), "dates.*to_datetime"),
    ],
)
def test_numbers_and_dates_held_as_text_get_one_warning(frame, message):
    for fit in DecisionStump().fit, lambda X, y: fit_many(boosted(None, 1), X, [y, ~y]):
        with pytest.warns(UserWarning, match=message) as said:
            fit(frame, np.arange(2000) > 1000)
        assert len(said) == 1


@pytest.mark.parametrize(
    "frame", [in_pandas(PRICES, "category"), in_polars(PRICES, pl.Categorical)]
)
def test_codes_of_a_category_type_get_no_warning(frame):
    model = DecisionStump().fit(frame, np.arange(1999) % 2)
    assert model.split_feature_names_.tolist() == ["c: mean target"]


@pytest.mark.parametrize(
    ("served", "message"),
    [
        (["PRO", "Basic"], "'c' holds 'PRO'.*'Pro' in case or spaces"),
        ([" Pro"], "' Pro'"),
        (["Team"] * 11 + ["Pro"] * 9, "column 'c', 11 of 20 rows.*'Team'"),
        ([7] * 20, "such as 7"),
    ],
)
def test_unseen_levels_that_look_like_a_mistake_get_one_warning(served, message):
    trained, labels = in_pandas(["Pro", "Basic"] * 2), [0, 1, 0, 1]
    model = boosted().fit(trained, labels)
    batch = fit_many(boosted(), trained, labels, sample_weight=[[1, 1, 0, 0], [1, 1, 1, 1]])
    for predict in model.predict, lambda X: batch.predict(X)[1]:
        with pytest.warns(UserWarning, match=message) as said:
            assert predict(in_pandas(served))[0] == model.predict(in_pandas([None]))[0]
        assert len(said) == 1
    assert len(model.predict(in_pandas(["Team"] * 19))) == 19


NUMBERS = np.linspace(1, 800, 40)
DATES = pd.date_range("2024", periods=40, freq="11D")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (DATES.strftime("%d %b %Y"), "dates as text, such as '01 Jan 2024'"),
        (DATES.strftime("%A, %B %d, %Y"), "dates as text"),
        ([f"{x:.2f} USD" for x in NUMBERS], "numbers as text.*'1.00 USD'"),
        ([f"EUR {x:.2f}" for x in NUMBERS], "'EUR 1.00'"),
        ([f"({x:.2f})" for x in NUMBERS], r"'\(1.00\)'"),
        ([*map(str, range(20)), "?"], r"numbers as text, with odd cells such as '\?'"),
        ([*map(str, range(12)), "n/a", "-"], "odd cells such as '-'"),
        (["Leeds", "LEEDS", "York"], "only in case or spaces: 'Leeds' and 'LEEDS'"),
        (["New York", "New York ", "Leeds"], "'New York' and 'New York '"),
    ],
)
def test_a_column_that_looks_misread_is_named_with_a_cell(cells, message):
    with pytest.warns(UserWarning, match=f"Column 'c' .*{message}"):
        DecisionStump().fit(in_pandas(list(cells)), np.arange(len(cells)) % 2)


@pytest.mark.parametrize(
    "form", ["site {}", "P{:04}", "AB{0} {0}CD", "user{}@example.com", "{0} {1} Street"]
)
def test_names_with_digits_get_no_warning(form):
    names = [form.format(number, "ab"[number % 2] * number) for number in range(40)]
    assert len(DecisionStump().fit(in_pandas(names), np.arange(40) % 2).split_feature_names_) == 40


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["yes", "Yes", "", "no"] * 50, "'Yes' and 'yes' differ only in case.* '' is blank"),
        ([b"no", b"no ", b"yes", b"yes"] * 50, "'no' and 'no '"),
        (range(200), "200 in 200 rows"),
        ([f"u{number // 3 * 2 + number % 2}" for number in range(200)], "in 200 rows.*an id"),
    ],
)
def test_labels_that_look_like_a_mistake_get_a_warning(labels, message):
    for fit in DecisionStump().fit, lambda X, y: fit_many(boosted(tree(), 1), X, y):
        with pytest.warns(UserWarning, match=message):
            fit(X, list(labels))


@pytest.mark.parametrize(
    ("labels", "message"),
    [(["No", "Yes"], "'Yes' from 'yes'"), (["N", "Y"], "No label, such as '[NY]'")],
)
def test_scoring_against_other_spellings_gets_a_warning(labels, message):
    trained = np.array(["no", "yes"])[y]
    for model in boosted().fit(X, trained), fit_many(boosted(), X, trained):
        with pytest.warns(UserWarning, match=message):
            assert model.score(X, np.array(labels)[y]) == 0


@pytest.mark.parametrize("n_ids", [200, 30])
def test_a_column_that_no_split_uses_gets_no_warning(n_ids):
    frame = pd.DataFrame({"x": y, "id": [f"u{number % n_ids}" for number in range(200)]})
    served = frame.assign(id=frame.id.str.upper())
    model = boosted(n_iter_no_change=2).fit(frame, y, X_val=served, y_val=y)
    assert model.score(served, y) == fit_many(boosted(), frame, y).score(served, y) == 1


@pytest.mark.parametrize("make", [in_pandas, in_polars])
@pytest.mark.parametrize(
    ("values", "advice"),
    [
        (list(pd.date_range("2020", periods=200).strftime("%d/%m/%Y")), "format=..."),
        ([f"{60 + x} bhp" for x in range(200)], "Clean it"),
    ],
)
def test_no_advice_can_lose_or_change_a_value_silently(make, values, advice):
    with pytest.warns(UserWarning, match="as text") as caught:
        tree(1).fit(make(values), np.arange(200) % 2)
    message = str(caught[0].message)
    assert advice in message
    assert "coerce" not in message
    assert "strict" not in message
