import pickle

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import r2_score, roc_auc_score

import arrayboost as ab
from arrayboost import BaggingRegressor, fit_many
from tests.helpers import assert_identical, bagged, boosted, summed, tree


class TestManyLevels:
    @staticmethod
    def data(n_rows, n_levels):
        generator = np.random.default_rng(0)
        level = generator.integers(0, n_levels, n_rows)
        return pd.DataFrame(
            {"id": [f"u{k}" for k in level], "noise": generator.random(n_rows)}
        ), level

    @pytest.mark.parametrize("n_rows", [10_000, 30_000])
    def test_they_take_one_feature_and_do_not_leak_the_target(self, n_rows):
        X, _ = self.data(n_rows, 10_000)
        y = np.random.default_rng(1).integers(0, 2, n_rows)
        model = boosted(None, 20).fit(X, y)
        assert model.estimator_errors_.min() > 0.47
        assert len(model.split_feature_names_) == 2

    @pytest.mark.parametrize("n_classes", [2, 3, 0])
    def test_they_are_learnt_from(self, n_classes):
        X, level = self.data(4000, 200)
        y = level % n_classes if n_classes else level % 5 * 1e200
        model = bagged() if n_classes else BaggingRegressor(n_estimators=3, random_state=0)
        assert model.fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) > 0.97
        assert model.feature_importances_[0] > 0.95
        assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))

    def test_a_warm_start_and_a_batch_encode_them_alike(self):
        X, level = self.data(600, 100)
        Y = np.stack([level % 2, level % 3 > 0]) ^ (X.noise > 0.8).to_numpy()
        for model, y in zip(fit_many(boosted(), X, Y), Y, strict=True):
            warm = boosted(None, 3, warm_start=True).fit(X, y).set_params(n_estimators=6).fit(X, y)
            assert_identical(model, warm)


def named(numbers):
    return pd.DataFrame({"id": [f"u{number}" for number in numbers]})


@pytest.mark.parametrize("with_day", [False, True])
def test_a_table_of_counts_is_learnt_as_its_repeated_rows_are(with_day):
    generator = np.random.default_rng(0)
    chance, site = generator.uniform(0.1, 0.9, 65), np.tile(np.arange(65), 20)
    hits, y = generator.binomial(100, chance[site[:650]]), np.arange(1300) < 650
    X = named(site).assign(**{"day": np.arange(1300) // 65 % 10} if with_day else {})
    model = boosted(None, 100, algorithm="gentle").fit(X, y, np.r_[hits, 100 - hits])
    assert r2_score(chance[site], model.predict_proba(X)[:, 1]) > 0.95


def test_a_mean_target_is_weighted_in_a_batch_too():
    generator = np.random.default_rng(0)
    level = generator.integers(0, 100, 4000)
    counts = np.arange(4000) % 2 == 0
    X, y = named(level), np.where(counts, level % 7, 20 * (level % 3))
    weights = [np.where(counts, 1, 1e-4), np.where(counts, 1e-4, 1)]
    batch = ab.fit_many(summed(None, 60), X, y, sample_weight=weights)
    for model, rows, weight in zip(batch, (counts, ~counts), weights, strict=True):
        assert model.score(X[rows], y[rows]) > 0.95
        assert_identical(model, summed(None, 60).fit(X, y, weight))


@pytest.mark.parametrize("weighing", ["equal", "balanced", "spread"])
def test_ids_of_a_few_rows_each_leak_no_target(weighing):
    generator = np.random.default_rng(0)
    X, y = named(np.arange(6000) % 600), generator.random(6000) < 0.1
    weights = {"equal": None, "balanced": 1 + 8 * y, "spread": generator.lognormal(size=6000)}
    model = boosted(None, 20, algorithm="logit").fit(X, y, weights[weighing])
    stump = ab.DecisionStump(criterion="gini").fit(X, y, weights[weighing])
    assert model.predict_proba(X)[:, 1].std() < 0.12
    assert stump._tree().impurity[1:] @ stump._tree().weight[1:] > 0.98 * stump._tree().impurity[0]


def test_matched_sets_give_no_target_away():
    generator = np.random.default_rng(0)
    y = np.arange(3000) % 6 == 0
    X = named(np.arange(3000) // 6).assign(x=y + generator.normal(size=3000))
    model = boosted(tree(), 10, algorithm="logit").fit(X, y)
    assert model.feature_importances_[0] == 0
    assert roc_auc_score(y, model.decision_function(X)) > 0.7


@pytest.mark.parametrize(
    "model", [boosted(None, 30, algorithm="gentle"), bagged(tree(2), 5)], ids=str
)
def test_rare_and_unseen_levels_are_not_missing(model):
    generator = np.random.default_rng(0)
    X, is_missing = named(generator.zipf(1.3, 20_000)), generator.random(20_000) < 0.03
    X.loc[is_missing, "id"] = None
    model.fit(X, generator.random(20_000) < np.where(is_missing, 0.9, 0.05))
    served = pd.DataFrame({"id": [None, X.id.value_counts().index[-1], "never seen"]})
    chance = model.predict_proba(served)[:, 1]
    assert_allclose(chance, [0.9, 0.05, 0.05], atol=0.03)
    assert chance[1] == chance[2]
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    assert_allclose(
        session.run(None, {"id": served.id.fillna("").to_numpy(object)})[1][:, 1], chance, rtol=1e-6
    )


@pytest.mark.parametrize("n_new", [3000, 300])
def test_a_warm_start_on_new_rows_keeps_the_scale(n_new):
    generator = np.random.default_rng(0)
    worth = generator.normal(12, 0.6, 100)

    def houses(n_rows):
        postcode = generator.integers(0, 100, n_rows)
        return named(postcode), generator.lognormal(worth[postcode], 0.15)

    test, model = houses(3000), summed(None, 50, warm_start=True, learning_rate=0.3)
    before = model.fit(*houses(3000)).score(*test)
    assert before > 0.85
    assert model.set_params(n_estimators=100).fit(*houses(n_new)).score(*test) > before - 0.02


@pytest.mark.parametrize("n_common", [0, 70])
def test_nothing_that_is_saved_holds_a_rare_level(tmp_path, n_common):
    generator = np.random.default_rng(0)
    emails = [f"person{i}@example.com" for i in range(500)] + [f"u{i}" for i in range(n_common)] * 6
    X = pd.DataFrame({"email": emails, "x": generator.normal(size=len(emails))})
    model = boosted().fit(X, X.x + generator.normal(size=len(X)) > 0)
    model.save(tmp_path / "model")
    saved = (
        (tmp_path / "model").read_bytes(),
        pickle.dumps(model),
        model.to_onnx().SerializeToString(),
    )
    assert [b"@example" in data for data in saved] == [False] * 3
    assert len(np.unique(model.encode(X[:500])[:, 0])) == 1
    assert_array_equal(ab.load(tmp_path / "model").encode(X), model.encode(X))


def test_a_lone_rare_level_does_not_keep_its_own_mean():
    X, y = named(np.r_[np.arange(700) % 70, 99]), np.r_[np.arange(700) % 70, 1000.0]
    assert summed().fit(X, y).encode(X[-1:]) == pytest.approx(y.mean())


@pytest.mark.parametrize(("rows_each", "least"), [(2, 0.5), (3, 0.7), (4, 0.8)])
def test_levels_of_a_few_rows_each_keep_their_own_effects(rows_each, least):
    generator = np.random.default_rng(0)
    level, effect = np.repeat(np.arange(400), rows_each), generator.normal(size=400)
    y = effect[level] + 0.1 * generator.normal(size=len(level))
    model = summed(None, 100).fit(named(level), y)
    assert model.score(named(np.arange(400)), effect) > least
