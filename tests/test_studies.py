"""A batch as a whole study: subsets of columns, validation rows, frames and scores."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import get_scorer

import arrayboost as ab
from arrayboost import fit_many
from arrayboost._training import search_setup

from .helpers import (
    ENSEMBLES,
    assert_identical,
    bagged,
    boosted,
    messy,
    output_of,
    smooth,
    summed,
    tree,
    uneven_weights,
)

MASKS = np.array(
    [[1, 0, 1, 0, 0, 1], [0, 1, 0, 0, 1, 1], [1, 1, 1, 0, 1, 1], [1, 0, 0, 0, 1, 1]], bool
)


@pytest.mark.filterwarnings("ignore:.*better than chance")
@pytest.mark.parametrize("name", [name for name in ENSEMBLES if name != "oblique-forest"])
def test_each_model_equals_the_fit_on_its_own_columns(backend, name, tmp_path):
    (model, n_classes), masks = ENSEMBLES[name], MASKS[: 4 if backend.name == "numpy" else 2]
    X, y = messy(60, n_classes)
    fit_many(model, backend(X), y, features=masks).save(tmp_path / "batch")
    batch = ab.load(tmp_path / "batch")
    for mask, found, importances in zip(
        masks, output_of(batch, X), batch.feature_importances_, strict=True
    ):
        alone = clone(model).fit(X[:, mask], y)
        assert_array_equal(found, output_of(alone, X[:, mask]))
        assert_allclose(importances[mask], alone.feature_importances_)


def table(n_rows, seed):
    X, y = smooth(n_rows, seed=seed)
    plans = np.array(["free", "pro", "team" if seed % 2 else "max"])[
        np.digitize(X[:, 3] ** 2, [0.3, 1])
    ]
    return pd.DataFrame({"x": X[:, 0], "plan": plans, "noise": X[:, 1]}), y


@pytest.mark.parametrize("cells", [4, 2**17])
def test_subsets_of_a_frame_a_sparse_matrix_and_many_tables(tile_cells, cells):
    tile_cells(cells)
    (frame, y), masks = table(50, 0), np.array([[1, 1, 0], [0, 1, 1], [1, 0, 0]], bool)
    X, model = np.round(smooth(50, 3)[0]), boosted(ab.DecisionStump(monotonic_cst=[1, 0, -1]), 3)
    for given in frame, [frame] * 3, scipy.sparse.csr_array(X), np.stack([X] * 3):
        batch = fit_many(model, given, y, features=masks, n_shards=2)
        whole = frame if isinstance(given, list | pd.DataFrame) else pd.DataFrame(X)
        for mask, found in zip(masks, batch.decision_function(given), strict=True):
            signs = {"estimator__monotonic_cst": np.array([1, 0, -1])[mask]}
            alone = clone(model).set_params(**signs).fit(whole.loc[:, mask], y)
            assert_array_equal(found, alone.decision_function(whole.loc[:, mask]))


def test_subsets_share_one_sorted_x(monkeypatch):
    (X, y), sort, shapes = smooth(1000, 100), search_setup.sort_columns, []
    monkeypatch.setattr(
        search_setup, "sort_columns", lambda *x: shapes.append(x[1].shape) or sort(*x)
    )
    masks = np.random.default_rng(0).permuted(np.tile(np.arange(100) < 50, (300, 1)), axis=1)
    tracemalloc.start()
    fit_many(boosted(None, 1, n_jobs=1), X, y, features=masks)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert shapes == [(1, 1000, 100)]
    assert peak < 300 * X.nbytes / 3


def test_validation_rows_in_every_form(backend):
    (X, y), (X_val, y_val), model = (
        smooth(80),
        smooth(50, seed=1),
        boosted(None, 20, n_iter_no_change=3, scoring="loss"),
    )
    Y, Y_val, weights = (
        np.stack([y, X[:, 1] > 0]),
        np.stack([y_val, X_val[:, 1] > 0.3]),
        uneven_weights(50),
    )
    batch = fit_many(
        model,
        backend(X),
        Y,
        X_val=backend(X_val),
        y_val=Y_val,
        sample_weight_val=weights,
        n_shards=2,
    )
    masks = np.array([[1, 0, 0, 1], [1, 1, 0, 0]], bool)
    listed = fit_many(
        model, backend(X), y, features=masks, X_val=[X_val, X_val[:20]], y_val=[y_val, y_val[:20]]
    )
    for index, stop in enumerate([50, 20]):
        alone = clone(model).fit(
            X, Y[index], X_val=X_val, y_val=Y_val[index], sample_weight_val=weights
        )
        assert_identical(batch[index], alone)
        own = {"X_val": X_val[:stop, masks[index]], "y_val": y_val[:stop]}
        assert_array_equal(
            listed[index].validation_score_,
            clone(model).fit(X[:, masks[index]], y, **own).validation_score_,
        )


@pytest.mark.parametrize(
    "model", [boosted(algorithm="logit"), bagged(tree())], ids=["logit", "bags"]
)
def test_a_list_of_frames_with_categories(model, tmp_path):
    frames, ys = map(list, zip(*(table(40 + 9 * seed, seed) for seed in range(4)), strict=True))
    frames[3] = pl.DataFrame(frames[3].to_dict("list"))
    fit_many(model, frames, ys).save(tmp_path / "batch")
    batch, new = ab.load(tmp_path / "batch"), [frames[0][:7], frames[1][:0], *frames[2:]]
    for found, chances, frame, y, rows in zip(
        batch, batch.predict_proba(new), frames, ys, new, strict=True
    ):
        alone = clone(model).fit(frame, y)
        assert_identical(found, alone)
        assert_array_equal(found._fitted.models.level_shares, alone._fitted.models.level_shares)
        assert_array_equal(chances, alone.predict_proba(rows) if len(rows) else np.empty((0, 2)))
    assert np.isnan(
        batch.score(new, [y[: len(x)] for x, y in zip(new, ys, strict=True)])
    ).tolist() == [0, 1, 0, 0]
    with pytest.raises(ValueError, match="same order"):
        batch.predict([frame[["noise", "plan", "x"]] for frame in frames])


def test_an_empty_table_gets_no_predictions(backend):
    X, y = smooth()
    batch = fit_many(boosted(), X, [y, 1 - y])
    assert backend.read(batch.predict_proba(backend(X[:0]))).shape == (2, 0, 2)
    assert [x.shape[0] for x in batch.predict([backend(X[:0]), backend(X[:3])])] == [0, 3]
    with pytest.raises(ValueError, match="no rows to score"):
        batch.score(backend(X[:0]), y[:0])


@pytest.mark.parametrize(
    ("model", "n_classes", "scoring"),
    [
        *((boosted(), 2, name) for name in ("accuracy", "roc_auc", "neg_log_loss", "f1")),
        (bagged(), 2, "roc_auc"),
        (bagged(), 3, "neg_log_loss"),
        *(
            (summed(), 0, name)
            for name in ("r2", "neg_mean_squared_error", "neg_mean_absolute_error")
        ),
    ],
)
def test_scores_are_scikit_learns(backend, monkeypatch, model, n_classes, scoring):
    X, y = smooth(n_classes=n_classes)
    weights = np.stack(
        [np.ones(120), uneven_weights(120), np.random.default_rng(0).random(120) * 1e200]
    )
    batch = fit_many(model, X[:50], y[:50], params={"n_estimators": [1, 4, 9]})
    expected = [
        get_scorer(scoring)(x, X, y, sample_weight=w) for x, w in zip(batch, weights, strict=True)
    ]
    if scoring not in ("f1", "neg_mean_absolute_error"):
        monkeypatch.delattr("arrayboost._batch.scoring.get_scorer")
    found = backend.read(batch.score(backend(X), y, weights, scoring=scoring))
    assert_allclose(found, expected, rtol=1e-12)
    assert_array_equal(found, batch.score(X, y, weights, scoring=scoring))


def test_an_auc_with_one_class_is_nan():
    X, y = smooth()
    scores = fit_many(boosted(), X, [y] * 3).score(X, y, [y, 1 - y, y + 1], scoring="roc_auc")
    assert np.isnan(scores).tolist() == [True, True, False]


@pytest.mark.parametrize("n_classes", [2, 4, 0])
@pytest.mark.parametrize("bags", [False, True])
def test_contributions_add_up_to_the_batchs_output(backend, n_classes, bags):
    X, y = smooth(40, n_classes=n_classes)
    model = (bagged(tree()) if bags else boosted()) if n_classes else summed()
    batch = fit_many(model, X, y, sample_weight=[np.ones(40), y != 1, y >= 1 + (n_classes > 2)])
    parts = batch.contributions(backend(X))
    total = backend.read(parts.base)[:, None] + backend.read(parts.values).sum(axis=2)
    assert_allclose(total, output_of(batch, X), atol=1e-10)
    assert [len(x) for x in batch.contributions([X[:2], X[:0], X]).values] == [2, 0, 40]


def test_what_is_amiss_is_named():
    X, y = smooth()
    for options, message in [
        ({"y": np.stack([y] * 3).T}, r"\(120, 3\).*transpose, y.T"),
        ({"features": [[0, 1]]}, r"booleans shaped \(models, 4\)"),
        ({"features": np.eye(5, 4, dtype=bool)}, "model 4 with no column"),
        ({"X_val": X}, "passed together"),
        ({"X_val": X, "y_val": y}, "n_iter_no_change"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit_many(boosted(), X, **{"y": y} | options)
