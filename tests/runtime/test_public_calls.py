"""A device with no float64, such as Apple's MPS, works through the host."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import arrayboost as ab
from arrayboost._runtime.backends import to_host
from arrayboost.model_selection import cross_val_predict, cross_val_score
from arrayboost.multioutput import MultiOutputRegressor
from tests.helpers import assert_identical, boosted, smooth, summed, tree

strict = pytest.importorskip("array_api_strict")
NARROW = strict.Device("no_float64")


def there(x):
    return strict.asarray(x.astype(np.float32) if x.dtype == np.float64 else x, device=NARROW)


def assert_narrowed(found, expected):
    assert found.device == NARROW
    assert to_host(found).tobytes() == to_host(there(np.asarray(expected))).tobytes()


def test_it_trains_the_hosts_model_and_answers_in_float32():
    X, y = smooth()
    model = boosted(n_iter_no_change=2)
    expected = clone(model).fit(X, y, X_val=X[:50], y_val=y[:50])
    model.fit(there(X), there(y), X_val=there(X[:50]), y_val=there(y[:50]))
    assert_identical(model, expected)
    for method in "predict", "predict_proba", "decision_function", "encode":
        assert_narrowed(getattr(model, method)(X=there(X)), getattr(expected, method)(X))
    for method in "staged_predict", "staged_predict_proba", "staged_decision_function":
        for pair in zip(getattr(model, method)(there(X)), getattr(model, method)(X), strict=True):
            assert_narrowed(*pair)
    assert_narrowed(model.contributions(there(X)).values, model.contributions(X).values)
    assert_narrowed(model.row_weights(there(X), y), model.row_weights(X, y))
    assert_narrowed(model.scorecard().total(there(X)), model.scorecard().total(X))
    assert model.score(there(X), there(y)) == model.score(X, y)
    assert_array_equal(model.reasons(there(X)), model.reasons(X))


def test_text_labels_stay_on_the_host_and_leaves_are_whole():
    X, y = smooth()
    model = tree().fit(there(X), np.array(["no", "yes"])[y])
    assert_array_equal(model.predict(there(X)), model.predict(X))
    assert_narrowed(model.apply(there(X)), model.apply(X))


def test_batches_and_model_selection_lose_no_precision_on_the_way():
    X, y = smooth(n_classes=0)
    groups, outputs = np.arange(len(y)) % 2, np.column_stack([y, -y])
    batch = ab.fit_many(summed(), [there(X), there(X[:70])], [y, y[:70]])
    assert_identical(batch[1], summed().fit(X[:70], y[:70]))
    assert_narrowed(batch.predict([there(X), there(X[:9])])[1], batch[1].predict(X[:9]))
    assert_narrowed(batch.score(there(X), y), batch.score(X, y))
    batch = ab.fit_many(summed(), there(X), y, groups=there(groups))
    assert_narrowed(batch.predict(there(X), groups), batch.predict(X, groups))

    assert_array_equal(cross_val_score(summed(), there(X), y), cross_val_score(summed(), X, y))
    assert_narrowed(cross_val_predict(summed(), there(X), y), cross_val_predict(summed(), X, y))
    model = MultiOutputRegressor(summed()).fit(there(X), outputs)
    assert_narrowed(model.predict(there(X)), model.predict(X))
    assert model.score(there(X), outputs) == model.score(X, outputs)
