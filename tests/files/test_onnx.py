import numpy as np
import onnx
import onnxruntime
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LogisticRegression

import arrayboost as ab
from arrayboost import AdaBoostRegressor, DecisionStump, DecisionTreeRegressor, ObliqueStump
from tests.explain.helpers import FRAMED, customer_frame
from tests.helpers import ENSEMBLES, bagged, boosted, messy, reopened, smooth, summed, tree

EXPORTABLE = {name: case for name, case in ENSEMBLES.items() if "oblique" not in name} | {
    "stump": (DecisionStump(), 2),
    "tree": (tree(None), 3),
    "regression-tree": (DecisionTreeRegressor(), 0),
    "long-median": (AdaBoostRegressor(n_estimators=12), 0),
    "one-class": (boosted(), 1),
    "one-class-bags": (bagged(), 1),
}


def run(model, X):
    exported = model.to_onnx(X.dtype.name)
    onnx.checker.check_model(exported, full_check=True)
    session = onnxruntime.InferenceSession(
        exported.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    return dict(
        zip(
            [output.name for output in session.get_outputs()],
            session.run(None, {"X": X}),
            strict=True,
        )
    )


def awkward_rows(model, X, dtype):
    """The rows, then each threshold and its neighbours in turn in every column, then NaN."""
    thresholds = np.unique(model._fitted.models.learners.threshold).astype(dtype)
    near = np.concatenate(
        [thresholds, *(np.nextafter(thresholds, dtype(side)) for side in (-np.inf, np.inf))]
    )
    mixed = np.random.default_rng(0).choice(near, (500, X.shape[1]))
    return np.vstack([X, np.tile(near[:, None], X.shape[1]), mixed]).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", EXPORTABLE)
def test_onnx_runtime_agrees(name, dtype):
    model, n_classes = EXPORTABLE[name]
    X, y = messy(n_classes=n_classes)
    model = clone(model).fit((X / 3).astype(dtype), y)
    X = awkward_rows(model, X / 3, dtype)
    found, tolerance = run(model, X), 1e-6 if dtype is np.float32 else 1e-12
    assert list(found) == (["label", "probabilities"] if n_classes else ["prediction"])
    if n_classes:
        assert_array_equal(found["label"], model.predict(X), strict=True)
        assert_allclose(found["probabilities"], model.predict_proba(X), atol=tolerance)
    else:
        assert_allclose(found["prediction"], model.predict(X), rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("labels", [["<b>é</b>", "a,b\n"], [False, True], [-1.0, 1.0]])
def test_labels_keep_their_values(labels):
    X, y = smooth()
    model = boosted().fit(X, np.array(labels)[y])
    assert run(model, X)["label"].tolist() == model.predict(X).tolist()


# Training has every other value, so each new row lies on a threshold, or within rounding of one.
CENTS = np.arange(-99, 100)[:, None] / 100
SINGLES = np.float32(0.7) + np.arange(199, dtype=np.float32)[:, None] * np.float32(2**-14)
RANKS = np.arange(100.0)


def assert_float32_rows_agree(model, X):
    found = run(model, X.astype(np.float32))["prediction"]
    assert_array_equal(found, model.predict(X).astype(np.float32))


def test_a_forest_of_decimals_agrees_on_rows_that_are_cast_to_float32():
    X, y = smooth(1200, 3)
    X = X.astype(np.float64).round(2)
    model = ab.RandomForestClassifier(10, random_state=0).fit(X[:300], y[:300])
    found = run(reopened(model), X.astype(np.float32))
    assert_array_equal(found["label"], model.predict(X))
    assert_allclose(found["probabilities"], model.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize(
    ("X", "dtype"),
    [(CENTS, np.float64), (SINGLES, np.float32), (SINGLES, np.float64)],
    ids=["decimals", "float32", "widened float32"],
)
def test_a_row_on_a_threshold_is_read_as_its_column_was_in_training(backend, X, dtype):
    assert_float32_rows_agree(DecisionTreeRegressor().fit(backend(X[::2], dtype), RANKS), X)


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_each_column_keeps_its_own_precision(library):
    for used in CENTS, SINGLES:
        X = {"unused": np.full(199, 0.1), "used": used[:, 0], "single": np.ones(199, np.float32)}
        model = DecisionTreeRegressor().fit(library.DataFrame(X)[::2], RANKS)
        expected = model.predict(library.DataFrame(X))
        rows = np.column_stack(list(X.values())).astype(np.float32)
        assert_array_equal(run(model, rows)["prediction"], expected)
        assert_array_equal(run(model.compacted(), rows[:, [1]])["prediction"], expected)


@pytest.mark.parametrize("held", [np.asarray, pd.DataFrame, scipy.sparse.csr_array])
def test_each_model_of_a_batch_keeps_its_own_precision(held):
    tables = [CENTS, SINGLES, CENTS[::-1]]
    batch = ab.fit_many(DecisionTreeRegressor(), [held(X[::2]) for X in tables], [RANKS] * 3)
    for model, X in zip(reopened(batch), tables, strict=True):
        assert_float32_rows_agree(model, X)
    assert_float32_rows_agree(ab.fit_many(model, held(CENTS[::2]), [RANKS] * 2)[1], CENTS)


def test_a_warm_start_may_bring_the_first_decimals():
    model = ab.BaggingRegressor(n_estimators=1, bootstrap=False, warm_start=True)
    model.fit(np.zeros((100, 1)), RANKS).set_params(n_estimators=2).fit(CENTS[::2], RANKS)
    assert_float32_rows_agree(model, CENTS)


def test_thresholds_beyond_float32():
    model = tree().fit([[-1e300], [-1e200], [0], [1e-60], [1e300]], range(5))
    X = np.array([[-np.inf], [-3e38], [0], [1e-45], [3e38], [np.inf]], np.float32)
    assert_array_equal(run(model, X)["label"], model.predict(X))


def test_what_cannot_be_exported_is_refused():
    X, y = smooth()
    for model, message in [
        (boosted(ObliqueStump()).fit(X, y), "oblique"),
        (boosted(LogisticRegression()).fit(X, y), "outside"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.to_onnx()
    with pytest.raises(ValueError, match="dtype"):
        boosted().fit(X, y).to_onnx("float16")


@pytest.mark.parametrize("whole", [False, True])
def test_no_roots_children_share_a_number(whole):
    """ONNX Runtime 1.22 and 1.23 would take that root for a leaf."""
    for seed in range(30):
        generator = np.random.default_rng(seed)
        X = generator.normal(size=(60, 3))
        y = X[:, 0] ** 3 + generator.normal(size=60)
        X = np.where(X > 1.5, np.nan, np.round(X * 3)) if whole else X
        model = AdaBoostRegressor(DecisionTreeRegressor(max_depth=2), n_estimators=4).fit(X, y)
        assert_array_equal(run(model, X)["prediction"], model.predict(X))
        (node,) = (x for x in model.to_onnx().graph.node if x.op_type == "TreeEnsemble")
        lists = {x.name: np.array(x.ints) for x in node.attribute}
        is_mixed = lists["nodes_trueleafs"] != lists["nodes_falseleafs"]
        is_shared = lists["nodes_truenodeids"] == lists["nodes_falsenodeids"]
        assert not (is_mixed & is_shared)[lists["tree_roots"]].any()


@pytest.mark.parametrize(("algorithm", "n_classes"), [("discrete", 2), ("real", 3)])
def test_the_tail_of_the_probabilities_is_exported(algorithm, n_classes):
    X, y = smooth(n_classes=n_classes)
    model = boosted(tree(), 60, algorithm=algorithm).fit(X, y)
    assert model.predict_proba(X).min() < 1e-7
    assert_allclose(run(model, X)["probabilities"], model.predict_proba(X), rtol=1e-10)


DAYS = pd.date_range("2024", periods=366)


@pytest.mark.parametrize(
    ("model", "values", "y"),
    [
        (bagged(None, 5), DAYS.strftime("%Y%m%d").astype(int), DAYS.day_of_week > 4),
        (DecisionStump(), DAYS.strftime("%Y%m%d").astype(int), DAYS.day_of_year > 166),
        (tree(), 1e6 + np.linspace(0, 1, 366), np.arange(366) // 80),
    ],
    ids=["weekends", "one date", "offset"],
)
def test_a_column_that_float32_cannot_hold_is_refused(model, values, y):
    X = pd.DataFrame({"other": 0.0, "day": values})
    model = clone(model).fit(X, y)
    with pytest.raises(ValueError, match=r"column 'day'.*dtype=\"float64\""):
        model.to_onnx()
    assert_array_equal(run(model, X.to_numpy(float))["label"], model.predict(X))


@pytest.mark.parametrize(
    "change",
    [lambda X: X * 1e9, lambda X: np.round(X * 1e9), lambda X: (X + 1e6).astype(np.float32)],
)
def test_large_numbers_that_float32_can_part_are_exported(change):
    X, y = smooth()
    model = bagged().fit(X := change(X * np.pi), y)
    assert_array_equal(run(model, X.astype(np.float32))["label"], model.predict(X))


def test_the_empty_string_as_a_level_is_refused():
    X = pd.DataFrame({"note": ["", None, "a"] * 20})
    with pytest.raises(ValueError, match="'note' has the empty string as a level"):
        tree().fit(X, [1, 0, 0] * 20).to_onnx()


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([10.0, 20.0, None], ["10.0", "20.0", "nan"]),
        ([10, 20, None], ["10.0", "20", ""]),
        ([True, False, None], ["true", "False", ""]),
        (
            pd.to_datetime(["2024-01-01", "2024-01-02", None]),
            ["2024-01-01", "2024-01-02T00:00:00", ""],
        ),
    ],
)
def test_levels_are_served_as_libraries_spell_them(values, texts):
    model = tree().fit(pd.DataFrame({"c": pd.Categorical(values)}), [0, 1, 2])
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    assert session.run(None, {"c": np.array(texts, object)})[0].tolist() == [0, 1, 2]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", FRAMED)
def test_a_frame_is_encoded_inside_the_onnx_graph(name, dtype):
    model, n_classes = FRAMED[name]
    X, y = customer_frame(n_classes)
    model = clone(model).fit(X[:300], y[:300])
    X.loc[::9, "<i>plan"], X["t0"] = (
        "unseen",
        X.t0 + pd.to_timedelta(np.arange(400) % 3 * 43200 - 1, "s"),
    )
    inputs = {x: X[x].astype(object).fillna("").to_numpy() for x in ("<i>plan", "grade", "label")}
    inputs["income"], inputs["wait"] = (
        X.income.to_numpy(dtype),
        X.wait.dt.total_seconds().to_numpy(),
    )
    inputs["t0"] = (X.t0 - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    onnx.checker.check_model(exported := model.to_onnx(dtype), full_check=True)
    session = onnxruntime.InferenceSession(exported.SerializeToString())
    assert [x.name for x in session.get_inputs()] == list(X)
    found = session.run(None, inputs)
    assert_allclose(found[0], model.predict(X), rtol=1e-6)
    if is_classifier(model):
        assert session.get_outputs()[0].name == "label_"
        assert_allclose(found[1], model.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("scale", [1e50, 1e-50])
@pytest.mark.parametrize(
    "model",
    [
        summed(),
        summed(algorithm="poisson"),
        ab.AdaBoostRegressor(n_estimators=3),
        ab.RandomForestRegressor(3),
        ab.DecisionTreeRegressor(max_depth=2),
    ],
)
def test_predictions_that_float32_cannot_hold_are_refused(torch, model, scale):
    X, y = smooth(n_classes=0)
    clone(model).fit(X, np.abs(y) * 1e30).to_onnx()
    model = clone(model).fit(X, np.abs(y) * scale)
    with pytest.raises(ValueError, match=r'outside the range of float32.*dtype="float64"'):
        model.to_onnx()
    session = onnxruntime.InferenceSession(model.to_onnx("float64").SerializeToString())
    assert_allclose(session.run(None, {"X": X})[0], model.predict(X), rtol=1e-9)
    with pytest.raises(ValueError, match="Pass X as float64"):
        model.to_torch()(torch.tensor(X).float())
    assert_array_equal(model.to_torch()(torch.tensor(X)), model.predict(X))


def test_a_column_past_the_range_of_float32_is_refused():
    X, y = smooth()
    with pytest.raises(ValueError, match='dtype="float64"'):
        boosted(None, 1).fit((X + 9) * 1e50, y).to_onnx()


def test_a_tree_of_one_leaf_has_two_children():
    """ONNX Runtime 1.22 reads another tree's leaf for a root whose branches lead to one."""
    X, y = smooth()
    X[:, 1:] = 0
    model = bagged(tree(2), 8, max_features=1).fit(X, y)
    assert {1} < set(model._fitted.models.learners.size)
    (trees,) = (x for x in model.to_onnx().graph.node if x.op_type == "TreeEnsemble")
    fields = {x.name: np.array(x.ints) for x in trees.attribute}
    roots = fields["tree_roots"]
    assert (fields["nodes_truenodeids"][roots] != fields["nodes_falsenodeids"][roots]).all()
    assert_allclose(run(model, X)["probabilities"], model.predict_proba(X))
