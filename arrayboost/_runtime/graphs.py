"""Repeating a step, as a CUDA graph where that is possible.

A round is a hundred or so small kernels. Replaying them as one graph saves launching each from
Python, which is most of the cost of a small fit.
"""

import threading
from collections.abc import Callable
from importlib import import_module
from typing import Any, Generic, NamedTuple, TypeVar

from .._core.engine import Array
from .backends import Backend, map_arrays

_State = TypeVar("_State", bound=tuple[Array, ...])
_Record = TypeVar("_Record")


class Graph(NamedTuple):
    replay: Callable[[], None]
    result: Any  # what the captured function returned; each replay overwrites its arrays
    memory: object = None  # whatever must outlive the graph's last replay


Capture = Callable[[Callable[[], Any]], Graph]


class Stepper(Generic[_State, _Record]):
    """Runs `step` again and again. With `capture`, every step after the first is a replay."""

    def __init__(
        self,
        backend: Backend,
        step: Callable[[_State], tuple[_State, _Record]],
        state: _State,
        capture: Capture | None,
        report: Callable[[str], None],
    ) -> None:
        self._xp, self._step, self._state = backend.xp, step, state
        self._capture, self._report = capture, report
        self._graph: Graph | None = None
        self._warm = False  # the first step loads kernels, which is not allowed during a capture

    def __next__(self) -> _Record:
        if self._warm and self._capture is not None:
            self._try_capture(self._capture)
            self._capture = None
        self._warm = True
        if self._graph is None:
            self._state, record = self._step(self._state)
            return record
        self._graph.replay()
        copied: _Record = map_arrays(self._copy, self._graph.result)
        return copied

    def _try_capture(self, capture: Capture) -> None:
        buffers = map_arrays(self._copy, self._state)

        def step_in_place() -> _Record:
            state, record = self._step(buffers)
            for buffer, new in zip(buffers, state, strict=True):
                if new is not buffer:
                    buffer[...] = new
            return record

        try:
            self._graph = capture(step_in_place)
        except Exception as error:  # the libraries raise many kinds, and none need end the fit
            self._report(f"CUDA graph capture failed, so the rounds run eagerly: {error}")
        else:
            self._state = buffers

    def _copy(self, x: Array) -> Array:
        return self._xp.asarray(x, copy=True)


def capture_on(backend: Backend) -> Capture | None:
    if not backend.on_gpu:
        return None
    return _capture_torch if backend.library == "torch" else _capture_cupy


# PyTorch allows one capture at a time in a process.
_CAPTURING = threading.Lock()


def _capture_torch(function: Callable[[], Any]) -> Graph:
    cuda = import_module("torch").cuda
    graph, stream = cuda.CUDAGraph(), cuda.Stream()
    # `torch.cuda.graph` would also empty the caller's memory cache, and leave its stream current
    # after a failed capture.
    stream.wait_stream(cuda.current_stream())
    with _CAPTURING, cuda.stream(stream):
        graph.capture_begin(capture_error_mode="thread_local")
        try:
            result = function()
        finally:
            graph.capture_end()
    cuda.current_stream().wait_stream(stream)
    return Graph(graph.replay, result)


def _capture_cupy(function: Callable[[], Any]) -> Graph:
    cuda = import_module("cupy").cuda
    # The graph keeps using its temporaries' addresses, so nothing else may be given them.
    pool, stream = cuda.MemoryPool(), cuda.Stream(non_blocking=True)
    cuda.get_current_stream().synchronize()
    with stream, cuda.using_allocator(pool.malloc):
        stream.begin_capture()
        try:
            result = function()
        finally:
            graph = stream.end_capture()
    return Graph(graph.launch, result, (pool, stream))
