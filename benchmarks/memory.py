"""Peak memory beyond the input, with each call in a process of its own."""

import ctypes
import multiprocessing
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil

import arrayboost as ab

from . import contenders as c
from .data import synthetic
from .tree_jobs import sparse_rows


class MemoryCase(NamedTuple):
    name: str
    model: object
    make: Callable[[], tuple]  # X and y


def measure():
    wide, tall, shorter = partial(_floats, 50), partial(_floats, 20), partial(_floats, 20, 200_000)
    stumps, bags = c.stumps(n_estimators=10), ab.BaggingClassifier(ab.DecisionStump())
    shallow, deep = c.sized(c.boosted_trees(3), 2), ab.BaggingClassifier(n_estimators=2)
    cases = [
        MemoryCase("10 stumps, 1,000,000 x 50", stumps, wide),
        MemoryCase("100 stumps", c.sized(stumps, 100), wide),
        MemoryCase("10 stumps of 256 bins", c.stumps(256, n_estimators=10), wide),
        MemoryCase("50 bagged stumps", c.sized(bags, 50), wide),
        MemoryCase(c.SKLEARN + ", 1 round", c.sized(c.sklearn_boost(), 1), wide),
        MemoryCase(c.XGB_HIST + ", 10 rounds", c.xgboost(n_estimators=10), wide),
        MemoryCase(c.LIGHTGBM + ", 10 rounds", c.lightgbm(n_estimators=10), wide),
        MemoryCase("10 stumps, 1,000,000 x 20", stumps, tall),
        MemoryCase("In Fortran order", stumps, _fortran),
        MemoryCase("As a pandas frame", stumps, _frame),
        MemoryCase("2 stumps on 3 classes", c.sized(stumps, 2), partial(_classes, 3)),
        MemoryCase("2 stumps on 10 classes", c.sized(stumps, 2), _classes),
        MemoryCase(
            "2 Gentle rounds on 10 classes", c.stumps(n_estimators=2, algorithm="gentle"), _classes
        ),
        MemoryCase("2 stumps on 10 classes, with NaN", c.sized(stumps, 2), _with_gaps),
        MemoryCase("10 stumps, 100,000 x 20 categories of 60", stumps, _levels),
        MemoryCase("10 stumps, sparse 100,000 x 50,000", stumps, _sparse),
        MemoryCase("2 trees of depth 3, 1,000,000 x 20", shallow, tall),
        MemoryCase("On 10 classes", shallow, _classes),
        MemoryCase("2 bagged full trees, 200,000 x 20", deep, shorter),
    ]
    predicting = MemoryCase("`predict` on 200,000 rows of 1,000 classes", stumps, _many_classes)
    return [*(_peak(case, _fit) for case in cases), _peak(predicting, _predict)]


def _peak(case, call):
    """The most by which resident memory grew, sampled every millisecond."""
    print("memory:", case.name, file=sys.stderr)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pid, n_cells = pool.submit(_get_ready, case).result()
        process = psutil.Process(pid)
        before = peak = process.memory_info().rss
        running = pool.submit(call)
        while not running.done():
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.001)
        running.result()
    return {"name": case.name, "bytes": peak - before, "cells": n_cells}


_READY = {}  # in the process that is measured


def _get_ready(case):
    X, y = case.make()
    _READY.update(X=X, y=y, model=case.model, small=c.sized(case.model, 2).fit(X[:2000], y[:2000]))
    if sys.platform == "linux":  # or the call would reuse memory that making the data freed
        ctypes.CDLL(None).malloc_trim(0)
    return psutil.Process().pid, int(X.size)


def _fit():
    _READY["model"].fit(_READY["X"], _READY["y"])


def _predict():
    _READY["small"].predict(_READY["X"])


def _floats(n_features, n_rows=1_000_000):
    data = synthetic(n_rows, n_features)
    return data.X, data.y


def _fortran():
    X, y = _floats(20)
    return np.asfortranarray(X), y


def _frame():
    X, y = _floats(20)
    return pd.DataFrame(X, dtype=np.float64), y


def _classes(count=10):
    X, _ = _floats(20)
    return X, (np.floor(X[:, 0] + X[:, 1]) % count).astype(np.int64)


def _with_gaps():
    X, y = _classes()
    X[::10] = np.nan
    return X, y


def _many_classes():
    X, _ = _floats(20, 200_000)
    return X, np.arange(len(X)) % 1000


def _levels():
    codes = np.random.default_rng(0).integers(60, size=(20, 100_000))
    names = [f"level {number}" for number in range(60)]
    columns = {f"c{i}": pd.Categorical.from_codes(x, names) for i, x in enumerate(codes)}
    return pd.DataFrame(columns), codes[0] + codes[1] < 60


def _sparse():
    data = sparse_rows()
    return data.X, data.y
