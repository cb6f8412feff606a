import pickle

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import d2_tweedie_score, mean_poisson_deviance
from sklearn.neighbors import KNeighborsRegressor

import arrayboost as ab
from tests.cluster.helpers import InProcess, parted
from tests.core.rules.helpers import LEARNERS, newton_tree
from tests.helpers import assert_identical, messy, reopened, smooth, summed, uneven_weights


def poisson(learner=None, n_estimators=6, **options):
    return summed(learner, n_estimators, algorithm="poisson", **options)


def claims(n_rows=400, seed=0):
    """X, each row's count over its exposure, and the exposure."""
    X, generator = smooth(n_rows, seed=seed)[0], np.random.default_rng(seed + 1)
    exposure = generator.uniform(0.1, 2, n_rows)
    return X, generator.poisson(exposure * np.exp(X[:, 0] - (X[:, 1] > 0))) / exposure, exposure


@pytest.mark.parametrize("learner", LEARNERS)
def test_it_matches_a_plain_float64_version(backend, learner):
    depth, least, signs = LEARNERS[learner]
    (X, signal), weights = messy(80, 0), uneven_weights(80)
    y, live = np.floor(np.exp(signal / 2)), weights > 0
    tree = ab.DecisionTreeRegressor(max_depth=depth, min_samples_leaf=least, monotonic_cst=signs)
    model = poisson(tree).fit(backend(X), y, weights)

    X, y, weights = X[live], y[live], weights[live]
    mean = np.average(y, weights=weights)
    expected, smoothing = np.full(len(y), mean), np.exp(np.log(weights).mean()) * mean
    first = mean_poisson_deviance(y, expected, sample_weight=weights)
    for error, found in zip(model.estimator_errors_, model.staged_predict(X), strict=True):
        gradient, hessian = weights * (y - expected), weights * expected
        step = newton_tree(X, gradient, hessian, smoothing, depth, least, signs)
        expected = expected * np.exp(np.clip(0.5 * step, -1, 1))
        assert_allclose(found, expected, rtol=1e-8)
        assert_allclose(error, mean_poisson_deviance(y, expected, sample_weight=weights) / first)


@pytest.mark.parametrize("rate", [0.1, 1.0])
def test_the_predicted_total_is_the_true_one(rate):
    X, y, exposure = claims(3000)
    predicted = poisson(None, 100, learning_rate=rate).fit(X, y, exposure).predict(X)
    assert predicted.min() > 0
    assert predicted @ exposure == pytest.approx(y @ exposure, rel=0.01)


@pytest.mark.parametrize("unit", [2.0**-600, 1e-3, 1e280])
def test_the_unit_of_the_target_changes_no_step(unit):
    X, y, exposure = claims()
    found = poisson().fit(X, y * unit, exposure).predict(X)
    assert_allclose(found / unit, poisson().fit(X, y, exposure).predict(X), rtol=1e-9)


@pytest.mark.parametrize("rate", [1e-9, 0.001, 3.0, 1e6])
def test_any_rate_gives_a_model_that_can_be_saved(rate):
    X, y, exposure = claims(60)
    model = poisson(ab.DecisionTreeRegressor(max_depth=3), 40, learning_rate=rate)
    assert np.isfinite(reopened(model.fit(X, y, exposure)).predict(X)).all()


def test_targets_that_are_no_counts_are_refused():
    X, y, message = np.arange(3.0)[:, None], [1, -1, 2], "targets from 0 to .* from -1 to 2"
    with pytest.raises(ValueError, match=message):
        poisson().fit(X, y)
    with pytest.raises(ValueError, match="y of model 1 runs"):
        ab.fit_many(poisson(), X, [[1, 2, 3], y])
    assert poisson().fit(np.r_[X, X], [*y, 1, 2, 3], [0, 0, 0, 1, 1, 1]).predict(X).min() > 0


def test_negative_validation_targets_and_outside_learners_are_refused():
    X, y, _ = claims()
    with pytest.raises(ValueError, match="y_val runs from -1"):
        poisson(n_iter_no_change=2).fit(X, y, X_val=X, y_val=y - 1)
    with pytest.raises(ValueError, match="own learners"):
        poisson(KNeighborsRegressor()).fit(X, y)


@pytest.mark.parametrize("scoring", [None, "loss"])
def test_early_stopping_goes_by_the_deviance(backend, scoring):
    (X, y, exposure), (X_val, y_val, exposure_val) = claims(), claims(seed=2)
    model = poisson(None, 200, n_iter_no_change=3, scoring=scoring)
    model.fit(backend(X), y, exposure, X_val=X_val, y_val=y_val, sample_weight_val=exposure_val)
    scored = {"y_true": y_val, "y_pred": model.predict(X_val), "sample_weight": exposure_val}
    best = -mean_poisson_deviance(**scored) if scoring else d2_tweedie_score(**scored, power=1)
    assert model.stop_reason_ == "validation"
    assert model.validation_score_.max() == pytest.approx(best)


def test_validation_rows_with_no_counts_still_rank_the_rounds():
    X, y, _ = claims()
    quiet = X[X[:, 0] < -1]
    model = poisson(n_iter_no_change=3).fit(X, y, X_val=quiet, y_val=np.zeros(len(quiet)))
    assert model.validation_score_.max() == pytest.approx(1 - 2 * model.predict(quiet).mean())


def test_a_batch_and_a_warm_start_give_the_separate_fit(backend):
    X, y, exposure = claims()
    model = poisson(ab.DecisionTreeRegressor(max_depth=2, max_bins=8))
    expected = clone(model).fit(X, y, exposure)
    assert_identical(
        ab.fit_many(model, backend(X), [y + 1, y], sample_weight=exposure)[1], expected
    )
    model.set_params(n_estimators=2, warm_start=True).fit(X, y, exposure)
    assert_identical(model.set_params(n_estimators=6).fit(backend(X), y, exposure), expected)


def test_a_warm_start_follows_counts_of_another_size():
    X, y, exposure = claims()
    model = poisson(None, 20, warm_start=True, learning_rate=1.0).fit(X, y * 1e6, exposure)
    predicted = model.set_params(n_estimators=60).fit(X, y, exposure).predict(X)
    assert predicted @ exposure == pytest.approx(y @ exposure, rel=0.05)


def test_every_export_predicts_the_same(torch):
    X, y, exposure = claims()
    model = poisson(ab.DecisionTreeRegressor(max_depth=2)).fit(X, y, exposure)
    expected = model.predict(X)
    assert_array_equal(reopened(model).predict(X), expected)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), expected)
    assert_array_equal(model.to_torch()(torch.tensor(X)), expected)
    session = onnxruntime.InferenceSession(model.to_onnx("float64").SerializeToString())
    assert_allclose(session.run(None, {"X": X})[0], expected, rtol=1e-9)


def test_explanations_are_on_the_log_scale(backend):
    X, y, exposure = claims()
    model = poisson(None, 20).fit(X, y, exposure)
    parts, logs = model.contributions(backend(X)), np.log(model.predict(X))
    assert_allclose(backend.read(parts.base) + backend.read(parts.values).sum(axis=1), logs)
    assert_allclose(model.scorecard().total(X), logs)
    steps = sum(0.5 * reopened(tree).predict(X) for tree in model.estimators_)
    assert_allclose(steps + np.log(np.average(y, weights=exposure)), logs)
    assert model.feature_importances_.argsort()[-2:].tolist() == [1, 0]
    assert model.row_weights(X, y, exposure).argmax() == (exposure * abs(y - np.exp(logs))).argmax()


@pytest.mark.parametrize("learner", [None, ab.DecisionTreeRegressor(max_depth=3, max_bins=8)])
@pytest.mark.parametrize("patience", [None, 3])
def test_a_model_of_nothing_but_zeros_predicts_0(backend, learner, patience):
    X, y, exposure = claims()
    model = poisson(learner).set_params(n_iter_no_change=patience)
    batch = ab.fit_many(model, backend(X), [0 * y, y], sample_weight=exposure)
    assert_array_equal(backend.read(batch.predict(backend(X)))[0], 0)
    assert_identical(batch[1], clone(model).fit(X, y, exposure))
    assert_identical(batch[0], model.fit(backend(X), 0 * y, exposure))
    assert_array_equal(model.feature_importances_, 0)


def test_a_model_of_nothing_but_zeros_predicts_0_in_every_export(torch):
    X, y, _ = claims()
    model = poisson(ab.DecisionTreeRegressor(max_depth=1, max_bins=8)).fit(X, 0 * y)
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    over_dask = ab.dask.fit(model, parted(X, 100), parted(0 * y, 100), client=InProcess())
    parts = model.contributions(X)
    for found in (
        reopened(model).predict(X),
        over_dask.predict(X),
        session.run(None, {"X": X.astype(np.float32)})[0],
        model.to_torch()(torch.tensor(X).float()),
        np.exp(parts.base + parts.values.sum(axis=1)),
        np.exp(model.scorecard().total(X)),
    ):
        assert_array_equal(found, 0)


def test_a_warm_start_goes_on_from_zeros_but_not_to_them():
    X, y, _ = claims()
    model = poisson().set_params(warm_start=True, n_estimators=3).fit(X, 0 * y)
    model.set_params(n_estimators=6).fit(X, 0 * y)
    model.set_params(n_estimators=9).fit(X, y)
    assert_allclose(model.predict(X), poisson(None, 3).fit(X, y).predict(X))
    with pytest.raises(ValueError, match="needs a row whose y is above 0"):
        model.set_params(n_estimators=12).fit(X, 0 * y)


def test_the_hold_out_leaves_an_event_to_train_on():
    X, y = smooth(40)[0], np.arange(40) == 7
    model = poisson(n_iter_no_change=2, validation_fraction=0.8)
    for found in ab.fit_many(model, X, y, params={"random_state": range(12)}):
        is_trained_on = found.row_weights(X, y) > 0
        assert (is_trained_on[7], is_trained_on.sum()) == (True, 8)
        assert found.predict(X).min() > 0
