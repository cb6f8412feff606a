"""The parts of a table as Dask futures, and calls on all of them.

Every task is a pure function of earlier ones. So Dask rebuilds whatever a lost worker held, from
its rows and the rounds so far.
"""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any
from weakref import WeakSet

import numpy as np

from .._core.engine import Engine
from .._core.parts.questions import Progress, Report
from .._runtime.backends import backend_of, map_arrays, to_host
from .._runtime.engines import engine_on
from .sizes import register_sizes

Call = tuple[Callable[..., Any], tuple[Any, ...]]


class Workers:
    """Implements `Parts`. A part is a record with a `weight` array, which says where it lives."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._futures: WeakSet[Any] = WeakSet()
        self.parts: list[Any] = []
        self._progress: list[Any] = []
        self._told: list[Call] = []
        self._asked: list[tuple[Call, list[Report]]] = []

    def compute(self, tasks: list[Any]) -> list[Any]:
        return [self._own(future) for future in self._client.compute(tasks)]

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._own(self._client.submit(partial(_sized, function), *arguments, pure=False))

    def gather(self, function: Callable[..., Any], futures: list[Any]) -> list[Any]:
        """The function's small result for each."""
        found: list[Any] = self._client.gather([self.submit(function, x) for x in futures])
        return found

    def start(self, parts: list[Any]) -> None:
        self.parts, self._progress = parts, [None] * len(parts)

    def turn(self, function: Callable[..., Any], *arguments: Any) -> None:
        """Replace each part with what the function makes of it."""
        self.parts = self._on_each(partial(_call, (function, arguments), False))

    def each(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        found: list[Any] = self._client.gather(
            self._on_each(partial(_call, (function, arguments), True))
        )
        return found

    def tell(self, function: Callable[..., Progress], *arguments: Any) -> None:
        if self._asked:
            self._flush()
        self._told.append((function, arguments))

    def ask(self, function: Callable[..., Report], *arguments: Any) -> Callable[[], Report]:
        answer: list[Report] = []
        self._asked.append(((function, arguments), answer))

        def wait() -> Report:
            if not answer:
                self._flush()
            return answer[0]

        return wait

    def release(self) -> None:
        """An exception's frames may still hold futures, so they are let go one by one."""
        for future in list(self._futures):
            future.release()

    def _flush(self) -> None:
        asked, self._asked = self._asked, []
        by_part = self._client.gather(self._on_each(partial(_answer, [call for call, _ in asked])))
        for (_, answer), reports in zip(asked, zip(*by_part, strict=True), strict=True):
            sums, maxima = (zip(*arrays, strict=True) for arrays in zip(*reports, strict=True))
            answer.append(
                Report([reduce(np.add, x) for x in sums], [reduce(np.maximum, x) for x in maxima])
            )

    def _on_each(self, function: "partial[Any]") -> list[Any]:
        if self._told:
            told, self._told = self._told, []
            self._progress = self._on_each(partial(_obey, told))
        # In a group of their own. Dask places a large group with few inputs with no regard to them.
        group = f"{function.func.__name__.strip('_')}-{uuid.uuid4().hex}"
        keys = [(group, index) for index in range(len(self.parts))]
        futures = self._client.map(function, self.parts, self._progress, key=keys)
        return list(map(self._own, futures))

    def _own(self, future: Any) -> Any:
        self._futures.add(future)
        return future


def _sized(function: Callable[..., Any], *arguments: Any) -> Any:
    register_sizes()
    return function(*arguments)


@contextmanager
def _where(part: Any) -> Iterator[tuple[Engine, Callable[[Any], Any]]]:
    """An engine of one thread, since Dask has the others; and what brings arguments to it."""
    register_sizes()
    backend = backend_of(part.weight)
    with backend.selected(), engine_on(backend, 1) as engine:
        yield engine.with_fixed_shapes(False), backend.send_all


def _call(call: Call, is_small: bool, part: Any, progress: Progress | None) -> Any:
    with _where(part) as (engine, sent):
        found = call[0](engine, part, progress, *sent(call[1]))
        return map_arrays(to_host, found) if is_small else found


def _obey(calls: list[Call], part: Any, progress: Progress | None) -> Progress | None:
    for call in calls:
        progress = _call(call, False, part, progress)
    return progress


def _answer(calls: list[Call], part: Any, progress: Progress) -> list[Report]:
    return [_call(call, True, part, progress) for call in calls]
