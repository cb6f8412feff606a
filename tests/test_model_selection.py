"""Each function against scikit-learn's own."""

import inspect

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import uniform
from sklearn import model_selection as theirs
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from arrayboost import AdaBoostRegressor, BaggingRegressor, DecisionStump, ObliqueStump
from arrayboost import model_selection as ours
from arrayboost._estimators.base import Estimator
from arrayboost._selection import study

from .helpers import assert_identical, bagged, boosted, messy, smooth, tree, uneven_weights

SHUFFLED = ShuffleSplit(3, random_state=0)


@pytest.fixture
def single_fits(monkeypatch):
    """Grows with every fit that is not part of a batch."""
    calls, fit = [], Estimator._fit
    monkeypatch.setattr(Estimator, "_fit", lambda *args: calls.append(1) or fit(*args))
    return calls


@pytest.mark.parametrize("name", ours.__all__)
def test_signatures(name):
    def defaults(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [
            (parameter.name, parameter.kind, repr(parameter.default)) for parameter in parameters
        ]

    assert defaults(ours) == defaults(theirs)


@pytest.mark.parametrize(
    ("model", "options", "is_batched"),
    [
        (boosted(), {}, True),
        (
            boosted(DecisionStump(max_bins=6), class_weight="balanced"),
            {"cv": SHUFFLED, "scoring": "roc_auc"},
            True,
        ),
        (boosted(ObliqueStump(), 3), {"cv": GroupKFold(3), "groups": np.arange(120) % 7}, True),
        (
            boosted(n_iter_no_change=2),
            {"cv": 3, "params": {"sample_weight": uneven_weights(120)}},
            True,
        ),
        (bagged(tree()), {"cv": KFold(3, shuffle=True, random_state=0), "scoring": "f1"}, True),
        (AdaBoostRegressor(n_estimators=2), {"cv": 2}, True),
        (bagged(tree()), {"cv": SHUFFLED}, False),
        (boosted(LogisticRegression(), 2), {"cv": 2}, False),
    ],
)
def test_cross_val_score(backend, single_fits, model, options, is_batched):
    X, y = smooth(n_classes=2 * hasattr(model, "class_weight"))
    scores = ours.cross_val_score(model, backend(X), backend(y), **options)
    assert bool(single_fits) != is_batched
    assert_array_equal(scores, theirs.cross_val_score(model, X, y, **options))


def test_an_iterator_of_splits_a_pipeline_and_small_batches(monkeypatch):
    monkeypatch.setattr(study, "_MOST_CELLS", 250)
    X, y = smooth()
    for model in boosted(), bagged(), make_pipeline(StandardScaler(), boosted()):
        expected = theirs.cross_val_score(model, X, y, cv=SHUFFLED)
        assert_array_equal(ours.cross_val_score(model, X, y, cv=SHUFFLED.split(X)), expected)


@pytest.mark.filterwarnings("ignore:In column 'many'.*never saw")
def test_each_fold_of_a_frame_has_its_own_levels():
    X, y = smooth(300)
    frame = pd.DataFrame(
        {
            "x": X[:, 0],
            "few": (X[:, 3] ** 2).round().astype(str),
            "many": [f"x{value:.2f}" for value in X[:, 3]],
        }
    )
    for scoring in None, "neg_log_loss":
        scores = [
            module.cross_val_score(boosted(), frame, y, scoring=scoring)
            for module in (ours, theirs)
        ]
        assert_array_equal(*scores)


@pytest.mark.parametrize(
    "options",
    [{}, {"groups": np.arange(60) % 4, "cv": GroupKFold(2), "scoring": "f1", "random_state": 7}],
)
def test_permutation_test_score(backend, single_fits, options):
    X, y = messy(60)
    found = ours.permutation_test_score(
        boosted(), backend(X), backend(y), n_permutations=6, **options
    )
    assert not single_fits
    for value, expected in zip(
        found,
        theirs.permutation_test_score(boosted(), X, y, n_permutations=6, **options),
        strict=True,
    ):
        assert_array_equal(value, expected)


def assert_same_search(search, expected):
    assert list(search.cv_results_) == list(expected.cv_results_)
    for key, column in expected.cv_results_.items():
        if key.startswith("param"):
            assert repr(list(search.cv_results_[key])) == repr(list(column))
        elif not key.endswith("_time"):
            assert_allclose(search.cv_results_[key], column, rtol=1e-12, atol=1e-15, err_msg=key)
    for name in ("best_index_", "best_score_", "n_splits_", "multimetric_"):
        assert getattr(search, name, None) == pytest.approx(getattr(expected, name, None))
    assert hasattr(search, "best_estimator_") == hasattr(expected, "best_estimator_")


@pytest.mark.parametrize(
    ("model", "grid", "options"),
    [
        (
            boosted(),
            {"learning_rate": [0.3, 1], "n_estimators": [2, 5, 8]},
            {"return_train_score": True},
        ),
        (
            boosted(),
            [{"algorithm": ["real"]}, {"estimator": [tree(2)], "estimator__max_depth": [1, 2]}],
            {"scoring": ["accuracy", "roc_auc"], "refit": "roc_auc"},
        ),
        (boosted(n_iter_no_change=3), {"n_estimators": [1, 3, 12]}, {"refit": lambda results: 1}),
        (
            bagged(tree()),
            {"n_estimators": [1, 4], "voting": ["hard", "soft"]},
            {"scoring": {"a": "f1"}, "refit": False},
        ),
        (
            BaggingRegressor(random_state=np.random.RandomState(0)),
            {"n_estimators": [1, 2]},
            {"scoring": "neg_max_error"},
        ),
    ],
)
def test_grid_search(backend, single_fits, model, grid, options):
    X, y = messy(60, 2 * hasattr(model, "class_weight"))
    search = ours.GridSearchCV(model, grid, cv=3, **options).fit(backend(X), backend(y))
    assert len(single_fits) == bool(search.refit)
    expected = theirs.GridSearchCV(model, grid, cv=3, **options).fit(X, y)
    assert_same_search(search, expected)
    if search.refit:
        assert_identical(search.best_estimator_, expected.best_estimator_)
        assert_array_equal(backend.read(search.predict(backend(X))), expected.predict(X))
        assert search.score(backend(X), backend(y)) == expected.score(X, y)
    assert clone(search).cv == 3


@pytest.mark.parametrize("scoring", [None, "neg_log_loss"])
def test_grid_search_weighs_the_scores_too(single_fits, scoring):
    (X, y), weights = smooth(), uneven_weights(120)
    searches = (
        module.GridSearchCV(boosted(), {"n_estimators": [2, 4]}, scoring=scoring).fit(
            X, y, sample_weight=weights
        )
        for module in (ours, theirs)
    )
    assert_same_search(*searches)
    assert len(single_fits) == 1 + 11


def test_every_n_estimators_comes_from_one_fit(monkeypatch):
    fitted, fit_variants = [], study.fit_variants
    monkeypatch.setattr(
        study,
        "fit_variants",
        lambda variants, *rest: fitted.append(variants) or fit_variants(variants, *rest),
    )
    ours.GridSearchCV(boosted(), {"learning_rate": [0.5, 1], "n_estimators": [3, 9, 6]}, cv=2).fit(
        *smooth()
    )
    assert [variants.per_model.n_estimators.tolist() for variants in fitted] == [[9] * 4]


def fails_on_long_models(model, X, y):
    return 1 / (model.n_estimators < 3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("model", "grid", "options", "reason"),
    [
        (LogisticRegression(), {}, {}, "LogisticRegression is not one of"),
        (boosted(LogisticRegression()), {}, {}, "is an outside learner"),
        (bagged(tree()), {}, {"cv": SHUFFLED}, "out of order"),
        (boosted(), {"learning_rate": [-1, 1]}, {}, "not valid: learning_rate must be"),
        (bagged(tree()), {"max_features": [2, 9]}, {}, "failed: max_features=9"),
        (boosted(), {"n_estimators": [2, 3]}, {"scoring": fails_on_long_models}, "ZeroDivision"),
    ],
)
def test_a_fallback_names_its_reason(capsys, model, grid, options, reason):
    search, expected = (
        module.GridSearchCV(model, grid, verbose=1, **{"cv": 2} | options).fit(*smooth())
        for module in (ours, theirs)
    )
    assert_same_search(search, expected)
    assert reason in capsys.readouterr().err
    search.set_params(verbose=0).fit(*smooth())
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("error", [TypeError("a bug"), ValueError("a bug"), MemoryError("a bug")])
def test_any_other_error_reaches_the_caller(monkeypatch, single_fits, error):
    def fail(*_):
        raise error

    monkeypatch.setattr(study, "fit_variants", fail)
    with pytest.raises(type(error), match="a bug"):
        ours.cross_val_score(boosted(), *smooth())
    assert not single_fits


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
def test_a_bad_candidate_gets_the_error_score():
    with pytest.warns(FitFailedWarning, match="learning_rate must be"):
        search = ours.GridSearchCV(boosted(), {"learning_rate": [-1, 1]}, cv=2).fit(*smooth())
    assert np.isnan(search.cv_results_["mean_test_score"]).tolist() == [True, False]
    assert search.best_params_ == {"learning_rate": 1}


@pytest.mark.parametrize(
    "model",
    [boosted(class_weight={2: 5}), bagged(tree(class_weight={2: 5}))],
    ids=["own", "tree's"],
)
def test_class_weight_may_name_a_class_that_a_fold_lacks(model):
    X, y = smooth()
    y[-30:-10], options = 2, {"cv": theirs.TimeSeriesSplit(3), "error_score": "raise"}
    with pytest.warns(UserWarning, match="class_weight names 2, which is not a label"):
        expected = theirs.cross_val_score(model, X, y, **options)
    assert_array_equal(ours.cross_val_score(model, X, y, **options), expected)


def test_the_other_studies_run_as_batches_where_x_lives(backend, single_fits):
    (X, y), model = smooth(), boosted()
    chances = ours.cross_val_predict(model, backend(X), backend(y), method="predict_proba")
    scores = ours.cross_validate(
        model, backend(X), y, scoring=["accuracy", "f1"], return_estimator=True
    )
    options = {"n_iter": 3, "random_state": 0, "refit": False}
    searches = [
        x.RandomizedSearchCV(model, {"learning_rate": uniform(0.1)}, **options)
        for x in (ours, theirs)
    ]
    searches[0].fit(backend(X), y)
    assert not single_fits
    assert_array_equal(
        backend.read(chances), theirs.cross_val_predict(model, X, y, method="predict_proba")
    )
    assert_array_equal(scores["test_f1"], theirs.cross_val_score(model, X, y, scoring="f1"))
    assert_same_search(searches[0], searches[1].fit(X, y))
