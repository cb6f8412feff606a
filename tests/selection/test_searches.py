import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import model_selection as theirs
from sklearn.base import clone

from arrayboost import BaggingRegressor
from arrayboost import model_selection as ours
from arrayboost._selection import study
from tests.helpers import assert_identical, bagged, boosted, messy, smooth, tree, uneven_weights
from tests.selection.helpers import assert_same_search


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
    fitted, fit_batch = [], study.fit_batch
    monkeypatch.setattr(
        study, "fit_batch", lambda *given: fitted.append(given[1]) or fit_batch(*given)
    )
    ours.GridSearchCV(boosted(), {"learning_rate": [0.5, 1], "n_estimators": [3, 9, 6]}, cv=2).fit(
        *smooth()
    )
    assert [request.per_model.n_estimators.tolist() for request in fitted] == [[9] * 4]
