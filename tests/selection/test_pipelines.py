"""Pipelines in model selection, whose last steps train as batches."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import model_selection as theirs
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler, TargetEncoder

from arrayboost import model_selection as ours
from arrayboost._selection import pipelines
from tests.helpers import (
    assert_identical,
    bagged,
    boosted,
    peak_bytes,
    smooth,
    summed,
    uneven_weights,
)
from tests.selection.helpers import SHUFFLED, assert_same_search

X, Y = smooth(150)
X[::7, 1] = np.nan
FRAME = pd.DataFrame(X).add_prefix("x").assign(level=(X[:, 0] * 3).round().astype(str))
# The oldest scikit-learn takes only a count of folds, and the newest no `shuffle`.
TAKES_A_SPLITTER = "cv_object" in TargetEncoder._parameter_constraints["cv"]
IN_TWO_FIXED_FOLDS = {"cv": theirs.KFold(2)} if TAKES_A_SPLITTER else {"cv": 2, "shuffle": False}


def steps(model, **options):
    return Pipeline(
        [("fill", SimpleImputer()), ("pick", SelectKBest(k=2)), ("model", model)], **options
    )


@pytest.mark.parametrize(
    "scoring",
    [None, "balanced_accuracy", "matthews_corrcoef", lambda model, X, y: model.score(X, y)],
)
def test_a_search_over_every_step(backend, single_fits, scoring):
    grid = [
        {"fill__strategy": ["mean", "median"], "pick__k": [1, 3], "model__n_estimators": [2, 5]},
        {"pick": ["passthrough", None], "model": [bagged(), boosted(n_iter_no_change=2)]},
    ]
    options = {"cv": SHUFFLED, "scoring": scoring, "return_train_score": True}
    search = ours.GridSearchCV(steps(boosted()), grid, **options).fit(backend(X), backend(Y))
    assert len(single_fits) == 1  # the refit
    assert_same_search(search, theirs.GridSearchCV(steps(boosted()), grid, **options).fit(X, Y))


CASES = {
    "levels by fold": (
        make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore"), ["level"]), remainder="passthrough"
        ),
        FRAME,
    ),
    "cross-fitted": (
        make_column_transformer((TargetEncoder(**IN_TWO_FIXED_FOLDS), ["level"])),
        FRAME,
    ),
    "a frame comes out": (FunctionTransformer(lambda x: x.assign(x0=-x.x0)), FRAME),
    "text goes in": (
        CountVectorizer(),
        [f"word{x} word{y}" for x, y in X[:, [0, 2]].round().astype(int) % 9],
    ),
}


@pytest.mark.filterwarnings("ignore:In column 'level'")
@pytest.mark.parametrize("name", CASES)
def test_each_fold_is_transformed_alone(single_fits, name):
    step, rows = CASES[name]
    pipeline = Pipeline([("first", step), ("model", boosted(n_jobs=1))])
    params = {"model__sample_weight": uneven_weights(150)}
    options = {
        "params": params,
        "return_train_score": True,
        "return_estimator": True,
        "n_jobs": None,
    }
    found = ours.cross_validate(pipeline, rows, Y, **options)
    probabilities = ours.cross_val_predict(pipeline, rows, Y, method="predict_proba")
    assert not single_fits
    expected = theirs.cross_validate(pipeline, rows, Y, **options)
    for side in "test_score", "train_score":
        assert_allclose(found[side], expected[side], rtol=1e-15)
    for one, other in zip(found["estimator"], expected["estimator"], strict=True):
        assert_identical(one[-1], other[-1])
        assert_array_equal(one.predict(rows), other.predict(rows))
    assert_array_equal(
        probabilities, theirs.cross_val_predict(pipeline, rows, Y, method="predict_proba")
    )


def test_permutations_reach_the_earlier_steps_and_predictions_come_back(backend, single_fits):
    pipeline = steps(summed())
    found = ours.permutation_test_score(pipeline, backend(X), Y, cv=2, n_permutations=3)
    predicted = backend.read(ours.cross_val_predict(pipeline, backend(X), Y))
    assert not single_fits
    assert_allclose(
        found[1], theirs.permutation_test_score(pipeline, X, Y, cv=2, n_permutations=3)[1]
    )
    assert_array_equal(predicted, theirs.cross_val_predict(pipeline, X, Y))


def test_a_step_is_fitted_once_a_fold_for_each_setting_up_to_it(monkeypatch):
    fits = []
    for kind in SimpleImputer, SelectKBest:
        monkeypatch.setattr(
            kind, "fit", lambda *x, fit=kind.fit: fits.append(type(x[0])) or fit(*x)
        )
    grid = {"pick__k": [1, 2, 3], "model__learning_rate": [0.5, 1]}
    ours.GridSearchCV(steps(boosted()), grid, cv=2, refit=False).fit(X, Y)
    assert (fits.count(SimpleImputer), fits.count(SelectKBest)) == (2, 6)


def test_a_step_that_works_in_place_spoils_no_other():
    def shift(rows, by):
        rows[:, 0] += by * rows[:, 2]
        return rows

    pipeline = make_pipeline(StandardScaler(), FunctionTransformer(shift), boosted())
    grid = {"functiontransformer__kw_args": [{"by": 0}, {"by": 3}, {"by": -3}]}
    assert_same_search(*(x.GridSearchCV(pipeline, grid, cv=2).fit(X, Y) for x in (ours, theirs)))


def test_only_a_few_transformed_tables_are_held(monkeypatch):
    monkeypatch.setattr(pipelines, "_MOST_CELLS", 10_000)
    pipeline = make_pipeline(FunctionTransformer(lambda x: np.tile(x, 30)), boosted(None, 1))
    few, many = (
        peak_bytes(lambda n=n: ours.cross_val_score(pipeline, X, Y, cv=theirs.ShuffleSplit(n)))
        for n in (4, 40)
    )
    assert many < 1.5 * few


class Resampling(Pipeline):
    def fit(self, X, y):
        return super().fit(X[::2], y[::2])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("pipeline", "grid", "reason"),
    [
        (Resampling(steps(boosted()).steps), {}, "Resampling changes the fit"),
        (steps(boosted()), {"pick__k": [2, -1]}, "an earlier step raised"),
        (steps(boosted()), {"model__learning_rate": [1, -1]}, "not valid"),
    ],
)
def test_some_pipelines_are_left_to_scikit_learn(capsys, pipeline, grid, reason):
    assert_same_search(
        *(x.GridSearchCV(pipeline, grid, cv=2, verbose=1).fit(X, Y) for x in (ours, theirs))
    )
    assert reason in capsys.readouterr().err
