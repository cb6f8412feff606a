import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

from arrayboost import DecisionStump
from arrayboost._data.encoding import Schema
from arrayboost._data.tables.precision import decimals_in
from tests.helpers import assert_same_splits, boosted, smooth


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


def test_one_value_in_any_row_makes_a_column_finer_than_float32(backend):
    X = np.zeros((2, 40_000, 4))
    X[0, 0], X[1, -1] = [np.nan, np.inf, 0.5, 0.1], [1e300, 2**24 + 1, np.float32(0.1), 0]
    schema = Schema(4, None, None, {})
    found = [decimals_in(backend(x), schema).columns.tolist() for x in (X[:1], X[1:], X)]
    assert found == [[3], [0, 1], [0, 1, 3]]
