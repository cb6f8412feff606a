"""Setting up the core's engine on a back end: its tile size and its threads."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from .._core.engine import Engine, Tuning
from .allocator import keeping_freed_memory
from .backends import HOST, Backend

CPU_TILE_CELLS = 2**17  # smaller tiles wait on the GIL, and larger ones on memory
GPU_TILE_CELLS = 2**26
_GPU_BYTES_PER_CELL = 400  # generous room for the arrays that one tile has in flight

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class _AbandonedError(Exception):
    """Ends a thread's work after another thread has failed or been interrupted."""


class Threads:
    """Maps over items on several threads. A map inside a map stays on the thread that it is on."""

    def __init__(self, count: int, backend: Backend = HOST) -> None:
        self.count, self._backend = count, backend
        self._pool: ThreadPoolExecutor | None = None
        self._busy = False
        self._abandoned = False

    def map(self, function: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
        if self._busy or self.count == 1 or len(items) < 2:
            found = []
            for item in items:
                self.check()
                found.append(function(item))
            return found
        if self._pool is None:
            self._pool = ThreadPoolExecutor(self.count - 1, "arrayboost")
        results: dict[int, _Result] = {}
        waiting, lock = enumerate(items), threading.Lock()

        def work() -> None:
            try:
                while True:
                    with lock:
                        taken = next(waiting, None)
                    if taken is None:
                        return
                    self.check()
                    results[taken[0]] = function(taken[1])
            except _AbandonedError:
                return  # the thread that failed reports why
            except BaseException:
                self._abandoned = True
                raise

        def help_out() -> None:
            with running_on(self._backend):
                work()

        self._busy = True
        helpers = [self._pool.submit(help_out) for _ in range(min(self.count, len(items)) - 1)]
        work()
        for helper in helpers:
            helper.result()
        self._busy = False
        return [results[index] for index in range(len(items))]

    def close(self) -> None:
        self._abandoned = True
        if self._pool is not None:
            self._pool.shutdown()

    def check(self) -> None:
        if self._abandoned:
            raise _AbandonedError


def thread_count(backend: Backend, n_jobs: int | None) -> int:
    """The number of threads to use. As in scikit-learn, -1 is every core and -2 all but one."""
    if backend.on_gpu or backend.library == "strict":
        return 1
    if n_jobs is None:
        asked = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
        return int(asked) if asked.isdigit() and int(asked) > 0 else _cores()
    return n_jobs if n_jobs > 0 else max(_cores() + 1 + n_jobs, 1)


@contextmanager
def engine_on(backend: Backend, n_jobs: int | None) -> Iterator[Engine]:
    threads = Threads(thread_count(backend, n_jobs), backend)
    with running_on(backend), keeping_freed_memory(), closing(threads):
        yield new_engine(backend, threads)


def new_engine(backend: Backend, threads: Threads | None = None) -> Engine:
    """An engine for use inside `running_on(backend)`, with its device selected."""
    tuning, threads = tuning_for(backend), threads or Threads(1)
    return Engine(backend.xp, backend.device, backend.powers_of_two, tuning, threads)


def tuning_for(backend: Backend) -> Tuning:
    if not backend.on_gpu:
        return Tuning(CPU_TILE_CELLS, fixed_shapes=False)
    most = backend.free_bytes() // _GPU_BYTES_PER_CELL
    return Tuning(max(min(GPU_TILE_CELLS, most), 1), fixed_shapes=True)


@contextmanager
def running_on(backend: Backend) -> Iterator[None]:
    """The settings that the core needs. Each holds for this thread alone."""
    with ExitStack() as stack:
        stack.enter_context(
            np.errstate(all="warn", over="ignore", under="ignore")
        )  # the core clips
        if backend.library == "torch":
            torch = import_module("torch")
            if torch.is_inference_mode_enabled():  # our other threads could not fill its tensors
                stack.enter_context(torch.inference_mode(False))
            # Its threads would compete with ours. `set_num_threads` would reach other threads too.
            if not backend.on_gpu and torch.get_num_threads() > 1:
                stack.enter_context(_openmp().limit(limits=1))
        yield


# Once glibc has freed a block of this size it keeps smaller ones. Otherwise it would give each
# tile's arrays back to the system, and fault them in again. The block is never touched.
np.empty(2**25 - 2**16, np.uint8)

HOST_ENGINE = new_engine(HOST)  # for the small arrays that describe a model


@cache
def _cores() -> int:
    return int(joblib.cpu_count())


@cache
def _openmp() -> Any:
    return ThreadpoolController().select(user_api="openmp")
