from itertools import permutations

import numpy as np
import pytest
import scipy.sparse
import shap
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from arrayboost import (
    AdaBoostRegressor,
    BaggingRegressor,
    DecisionStump,
    DecisionTreeRegressor,
    ObliqueStump,
)

from .helpers import (
    ENSEMBLES,
    XOR,
    bagged,
    boosted,
    messy,
    output_of,
    plain,
    smooth,
    tree,
    uneven_weights,
)

ADDITIVE = {name: case for name, case in ENSEMBLES.items() if name != "r2"} | {
    "stump": (DecisionStump(), 2),
    "tree": (tree(None), 3),
    "regression-tree": (DecisionTreeRegressor(max_depth=4), 0),
    "long": (boosted(None, 150), 2),
}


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


@pytest.mark.parametrize("name", [name for name in ADDITIVE if "oblique" not in name])
def test_shap_reads_the_model(name):
    model, n_classes = ADDITIVE[name]
    X, y = messy(n_classes=n_classes)
    model = clone(model).fit(X, y)
    forest = model._fitted.models.learners
    on_thresholds = np.tile(forest.threshold[forest.left >= 0][:30, None], X.shape[1])
    X = np.vstack([X, on_thresholds])
    explainer = shap.TreeExplainer(model.to_shap())
    values = explainer.shap_values(X)
    assert_allclose(explainer.expected_value + values.sum(axis=1), output_of(model, X), atol=1e-9)
    if forest.depth == 1:
        assert_allclose(values, model.contributions(X).values, atol=1e-9)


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


def test_what_shap_cannot_hold_is_refused():
    X, y = smooth()
    with pytest.raises(ValueError, match="oblique"):
        boosted(ObliqueStump()).fit(X, y).to_shap()


def awkward(kind):
    X, y = plain()
    gaps = np.where(np.random.default_rng(1).random(X.shape) < 0.2, np.nan, X)
    gaps[y == 1, 2] = np.nan
    forms = {"whole": np.round(X * 9), "tenths": np.round(X, 1), "gaps": gaps}
    return (forms | {"float32": X.astype(np.float32)})[kind], y ^ (np.arange(200) % 7 == 0)


@pytest.mark.parametrize("kind", ["whole", "tenths", "gaps", "float32"])
@pytest.mark.parametrize("model", [bagged(None, 10), boosted(tree(), 20)], ids=["bags", "boosted"])
def test_shap_adds_up_against_a_background(model, kind):
    X, y = awkward(kind)
    model = clone(model).fit(X[:120], y[:120])
    explainer = shap.TreeExplainer(model.to_shap(), X[:50])
    total = explainer.expected_value + explainer.shap_values(X).sum(axis=1)
    assert_allclose(total, output_of(model, X), rtol=0, atol=1e-5)


@pytest.mark.parametrize(("offset", "scale"), [(1.7e9, 1), (0, 1e50), (1, 1e-10)])
def test_a_background_is_refused_where_float32_cannot_part_the_rows(offset, scale):
    X, y = awkward("whole")
    model = boosted(None, 20).fit(X := X * scale + offset, y)
    with pytest.raises(ValueError, match="background: it rounds to float32"):
        shap.TreeExplainer(model.to_shap(), X[:50])
    assert_allclose(
        shap.TreeExplainer(model.to_shap()).shap_values(X), model.contributions(X).values, atol=1e-9
    )


@pytest.mark.parametrize(
    "model", [boosted(algorithm="logit"), boosted(tree()), bagged(tree())], ids=str
)
def test_shap_explains_probabilities(model):
    X, y = plain()
    model = clone(model).fit(X, y)
    explainer = shap.TreeExplainer(model.to_shap(), X[:50], model_output="probability")
    total = explainer.expected_value + explainer.shap_values(X).sum(axis=1)
    assert_allclose(
        total if total.ndim == 1 else total[:, 1], model.predict_proba(X)[:, 1], atol=1e-5
    )


@pytest.mark.parametrize("form", [scipy.sparse.csr_array, scipy.sparse.coo_matrix])
def test_shap_explains_a_sparse_matrix(form):
    X, y = plain()
    model = boosted().fit(X := form(X * (X > 0)), y)
    values = shap.TreeExplainer(model.to_shap()).shap_values(model.encode(X))
    assert_allclose(values, model.contributions(X).values, atol=1e-9)


@pytest.mark.parametrize("name", ["long", "gentle-many", "oblique-forest", "bagged-means"])
def test_contributions_have_the_same_bits_everywhere(backend, tile_cells, name):
    model, n_classes = ADDITIVE[name]
    X, y = messy(n_classes=n_classes)
    expected = (model := clone(model).fit(X, y)).contributions(X).values
    tile_cells(4000)
    assert_array_equal(backend.read(model.contributions(backend(X)).values), expected)


def test_the_spread_of_bags_has_the_same_bits_everywhere(backend):
    X, y = smooth(3000, n_classes=0)
    model = BaggingRegressor(random_state=0).fit(X[:200], y[:200])
    spread = backend.read(model.predict(backend(X), return_std=True)[1])
    assert_array_equal(spread, model.predict(X, return_std=True)[1])
    assert_allclose(spread, np.std([member.predict(X) for member in model], axis=0), rtol=1e-9)
