import datetime
from decimal import Decimal

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from arrayboost import load
from tests.data.helpers import a_class_a_row, in_pandas, in_polars

BIG = 2**53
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
    "decimals of another scale": (
        in_pandas([Decimal("1.5"), Decimal("2")], "category"),
        in_pandas([Decimal("1.50"), Decimal("2.00")], "category"),
    ),
    "intervals of floats": (
        in_pandas(pd.cut([1, 3], [0, 2, 4])),
        in_pandas(pd.cut([1, 3], [0.0, 2, 4])),
    ),
    "intervals as objects": (
        in_pandas(pd.cut([1, 3], [0.0, 2, 4])),
        in_pandas(list(pd.cut([1, 3], [0, 2, 4]))),
    ),
    "long numbers beside a gap": (
        in_pandas(pd.Categorical.from_codes([0, 1, -1], [BIG, BIG + 1])),
        in_pandas([BIG, BIG + 1], "category"),
    ),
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


@pytest.mark.parametrize("ordered", [True, False])
def test_a_gap_changes_no_other_row_of_a_cut_column(ordered):
    band = pd.cut([10, 30, 50, 70, np.nan], [0, 18, 40, 65, 100]).set_ordered(ordered)
    frame = in_pandas(band)
    with_gap, without = a_class_a_row(frame), a_class_a_row(frame[:4])
    assert with_gap.predict(frame).tolist() == [0, 1, 2, 3, 4]
    for model in with_gap, without:
        assert (
            model.predict(frame[:4]).tolist() == model.predict(frame)[:4].tolist() == [0, 1, 2, 3]
        )
    session = onnxruntime.InferenceSession(without.to_onnx().SerializeToString())
    assert_array_equal(session.run(None, {"c": np.array(["(18, 40]", "(18.0, 40.0]"])})[0], [1, 1])
