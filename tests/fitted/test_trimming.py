import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import arrayboost as ab
from tests.helpers import (
    ENSEMBLES,
    assert_identical,
    bagged,
    boosted,
    messy,
    output_of,
    reopened,
    smooth,
)
from tests.integration.recorded import frame


@pytest.mark.parametrize("name", [x for x in ENSEMBLES if x != "early"])
def test_a_truncated_model_is_the_shorter_fit(name):
    model, n_classes = ENSEMBLES[name]
    X, y = messy(n_classes=n_classes)
    whole = clone(model).fit(X, y)
    short = clone(model).set_params(
        n_estimators=2, **{"oob_score": False} if hasattr(model, "oob_score") else {}
    )
    cut = reopened(whole.truncated(2))
    assert_identical(cut, short.fit(X, y))
    assert_array_equal(output_of(cut, X), output_of(short, X))
    assert (cut.n_estimators, whole.n_estimators) == (2, model.n_estimators)
    assert_array_equal(output_of(whole.truncated(999), X), output_of(whole, X))
    assert not hasattr(cut, "oob_score_")


def test_a_truncated_model_has_no_validation_scores():
    model = boosted(None, 40, n_iter_no_change=9).fit(*smooth(400))
    assert (model.stop_reason_, len(model) > 1) == ("validation", True)
    cut = model.truncated(1)
    assert (len(cut), cut.stop_reason_, len(cut.validation_score_)) == (1, "n_estimators", 0)
    with pytest.raises(ValueError, match="n_estimators must be an integer from 1"):
        model.truncated(0)


def test_a_batch_is_truncated_and_compacted_as_its_models_are():
    X, y = smooth(n_features=30)
    batch = ab.fit_many(boosted(), X, [y, 1 - y], params={"n_estimators": [2, 6]})
    cut = reopened(batch.truncated(3))
    assert [(len(x), x.n_estimators) for x in cut] == [(2, 2), (3, 3)]
    assert_identical(cut[1], batch[1].truncated(3))
    small = reopened(batch.compacted())
    assert_array_equal(small.predict_proba(X[:, batch.used_features_]), batch.predict_proba(X))
    with pytest.raises(TypeError, match="no rounds or bags"):
        ab.fit_many(ab.DecisionStump(), X, y).truncated(1)


@pytest.mark.parametrize("name", ENSEMBLES)
def test_a_compacted_model_predicts_the_same_from_its_columns(backend, name):
    model, n_classes = ENSEMBLES[name]
    X, y = messy(n_classes=n_classes)
    model = clone(model).fit(X, y)
    used, small = model.used_features_, reopened(model.compacted())
    assert 3 not in used  # the constant
    assert_array_equal(small.used_features_, np.arange(len(used)))
    assert_array_equal(backend.read(output_of(small, backend(X[:, used]))), output_of(model, X))
    assert_array_equal(small.feature_importances_, model.feature_importances_[used])


def test_a_compacted_model_of_a_frame_keeps_its_names_card_and_constraints():
    X, y = frame()
    X = X.assign(idle=np.array(["a", "b"])[np.arange(len(X)) % 2], nothing=0.0).iloc[:, ::-1]
    model = boosted(ab.DecisionStump(monotonic_cst={"nothing": 1}), 5, algorithm="logit").fit(X, y)
    small, rows = reopened(model.compacted()), X.iloc[:, model.used_features_]
    assert list(small.feature_names_in_) == list(rows.columns)
    assert {"idle", "nothing"}.isdisjoint(rows.columns)
    assert_array_equal(small.decision_function(rows), model.decision_function(X))
    assert str(small.scorecard()) == str(model.scorecard())
    assert_array_equal(clone(small).fit(rows, y).predict(rows), model.predict(X))
    assert model.estimator.monotonic_cst == {"nothing": 1}


def test_what_cannot_be_compacted_is_refused():
    X, y = smooth()
    with pytest.raises(ValueError, match="outside learner"):
        bagged(LogisticRegression()).fit(X, y).compacted()
    with pytest.raises(ValueError, match="no split"):
        ab.DecisionStump().fit(X * 0, y).compacted()


@pytest.mark.filterwarnings("ignore:No learner did better than chance")
@pytest.mark.parametrize(
    ("model", "y", "reason"),
    [
        (boosted(), [0, 0, 1], "chance"),
        (boosted(), [1, 1, 1], "perfect"),
        (ab.AdaBoostRegressor(), [0, 1, 2], "chance"),
    ],
)
def test_a_truncated_model_stopped_for_the_reason_that_a_fit_of_as_many_rounds_does(
    model, y, reason
):
    X = np.zeros((3, 1))
    whole = clone(model).fit(X, y)
    assert whole.stop_reason_ == reason
    for k in (1, 2, 3):
        assert (
            whole.truncated(k).stop_reason_
            == clone(model).set_params(n_estimators=k).fit(X, y).stop_reason_
        )
