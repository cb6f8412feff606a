"""Every input trains on the device that is asked for, and gives the host's model."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import arrayboost as ab
from arrayboost._core.feature_matrix import Compact
from arrayboost._runtime.backends import backend_of
from arrayboost._training.planning import search_choice
from arrayboost.model_selection import cross_val_score
from arrayboost.multioutput import MultiOutputClassifier
from tests.data.test_compact_forms import mostly_zeros, with_gaps
from tests.helpers import ENSEMBLES, assert_identical, boosted, smooth, tree, uneven_weights

SOME = "discrete", "binned", "oblique", "early", "logit-trees", "bagged-stumps", "forest"


def on(backend, model):
    return clone(model).set_params(device=backend.backend)


def frame():
    X, y = with_gaps(120, 4, 2)
    X = X.assign(number=smooth()[0][:, 0] + y, few=np.arange(120) % 3)
    return X, y


@pytest.mark.parametrize("name", SOME)
@pytest.mark.parametrize("form", ["frame", "sparse"])
@pytest.mark.parametrize("is_large", [False, True])
def test_compact_tables_stay_compact(backend, monkeypatch, trained_on, name, form, is_large):
    if is_large:
        monkeypatch.setattr(search_choice, "_MOST_CELLS_SORTED", 0)
    model, (X, y) = ENSEMBLES[name][0], frame() if form == "frame" else mostly_zeros(2)
    X = X if form == "frame" else scipy.sparse.csr_array(X)
    weights = uneven_weights(120) if name in ("binned", "forest") else None
    found = on(backend, model).fit(X, y, weights)
    (sent,) = trained_on
    assert isinstance(sent, Compact)
    assert backend_of(sent) is backend.backend
    assert_identical(found, clone(model).fit(X, y, weights))
    assert isinstance(found.predict(X), np.ndarray)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.uint32, np.int64, np.float16])
def test_any_type_of_number_is_sent(backend, dtype):
    X, y = smooth()
    X = np.abs(np.round(X)).astype(dtype)
    for table in [X] if dtype is np.float16 else [X, scipy.sparse.csr_array(X)]:
        assert_identical(on(backend, boosted()).fit(table, y), boosted().fit(X, y))


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("learner", [None, tree()], ids=["stumps", "trees"])
def test_a_round_on_a_compact_table_is_captured(gpu, monkeypatch, plans, learner, is_large):
    if is_large:
        monkeypatch.setattr(search_choice, "_MOST_CELLS_SORTED", 0)
    X, y = mostly_zeros(2)
    for table, target in frame(), (scipy.sparse.csr_array(X), y):
        on(gpu, boosted(learner)).fit(table, target)  # a capture that fails would warn
    assert [plan.captures for plan in plans] == [True, True]


def test_batches_train_there(backend, trained_on):
    (X, y), model, groups = frame(), boosted(None, 3), np.arange(120) % 2
    sparse = scipy.sparse.csr_array(mostly_zeros(2)[0])
    fits = [
        lambda model: ab.fit_many(model, X, y, groups=groups),
        lambda model: ab.fit_many(model, sparse, y, groups=groups, n_shards=2),
        lambda model: ab.fit_many(model, [X, X[:50]], [y, y[:50]]),
        lambda model: ab.fit_many(model, X, y, features=~np.eye(6, dtype=bool)[3:]),
        lambda model: ab.fit_many(model, sparse, y, features=[[True, False] * 3 + [True]]),
        lambda model: MultiOutputClassifier(model).fit(X, np.c_[y, groups]).estimators_,
        lambda model: make_pipeline(OneHotEncoder(), model).fit(X[["few"]], y).steps[1][1:],
    ]
    found = [fit(on(backend, model)) for fit in fits]
    scores = cross_val_score(on(backend, model), X, y, cv=2)
    assert {backend_of(x) for x in trained_on} == {backend.backend}
    assert_array_equal(scores, cross_val_score(model, X, y, cv=2))
    for batch, fit in zip(found, fits, strict=True):
        for ours, theirs in zip(batch, fit(clone(model)), strict=True):
            assert_identical(ours, theirs)


def test_a_shared_table_is_sent_once_for_all_variants(backend, trained_on):
    X, y = smooth()
    params = {"estimator__max_depth": [1, 2]}
    ab.fit_many(on(backend, boosted(tree(), 2)), pd.DataFrame(X), y, params=params)
    assert len(trained_on) == 2
    assert trained_on[0] is trained_on[1]


@pytest.mark.parametrize("form", [list, np.stack])
def test_only_some_of_the_models_tables_are_on_a_gpu_at_once(gpu, tile_cells, trained_on, form):
    X, y = zip(*(smooth(seed=seed) for seed in range(6)), strict=True)
    tile_cells(X[0].size // 2)
    batch = ab.fit_many(on(gpu, boosted(None, 2)), form(X), form(y))
    assert [x.shape[0] for x in trained_on] == [2, 2, 2]
    assert_identical(batch[5], boosted(None, 2).fit(X[5], y[5]))


def test_a_scorer_is_given_rows_where_the_users_are(backend):
    def scorer(model, X, y):
        assert isinstance(X, np.ndarray)
        return np.mean(model.predict(X) == y)

    model, (X, y) = boosted(n_iter_no_change=2, scoring=scorer), frame()
    assert_identical(on(backend, model).fit(X, y), clone(model).fit(X, y))


def test_a_warm_start_may_change_device(backend):
    X, y = frame()
    model = boosted(None, 3, warm_start=True).fit(X, y)
    model.set_params(n_estimators=6, device=backend.backend).fit(X, y)
    assert_identical(model, boosted().fit(X, y))
