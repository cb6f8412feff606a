"""Repeating a step by replaying it: as a CUDA graph on a GPU, and from a tape on NumPy.

A round is a hundred or so small operations. Replaying them saves calling each from Python, which is
most of the cost of a small fit.
"""

import operator
import threading
import traceback
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

from .._core.engine import Array, Namespace
from . import gpu_memory
from .backends import Backend, map_arrays
from .tape import capture_numpy

_State = TypeVar("_State")
_Record = TypeVar("_Record")

# It may be handed a function, through which it must then pass the arrays that it changes.
Work = Callable[..., None]
# Records the work without doing it, and gives its replay. Leaving frees the recording's memory.
Capture = Callable[[Work], AbstractContextManager[Callable[[], None]]]

# PyTorch allows one capture at a time in a process, and no memory to be freed during it.
_CAPTURING = threading.Lock()


def repeat(
    xp: Namespace,
    step: Callable[[_State], tuple[_State, _Record]],
    state: _State,
    capture: Capture | None,
    warn: Callable[[str], None],
) -> Generator[tuple[_State, _Record], None, None]:
    """The state and the record after each step, without end.

    The next step may overwrite a state. Close the generator to free what it holds.
    """
    if capture is not None:
        # The first step loads kernels, which a capture may not, and shows what a replay must give.
        before, (state, record) = state, step(state)
        yield state, record
        fault = yield from _replays(xp, step, before, (state, record), capture)
        warn(f"The rounds run eagerly, which is slower, because {fault}")
    while True:
        state, record = step(state)
        yield state, record


def capture_on(backend: Backend) -> Capture | None:
    """How to capture a step there, if there is a way. A graph needs memory of its own."""
    if not backend.on_gpu:
        return capture_numpy if backend.library == "numpy" else None
    if backend.library == "torch":
        return None if gpu_memory.is_torch_allocator_plugged_in(backend.device) else _capture_torch
    if backend.knows_free_bytes():
        return _capture_cupy
    with backend.selected():  # the user's allocator may have taken nearly all of the device
        has_room = gpu_memory.cupy_bytes_for_a_new_pool() >= gpu_memory.ASSUMED_BYTES
    return _capture_cupy if has_room else None


def _replays(
    xp: Namespace,
    step: Callable[[_State], tuple[_State, _Record]],
    start: _State,
    expected: tuple[_State, _Record],
    capture: Capture,
) -> Generator[tuple[_State, _Record], None, str]:
    """The steps after the first. If the replay cannot be trusted, there are none, but a reason."""
    # A replay writes to arrays from outside its own memory, so none of that outlives it.
    state = map_arrays(partial(xp.asarray, copy=True), start)
    buffers = state, map_arrays(xp.zeros_like, expected[1])

    def step_in_place(watched: Callable[[Array], Array] = lambda x: x) -> None:
        own = map_arrays(watched, buffers)
        for buffer, new in zip(_arrays(own), _arrays(step(own[0])), strict=True):
            if new is not buffer:
                buffer[...] = new

    with ExitStack() as stack:
        try:
            replay = stack.enter_context(capture(step_in_place))
            replay()
        except Exception as error:  # the libraries raise many kinds, and none need end the fit
            return f"a round could not be captured: {error}"
        for ours, theirs in zip(_arrays(buffers), _arrays(expected), strict=True):
            if not xp.all((ours == theirs) | ((ours != ours) & (theirs != theirs))):
                return "a replay differed from the round that it captured."
        copy_record = _copier(xp, buffers[1])
        while True:
            replay()
            yield state, copy_record()


def _copier(xp: Namespace, value: Any) -> Callable[[], Any]:
    """A function that copies the arrays in some nested tuples and lists, with no more looking."""
    if hasattr(value, "shape"):
        return partial(xp.asarray, value, copy=True)
    if not isinstance(value, tuple | list):
        return lambda: value
    make: Any = list if isinstance(value, list) else partial(tuple.__new__, type(value))
    fields = [_copier(xp, field) for field in value]
    return lambda: make(map(operator.call, fields))


def _arrays(value: object) -> list[Array]:
    found: list[Array] = []
    map_arrays(found.append, value)
    return found


def _record(work: Work, end: Callable[[], Any]) -> Any:
    """End a capture that has begun, whatever happens. An error in the work is the one to raise."""
    try:
        work()
    except BaseException as error:
        traceback.clear_frames(error.__traceback__)  # they hold arrays in the graph's memory
        with suppress(Exception):
            end()
        raise
    return end()


@contextmanager
def _capture_torch(work: Work) -> Iterator[Work]:
    cuda = import_module("torch").cuda
    graph, stream = cuda.CUDAGraph(), cuda.Stream()
    try:
        # `torch.cuda.graph` would leave its stream current after a failed capture.
        stream.wait_stream(cuda.current_stream())
        with _CAPTURING, cuda.stream(stream):
            cuda.empty_cache()  # a graph has its own pool, which cannot draw on the cache
            graph.capture_begin(capture_error_mode="thread_local")
            _record(work, partial(_end_capture, graph))
        cuda.current_stream().wait_stream(stream)
        yield graph.replay
    finally:
        cuda.current_stream().synchronize()
        with _CAPTURING:
            graph.reset()
            cuda.empty_cache()  # nothing else takes back a dropped graph's memory


def _end_capture(graph: Any) -> None:
    """End PyTorch's capture. If it was invalidated, PyTorch raises before it restores its state."""
    try:
        graph.capture_end()
    except RuntimeError:
        torch = import_module("torch")
        # Its random numbers would stay in capture mode, which only a complete capture ends.
        with suppress(RuntimeError), warnings.catch_warnings(action="ignore"):
            empty = torch.cuda.CUDAGraph()
            empty.capture_begin(capture_error_mode="thread_local")
            empty.capture_end()
            empty.reset()
        raise


@contextmanager
def _capture_cupy(work: Work) -> Iterator[Work]:
    cuda = import_module("cupy").cuda
    # The graph keeps using its temporaries' addresses, so nothing else may be given them.
    pool, stream = cuda.MemoryPool(), cuda.Stream(non_blocking=True)
    try:
        cuda.get_current_stream().synchronize()
        with _CAPTURING:
            _hand_over(gpu_memory.cupy_pool(), pool)
            with stream, cuda.using_allocator(pool.malloc):
                stream.begin_capture()
                graph = _record(work, stream.end_capture)
        yield graph.launch
    finally:
        cuda.get_current_stream().synchronize()
        with _CAPTURING:
            pool.free_all_blocks()  # a pool that is merely dropped keeps them


def _hand_over(usual_pool: Any, graph_pool: Any) -> None:
    """Free a CuPy pool's cache, which a graph cannot use, and pass on the rest of its limit."""
    if usual_pool is None:
        return
    usual_pool.free_all_blocks()
    if usual_pool.get_limit():
        rest = usual_pool.get_limit() - usual_pool.total_bytes()
        graph_pool.set_limit(size=max(rest, 1))  # 0 would mean no limit
