import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from arrayboost import AdaBoostClassifier, DecisionStump
from arrayboost._core.weights import TOTAL, fixed_weights
from tests.core.helpers import SEARCHES, root_threshold
from tests.helpers import (
    ENSEMBLES,
    assert_identical,
    assert_same_splits,
    bagged,
    boosted,
    messy,
    smooth,
    uneven_weights,
)


@pytest.mark.parametrize("algorithm", ["discrete", "real", "gentle"])
@pytest.mark.parametrize("rate", [30, 1e6])
def test_overflow(backend, algorithm, rate):
    X, y = backend.column(range(8)), [0, 0, 1, 0, 1, 1, 0, 1]
    model = boosted(None, 20, learning_rate=rate, algorithm=algorithm).fit(X, y)
    assert np.isfinite(model.estimator_weights_).all()
    assert_allclose(backend.read(model.predict_proba(X)).sum(axis=1), 1)
    weights = backend.read(model.row_weights(X, y))
    assert weights.min() > 0
    assert_allclose(weights.sum(), 1)


def test_twenty_thousand_rounds():
    X, y = np.arange(8.0)[:, None], [0, 0, 1, 0, 1, 1, 0, 1]
    model = AdaBoostClassifier(n_estimators=20_000).fit(X, y)
    assert len(model.estimators_) == 20_000
    assert np.isfinite(model.estimator_weights_).all()
    assert_allclose(model.predict_proba(X)[:, 1], y, rtol=0, atol=1e-9)


@SEARCHES
def test_zero_weight(backend, model):
    assert (
        root_threshold(model.fit(backend.column([0, 1, 2, 10]), [0, 0, 1, 1], [1, 1, 0, 1])) == 5.5
    )


@pytest.mark.parametrize("name", ENSEMBLES)
def test_zero_weight_is_the_same_as_absent(name):
    model, n_classes = ENSEMBLES[name]
    (X, y), weights = messy(n_classes=n_classes), uneven_weights(120)
    y = np.where(weights > 0, y, 99)  # a class, or an outlier, that only dead rows have
    live = weights > 0
    assert_identical(
        clone(model).fit(X, y, weights), clone(model).fit(X[live], y[live], weights[live])
    )


@pytest.mark.parametrize(
    "name",
    [
        name
        for name, (model, _) in ENSEMBLES.items()
        if name not in ("early", "resampled", "logit", "logit-trees")  # which draw or count rows
        and not hasattr(model, "bootstrap")
    ],
)
def test_weight_as_count(backend, name):
    model, n_classes = ENSEMBLES[name]
    (X, y), weights = messy(60, n_classes), uneven_weights(60)
    copies = np.random.default_rng(0).permutation(np.repeat(np.arange(60), weights.astype(int)))
    weighted, repeated = (
        clone(model).fit(backend(X), y, weights),
        clone(model).fit(X[copies], y[copies]),
    )
    assert_same_splits(weighted, repeated)
    assert_allclose(weighted.estimator_weights_, repeated.estimator_weights_, rtol=1e-9)


@pytest.mark.parametrize("scale", [0.01, 1e-320, 1e308])
@pytest.mark.parametrize(
    "model",
    [bagged(DecisionStump(), max_samples=0.8), boosted(class_weight="balanced")],
    ids=["bagging", "boosting"],
)
def test_weight_scale(backend, model, scale):
    X, y = smooth(100)
    assert_identical(clone(model).fit(backend(X), y, np.full(100, scale)), clone(model).fit(X, y))


def test_fixed_point_keeps_every_live_row(backend):
    weights = np.array([[1e308, 1e308, 5e-324, 0.0], [5e-324, 0.0, 0.0, 1e-323]])
    with backend.engine() as engine:
        fixed = backend.read(fixed_weights(engine, backend(weights)))
    assert_array_equal(fixed > 0, weights > 0)
    assert_allclose(fixed.sum(axis=1), TOTAL, rtol=1e-12)
