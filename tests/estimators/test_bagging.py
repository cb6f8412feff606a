import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import accuracy_score, r2_score
from sklearn.naive_bayes import GaussianNB

import arrayboost as ab
from arrayboost import (
    BaggingClassifier,
    BaggingRegressor,
    DecisionStump,
    DecisionTreeRegressor,
    ObliqueStump,
)
from tests.helpers import assert_same_splits, bagged, messy, smooth, tree, uneven_weights


@pytest.mark.parametrize("learner", [DecisionStump(), tree(None)], ids=["stump", "tree"])
@pytest.mark.parametrize("bootstrap", [True, False])
def test_each_learner_is_the_fit_to_its_own_bag(backend, learner, bootstrap):
    (X, y), weights = messy(), uneven_weights(120)
    model = bagged(learner, 5, bootstrap=bootstrap, max_samples=0.5, max_features=4)
    model.fit(backend(X), y, weights)
    for member, rows, features in zip(
        model.estimators_, model.estimators_samples_, model.estimators_features_, strict=True
    ):
        assert len(rows) == np.count_nonzero(weights) // 2
        assert weights[rows].all()
        assert (len(set(rows)) < len(rows)) == bootstrap
        assert len(set(features)) == 4
        visible = np.where(np.isin(np.arange(6), features), X, 0.0)
        alone = clone(learner).fit(visible[rows], y[rows], None if bootstrap else weights[rows])
        if isinstance(learner, DecisionStump):
            assert_same_splits(member, alone)
        # Deeper down features tie, and a bag takes them in an order of its own.
        assert member._tree().impurity[1:3] == pytest.approx(alone._tree().impurity[1:3])
        assert_array_equal(member.predict(X[rows]), alone.predict(visible[rows]))
        assert set(member._tree().feature) <= {-1, *features}


@pytest.mark.parametrize("learner", [DecisionStump(), tree()], ids=["stump", "tree"])
@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_votes_and_out_of_bag_votes(backend, learner, voting):
    X, y = messy(60, 3)
    model = bagged(learner, 25, voting=voting, oob_score=True).fit(backend(X), y)
    said = np.array(
        [
            m.predict_proba(X) if voting == "soft" else np.eye(3)[m.predict(X)]
            for m in model.estimators_
        ]
    )
    assert_allclose(backend.read(model.predict_proba(backend(X))), said.mean(axis=0), atol=1e-11)
    assert_array_equal(
        backend.read(model.predict(backend(X))), said.mean(axis=0).round(9).argmax(axis=1)
    )
    unseen = np.array([~np.isin(np.arange(60), rows) for rows in model.estimators_samples_])[
        ..., None
    ]
    expected = (said * unseen).sum(axis=0) / unseen.sum(axis=0)
    assert_allclose(model.oob_decision_function_, expected, atol=1e-11)
    assert model.oob_score_ == np.mean(expected.round(9).argmax(axis=1) == y)


def test_regressors_take_the_mean(backend):
    X, y = messy(n_classes=0)
    model = BaggingRegressor(DecisionTreeRegressor(max_depth=4), 5, random_state=0).fit(
        backend(X), y
    )
    expected = np.mean([member.predict(X) for member in model.estimators_], axis=0)
    assert_allclose(backend.read(model.predict(backend(X))), expected, rtol=1e-13)
    assert_allclose(
        model.feature_importances_,
        np.mean([m.feature_importances_ for m in model.estimators_], axis=0),
    )


def test_rows_are_drawn_in_proportion_to_their_weights():
    X, y = smooth(4)
    model = bagged(DecisionStump(), 500, max_samples=20).fit(X, y, [1, 0, 3, 6])
    assert_allclose(
        np.bincount(np.concatenate(model.estimators_samples_)) / 10_000,
        [0.1, 0, 0.3, 0.6],
        atol=0.015,
    )


@pytest.mark.parametrize(
    "learner", [DecisionStump(), DecisionStump(max_bins=4), tree()], ids=["stump", "binned", "tree"]
)
def test_nodes_keep_their_share_of_the_input_weights_out_of_bag_rows_too(backend, learner):
    (X, y), weights = messy(), uneven_weights(120)
    for member in bagged(learner, 6, max_samples=15).fit(backend(X), y, weights).estimators_:
        nodes = member._tree()
        x = X[:, nodes.feature[0]]
        right = np.where(np.isnan(x), not nodes.missing_go_to_left[0], x >= nodes.threshold[0])
        assert nodes.node_count == 1 or nodes.share[2] == pytest.approx(
            np.average(right, weights=weights)
        )


def test_an_oblique_forest_keeps_to_each_bags_features():
    X, y = smooth()
    model = bagged(tree(n_directions=3), 5, max_features=2).fit(X, y)
    for member, features in zip(model.estimators_, model.estimators_features_, strict=True):
        assert_array_equal(np.flatnonzero(member.tree_.direction.any(axis=0)), features)


def test_the_default_learner_is_a_full_tree():
    X, y = smooth()
    model = bagged(bootstrap=False).fit(X, y)
    assert model.score(X, y) == 1
    assert not hasattr(model, "oob_score_")


class Voter:
    """Has no probabilities."""

    def fit(self, X, y):
        self.label = y[0]

    def predict(self, X):
        return np.full(len(X), self.label)


@pytest.mark.parametrize(
    ("learner", "voting"),
    [
        (tree(4), "soft"),
        (GaussianNB(), "soft"),
        (DecisionStump(), "hard"),
        (ObliqueStump(), "hard"),
        (Voter(), "hard"),
    ],
)
def test_by_default_only_stumps_and_learners_with_no_probabilities_vote(backend, learner, voting):
    X, y = smooth()
    found, expected = (bagged(learner, 9, **x).fit(backend(X), y) for x in ({}, {"voting": voting}))
    assert_array_equal(found.predict_proba(X), expected.predict_proba(X))
    votes = found.predict_proba(X) * 9
    assert np.allclose(votes, votes.round()) == (voting == "hard")


@pytest.mark.parametrize("regression", [False, True])
def test_never_out_of_bag(backend, regression):
    x = np.arange(30)
    y, kind = (1000.0 + x, BaggingRegressor) if regression else (x >= 15, BaggingClassifier)
    with pytest.warns(UserWarning, match="never out of bag"):
        model = kind(n_estimators=3, oob_score=True, random_state=0).fit(backend.column(x), y)
    oob = model.oob_prediction_ if regression else model.oob_decision_function_[:, 1]
    always = np.all([np.isin(x, rows) for rows in model.estimators_samples_], axis=0)
    assert_array_equal(np.isnan(oob), always)
    expected = (
        r2_score(y[~always], oob[~always])
        if regression
        else accuracy_score(y[~always], oob[~always] > 0.5)
    )
    assert model.oob_score_ == pytest.approx(expected)
    assert model.oob_score_ > 0.9


@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_class_absent_from_a_bag(backend, voting):
    y = np.repeat([0, 1, 2], [1, 10, 10])
    model = bagged(None, 12, max_samples=5, voting=voting).fit(backend.column(y), y)
    probabilities = backend.read(model.predict_proba(backend.column([1, 2])))
    assert_array_equal(probabilities.argmax(axis=1), [1, 2])
    assert {member.predict_proba([[1.0]]).shape for member in model.estimators_} == {(1, 3)}


@pytest.mark.parametrize("scale", [1, 1e300])
@pytest.mark.parametrize("kind", [ab.BaggingRegressor, ab.RandomForestRegressor])
def test_the_spread_of_the_bags(backend, kind, scale):
    X, y = smooth(60, n_classes=0)
    model = kind(n_estimators=5, random_state=0).fit(X, y * scale)
    mean, spread = map(backend.read, model.predict(backend(X), return_std=True))
    assert_array_equal(mean, model.predict(X))
    assert_array_equal(spread, model.predict(X, return_std=True)[1])
    assert_allclose(
        spread / scale, np.std([x.predict(X) / scale for x in model], axis=0), atol=1e-11
    )


def test_the_spread_of_bags_has_the_same_bits_everywhere(backend):
    X, y = smooth(3000, n_classes=0)
    model = BaggingRegressor(random_state=0).fit(X[:200], y[:200])
    spread = backend.read(model.predict(backend(X), return_std=True)[1])
    assert_array_equal(spread, model.predict(X, return_std=True)[1])
    assert_allclose(spread, np.std([member.predict(X) for member in model], axis=0), rtol=1e-9)
