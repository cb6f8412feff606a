"""Timing contenders side by side."""

import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass

from arrayboost._comparison import timed
from arrayboost._runtime.backends import HOST, Backend

MOST_RUNS = 7
SECONDS_EACH = 3  # a contender gets no further run once it has had this long


@dataclass(frozen=True)
class Contender:
    name: str
    amount: int  # of rounds, bags, models or calls in the job
    run: Callable[[int], object]  # does that many
    error: Callable[[object], float]  # on the test rows, of what `run` returned
    timed: int | None = None  # a slow contender does only this many, and its time is scaled
    backend: Backend = HOST


@dataclass(frozen=True)
class Comparison:
    """One job, and the contenders that do it."""

    title: str
    unit: str  # what a contender's amount counts
    contenders: list[Contender]
    metric: str = "error"  # or "R²"


def measure(job):
    """The contenders take turns, so that a busy spell on the machine slows them all alike."""
    print(job.title, file=sys.stderr)
    times, errors = {contender.name: [] for contender in job.contenders}, {}
    for contender in job.contenders:
        _time(contender, min(contender.timed or contender.amount, 2))  # to warm up
    for _ in range(MOST_RUNS):
        for contender in job.contenders:
            if sum(times[contender.name]) < SECONDS_EACH:
                seconds, result = _time(contender, contender.timed or contender.amount)
                times[contender.name].append(seconds)
                if contender.name not in errors:
                    errors[contender.name] = float(contender.error(result))
    return {
        "title": job.title,
        "unit": job.unit,
        "metric": job.metric,
        "rows": [
            {
                "name": x.name,
                "seconds": statistics.median(times[x.name]) * x.amount / (x.timed or x.amount),
                "runs": [round(seconds, 6) for seconds in times[x.name]],
                "timed": x.timed,
                "error": errors[x.name],
            }
            for x in job.contenders
        ],
    }


def _time(contender, amount):
    return timed(contender.backend, lambda: contender.run(amount))
