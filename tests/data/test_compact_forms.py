import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from sklearn.base import clone

import arrayboost as ab
from arrayboost import ObliqueStump, fit_many
from arrayboost._training.planning import search_choice
from tests.helpers import (
    ENSEMBLES,
    assert_identical,
    bagged,
    boosted,
    messy,
    output_of,
    peak_bytes,
    tree,
    uneven_weights,
)


def mostly_zeros(n_classes):
    X, y = messy(n_classes=n_classes)
    X[np.random.default_rng(0).random(X.shape) < [0.5, 0.2, 0, 0, 0.9, 0]] = 0
    return np.column_stack([X, np.zeros(len(y))]), y


@pytest.mark.parametrize("name", ENSEMBLES)
def test_a_sparse_matrix_gives_the_dense_model(tile_cells, monkeypatch, name):
    model, n_classes = ENSEMBLES[name]
    X, y = mostly_zeros(n_classes)
    sparse, weights = scipy.sparse.csc_matrix(X), [uneven_weights(120), np.ones(120)]
    expected = fit_many(model, X, y, sample_weight=weights)
    found = fit_many(model, sparse, y, sample_weight=weights)
    assert_array_equal(output_of(found, sparse), output_of(expected, X))
    monkeypatch.setattr(search_choice, "_MOST_CELLS_SORTED", 0)  # so that stumps use entries too
    found = [*found, *fit_many(model, sparse, y, sample_weight=weights)]
    tile_cells(200)
    alone = clone(model).fit(sparse, y)
    for ours, theirs in zip([*found, alone], [*expected, *expected, expected[1]], strict=True):
        assert_identical(ours, theirs)
    if name != "r2":
        assert_array_equal(alone.contributions(sparse).values, alone.contributions(X).values)


def test_duplicates_and_stored_zeros_leave_the_callers_matrix_alone():
    X = scipy.sparse.csr_array(([1, 1, 0, 1], [0, 0, 0, 0], [0, 2, 3, 4, 4]), (4, 1))
    assert ab.DecisionStump().fit(X, [1, 0, 0, 0]).threshold_ == 1.5
    assert X.data.tolist() == [1, 1, 0, 1]
    assert ab.DecisionStump().fit(X * 0, [1, 0, 0, 0]).feature_ == -1


@pytest.mark.parametrize("model", [boosted(None, 9), bagged(tree(None, max_features=3))], ids=str)
@pytest.mark.parametrize("most", [0, 2**22])
def test_indicators_give_the_model_of_their_dense_block(monkeypatch, model, most):
    monkeypatch.setattr(search_choice, "_MOST_CELLS_SORTED", most)
    X, y = messy()
    level = np.digitize(X[:, 5] + y, [-1, 0, 0.5, 1])
    frame = pd.DataFrame({"a": X[:, 0], "b": np.array([*"vwxy", None])[level], "c": X[:, 1]})
    block = np.vstack([np.eye(4), np.full(4, np.nan)])[level]
    dense = np.column_stack([X[:, 0], block, X[:, 1]])
    ours, theirs = clone(model).fit(frame, y), clone(model).fit(dense, y)
    assert_identical(ours, theirs)
    assert_array_equal(output_of(ours, frame), output_of(theirs, dense))


def test_a_matrix_that_could_never_be_dense_is_fitted_and_predicted():
    X = scipy.sparse.random_array(
        (20_000, 1_000_000), density=2e-6, random_state=np.random.default_rng(0), format="csr"
    )
    y = X.sum(axis=1) > 1
    for model in boosted(None, 2), bagged(tree(), 2):
        assert peak_bytes(lambda model=model: model.fit(X, y).predict(X)) < 100e6


def with_gaps(n_rows, n_levels, n_classes):
    generator = np.random.default_rng(0)
    codes = generator.integers(n_levels, size=(4, n_rows))
    codes[generator.random(codes.shape) < 0.5] = -1
    columns = [pd.Categorical.from_codes(x, range(n_levels)) for x in codes]
    y = (codes[0] + (codes[1] < 0) + (generator.random(n_rows) < 0.2)) % (n_classes or 99)
    return pd.DataFrame(dict(zip("abcd", columns, strict=True))), y


@pytest.mark.parametrize(
    ("model", "per_cell", "per_row"), [(boosted(None, 2), 20, 200), (bagged(tree(), 1), 40, 500)]
)
def test_a_categorys_gaps_are_held_once_for_all_its_levels(model, per_cell, per_row):
    X, y = with_gaps(100_000, 64, 2)
    clone(model).fit(X[:99], y[:99])  # so that no first import is counted
    copy = 8 * X.size  # of the frame
    assert peak_bytes(lambda: clone(model).fit(X, y)) < copy + per_cell * X.size + per_row * len(X)


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (boosted(None, 9), 2),
        (boosted(tree(min_samples_leaf=3, max_bins=4), 3, algorithm="logit"), 2),
        (bagged(tree(None, criterion="entropy"), max_features=0.5), 6),
        (bagged(tree(None, max_features=3, criterion="error"), bootstrap_features=True), 3),
        (bagged(ab.DecisionStump(max_features=2), 12, max_features=7), 6),
        (ab.RandomForestRegressor(3, random_state=0), 0),
    ],
)
@pytest.mark.parametrize("cells", [60, 2**17])
def test_shared_gaps_give_the_dense_model(monkeypatch, tile_cells, model, n_classes, cells):
    (X, y), weights = with_gaps(150, 5, n_classes), uneven_weights(150)
    expected = clone(model).fit(clone(model).fit(X, y, weights).encode(X), y, weights)
    monkeypatch.setattr(search_choice, "_MOST_CELLS_SORTED", 0)
    tile_cells(cells)
    assert_identical(clone(model).fit(X, y, weights), expected)


@pytest.mark.parametrize("model", [boosted(None, 2), bagged(tree(), 2)], ids=["stumps", "trees"])
def test_empty_columns_take_no_memory(model):
    X = scipy.sparse.random_array(
        (1000, 2**24),
        density=2000 / 1000 / 2**24,
        random_state=np.random.default_rng(0),
        format="csr",
    )
    assert peak_bytes(lambda: model.fit(X, np.arange(1000) % 2).predict(X)) < 10e6


def test_a_sparse_matrix_too_large_for_a_learner_that_needs_it_dense_is_refused_with_its_size():
    X = scipy.sparse.csr_array((10**6, 10**5))
    with pytest.raises(ValueError, match=r"sparse with shape \(1000000, 100000\).* 745.1 GiB"):
        boosted(ObliqueStump()).fit(X, np.arange(10**6) % 2)
