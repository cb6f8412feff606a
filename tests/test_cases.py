"""Small inputs on which textbook implementations go wrong."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import train_test_split

from arrayboost import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    BaggingClassifier,
    BaggingRegressor,
    DecisionStump,
    DecisionTreeRegressor,
    ObliqueStump,
    fit_many,
)

from .helpers import (
    ENSEMBLES,
    XOR,
    assert_identical,
    assert_same_splits,
    bagged,
    boosted,
    messy,
    smooth,
    tree,
    uneven_weights,
)

SEARCHES = pytest.mark.parametrize(
    "model",
    [DecisionStump(), DecisionStump(criterion="gini"), tree()],
    ids=["error", "gini", "tree"],
)


def root_threshold(model):
    return model._tree().threshold[0]


@SEARCHES
def test_repeated_values(backend, model):
    X, y = backend.column([0, 0, 0, 1]), [0, 0, 1, 1]
    assert model.fit(X, y).score(X, y) == 0.75
    assert root_threshold(model) == 0.5


@pytest.mark.parametrize(
    "model",
    [
        DecisionStump(),
        ObliqueStump(),
        tree(),
        boosted(),
        boosted(algorithm="real"),
        boosted(tree(), algorithm="gentle"),
        bagged(None, 15),
    ],
    ids=["stump", "oblique", "tree", "discrete", "real", "gentle", "bagging"],
)
@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([3] * 6, [4, 7, 7, 7, 7, 7]),
        ([np.nan] * 6, [4, 5, 7, 7, 7, 7]),
        ([1], [7]),
        ([1, 2, 3], [7, 7, 7]),
    ],
    ids=["constant", "missing", "one row", "one class"],
)
def test_no_cut_at_all(backend, model, x, y):
    model, X = clone(model).fit(backend.column(x), y), backend.column([0, 3, np.nan])
    assert_array_equal(backend.read(model.predict(X)), 7)
    probabilities = backend.read(model.predict_proba(X))
    assert probabilities.shape == (3, len(set(y)))
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(model.feature_importances_, [0])


@SEARCHES
def test_precision(backend, model):
    X, y = backend.column(1.7e9 + np.arange(4)), [0, 0, 1, 1]
    assert model.fit(X, y).score(X, y) == 1


@SEARCHES
@pytest.mark.parametrize(
    ("lower", "upper"),
    [
        (1.0, np.nextafter(1.0, 2)),
        (1e308, 1.7e308),
        (-1.7e308, 1.7e308),
        (1, np.inf),
        (-np.inf, 1),
        (-np.inf, np.inf),
        (0, 5e-324),
        (-5e-324, -0.0),
    ],
)
def test_midpoints(backend, model, lower, upper):
    X = backend.column([lower, upper])
    assert model.fit(X, [0, 1]).score(X, [0, 1]) == 1
    assert lower < root_threshold(model) <= upper


@pytest.mark.parametrize("learner", [None, tree()], ids=["stump", "tree"])
def test_neighbouring_float32(backend, learner):
    X = backend([[1], [np.nextafter(np.float32(1), 2)]], np.float32)
    assert boosted(learner).fit(X, [0, 1]).score(X, [0, 1]) == 1


@pytest.mark.parametrize("kind", [AdaBoostClassifier, AdaBoostRegressor])
@pytest.mark.parametrize("rate", [1e-9, 1.0, 1e6])
def test_perfect_first_learner(backend, kind, rate):
    X, y = backend.column([0, 1, 2, 3]), [0, 0, 1, 1]
    model = kind(learning_rate=rate).fit(X, y)
    assert (len(model.estimators_), model.stop_reason_, model.score(X, y)) == (1, "perfect", 1)
    assert_array_equal(model.estimator_weights_, [1])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_perfect_later_learner(backend, n_classes):
    X, y = smooth(16, 3, n_classes)
    model = boosted(tree(3, max_features=1), 100).set_params(random_state=1).fit(backend(X), y)
    assert (model.stop_reason_, model.score(backend(X), y)) == ("perfect", 1)
    *_, before, _ = model.staged_decision_function(X)
    before = np.column_stack([np.zeros(len(y)), before]) if n_classes == 2 else before
    margin = (before.max(axis=1) - before[np.arange(len(y)), y]).max()
    assert model.estimator_weights_[-1] == 1 + margin


def test_a_perfect_learner_outvotes_the_wrong_ones_before_it():
    X, y = np.column_stack([[0, 1, 0, 0, 1, 1], [0, 0, 0, 1, 1, 1]]), [0, 0, 0, 1, 1, 1]
    seeds = {"random_state": list(range(12))}
    batch = fit_many(AdaBoostClassifier(DecisionStump(max_features=1)), X, y, params=seeds)
    assert_array_equal(batch.score(X, y), 1)
    assert_allclose(max(model.estimator_weights_[-1] for model in batch), 1 + np.log(2))


@pytest.mark.parametrize("depth", [8, 12])
def test_deep_trees_on_digits(depth):
    X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
    model = boosted(tree(depth), 50).fit(X, y)
    assert model.score(X, y) == 1
    assert np.isfinite(model.estimator_weights_).all()
    assert depth > 8 or model.score(X_test, y_test) > 0.95


@pytest.mark.parametrize("algorithm", ["discrete", "real", "gentle"])
def test_no_better_than_chance(backend, algorithm):
    X, y = backend(XOR[0]), XOR[1]
    with pytest.warns(UserWarning, match="deeper trees"):
        model = AdaBoostClassifier(algorithm=algorithm).fit(X, y)
    assert (model.stop_reason_, len(model.estimators_), model.score(X, y)) == ("chance", 0, 0.5)
    assert_array_equal(backend.read(model.predict_proba(X)), 0.5)
    assert list(model.staged_predict(X)) == []
    assert_array_equal(model.feature_importances_, 0)


def test_chance_in_a_batch_leaves_the_others_alone(backend):
    X, Y = backend(XOR[0]), np.array([[0, 0, 0, 1], XOR[1], [0, 0, 1, 1], [1, 1, 1, 1]])
    with pytest.warns(UserWarning, match="model 1 of the batch"):
        batch = fit_many(boosted(), X, Y)
    assert [model.stop_reason_ for model in batch] == [
        "n_estimators",
        "chance",
        "perfect",
        "perfect",
    ]
    assert_array_equal(backend.read(batch.score(X, Y)), [1, 0.5, 1, 1])


def test_a_random_learner_at_chance_gets_no_vote_and_boosting_goes_on(backend):
    X = np.column_stack([[0, 1, 0, 1] * 2, [0, 0, 1, 1, 0, 0, 1, 0]]).astype(float)
    seeds = {"random_state": range(8)}
    model = boosted(DecisionStump(max_features=1), 8)
    batch = fit_many(model, backend(X), [0, 0, 1, 1] * 2, params=seeds)
    errors, votes = np.stack([(x.estimator_errors_, x.estimator_weights_) for x in batch], axis=1)
    at_chance = np.isclose(errors, 0.5)
    assert {(x.stop_reason_, len(x.estimators_)) for x in batch} == {("n_estimators", 8)}
    assert at_chance[:, 0].any()
    assert_array_equal(votes == 0, at_chance)


@pytest.mark.parametrize("depth", [2, 3])
@pytest.mark.parametrize("criterion", ["gini", "error"])
def test_first_split_gains_nothing(backend, depth, criterion):
    X, y = backend(XOR[0]), XOR[1]
    assert tree(depth, criterion=criterion).fit(X, y).score(X, y) == 1


def test_tied_vote(backend):
    X, y = backend.column([0, 1]), [9, 5]
    batch = fit_many(
        BaggingClassifier(n_estimators=2, max_samples=1), X, y, params={"random_state": range(10)}
    )
    tied = backend.read(batch.predict_proba(X))[..., 0] == 0.5
    assert tied.any()
    assert_array_equal(backend.read(batch.predict(X))[tied], 5)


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


@pytest.mark.parametrize("algorithm", ["discrete", "real", "gentle"])
def test_probabilities_are_not_squashed(backend, algorithm):
    x, y = np.repeat([0, 1], 100), np.repeat([0, 1, 0, 1], [99, 1, 1, 99])
    model = boosted(None, 12, algorithm=algorithm).fit(backend.column(x), y)
    probabilities = backend.read(model.predict_proba(backend.column([0, 1])))
    assert_allclose(probabilities, [[0.99, 0.01], [0.01, 0.99]], atol=1e-3)


@pytest.mark.parametrize("algorithm", ["discrete", "real", "gentle"])
@pytest.mark.parametrize("rate", [1e-9, 1, 40])
def test_the_largest_probability_agrees_with_predict(algorithm, rate):
    X, y = smooth(60, n_classes=4)
    model, new = (
        boosted(None, 40, algorithm=algorithm, learning_rate=rate).fit(X, y),
        smooth(2000, seed=1)[0],
    )
    assert_array_equal(model.predict_proba(new).argmax(axis=1), model.predict(new))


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


@SEARCHES
@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([1, 2, np.nan, np.nan], [0, 0, 1, 1]),
        ([1, 2, np.nan], [0, 1, 1]),
        ([1, 2, np.nan], [0, 1, 0]),
        ([-np.inf, np.nan], [0, 1]),
    ],
    ids=["apart", "right", "left", "beside -inf"],
)
def test_missing_values(backend, model, x, y):
    assert model.fit(backend.column(x), y).score(backend.column(x), y) == 1


@SEARCHES
@pytest.mark.parametrize(("weights", "expected"), [([1, 2], 1), ([2, 1], 0), ([1, 1], 0)])
def test_a_first_missing_value_takes_the_heavier_side(backend, model, weights, expected):
    model.fit(backend.column([0, 1]), [0, 1], weights)
    assert_array_equal(backend.read(model.predict(backend.column([np.nan]))), [expected])


@pytest.mark.parametrize("regression", [False, True])
def test_never_out_of_bag(backend, regression):
    x = np.arange(30)
    y, kind = (1000.0 + x, BaggingRegressor) if regression else (x >= 15, BaggingClassifier)
    with pytest.warns(UserWarning, match="never out of bag"):
        model = kind(n_estimators=3, oob_score=True, random_state=0).fit(backend.column(x), y)
    oob = model.oob_prediction_ if regression else model.oob_decision_function_[:, 1]
    always = np.all([np.isin(x, rows) for rows in model.estimators_samples_], axis=0)
    assert_array_equal(np.isnan(oob), always)
    expected = (
        r2_score(y[~always], oob[~always])
        if regression
        else accuracy_score(y[~always], oob[~always] > 0.5)
    )
    assert model.oob_score_ == pytest.approx(expected)
    assert model.oob_score_ > 0.9


@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_class_absent_from_a_bag(backend, voting):
    y = np.repeat([0, 1, 2], [1, 10, 10])
    model = bagged(None, 12, max_samples=5, voting=voting).fit(backend.column(y), y)
    probabilities = backend.read(model.predict_proba(backend.column([1, 2])))
    assert_array_equal(probabilities.argmax(axis=1), [1, 2])
    assert {member.predict_proba([[1.0]]).shape for member in model.estimators_} == {(1, 3)}


def test_nothing_to_learn(backend):
    X, y = backend.column([0, 0, 1, 1]), [0.0, 1, 0, 1]
    with pytest.warns(UserWarning, match="better than chance"):
        booster = AdaBoostRegressor().fit(X, y)
    for model in (
        booster,
        DecisionTreeRegressor().fit(X, y),
        BaggingRegressor(bootstrap=False).fit(X, y),
    ):
        assert_array_equal(model.feature_importances_, [0])
        assert_array_equal(backend.read(model.predict(X)), 0.5)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_tensors_from_a_network(backend, dtype):
    if backend.backend.library != "torch":
        pytest.skip("only PyTorch has autograd")
    import torch

    X, y = smooth()
    tensor = backend(X).to(getattr(torch, dtype)).requires_grad_()
    target, weights = (
        backend(x, np.float32).to(tensor.dtype).requires_grad_() for x in (y, np.ones(len(y)))
    )
    before = tensor.detach().clone()
    model = boosted().fit(tensor, target, weights)
    assert not model.predict_proba(tensor).requires_grad
    assert tensor.requires_grad
    assert torch.equal(tensor, before)
    assert_identical(model, boosted().fit(before.double().cpu().numpy(), y))


def test_mixed_places(backend):
    X, y = smooth()
    names = np.array(["no", "yes"])[y].tolist()
    model = boosted().fit(backend(X), names, [1] * len(y))
    predicted = model.predict(backend(X))
    assert isinstance(predicted, np.ndarray)
    assert_array_equal(
        predicted == "yes", boosted().fit(X, backend(y), backend(np.ones(len(y)))).predict(X)
    )
    assert model.score(backend(X), names) == np.mean(predicted == names)


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeRegressor(max_depth=4),
        AdaBoostRegressor(n_estimators=3),
        BaggingRegressor(n_estimators=2, random_state=0),
    ],
    ids=["tree", "boosting", "bagging"],
)
@pytest.mark.parametrize(("scale", "offset"), [(1e-300, 0), (2e305, 0), (1, 2.0**40), (-1, 0)])
def test_the_targets_scale_and_offset_do_not_matter(backend, model, scale, offset):
    X, y = smooth(60, n_classes=0)
    y = np.round(y * 16)
    plain, moved = clone(model).fit(X, y), clone(model).fit(backend(X), y * scale + offset)
    assert_same_splits(moved, plain)
    assert_allclose(
        (backend.read(moved.predict(backend(X))) - offset) / scale,
        plain.predict(X),
        atol=1e-2 if offset else 1e-9,
    )
    assert_allclose(moved.feature_importances_, plain.feature_importances_, atol=1e-3)
    assert moved.score(X, y * scale + offset) == pytest.approx(plain.score(X, y), abs=1e-3)


def test_an_outlier_costs_the_other_targets_no_precision(backend):
    X, y = backend.column(range(21)), np.r_[np.arange(20) * 1e-3, 1e12]
    assert_array_equal(backend.read(DecisionTreeRegressor().fit(X, y).predict(X)), y)
    model = BaggingRegressor(n_estimators=2, bootstrap=False).fit(X, y)
    assert_allclose(backend.read(model.predict(X)), y, rtol=1e-8)
