import copy
import json
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

import arrayboost
from arrayboost import ModelBatch, fit_many, load
from arrayboost._files.file_format import FORMAT, KEY, checksum
from arrayboost._loading import CLASSES

from .helpers import (
    ENSEMBLES,
    XOR,
    assert_identical,
    boosted,
    messy,
    output_of,
    smooth,
    uneven_weights,
)

FIXTURES = Path(__file__).parent / "fixtures"
VERSION_1 = sorted((FIXTURES / "v1").glob("*.safetensors"))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


def attributes(model):
    """Every public fitted attribute that is plain data, as JSON holds it."""
    found = {}
    for name in dir(model):
        value = getattr(model, name, None) if name.endswith("_") and name[0] != "_" else None
        if isinstance(value, str | int | float | list | np.ndarray):
            found[name] = np.asarray(value).tolist()
    return found


@pytest.mark.parametrize("name", ENSEMBLES)
@pytest.mark.filterwarnings("ignore:The warm start added no learners")  # after an early stop
def test_a_model_comes_back_whole(backend, path, name):
    model, n_classes = ENSEMBLES[name]
    (X, y), weights = messy(60, n_classes), uneven_weights(60)
    model = clone(model).fit(backend(X), y, weights)
    model.save(path)
    loaded = load(path)
    assert_identical(loaded, model)
    assert repr(loaded) == repr(model)
    np.testing.assert_equal(attributes(loaded), attributes(model))
    assert_array_equal(output_of(loaded, X), output_of(model, X))
    longer = {"warm_start": True, "n_estimators": model.n_estimators + 2}
    assert_identical(
        loaded.set_params(**longer).fit(X, y, weights),
        model.set_params(**longer).fit(X, y, weights),
    )


@pytest.mark.parametrize("name", ENSEMBLES)
def test_a_learner_of_an_ensemble_can_be_saved_alone(path, name):
    model, n_classes = ENSEMBLES[name]
    X, y = messy(60, n_classes)
    learner = clone(model).fit(X, y).estimators_[0]
    learner = getattr(learner, "estimators_", [learner])[0]
    learner.save(path)
    assert_array_equal(load(path).predict(X), learner.predict(X))


@pytest.mark.parametrize(
    "labels",
    [
        np.array(['"q"', "é\n", "\ud800"]),
        np.array(["a", "b\0", "c"], object),
        np.array([0, 1, 2**63 + 1], np.uint64),
        np.float32([-1, 0, 1e30]),
        np.array([False, True, True]),
    ],
    ids=lambda labels: labels.dtype.name,
)
def test_labels_and_class_weights_keep_their_types(path, labels):
    X, y = smooth(n_classes=3)
    model = boosted(class_weight={labels[0]: 2}).fit(X, labels[y])
    model.save(str(path))
    assert_array_equal(load(path).predict(X), model.predict(X), strict=True)
    assert load(path).class_weight == model.class_weight


def test_a_batch_comes_back_whole(path):
    X, y = smooth(n_classes=3)
    params = {"n_estimators": np.array([2, 3, 4]), "algorithm": ["real", "discrete", "real"]}
    batch = fit_many(boosted(), X, [y, y > 0, y + 1], params=params)
    batch.save(path)
    assert_array_equal(load(path).predict_proba(X), batch.predict_proba(X))
    assert list(map(repr, load(path))) == list(map(repr, batch))


def test_a_model_with_no_learners(path):
    with pytest.warns(UserWarning, match="chance"):
        boosted().fit(*XOR).save(path)
    assert load(path).stop_reason_ == "chance"


def test_a_file_is_the_same_from_every_back_end(backend, path):
    X, y = smooth()
    boosted().fit(X, y).save(path)
    expected = path.read_bytes()
    boosted().fit(backend(X), y).save(path)
    assert path.read_bytes() == expected


def test_a_model_loads_where_only_numpy_is_installed(path):
    model = boosted().fit(*smooth())
    model.save(path)
    script = (
        "import sys, arrayboost; print(arrayboost.load(sys.argv[1]).decision_function([[0, 0, 0, "
        "0]])[0],"
        "*{'torch', 'cupy', 'array_api_strict'} & set(sys.modules))"
    )
    said = subprocess.check_output([sys.executable, "-c", script, path], text=True)
    assert float(said) == model.decision_function([[0, 0, 0, 0]])[0]


@pytest.mark.parametrize(
    "model",
    [boosted(LogisticRegression()), boosted(scoring=lambda *_: 0)],
    ids=["outside", "callable"],
)
def test_code_is_refused_and_the_old_file_stays(path, model):
    path.write_bytes(b"before")
    with pytest.raises(NotFittedError):
        clone(model).save(path)
    with pytest.raises(ValueError, match="pickle"):
        clone(model).fit(*smooth()).save(path)
    assert path.read_bytes() == b"before"


def test_a_failed_write_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def fail(_):
        raise OSError("No space left on device")

    path.write_bytes(b"before")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        boosted().fit(*smooth()).save(path)
    assert {file.name: file.read_bytes() for file in path.parent.iterdir()} == {
        path.name: b"before"
    }


def rows_for(model):
    """The rows that the fixtures' expected results are for."""
    rows = json.loads((FIXTURES / "v1" / "rows.json").read_text(encoding="utf-8"))
    return (
        pd.DataFrame(rows["frame"])
        if hasattr(model, "feature_names_in_")
        else np.array(rows["matrix"], float)
    )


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


def opened(file):
    with safetensors.safe_open(file, "numpy") as stored:
        return json.loads(stored.metadata()[KEY]), safetensors.numpy.load_file(file)


def forge(path, header, tensors):
    header = header | {"sha256": checksum(header["content"], tensors)}
    safetensors.numpy.save_file(tensors, path, {KEY: json.dumps(header)})


class TestBadFiles:
    GOOD = FIXTURES / "v1" / "discrete.safetensors"

    def test_cut(self, path):
        data = self.GOOD.read_bytes()
        for length in [*range(40), *range(40, len(data), 37), len(data) - 1]:
            path.write_bytes(data[:length])
            with pytest.raises(ValueError, match="cut short"):
                load(path)

    def test_altered(self, path):
        data = self.GOOD.read_bytes()
        for altered in (
            data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
            data + b"\0",
            data.replace(b"discrete", b"discreet"),
            b"\xff" + data[1:],
        ):
            path.write_bytes(altered)
            with pytest.raises(ValueError, match="altered"):
                load(path)

    @pytest.mark.parametrize(
        "data",
        [
            pickle.dumps(arrayboost.DecisionStump()),
            b"a,b\n1,2\n3,4\n",
            safetensors.numpy.save({"w": np.ones(3)}),
        ],
        ids=["pickle", "text", "safetensors"],
    )
    def test_foreign(self, path, data):
        path.write_bytes(data)
        with pytest.raises(ValueError, match="is not an arrayboost model"):
            load(path)

    def test_newer(self, path):
        header, tensors = opened(self.GOOD)
        forge(path, header | {"format": FORMAT + 1}, tensors)
        with pytest.raises(ValueError, match="newer arrayboost"):
            load(path)

    def test_absent(self, path):
        with pytest.raises(FileNotFoundError):
            load(path)

    def test_random_bytes_never_give_another_model(self, path):
        data, generator, refused = self.GOOD.read_bytes(), np.random.default_rng(0), 0
        for _ in range(400):
            altered = bytearray(data)
            altered[generator.integers(len(data))] ^= int(generator.integers(1, 256))
            path.write_bytes(altered)
            try:
                model = load(path)
            except ValueError:
                refused += 1
            else:
                assert_identical(model, load(self.GOOD))
        assert refused > 390

    @pytest.mark.filterwarnings(
        "ignore::RuntimeWarning", "ignore:X (has|does not have valid) feature names"
    )
    @pytest.mark.parametrize("file", VERSION_1, ids=lambda file: file.stem)
    def test_with_a_matching_checksum_it_is_refused_or_still_predicts(self, path, file):
        generator, (header, tensors), X = (
            np.random.default_rng(0),
            opened(file),
            rows_for(load(file)),
        )
        refused = 0
        for attempt in range(150):
            if attempt % 3:
                forge(path, header, with_a_tensor_changed(tensors, generator))
            else:
                forge(
                    path,
                    header | {"content": with_a_value_changed(header["content"], generator)},
                    tensors,
                )
            try:
                model = load(path)
            except ValueError:
                refused += 1
                continue
            with suppress(ValueError):  # it may now want other columns
                assert len(output_of(model, X)) == len(model.predict(X))
            attributes(model[0] if isinstance(model, ModelBatch) else model)
        assert refused > 50


def with_a_tensor_changed(tensors, generator):
    name = generator.choice([name for name in sorted(tensors) if tensors[name].size])
    tensor = tensors[name].copy()
    if generator.random() < 0.2:
        return tensors | {
            name: [tensor[1:], tensor[None], tensor.astype(np.float32)][generator.integers(3)]
        }
    values = (
        [np.nan, np.inf, -1.0, 0.0, 1e300]
        if tensor.dtype.kind == "f"
        else [-2, -1, 0, 1, 2, 5, 2**62]
    )
    tensor.flat[generator.integers(tensor.size)] = np.array(generator.choice(values)).astype(
        tensor.dtype
    )
    return tensors | {name: tensor}


def with_a_value_changed(content, generator):
    content = node = copy.deepcopy(content)
    while True:
        keys = list(node) if isinstance(node, dict) else range(len(node))
        key = keys[generator.integers(len(keys))]
        if not (isinstance(node[key], dict | list) and node[key]) or generator.random() < 0.2:
            node[key] = [None, -1, 0, 10**12, "real", [], {}, [[1]], 0.5][generator.integers(9)]
            return content
        node = node[key]


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_saving_over_a_file_keeps_its_mode(path, mode):
    path.touch()
    path.chmod(mode)
    boosted().fit(*smooth()).save(path)
    assert path.stat().st_mode & 0o777 == mode


@pytest.mark.parametrize("holder", ["levels", "labels"])
def test_a_header_that_could_not_be_opened_is_refused_before_writing(path, holder):
    texts = ['"' * 13_000_000 + end for end in "ab"]  # each of which takes four bytes there
    X, y = (texts, [0, 1]) if holder == "levels" else (["a", "b"], pd.Series(texts, dtype=object))
    path.write_text("before")
    with pytest.raises(ValueError, match="header holds 100 MB"):
        boosted().fit(pd.DataFrame({"c": X}), y).save(path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["before"]
