"""Tables whose types, names or labels change on the way, and what they must not do in silence."""

import cProfile
import datetime
import pickle
import pstats
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from arrayboost import BaggingRegressor, DecisionStump, fit_many, load

from .helpers import assert_identical, bagged, boosted, plain, tree

X, y = plain()
BIG = 2**53


def in_pandas(values, dtype=None):
    return pd.DataFrame({"c": pd.Series(values, dtype=dtype)})


def in_polars(values, dtype=None):
    return pl.DataFrame({"c": pl.Series(values, dtype=dtype)})


def a_class_a_row(frame):
    return tree(None).fit(frame, np.arange(len(frame)))


DAYS = [datetime.date(2024, 1, day) for day in (1, 2, 3)]
CHANGES = {
    "booleans": (in_pandas([True, False], "category"), in_pandas([True, False])),
    "booleans in Polars": (in_pandas([True, False], "category"), in_polars([True, False])),
    "booleans as 0 and 1": (in_pandas([True, False], "category"), in_pandas([1, 0])),
    "booleans as text": (in_pandas([True, False], "category"), in_polars(["true", "false"])),
    "text as booleans": (in_polars(["TRUE", "FALSE"]), in_pandas([True, False])),
    "0 and 1 as booleans": (in_pandas([1, 0], "category"), in_pandas([True, False], "category")),
    "booleans as a category": (in_pandas([True, False]), in_pandas([True, False], "category")),
    "postcodes": (in_pandas(["02134", "10001", "00501"]), in_pandas([2134, 10001, 501])),
    "postcodes with a gap": (in_polars(["02134", "10001", None]), in_pandas([2134, 10001, None])),
    "postcodes among text": (in_pandas(["02134", "none"]), in_pandas([2134, "none"], object)),
    "prices": (in_pandas(["1.50", "2.0", "1e3"]), in_polars([1.5, 2.0, 1000.0])),
    "decimals": (in_pandas(["1.5", "2"]), in_pandas([Decimal("1.50"), Decimal("2.00")])),
    "floats as text": (in_pandas([1.0, 2.5, 3.0], "category"), in_polars(["1.0", "2.5", "3.0"])),
    "narrower floats": (in_pandas([0.1, 0.7], "category"), in_pandas([0.1, 0.7], np.float32)),
    "long numbers": (in_pandas([str(BIG), str(BIG + 1)]), in_polars([BIG, BIG + 1])),
    "dates": (in_pandas(list(map(str, DAYS))), in_polars(DAYS)),
    "dates as moments": (in_pandas(DAYS, "category"), in_pandas(pd.to_datetime(DAYS))),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_level_that_changes_type_is_the_same_level(name, tmp_path):
    trained, served = CHANGES[name]
    a_class_a_row(trained).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.predict(served).tolist() == list(range(len(served)))
    assert [model.predict(served[i : i + 1])[0] for i in range(len(served))] == [
        *range(len(served))
    ]


def test_a_whole_number_alone_is_not_a_rounded_level():
    model = a_class_a_row(in_pandas([1.0, 1.5, 2.5, None], "category"))
    assert model.predict(in_pandas([1, 2])).tolist() == [0, 3]


@pytest.mark.parametrize(
    ("levels", "served"),
    [
        (["1.1", "1.10"], in_pandas([1.1])),
        (["007", "7"], in_polars([3])),
        ([str(BIG), str(BIG + 1)], in_pandas([1.0])),
    ],
)
def test_levels_that_collide_in_the_new_type_are_named(levels, served):
    model = a_class_a_row(in_pandas(levels))
    assert model.predict(in_polars(levels)).tolist() == [0, 1]
    with pytest.raises(ValueError, match=f"'c'.*'{levels[0]}' and '{levels[1]}' are the same"):
        model.predict(served)


def test_dates_cannot_stand_for_words():
    with pytest.raises(ValueError, match="'c' of X holds date values, but it held category"):
        a_class_a_row(in_pandas(["Pro", "Basic"])).predict(in_polars(DAYS))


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


GRADES = [f"grade {number}" for number in range(20)]


@pytest.mark.parametrize(
    "make",
    [
        lambda k: in_pandas(pd.Categorical.from_codes(k, GRADES, ordered=True)),
        lambda k: in_polars([GRADES[i] for i in k], pl.Enum(GRADES)),
        lambda k: in_pandas(pd.cut(k, np.arange(-1, 20))),
        lambda k: in_pandas(pd.period_range("2020-01", periods=20, freq="M")[k]),
    ],
    ids=["pandas", "polars", "intervals", "periods"],
)
def test_order_is_used(make, tmp_path):
    grade = np.arange(20)
    seen = grade[grade % 7 != 0]
    DecisionStump().fit(make(seen), seen >= 10).save(tmp_path / "model")
    assert load(tmp_path / "model").score(make(grade), grade >= 10) == 1


@pytest.mark.parametrize(
    "names",
    [["a", 1, "c", 2], [0, 1, 2, 3], pd.MultiIndex.from_product([["a", "b"], [1, 2]])],
    ids=["mixed", "integers", "two levels"],
)
def test_names_that_are_not_text(names):
    frame = pd.DataFrame(X, columns=names)
    for model in boosted().fit(frame, y), fit_many(boosted(), frame, y):
        model = pickle.loads(pickle.dumps(model))
        assert_array_equal(model.predict(frame), model.predict(X))
        with pytest.raises(ValueError, match="same order"):
            model.predict(frame.iloc[:, ::-1])


def test_other_names_that_are_not_text_get_a_warning():
    model = boosted().fit(pd.DataFrame(X, columns=[2020, 2021, 2022, 2023]), y)
    with pytest.warns(UserWarning, match="2024.*taken by place"):
        model.predict(pd.DataFrame(X, columns=[2021, 2022, 2023, 2024]))


TEXT = np.array(["né", "oui"])[y]


@pytest.mark.parametrize(
    ("odd", "usual"),
    [
        (np.strings.encode(TEXT, "utf-8"), TEXT),
        (pd.Series(np.strings.encode(TEXT, "utf-8").tolist()), TEXT.astype(object)),
        (TEXT.astype(np.dtypes.StringDType()), TEXT),
        (y.astype(">i4"), y),
        (y.astype(">f8"), y),
        ([Decimal(int(label)) for label in y], y),
        (pl.Series(y).cast(pl.Int128), y),
    ],
    ids=["bytes", "bytes objects", "strings", "big-endian", "big floats", "decimals", "int128"],
)
def test_label_types(backend, tmp_path, odd, usual):
    model, expected = boosted().fit(backend(X), odd), boosted().fit(X, usual)
    model.save(tmp_path / "model")
    assert model.score(backend(X), usual) == expected.score(X, odd) == expected.score(X, usual)
    assert expected.score(X, load(tmp_path / "model").predict(backend(X))) == 1


def test_wide_numbers_as_a_target_or_a_column():
    model, whole = BaggingRegressor(n_estimators=2, random_state=0), np.round(X * 100)
    expected = model.fit(whole, whole[:, 0] / 4).predict(whole)
    frame = pl.DataFrame(whole).cast(pl.Int128)
    decimals = [Decimal(value) / 4 for value in whole[:, 0]]
    assert_array_equal(model.fit(frame, decimals).predict(frame), expected)
    with pytest.raises(ValueError, match="too large to tell apart"):
        boosted().fit(X, [2**80 + int(label) for label in y])


def test_a_masked_weight_is_zero(backend):
    gone = np.arange(200) % 3 == 0
    masked, expected = np.ma.array(np.ones(200), mask=gone), boosted().fit(X[~gone], y[~gone])
    assert_identical(boosted().fit(backend(X), y, masked), expected)
    assert_identical(fit_many(boosted(), backend(X), y, sample_weight=[masked] * 2)[1], expected)
    assert expected.score(backend(X), y, masked) == expected.score(X[~gone], y[~gone])


@pytest.mark.parametrize(
    "with_gaps",
    [
        lambda gone: np.where(gone, np.nan, y),
        lambda gone: np.where(gone, None, TEXT),
        lambda gone: [np.nan if x else label for x, label in zip(gone, TEXT.tolist(), strict=True)],
        lambda gone: pd.Series(y, dtype="Int64").mask(gone),
        lambda gone: np.ma.array(y, mask=gone),
    ],
    ids=["nan", "none", "list", "nullable", "masked"],
)
def test_an_absent_row_needs_no_label(backend, with_gaps):
    gone = np.arange(200) % 3 == 0
    labels, expected = with_gaps(gone), boosted().fit(X[~gone], y[~gone])
    model = boosted().fit(backend(X), labels, ~gone)
    batch = fit_many(boosted(), backend(X), labels, sample_weight=[~gone, ~gone])
    for found in model, batch[1]:
        assert_array_equal(found.decision_function(X), expected.decision_function(X))
    assert model.score(X, labels, ~gone) == expected.score(X[~gone], y[~gone])
    with pytest.raises(ValueError, match=r"y contains (missing|NaN)"):
        fit_many(boosted(), X, labels, sample_weight=[~gone, gone])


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


@pytest.mark.parametrize(
    ("served", "cell"),
    [(in_pandas([3.5, "1,200.50"]), "'1,200.50'"), (in_polars(["3", "n/a"]), "'n/a'")],
)
def test_text_among_numbers_is_named(served, cell):
    with pytest.raises(ValueError, match=f"Column 'c' .*{cell}"):
        a_class_a_row(in_pandas([1.0, 2.0])).predict(served)


@pytest.mark.parametrize("n_ids", [200, 30])
def test_a_column_that_no_split_uses_gets_no_warning(n_ids):
    frame = pd.DataFrame({"x": y, "id": [f"u{number % n_ids}" for number in range(200)]})
    served = frame.assign(id=frame.id.str.upper())
    model = boosted(n_iter_no_change=2).fit(frame, y, X_val=served, y_val=y)
    assert model.score(served, y) == fit_many(boosted(), frame, y).score(served, y) == 1


@pytest.mark.parametrize("held", [lambda x: x, lambda x: x.to_pandas(types_mapper=pd.ArrowDtype)])
def test_arrows_own_types(held):
    grade = np.arange(20)
    ranked = pa.DictionaryArray.from_arrays(grade, GRADES, ordered=True)
    table = held(pa.table({"c": pa.chunked_array([ranked[:7], ranked[7:]])}))
    assert DecisionStump().fit(table, grade >= 10).score(table, grade >= 10) == 1
    for kind, cells in (pa.string_view(), ["a", None, "b"]), (pa.binary_view(), [b"a", None, b"b"]):
        table = held(pa.table({"c": pa.array(cells, kind)}))
        assert a_class_a_row(table).predict(table).tolist() == [0, 1, 2]


class OwnStump(DecisionStump):
    pass


@pytest.mark.parametrize("learner", [boosted(None, 2), bagged(None, 2)], ids=["booster", "bags"])
def test_a_nested_ensemble_is_an_outside_learner(tmp_path, learner):
    with pytest.raises(ValueError, match=r"outside one.*Use pickle"):
        bagged(learner, 2).fit(X, y).save(tmp_path / "model")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "learner", [boosted(DecisionStump(monotonic_cst={"a": 1})), OwnStump(monotonic_cst={"a": 1})]
)
def test_constraints_by_name_in_an_outside_learner_are_refused_with_the_cause(learner):
    with pytest.raises(ValueError, match="outside learner, and is given the encoded features"):
        bagged(learner, 2).fit(pd.DataFrame(X, columns=list("abcd")), y)


def test_whole_numbers_that_float64_would_merge_are_refused(backend):
    large = 2**60 + np.arange(200)
    for rows in backend(large[:, None]), in_pandas(large), in_polars(-large):
        with pytest.raises(ValueError, match=r"200 values become 2\. Subtract"):
            boosted().fit(rows, y)
    apart = backend((2**60 + 1000 * np.arange(200))[:, None])
    assert boosted().fit(apart, large > large[99]).score(apart, large > large[99]) == 1


@pytest.mark.parametrize(
    "levels", [["a", "b"], [f"u{number}" for number in range(70)]], ids=["few", "many"]
)
def test_the_calls_to_predict_a_row_grow_as_its_text_columns_do(levels):
    def calls(n_columns):
        frame = pd.DataFrame({f"c{number}": levels * 5 for number in range(n_columns)})
        model = DecisionStump().fit(frame, np.arange(len(frame)) % 2)
        profile = cProfile.Profile()
        profile.runcall(model.predict, frame[:1])
        return pstats.Stats(profile).total_calls

    assert calls(300) < 11 * calls(30)
