"""A row's answer depends neither on the form of its table, nor on the other rows in the call.

Set ARRAYBOOST_SEEDS, such as to 5000, to draw more tables.
"""

import datetime
import os
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from sklearn.base import clone

import arrayboost as ab
from tests.helpers import assert_identical, output_of, reopened
from tests.integration.test_invariants import Draws

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # of tables that teach nothing

SEEDS = range(int(os.environ.get("ARRAYBOOST_SEEDS", 40)))
START = datetime.datetime(2020, 1, 1)
GRADES = ["low", "mid", "high", "top"]
# Each kind of column, as the value that it has for a small whole number.
VALUES = {
    "number": lambda k: k / 10,
    "whole": lambda k: k,
    "boolean": lambda k: k % 2 == 0,
    "decimal": lambda k: Decimal(k) / 4,
    "text": lambda k: f"level {k % 5}",
    "many": lambda k: f"shop {k}",
    "category": lambda k: f"kind {k % 3}",
    "ordered": lambda k: GRADES[k % 4],
    "date": lambda k: START.date() + datetime.timedelta(days=k),
    "moment": lambda k: START + datetime.timedelta(hours=k),
    "zoned": lambda k: START.replace(tzinfo=datetime.UTC) + datetime.timedelta(hours=k),
    "duration": lambda k: datetime.timedelta(minutes=k),
}
# Those that only pandas has, from the whole numbers or NaN.
IN_PANDAS = {
    "intervals": lambda k: pd.cut(k, [-1, 20, 50, 200]),
    "bands": lambda k: pd.cut(k, [-1, 20, 50, 200]).as_unordered(),
    "codes": lambda k: pd.Categorical(pd.array(k % 4 * 10, "Int64")),
    "sparse": lambda k: pd.arrays.SparseArray(k * (k % 3 == 0), fill_value=0.0),
    "periods": lambda k: pd.DatetimeIndex(k.astype("M8[D]")).to_period("M"),
}


def estimator_of(draws, n_classes, seed):
    estimator = draws.one_of(draws.booster, draws.booster, draws.bagger, draws.forest)(n_classes)
    return estimator.set_params(n_estimators=4, random_state=seed)


def frames_of(draws, kinds, numbers):
    """The same table in each library that has its kinds of column. numbers: [row, column]."""
    lists = {
        kind: [None if np.isnan(k) else VALUES[kind](int(k)) for k in column]
        for kind, column in zip(kinds, numbers.T, strict=True)
        if kind in VALUES
    }
    declared = {"category": "category", "ordered": pd.CategoricalDtype(GRADES, ordered=True)}
    frame = pd.DataFrame(
        {
            kind: pd.Series(lists[kind], dtype=declared.get(kind))
            if kind in VALUES
            else IN_PANDAS[kind](column)
            for kind, column in zip(kinds, numbers.T, strict=True)
        }
    )
    if len(lists) < len(kinds):
        return [frame, frame.set_axis(draws.generator.permutation(len(frame)))]
    declared = {"category": pl.Categorical, "ordered": pl.Enum(GRADES)}
    in_polars = pl.DataFrame([pl.Series(kind, x, declared.get(kind)) for kind, x in lists.items()])
    in_arrow = pa.Table.from_pandas(frame)
    with_arrow_types = in_arrow.to_pandas(types_mapper=pd.ArrowDtype)
    return [frame, frame.convert_dtypes(), with_arrow_types, in_polars, in_arrow]


def sparse_forms_of(draws, X, torch):
    """Some hold each cell as two halves, in any order."""
    row, column = np.tile(np.nonzero(X), 2)
    order = draws.generator.permutation(len(row))
    order = order[np.argsort(row[order], kind="stable")]
    row, column = row[order], column[order]
    parts = X[row, column] / 2, column, np.searchsorted(row, np.arange(len(X) + 1))
    return [
        scipy.sparse.csc_matrix(X),
        scipy.sparse.csr_array(parts, X.shape),
        scipy.sparse.coo_array((parts[0], (row, column)), X.shape),
        torch.sparse_csr_tensor(*map(torch.tensor, parts[::-1]), X.shape),
        torch.sparse_coo_tensor(np.stack([row, column]), parts[0], X.shape),
    ]


def assert_the_form_does_not_matter(estimator, forms, y, groups):
    model = clone(estimator).fit(forms[0], y)
    batch = ab.fit_many(estimator, forms[0], y, groups=groups)
    expected, by_group = output_of(model, forms[0]), batch.predict(forms[0], groups)
    for form in forms[1:]:
        assert_identical(clone(estimator).fit(form, y), model)
        assert_array_equal(output_of(model, form), expected)
        found = ab.fit_many(estimator, form, y, groups=groups)
        assert_array_equal(found.predict(form, groups), by_group)
    return model, batch


@pytest.mark.parametrize("seed", SEEDS)
def test_frames(seed):
    draws = Draws(seed)
    generator, n_rows, n_classes = draws.generator, draws.one_of(12, 60, 200), draws.one_of(0, 2, 3)
    kinds = generator.choice([*VALUES, *draws.one_of([], IN_PANDAS)], 4, replace=False).tolist()
    numbers = generator.integers(0, 100, (n_rows, 4)).astype(float)
    y = np.abs(draws.target(numbers % 4 + numbers / 30, n_classes))
    numbers[generator.random(numbers.shape) < draws.one_of(0, 0.1, 0.5)] = np.nan
    forms, groups = frames_of(draws, kinds, numbers), generator.integers(0, 3, n_rows)
    estimator, frame = estimator_of(draws, n_classes, seed), forms[0]
    model, batch = assert_the_form_does_not_matter(estimator, forms, y, groups)

    for label, found in zip(batch.groups_, batch, strict=True):
        alone = clone(estimator).fit(frame[groups == label], y[groups == label])
        assert_identical(found, alone)
        assert_array_equal(output_of(found, frame), output_of(alone, frame))
    expected, model = output_of(model, frame), reopened(model)
    for rows in [0], [n_rows - 1, 1], np.flatnonzero(~np.isnan(numbers).any(axis=1))[:9]:
        for form in frames_of(draws, kinds, numbers[rows]) if len(rows) else []:
            assert_array_equal(output_of(model, form), expected[rows])


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 2])
def test_sparse_matrices(torch, seed):
    draws = Draws(seed)
    n_rows, n_classes = draws.one_of(6, 80), draws.one_of(0, 2, 3)
    X = np.column_stack([draws.column(n_rows) for _ in range(5)])
    y, groups = np.abs(draws.target(X, n_classes)), draws.generator.integers(0, 2, n_rows)
    forms = [X, *sparse_forms_of(draws, X, torch)]
    model, _ = assert_the_form_does_not_matter(
        estimator_of(draws, n_classes, seed), forms, y, groups
    )
    for form in sparse_forms_of(draws, X[-2:], torch):
        assert_array_equal(output_of(model, form), output_of(model, X)[-2:])
