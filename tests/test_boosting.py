import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn import ensemble
from sklearn.base import clone
from sklearn.datasets import make_hastie_10_2
from sklearn.metrics import log_loss
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.class_weight import compute_sample_weight

from arrayboost import AdaBoostClassifier, AdaBoostRegressor, DecisionStump, ObliqueStump, fit_many
from arrayboost._demo.patterns import circles, contenders, quadrants, sample

from . import textbook
from .helpers import (
    ENSEMBLES,
    assert_identical,
    assert_same_splits,
    boosted,
    messy,
    output_of,
    smooth,
    tree,
    uneven_weights,
)

BOOSTERS = [name for name, (model, _) in ENSEMBLES.items() if hasattr(model, "learning_rate")]


def assert_same_outside_the_tail(found, expected):
    is_usual = expected.min(axis=1) > 1e-6
    assert_allclose(found[is_usual], expected[is_usual])
    assert_allclose(found, expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("n_classes", "criterion", "rate"),
    [(2, "sign", 1.0), (2, "sign", 0.3), (2, "gini", 1.7), (3, "gini", 1.0), (4, "error", 0.5)],
)
def test_discrete_boosting_is_the_textbook_loop(backend, n_classes, criterion, rate):
    X, y = messy(50, n_classes)
    votes, errors, summed, weights = textbook.discrete_adaboost(X, y, 10, rate, criterion)
    stump = DecisionStump(criterion=criterion.replace("sign", "error"))
    X = backend(X)
    model = boosted(stump, 10, learning_rate=rate).fit(X, y)
    assert_allclose(model.estimator_weights_, votes)
    assert_allclose(model.estimator_errors_, errors)
    assert_allclose(backend.read(model.row_weights(X, y)), weights)
    decision = summed[:, 1] - summed[:, 0] if n_classes == 2 else summed
    assert_allclose(backend.read(model.decision_function(X)), decision, atol=1e-9)
    assert_same_outside_the_tail(backend.read(model.predict_proba(X)), softmax(summed, axis=1))


@pytest.mark.parametrize("algorithm", ["real", "gentle"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_real_and_gentle_are_the_textbook_loop(backend, algorithm, n_classes):
    X, y = messy(50, n_classes)
    targets = [y] if n_classes == 2 else [(y == k).astype(int) for k in range(3)]
    found = [textbook.additive_adaboost(X, target, 6, 0.7, algorithm) for target in targets]
    log_odds, weights = (np.squeeze(np.transpose(x)) for x in zip(*found, strict=True))
    X = backend(X)
    model = boosted(algorithm=algorithm, learning_rate=0.7).fit(X, y)
    assert_allclose(backend.read(model.decision_function(X)), log_odds, atol=1e-8)
    assert_allclose(backend.read(model.row_weights(X, y)), weights)
    odds = expit(np.column_stack([-log_odds, log_odds]) if n_classes == 2 else log_odds)
    expected = odds / odds.sum(axis=1, keepdims=True)
    assert_same_outside_the_tail(backend.read(model.predict_proba(X)), expected)


@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
def test_r2_is_the_textbook_loop(backend, loss):
    X, y = smooth(200, n_classes=0)
    learner = DecisionTreeRegressor(max_depth=3, min_samples_leaf=5)
    votes, medians = textbook.adaboost_r2(X, y, learner, 5, 0.8, loss)
    model = AdaBoostRegressor(n_estimators=5, learning_rate=0.8, loss=loss)
    model.set_params(estimator__min_samples_leaf=5).fit(backend(X), y)
    assert_allclose(model.estimator_weights_, votes)
    assert_allclose(backend.read(model.predict(backend(X))), medians)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_boosted_gini_stumps_are_scikit_learns(n_classes):
    X, y = smooth(300, n_classes=n_classes)
    ours = boosted(DecisionStump(criterion="gini"), 40).fit(X, y)
    theirs = ensemble.AdaBoostClassifier(n_estimators=40).fit(X, y)
    assert_allclose(ours.estimator_weights_, theirs.estimator_weights_)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    assert_array_equal(ours.predict(X), theirs.predict(X))


def test_gentle_importances_follow_the_drop_in_loss():
    X, y = smooth()
    model = boosted(None, 15, algorithm="gentle").fit(X, y)
    losses = [np.exp(-(y - 0.5) * scores).mean() for scores in model.staged_decision_function(X)]
    drops = np.bincount([stump.feature_ for stump in model.estimators_], -np.diff([1, *losses]), 4)
    assert_allclose(model.feature_importances_, drops / drops.sum())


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


@pytest.mark.parametrize(
    "learner", [DecisionStump(), ObliqueStump(), tree()], ids=["stump", "oblique", "tree"]
)
def test_estimators_predict_the_original_labels(learner):
    X, y = messy(n_classes=3)
    labels = np.array(["ash", "birch", "cedar"])
    model = boosted(learner).fit(X, labels[y])
    said = np.array([member.predict(X)[:, None] == labels for member in model.estimators_])
    assert_allclose(np.tensordot(model.estimator_weights_, said, 1), model.decision_function(X))
    assert [type(member) for member in model.estimators_[-2:]] == [type(learner)] * 2
    with pytest.raises(IndexError):
        model.estimators_[6]


def test_a_round_against_the_rest_holds_a_stump_a_class():
    X, y = smooth(n_classes=3)
    model = boosted(None, 1, algorithm="gentle").fit(X, y + 10)
    (first,) = model.estimators_
    scores = [
        s.leaf_values_[(X[:, s.feature_] >= s.threshold_).astype(int)] for s in first.estimators_
    ]
    assert_allclose(2 * np.transpose(scores), model.decision_function(X))
    assert_array_equal(first.predict(X), model.predict(X))


@pytest.mark.filterwarnings("ignore:The warm start added no learners")  # after an early stop
@pytest.mark.parametrize("name", ENSEMBLES)
def test_a_warm_start_gives_exactly_the_longer_model(backend, name):
    model, n_classes = ENSEMBLES[name]
    (X, y), weights = messy(60, n_classes), uneven_weights(60)
    warm = clone(model).set_params(warm_start=True, n_estimators=model.n_estimators * 3 // 4)
    warm.fit(X, y, weights).set_params(n_estimators=model.n_estimators).fit(backend(X), y, weights)
    assert_identical(warm, clone(model).fit(X, y, weights))
    with pytest.warns(UserWarning, match="added no learners"):
        assert_identical(clone(model).fit(X, y, weights), warm.fit(X, y, weights))


def test_a_warm_start_keeps_an_unseeded_models_seed():
    X, y = smooth()
    model = AdaBoostClassifier(ObliqueStump(), n_estimators=10, warm_start=True).fit(X, y)
    seed = int(model._fitted.models.seed[0])
    whole = AdaBoostClassifier(ObliqueStump(), n_estimators=20, random_state=seed).fit(X, y)
    assert_identical(model.set_params(n_estimators=20).fit(X, y), whole)


def test_a_warm_start_after_a_perfect_round_adds_nothing():
    X, y = np.arange(4.0)[:, None], [0, 0, 1, 1]
    with pytest.warns(UserWarning, match="added no learners, as stop_reason_ is 'perfect'"):
        model = boosted(warm_start=True).fit(X, y).set_params(n_estimators=9).fit(X, y)
    assert (len(model.estimators_), model.stop_reason_) == (1, "perfect")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n_estimators": 2}, "n_estimators=2"),
        ({"algorithm": "real"}, "cannot change"),
        ({"estimator": ObliqueStump()}, "cannot change"),
    ],
)
def test_a_warm_start_refuses_what_it_cannot_continue(change, message):
    X, y = smooth()
    model = boosted(warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match="was fitted on"):
        model.fit(X, y + 1)
    with pytest.raises(ValueError, match=message):
        model.set_params(**change).fit(X, y)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 3, 2: 0.5}])
def test_class_weight_multiplies_the_row_weights(backend, class_weight):
    X, y = smooth(n_classes=5)
    y = np.minimum(y, 2)
    ours = boosted(class_weight=class_weight).fit(backend(X), y)
    plain = boosted().fit(X, y, compute_sample_weight(class_weight, y))
    assert_same_splits(ours, plain)
    assert_allclose(ours.estimator_weights_, plain.estimator_weights_)


class TestEarlyStopping:
    @pytest.mark.parametrize(
        "scoring",
        [None, "neg_log_loss", lambda model, X, y: model.score(X, y)],
        ids=["default", "named", "callable"],
    )
    def test_it_keeps_the_best_round(self, backend, scoring):
        (X, y), (X_val, y_val) = smooth(80), smooth(60, seed=1)
        full = boosted(None, 60).fit(X, y)
        scores = list(full.staged_score(X_val, y_val))
        if scoring == "neg_log_loss":
            scores = [-log_loss(y_val, stage) for stage in full.staged_predict_proba(X_val)]
        n_run = next(n for n in range(1, 61) if n - 1 - np.argmax(scores[:n]) >= 6)
        model = boosted(None, 60, n_iter_no_change=6, scoring=scoring)
        model.fit(backend(X), y, X_val=X_val, y_val=y_val)
        assert model.stop_reason_ == "validation"
        assert_allclose(model.validation_score_, scores[:n_run])
        assert_array_equal(model.estimator_weights_, full.estimator_weights_[: n_run - 6])

    def test_it_holds_out_a_share_of_each_class(self):
        X, y = smooth(200)
        y[0] = 2
        model = boosted(None, 30, n_iter_no_change=3, validation_fraction=0.2).fit(X, y)
        held = model.row_weights(X, y) == 0
        assert_array_equal(np.bincount(y[held], minlength=3), [20, 20, 0])
        assert model.validation_score_.max() == model.score(X[held], y[held])

    def test_regression(self, backend):
        (X, y), (X_val, y_val) = smooth(60, n_classes=0), smooth(40, n_classes=0, seed=1)
        model = AdaBoostRegressor(n_estimators=12, n_iter_no_change=2)
        model.fit(backend(X), y, X_val=backend(X_val), y_val=y_val, sample_weight_val=np.arange(40))
        assert model.validation_score_.max() == model.score(X_val, y_val, np.arange(40))
        assert len(model.estimators_) == model.validation_score_.argmax() + 1

    def test_it_stops_training_and_does_not_only_cut_back(self, capsys):
        X, y = smooth()
        model = boosted(None, 1_000_000, n_iter_no_change=5, verbose=1).fit(X, y)
        n_run = int(capsys.readouterr().err.rsplit("| ", 1)[1].split("/")[0])
        assert len(output_of(model, X)) == len(y)
        assert n_run < 200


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


def test_real_stumps_reach_the_published_error_on_nested_spheres():
    X, y = make_hastie_10_2(random_state=1)
    model = boosted(None, 400, algorithm="real").fit(X[:2000], y[:2000])
    assert 1 - model.score(X[2000:], y[2000:]) <= 0.065
