"""PyTorch's sparse tensors and CuPy's sparse matrices, as X."""

from importlib import import_module
from unittest.mock import Mock

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression

import arrayboost as ab
from arrayboost._runtime.sparse_tensors import coordinates_of
from arrayboost.model_selection import cross_val_predict
from tests.data.test_compact_forms import mostly_zeros
from tests.helpers import assert_identical, bagged, boosted, peak_bytes, plain, tree

pytestmark = pytest.mark.filterwarnings("ignore:Sparse .*(beta state|implicitly disabled)")


@pytest.fixture
def sparse(backend, monkeypatch):
    """Makes a dense array a sparse one of the back end's library."""
    if backend.name == "cupy":
        try:
            import_module("cupyx.cusparse")
        except ImportError:  # a stand-in lacks it. A CSR matrix only asks it for a handle
            monkeypatch.setitem(vars(import_module("cupyx")), "cusparse", Mock())
        kind = import_module("cupyx.scipy.sparse").csr_matrix
        return lambda X: kind(scipy.sparse.csr_matrix(X))
    if backend.backend.library != "torch":
        pytest.skip("this library has no sparse arrays")
    if backend.name == "cuda" and type(backend([0])) is not import_module("torch").Tensor:
        pytest.skip("a stand-in for CUDA has no sparse tensors")
    return lambda X: backend(X).to_sparse()


@pytest.mark.parametrize(
    "model",
    [boosted(n_iter_no_change=2), boosted(ab.ObliqueStump()), bagged(tree(), oob_score=True)],
    ids=["stumps", "oblique", "bags"],
)
@pytest.mark.filterwarnings("ignore:.*never out of bag")
def test_it_gives_the_dense_model_and_answers_where_it_lives(backend, sparse, model):
    X, y = mostly_zeros(2)
    X[0, 5] = 0.1
    expected = ab.fit_many(model, X, y)[0]
    assert_identical(model.fit(sparse(X), y), expected)
    assert model._fitted.schema.decimals == (5,)
    assert_array_equal(backend.read(model.predict_proba(sparse(X))), expected.predict_proba(X))
    assert_array_equal(
        backend.read(model.predict(sparse(np.zeros((2, 7))))), expected.predict(np.zeros((2, 7)))
    )
    assert_array_equal(backend.read(model.encode(sparse(X))), X)
    assert_identical(ab.fit_many(model, sparse(X), y, params={"device": ["cpu"]})[0], expected)


def test_groups_lists_and_folds_take_it(backend, sparse):
    (X, y), groups, model = mostly_zeros(2), np.arange(120) % 2, boosted(None, 3)
    expected = ab.fit_many(model, X, y, groups=groups)
    found = ab.fit_many(model, sparse(X), y, groups=groups)
    assert_array_equal(backend.read(found.predict(sparse(X), groups)), expected.predict(X, groups))
    listed = ab.fit_many(model, [sparse(X[::2]), sparse(X[1::2])], [y[::2], y[1::2]])
    assert_identical(listed[1], expected[1])
    found = cross_val_predict(model, sparse(X), y, cv=2)
    assert_array_equal(backend.read(found), cross_val_predict(model, X, y, cv=2))


def test_an_outside_learner_takes_it(backend, sparse):
    X, y = mostly_zeros(2)
    X, model = np.nan_to_num(X, posinf=0, neginf=0), bagged(LogisticRegression(), 2)
    expected = model.fit(scipy.sparse.csr_array(X), y).predict(X)
    assert_array_equal(backend.read(model.fit(sparse(X), y).predict(sparse(X))), expected)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int64", "bool"])
def test_every_layout_and_type_of_tensor_is_read(torch, layout, dtype):
    X, y = mostly_zeros(2)
    dense = torch.tensor(np.nan_to_num(X, posinf=9, neginf=-9)).to(getattr(torch, dtype))
    tensor = getattr(dense, f"to_sparse_{layout}")()
    assert_identical(boosted().fit(tensor, y), boosted().fit(dense, y))


def test_duplicates_add_up_and_a_wide_tensor_is_never_dense(torch):
    X = torch.sparse_coo_tensor([[2, 0, 0], [7, 7, 7]], [1.0, 1.0, 1.0], (4, 2**24))
    stump = ab.DecisionStump()
    assert peak_bytes(lambda: stump.fit(X, [1, 0, 0, 0]).predict(X)) < 10e6
    assert (stump.feature_, stump.threshold_) == (7, 1.5)
    assert not X.is_coalesced()


def test_a_tensor_that_is_no_sparse_table_is_refused(torch):
    for X in torch.ones(4, 2).to_sparse(1), torch.ones(2, 4, 2).to_sparse():
        with pytest.raises(ValueError, match=r"two sparse dimensions|must have 2 dimensions"):
            boosted().fit(X, [0, 1, 0, 1])
    with pytest.raises(ValueError, match=r"past 2\^53"):
        boosted().fit((torch.arange(4)[:, None] + 2**60).to_sparse(), [0, 1, 0, 1])


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
@pytest.mark.parametrize("device", [None, "cpu"])
def test_a_tensor_may_be_out_of_order_and_repeat_its_cells(torch, layout, device):
    X, y = plain()
    lines = X.T if layout == "csc" else X
    n_lines, width = lines.shape
    halves = torch.tensor(np.tile(lines[:, ::-1] / 2, 2).ravel())
    places = torch.tensor(np.tile(np.arange(width)[::-1], 2 * n_lines))
    starts = torch.arange(n_lines + 1) * 2 * width
    if layout == "coo":
        cells = torch.stack([torch.arange(n_lines).repeat_interleave(2 * width), places])
        tensor = torch.sparse_coo_tensor(cells, halves, X.shape)
    else:
        tensor = getattr(torch, f"sparse_{layout}_tensor")(starts, places, halves, X.shape)
    model, expected = boosted(device=device).fit(tensor, y), boosted().fit(X, y)
    assert_identical(model, expected)
    assert_array_equal(model.predict_proba(tensor), expected.predict_proba(X))


def test_a_boolean_matrix_of_cupys_is_cast_before_it_is_turned_round(gpu, sparse):
    if gpu.name != "cupy":
        pytest.skip("is about CuPy")
    X = plain()[0] > 0
    by_column = Mock(dtype=np.dtype(bool))  # whose own tocsr would raise
    by_column.astype.return_value.tocsr.return_value = sparse(X.astype(np.float32))
    row, column, value = map(gpu.read, coordinates_of(by_column, gpu.backend.xp))
    assert_array_equal([row, column], X.nonzero())
    assert value.all()
