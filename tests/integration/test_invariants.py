"""What must hold of any model, tried on estimators and awkward tables that a seed draws.

Set ARRAYBOOST_SEEDS, such as to 5000, to draw more of them.
"""

import os
import pickle
from typing import Any, NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import xlogy
from sklearn.base import clone, is_classifier

import arrayboost as ab
from tests.helpers import assert_identical, output_of, reopened

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # of tables that teach nothing


class Draws:
    def __init__(self, seed):
        self.generator = np.random.default_rng(seed)

    def one_of(self, *choices):
        return choices[self.generator.integers(len(choices))]

    def sometimes(self, **options):
        """A third of the options, each with one of its values."""
        return {name: self.one_of(*x) for name, x in options.items() if self.one_of(1, 0, 0)}

    def column(self, n_rows):
        normal, chance = self.generator.normal(size=n_rows), self.generator.random(n_rows)
        values = self.one_of(
            normal,
            normal,
            np.round(normal),
            np.round(normal, 2),
            np.full(n_rows, self.one_of(0.0, 7.0)),
            np.where(np.arange(n_rows) == 0, 1.0, 3.0),  # nearly constant
            (chance < 0.05) * 1.0,  # a rare flag
            np.where(chance < 0.9, 0.0, abs(normal)),
        )
        has_gap = self.generator.random(n_rows) < self.one_of(0, 0, 0, 0.1, 0.9, 1)
        return np.where(has_gap, np.nan, values)

    def target(self, X, n_classes):
        noise = self.one_of(0, 0.3, 3) * self.generator.normal(size=len(X))
        signal = np.nan_to_num(X) @ self.generator.normal(size=X.shape[1]) + noise
        if not n_classes:
            return self.one_of(signal, 100 + signal, np.round(np.exp(np.clip(signal, -5, 5))))
        shares = self.generator.dirichlet(np.full(n_classes, self.one_of(0.3, 5)))
        labels = np.digitize(signal, np.quantile(signal, np.cumsum(shares)[:-1].clip(0, 1)))
        labels[:n_classes] = np.arange(n_classes)[: len(labels)]
        return labels

    def weights(self, n_rows):
        counts = self.generator.integers(0, 4, n_rows).astype(float)
        weights = self.one_of(np.ones(n_rows), counts, self.generator.lognormal(0, 2, n_rows))
        weights[:2] = 1.0
        return weights

    def limits(self):
        return self.sometimes(max_features=(1, 2, "sqrt"), min_samples_leaf=(2, 5, 0.2))

    def tree(self, classifies):
        kind = ab.DecisionTreeClassifier if classifies else ab.DecisionTreeRegressor
        options = self.sometimes(max_bins=(2, 8), max_leaf_nodes=(2, 5))
        if classifies:
            options |= self.sometimes(criterion=("entropy", "error"))
        return kind(max_depth=self.one_of(1, 2, 3, 8), **self.limits(), **options)

    def learner(self, classifies):
        stump = ab.DecisionStump(**self.limits(), **self.sometimes(max_bins=(2, 8)))
        tree = self.tree(classifies)
        return self.one_of(tree, tree, stump, stump, ab.ObliqueStump()) if classifies else tree

    def booster(self, classifies):
        kind = ab.AdaBoostClassifier if classifies else ab.AdaBoostRegressor
        rules = ("discrete", "real", "gentle", "logit", "logit") if classifies else REGRESSORS
        rule, learner = self.one_of(*rules), self.learner(classifies)
        if rule in ("real", "gentle", "logit") and hasattr(learner, "criterion"):
            learner.set_params(criterion=type(learner)().criterion)
        return kind(learner, algorithm=rule, learning_rate=self.one_of(0.1, "auto", 1.0, 1.0))

    def bagger(self, classifies):
        kind = ab.BaggingClassifier if classifies else ab.BaggingRegressor
        options = self.sometimes(
            max_features=(1, 0.5),
            max_samples=(1, 0.5),
            bootstrap=(False,),
            bootstrap_features=(True,),
        )
        return kind(self.learner(classifies), **options)

    def forest(self, classifies):
        kind = ab.RandomForestClassifier if classifies else ab.RandomForestRegressor
        return kind(**self.limits(), **self.sometimes(max_depth=(1, 3)))


REGRESSORS = ("drucker", "least_squares", "poisson")


class Case(NamedTuple):
    estimator: Any
    X: np.ndarray
    targets: np.ndarray  # [2, row], of which `model` has the first
    weights: np.ndarray
    model: Any
    rows: np.ndarray  # the training rows and some new ones

    def fit(self, y, **options):
        return clone(self.estimator).set_params(**options).fit(self.X, y, self.weights)


@pytest.fixture(scope="module", params=range(int(os.environ.get("ARRAYBOOST_SEEDS", 60))))
def case(request):
    draws = Draws(request.param)
    n_rows, n_classes = draws.one_of(2, 3, 6, 25, 80, 300), draws.one_of(0, 0, 2, 2, 3, 6)
    X = np.column_stack([draws.column(n_rows + 20) for _ in range(draws.one_of(2, 3, 7))])
    targets = np.stack([draws.target(X[:n_rows], n_classes) for _ in range(2)])
    estimator = draws.one_of(draws.booster, draws.booster, draws.bagger, draws.forest)(n_classes)
    estimator.set_params(n_estimators=draws.one_of(1, 3, 8), random_state=request.param)
    if getattr(estimator, "algorithm", None) == "poisson":
        targets = abs(targets)
    case = Case(estimator, X[:n_rows], targets, draws.weights(n_rows), None, X)
    return case._replace(model=case.fit(targets[0]))


def test_no_leaf_is_empty(case):
    trees = case.model._fitted.models.learners
    assert (trees.n_samples > 0).all()
    assert (trees.weight > 0).all()


def test_a_bag_predicts_within_its_targets(case):
    seen, predicted = case.targets[0][case.weights > 0], case.model.predict(case.rows)
    if is_classifier(case.model):
        assert np.isin(predicted, seen).all()
    elif getattr(case.model, "algorithm", "drucker") == "drucker":  # whose median is a leaf's mean
        slack = 1e-12 * abs(seen).max()
        assert seen.min() - slack <= predicted.min() <= predicted.max() <= seen.max() + slack


def test_gradient_boosting_ends_no_worse_than_its_constant(case):
    model, live = case.model, case.weights > 0
    X, y, weights = case.X[live], case.targets[0][live], case.weights[live]
    algorithm = getattr(model, "algorithm", None)
    if algorithm == "logit":
        own = np.searchsorted(model.classes_, y)
        losses = -model.predict_log_proba(X)[np.arange(len(y)), own]
        constant = -np.log(np.bincount(own, weights) / weights.sum())[own]
    elif algorithm == "least_squares":
        losses = (y - model.predict(X)) ** 2
        constant = (y - np.average(y, weights=weights)) ** 2
    elif algorithm == "poisson":
        means = model.predict(X), np.average(y, weights=weights)
        losses, constant = (2 * (xlogy(y, y / mean) - y + mean) for mean in means)
    else:
        return
    assert weights @ losses <= weights @ constant * (1 + 1e-9) + 1e-9


def test_the_file_and_the_pickle_predict_the_same(case):
    for other in reopened(case.model), pickle.loads(pickle.dumps(case.model)):
        assert_array_equal(output_of(other, case.rows), output_of(case.model, case.rows))


def test_the_module_predicts_the_same(case, torch):
    method = "predict_proba" if is_classifier(case.model) else "predict"
    found = case.model.to_torch(method)(torch.tensor(case.rows))
    assert_array_equal(found, getattr(case.model, method)(case.rows))


def test_the_onnx_graph_predicts_the_same(case):
    runtime = pytest.importorskip("onnxruntime")
    model, learners = case.model, case.model._fitted.models.learners
    if learners.is_oblique or len(learners) == 0:
        with pytest.raises(ValueError, match="to_onnx needs"):
            model.to_onnx()
        return
    session = runtime.InferenceSession(model.to_onnx(dtype="float64").SerializeToString())
    found = session.run(None, {"X": case.rows})[-1]
    expected = model.predict_proba(case.rows) if is_classifier(model) else model.predict(case.rows)
    assert_allclose(found, expected, rtol=1e-9, atol=1e-9)


def test_a_truncated_model_is_the_fit_of_as_many_rounds(case):
    n_rounds = (case.estimator.n_estimators + 1) // 2
    truncated, shorter = (
        case.model.truncated(n_rounds),
        case.fit(case.targets[0], n_estimators=n_rounds),
    )
    assert_identical(truncated, shorter)
    assert_array_equal(output_of(truncated, case.rows), output_of(shorter, case.rows))


def test_a_batch_is_its_separate_fits(case):
    batch = ab.fit_many(case.estimator, case.X, case.targets, sample_weight=case.weights)
    assert_identical(batch[0], case.model)
    assert_identical(batch[1], case.fit(case.targets[1]))

    n_rows = [len(case.X), max(len(case.X) // 2, 2)]
    X, y, weights = ([x[:n] for n in n_rows] for x in (case.X, case.targets[0], case.weights))
    batch = ab.fit_many(case.estimator, X, y, sample_weight=weights)
    assert_identical(batch[0], case.model)
    assert_identical(batch[1], clone(case.estimator).fit(X[1], y[1], weights[1]))
