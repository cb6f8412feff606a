import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import arrayboost as ab
from arrayboost._runtime import memory
from arrayboost._runtime.backends import Backend
from tests.helpers import bagged, boosted, peak_bytes, smooth, tree


@pytest.mark.parametrize("share_missing", [0, 0.1, 0.3])
def test_stumps_on_many_classes_take_20_bytes_a_cell_and_200_a_row(tile_cells, share_missing):
    generator = np.random.default_rng(0)
    X, y = generator.random((20_000, 40)), generator.integers(10, size=20_000)
    X[generator.random(X.shape) < share_missing] = np.nan
    tile_cells(4096)
    model = boosted(None, 2).set_params(n_jobs=1)
    assert peak_bytes(lambda: model.fit(X, y)) < 20 * X.size + 200 * len(X)


def test_labels_for_many_classes_take_bounded_memory():
    X = np.random.default_rng(0).random((30_000, 1))
    model = bagged(tree(2), 2).fit(X[:2000], np.arange(2000) // 4)
    assert peak_bytes(lambda: model.predict(X)) < 8 * 30_000 * 500 / 2
    assert_array_equal(model.predict(X)[-5:], model.predict(X[-5:]))


def test_a_fit_that_cannot_fit_is_refused_with_its_size_and_cause():
    X = np.arange(200_000.0)[:, None]
    with pytest.raises(MemoryError, match=r"200,000 classes needs .* GiB.* use a regressor"):
        ab.BaggingClassifier().fit(X, X[:, 0])


@pytest.mark.parametrize(
    ("model", "n_classes", "per_cell", "per_row"),
    [
        (boosted(tree(), 1, algorithm="logit"), 20, 20 * 40, 20 * 500),
        (boosted(ab.DecisionStump(criterion="error"), 1), 200, 20, 200 + 200 * 90),
        (boosted(tree(criterion="error"), 1), 200, 40, 500 + 200 * 90),
    ],
)
def test_what_classes_cost_is_in_the_manual_and_in_the_refusal(
    monkeypatch, model, n_classes, per_cell, per_row
):
    X, y = smooth(12_000, 3, n_classes)
    peak = peak_bytes(lambda: clone(model).fit(X, y))
    assert peak < per_cell * X.size + per_row * len(X)
    monkeypatch.setattr(memory, "_ALWAYS_FITS", 0)
    monkeypatch.setattr(Backend, "free_bytes", lambda _: peak * 2 // 5)
    with pytest.raises(MemoryError, match=f"{n_classes} classes needs"):
        clone(model).fit(X, y)
    monkeypatch.setattr(Backend, "free_bytes", lambda _: peak)
    assert len(clone(model).fit(X, y)) == 1
