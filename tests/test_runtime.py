"""Threads, and the libraries' settings."""

import _thread
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

from arrayboost import fit_many
from arrayboost._runtime import allocator, engines
from arrayboost._runtime.backends import HOST, backend_of

from .helpers import assert_identical, bagged, boosted, smooth


def test_a_device_without_float64_is_refused():
    strict = pytest.importorskip("array_api_strict")
    X = strict.ones((4, 1), dtype=strict.float32, device=strict.Device("no_float64"))
    with pytest.raises(TypeError, match="move the data to the CPU"):
        boosted().fit(X, [0, 0, 1, 1])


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


@pytest.mark.parametrize("mode", ["inference_mode", "no_grad"])
def test_pytorchs_modes_change_nothing(backend, torch, mode):
    if backend.backend.library != "torch":
        pytest.skip("is about PyTorch")
    X, y = smooth(10_000, 20)
    expected = boosted(n_jobs=2).fit(X, y)
    with getattr(torch, mode)():
        rows = backend(X)
        model = boosted(n_jobs=2).fit(rows, y)
        inside = model.decision_function(rows)
        assert not torch.is_grad_enabled()
    assert_identical(model, expected)
    for found in inside, model.decision_function(rows):
        assert_array_equal(backend.read(found), expected.decision_function(X))


def test_another_librarys_array_is_copied_to_the_host():
    class Foreign:
        def __array__(self, dtype=None, copy=None):
            return X

    X, y = smooth()
    predicted = boosted().fit(Foreign(), y).predict(Foreign())
    assert_array_equal(predicted, boosted().fit(X, y).predict(X), strict=True)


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


@pytest.mark.parametrize(
    ("model", "count"), [(boosted(), "6/6"), (bagged(), "4/4")], ids=["boosting", "bagging"]
)
def test_progress_bars(capsys, model, count):
    X, y = smooth()
    model.fit(X, y)
    assert capsys.readouterr() == ("", "")
    clone(model).set_params(verbose=1).fit(X, y)
    assert count in capsys.readouterr().err
    fit_many(model, X, [y] * 10, verbose=1)
    assert count.replace("/", "0/") + "0" in capsys.readouterr().err


@pytest.mark.parametrize("ends_first", [0, 1])
def test_freed_memory_is_kept_until_the_last_task_ends(monkeypatch, ends_first):
    settings = {}
    monkeypatch.setenv("MALLOC_TRIM_THRESHOLD_", "65536")
    monkeypatch.setattr(allocator, "_mallopt", lambda: settings.__setitem__)
    tasks = [ExitStack(), ExitStack()]
    for task in tasks:
        task.enter_context(allocator.keeping_freed_memory())
    tasks[ends_first].close()
    assert settings[allocator._TRIM] > 65536
    tasks[1 - ends_first].close()
    assert settings[allocator._TRIM] == 65536


@pytest.mark.parametrize("tracer", ["export", "fake"])
def test_a_failed_trace_leaves_the_model_unharmed(torch, tracer):
    X, y = smooth()
    model, rows = boosted().fit(X, y), torch.asarray(X)
    vars(backend_of(rows)).pop("_powers", None)  # as in a new process

    class Head(torch.nn.Module):
        def forward(self, x):
            return model.predict_proba(x)

    def trace():
        if tracer == "export":
            return torch.export.export(Head(), (rows,))
        with torch._subclasses.FakeTensorMode() as mode:
            return Head()(mode.from_tensor(rows))

    with pytest.raises(Exception, match=r"data-dependent|local_scalar"):
        trace()
    assert np.array_equal(model.predict_proba(rows).numpy(), model.predict_proba(X))
