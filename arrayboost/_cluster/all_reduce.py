"""Running code that reduces over the rows on every partition, as if they were one table.

The client runs it on one row of weight 0. Wherever it reduces over the rows, each partition is
asked to run it as far as there, given the answers so far. Once the client is through, the
partitions can finish it.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .._core.engine import Array, Engine
from .._runtime.engines import HOST_ENGINE
from .workers import Report, Workers


class PausedError(Exception):
    """Stops a partition's work, and carries what it has come to."""


def until_paused(work: Callable[[], object]) -> Any:
    try:
        work()
    except PausedError as paused:
        return paused.args[0]
    raise AssertionError("a partition ran further than the client did")


class AllReduce:
    """The client's side of one procedure at a time, which it follows with this `engine`."""

    def __init__(self, workers: Workers) -> None:
        self.engine = replace(HOST_ENGINE, reducer=self._all_reduce)
        self._workers = workers
        self._call: tuple[Callable[..., Any], tuple[Any, ...]]
        self._answers: list[Array] = []

    def begin(self, procedure: Callable[..., Any], *arguments: Any) -> None:
        """Start to follow `procedure(engine, partition, state, *arguments)` on every partition."""
        self._call, self._answers = (procedure, arguments), []

    def end(self) -> None:
        """Each partition's state becomes what the procedure returns."""
        self._workers.tell(_with_answers, *self._call, self._answers)

    def _all_reduce(self, reduction: str, of_the_stand_in: Array) -> Array:
        report = self._workers.ask(_to_the_next_reduction, *self._call, list(self._answers))()
        self._answers += report.sums + report.maxima
        return self._answers[-1]


def _with_answers(
    engine: Engine,
    partition: Any,
    state: Any,
    procedure: Callable[..., Any],
    arguments: tuple[Any, ...],
    answers: list[Array],
) -> Any:
    waiting = iter(answers)

    def reducer(reduction: str, found: Array) -> Array:
        if (answer := next(waiting, None)) is None:
            raise PausedError(Report([found], []) if reduction == "sum" else Report([], [found]))
        return answer

    return procedure(replace(engine, reducer=reducer), partition, state, *arguments)


def _to_the_next_reduction(*arguments: Any) -> Any:
    return until_paused(lambda: _with_answers(*arguments))
