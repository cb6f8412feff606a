import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from tests.core.rules.helpers import LEARNERS, live_data, newton_tree
from tests.helpers import boosted, tree


@pytest.mark.parametrize(
    ("name", "n_classes"), [*((name, 2) for name in LEARNERS), ("stumps", 3), ("trees", 3)]
)
def test_logit_is_the_plain_loop(backend, name, n_classes):
    (depth, least, signs), (X, y, weights, live) = LEARNERS[name], live_data(n_classes)
    learner = tree(depth, criterion="error", min_samples_leaf=least, monotonic_cst=signs)
    model = boosted(learner, 4, algorithm="logit", learning_rate=0.6).fit(backend(X), y, weights)

    X, w, truth = X[live], weights[live], np.eye(n_classes)[y[live]]
    margin = np.tile(np.log(w @ truth / w.sum()), (len(X), 1))
    if n_classes == 2:
        margin, truth = margin[:, 1:] - margin[:, :1], truth[:, 1:]
    for _ in range(4):
        chance = expit(margin) if n_classes == 2 else softmax(margin, axis=1)
        for k, p in enumerate(chance.T):
            g, h = w * (truth[:, k] - p), w * p * (1 - p)
            typical = min(np.exp(np.log(w[truth[:, k] == own]).mean()) for own in (0, 1))
            step = newton_tree(X, g, h, typical, depth, least, signs)
            margin[:, k] += np.clip(0.6 * step, -1, 1)
    assert_allclose(backend.read(model.decision_function(backend(X))), margin.squeeze(), atol=1e-9)
    chance = expit(margin) if n_classes == 2 else softmax(margin, axis=1)
    assert_allclose(model.predict_proba(X)[:, -chance.shape[1] :], chance, atol=1e-9)
    hardness = w[:, None] * np.abs(truth - chance)
    assert_allclose(model.row_weights(X, y[live], w), (hardness / hardness.sum(axis=0)).squeeze())


@pytest.mark.parametrize(
    ("share", "class_weight", "heavy"),
    [(0.02, {0: 1, 1: 1e5}, 1), (0.9, {0: 1, 1: 1e5}, 1), (0.5, None, 1e8)],
)
def test_heavy_rows_do_not_set_the_smoothing(backend, share, class_weight, heavy):
    y = (np.arange(1000) < share * 1000).astype(int)
    model = boosted(None, 50, algorithm="logit", learning_rate=0.3, class_weight=class_weight)
    weights = np.where(np.arange(1000) < 5, heavy, 1)
    assert model.fit(backend.column(y), y, weights).score(backend.column(y), y) == 1


def training_losses(model, X, y):
    return np.array([log_loss(y, stage) for stage in model.staged_predict_proba(X)])


def test_the_default_rate_converges_on_digits():
    X, X_test, y, y_test = train_test_split(
        *load_digits(return_X_y=True), test_size=0.3, random_state=0
    )
    model = boosted(None, 50, algorithm="logit").fit(X, y)
    assert (np.diff(training_losses(model, X, y)) < 0).all()
    assert log_loss(y_test, model.predict_proba(X_test)) < 0.25


@pytest.mark.parametrize("rate", [0.5, 1.0, 3.0])
def test_a_rare_flag_moves_a_score_by_at_most_one_in_a_round(backend, rate):
    generator = np.random.default_rng(0)
    flag = generator.random(3000) < 0.01
    y = generator.random(3000) < np.where(flag, 0.5, 0.005)
    X = np.column_stack([flag, generator.normal(size=3000)])
    model = boosted(None, 8, algorithm="logit", learning_rate=rate).fit(backend(X), y)
    moves = np.diff(list(model.staged_decision_function(X)), axis=0)
    assert np.abs(moves).max() == pytest.approx(1)
    assert rate > 1 or (np.diff(training_losses(model, X, y)) < 0).all()


def test_two_common_classes_beside_a_rare_one_do_not_swing(backend):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(2000, 2))
    y = np.where(np.arange(2000) < 5, 2, X.sum(axis=1) + 2 * generator.normal(size=2000) > 0)
    model = boosted(None, 20, algorithm="logit").fit(backend(X), y)
    assert (np.diff(training_losses(model, X, y)) < 0).all()
