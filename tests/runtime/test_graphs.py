"""Rounds as CUDA graphs. What needs no GPU is also tried on a simulated graph."""

import gc
import warnings
from contextlib import contextmanager
from importlib import import_module

import numpy as np
import pytest
from sklearn.base import clone

from arrayboost import fit_many
from arrayboost._core.boosting_round import Round
from arrayboost._demo import check
from arrayboost._runtime import graphs
from arrayboost._runtime.hardware import held_bytes
from arrayboost._training.boosting import local_booster
from arrayboost._training.planning import workload
from tests.helpers import (
    ENSEMBLES,
    assert_identical,
    boosted,
    messy,
    smooth,
    summed,
    uneven_weights,
)

BOOSTERS = {
    name: case for name, case in ENSEMBLES.items() if getattr(case[0], "resample", None) == "auto"
} | {"poisson": (summed(algorithm="poisson"), 5)}


def forms_of(state):
    return [(x.shape, x.dtype, x.device) for x in graphs._arrays(state)]


@pytest.mark.parametrize("name", BOOSTERS)
@pytest.mark.parametrize("cells", [200, 2**26], ids=["tiled", "whole"])
def test_a_round_reads_nothing_from_the_device_and_sends_nothing_to_it(torch, name, cells):
    from benchmarks.traffic import round_on_meta, traffic_of

    model, n_classes = BOOSTERS[name]
    X, y = messy(n_classes=n_classes)
    weights = np.stack([uneven_weights(len(y), seed) for seed in range(2)])
    step, state = round_on_meta(model, X, y, weights, cells)
    after, _ = step(state)  # meta tensors have no values, so any read raises
    assert forms_of(after) == forms_of(state)
    assert traffic_of(step, state).from_host == 0


@contextmanager
def simulated(work):
    yield work


@pytest.fixture
def capture_with(monkeypatch, fixed_shapes):
    """Call this with a function of the back end's capture and the work, to use in its place."""

    def use(capture):
        def capture_on(backend):
            return lambda work: capture(graphs.capture_on(backend) or simulated, work)

        for module in workload, local_booster:
            monkeypatch.setattr(module, "capture_on", capture_on)
        fixed_shapes()

    return use


@pytest.mark.parametrize("name", BOOSTERS)
def test_replayed_rounds_give_the_same_model(capture_with, name):
    model, n_classes = BOOSTERS[name]
    X, y = messy(n_classes=n_classes)
    reference, captured = clone(model).fit(X, y), []
    capture_with(lambda capture, work: captured.append(work) or capture(work))
    assert_identical(clone(model).fit(X, y), reference)
    assert len(captured) == 1


def test_stump_rounds_are_replayed_on_a_gpu(gpu, monkeypatch):
    X, y = messy(2000)
    expected, calls, call = boosted(None, 40).fit(X, y), [], Round.__call__
    monkeypatch.setattr(Round, "__call__", lambda *args: calls.append(1) or call(*args))
    assert_identical(boosted(None, 40).fit(gpu(X), y), expected)
    assert len(calls) == 2  # the first round, and the capture


def ending_in(error):
    def capture_badly(capture, work):
        def work_then_fail():
            work()
            raise error("not permitted")

        return capture(work_then_fail)

    return capture_badly


def doing_it_twice(capture, work):
    return capture(lambda: (work(), work()))


def doing_nothing(capture, work):
    return simulated(lambda: None)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (ending_in(RuntimeError), "could not be captured: not permitted"),
        (doing_it_twice, "differed"),
        (doing_nothing, "differed"),
    ],
    ids=["error", "wrong", "idle"],
)
def test_a_bad_graph_gets_one_warning_and_changes_no_model(
    backend, capture_with, tile_cells, fault, reason
):
    X, y = smooth()
    expected = [boosted().fit(X, labels) for labels in (y, 1 - y)]
    capture_with(fault)
    tile_cells(len(y))  # a graph for each model
    with pytest.warns(UserWarning, match=f"run eagerly.*{reason}") as caught:
        batch = fit_many(boosted(n_jobs=1), backend(X), [y, 1 - y])
    assert [x.filename for x in caught] == [__file__]
    for ours, theirs in zip(batch, expected, strict=True):
        assert_identical(ours, theirs)


@contextmanager
def interrupting_a_replay(capture, work):
    def interrupt():
        raise KeyboardInterrupt

    with capture(work) as replay:
        steps = iter([replay, replay, interrupt])
        yield lambda: next(steps)()


@pytest.mark.parametrize(
    ("fault", "n_fits", "is_interrupted"),
    [
        (None, 200, False),
        (ending_in(RuntimeError), 20, False),
        (doing_it_twice, 20, False),
        (ending_in(KeyboardInterrupt), 20, True),
        (interrupting_a_replay, 20, True),
    ],
    ids=["sound", "error", "wrong", "interrupted-capture", "interrupted-replay"],
)
def test_memory_is_flat(gpu, capture_with, request, fault, n_fits, is_interrupted):
    """With the collector off, so that no array waits for it. No other program may use the GPU."""
    if fault:
        capture_with(fault)
    request.addfinalizer(gc.enable)
    gc.disable()
    X, y = smooth(200, 2)
    X, weights, held, n_interrupts = gpu(X), uneven_weights(200), [], 0
    for _ in range(n_fits):
        try:
            with warnings.catch_warnings(action="ignore" if fault else "error"):
                boosted(None, 3 if fault else 2).fit(X, y, weights)
        except KeyboardInterrupt:
            n_interrupts += 1
        held.append(held_bytes(gpu.backend))
    assert n_interrupts == n_fits * is_interrupted
    assert max(held[5:]) <= max(held[:5])


def test_the_librarys_cache_is_emptied_before_a_capture(gpu, monkeypatch):
    library, events = import_module(gpu.backend.library), []
    if gpu.name == "cuda":
        monkeypatch.setattr(library.cuda, "empty_cache", lambda: events.append("emptied"))
    pool = library.get_default_memory_pool() if gpu.name == "cupy" else None
    gpu(np.zeros(2**22))  # which is freed at once, into the cache
    with graphs.capture_on(gpu.backend)(lambda: events.append(pool and pool.free_bytes())):
        assert events == ["emptied", None] if pool is None else events[0] < 2**22


def test_a_spoilt_capture_harms_no_later_work(gpu):
    assert check._recovery(gpu.backend)[:2] == (True, "same")
