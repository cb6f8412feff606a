import io
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

from arrayboost import fit_many, load
from tests.files.helpers import attributes
from tests.helpers import (
    ENSEMBLES,
    XOR,
    assert_identical,
    boosted,
    messy,
    output_of,
    smooth,
    uneven_weights,
)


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


def test_a_file_does_not_grow_with_columns_of_decimals_that_no_split_reads():
    X, y = np.random.default_rng(0).normal(size=(20, 5000)), np.arange(20) % 2
    boosted().fit(X, y).save(file := io.BytesIO())
    assert len(file.getvalue()) < 10_000


class Trickle(io.RawIOBase):
    """An unbuffered file that moves a few bytes in each call, and is full at `size`."""

    def __init__(self, size=2**30):
        self.data, self.size = io.BytesIO(), size

    def write(self, data):
        return self.data.write(data[: min(100, self.size - self.data.tell())]) or None

    def readinto(self, buffer):
        return self.data.readinto(memoryview(buffer)[:5])


def test_a_file_that_moves_a_few_bytes_at_a_time_gets_them_all():
    model, file = boosted().fit(*smooth()), Trickle()
    model.save(file)
    file.data.seek(0)
    assert_identical(load(file), model)
    with pytest.raises(OSError, match="took none of the last"):
        model.save(Trickle(size=250))
