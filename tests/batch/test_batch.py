import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from arrayboost import AdaBoostRegressor, fit_many
from tests.helpers import bagged, boosted, output_of, smooth, summed, tree


def test_indexing():
    X, y = smooth()
    batch = fit_many(
        boosted(),
        X,
        y,
        params={"n_estimators": [1, 2, 3, 4], "algorithm": ["real", "discrete"] * 2},
    )
    for index in (slice(None, None, -1), [3, 0, 0], np.array([True, False, False, True])):
        assert [model.n_estimators for model in batch[index]] == np.arange(1, 5)[index].tolist()
        assert_array_equal(batch[index].decision_function(X), batch.decision_function(X)[index])
    assert len(batch[-1].estimators_) == len(batch[np.int64(3)].estimators_) == 4
    assert_array_equal(pickle.loads(pickle.dumps(batch)).predict(X), batch.predict(X))
    assert not hasattr(fit_many(bagged(), X, y), "decision_function")
    for index in (4, slice(9, None)):
        with pytest.raises(IndexError):
            batch[index]


@pytest.mark.parametrize("model", [boosted(), AdaBoostRegressor()], ids=["classifier", "regressor"])
def test_staged_score_repeats_a_finished_models_last(backend, model):
    X, y = smooth(n_classes=2 * hasattr(model, "algorithm"))
    batch = fit_many(model, X, y, params={"n_estimators": [4, 2]})
    stages = np.array([backend.read(scores) for scores in batch.staged_score(backend(X), y)])
    expected = list(batch[0].staged_score(X, y))
    assert_array_equal(stages.T, [expected, np.take(expected, [0, 1, 1, 1])])


X, y = smooth(10)


Y = np.stack([y, y, y]).astype(float)


def test_predicting_for_the_wrong_number_of_models():
    batch = fit_many(boosted(), X, Y)
    with pytest.raises(ValueError, match="the batch has 3, X has 2"):
        batch.predict(np.stack([X, X]))
    with pytest.raises(ValueError, match="the batch has 3, y has 2"):
        batch.score(X, Y[:2])


def test_an_empty_table_gets_no_predictions(backend):
    X, y = smooth()
    batch = fit_many(boosted(), X, [y, 1 - y])
    assert backend.read(batch.predict_proba(backend(X[:0]))).shape == (2, 0, 2)
    assert [x.shape[0] for x in batch.predict([backend(X[:0]), backend(X[:3])])] == [0, 3]
    with pytest.raises(ValueError, match="no rows to score"):
        batch.score(backend(X[:0]), y[:0])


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
