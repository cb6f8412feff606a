import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss, mean_squared_error, roc_auc_score
from sklearn.utils import compute_sample_weight

import arrayboost as ab
from arrayboost import AdaBoostClassifier, AdaBoostRegressor, DecisionStump, fit_many
from arrayboost._training.boosting.local_booster import LocalBooster
from tests.helpers import XOR, assert_identical, boosted, output_of, plain, smooth, summed, tree


class TestEarlyStopping:
    @pytest.mark.parametrize(
        "scoring",
        [None, "neg_log_loss", "accuracy", lambda model, X, y: model.score(X, y)],
        ids=["default", "named", "accuracy", "callable"],
    )
    def test_it_keeps_the_best_round(self, backend, scoring):
        (X, y), (X_val, y_val) = smooth(80), smooth(60, seed=1)
        full = boosted(None, 60).fit(X, y)
        scores = list(full.staged_score(X_val, y_val))
        if scoring in (None, "neg_log_loss"):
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
        assert model.validation_score_.max() == pytest.approx(
            -log_loss(y[held], model.predict_proba(X[held]), labels=[0, 1, 2])
        )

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


@pytest.mark.parametrize("kind", [AdaBoostClassifier, AdaBoostRegressor])
@pytest.mark.parametrize("rate", [1e-9, 1.0, 1e6])
def test_perfect_first_learner(backend, kind, rate):
    X, y = backend.column([0, 1, 2, 3]), [0, 0, 1, 1]
    model = kind(learning_rate=rate).fit(X, y)
    assert (len(model.estimators_), model.stop_reason_, model.score(X, y)) == (1, "perfect", 1)
    vote = max(rate, 1) * np.log(7) if kind is AdaBoostClassifier else 1
    assert_allclose(model.estimator_weights_, [vote])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_perfect_learner_is_as_sure_as_one_that_gets_half_a_row_wrong(backend, n_classes):
    X = smooth(5000, 3)[0]
    y = np.digitize(X[:, 0], [0, 1][: n_classes - 1])
    model = boosted(None if n_classes == 2 else tree(2)).fit(backend(X), y)
    assert_allclose(model.predict_proba(X).max(axis=1), 1 - 0.5 / 5000)


def test_a_perfect_learners_vote_counts_a_weight_as_so_many_rows():
    X, y, weights = np.arange(4.0)[:, None], np.array([0, 0, 1, 1]), [1, 3, 2, 0]
    copies = boosted().fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_allclose(boosted().fit(X, y, weights).estimator_weights_, copies.estimator_weights_)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_perfect_later_learner(backend, n_classes):
    X, y = smooth(16, 3, n_classes)
    model = boosted(tree(3, max_features=1), 100).set_params(random_state=1).fit(backend(X), y)
    assert (model.stop_reason_, model.score(backend(X), y)) == ("perfect", 1)
    *_, before, _ = model.staged_decision_function(X)
    before = np.column_stack([np.zeros(len(y)), before]) if n_classes == 2 else before
    margin = (before.max(axis=1) - before[np.arange(len(y)), y]).max()
    assert model.estimator_weights_[-1] == pytest.approx(margin + np.log(31 * (n_classes - 1)))


def test_a_perfect_learner_outvotes_the_wrong_ones_before_it():
    X, y = np.column_stack([[0, 1, 0, 0, 1, 1], [0, 0, 0, 1, 1, 1]]), [0, 0, 0, 1, 1, 1]
    seeds = {"random_state": list(range(12))}
    batch = fit_many(AdaBoostClassifier(DecisionStump(max_features=1)), X, y, params=seeds)
    assert_array_equal(batch.score(X, y), 1)
    assert_allclose(max(model.estimator_weights_[-1] for model in batch), np.log(11) + np.log(2))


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


def rare(n_rows, seed):
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(n_rows, 4))
    risk = X.sum(axis=1) + generator.normal(size=n_rows)
    return X, risk > np.quantile(risk, 0.98)


def test_stopping_on_the_loss_sees_what_accuracy_cannot(backend):
    (X, y), (X_new, y_new) = rare(2000, 0), rare(3000, 1)
    model = boosted(None, 100, algorithm="gentle", learning_rate=0.1, n_iter_no_change=10)
    assert len(clone(model).set_params(scoring="accuracy").fit(backend(X), y)) == 1
    model.fit(backend(X), y, X_val=backend(X_new), y_val=y_new)
    assert roc_auc_score(y_new, model.decision_function(X_new)) > 0.93
    assert model.validation_score_.max() == pytest.approx(
        -log_loss(y_new, model.predict_proba(X_new))
    )


@pytest.mark.parametrize("seed", range(3))
def test_discrete_stumps_on_many_classes_are_not_stopped_at_once(seed):
    X, y = load_digits(return_X_y=True)
    model = AdaBoostClassifier(n_estimators=300, n_iter_no_change=5, random_state=seed)
    assert model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.6


def test_a_regressor_stops_on_the_squared_error():
    X, y = plain(classifies=False)
    model = ab.AdaBoostRegressor(n_estimators=9, n_iter_no_change=3, scoring="loss")
    model.fit(X[:150], y[:150], X_val=X[150:], y_val=y[150:])
    missed = mean_squared_error(y[150:], model.predict(X[150:]))
    assert model.validation_score_.max() == pytest.approx(-missed)


def test_logitboost_stops_on_the_loss_unless_told_otherwise(backend):
    (X, y), (X_new, y_new) = rare(2000, 0), rare(1000, 1)
    model = boosted(None, 30, algorithm="logit", learning_rate=0.1, n_iter_no_change=10)
    model.fit(backend(X), y, X_val=X_new, y_val=y_new)
    assert len(model) == 30
    assert_allclose(model.validation_score_[-1], -log_loss(y_new, model.predict_proba(X_new)))
    model.set_params(scoring="accuracy").fit(backend(X), y, X_val=X_new, y_val=y_new)
    assert model.validation_score_.max() == model.score(X_new, y_new)


@pytest.mark.parametrize("scoring", [None, "accuracy", "neg_brier_score"])
@pytest.mark.parametrize("class_weight", ["balanced", {True: 40.0}], ids=["balanced", "dict"])
def test_class_weight_weighs_the_validation_rows_too(backend, class_weight, scoring):
    (X, y), (X_val, y_val) = rare(600, 0), rare(500, 1)
    plain = boosted(None, 8, algorithm="logit", n_iter_no_change=8, scoring=scoring)
    model = clone(plain).set_params(class_weight=class_weight)
    model.fit(backend(X), y, X_val=X_val, y_val=y_val)
    weights, weights_val = (compute_sample_weight(class_weight, x) for x in (y, y_val))
    plain.fit(X, y, weights, X_val=X_val, y_val=y_val, sample_weight_val=weights_val)
    assert_allclose(model.validation_score_, plain.validation_score_)

    held = model.fit(backend(X), y).row_weights(X, y) == 0
    plain.fit(X, y, weights)
    assert held.sum() == 60
    assert_allclose(model.validation_score_[0], plain.validation_score_[0], rtol=0.1)


def test_a_batch_balances_each_models_own_validation_rows():
    (X, y), (X_val, y_val) = smooth(n_classes=3), smooth(60, n_classes=4, seed=1)
    model, targets = boosted(n_iter_no_change=3, class_weight="balanced"), [y, y % 2]
    for found, own in zip(
        fit_many(model, X, targets, X_val=X_val, y_val=y_val), targets, strict=True
    ):
        alone = clone(model).fit(X, own, X_val=X_val, y_val=y_val)
        assert_array_equal(found.validation_score_, alone.validation_score_)


def test_a_scorer_that_takes_no_weights_is_called_without_them():
    model = boosted(n_iter_no_change=3, class_weight="balanced")
    model.set_params(scoring=lambda model, X, y: model.score(X, y))
    with pytest.warns(UserWarning, match="scoring takes no sample_weight"):
        assert model.fit(*rare(600, 0)).validation_score_.max() > 0.5


@pytest.mark.filterwarnings("ignore:Only one class is present")
@pytest.mark.parametrize(
    ("model", "n_rows", "cause"),
    [
        (boosted(scoring="roc_auc"), 9, "all have the same class"),
        (AdaBoostRegressor(n_estimators=4), 1, "only one validation row"),
        (AdaBoostRegressor(n_estimators=4, scoring=lambda *_: np.nan), 9, "scoring gives NaN"),
    ],
)
def test_a_score_that_is_never_a_number_is_an_error(model, n_rows, cause):
    X, y = smooth()
    model = clone(model).set_params(n_iter_no_change=2)
    rows = {"X_val": X[y == 1][:n_rows], "y_val": y[y == 1][:n_rows]}
    with pytest.raises(ValueError, match=f"score is never a number, because .*{cause}"):
        model.fit(X, y, **rows)
    with pytest.raises(ValueError, match=f"score of model 0 is never .*{cause}"):
        fit_many(model, X, [y, y], **rows)


def test_validation_rows_may_lack_a_class_that_class_weight_names():
    X, y = smooth(n_classes=3)
    model = boosted(n_iter_no_change=3, scoring="loss", class_weight={2: 5.0})
    model.fit(X, y, X_val=X[y < 2], y_val=y[y < 2])  # with no warning
    assert np.isfinite(model.validation_score_).all()


@pytest.mark.parametrize("own_tables", [False, True])
@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (boosted(DecisionStump(max_features=2), 90), 2),
        (boosted(tree(2, max_bins=9), 60, algorithm="logit", learning_rate=0.3), 3),
        (summed(None, 90, algorithm="poisson"), 5),
    ],
    ids=["discrete", "logit", "poisson"],
)
def test_finished_models_drop_out_and_change_no_other(
    backend, monkeypatch, fixed_shapes, model, n_classes, own_tables
):
    model = clone(model).set_params(n_iter_no_change=3, scoring="loss", validation_fraction=0.3)
    X, y = map(np.stack, zip(*(smooth(80, 3, n_classes, seed) for seed in range(5)), strict=True))
    X, limits = X if own_tables else X[[0] * 5], [90, 2, 60, 90, 11]
    fixed_shapes()
    sizes, run = [], LocalBooster.run
    monkeypatch.setattr(LocalBooster, "run", lambda x, n: sizes.append(len(x._models)) or run(x, n))
    given = backend(X if own_tables else X[0])
    batch = fit_many(model.set_params(n_jobs=1), given, y, params={"n_estimators": limits})
    assert sizes[0] == 5 > 2 * sizes[-1]
    for found, rows, labels, limit in zip(batch, X, y, limits, strict=True):
        alone = clone(model).set_params(n_estimators=limit).fit(rows, labels)
        assert_identical(found, alone)
        assert_array_equal(found.validation_score_, alone.validation_score_)
