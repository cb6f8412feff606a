"""Data as people have it."""

import datetime
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from arrayboost import (
    BaggingRegressor,
    DecisionStump,
    DecisionTreeClassifier,
    ObliqueStump,
    fit_many,
)

from .helpers import assert_identical, assert_same_splits, bagged, boosted, smooth, uneven_weights

START = datetime.datetime(2020, 1, 1)


def columns(n_rows=200):
    """Plain lists with gaps, and a target that depends on all of them."""
    generator = np.random.default_rng(0)
    draws = generator.integers(0, 3, (7, n_rows))
    table = {
        "size": [k + 0.5 for k in draws[0].tolist()],
        "count": draws[1].tolist(),
        "colour": [["red", "green", "blue"][k] for k in draws[2]],
        "grade": [["A", "B", "C"][k] for k in draws[3]],
        "member": (draws[4] > 0).tolist(),
        "joined": [START + datetime.timedelta(days=400 * k) for k in draws[5].tolist()],
        "wait": [datetime.timedelta(hours=k) for k in draws[6].tolist()],
    }
    gaps = generator.random(draws.shape) < 0.05
    table = {
        name: [None if gap else x for x, gap in zip(values, row, strict=True)]
        for (name, values), row in zip(table.items(), gaps, strict=True)
    }
    return table, np.where((draws > 0).sum(axis=0) > 4, "yes", "no")


def in_pandas(table):
    return pd.DataFrame(table).astype({"grade": "category"})


FORMS = {
    "nullable": lambda table: in_pandas(table).convert_dtypes(),
    "objects": lambda table: pd.DataFrame(table, dtype=object),
    "indexed": lambda table: in_pandas(table).set_axis(np.arange(len(table["size"]))[::-1] // 2),
    "nanoseconds": lambda table: in_pandas(table).astype(
        {"joined": "datetime64[ns]", "wait": "timedelta64[ns]"}
    ),
    "time zone": lambda table: in_pandas(table).assign(
        joined=lambda f: f.joined.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    ),
    "dates and decimals": lambda table: in_pandas(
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
    reference = boosted(None, 60, algorithm="gentle").fit(in_pandas(table), pd.Series(y))
    frame = FORMS[form](table)
    model = clone(reference).fit(
        frame, pl.Series(y) if "polars" in form else pd.Series(y, dtype="category")
    )
    assert_identical(model, reference)
    assert_array_equal(reference.predict_proba(frame), reference.predict_proba(in_pandas(table)))
    assert model.score(frame, y) > 0.9
    assert list(model.feature_names_in_) == list(table)
    assert (model.feature_importances_ > 0.02).tolist() == [True] * len(table)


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
    X, weights = in_pandas(table), uneven_weights(len(y))
    X.loc[weights == 0, "colour"] = "amber"
    live = weights > 0
    batch = fit_many(boosted(), X, y, sample_weight=[weights, np.ones(len(y))])
    assert_identical(batch[0], boosted().fit(X[live], y[live], weights[live]))
    assert_identical(batch[1], boosted().fit(X, y))
    assert_array_equal(batch.predict(X), [model.predict(X) for model in batch])


class TestManyLevels:
    @staticmethod
    def data(n_rows, n_levels):
        generator = np.random.default_rng(0)
        level = generator.integers(0, n_levels, n_rows)
        return pd.DataFrame(
            {"id": [f"u{k}" for k in level], "noise": generator.random(n_rows)}
        ), level

    @pytest.mark.parametrize("n_rows", [10_000, 30_000])
    def test_they_take_one_feature_and_do_not_leak_the_target(self, n_rows):
        X, _ = self.data(n_rows, 10_000)
        y = np.random.default_rng(1).integers(0, 2, n_rows)
        model = boosted(None, 20).fit(X, y)
        assert model.estimator_errors_.min() > 0.47
        assert len(model.split_feature_names_) == 2

    @pytest.mark.parametrize("n_classes", [2, 3, 0])
    def test_they_are_learnt_from(self, n_classes):
        X, level = self.data(4000, 200)
        y = level % n_classes if n_classes else level % 5 * 1e200
        model = bagged() if n_classes else BaggingRegressor(n_estimators=3, random_state=0)
        assert model.fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) > 0.97
        assert model.feature_importances_[0] > 0.95
        assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))

    def test_a_warm_start_and_a_batch_encode_them_alike(self):
        X, level = self.data(600, 100)
        Y = np.stack([level % 2, level % 3 > 0]) ^ (X.noise > 0.8).to_numpy()
        for model, y in zip(fit_many(boosted(), X, Y), Y, strict=True):
            warm = boosted(None, 3, warm_start=True).fit(X, y).set_params(n_estimators=6).fit(X, y)
            assert_identical(model, warm)


@pytest.mark.parametrize("learner", [DecisionStump(), ObliqueStump()], ids=["axis", "oblique"])
def test_explanations_speak_of_the_original_columns(learner):
    table, y = columns()
    X = in_pandas(table)
    model = boosted(learner, 20, n_iter_no_change=20).fit(X, y, X_val=pl.DataFrame(table), y_val=y)
    parts = model.contributions(X)
    assert (parts.feature_names, parts.values.shape) == (list(table), X.shape)
    assert_allclose(parts.base + parts.values.sum(axis=1), model.decision_function(X), atol=1e-12)
    assert set(model.estimators_[0].predict(X)) <= {"yes", "no"}


def test_columns_that_differ_from_training_are_refused():
    table, y = columns()
    X = in_pandas(table)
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
        pytest.raises(TypeError, match="must be a data frame"),
        pytest.warns(UserWarning, match="feature names"),
    ):
        model.predict(np.zeros((1, 7)))


def test_missing_labels_in_a_nullable_series():
    for dtype in ("string", "Int64", "boolean", "category"):
        with pytest.raises(ValueError, match=r"y contains (missing|NaN)"):
            boosted().fit([[0], [1], [2]], pd.Series([1, None, 0]).astype(dtype))


@pytest.mark.parametrize(
    "form",
    [
        scipy.sparse.csr_array,
        scipy.sparse.coo_matrix,
        pd.DataFrame,
        lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
        lambda X: X.astype(np.uint8),
        lambda X: X.astype(object),
    ],
)
def test_numbers_in_other_containers(form):
    X, y = smooth()
    X = np.abs(X).round()
    model = boosted().fit(form(X), y)
    assert_same_splits(model, boosted().fit(X, y))
    assert_array_equal(model.predict(form(X)), model.predict(X))


@pytest.mark.parametrize(
    "X", [[[1], [2], [None], [None]], np.ma.array([[1], [2], [1], [2]], mask=[0, 0, 1, 1])]
)
def test_none_and_masked_cells_are_missing(X):
    assert DecisionStump().fit(X, [0, 0, 1, 1]).predict([[np.nan], [1]]).tolist() == [1, 0]


def test_a_sparse_matrix_too_large_for_a_learner_that_needs_it_dense_is_refused_with_its_size():
    X = scipy.sparse.csr_array((10**6, 10**5))
    with pytest.raises(ValueError, match=r"sparse with shape \(1000000, 100000\).* 745.1 GiB"):
        boosted(ObliqueStump()).fit(X, np.arange(10**6) % 2)
