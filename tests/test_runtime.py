"""Threads, and the GPU's way of running, tried with stand-ins where there is no GPU."""

import _thread
import signal
import threading
import time

import numpy as np
import pytest
from sklearn.base import clone

from arrayboost import fit_many
from arrayboost._runtime import engines, graphs
from arrayboost._runtime.backends import HOST, map_arrays
from arrayboost._training import boosting

from .helpers import ENSEMBLES, assert_identical, bagged, boosted, messy, smooth, uneven_weights

BOOSTERS = [name for name, (model, _) in ENSEMBLES.items() if hasattr(model, "learning_rate")]


@pytest.mark.parametrize("name", BOOSTERS)
@pytest.mark.parametrize("cells", [200, 2**26], ids=["tiled", "whole"])
def test_a_round_reads_nothing_from_the_device_and_sends_nothing_to_it(torch, name, cells):
    from benchmarks.traffic import round_on_meta, traffic_of

    model, n_classes = ENSEMBLES[name]
    X, y = messy(n_classes=n_classes)
    weights = np.stack([uneven_weights(len(y), seed) for seed in range(2)])
    step, state = round_on_meta(model, X, y, weights, cells)
    after, _ = step(state)  # meta tensors have no values, so any read raises
    assert [(x.shape, x.dtype, x.device) for x in after] == [
        (x.shape, x.dtype, x.device) for x in state
    ]
    assert traffic_of(step, state).from_host == 0


def recapture(function):
    """Stands in for a CUDA graph: each replay overwrites the same output arrays."""
    outputs = []

    def replay():
        fresh = []
        map_arrays(fresh.append, result := function())
        if not outputs:
            graph.result.extend(map_arrays(np.copy, result))
            map_arrays(outputs.append, graph.result)
        for output, new in zip(outputs, fresh, strict=True):
            output[...] = new

    graph = graphs.Graph(replay, [])
    return graph


@pytest.fixture
def capture_with(monkeypatch):
    def use(capture):
        new_engine = engines.new_engine
        monkeypatch.setattr(
            engines,
            "new_engine",
            lambda *args: engines.Engine(**vars(new_engine(*args)) | {"fixed_shapes": True}),
        )
        monkeypatch.setattr(boosting, "capture_on", lambda _: capture)

    return use


@pytest.mark.parametrize("name", BOOSTERS)
def test_replayed_rounds_give_the_same_model(capture_with, name):
    model, n_classes = ENSEMBLES[name]
    X, y = messy(n_classes=n_classes)
    reference, captured = clone(model).fit(X, y), []
    capture_with(lambda function: captured.append(function) or recapture(function))
    assert_identical(clone(model).fit(X, y), reference)
    assert len(captured) == 1


@pytest.mark.parametrize("verbose", [0, 1])
def test_a_failed_capture_runs_eagerly_and_says_so(capture_with, capsys, verbose):
    def fail(function):
        raise RuntimeError("operation not permitted when stream is capturing")

    X, y = smooth()
    reference = boosted().fit(X, y)
    capture_with(fail)
    assert_identical(boosted(verbose=verbose).fit(X, y), reference)
    assert ("run eagerly: operation not permitted" in capsys.readouterr().err) == bool(verbose)


def test_stump_rounds_are_captured_on_a_real_gpu(backend, capsys):
    if not backend.backend.on_gpu:
        pytest.skip("needs a GPU")
    X, y = messy(5000)
    assert_identical(boosted(None, 40, verbose=1).fit(backend(X), y), boosted(None, 40).fit(X, y))
    assert "eagerly" not in capsys.readouterr().err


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


def test_pytorchs_thread_count_is_put_back(torch):
    before = torch.get_num_threads()
    X, y = smooth()
    stages = boosted().fit(torch.asarray(X), y).staged_predict(torch.asarray(X))
    next(stages)
    assert torch.get_num_threads() == before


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
