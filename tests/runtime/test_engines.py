import _thread
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from arrayboost import fit_many
from arrayboost._runtime import engines
from arrayboost._runtime.backends import HOST, backend_of
from tests.helpers import bagged, boosted, smooth


@pytest.mark.parametrize(
    ("variable", "n_jobs", "expected"),
    [("3", None, 3), ("", None, 8), ("3", 2, 2), ("3", -1, 8), ("", -2, 7), ("", -99, 1)],
)
def test_thread_count(monkeypatch, variable, n_jobs, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    monkeypatch.setattr(engines, "_cores", lambda: 8)
    assert engines.thread_count(HOST, n_jobs) == expected


def test_pytorchs_thread_count_stays_as_it_was_for_everyone_else(torch, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(3)
    X, y = smooth()
    X = torch.asarray(X)
    model = boosted().fit(X, y)

    def on_a_new_thread(call):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(call).result()

    def count_after_predicting(_=None):
        model.predict(X)
        return torch.get_num_threads()

    with engines.engine_on(backend_of(X), 2) as engine:
        assert engine.map(lambda _: time.sleep(0.01) or torch.get_num_threads(), "abcd") == [1] * 4
        assert on_a_new_thread(count_after_predicting) == 3
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(count_after_predicting, range(100))) == {3}
    stages = model.staged_predict(X)
    next(stages)
    assert torch.get_num_threads() == on_a_new_thread(torch.get_num_threads) == 3


@pytest.mark.parametrize("failing", [0, 1, 7])
def test_an_error_on_any_thread_reaches_the_caller(failing):
    def work(item):
        time.sleep(0.005)
        return 1 / (item - failing)

    with pytest.raises(ZeroDivisionError), engines.engine_on(HOST, 3) as engine:
        engine.map(work, range(30))


@pytest.mark.parametrize(
    "model",
    [boosted(None, 20_000, n_jobs=2), bagged(None, 1000, n_jobs=2)],
    ids=["boosting", "bagging"],
)
def test_ctrl_c_ends_a_long_batch_and_its_threads(model, request):
    """Run to the end, either would take many minutes."""
    X, y = smooth(2000, 20)
    # A process that was started in the background ignores the signal.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    timer = threading.Timer(0.5, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        fit_many(model, X, np.tile(y, (64, 1)))
    timer.join()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("arrayboost")]
