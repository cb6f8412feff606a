import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from arrayboost import DecisionStump, DecisionTreeClassifier, fit_many, load
from tests.data.helpers import GRADES, columns, in_pandas, in_polars, table_in_pandas
from tests.helpers import assert_identical, boosted, uneven_weights


def test_categories_are_matched_by_value_and_an_unseen_one_is_missing():
    def frame(values, categories=None):
        return pd.DataFrame({"c": pd.Categorical(values, categories)})

    model = DecisionTreeClassifier().fit(frame([10, 20, 30, None]), ["a", "b", "c", "gap"])
    expected = ["c", "a", "gap", "gap"]
    assert model.predict(frame([30, 10, 99, None], [99, 30, 10])).tolist() == expected
    assert model.predict(pl.DataFrame({"c": [30.0, 10.0, 99.0, None]})).tolist() == expected
    assert model.predict(pd.DataFrame({"c": [None]})).tolist() == ["gap"]
    assert model.split_feature_names_.tolist() == ["c=10", "c=20", "c=30"]


def test_any_text_is_a_level():
    levels = ["", "nan", "None", " a", "a", "A", "é", "a\0", "1", "1.0"]
    X = pd.DataFrame({"c": [*levels, None]})
    with pytest.warns(UserWarning, match="' a' and 'a' and 'A'"):
        assert DecisionTreeClassifier().fit(X, range(11)).score(X, range(11)) == 1


def test_a_level_that_only_dead_rows_have_is_unseen():
    table, y = columns()
    X, weights = table_in_pandas(table), uneven_weights(len(y))
    X.loc[weights == 0, "colour"] = "amber"
    live = weights > 0
    batch = fit_many(boosted(), X, y, sample_weight=[weights, np.ones(len(y))])
    assert_identical(batch[0], boosted().fit(X[live], y[live], weights[live]))
    assert_identical(batch[1], boosted().fit(X, y))
    assert_array_equal(batch.predict(X), [model.predict(X) for model in batch])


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
