import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from arrayboost import DecisionStump, ObliqueStump, fit_many
from tests.data.helpers import a_class_a_row, columns, in_pandas, in_polars, table_in_pandas
from tests.helpers import boosted, plain, reopened, smooth


@pytest.mark.parametrize("learner", [DecisionStump(), ObliqueStump()], ids=["axis", "oblique"])
def test_explanations_speak_of_the_original_columns(learner):
    table, y = columns()
    X = table_in_pandas(table)
    model = boosted(learner, 20, n_iter_no_change=20).fit(X, y, X_val=pl.DataFrame(table), y_val=y)
    parts = model.contributions(X)
    assert (parts.feature_names, parts.values.shape) == (list(table), X.shape)
    assert_allclose(parts.base + parts.values.sum(axis=1), model.decision_function(X), atol=1e-12)
    assert set(model.estimators_[0].predict(X)) <= {"yes", "no"}


def test_columns_that_differ_from_training_are_refused():
    table, y = columns()
    X = table_in_pandas(table)
    model = boosted().fit(X, y)
    for other, message in [
        (X.rename(columns={"size": "mass"}), "mass"),
        (X[X.columns[::-1]], "same order"),
        (X.assign(size="large"), "'size' of X holds category values, but it held number"),
        (X.assign(joined=1.0), "'joined' of X holds number values, but it held date"),
        (X.assign(colour=[[1]] * len(X)), "'colour' of X holds"),
        (pl.DataFrame(table).lazy(), "Collect"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            model.predict(other)
    with (
        pytest.raises(ValueError, match="does not hold the levels that 'colour' had"),
        pytest.warns(UserWarning, match="feature names"),
    ):
        model.predict(np.zeros((1, 7)))


def test_numbers_are_encoded_where_they_live(backend):
    X, y = smooth()
    model = boosted().fit(X, y)
    assert_array_equal(backend.read(model.encode(backend(X, np.float32))), X, strict=True)
    assert_array_equal(model.encode(scipy.sparse.csc_array(X)), X)


X, y = plain()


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


@pytest.mark.parametrize(
    ("served", "cell"),
    [(in_pandas([3.5, "1,200.50"]), "'1,200.50'"), (in_polars(["3", "n/a"]), "'n/a'")],
)
def test_text_among_numbers_is_named(served, cell):
    with pytest.raises(ValueError, match=f"Column 'c' .*{cell}"):
        a_class_a_row(in_pandas([1.0, 2.0])).predict(served)


CLOCK = pd.Series(pd.date_range("2024-01-01", periods=20, freq="h")).mask(lambda x: x.index == 3)
TOKYO = CLOCK.dt.tz_localize("Asia/Tokyo")
IS_LATE = np.arange(20) >= 10
LOST, GAINED = "'at' of X.* has values with no time zone", "'at' of X.* has a time zone"
HOLDERS = {
    "pandas": lambda at: pd.DataFrame({"at": at}),
    "objects": lambda at: pd.DataFrame({"at": at.astype(object)}),
    "categories": lambda at: pd.DataFrame({"at": at.astype("category")}),
    "polars": lambda at: pl.from_pandas(pd.DataFrame({"at": at})),
    "arrow": lambda at: pa.table({"at": at}),
    "arrow in pandas": lambda at: pa.table({"at": at}).to_pandas(types_mapper=pd.ArrowDtype),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_dates_may_change_their_zone_but_not_lose_or_gain_one(holder):
    held = HOLDERS[holder]
    zoned, unzoned = (a_class_a_row(held(at)) for at in (TOKYO, CLOCK))
    for model in zoned, reopened(zoned), pickle.loads(pickle.dumps(zoned)):
        assert model.predict(held(TOKYO.dt.tz_convert("America/Lima"))).tolist() == [*range(20)]
        assert model.predict(held(CLOCK[3:4])).tolist() == [3]  # a gap is in no zone
        with pytest.raises(ValueError, match=LOST):
            model.predict(held(CLOCK))
    for model in unzoned, reopened(unzoned):
        with pytest.raises(ValueError, match=GAINED):
            model.predict(held(TOKYO))


def test_days_periods_and_times_of_day_have_no_zone():
    model = a_class_a_row(pd.DataFrame({"at": TOKYO}))
    for at in CLOCK.dt.date, CLOCK.dt.to_period("h"), pl.from_pandas(CLOCK).dt.date():
        with pytest.raises(ValueError, match=LOST):
            model.predict((pl if isinstance(at, pl.Series) else pd).DataFrame({"at": at}))
    with pytest.raises(ValueError, match=GAINED):
        a_class_a_row(pd.DataFrame({"at": CLOCK.dt.time})).predict(
            pd.DataFrame({"at": TOKYO.dt.timetz})
        )


def test_a_column_with_a_zone_in_only_some_rows_is_refused():
    mixed = pd.DataFrame({"at": [*TOKYO[:10], *CLOCK[10:]]}, dtype=object)
    with pytest.raises(ValueError, match="'at' has a time zone in some rows"):
        a_class_a_row(mixed)
    with pytest.raises(ValueError, match=LOST):
        a_class_a_row(pd.DataFrame({"at": TOKYO})).predict(mixed)


def test_a_lost_zone_is_refused_wherever_rows_are_read():
    zoned, unzoned = (pd.DataFrame({"unused": 0.0, "at": at}) for at in (TOKYO, CLOCK))
    y, groups = IS_LATE, np.arange(20) % 2
    model, stopping = boosted(warm_start=True).fit(zoned, y), boosted(n_iter_no_change=2)
    both = fit_many(boosted(), [zoned, unzoned], [y, y])
    assert_array_equal(both.predict([zoned, unzoned]), [y, y])
    for use in (
        lambda: model.contributions(unzoned),
        lambda: model.compacted().predict(unzoned[["at"]]),
        lambda: pickle.loads(pickle.dumps(model.scorecard())).total(unzoned),
        lambda: model.set_params(n_estimators=9).fit(unzoned, y),
        lambda: stopping.fit(zoned, y, X_val=unzoned, y_val=y),
        lambda: fit_many(stopping, [zoned, zoned], [y, y], X_val=unzoned, y_val=y),
        lambda: fit_many(boosted(), zoned, [y, ~y]).predict([zoned, unzoned]),
        lambda: fit_many(boosted(), zoned, y, groups=groups).predict(unzoned, groups=groups),
        lambda: both.predict(unzoned),
    ):
        with pytest.raises(ValueError, match=LOST):
            use()
