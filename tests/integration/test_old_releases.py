import json
import pickle
import pickletools
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import arrayboost
import arrayboost as ab
from arrayboost import ModelBatch, load
from arrayboost._files import plain_data
from arrayboost._loading import CLASSES
from tests.files.helpers import VERSION_1, attributes, rows_for
from tests.helpers import FIXTURES, assert_identical, boosted, output_of, reopened, smooth
from tests.integration import recorded


@pytest.mark.parametrize("file", VERSION_1, ids=lambda file: file.stem)
def test_version_1_files_keep_opening(backend, file):
    """Never write these files again: they stand for the ones that users have."""
    expected = json.loads(file.with_suffix(".json").read_text(encoding="utf-8"))
    model = load(file)
    X = rows_for(model)
    found = (
        backend.read(output_of(model, backend(X)))
        if isinstance(X, np.ndarray)
        else output_of(model, X)
    )
    assert_array_equal(found, expected["output"])
    assert model.predict(X).tolist() == expected["predict"]
    now = attributes(model)
    np.testing.assert_equal(
        {name: now[name] for name in expected["attributes"]}, expected["attributes"]
    )


def test_there_is_a_version_1_file_of_each_kind():
    assert {type(load(file)) for file in VERSION_1} == {ModelBatch} | {
        kind
        for name, kind in CLASSES.items()
        if "Forest" not in name  # which came with format 2
    }


DIGESTS = json.loads((FIXTURES / "digests.json").read_text(encoding="utf-8"))
AS_RELEASED = json.loads((FIXTURES / "v2" / "digests.json").read_text(encoding="utf-8"))


DIGESTED, PICKLED = recorded.digested(), recorded.pickled()


IN_FORMAT_2, WITH_MANY_LEVELS = recorded.in_format_2(), recorded.with_many_levels()


pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def old_pickle(name):
    return pickle.loads((FIXTURES / "pickles" / f"{name.replace(' ', '-')}.pickle").read_bytes())


@pytest.mark.parametrize("name", DIGESTS)
def test_a_model_keeps_its_bits(name):
    model, data = DIGESTED[name]
    assert recorded.digest(recorded.fit(model, *data), data[0]) == DIGESTS[name]


@pytest.mark.parametrize("name", PICKLED)
@pytest.mark.filterwarnings("ignore:The warm start added no learners")  # after an early stop
def test_an_unversioned_pickle_predicts_refits_and_warm_starts(name):
    (model, data), old = PICKLED[name], old_pickle(name)
    assert old["unfitted"].get_params().keys() == model.get_params().keys()
    assert_array_equal(output_of(old["fitted"], data[0]), old["output"])
    if name == "discrete":  # which stopped on accuracy, as it must now be told to
        for estimator in old["fitted"], old["unfitted"]:
            estimator.set_params(scoring="accuracy")
    refitted = output_of(recorded.fit(old["unfitted"], *data), data[0])
    if name == "frame":  # whose mean targets a new fit works out in another way
        assert_array_equal(refitted, output_of(recorded.fit(model, *data), data[0]))
        return
    assert_array_equal(refitted, old["output"])
    fitted = old["fitted"][0] if name == "batch" else old["fitted"]
    if hasattr(fitted, "warm_start"):
        data = (data[0], data[1][0]) if name == "batch" else data
        longer = {"warm_start": True, "n_estimators": model.n_estimators + 2}
        expected = clone(model).fit(*data).set_params(**longer).fit(*data)
        found = fitted.set_params(**longer).fit(*data)
        assert_array_equal(output_of(found, data[0]), output_of(expected, data[0]))


def test_what_an_old_model_gave_out_opens_too():
    old, X = old_pickle("gentle"), PICKLED["gentle"][1][0]
    first = old["fitted"].estimators_[0].predict(X)
    assert_array_equal(old["parts"]["members"][0].predict(X), first)
    assert_array_equal(old["parts"]["round"].predict(X), first)
    assert_array_equal(old["parts"]["contributions"].base, old["fitted"].contributions(X).base)
    old = old_pickle("tree")
    assert_array_equal(old["parts"]["tree"].threshold, old["fitted"].tree_.threshold)


def test_what_a_model_of_format_2_gave_out_opens_too():
    old = pickle.loads((FIXTURES / "v2" / "given-out.pickle").read_bytes())
    things, output, (today, X) = old["things"], old["output"], recorded.given_out()
    assert_array_equal(things["card"].total(X), output["card"])
    points = [things["card"].base, *(row.points for row in things["card"].rows)]
    assert things["card"].to_frame().points.tolist() == points
    assert "(missing)" in repr(things["card"])
    assert_array_equal(things["tree"].n_node_samples, today["tree"].n_node_samples)
    assert_array_equal(things["round"].predict(X), output["round"])
    assert_array_equal(things["rounds"][0].predict(X), output["round"])
    assert_allclose(things["contributions"].values, today["contributions"].values, atol=1e-12)
    rows = X[["number"]].to_numpy()
    assert_array_equal(things["renumbered"].predict(rows), output["renumbered"])


def test_an_old_pickle_opens_before_anything_is_imported():
    script = "import pickle, sys; print(len(pickle.load(open(sys.argv[1], 'rb'))['fitted']))"
    command = [sys.executable, "-c", script, FIXTURES / "pickles" / "batch.pickle"]
    assert subprocess.check_output(command, text=True).strip() == "2"


@pytest.mark.parametrize("name", PICKLED)
def test_a_new_pickle_names_only_public_classes(name):
    model, data = PICKLED[name]
    fitted = recorded.fit(model, *data)
    expected = output_of(fitted, data[0])
    named = [x for op, x, _ in pickletools.genops(pickle.dumps(fitted, 2)) if op.name == "GLOBAL"]
    public = {f"arrayboost {x}" for x in arrayboost.__all__}
    public |= {f"arrayboost.model_selection {x}" for x in arrayboost.model_selection.__all__}
    assert {x for x in named if x.startswith("arrayboost")} - public == set()
    assert_array_equal(output_of(pickle.loads(pickle.dumps(fitted)), data[0]), expected)


def test_a_pickle_comes_back_whole_unless_it_is_from_a_newer_release(monkeypatch):
    model = boosted().fit(*smooth())
    assert_identical(pickle.loads(pickle.dumps(model)), model)
    with monkeypatch.context() as patch:
        patch.setattr(plain_data, "FORMAT", plain_data.FORMAT + 1)
        data = pickle.dumps(model)
    with pytest.raises(ValueError, match="newer arrayboost"):
        pickle.loads(data)


@pytest.mark.parametrize("name", IN_FORMAT_2)
def test_a_file_and_a_pickle_of_format_2_open_whole(name):
    (_, data), stem = IN_FORMAT_2[name], FIXTURES / "v2" / name
    old = pickle.loads(stem.with_suffix(".pickle").read_bytes())
    for found in old["fitted"], arrayboost.load(stem.with_suffix(".safetensors")):
        assert_array_equal(output_of(found, data[0]), old["output"])
        assert recorded.digest(found, data[0]) == AS_RELEASED[name]["digest"]
        if "card" in AS_RELEASED[name]:
            rows = [[x.column, x.points, x.share] for x in found.scorecard().rows]
            assert rows == AS_RELEASED[name]["card"]


@pytest.mark.parametrize("name", WITH_MANY_LEVELS)
@pytest.mark.filterwarnings("ignore:In column 'many'")
def test_format_2_keeps_its_mean_targets_and_its_voting(tmp_path, name):
    (_, data, served), stem = WITH_MANY_LEVELS[name], FIXTURES / "v2" / name
    old = pickle.loads(stem.with_suffix(".pickle").read_bytes())
    old["fitted"].save(tmp_path / "again")
    for path in stem.with_suffix(".safetensors"), tmp_path / "again":
        assert_array_equal(output_of(arrayboost.load(path), served), old["output"])
    assert_array_equal(output_of(old["fitted"], served), old["output"])
    assert getattr(old["fitted"], "voting", "hard") == "hard"
    longer = old["fitted"].set_params(warm_start=True, n_estimators=15).fit(*data)
    assert longer.score(*data) > 0.7


def test_an_old_tree_says_what_it_never_held(tmp_path):
    ab.load(FIXTURES / "v1" / "tree.safetensors").save(tmp_path / "again")
    pickled = pickle.loads((FIXTURES / "pickles" / "tree.pickle").read_bytes())
    for nodes in (
        ab.load(tmp_path / "again").tree_,
        pickled["fitted"].tree_,
        pickled["parts"]["tree"],
    ):
        for field in ("n_node_samples", "impurity"):
            with pytest.raises(AttributeError, match=f"an old file, which never held {field}"):
                getattr(nodes, field)


IN_FORMAT_3 = recorded.in_format_3()


@pytest.mark.parametrize("name", IN_FORMAT_3)
def test_a_file_and_a_pickle_of_format_3_predict_as_they_did(name):
    X, stem = IN_FORMAT_3[name][1][0], FIXTURES / "v3" / name
    old = pickle.loads(stem.with_suffix(".pickle").read_bytes())
    for found in old["fitted"], load(stem.with_suffix(".safetensors")), reopened(old["fitted"]):
        assert_array_equal(output_of(found, X), old["output"])


@pytest.mark.parametrize("name", ["empty-leaves", "empty-leaves-of-classes"])
def test_an_empty_leaf_of_format_3_is_explained(name):
    X, stem = IN_FORMAT_3[name][1][0], FIXTURES / "v3" / name
    old = pickle.loads(stem.with_suffix(".pickle").read_bytes())
    for model in old["fitted"], load(stem.with_suffix(".safetensors")):
        parts = model.contributions(X)
        assert_allclose(parts.base + parts.values.sum(axis=1), old["output"], atol=1e-9)
        assert_allclose(model.scorecard().total(X), old["output"], atol=1e-9)
        assert model.feature_importances_.sum() == pytest.approx(1)


def test_format_3_never_held_a_zone_so_it_takes_dates_with_none_for_utc():
    X = IN_FORMAT_3["zoned"][1][0]
    old = pickle.loads((FIXTURES / "v3" / "zoned.pickle").read_bytes())
    in_utc = X.assign(date=X.date.dt.tz_convert(None))
    for model in old["fitted"], reopened(old["fitted"]):
        assert_array_equal(output_of(model, in_utc), old["output"])


def test_format_3_never_held_decimals_so_its_graph_takes_float32_rows_as_they_are():
    model = load(FIXTURES / "v3" / "least-squares.safetensors")
    thresholds = model._fitted.models.learners.threshold.astype(np.float32)
    X = np.tile(thresholds[:, None], model.n_features_in_)
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    assert_allclose(session.run(None, {"X": X})[0], model.predict(X), atol=1e-6)


IN_FORMAT_4 = recorded.in_format_4()


def saved_in_format_4(name):
    """What it answered, and then the model from its pickle, from its file and saved anew."""
    stem = FIXTURES / "v4" / name
    old = pickle.loads(stem.with_suffix(".pickle").read_bytes())
    file = stem.with_suffix(".safetensors")
    return old["output"], [old["fitted"], load(file), reopened(old["fitted"])]


@pytest.mark.parametrize("name", IN_FORMAT_4)
def test_a_file_and_a_pickle_of_format_4_predict_as_they_did(name):
    output, models = saved_in_format_4(name)
    for found in models:
        assert_array_equal(output_of(found, IN_FORMAT_4[name][1][0]), output)


def test_groups_of_format_4_predict_as_they_did():
    _, X, _, groups = recorded.grouped_in_format_4()
    output, batches = saved_in_format_4("groups")
    for found in batches:
        assert_array_equal(found.predict(X, groups=groups), output)
        assert_array_equal(
            found.for_group("east").predict(X[groups == "east"]), output[groups == "east"]
        )
