import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from arrayboost import DecisionStump, ObliqueStump
from tests.helpers import boosted, messy, smooth, tree


@pytest.mark.parametrize(
    "learner", [DecisionStump(), ObliqueStump(), tree()], ids=["stump", "oblique", "tree"]
)
def test_estimators_predict_the_original_labels(learner):
    X, y = messy(n_classes=3)
    labels = np.array(["ash", "birch", "cedar"])
    model = boosted(learner).fit(X, labels[y])
    said = np.array([member.predict(X)[:, None] == labels for member in model.estimators_])
    assert_allclose(np.tensordot(model.estimator_weights_, said, 1), model.decision_function(X))
    assert [type(member) for member in model.estimators_[-2:]] == [type(learner)] * 2
    with pytest.raises(IndexError):
        model.estimators_[6]


def test_a_round_against_the_rest_holds_a_stump_a_class():
    X, y = smooth(n_classes=3)
    model = boosted(None, 1, algorithm="gentle").fit(X, y + 10)
    (first,) = model.estimators_
    scores = [
        s.leaf_values_[(X[:, s.feature_] >= s.threshold_).astype(int)] for s in first.estimators_
    ]
    assert_allclose(2 * np.transpose(scores), model.decision_function(X))
    assert_array_equal(first.predict(X), model.predict(X))
