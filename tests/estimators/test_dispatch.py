"""scikit-learn's own tools on arrays of any library, under `array_api_dispatch`."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.model_selection import cross_val_predict

import arrayboost as ab
from tests.helpers import assert_identical, bagged, boosted, reopened, smooth, tree

X, y = smooth(60, n_classes=3)


@pytest.fixture
def dispatch(monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    return lambda: config_context(array_api_dispatch=True)


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (boosted(), "predict_proba"),
        (boosted(), "decision_function"),
        (bagged(tree()), "predict_log_proba"),
        (tree(), "predict"),
        (ab.model_selection.GridSearchCV(tree(), {"max_depth": [1, 2]}, cv=2), "predict_proba"),
    ],
)
def test_predictions_by_fold_stay_where_x_is(backend, dispatch, model, method):
    if backend.name != "numpy":
        pytest.importorskip("sklearn", "1.9")  # the oldest ones hand the folds to NumPy
    expected = cross_val_predict(model, X, y, cv=2, method=method)
    with dispatch():
        found = cross_val_predict(model, backend(X), backend(y), cv=2, method=method)
    assert_array_equal(backend.read(found), expected)


def test_classes_live_with_y_only_after_a_fit_under_dispatch(backend, dispatch):
    rows, labels = backend(X), backend(y)
    before = boosted().fit(rows, labels)
    with dispatch():
        model = boosted().fit(rows, labels)
        outputs = ab.multioutput.MultiOutputClassifier(tree()).fit(rows, backend(y[:, None]))
        for classes in model.classes_, outputs.classes_[0]:
            assert backend.read(classes).tolist() == [0, 1, 2]
        for other in before, pickle.loads(pickle.dumps(model)), reopened(model):
            assert isinstance(other.classes_, np.ndarray)
    assert backend.read(model.classes_).tolist() == [0, 1, 2]
    assert isinstance(model.fit(rows, labels).classes_, np.ndarray)


def test_a_search_that_was_fitted_under_dispatch_scores_without_it(backend, dispatch):
    search = ab.model_selection.GridSearchCV(boosted(), {}, cv=2, scoring="neg_log_loss")
    expected = search.fit(X, y).score(X, y)
    with dispatch():
        search.fit(backend(X), backend(y))
    assert search.score(backend(X), backend(y)) == expected


def test_the_model_itself_is_the_same_under_dispatch(backend, dispatch):
    rows, labels, usual = backend(X), backend(y), boosted().fit(X, y)
    with dispatch():
        model = boosted(None, 3, warm_start=True).fit(rows, labels)
        model.set_params(n_estimators=6).fit(rows, labels)
        assert model.score(rows, labels) == usual.score(X, y)
        assert_array_equal(backend.read(model.row_weights(rows, labels)), usual.row_weights(X, y))
        assert_array_equal(model[0].predict(X), usual[0].predict(X))
        assert_array_equal(model.reasons(rows, toward=1), usual.reasons(X, toward=1))
    assert_identical(reopened(model), usual)


def test_a_module_is_made_under_dispatch(backend, dispatch, torch):
    with dispatch():
        model = boosted().fit(backend(X), backend(y))
        assert_array_equal(model.to_torch()(torch.tensor(X)), model.predict(X))
