import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from arrayboost import AdaBoostRegressor, BaggingRegressor, DecisionStump
from arrayboost._estimators import ensemble as our_ensemble

from .helpers import XOR, bagged, boosted, output_of, smooth

pytestmark = pytest.mark.filterwarnings("ignore:scikit-learn's DecisionTree")


class NearestMean:
    def fit(self, X, y, sample_weight):
        self.labels = np.unique(y)
        self.means = [
            np.average(X[y == k], axis=0, weights=sample_weight[y == k]) for k in self.labels
        ]

    def predict(self, X):
        return self.labels[np.linalg.norm(X[:, None] - self.means, axis=2).argmin(axis=1)]


@pytest.mark.parametrize(
    "model",
    [
        boosted(),
        boosted(algorithm="real"),
        boosted(algorithm="gentle"),
        bagged(None, 30, voting="soft", oob_score=True),
    ],
    ids=["discrete", "real", "gentle", "bagging"],
)
def test_scikit_learns_tree_runs_through_the_same_update_and_sampler(backend, model):
    X, y = smooth(200, n_classes=3)
    ours = clone(model).set_params(estimator=DecisionStump(criterion="gini")).fit(X, y)
    theirs = (
        clone(model).set_params(estimator=DecisionTreeClassifier(max_depth=1)).fit(backend(X), y)
    )
    # Real AdaBoost smooths by a leaf's weight, which an outsider does not reveal.
    tolerance = 0.2 if getattr(model, "algorithm", "") == "real" else 1e-8
    assert_allclose(
        backend.read(theirs.predict_proba(backend(X))), ours.predict_proba(X), atol=tolerance
    )
    assert_allclose(theirs.feature_importances_, ours.feature_importances_, atol=tolerance)
    assert getattr(theirs, "oob_score_", None) == getattr(ours, "oob_score_", None)


def test_logistic_regression_boosts_as_in_scikit_learn():
    X, y = smooth()
    learner = LogisticRegression(C=100)
    ours, theirs = (
        boosted(learner, 3).fit(X, y),
        ensemble.AdaBoostClassifier(learner, n_estimators=3).fit(X, y),
    )
    assert_allclose(ours.estimator_weights_, theirs.estimator_weights_)
    assert not hasattr(ours, "feature_importances_")
    assert not hasattr(learner, "coef_")


@pytest.mark.parametrize("make", [boosted, bagged])
def test_a_users_own_class(backend, make):
    X, y = smooth()
    y = np.array(["low", "high"])[y]
    model = make(NearestMean()).fit(backend(X), y)
    assert model.score(backend(X), y) > 0.7
    assert set(model.estimators_[0].predict(X)) == {"low", "high"}


def test_a_learner_without_weights_gets_repeated_rows():
    X, y = smooth()
    model = bagged(KNeighborsClassifier(3), max_features=2).fit(X, y)
    for member, rows, features in zip(
        model.estimators_, model.estimators_samples_, model.estimators_features_, strict=True
    ):
        expected = KNeighborsClassifier(3).fit(X[np.ix_(rows, features)], y[rows])
        assert_array_equal(
            member.predict_proba(X[:, features]), expected.predict_proba(X[:, features])
        )


def test_regression(backend):
    X, y = smooth(n_classes=0)
    bags = BaggingRegressor(LinearRegression(), 30, oob_score=True, random_state=0).fit(
        backend(X), y
    )
    assert_allclose(
        backend.read(bags.predict(backend(X))),
        np.mean([m.predict(X) for m in bags.estimators_], axis=0),
    )
    assert 0 < bags.oob_score_ < bags.score(X, y)
    theirs = AdaBoostRegressor(DecisionTreeRegressor(max_depth=3), n_estimators=4).fit(
        backend(X), y
    )
    assert_allclose(theirs.predict(X), AdaBoostRegressor(n_estimators=4).fit(X, y).predict(X))


@pytest.mark.parametrize("make", [boosted, bagged])
def test_the_seed_reaches_the_learner_and_survives_a_warm_start(make):
    X, y = smooth()
    learner = DecisionTreeClassifier(max_depth=2, splitter="random")
    warm = make(learner, 3, warm_start=True).fit(X, y).set_params(n_estimators=6).fit(X, y)
    assert_array_equal(output_of(warm, X), output_of(make(learner, 6).fit(X, y), X))
    assert len({member.random_state for member in warm.estimators_}) == 6


def test_an_outsider_at_chance_leaves_a_model_that_predicts():
    with pytest.warns(UserWarning, match="better than chance"):
        model = boosted(LogisticRegression()).fit(*XOR)
    assert_array_equal(model.predict_proba(XOR[0]), 0.5)


def test_the_fast_path_is_pointed_out_once(monkeypatch):
    monkeypatch.setattr(our_ensemble, "_POINTED", set())
    with pytest.warns(
        UserWarning, match="arrayboost.DecisionTreeClassifier is the fast path"
    ) as said:
        [boosted(DecisionTreeClassifier(max_depth=1)).fit(*smooth()) for _ in range(2)]
    assert [warning.filename for warning in said] == [__file__]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (boosted(KNeighborsClassifier()), "takes sample_weight"),
        (boosted(LinearSVC(), algorithm="real"), "predict_proba"),
        (bagged(LinearSVC(), voting="soft"), "predict_proba"),
        (bagged(KNeighborsClassifier(), bootstrap=False), "takes no sample_weight"),
        (boosted(LinearRegression()), "must be a classifier"),
        (boosted(LogisticRegression), "must be an object with fit"),
    ],
)
def test_a_learner_that_cannot_do_the_job_is_refused(model, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit(*smooth(), np.arange(120))
