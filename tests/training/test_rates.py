import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.metrics import log_loss, mean_poisson_deviance

import arrayboost as ab
from arrayboost.model_selection import GridSearchCV
from tests.cluster.helpers import InProcess, parted, stump
from tests.helpers import (
    FIXTURES,
    assert_identical,
    boosted,
    reopened,
    smooth,
    tree,
    uneven_weights,
)


def regressor(algorithm, learner=None, **options):
    return ab.AdaBoostRegressor(learner, algorithm=algorithm, random_state=0, **options)


@pytest.mark.parametrize("algorithm", ["discrete", "real", "gentle", "drucker"])
def test_a_rule_that_reweighs_keeps_a_rate_of_1(algorithm):
    model = (
        regressor(algorithm, n_estimators=3)
        if algorithm == "drucker"
        else boosted(algorithm=algorithm)
    )
    assert model.fit(*smooth()).learning_rate_ == 1
    assert_identical(model, clone(model).set_params(learning_rate=1.0).fit(*smooth()))


@pytest.mark.parametrize(
    ("n_rare", "learner", "rate"),
    [
        (8, None, 8 / 400),
        (100, None, 10 / 50),
        (100, tree(2), 10 / 50 / 2),
        (100, tree(None, max_leaf_nodes=16), 10 / 50 / 4),
        (100, tree(None), 10 / 50 / 8),
        (2600, None, 1),
    ],
)
def test_the_rate_grows_with_the_rarer_rows_and_falls_with_the_depth(n_rare, learner, rate):
    X, y = smooth(6000)[0], np.arange(6000) < n_rare
    model = boosted(learner, 1, algorithm="logit").fit(X, y)
    assert model.learning_rate_ == pytest.approx(rate)
    assert_identical(
        model, boosted(learner, 1, algorithm="logit", learning_rate=model.learning_rate_).fit(X, y)
    )
    if learner is None:
        for algorithm in "least_squares", "poisson":
            assert regressor(algorithm, n_estimators=1).fit(X, y * 3.0).learning_rate_ == rate


def test_each_model_of_a_batch_gets_its_own_rate(backend):
    (X, y), model = smooth(300), boosted(algorithm="logit")
    weights = np.arange(300) < np.array([[40], [300], [300]])
    params = {"learning_rate": ["auto", "auto", 0.7]}
    batch = reopened(ab.fit_many(model, backend(X), y, sample_weight=weights, params=params))
    for found, n_rows in zip(batch[:2], (40, 300), strict=True):
        assert_identical(found, clone(model).fit(X[:n_rows], y[:n_rows]))
    assert batch[0].learning_rate_ < batch[1].learning_rate_ < batch[2].learning_rate_ == 0.7
    search = GridSearchCV(model, {"learning_rate": [1e-6, "auto"]}, scoring="neg_log_loss")
    assert search.fit(X, y).best_params_ == {"learning_rate": "auto"}


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_dask_finds_the_same_rate(n_classes):
    (X, y), weights = smooth(200, n_classes=n_classes), uneven_weights(200)
    X, y = X[np.argsort(y)], np.maximum(np.sort(y), 0)  # so that a partition lacks a class
    model = boosted(stump(), 2, algorithm="logit")
    if not n_classes:
        model = regressor(
            "poisson", ab.DecisionTreeRegressor(max_depth=2, max_bins=8), n_estimators=2
        )
    found = ab.dask.fit(model, *(parted(x, 50) for x in (X, y, weights)), client=InProcess())
    assert_identical(found, model.fit(X, y, weights))
    assert found.learning_rate_ < 0.3


def test_a_warm_start_keeps_the_first_fits_rate():
    X, y = smooth(600)
    model = boosted(algorithm="logit", warm_start=True).fit(X[:60], y[:60])
    rate = model.learning_rate_
    assert model.set_params(n_estimators=9).fit(X, y).learning_rate_ == rate
    assert_allclose(model.estimator_weights_, [rate] * 9)


def test_an_older_models_rate_is_the_one_it_was_given():
    old = pickle.loads((FIXTURES / "v4" / "logit.pickle").read_bytes())["fitted"]
    for model in old, ab.load(FIXTURES / "v4" / "logit.safetensors"):
        assert model.learning_rate_ == model.learning_rate == 1


def test_another_word_is_refused():
    with pytest.raises(ValueError, match="learning_rate must be 'auto' or a number"):
        boosted(learning_rate="fast").fit(*smooth())


def test_a_few_small_counts_are_no_worse_than_their_mean():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(15, 2104, 3))
    y = generator.poisson(0.45 * np.exp(0.5 * X[..., 0]))
    predicted = ab.fit_many(regressor("poisson"), X[:, :104], y[:, :104]).predict(X[:, 104:])
    shares = [
        mean_poisson_deviance(own[104:], found)
        / mean_poisson_deviance(own[104:], np.full(2000, own[:104].mean()))
        for own, found in zip(y, predicted, strict=True)
    ]
    assert np.mean(shares) < 0.97
    assert max(shares) < 1.05


def test_trees_on_a_noisy_table_beat_the_constant():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(3000, 8))
    y = X[:, 0] + 1.5 * generator.normal(size=3000) > 0
    model = ab.AdaBoostClassifier(tree(3), algorithm="logit").fit(X[:500], y[:500])
    assert log_loss(y[500:], model.predict_proba(X[500:])) < 0.95 * np.log(2)


def test_rare_events_with_exposure_get_no_wild_rate():
    generator = np.random.default_rng(0)
    X, exposure = generator.normal(size=(50_000, 3)), generator.uniform(0.05, 1, 50_000)
    counts = generator.poisson(exposure * 0.002 / (1 + np.exp(1 - X[:, 0])))
    assert 10 < counts.sum() < 25
    assert regressor("poisson").fit(X, counts / exposure, exposure).predict(X).max() < 0.05
