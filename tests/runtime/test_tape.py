"""Rounds that are replayed on NumPy, and rounds that are drawn for ahead."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

from arrayboost import DecisionStump, ObliqueStump, fit_many
from arrayboost._core.boosting_round import Round
from arrayboost._runtime.backends import HOST
from arrayboost._runtime.tape import capture_numpy
from arrayboost._training.planning import plan
from tests.helpers import assert_identical, boosted, messy, smooth, tree, uneven_weights
from tests.runtime.test_graphs import BOOSTERS


@pytest.fixture
def calls(monkeypatch):
    """A list that grows whenever a round's Python runs."""
    found, call = [], Round.__call__
    monkeypatch.setattr(Round, "__call__", lambda *args: found.append(1) or call(*args))
    return found


@pytest.mark.parametrize("name", BOOSTERS)
def test_a_tape_gives_the_same_models(monkeypatch, name):
    model, n_classes = BOOSTERS[name]
    X, y = messy(n_classes=n_classes)
    weights = [np.ones(len(y)), uneven_weights(len(y))]
    expected = fit_many(model, X, y, sample_weight=weights)
    monkeypatch.setattr(plan, "_FEWEST_ON_A_TAPE", 2)  # a tape that failed would warn
    for ours, theirs in zip(fit_many(model, X, y, sample_weight=weights), expected, strict=True):
        assert_identical(ours, theirs)


@pytest.mark.parametrize("learner", [None, ObliqueStump(), tree(2, max_features=1)], ids=repr)
def test_only_a_long_fit_of_a_small_table_is_replayed(calls, learner):
    def count(n_rows, n_rounds, **options):
        calls.clear()
        boosted(learner, n_rounds, **options).fit(*smooth(n_rows))
        return len(calls)

    assert count(300, 80) == 2  # the first round, and the recording
    assert count(300, 20) == 20
    assert count(300, 80, n_iter_no_change=80) == 32 + 2


def test_a_large_round_is_not_replayed(calls):
    boosted(None, 40).fit(*smooth(30_000))
    assert len(calls) == 40


@pytest.mark.parametrize(
    "learner",
    [
        DecisionStump(max_features=2),
        ObliqueStump(n_directions=3),
        tree(3, max_features=1),
        tree(8, max_features=2),
    ],
    ids=repr,
)
@pytest.mark.parametrize("options", [{}, {"resample": True}, {"algorithm": "logit"}], ids=str)
def test_it_does_not_matter_how_many_rounds_are_drawn_for(backend, monkeypatch, learner, options):
    model, (X, y) = boosted(learner, 7, **options), smooth(n_classes=3)
    X, y = np.vstack([X, X[:20]]), np.r_[y, (y[:20] + 1) % 3]  # so that no learner is perfect
    expected = clone(model).fit(X, y)
    monkeypatch.setattr(plan, "_MOST_AHEAD", 3)
    model.set_params(n_estimators=2, warm_start=True).fit(backend(X), y)
    assert_identical(model.set_params(n_estimators=7).fit(backend(X), y), expected)


def replayed(step, x):
    """Three replays of `x = step(x)`."""

    def work(watched):
        own = watched(x)
        own[...] = step(own)

    with capture_numpy(work) as replay:
        for _ in range(3):
            replay()
    return x


def test_a_replay_never_adds_to_a_constant_twice():
    def step(x):
        total = np.ones(2)
        total += x
        return HOST.xp.take(total, np.array([1, 0]), axis=0)

    assert_array_equal(replayed(step, np.array([0.0, 10.0])), [13, 3])


@pytest.mark.parametrize("read", [bool, int, float, np.asarray, lambda x: np.arange(3)[x]])
def test_a_step_that_reads_a_value_is_refused(read):
    with pytest.raises((TypeError, IndexError)):
        replayed(lambda x: x + read(x[0]), np.array([1, 2]))
