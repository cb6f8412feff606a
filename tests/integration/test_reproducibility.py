"""One seed gives one model."""

import pickle
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

from arrayboost import AdaBoostClassifier, ObliqueStump, fit_many
from arrayboost._runtime.backends import to_host
from tests.helpers import (
    ENSEMBLES,
    assert_identical,
    boosted,
    messy,
    output_of,
    smooth,
    uneven_weights,
)


def data_of(name):
    return *messy(n_classes=ENSEMBLES[name][1]), uneven_weights(120) if len(name) % 2 else None


@cache
def fit_on_numpy(name):
    return clone(ENSEMBLES[name][0]).fit(*data_of(name))


@pytest.fixture(params=ENSEMBLES)
def case(request):
    """An estimator, its data, and its fit on NumPy."""
    name = request.param
    return clone(ENSEMBLES[name][0]), data_of(name), fit_on_numpy(name)


def test_on_every_back_end(backend, case):
    model, (X, y, weights), reference = case
    assert_identical(model.fit(backend(X), backend(y), weights), reference)
    new = messy(seed=9)[0]
    for method in ("predict", "predict_proba", "decision_function"):
        if hasattr(model, method):
            assert_array_equal(
                backend.read(getattr(model, method)(backend(new))), getattr(reference, method)(new)
            )


@pytest.mark.parametrize(("cells", "n_jobs"), [(50, 1), (300, 3), (2000, 2), (2**22, -1)])
def test_with_any_tile_size_and_thread_count(case, tile_cells, cells, n_jobs):
    model, data, reference = case
    expected = output_of(reference, data[0])
    tile_cells(cells)
    assert_identical(model.set_params(n_jobs=n_jobs).fit(*data), reference)
    assert_array_equal(output_of(model, data[0]), expected)


def test_with_the_fixed_shapes_of_a_gpu(backend, case, fixed_shapes):
    model, (X, y, weights), reference = case
    fixed_shapes()
    assert_identical(model.fit(backend(X), y, weights), reference)


@pytest.mark.parametrize("algorithm", ["discrete", "gentle"])
@pytest.mark.parametrize("max_bins", [None, 16])
def test_on_enough_rows_to_be_tiled(backend, algorithm, max_bins):
    X, y = smooth(140_000, 2)
    model = boosted(None, 3, algorithm=algorithm, n_jobs=2).set_params(estimator__max_bins=max_bins)
    assert_identical(clone(model).fit(backend(X), y), model.set_params(n_jobs=1).fit(X, y))


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        lambda X: X.astype(np.float32),
        lambda X: X.astype(">f8"),
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        np.ndarray.tolist,
    ],
    ids=["fortran", "float32", "big-endian", "strided", "list"],
)
def test_in_any_memory_layout(case, form):
    model, (X, y, weights), reference = case
    assert_array_equal(X.astype(np.float32), X)
    assert_identical(model.fit(form(X), y, weights), reference)
    assert_array_equal(output_of(model, form(X)), output_of(reference, X))


def test_seeds():
    X, y = smooth()

    def directions(model):
        return model.estimators_[0].direction_.tobytes()

    def fit(inner, outer):
        return directions(
            AdaBoostClassifier(
                ObliqueStump(random_state=inner), n_estimators=1, random_state=outer
            ).fit(X, y)
        )

    assert fit(1, 5) == fit(2, 5) != fit(1, 6)
    assert fit(1, None) != fit(1, None)
    for make in (np.random.RandomState, np.random.default_rng):
        assert fit(None, make(4)) == fit(None, make(4)) != fit(None, make(5))
    batch = fit_many(AdaBoostClassifier(ObliqueStump(), n_estimators=1), X, [y] * 3)
    assert len(set(map(directions, batch))) == 3


def test_a_pickle_needs_only_numpy(backend):
    X, y = smooth()
    model = boosted().fit(backend(X), backend(y))
    expected = to_host(model.predict(backend(X)))
    data = pickle.dumps(model)
    assert not any(name in data for name in (b"torch", b"cupy", b"array_api"))
    assert_array_equal(pickle.loads(data).predict(X), expected)


def test_importing_and_fitting_load_no_extra():
    script = (
        "import sys, arrayboost; arrayboost.AdaBoostClassifier().fit([[0], [1]], [0, "
        "1]).predict([[1]]);"
        "print(*{'torch', 'cupy', 'matplotlib', 'onnx', 'shap', 'polars'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
