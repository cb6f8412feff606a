"""The multi-output classes, against scikit-learn's around the same estimators."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, model_selection, multioutput
from sklearn.base import clone
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import arrayboost as ab
from arrayboost.multioutput import MultiOutputClassifier, MultiOutputRegressor
from tests.helpers import (
    assert_identical,
    bagged,
    boosted,
    peak_bytes,
    reopened,
    smooth,
    summed,
    tree,
    uneven_weights,
)

X = smooth(90)[0]
LABELS = (X[:, :3] + X[:, 1:] > 0).astype(np.int64)
CLASSES = np.column_stack([np.digitize(X[:, 0], [-0.5, 0.5]), 2 + 3 * (X[:, 1] > 0)])
CASES = {
    "labels": (boosted(), LABELS),
    "classes": (boosted(algorithm="logit"), CLASSES),
    "text": (tree(2), np.array(list("abcdef"))[CLASSES]),
    "a generator": (bagged().set_params(random_state=np.random.RandomState(0)), LABELS),
    "numbers": (summed(), X[:, :2] * X[:, 2:]),
}
# In scikit-learn 1.7, its own search refuses routed weights under a regressor's default score.
ROUTED_SCORING = (lambda *_: 0.0) if sklearn.__version__.startswith("1.7.") else None


def both(name):
    estimator, y = CASES[name]
    kind = "MultiOutputRegressor" if name == "numbers" else "MultiOutputClassifier"
    return *(getattr(module, kind)(estimator) for module in (ab.multioutput, multioutput)), y


@pytest.mark.parametrize("name", CASES)
def test_the_results_are_scikit_learns(backend, name):
    (ours, theirs, y), weights = both(name), uneven_weights(90)
    ours.fit(backend(X), y, weights), theirs.fit(X, y, weights)
    for one, other in zip(ours.estimators_, theirs.estimators_, strict=True):
        assert_identical(one, other)
    found = ours.predict(backend(X))
    assert_array_equal(found if name == "text" else backend.read(found), theirs.predict(X))
    assert ours.score(backend(X), y) == pytest.approx(theirs.score(X, y), rel=1e-12)
    if name != "numbers":
        assert list(map(list, ours.classes_)) == list(map(list, theirs.classes_))
        for one, other in zip(ours.predict_proba(backend(X)), theirs.predict_proba(X), strict=True):
            assert_array_equal(backend.read(one), other)


@pytest.mark.parametrize(
    ("name", "scoring"),
    [
        ("labels", None),
        ("labels", "roc_auc"),
        ("a generator", "f1_macro"),
        ("text", None),
        ("numbers", None),
    ],
)
def test_folds_run_as_one_batch_and_score_as_scikit_learns(backend, capsys, name, scoring):
    ours, theirs, y = both(name)
    options = {"cv": 3, "scoring": scoring}
    found = ab.model_selection.cross_val_score(ours, backend(X), y, verbose=1, **options)
    assert_allclose(found, model_selection.cross_val_score(theirs, X, y, **options), rtol=1e-12)
    said = capsys.readouterr().err
    assert (f"{3 * y.shape[1]} models" in said, "one model at a time" in said) == (True, False)


@pytest.mark.parametrize("name", ["labels", "numbers"])
def test_a_grid_search_is_scikit_learns(name):
    (ours, theirs, y), weights = both(name), uneven_weights(90) + 1
    grid = {"estimator__n_estimators": [5, 2], "estimator__learning_rate": [0.2, 0.9]}
    found = ab.model_selection.GridSearchCV(ours, grid, cv=3).fit(X, y)
    expected = model_selection.GridSearchCV(theirs, grid, cv=3).fit(X, y)
    assert_allclose(*(x.cv_results_["mean_test_score"] for x in (found, expected)), rtol=1e-12)
    assert_array_equal(found.predict(X), expected.predict(X))
    options = {"cv": 3, "params": {"sample_weight": weights}, "return_estimator": True}
    found = ab.model_selection.cross_validate(ours, X, y, **options)
    expected = model_selection.cross_validate(theirs, X, y, **options)
    assert_allclose(found["test_score"], expected["test_score"], rtol=1e-12)
    assert_array_equal(found["estimator"][2].predict(X), expected["estimator"][2].predict(X))


@pytest.mark.parametrize("method", ["predict", "predict_proba"])
def test_predictions_by_fold_are_scikit_learns(method):
    ours, theirs, y = both("classes")
    found = ab.model_selection.cross_val_predict(ours, X, y, cv=3, method=method)
    expected = model_selection.cross_val_predict(theirs, X, y, cv=3, method=method)
    for one, other in zip(found, expected, strict=True):
        assert_array_equal(one, other)


@pytest.mark.parametrize("name", ["text", "classes", "numbers"])
def test_frames_files_and_pickles(name):
    (model, _, y), frame = both(name), pd.DataFrame(X, columns=list("abcd"))
    model.set_params(n_jobs=1).fit(frame, pd.DataFrame(y)).save(file := io.BytesIO())
    for other in ab.load(io.BytesIO(file.getvalue())), pickle.loads(pickle.dumps(model)):
        assert (repr(other), list(other.feature_names_in_)) == (repr(model), list("abcd"))
        assert_array_equal(other.predict(frame), clone(model).fit(X, y).predict(X))


def test_early_stopping_takes_rows_in_the_same_form():
    booster, held = boosted(None, 20, n_iter_no_change=2), {"X_val": X[60:], "y_val": LABELS[60:]}
    found = MultiOutputClassifier(booster).fit(X[:60], LABELS[:60], **held).estimators_[1]
    assert_identical(found, booster.fit(X[:60], LABELS[:60, 1], X_val=X[60:], y_val=LABELS[60:, 1]))


def test_bad_input_names_its_cause():
    model = MultiOutputClassifier(boosted())
    for call, message in [
        (lambda: model.predict(X), "not fitted"),
        (lambda: model.fit(X, LABELS[:, 0]), r"shape \(rows, outputs\)"),
        (lambda: model.fit(X, LABELS.T), "X has 90 rows, but y has 3"),
        (lambda: model.fit(X, LABELS).score(X, CLASSES), "2 outputs, but the model has 3"),
        (lambda: MultiOutputClassifier(LogisticRegression()).fit(X, LABELS), "scikit-learn's"),
        (lambda: MultiOutputRegressor(boosted()).fit(X, LABELS), "arrayboost's regressors"),
        (lambda: boosted().fit(X, LABELS), "multioutput.MultiOutputClassifier"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("name", ["labels", "numbers"])
def test_outputs_in_another_order_are_refused(name):
    model, _, y = both(name)
    named = pd.DataFrame(y).add_prefix("y")
    swapped, expected = named.iloc[:, ::-1], model.fit(X, y).score(X, y)
    model.fit(X, named)
    search = ab.model_selection.GridSearchCV(model, {}, cv=2, scoring="r2").fit(X, named)
    folds = ab.model_selection.cross_validate(model, X, named, cv=2, return_estimator=True)
    copies = model, pickle.loads(pickle.dumps(model)), reopened(model)
    for other in *copies, search, folds["estimator"][0]:
        for wrong in swapped, named.add_suffix("?"):
            with pytest.raises(ValueError, match=r"y has the columns .* in the same order"):
                other.score(X, wrong)
    for other in copies:
        assert [other.score(X, x) for x in (named, y, pd.DataFrame(y))] == [expected] * 3
    with pytest.raises(ValueError, match=r"y_val has the columns .* in the same order"):
        clone(model).set_params(estimator__n_iter_no_change=2).fit(X, named, X_val=X, y_val=swapped)


@pytest.mark.parametrize("name", ["labels", "numbers"])
@pytest.mark.parametrize("alias", [True, "heft"])
def test_metadata_is_routed_as_by_scikit_learns(name, alias):
    models, y = both(name)[:2], CASES[name][1]
    weights = {"sample_weight" if alias is True else alias: uneven_weights(90)}
    expected = clone(models[0]).fit(X, y, uneven_weights(90)).predict(X)
    with config_context(enable_metadata_routing=True):
        for model in map(clone, models):
            with pytest.raises(UnsetMetadataPassedError):
                model.fit(X, y, uneven_weights(90))
            model.estimator.set_fit_request(sample_weight=alias)
            search = ab.model_selection.GridSearchCV(model, {}, cv=2, scoring=ROUTED_SCORING)
            for outer in model, make_pipeline("passthrough", model), search:
                assert_array_equal(outer.fit(X, y, **weights).predict(X), expected)


def test_validation_rows_are_routed_too():
    booster, held = boosted(None, 20, n_iter_no_change=2), {"X_val": X[60:], "y_val": LABELS[60:]}
    expected = MultiOutputClassifier(booster).fit(X[:60], LABELS[:60], **held)
    with pytest.raises(TypeError, match="unexpected keyword argument 'truth'"):
        MultiOutputClassifier(booster).fit(X, LABELS, truth=LABELS)
    with config_context(enable_metadata_routing=True):
        model = MultiOutputClassifier(booster.set_fit_request(X_val=True, y_val="truth"))
        model.fit(X[:60], LABELS[:60], X_val=X[60:], truth=LABELS[60:])
    assert_identical(model.estimators_[1], expected.estimators_[1])


@pytest.mark.parametrize("name", ["classes", "numbers"])
def test_no_rows(backend, name):
    model, _, y = both(name)
    found = backend.read(model.fit(X, y).predict(backend(X[:0])))
    assert (found.shape, found.dtype) == ((0, 2), y.dtype)
    if name == "classes":
        assert [tuple(x.shape) for x in model.predict_proba(backend(X[:0]))] == [(0, 3), (0, 2)]
    with pytest.raises(ValueError, match="no rows to score"):
        model.score(backend(X[:0]), y[:0])


def test_outputs_with_labels_of_their_own_take_little_memory():
    X, y = smooth(500)
    model = MultiOutputClassifier(boosted(None, 2)).fit(X, y[:, None] + 2 * np.arange(200))
    assert peak_bytes(lambda: model.predict_proba(X)) < 20 * (8 * 200 * 500 * 2)
    assert model.predict_proba(X)[7].shape == (500, 2)
