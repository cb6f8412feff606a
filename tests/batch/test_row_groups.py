import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from arrayboost import fit_many
from arrayboost._scoring.scorers import ANSWERING
from tests.helpers import (
    assert_identical,
    bagged,
    boosted,
    messy,
    reopened,
    summed,
    tree,
    uneven_weights,
)
from tests.integration.recorded import frame

GROUPS = np.random.default_rng(0).choice(list("zbam"), 300, p=[0.6, 0.25, 0.1, 0.05])
MODELS = {"boosted": (boosted(), 3), "bagged": (bagged(tree()), 2), "numbers": (summed(), 0)}


@pytest.mark.parametrize("name", MODELS)
def test_each_group_has_the_model_of_its_own_rows(backend, name):
    model, n_classes = MODELS[name]
    (X, y), weights = messy(300, n_classes), uneven_weights(300)
    y = np.where(GROUPS == "a", y > 0, y)  # which lacks any third class
    batch = fit_many(model, backend(X), y, sample_weight=weights, groups=GROUPS)
    assert batch.groups_.tolist() == list("abmz")
    method = "predict_proba" if n_classes else "predict"
    found, of_all = (
        backend.read(getattr(batch, method)(backend(X), GROUPS)),
        getattr(batch, method)(X),
    )
    scores = backend.read(batch.score(backend(X), y, weights, groups=GROUPS))
    for index, rows in enumerate(batch.groups_[:, None] == GROUPS):
        assert_identical(batch[index], alone := clone(model).fit(X[rows], y[rows], weights[rows]))
        assert_array_equal(found[rows], of_all[index, rows])
        assert scores[index] == alone.score(X[rows], y[rows], weights[rows])
    *_, last = batch.staged_score(backend(X), y, weights, groups=GROUPS)
    assert_array_equal(backend.read(last), scores)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_frames_groups_have_their_own_levels(library):
    X, y = frame()
    X, y = X[["number", "many"]].astype({"many": str}), np.array(["no", "yes"])[y]
    table = X if library == "pandas" else pytest.importorskip("polars").from_pandas(X)
    batch = fit_many(boosted(), table, y, groups=GROUPS, n_shards=2)
    found = batch.predict(table, groups=GROUPS)
    for rows in batch.groups_[:, None] == GROUPS:
        assert_array_equal(found[rows], boosted().fit(X[rows], y[rows]).predict(X[rows]))


def test_some_groups_or_none_may_be_asked_about():
    X, y = messy(300, 3)
    batch, rows = fit_many(boosted(), X, y, groups=GROUPS), GROUPS == "m"
    expected = batch.decision_function(X, GROUPS)
    for other in batch[::-1], reopened(batch[[3, 2, 0]]), pickle.loads(pickle.dumps(batch)):
        assert_array_equal(other.decision_function(X[rows], GROUPS[rows]), expected[rows])
    assert batch.predict_proba(X[:0], GROUPS[:0]).shape == (0, 3)
    assert np.isnan(batch.score(X, y, rows, groups=GROUPS)).tolist() == [True, True, False, True]
    parts = batch.contributions(X, GROUPS)
    assert_allclose(parts.base + parts.values.sum(axis=1), expected, atol=1e-9)
    assert_array_equal(parts.feature_names, batch.contributions(X).feature_names)


def test_groups_may_be_a_tensor(backend):
    (X, y), groups = messy(), np.arange(120) % 3 * 7
    batch = fit_many(boosted(), backend(X), backend(y), groups=backend(groups))
    found = backend.read(batch.predict(backend(X), groups=backend(groups)))
    assert_array_equal(found, batch.predict(X)[groups // 7, np.arange(120)])


def test_bad_groups_are_refused():
    X, y = messy(300)
    batch = fit_many(boosted(), X, y, groups=GROUPS)
    for call, message in [
        (lambda: batch.predict(X[:2], ["a", "q"]), "a label that has no model: group 'q'"),
        (lambda: batch.predict(X[:2], [0, 1]), "the label 0, which has no model"),
        (lambda: batch.predict(X, GROUPS[1:]), "groups"),
        (lambda: fit_many(boosted(), X, y).predict(X, GROUPS), "not fitted with groups"),
        (lambda: fit_many(boosted(), X, [y, y], groups=GROUPS), "a y with a model axis"),
        (lambda: fit_many(boosted(), [X, X], y, groups=GROUPS), "one table"),
        (lambda: fit_many(boosted(), X, y, groups=GROUPS, params={}), "combined with params"),
        (lambda: fit_many(boosted(), X, y, groups=[None, *GROUPS[1:]]), "groups contains missing"),
        (
            lambda: fit_many(boosted(), X, y, groups=GROUPS, sample_weight=GROUPS != "b"),
            "group 'b'",
        ),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("name", MODELS)
def test_no_rows_give_empty_results(backend, name):
    model, n_classes = MODELS[name]
    X, y = messy(300, n_classes)
    if n_classes > 2:
        y[GROUPS == "z"] %= 2  # so that one model lacks a class
    batch = fit_many(model, X, y, groups=GROUPS)

    def results_of(rows, groups):
        names = [x for x in ANSWERING if hasattr(batch, x)]
        found = [getattr(batch, x)(rows, groups) for x in names]
        return list(map(backend.read, [*found, batch.contributions(rows, groups).values]))

    for none, some, row_axis in (GROUPS[:0], GROUPS[:1], 0), (None, None, 1):
        pairs = zip(results_of(backend(X[:0]), none), results_of(backend(X[:1]), some), strict=True)
        for empty, usual in pairs:
            assert_array_equal(empty, np.delete(usual, 0, row_axis), strict=True)
    assert [tuple(x.shape) for x in batch.predict([backend(X[:0])] * 4)] == [(0,)] * 4
