import os
import pickle
import signal
import time

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import arrayboost as ab
from arrayboost._training.boosting.history import History
from tests.cluster.helpers import InProcess, assert_same_model, binned, parted, stump
from tests.helpers import IGNORES_OPEN_SOCKETS, boosted, smooth, uneven_weights

pytestmark = IGNORES_OPEN_SOCKETS


def customers():
    X, y = smooth(300, n_classes=3)
    frame = pd.DataFrame(
        {
            "x": X[:, 0],
            "plan": np.where(X[:, 3] ** 2 > 1, "pro", np.where(y == 0, "free", "team")),
            "grade": pd.cut(X[:, 1], 5, labels=list("edcba")),
            "day": pd.to_datetime(np.round(X[:, 3] * 99), unit="D"),
            "y": np.array(["a", "b", "c"])[y],
            "weight": uneven_weights(300),
        }
    ).sort_values("y", ignore_index=True)
    frame.loc[:80, "plan"], frame.loc[100:160, ["y", "weight"]] = None, [None, 0]
    return frame


def test_a_frame_on_worker_processes(client, capsys):
    frame, model = customers(), boosted(stump(), algorithm="logit", verbose=1)
    spread = dd.from_pandas(frame.assign(row=range(300)), npartitions=6)
    spread, frame = spread[spread.row < 240], frame[:240]  # which leaves a partition empty
    found = ab.dask.fit(model, spread.iloc[:, :4], spread.y, spread.weight)
    assert "6/6" in capsys.readouterr().err
    assert not hasattr(model, "classes_")
    assert_same_model(found, model.fit(frame.iloc[:, :4], frame.y, frame.weight))
    for method in "predict", "predict_proba":
        answers = ab.dask.predict(found, spread.iloc[:, :4], method)
        assert_array_equal(
            answers.compute(), getattr(model, method)(frame.iloc[:, :4]), strict=True
        )


def assert_nothing_is_left(client):
    deadline = time.monotonic() + 20
    while held := sum(client.run(lambda dask_worker: len(dask_worker.data)).values()):
        assert time.monotonic() < deadline, held
        time.sleep(0.05)


def after_round(monkeypatch, number, act):
    add = History.add

    def add_and_act(history, outcomes):
        add(history, outcomes)
        if history.n_rounds == number:
            act()

    monkeypatch.setattr(History, "add", add_and_act)


def test_a_worker_that_is_killed_changes_nothing(client, monkeypatch):
    (X, y), model, killed = smooth(3000), boosted(binned(2)), []
    expected = clone(model).fit(X, y)

    def kill():
        held = client.run(lambda dask_worker: (len(dask_worker.data), os.getpid())).values()
        killed.append(max(held))
        os.kill(killed[0][1], signal.SIGKILL)

    after_round(monkeypatch, 3, kill)
    found = ab.dask.fit(model, parted(X, 800), parted(y, 800))
    assert killed[0][0] > 0
    assert_same_model(found, expected)
    assert_array_equal(
        ab.dask.predict(found, da.from_array(X, (999, 3))).compute(), expected.predict(X)
    )
    client.wait_for_workers(2, timeout=60)
    assert_nothing_is_left(client)


def test_a_fit_that_fails_or_is_interrupted_leaves_nothing(client, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    X, y = smooth()
    with pytest.raises(ValueError, match="y contains NaN") as failed:
        ab.dask.fit(boosted(stump()), parted(X, 40), parted(np.r_[y[1:], np.nan], 40))
    after_round(monkeypatch, 2, interrupt)
    with pytest.raises(KeyboardInterrupt) as interrupted:
        ab.dask.fit(boosted(stump()), parted(X, 40), parted(y, 40))
    assert_nothing_is_left(client)
    assert all(error.traceback for error in (failed, interrupted))  # which hold the fits' frames


def test_what_reaches_the_client_does_not_grow_with_the_rows():
    class Counting(InProcess):
        largest = 0

        def gather(self, futures):
            found = super().gather(futures)
            self.largest = max(self.largest, len(pickle.dumps(found)))
            return found

    sizes = []
    for n_rows in 1000, 20_000:
        X, y = smooth(n_rows)
        ab.dask.fit(
            boosted(binned(), 2),
            parted(X, n_rows // 2),
            parted(y, n_rows // 2),
            client=(counting := Counting()),
        )
        sizes.append(counting.largest)
    assert sizes[0] == sizes[1] < 20_000
