"""The partitions of a table as Dask futures, and calls on all of them.

Every task is a pure function of earlier ones. So Dask rebuilds whatever a lost worker held, from
its rows and the rounds so far.
"""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any, NamedTuple
from weakref import WeakSet

import numpy as np

from .._core.engine import Array, Engine
from .._runtime.backends import backend_of, map_arrays, to_host
from .._runtime.devices import Device, backend_for
from .._runtime.engines import engine_on
from .sizeof import register_sizes

Call = tuple[Callable[..., Any], tuple[Any, ...]]


class Report(NamedTuple):
    """A partition's answer to a question. The partitions' reports are combined array by array."""

    sums: list[Array]
    maxima: list[Array]


class Workers:
    """Calls each function on every partition, as `function(engine, partition, state, *arguments)`.

    A partition is a record with a `weight` array, which says where it lives. Its state is whatever
    the last function that it was told returned, and None at first.
    """

    def __init__(self, client: Any) -> None:
        self._client = client
        self._futures: WeakSet[Any] = WeakSet()
        self.partitions: list[Any] = []
        self._states: list[Any] = []
        self._told: list[Call] = []
        self._asked: list[tuple[Call, list[Report]]] = []

    def require(self, device: Device) -> None:
        """Raise unless every worker has the device. The client needs none."""
        if device is not None:
            self._client.run(_look_for, device)

    def compute(self, tasks: list[Any]) -> list[Any]:
        return [self._own(future) for future in self._client.compute(tasks)]

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._own(self._client.submit(partial(_sized, function), *arguments, pure=False))

    def gather(self, function: Callable[..., Any], futures: list[Any]) -> list[Any]:
        """The function's small result for each."""
        found: list[Any] = self._client.gather([self.submit(function, x) for x in futures])
        return found

    def start(self, partitions: list[Any]) -> None:
        self.partitions, self._states = partitions, [None] * len(partitions)

    def turn(self, function: Callable[..., Any], *arguments: Any) -> None:
        """Replace each partition with what the function makes of it."""
        self.partitions = self._on_each(partial(_call, (function, arguments), False))

    def each(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        found: list[Any] = self._client.gather(
            self._on_each(partial(_call, (function, arguments), True))
        )
        return found

    def tell(self, function: Callable[..., Any], *arguments: Any) -> None:
        if self._asked:
            self._flush()
        self._told.append((function, arguments))

    def ask(self, function: Callable[..., Report], *arguments: Any) -> Callable[[], Report]:
        """Queue a question. The queued ones go out together once an answer is wanted."""
        answer: list[Report] = []
        self._asked.append(((function, arguments), answer))

        def wait() -> Report:
            if not answer:
                self._flush()
            return answer[0]

        return wait

    def release(self) -> None:
        """Let go of every future, one by one, since an exception's frames may still hold them."""
        for future in list(self._futures):
            future.release()

    def _flush(self) -> None:
        asked, self._asked = self._asked, []
        by_partition = self._client.gather(
            self._on_each(partial(_answer, [call for call, _ in asked]))
        )
        for (_, answer), reports in zip(asked, zip(*by_partition, strict=True), strict=True):
            sums, maxima = (zip(*arrays, strict=True) for arrays in zip(*reports, strict=True))
            answer.append(
                Report([reduce(np.add, x) for x in sums], [reduce(np.maximum, x) for x in maxima])
            )

    def _on_each(self, function: "partial[Any]") -> list[Any]:
        if self._told:
            told, self._told = self._told, []
            self._states = self._on_each(partial(_obey, told))
        # In a group of their own. Dask places a large group with few inputs with no regard to them.
        group = f"{function.func.__name__.strip('_')}-{uuid.uuid4().hex}"
        keys = [(group, index) for index in range(len(self.partitions))]
        futures = self._client.map(function, self.partitions, self._states, key=keys)
        return list(map(self._own, futures))

    def _own(self, future: Any) -> Any:
        self._futures.add(future)
        return future


def _look_for(device: Device) -> None:
    backend_for(device)


def _sized(function: Callable[..., Any], *arguments: Any) -> Any:
    register_sizes()
    return function(*arguments)


@contextmanager
def _where(partition: Any) -> Iterator[tuple[Engine, Callable[[Any], Any]]]:
    """An engine of one thread, since Dask has the others; and what brings arguments to it."""
    register_sizes()
    backend = backend_of(partition.weight)
    with backend.selected(), engine_on(backend, 1) as engine:
        yield engine.with_fixed_shapes(False), backend.send_all


def _call(call: Call, is_small: bool, partition: Any, state: Any) -> Any:
    with _where(partition) as (engine, sent):
        found = call[0](engine, partition, state, *sent(call[1]))
        return map_arrays(to_host, found) if is_small else found


def _obey(calls: list[Call], partition: Any, state: Any) -> Any:
    for call in calls:
        state = _call(call, False, partition, state)
    return state


def _answer(calls: list[Call], partition: Any, state: Any) -> list[Report]:
    return [_call(call, True, partition, state) for call in calls]
