import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from tests.helpers import boosted, smooth, tree


@pytest.mark.parametrize("algorithm", ["discrete", "real", "gentle"])
def test_probabilities_are_not_squashed(backend, algorithm):
    x, y = np.repeat([0, 1], 100), np.repeat([0, 1, 0, 1], [99, 1, 1, 99])
    model = boosted(None, 12, algorithm=algorithm).fit(backend.column(x), y)
    probabilities = backend.read(model.predict_proba(backend.column([0, 1])))
    assert_allclose(probabilities, [[0.99, 0.01], [0.01, 0.99]], atol=1e-3)


@pytest.mark.parametrize("algorithm", ["discrete", "real", "gentle"])
@pytest.mark.parametrize("rate", [1e-9, 1, 40])
def test_the_largest_probability_agrees_with_predict(algorithm, rate):
    X, y = smooth(60, n_classes=4)
    model, new = (
        boosted(None, 40, algorithm=algorithm, learning_rate=rate).fit(X, y),
        smooth(2000, seed=1)[0],
    )
    assert_array_equal(model.predict_proba(new).argmax(axis=1), model.predict(new))


def test_saturated_probabilities_keep_their_order(backend):
    X, X_new, y, y_new = train_test_split(
        *load_breast_cancer(return_X_y=True), test_size=0.4, random_state=0
    )
    model = boosted(tree(), 200).fit(X, y)
    score, chance = (
        model.decision_function(X_new),
        backend.read(model.predict_proba(backend(X_new))),
    )
    assert (np.abs(score) > 40).mean() > 0.5
    assert roc_auc_score(y_new, chance[:, 1]) == roc_auc_score(y_new, score)
    assert_array_equal(chance, model.predict_proba(X_new))
    assert_allclose(chance[:, 1], 0.5 + 0.5 * np.tanh(score / 2), rtol=0, atol=1e-6)


@pytest.mark.parametrize("algorithm", ["discrete", "real"])
def test_no_probability_of_many_classes_is_0_or_1(algorithm):
    X, y = smooth(n_classes=3)
    chance = boosted(tree(4), 100, algorithm=algorithm).fit(X, y).predict_proba(X)
    assert 0 < chance.min() < 1e-7
    assert chance.max() < 1
