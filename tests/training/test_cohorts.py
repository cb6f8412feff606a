import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import arrayboost as ab
from arrayboost import fit_many
from arrayboost._training import prepare
from tests.batch.helpers import table
from tests.helpers import ENSEMBLES, boosted, messy, output_of, smooth

MASKS = np.array(
    [[1, 0, 1, 0, 0, 1], [0, 1, 0, 0, 1, 1], [1, 1, 1, 0, 1, 1], [1, 0, 0, 0, 1, 1]], bool
)


@pytest.mark.filterwarnings("ignore:.*better than chance")
@pytest.mark.parametrize("name", [name for name in ENSEMBLES if name != "oblique-forest"])
def test_each_model_equals_the_fit_on_its_own_columns(backend, name, tmp_path):
    (model, n_classes), masks = ENSEMBLES[name], MASKS[: 4 if backend.name == "numpy" else 2]
    X, y = messy(60, n_classes)
    fit_many(model, backend(X), y, features=masks).save(tmp_path / "batch")
    batch = ab.load(tmp_path / "batch")
    for mask, found, importances in zip(
        masks, output_of(batch, X), batch.feature_importances_, strict=True
    ):
        alone = clone(model).fit(X[:, mask], y)
        assert_array_equal(found, output_of(alone, X[:, mask]))
        assert_allclose(importances[mask], alone.feature_importances_)


@pytest.mark.parametrize("cells", [4, 2**17])
def test_subsets_of_a_frame_a_sparse_matrix_and_many_tables(tile_cells, cells):
    tile_cells(cells)
    (frame, y), masks = table(50, 0), np.array([[1, 1, 0], [0, 1, 1], [1, 0, 0]], bool)
    X, model = np.round(smooth(50, 3)[0]), boosted(ab.DecisionStump(monotonic_cst=[1, 0, -1]), 3)
    for given in frame, [frame] * 3, scipy.sparse.csr_array(X), np.stack([X] * 3):
        batch = fit_many(model, given, y, features=masks, n_shards=2)
        whole = frame if isinstance(given, list | pd.DataFrame) else pd.DataFrame(X)
        for mask, found in zip(masks, batch.decision_function(given), strict=True):
            signs = {"estimator__monotonic_cst": np.array([1, 0, -1])[mask]}
            alone = clone(model).set_params(**signs).fit(whole.loc[:, mask], y)
            assert_array_equal(found, alone.decision_function(whole.loc[:, mask]))


def test_subsets_share_one_sorted_x(monkeypatch):
    (X, y), sort, shapes = smooth(1000, 100), prepare.sort_columns, []
    monkeypatch.setattr(prepare, "sort_columns", lambda *x: shapes.append(x[1].shape) or sort(*x))
    masks = np.random.default_rng(0).permuted(np.tile(np.arange(100) < 50, (300, 1)), axis=1)
    tracemalloc.start()
    fit_many(boosted(None, 1, n_jobs=1), X, y, features=masks)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert shapes == [(1, 1000, 100)]
    assert peak < 300 * X.nbytes / 3
