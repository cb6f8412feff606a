import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from arrayboost import fit_many
from tests.helpers import assert_identical, boosted, reopened, smooth

DAYS = pd.date_range("2024-03-01", periods=3)
# The clocks go back, so two of these read 01:30.
HOURS = pd.date_range("2024-11-03 04:30", periods=3, freq="h", tz="UTC").tz_convert(
    "America/New_York"
)
LABELS = {
    "floats": pd.Index([0.25, 0.5, 1e300]),
    "floats as objects": pd.Index([0.25, 0.5, 2], dtype=object),
    "dates": DAYS,
    "date objects": pd.Index(DAYS.date),
    "zoned": HOURS,
    "an offset": DAYS.tz_localize(datetime.timezone(datetime.timedelta(hours=5.5))),
    "nanoseconds": pd.to_datetime([1, 2, 3], utc=True),
    "durations": pd.to_timedelta([1, 2, 30], unit="D"),
    "periods": pd.period_range("2024Q3", periods=3, freq="Q"),
    "weeks": pd.period_range("2024-01-01", periods=3, freq="W"),
    "intervals": pd.IntervalIndex.from_breaks([-np.inf, 0.5, 2, 10]),
    "whole intervals": pd.interval_range(0, 3, closed="left"),
    "intervals of dates": pd.interval_range(HOURS[0], periods=3, freq="D"),
    "intervals of durations": pd.interval_range(pd.Timedelta(0), periods=3, freq="90min"),
}
FORMS = {
    "series": pd.Series,
    "category": lambda x: pd.Series(x, dtype="category"),
    "list": list,
    "array": np.asarray,
}
OF_ROW = np.arange(120)[::-1] % 3


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", LABELS)
def test_whatever_pandas_groups_by_is_fitted_saved_and_found(name, form):
    (X, y), labels = smooth(), LABELS[name]
    groups = FORMS[form](labels[OF_ROW])
    batch = fit_many(boosted(None, 2), X, y, groups=groups)
    expected = batch.predict_proba(X)[OF_ROW, np.arange(120)]
    for found in batch, reopened(batch), reopened(batch[[2, 0, 1]]):
        assert sorted(found.groups_) == sorted(batch.groups_)
        assert_array_equal(found.predict_proba(X, groups=pd.Series(labels[OF_ROW])), expected)
        assert_identical(found.for_group(labels[1]), batch[1])
    assert_identical(batch[1], boosted(None, 2).fit(X[OF_ROW == 1], y[OF_ROW == 1]))


def test_a_moment_is_found_in_any_zone_and_library_but_not_without_a_zone():
    X, y = smooth()
    batch = reopened(fit_many(boosted(None, 2), X, y, groups=pl.Series(HOURS[OF_ROW])))
    assert [x.tzinfo for x in batch.groups_] == [ZoneInfo("America/New_York")] * 3
    assert_identical(batch.for_group(HOURS[2].tz_convert("Asia/Tokyo")), batch[2])
    with pytest.raises(ValueError, match=r"label 2024-11-03.*no model"):
        batch.for_group(HOURS[2].tz_localize(None))


@pytest.mark.parametrize("name", ["floats", "dates", "zoned", "periods", "intervals"])
def test_a_row_with_no_label_is_refused(name):
    groups = pd.Series(LABELS[name][OF_ROW]).mask(np.arange(120) == 7)
    with pytest.raises(ValueError, match=r"groups (contains|must have labels of one kind)"):
        fit_many(boosted(), *smooth(), groups=groups)
