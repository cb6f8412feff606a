"""Data and comparisons that several test files use."""

import io
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from arrayboost import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    BaggingClassifier,
    BaggingRegressor,
    DecisionStump,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ObliqueStump,
    load,
)
from arrayboost._files.plain_data import to_plain

# A worker that is killed leaves its sockets for the garbage collector.
IGNORES_OPEN_SOCKETS = pytest.mark.filterwarnings("ignore::ResourceWarning")

FIXTURES = Path(__file__).parent / "fixtures"
XOR = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])


def smooth(n_rows=120, n_features=4, n_classes=2, seed=0):
    """No ties, and exact in float32. `n_classes=0` gives a regression target."""
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(n_rows, n_features)).astype(np.float32).astype(np.float64)
    signal = X[:, 0] + X[:, -1] ** 2 + 0.5 * generator.normal(size=n_rows)
    if not n_classes:
        return X, signal
    return X, np.digitize(signal, np.quantile(signal, np.arange(1, n_classes) / n_classes))


def plain(classifies=True):
    """200 x 4 normal rows. The class is x0 + x1 > 0, and the number 2 x0 + x1."""
    X = np.random.default_rng(0).normal(size=(200, 4))
    return X, (X[:, 0] + X[:, 1] > 0).astype(np.int64) if classifies else 2 * X[:, 0] + X[:, 1]


def messy(n_rows=120, n_classes=2, seed=0):
    """Repeats, zeros, a constant, gaps and infinities."""
    X, y = smooth(n_rows, 6, n_classes, seed)
    generator = np.random.default_rng(seed + 1)
    X[:, 1] = np.round(X[:, 1] + X[:, 0])
    X[:, 2] *= X[:, 0] > 0.5
    X[:, 3] = 7.0
    X[generator.random(n_rows) < 0.1, 4] = np.inf
    X[generator.random(n_rows) < 0.1, 4] = -np.inf
    X[(generator.random(X.shape) < 0.15) & (np.arange(6) % 4 < 2)] = np.nan
    return X, y


def uneven_weights(n_rows, seed=0):
    return np.random.default_rng(seed).integers(0, 4, n_rows).astype(np.float64)


def boosted(learner=None, n_estimators=6, **options):
    return AdaBoostClassifier(learner, n_estimators=n_estimators, random_state=3, **options)


def bagged(learner=None, n_estimators=4, **options):
    return BaggingClassifier(learner, n_estimators, random_state=3, **options)


def summed(learner=None, n_estimators=6, **options):
    options = {"algorithm": "least_squares", "learning_rate": 0.5, "random_state": 3} | options
    return AdaBoostRegressor(learner, n_estimators=n_estimators, **options)


def tree(max_depth=3, **options):
    return DecisionTreeClassifier(max_depth=max_depth, **options)


# Name: (estimator, number of classes). Between them they take every path through training.
ENSEMBLES = {
    "discrete": (boosted(), 2),
    "samme": (boosted(learning_rate=0.5), 3),
    "samme-error": (boosted(DecisionStump(criterion="error"), learning_rate=1.5), 3),
    "real": (boosted(algorithm="real"), 2),
    "gentle-many": (boosted(algorithm="gentle", n_estimators=4), 3),
    "random-axis": (boosted(DecisionStump(max_features=1)), 2),
    "binned": (boosted(DecisionStump(max_bins=5, max_features=3)), 2),
    "oblique": (boosted(ObliqueStump(n_directions=2), 4), 2),
    "trees": (boosted(tree(2, criterion="error", max_features=2), 4), 3),
    "real-trees": (boosted(tree(2, max_bins=8), 3, algorithm="real"), 3),
    "early": (
        boosted(None, 12, n_iter_no_change=2, scoring="accuracy", class_weight="balanced"),
        2,
    ),
    "resampled": (boosted(resample=True), 2),
    "logit": (boosted(DecisionStump(min_samples_leaf=5), algorithm="logit", learning_rate=0.5), 2),
    "logit-trees": (boosted(tree(2), 3, algorithm="logit", learning_rate=1.0), 3),
    "least-squares": (summed(None, 5), 0),
    "least-squares-trees": (summed(DecisionTreeRegressor(max_depth=2), 3), 0),
    "r2": (AdaBoostRegressor(n_estimators=3, loss="exponential", random_state=3), 0),
    "bagged-stumps": (bagged(DecisionStump(), 30, max_features=0.5, oob_score=True), 2),
    "pasted": (
        bagged(tree(min_samples_leaf=3), bootstrap=False, max_samples=0.6, voting="soft"),
        3,
    ),
    "forest": (bagged(tree(None, max_features=2), bootstrap_features=True), 2),
    "oblique-forest": (bagged(tree(n_directions=2), 3, max_features=4), 3),
    "bagged-means": (BaggingRegressor(DecisionTreeRegressor(max_bins=9), 3, random_state=3), 0),
}


def output_of(model, X):
    """The most detailed thing that the model says."""
    for method in ("decision_function", "predict_proba", "predict"):
        if hasattr(model, method):
            return getattr(model, method)(X)
    raise AssertionError


def assert_identical(actual, expected):
    """Bit for bit, in everything that was learnt."""
    (ours, arrays), (theirs, others) = to_plain(actual._fitted), to_plain(expected._fitted)
    assert ours["rule"] == theirs["rule"]
    for name, array in arrays.items():
        if name.startswith(("trees/", "rounds/")):
            assert array.tobytes() == others[name].tobytes(), name
    for name in ("stop", "base", "centre", "half_spread", "oob_score"):
        assert_array_equal(arrays[f"models/{name}"], others[f"models/{name}"], name)
    assert_array_equal(getattr(actual, "classes_", ()), getattr(expected, "classes_", ()))


def assert_same_splits(actual, expected):
    ours, theirs = (model._fitted.models.learners for model in (actual, expected))
    for name in ("left", "feature", "threshold", "missing_right", "direction"):
        assert_array_equal(getattr(ours, name), getattr(theirs, name), name)


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def reopened(model):
    model.save(file := io.BytesIO())
    return load(io.BytesIO(file.getvalue()))
