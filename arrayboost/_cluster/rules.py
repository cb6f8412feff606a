"""Running a rule's own code on every part.

The client runs it on one row of weight 0. Wherever it reduces over the rows, each part is asked to
run it as far as there, given the answers so far. Once the client is through, they all finish it.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .._core.engine import Array, Engine
from .._core.learners.learner import Channels, Verdicts
from .._core.parts.questions import Parts, Progress, Report
from .._core.rules.rule import Rate, Rule
from .._core.weights import fixed_weights
from .._runtime.engines import HOST_ENGINE

# Of (engine, part, progress, *arguments). It gives the rule, its state and the input weights.
Procedure = Callable[..., tuple[Rule, Array, Array]]


class _PausedError(Exception):
    """Carries what a part has come to."""


class Pool:
    """The client's side of one procedure at a time."""

    def __init__(self, parts: Parts, rate: Rate) -> None:
        self.engine = replace(HOST_ENGINE, pool=self._pooled)
        self._parts, self._rate = parts, rate
        self._call: tuple[Procedure, tuple[Any, ...]]
        self._answers: list[Array] = []

    def begin(self, procedure: Procedure, *arguments: Any) -> None:
        self._call, self._answers = (procedure, arguments), []

    def end(self) -> None:
        self._parts.tell(_to_the_end, *self._call, self._answers, self._rate)

    def _pooled(self, reduction: str, of_the_stand_in: Array) -> Array:
        report = self._parts.ask(_to_the_next_reduction, *self._call, list(self._answers))()
        self._answers += report.sums + report.maxima
        return self._answers[-1]


def start(
    engine: Engine, part: Any, progress: None, kind: type[Rule], n_classes: int, loss: str
) -> tuple[Rule, Array, Array]:
    shape = kind.members_per_model(n_classes), part.weight.shape[0]
    target, weights = (engine.xp.broadcast_to(x, shape) for x in (part.target, part.weight))
    rule, rows = kind.start(engine, target, weights, n_classes, loss)
    return rule, rows, fixed_weights(engine, part.weight[None, :])[0, :]


def finish_round(
    engine: Engine, part: Any, progress: Progress, output: Array, member: Array, rate: Rate
) -> tuple[Rule, Array, Array]:
    rule, verdicts = replace(progress.rule, engine=engine), Verdicts(progress.leaf, output, member)
    return rule, rule.round(progress.rows, lambda *_: verdicts, rate)[0], progress.weight


def _with_answers(engine: Engine, answers: list[Array]) -> Engine:
    waiting = iter(answers)

    def pool(reduction: str, found: Array) -> Array:
        if (answer := next(waiting, None)) is None:
            raise _PausedError(Report([found], []) if reduction == "sum" else Report([], [found]))
        return answer

    return replace(engine, pool=pool)


def _until_paused(work: Callable[[], object]) -> Any:
    try:
        work()
    except _PausedError as paused:
        return paused.args[0]
    raise AssertionError("a part ran further than the client did")


def _to_the_next_reduction(
    engine: Engine,
    part: Any,
    progress: Progress,
    procedure: Procedure,
    arguments: tuple[Any, ...],
    answers: list[Array],
) -> Any:
    return _until_paused(
        lambda: procedure(_with_answers(engine, answers), part, progress, *arguments)
    )


def _to_the_end(
    engine: Engine,
    part: Any,
    progress: Progress,
    procedure: Procedure,
    arguments: tuple[Any, ...],
    answers: list[Array],
    rate: Rate,
) -> Progress:
    """And on into the next round, as far as its learner."""
    rule, rows, weight = procedure(_with_answers(engine, answers), part, progress, *arguments)

    def fit(channels: Channels, live: Array) -> Verdicts:
        raise _PausedError(channels)

    channels, xp = _until_paused(lambda: rule.round(rows, fit, rate)), engine.xp
    roots = xp.broadcast_to(xp.astype(engine.arange(rows.shape[0]), xp.int16)[:, None], rows.shape)
    nowhere: Any = None  # an engine cannot travel
    return Progress(replace(rule, engine=nowhere), rows, weight, channels, roots)
