import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.utils.class_weight import compute_sample_weight

from arrayboost import fit_many
from arrayboost._demo.patterns import circles, contenders, quadrants, sample
from tests.helpers import ENSEMBLES, assert_same_splits, boosted, messy, smooth, tree

BOOSTERS = [name for name, (model, _) in ENSEMBLES.items() if hasattr(model, "learning_rate")]


@pytest.mark.parametrize("name", sorted(set(BOOSTERS) - {"early"}))
def test_each_stage_is_the_shorter_model(backend, name):
    model, n_classes = ENSEMBLES[name]
    X, y = messy(60, n_classes)
    model, short = clone(model).fit(X, y), clone(model).set_params(n_estimators=2).fit(X, y)
    X = backend(X)
    for method in ["predict", "predict_proba", "decision_function"][: 3 if n_classes else 1]:
        stages = [backend.read(stage) for stage in getattr(model, f"staged_{method}")(X)]
        assert len(stages) == len(model.estimators_) == len(model.estimator_errors_)
        assert_array_equal(stages[1], backend.read(getattr(short, method)(X)))
        assert_array_equal(stages[-1], backend.read(getattr(model, method)(X)))
    assert list(model.staged_score(X, y))[1] == short.score(X, y)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 3, 2: 0.5}])
def test_class_weight_multiplies_the_row_weights(backend, class_weight):
    X, y = smooth(n_classes=5)
    y = np.minimum(y, 2)
    ours = boosted(class_weight=class_weight).fit(backend(X), y)
    plain = boosted().fit(X, y, compute_sample_weight(class_weight, y))
    assert_same_splits(ours, plain)
    assert_allclose(ours.estimator_weights_, plain.estimator_weights_)


@pytest.mark.parametrize(
    ("pattern", "name", "least"),
    [
        (circles, "1000 random-axis stumps", 0.69),
        (circles, "200 oblique stumps", 0.95),
        (circles, "100 error trees, depth 2", 0.90),
        (quadrants, "100 error trees, depth 2", 0.99),
    ],
)
def test_accuracy_on_patterns(pattern, name, least):
    generator = np.random.default_rng(0)
    (X, y), (X_test, y_test) = (
        zip(*(sample(pattern, n, generator) for _ in range(5)), strict=True) for n in (1000, 5000)
    )
    batch = fit_many(contenders()[name], X, y, params={"random_state": range(5)})
    assert batch.score(X_test, y_test).mean() >= least


@pytest.mark.parametrize("depth", [8, 12])
def test_deep_trees_on_digits(depth):
    X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
    model = boosted(tree(depth), 50).fit(X, y)
    assert model.score(X, y) == 1
    assert np.isfinite(model.estimator_weights_).all()
    assert depth > 8 or model.score(X_test, y_test) > 0.95
