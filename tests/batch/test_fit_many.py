import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import arrayboost as ab
from arrayboost import DecisionStump, fit_many
from arrayboost._training import prepare
from tests.helpers import (
    ENSEMBLES,
    assert_identical,
    bagged,
    boosted,
    messy,
    output_of,
    reopened,
    smooth,
    tree,
    uneven_weights,
)


def three_problems(form, n_classes):
    """fit_many's arguments, and each model's own."""
    sizes = [50, 80, 64] if form == "list" else [64] * 3
    Xs, ys = zip(*(messy(size, n_classes, seed) for seed, size in enumerate(sizes)), strict=True)
    weights = [uneven_weights(size, seed) for seed, size in enumerate(sizes)]
    if form == "targets":
        return (Xs[0], np.stack(ys), None), [(Xs[0], y, None) for y in ys]
    if form == "weights":
        return (Xs[0], ys[0], np.stack(weights)), [(Xs[0], ys[0], w) for w in weights]
    if form == "stack":
        return (np.stack(Xs), np.stack(ys), None), [
            (X, y, None) for X, y in zip(Xs, ys, strict=True)
        ]
    return (list(Xs), list(ys), weights), list(zip(Xs, ys, weights, strict=True))


@cache
def separate_fits(name, form):
    """Each model with its output and score, on NumPy, for every back end to be held to."""
    model, n_classes = ENSEMBLES[name]
    problems = three_problems(form, n_classes)[1]
    fits = [(clone(model).fit(*problem), problem) for problem in problems]
    return [(x, output_of(x, problem[0]), x.score(*problem)) for x, problem in fits]


@pytest.mark.filterwarnings("ignore:.*No learner did better")
@pytest.mark.parametrize("form", ["targets", "weights", "stack", "list"])
@pytest.mark.parametrize("name", ENSEMBLES)
def test_each_model_equals_its_separate_fit(backend, name, form):
    model, n_classes = ENSEMBLES[name]
    (X, y, weights), _ = three_problems(form, n_classes)
    X = list(map(backend, X)) if form == "list" else backend(X)
    batch = fit_many(model, X, y, sample_weight=weights)
    outputs, scores = output_of(batch, X), backend.read(batch.score(X, y, weights))
    assert len(batch) == 3
    for index, (alone, own_output, own_score) in enumerate(separate_fits(name, form)):
        assert_identical(batch[index], alone)
        output = outputs[index] if form == "list" else outputs[index, ...]
        assert_array_equal(backend.read(output), own_output)
        assert scores[index] == own_score


@pytest.mark.filterwarnings("ignore:.*No learner did better")
@pytest.mark.parametrize("cells", [100, 1500])
@pytest.mark.parametrize("form", ["weights", "list"])
@pytest.mark.parametrize("name", ENSEMBLES)
def test_however_the_batch_is_sliced(tile_cells, name, form, cells):
    model, n_classes = ENSEMBLES[name]
    (X, y, weights), _ = three_problems(form, n_classes)
    whole = fit_many(model, X, y, sample_weight=weights)
    expected = np.concatenate(output_of(whole, X))
    tile_cells(cells)
    sliced = fit_many(model, X, y, sample_weight=weights)
    for ours, theirs in zip(sliced, whole, strict=True):
        assert_identical(ours, theirs)
    assert_array_equal(np.concatenate(output_of(sliced, X)), expected)


@pytest.mark.parametrize(
    ("model", "params"),
    [
        (boosted(), {"learning_rate": [1, 0.5, 30.0, 1], "n_estimators": np.array([3, 9, 5, 1])}),
        (
            boosted(algorithm="real"),
            {"learning_rate": [1, 0.1, 2, 1], "class_weight": [None, {0: 2}, "balanced", {0: 2}]},
        ),
        (
            boosted(tree(max_features=2)),
            {"estimator__max_depth": [1, 2, 1, 3], "random_state": range(4)},
        ),
        (
            boosted(),
            {"estimator__max_features": [1, 1.0, 1, None], "algorithm": ["gentle", "discrete"] * 2},
        ),
        (
            boosted(n_iter_no_change=3, scoring="roc_auc"),
            {"n_estimators": [2, 30, 9, 30], "random_state": range(4)},
        ),
        (
            bagged(),
            {
                "n_estimators": [1, 5, 2, 3],
                "estimator": [None, DecisionStump(), None, tree(n_directions=1)],
            },
        ),
    ],
)
def test_params_are_zipped(backend, model, params):
    X, y = messy()
    batch = fit_many(model, backend(X), y, params=params)
    for index, member in enumerate(batch):
        alone = clone(model).set_params(
            **clone({name: values[index] for name, values in params.items()}, safe=False)
        )
        assert_identical(member, alone.fit(X, y))
        assert_identical(clone(member).fit(X, y), alone)
    assert not model.__sklearn_is_fitted__()


def test_more_models_than_one_running_sum_can_hold():
    X, Y = smooth(12, 2)[0], np.random.default_rng(0).integers(0, 2, (2500, 12))
    batch = fit_many(bagged(tree(2), 2), X, Y)
    for index in (0, 1300, 2499):
        assert_identical(batch[index], bagged(tree(2), 2).fit(X, Y[index]))


@pytest.mark.parametrize(
    "labels", [np.array([10, 20, 30]), np.array(["a", "b", "c"])], ids=["numbers", "text"]
)
def test_models_with_different_classes(backend, labels):
    X, y = smooth(n_classes=3)
    Y = labels[np.stack([y, np.where(y == 1, 2, y), np.ones_like(y), np.minimum(y, 1)])]
    batch = fit_many(boosted(), backend(X), Y)
    assert_array_equal(batch.classes_, labels)
    probabilities, predicted = (
        backend.read(batch.predict_proba(backend(X))),
        batch.predict(backend(X)),
    )
    assert_allclose(
        softmax(backend.read(batch.decision_function(backend(X))), axis=2), probabilities
    )
    predicted = predicted if labels.dtype.kind == "U" else backend.read(predicted)
    for index, target in enumerate(Y):
        alone = boosted().fit(X, target)
        assert_identical(batch[index], alone)
        assert_array_equal(predicted[index], alone.predict(X))
        assert_array_equal(probabilities[index][:, np.isin(labels, target)], alone.predict_proba(X))
    pair = batch[2:]
    assert_array_equal(pair.classes_, labels[:2])
    assert_allclose(expit(pair.decision_function(X)), pair.predict_proba(X)[..., 1])


def test_a_shared_x_is_sorted_once_for_each_kind_of_learner(monkeypatch, tile_cells):
    tile_cells(200)
    calls, sort_columns = [], prepare.sort_columns
    monkeypatch.setattr(
        prepare, "sort_columns", lambda *args: calls.append(1) or sort_columns(*args)
    )
    X, y = smooth()
    weights = [uneven_weights(120, seed) for seed in range(6)]
    fit_many(
        boosted(tree(), 2),
        X,
        y,
        sample_weight=weights,
        params={"estimator__max_depth": [1, 2, 3] * 2},
    )
    assert len(calls) == 3


@pytest.mark.parametrize(
    "model", [boosted(n_jobs=1), bagged(DecisionStump(), 1, n_jobs=1)], ids=["boosting", "bagging"]
)
def test_no_python_runs_for_each_model(tile_cells, model):
    tile_cells(2**26)

    def lines_run(n_models):
        X, Y = smooth(20, 2)[0], np.tile(np.arange(20) % 2, (n_models, 1))
        params = {
            "random_state": list(range(n_models)),
            "estimator__criterion": ["gini"] * n_models,
        }
        events = []

        def trace(frame, event, argument):
            events.append(event)
            return trace

        sys.settrace(trace)
        try:
            fit_many(model, X, Y, params=params).score(X, Y)
        finally:
            sys.settrace(None)
        return len(events)

    lines_run(2)
    assert lines_run(1000) - lines_run(100) < 450


X, y = smooth(10)


Y = np.stack([y, y, y]).astype(float)


def spoilt(array, value):
    array = np.array(array)
    array[2] = value
    return array


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": pd.DataFrame(Y.T)}, r"y is a data frame.*to_numpy\(\).T"),
        ({"y": Y.T}, r"10 rows.*\(10, 3\)"),
        ({"y": spoilt(Y, np.nan)}, "y contains NaN or infinity for model 2"),
        ({"y": spoilt(Y, 0.5)}, "fractions for model 2"),
        ({"y": spoilt(Y.astype(str).astype(object), None)}, "missing values .* for model 2"),
        ({"y": Y[:0]}, "no models"),
        ({"sample_weight": spoilt(Y + 1, 0)}, "all zero for model 2"),
        ({"sample_weight": spoilt(Y + 1, -1)}, "negative values for model 2"),
        ({"sample_weight": np.ones((2, 10))}, "y has 3, sample_weight has 2"),
        ({"params": {"learning_rate": [1, 1]}}, r"params\['learning_rate'\] has 2"),
        ({"params": {"learning_rate": [1.0, 1.0, np.nan]}}, "model 2: learning_rate"),
        ({"params": {"n_estimators": [1, 2.5, 3]}}, "model 1: n_estimators"),
        ({"params": {"estimator__criterion": ["gini", "gini", "best"]}}, "model 2: criterion"),
        ({"params": {"depth": [1, 2, 3]}}, "depth"),
        ({"params": {"learning_rate": 0.5}}, "must be a list"),
        ({"X": [X, X[:4], X], "y": [y, y, y]}, "y of model 1"),
        ({"X": [X, X[:, :2], X]}, "X of model 1 has 2 features"),
        ({"X": [X, X[:0], X]}, "X of model 1 has no rows"),
        (
            {
                "estimator": bagged(bootstrap=False, max_samples=8),
                "sample_weight": spoilt(Y + 1, y),
            },
            "of model 2",
        ),
        ({"estimator": boosted(LogisticRegression())}, "own learners"),
        ({"estimator": LogisticRegression()}, "stumps, trees or ensembles"),
        ({"n_shards": 0}, "n_shards"),
    ],
)
def test_errors_name_the_model(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit_many(**{"estimator": boosted(), "X": X, "y": Y} | arguments)


def test_a_result_that_cannot_fit_is_refused_with_its_size():
    with pytest.raises(MemoryError, match=r"100,000 models on 10 rows .* needs [\d,.]+ GiB"):
        fit_many(boosted(None, 10**6), X, y, params={"random_state": range(100_000)})


def test_models_alone_in_their_groups_each_search_their_own_features(backend):
    X, y = zip(*(smooth(40, n_classes=2 + seed, seed=seed) for seed in range(3)), strict=True)
    batch = fit_many(boosted(), backend(np.stack(X)), np.stack(y))
    for ours, rows, labels in zip(batch, X, y, strict=True):
        assert_identical(ours, boosted().fit(rows, labels))


@pytest.mark.parametrize(
    ("learner", "n_classes"),
    [
        (ab.DecisionStump(max_bins=4), 2),
        (ab.ObliqueStump(random_state=0), 3),
        (tree(None, max_features=2, class_weight="balanced", random_state=1), 3),
        (ab.DecisionTreeRegressor(max_depth=3), 0),
    ],
)
def test_a_batch_of_lone_learners(backend, learner, n_classes):
    (X, y), weights = messy(n_classes=n_classes), [uneven_weights(120, seed) for seed in range(3)]
    batch = reopened(fit_many(learner, backend(X), y, sample_weight=weights))
    found = backend.read(batch.predict(backend(X)))
    for index, own in enumerate(weights):
        assert_identical(batch[index], alone := clone(learner).fit(X, y, own))
        assert_array_equal(found[index], alone.predict(X))
