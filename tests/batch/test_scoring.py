import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import get_scorer

from arrayboost import fit_many
from tests.helpers import bagged, boosted, smooth, summed, uneven_weights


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
        monkeypatch.delattr("arrayboost._batch.scores.score_one")
    found = backend.read(batch.score(backend(X), y, weights, scoring=scoring))
    assert_allclose(found, expected, rtol=1e-12)
    assert_array_equal(found, batch.score(X, y, weights, scoring=scoring))


def test_an_auc_with_one_class_is_nan():
    X, y = smooth()
    scores = fit_many(boosted(), X, [y] * 3).score(X, y, [y, 1 - y, y + 1], scoring="roc_auc")
    assert np.isnan(scores).tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("scoring", "n_classes"),
    [
        *((name, 2) for name in ("f1", "precision", "recall", "balanced_accuracy")),
        *(
            (name, 4)
            for name in (
                "f1_macro",
                "precision_weighted",
                "recall_micro",
                "precision_macro",
                "balanced_accuracy",
            )
        ),
        *((name, 0) for name in ("neg_mean_absolute_error", "neg_root_mean_squared_error")),
    ],
)
@pytest.mark.filterwarnings("ignore:.*(ill-defined|classes not in y_true)")
def test_the_usual_scorers_take_the_whole_batch_at_once(backend, monkeypatch, scoring, n_classes):
    X, y = smooth(n_classes=n_classes)
    model = boosted(None, 2) if n_classes else summed()
    batch = fit_many(model, X, [y, np.minimum(y, 1), y[::-1]])
    weights = np.stack([uneven_weights(120, 1), uneven_weights(120, 2) * (y != 3), np.ones(120)])
    expected = [
        get_scorer(scoring)(x, X[own > 0], y[own > 0], sample_weight=own[own > 0])
        for x, own in zip(batch, weights, strict=True)
    ]
    monkeypatch.delattr("arrayboost._batch.scores.score_one")
    found = batch.score(backend(X), y, weights, scoring=scoring)
    assert_allclose(backend.read(found), expected, rtol=1e-12)
    listed = batch.score([X, X[:0], X[:50]], [y, y[:0], y[:50]], scoring=scoring)
    assert np.isnan(listed).tolist() == [False, True, False]
