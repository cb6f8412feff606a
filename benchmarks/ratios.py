"""A call's time or memory, as a multiple of that of the nearest thing to it."""

import statistics
import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable
from typing import NamedTuple

from .report import figure

_FEWEST_RUNS, _MOST_RUNS = 4, 25


class Ratio(NamedTuple):
    job: str
    run: Callable[[], object]
    beside: str
    other: Callable[[], object]
    of_memory: bool = False


def measure_all(ratios):
    with warnings.catch_warnings(action="ignore"):
        return [_row(ratio) for ratio in ratios]


def _row(ratio):
    print(ratio.job, file=sys.stderr)
    calls = ratio.run, ratio.other
    own, other = map(_peak, calls) if ratio.of_memory else medians(calls)
    cost = f"{figure(own / 1e6)} MB" if ratio.of_memory else f"{figure(own * 1000)} ms"
    return {"Job": ratio.job, "Cost": cost, "Beside": ratio.beside, "Ratio": figure(own / other)}


def medians(calls, seconds=3):
    """The calls take turns. The first turn warms them up, and does not count."""
    turns = []
    while len(turns) < (_MOST_RUNS if sum(map(sum, turns)) < seconds else _FEWEST_RUNS):
        turns.append(list(map(seconds_of, calls)))
    return map(statistics.median, zip(*turns[1:], strict=True))


def seconds_of(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _peak(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak
