import dask
import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import arrayboost as ab
from arrayboost._runtime import devices
from arrayboost.multioutput import MultiOutputClassifier
from tests.data.test_compact_forms import with_gaps
from tests.helpers import IGNORES_OPEN_SOCKETS, assert_identical, boosted, smooth

pytestmark = IGNORES_OPEN_SOCKETS


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
def test_answers_for_a_frame_keep_its_index(method):
    X, y = smooth()
    frame = pd.DataFrame(X, index=[f"row {number:03}" for number in range(120)]).add_prefix("x")
    model = boosted().fit(frame, np.array(["no", "yes"])[y])
    lazy = ab.dask.predict(model, dd.from_pandas(frame, npartitions=3), method)
    found = lazy.compute(scheduler="sync")
    assert_array_equal(found, getattr(model, method)(frame))
    assert (list(found.index), lazy.known_divisions) == (list(frame.index), True)
    assert method != "predict_proba" or list(found.columns) == ["no", "yes"]


def test_a_multi_output_model_answers_for_every_output():
    X, y = smooth(n_classes=3)
    frame, outputs = pd.DataFrame(X), pd.DataFrame({"size": y, "side": 5 * (X[:, 1] > 0)})
    model = MultiOutputClassifier(boosted()).fit(frame, outputs)
    for rows in da.from_array(X, ((50, 0, 70), 4)), dd.from_pandas(frame, npartitions=3):
        lazy = ab.dask.predict(model, rows)
        assert_array_equal(lazy.compute(scheduler="sync"), model.predict(X))
        shares = ab.dask.predict(model, rows, "predict_proba")
        for found, expected in zip(shares, model.predict_proba(X), strict=True):
            assert_array_equal(found.compute(scheduler="sync"), expected)
    assert [list(x.columns) for x in (lazy, *shares)] == [["size", "side"], [0, 1, 2], [0, 5]]


def test_a_batch_is_refused_with_how_to_pick_one_model():
    X, y = smooth()
    with pytest.raises(TypeError, match=r"Pick one model, as in batch\[0\]"):
        ab.dask.predict(ab.fit_many(boosted(), X, [y, y]), da.from_array(X))


def test_each_worker_finds_the_device_for_itself(gpu, client, monkeypatch):
    X, y = with_gaps(300, 4, 2)
    model = boosted(ab.DecisionStump(max_bins=16), 3, n_iter_no_change=2)
    expected = clone(model).fit(X, y, X_val=X, y_val=y)
    model.set_params(device="cuda")
    monkeypatch.setattr(devices, "gpu_count", lambda library: 0)  # on the client alone

    rows, labels = dd.from_pandas(X, npartitions=3), da.from_array(y, chunks=100)
    assert_identical(ab.dask.fit(model, rows, labels, X_val=rows, y_val=labels), expected)
    with joblib.parallel_config(backend="dask"):
        batch = ab.fit_many(model, X, [y, y], X_val=X, y_val=y, n_shards=2)
    assert_identical(batch[1], expected)


def test_a_device_that_the_workers_lack_is_refused_before_any_row_is_read(client):
    X = da.from_delayed(dask.delayed(pytest.fail)("a row was read"), (4, 1), float)
    with pytest.raises(ValueError, match="'cuda:99' is not present"):
        ab.dask.fit(boosted(ab.DecisionStump(max_bins=4), device="cuda:99"), X, X[:, 0] > 0)
