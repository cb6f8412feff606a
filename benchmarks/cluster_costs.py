"""What a round on a cluster costs beside its rows, and what the client holds."""

import pickle
import threading
import time
from contextlib import contextmanager

import numpy as np
import psutil

import arrayboost as ab

from . import contenders as c
from .cluster import N_FEATURES, N_ROUNDS, N_ROWS, local_client, table_on


def measure():
    rows = []

    def add(name, value):
        rows.append({"Measure": name, "Value": value})

    with local_client() as client:
        fixed = {n_parts: _a_round(client, 1000 * n_parts, n_parts) for n_parts in (2, 8)}
        add("Sums that a partition sends in a round of stumps", f"{fixed[2][1] / 2e3:.0f} kB")
        add("A round with almost no rows, in 2 partitions", f"{fixed[2][0] * 1e3:.0f} ms")
        add("Each further partition adds", f"{(fixed[8][0] - fixed[2][0]) / 6 * 1e3:.1f} ms")
        with _peak_growth() as growth:
            seconds, _ = _a_round(client, N_ROWS, 2)
        each = (seconds - fixed[2][0]) / (N_ROWS / 2 * N_FEATURES)
        add("Each cell on a worker adds", f"{each * 1e9:.1f} ns")

        add(f"The client grows, at {N_ROWS:,} rows", f"{growth[0] / 1e6:.0f} MB")
    return rows


def _a_round(client, n_rows, n_parts):
    """Its seconds and its bytes, from the gap between a short fit and a long one."""
    X, y = table_on(client, n_rows, n_parts)
    found, gather = [], client.gather

    def counting(futures):
        results = gather(futures)
        found[-1][1] += len(pickle.dumps(results))
        return results

    client.gather = counting
    for n_rounds in (2, 2, 2 + N_ROUNDS):  # the first warms up
        found.append([-time.perf_counter(), 0])
        ab.dask.fit(c.stumps(256, n_estimators=n_rounds), X, y)
        found[-1][0] += time.perf_counter()
    del client.gather
    return (np.array(found[2]) - found[1]) / N_ROUNDS


@contextmanager
def _peak_growth():
    process, done, growth = psutil.Process(), threading.Event(), [0]
    before = process.memory_info().rss

    def watch():
        while not done.wait(0.02):
            growth[0] = max(growth[0], process.memory_info().rss - before)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield growth
    finally:
        done.set()
        watcher.join()
