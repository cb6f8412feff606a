"""Peak memory beyond the input, with each fit in a process of its own."""

import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import psutil

import arrayboost as ab

from . import contenders as c
from .data import synthetic

SHAPE = 1_000_000, 50
MOST_BYTES = 20  # for each cell of X


def measure():
    bags = ab.BaggingClassifier(ab.DecisionStump(), random_state=0)
    fits = [
        ("AdaBoost, 10 rounds", c.stumps(n_estimators=10), MOST_BYTES),
        ("AdaBoost, 100 rounds", c.stumps(n_estimators=100), MOST_BYTES),
        ("AdaBoost, 256 bins, 10 rounds", c.stumps(256, n_estimators=10), MOST_BYTES),
        ("10 bagged stumps", c.sized(bags, 10), MOST_BYTES),
        ("50 bagged stumps", c.sized(bags, 50), MOST_BYTES),
        (c.SKLEARN + ", 1 round", c.sized(c.sklearn_boost(), 1), None),
        (c.XGB_HIST + ", 10 rounds", c.xgboost(n_estimators=10), None),
        (c.LIGHTGBM + ", 10 rounds", c.lightgbm(n_estimators=10), None),
    ]
    return [
        {"name": name, "bytes": peak_bytes(model, SHAPE) / (SHAPE[0] * SHAPE[1]), "most": most}
        for name, model, most in fits
    ]


def peak_bytes(model, shape):
    """The most by which the fitting process's resident memory grew, sampled every millisecond."""
    print("memory of", model, file=sys.stderr)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        process = psutil.Process(pool.submit(_get_ready, model, shape).result())
        before = peak = process.memory_info().rss
        fit = pool.submit(_fit, model, shape)
        while not fit.done():
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.001)
        fit.result()
    return peak - before


def _get_ready(model, shape):
    data = synthetic(*shape)  # which is cached
    c.sized(model, 1).fit(data.X[:100], data.y[:100])
    return psutil.Process().pid


def _fit(model, shape):
    data = synthetic(*shape)
    model.fit(data.X, data.y)
