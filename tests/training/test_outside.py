import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR, LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from arrayboost import AdaBoostRegressor, BaggingRegressor, DecisionStump
from arrayboost._estimators import ensemble as our_ensemble
from tests.helpers import XOR, bagged, boosted, output_of, plain, smooth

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
    has_alpha = "alpha" in LogisticRegression().get_params()  # which replaces C from 1.10
    penalty = {"alpha": 1 / len(y)} if has_alpha else {"C": len(y)}
    learner, in_their_units = (LogisticRegression(tol=1e-12, **x) for x in ({}, penalty))
    ours = boosted(learner, 3).fit(X, y)
    theirs = ensemble.AdaBoostClassifier(in_their_units, n_estimators=3).fit(X, y)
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
        (boosted(KNeighborsClassifier(), resample=False), "resample=False.*takes sample_weight"),
        (boosted(KNeighborsClassifier(), algorithm="real"), "'real'.*takes sample_weight"),
        (boosted(algorithm="gentle", resample=True), "resample=True does not apply"),
        (boosted(resample="yes"), "resample must be"),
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


def test_weights_average_one(backend):
    X, y = plain(classifies=False)
    assert AdaBoostRegressor(SVR(), n_estimators=5).fit(backend(X), y).score(X, y) > 0.95
    pasted = BaggingRegressor(SVR(), 2, bootstrap=False).fit(backend(X), y, np.full(200, 1e-9))
    assert_allclose(pasted.predict(X), SVR().fit(X, y).predict(X))


@pytest.mark.parametrize(
    "learner", [KNeighborsClassifier(), make_pipeline(StandardScaler(), LogisticRegression())]
)
def test_a_learner_without_weights_is_boosted_by_resampling(backend, learner):
    X, y = plain()
    model = boosted(learner).fit(backend(X), y)
    assert model.score(X, y) > 0.95
    assert_array_equal(model.decision_function(X), boosted(learner).fit(X, y).decision_function(X))


class FromZero(LogisticRegression):
    """As strict as XGBoost is."""

    def fit(self, X, y, sample_weight=None):
        if np.unique(y).tolist() != list(range(len(set(y)))):
            raise ValueError("The labels must be 0 to K - 1.")
        return super().fit(X, y, sample_weight)


@pytest.mark.parametrize("voting", ["hard", "soft"])
@pytest.mark.parametrize("learner", [LogisticRegression(), FromZero()])
def test_a_bag_may_lack_a_class(backend, learner, voting):
    X, _ = plain()
    y = np.where(X[:, 0] >= np.sort(X[:, 0])[-3], "rare", "usual")
    model = bagged(learner, 50, voting=voting).fit(backend(X), y)
    assert {len(set(y[rows])) for rows in model.estimators_samples_} == {1, 2}
    assert {label for member in model for label in member.predict(X)} == {"rare", "usual"}
    assert (model.predict(X)[y == "usual"] == "usual").all()
    whole = [x.decision_function(X) for x in model if len(x.classes_) == 2]
    assert_allclose(backend.read(model.decision_function(backend(X))), np.mean(whole, axis=0))


@pytest.mark.parametrize("labels", [[0, 1, 2], [1, 2, 3], [-1, 10, 20], ["a", "b", "c"]])
@pytest.mark.parametrize("make", [boosted, lambda x: bagged(x, 12, voting="soft")])
def test_a_learner_that_takes_only_class_numbers(make, labels):
    X, y = plain()
    y = 2 * y
    y[0] = 1  # which some bags lack
    model = make(FromZero(class_weight={labels[2]: 3.0})).fit(X, np.array(labels)[y])
    expected = make(LogisticRegression(class_weight={2: 3.0})).fit(X, y)
    model = pickle.loads(pickle.dumps(model))
    assert_allclose(model.predict_proba(X), expected.predict_proba(X))
    for member, other in zip(model, expected, strict=True):
        assert_array_equal(member.predict(X), np.array(labels)[other.predict(X)])
        assert_array_equal(pickle.loads(pickle.dumps(member)).coef_, other.coef_)


def test_a_learners_own_error_is_the_one_that_is_raised():
    with pytest.raises(ValueError, match="'C' parameter"):
        bagged(LogisticRegression(C=-1)).fit(plain()[0], np.array(["a", "b"])[plain()[1]])


class OnlySparse(LogisticRegression):
    def fit(self, X, y, sample_weight=None):
        assert scipy.sparse.issparse(X)
        return super().fit(X, y, sample_weight)

    def decision_function(self, X):
        assert scipy.sparse.issparse(X)
        return super().decision_function(X)


@pytest.mark.parametrize("make", [boosted, lambda x: bagged(x, 30, max_features=3, oob_score=True)])
def test_a_sparse_matrix_stays_sparse_if_the_learner_takes_that(make):
    X, y = plain()
    sparse = scipy.sparse.coo_array(X)
    for learner, dense in (OnlySparse(), LogisticRegression()), (GaussianNB(), GaussianNB()):
        expected = make(dense).fit(X, y).predict(sparse)
        assert_array_equal(make(learner).fit(sparse, y).predict(sparse), expected)
