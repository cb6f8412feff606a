"""`n_shards`, through joblib and on a Dask cluster on the loopback address."""

import os
import signal
import threading
import time

import joblib
import numpy as np
import pytest

from arrayboost import fit_many
from tests.helpers import IGNORES_OPEN_SOCKETS, assert_identical, bagged, boosted, smooth

pytestmark = IGNORES_OPEN_SOCKETS


def assert_same_batch(ours, theirs):
    for one, other in zip(ours, theirs, strict=True):
        assert_identical(one, other)
        assert one.get_params(deep=False).keys() == other.get_params(deep=False).keys()


@pytest.mark.parametrize("n_shards", [1, 3, 99])
def test_shards_change_nothing(backend, n_shards):
    X, y = zip(
        *(smooth(30 + seed, n_classes=2 + seed % 2, seed=seed) for seed in range(5)), strict=True
    )
    X, params = (
        list(map(backend, X)),
        {"random_state": range(5), "voting": ["hard"] * 3 + ["soft"] * 2},
    )
    sharded = fit_many(bagged(), X, y, params=params, n_shards=n_shards)
    assert_same_batch(sharded, fit_many(bagged(), X, y, params=params))


def test_a_dask_cluster_gives_the_same_models_even_if_a_worker_is_killed(client):
    X, _ = smooth(2000, 10)
    Y = X.T + np.random.default_rng(0).normal(size=X.T.shape) > 0
    model, killed = boosted(None, 400), []
    processes = client.run(os.getpid)

    def kill_a_busy_worker():
        deadline = time.monotonic() + 60
        while not killed and time.monotonic() < deadline:
            busy = [worker for worker, tasks in client.processing().items() if tasks]
            if busy:
                os.kill(processes[busy[0]], signal.SIGKILL)
                killed.append(busy[0])
            time.sleep(0.01)

    expected = fit_many(model, X, Y)
    killer = threading.Thread(target=kill_a_busy_worker)
    with joblib.parallel_config(backend="dask"):
        assert_same_batch(fit_many(model, X, Y, n_shards=2), expected)
        killer.start()
        assert_same_batch(fit_many(model, X, Y, n_shards=5), expected)
    killer.join()
    assert killed
