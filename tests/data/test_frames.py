import cProfile
import pstats
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

from arrayboost import DecisionStump
from arrayboost._data.reading import Reading, read_table
from tests.data.helpers import GRADES, a_class_a_row, columns, table_in_pandas
from tests.helpers import assert_identical, boosted

FORMS = {
    "nullable": lambda table: table_in_pandas(table).convert_dtypes(),
    "objects": lambda table: pd.DataFrame(table, dtype=object),
    "indexed": lambda table: table_in_pandas(table).set_axis(
        np.arange(len(table["size"]))[::-1] // 2
    ),
    "nanoseconds": lambda table: table_in_pandas(table).astype(
        {"joined": "datetime64[ns]", "wait": "timedelta64[ns]"}
    ),
    "time zone": lambda table: table_in_pandas(table).assign(
        joined=lambda f: f.joined.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    ),
    "dates and decimals": lambda table: table_in_pandas(
        table
        | {
            "joined": [x and x.date() for x in table["joined"]],
            "size": [x and Decimal(x) for x in table["size"]],
        }
    ),
    "polars": lambda table: pl.DataFrame(table).cast({"grade": pl.Categorical}),
    "polars, narrow": lambda table: pl.DataFrame(table).cast(
        {
            "grade": pl.Categorical,
            "joined": pl.Date,
            "count": pl.UInt8,
            "size": pl.Decimal(5, 1),
        }
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table_gives_one_model(form):
    table, y = columns()
    reference = boosted(None, 60, algorithm="gentle").fit(table_in_pandas(table), pd.Series(y))
    frame = FORMS[form](table)
    model = clone(reference).fit(
        frame, pl.Series(y) if "polars" in form else pd.Series(y, dtype="category")
    )
    assert_identical(model, reference)
    expected = reference.predict_proba(table_in_pandas(table))
    assert_array_equal(model.predict_proba(frame), expected)
    if form != "time zone":  # which a model of dates with no zone refuses
        assert_array_equal(reference.predict_proba(frame), expected)
    assert model.score(frame, y) > 0.9
    assert list(model.feature_names_in_) == list(table)
    assert (model.feature_importances_ > 0.02).tolist() == [True] * len(table)


@pytest.mark.parametrize("form", [*FORMS, "arrow"])
def test_a_frame_of_no_rows_is_encoded(form):
    table, y = columns()
    table["many"] = [f"u{row % 70}" for row in range(len(y))]
    frame = FORMS.get(form, pa.table)(table)
    schema = DecisionStump().fit(frame, y)._fitted.schema
    for used in None, np.arange(1):
        encoded = schema.encode(read_table(frame[:0], "X", Reading(may_be_empty=True)), used=used)
        assert encoded.shape == (1, 0, schema.n_features)


def test_missing_labels_in_a_nullable_series():
    for dtype in ("string", "Int64", "boolean", "category"):
        with pytest.raises(ValueError, match=r"y contains (missing|NaN)"):
            boosted().fit([[0], [1], [2]], pd.Series([1, None, 0]).astype(dtype))


@pytest.mark.parametrize("held", [lambda x: x, lambda x: x.to_pandas(types_mapper=pd.ArrowDtype)])
def test_arrows_own_types(held):
    grade = np.arange(20)
    ranked = pa.DictionaryArray.from_arrays(grade, GRADES, ordered=True)
    table = held(pa.table({"c": pa.chunked_array([ranked[:7], ranked[7:]])}))
    assert DecisionStump().fit(table, grade >= 10).score(table, grade >= 10) == 1
    for kind, cells in (pa.string_view(), ["a", None, "b"]), (pa.binary_view(), [b"a", None, b"b"]):
        table = held(pa.table({"c": pa.array(cells, kind)}))
        assert a_class_a_row(table).predict(table).tolist() == [0, 1, 2]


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
