from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from arrayboost import AdaBoostRegressor, DecisionStump
from tests.explain.helpers import ADDITIVE, OF_CUSTOMERS
from tests.helpers import XOR, bagged, boosted, messy, output_of, smooth, uneven_weights


@pytest.mark.parametrize("name", ADDITIVE)
def test_contributions_add_up_to_the_output(backend, name):
    model, n_classes = ADDITIVE[name]
    model, X = clone(model).fit(*messy(n_classes=n_classes)), messy(seed=5)[0]
    parts, expected = model.contributions(backend(X)), output_of(model, X)
    values, base = backend.read(parts.values), backend.read(parts.base)
    assert values.shape == (*X.shape, *expected.shape[1:])
    assert_allclose(base + values.sum(axis=1), expected, atol=1e-11)


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (boosted(), 2),
        (boosted(algorithm="gentle"), 3),
        (bagged(DecisionStump(), 8, voting="soft", max_features=2), 3),
    ],
)
def test_for_stumps_they_are_the_shapley_values(model, n_classes):
    (X, y), weights = messy(60, n_classes), uneven_weights(60)
    X = X[:, [0, 1, 5]]
    model.fit(X, y, weights)

    def expected_output(row, known):
        rows = np.where(np.isin(np.arange(3), known), row, X)
        return np.average(output_of(model, rows), axis=0, weights=weights)

    for row, values in zip(X[:6], model.contributions(X[:6]).values, strict=True):
        shapley = np.zeros_like(values)
        for order in permutations(range(3)):
            for place, feature in enumerate(order):
                shapley[feature] += (
                    expected_output(row, order[: place + 1]) - expected_output(row, order[:place])
                ) / 6
        assert_allclose(values, shapley, atol=1e-10)


def test_a_model_with_no_learners_contributes_nothing():
    with pytest.warns(UserWarning, match="chance"):
        parts = boosted().fit(*XOR).contributions(XOR[0])
    assert (parts.values.shape, parts.values.any(), parts.base) == ((4, 2), False, 0)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (AdaBoostRegressor(n_estimators=2), "weighted median"),
        (boosted(LogisticRegression()), "outside learner"),
    ],
)
def test_what_is_not_additive_is_refused(model, message):
    X, y = smooth()
    model.fit(X, y)
    for explain in (lambda: model.contributions(X), model.to_shap):
        with pytest.raises(ValueError, match=message):
            explain()


@pytest.mark.parametrize("name", ["long", "gentle-many", "oblique-forest", "bagged-means"])
def test_contributions_have_the_same_bits_everywhere(backend, tile_cells, name):
    model, n_classes = ADDITIVE[name]
    X, y = messy(n_classes=n_classes)
    expected = (model := clone(model).fit(X, y)).contributions(X).values
    tile_cells(4000)
    assert_array_equal(backend.read(model.contributions(backend(X)).values), expected)


@pytest.mark.parametrize("name", ["logit", "logit, many", "least squares", "bags"])
def test_reasons(backend, name):
    model, n_classes = OF_CUSTOMERS[name]
    X, y = smooth(40, n_classes=n_classes)
    model = clone(model).fit(X, y)
    found, values, predicted = (
        model.reasons(backend(X), top=2),
        model.contributions(X).values,
        model.predict(X),
    )
    for names, push, label in zip(found, values, predicted, strict=True):
        if push.ndim == 2:
            push = push[:, label]
        elif label == 0 or not n_classes:
            push = -push if n_classes else abs(push)
        assert [push[int(x[1:])] for x in names] == sorted(push, reverse=True)[:2]
    assert model.reasons(X, top=9).shape == (40, 4)


@pytest.mark.parametrize(
    ("name", "toward", "push"),
    [
        ("logit", 0, lambda x: -x),
        ("logit, many", 1, lambda x: x[..., 1]),
        ("least squares", "lower", lambda x: -x),
        ("least squares", "higher", lambda x: x),
    ],
)
def test_reasons_toward_one_outcome(backend, name, toward, push):
    model, n_classes = OF_CUSTOMERS[name]
    X, y = smooth(40, n_classes=n_classes)
    model = clone(model).fit(X, y)
    strongest = push(model.contributions(X).values).argmax(axis=1)
    assert model.reasons(backend(X), 1, toward)[:, 0].tolist() == [f"x{i}" for i in strongest]
    with pytest.raises(ValueError, match="toward must be None or one of"):
        model.reasons(X, toward="bad")
