import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB

from arrayboost import AdaBoostClassifier, ObliqueStump
from tests.helpers import (
    ENSEMBLES,
    assert_identical,
    bagged,
    boosted,
    messy,
    smooth,
    summed,
    tree,
    uneven_weights,
)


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


@pytest.mark.filterwarnings("ignore:The warm start added no learners")
@pytest.mark.parametrize("algorithm", ["least_squares", "drucker"])
def test_early_stopping_never_drops_fitted_rounds(backend, algorithm):
    (X, y), (X_new, y_new) = smooth(300, n_classes=0), smooth(300, n_classes=0, seed=1)
    model = summed(None, 30, algorithm=algorithm, learning_rate=0.2, warm_start=True).fit(X, y + 9)
    before = model.truncated(30)
    model.set_params(n_estimators=60, n_iter_no_change=10).fit(backend(X_new), 0.6 * (y_new + 9))
    assert_array_equal(model.truncated(len(before)).predict(X), before.predict(X))
    if algorithm == "least_squares":
        assert model.score(X_new, 0.6 * (y_new + 9)) > 0.7


def test_patience_starts_at_the_first_new_round():
    X, y = smooth(n_classes=0)
    model = summed(None, 20, warm_start=True).fit(X, y)
    model.set_params(n_estimators=99, n_iter_no_change=4)
    with pytest.warns(UserWarning, match="added no learners"):
        model.fit(X, y, X_val=X, y_val=np.random.default_rng(0).normal(y.mean(), 0.01, len(y)))
    assert (len(model), len(model.validation_score_)) == (20, 24)


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("algorithm", ["discrete", "real", "gentle", "logit"])
@pytest.mark.parametrize("lack", ["rows", "sample_weight", "class_weight"])
def test_a_booster_refuses_a_warm_start_that_would_erase_a_class(algorithm, n_classes, lack):
    X, y = smooth(150, n_classes=n_classes)
    labels, is_kept = np.array(list("abcde"))[y], y != 1
    model = boosted(algorithm=algorithm, warm_start=True).fit(X, labels)
    before = model.truncated(6)
    model.set_params(n_estimators=8, class_weight={"b": 0} if lack == "class_weight" else None)
    rows = {"rows": (X[is_kept], labels[is_kept]), "sample_weight": (X, labels, is_kept)}
    with pytest.raises(ValueError, match=r"none of \['b'\]"):
        model.fit(*rows.get(lack, (X, labels)))
    assert_identical(model, before)


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize(
    "model", [bagged(tree(), 6), bagged(GaussianNB(), 6, voting="hard")], ids=["bags", "outside"]
)
def test_a_bags_warm_start_goes_on_with_a_class_that_its_rows_lack(
    backend, tile_cells, model, n_classes
):
    tile_cells(500)
    X, y = smooth(150, n_classes=n_classes)
    labels = np.array(list("abcde"))[y]
    model = clone(model).set_params(warm_start=True).fit(X, labels)
    before = model.truncated(6)
    model.set_params(n_estimators=8).fit(backend(X[y != 1]), labels[y != 1])
    assert len(model) > len(before)
    assert_array_equal(model.classes_, before.classes_)
    assert_array_equal(model.truncated(len(before)).predict_proba(X), before.predict_proba(X))
    assert model.score(X[y != 1], labels[y != 1]) >= before.score(X[y != 1], labels[y != 1]) - 0.05


@pytest.mark.parametrize(
    ("n_levels", "fate"), [(3, "missing"), (70, "rare")], ids=["indicators", "means"]
)
def test_a_warm_start_names_any_column_that_has_a_new_level(n_levels, fate):
    X, y = smooth(420)
    frame = pd.DataFrame({"x": X[:, 0], "shop": [f"s{i % n_levels}" for i in range(420)]})
    model = boosted(None, 1, warm_start=True).fit(frame, y)
    assert model.used_features_.tolist() == [0]
    frame.loc[0, "shop"] = "new"
    model.set_params(n_estimators=2).fit(frame, y, np.arange(420) > 0)
    with pytest.warns(UserWarning, match=f"Column 'shop' .* such as 'new'.* as {fate}"):
        model.set_params(n_estimators=3).fit(frame, y)


def test_a_warm_start_names_a_column_that_was_empty():
    X, y = smooth()
    model = boosted(warm_start=True).fit(pd.DataFrame({"x": X[:, 0], "late": None}), y)
    with pytest.warns(UserWarning, match="'late' was empty in the first fit"):
        model.set_params(n_estimators=8).fit(pd.DataFrame({"x": X[:, 0], "late": X[:, 1]}), y)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_on_new_rows_the_weights_go_by_the_fitted_votes(backend, n_classes):
    (X, y), (X_new, y_new) = smooth(n_classes=n_classes), smooth(n_classes=n_classes, seed=1)
    model = boosted(warm_start=True).fit(X, y)
    y_new = n_classes - 1 - y_new
    wrong = np.array([stump.predict(X_new) != y_new for stump in model.estimators_])
    expected = np.exp(model.estimator_weights_ @ wrong)
    found = backend.read(model.row_weights(backend(X_new), y_new))
    assert_allclose(found, expected / expected.sum())
    model.set_params(n_estimators=40).fit(backend(X_new), y_new)
    assert model.score(X_new, y_new) > boosted(None, 3).fit(X_new, y_new).score(X_new, y_new)
