import numpy as np
import pytest
import scipy.sparse
import shap
from numpy.testing import assert_allclose
from sklearn.base import clone

from arrayboost import ObliqueStump
from tests.explain.helpers import ADDITIVE, FRAMED, customer_frame
from tests.helpers import bagged, boosted, messy, output_of, plain, smooth, tree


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


@pytest.mark.parametrize("name", FRAMED)
def test_shap_explains_the_encoded_rows(name):
    model, n_classes = FRAMED[name]
    X, y = customer_frame(n_classes)
    model = clone(model).fit(X, y)
    rows = model.encode(X[:60])
    assert rows.shape == (60, len(model.split_feature_names_))
    for background in None, rows[:20]:
        explainer = shap.TreeExplainer(model.to_shap(), background)
        total = explainer.expected_value + explainer.shap_values(rows).sum(axis=1)
        assert_allclose(total, output_of(model, X[:60]), atol=1e-5)
