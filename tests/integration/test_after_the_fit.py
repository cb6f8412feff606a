"""The quick ways of the calls after a fit give what the plain ways give."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

from arrayboost import AdaBoostRegressor, RandomForestClassifier, fit_many
from tests.helpers import bagged, boosted, messy, peak_bytes, smooth, summed, tree


@pytest.mark.parametrize("cells", [40, 2**17])
def test_each_stage_of_a_median_is_the_truncated_models(backend, tile_cells, cells):
    X, y = smooth(30, n_classes=0)
    model = AdaBoostRegressor(n_estimators=23, learning_rate=0.1, random_state=0).fit(X, y.round())
    expected = [model.truncated(count + 1).predict(X) for count in range(len(model.estimators_))]
    tile_cells(cells)
    assert_array_equal([backend.read(x) for x in model.staged_predict(backend(X))], expected)


def test_stages_of_a_median_take_about_the_memory_of_a_prediction(tile_cells):
    X, y = smooth(4000, n_classes=0)
    model = AdaBoostRegressor(n_estimators=100, learning_rate=0.01, n_jobs=1).fit(X[:200], y[:200])
    tile_cells(2**11)
    model.predict(X)
    assert peak_bytes(lambda: next(model.staged_predict(X))) < 2 * peak_bytes(
        lambda: model.predict(X)
    )


@pytest.mark.parametrize(
    "model", [boosted(None, 9), bagged(tree(4)), summed()], ids=lambda x: type(x).__name__
)
@pytest.mark.parametrize("n_empty", [0, 30, 3000])
def test_a_csr_matrix_predicts_as_its_dense_form(tile_cells, model, n_empty):
    X, y = messy(n_classes=3)
    X = np.hstack([np.zeros((len(X), n_empty)), X])
    batch = fit_many(model, X, [y, y[::-1]])
    tile_cells(50)
    assert_array_equal(batch.predict(scipy.sparse.csr_array(X)), batch.predict(X))


def test_changing_an_explanation_changes_no_later_one(backend):
    X, y = smooth(n_classes=3)
    model = bagged(tree(4)).fit(X, y)
    first = model.contributions(backend(X))
    expected = [backend.read(x).copy() for x in (first.base, first.values)]
    first.base[...], first.values[...] = 0.0, 0.0
    again = model.contributions(backend(X))
    assert_array_equal(backend.read(again.base), expected[0])
    assert_array_equal(backend.read(again.values), expected[1])


def test_a_forests_graph_has_each_tree_once():
    pytest.importorskip("onnx")
    graph = RandomForestClassifier(3).fit(*smooth(n_classes=7)).to_onnx().graph
    assert [node.op_type for node in graph.node].count("TreeEnsemble") == 1


def test_a_shallow_forest_on_repeated_values_sums_no_dense_layout(plans):
    X, y = smooth(2000)
    X = np.tile((X * (np.abs(X) > 1.5)).round(1), 10)
    RandomForestClassifier(40, max_depth=4).fit(X, y)
    assert {x.search for x in plans} <= {"deep", "drawn"}
