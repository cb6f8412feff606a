"""Discrete AdaBoost beside other libraries' own, each on one core."""

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

from . import contenders as c
from .data import Split, read, synthetic
from .timing import Comparison, Contender

_CELLS_FOR_A_PEER = 20_000_000  # over its rounds. Past that, its time is scaled from fewer


def adaboosts(folder):
    yield _job("1,000 x 2, 1,000 stumps", synthetic(1_000, 2), 1000)
    yield _job("breast cancer, 200 stumps", _split(*load_breast_cancer(return_X_y=True)), 200)
    if folder:
        X, y = read(folder, "spambase")
        spambase = _split(X.to_numpy(), y)
        yield _job("spambase, 200 stumps", spambase, 200)
        yield _job("spambase, 50 trees of depth 3", spambase, 50, depth=3)
    yield _job("20,000 x 20, 200 stumps", synthetic(20_000, 20), 200)
    yield _job("100,000 x 50, 200 stumps", synthetic(100_000, 50), 200)


def _split(X, y):
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
    return Split(X, y, X_test, y_test)


def _job(title, data, n_rounds, depth=1):
    fewer = max(_CELLS_FOR_A_PEER // data.X.size, 10)
    timed = fewer if fewer < n_rounds // 2 else None
    ours = c.stumps(n_jobs=1) if depth == 1 else c.boosted_trees(depth, n_jobs=1)
    contenders = [
        c.fitting(c.NUMPY, ours, data, n_rounds),
        c.fitting(c.SKLEARN, c.sklearn_boost(depth), data, n_rounds, timed),
        _opencv(data, n_rounds, depth, timed),
        *([_mlpack(data, n_rounds, timed)] if depth == 1 else []),  # which has only stumps
    ]
    return Comparison(title, "rounds", contenders)


def _opencv(data, n_rounds, depth, timed):
    import cv2

    cv2.setNumThreads(1)
    X, X_test, y = (
        data.X.astype(np.float32),
        data.X_test.astype(np.float32),
        data.y.astype(np.int32),
    )

    def run(count):
        model = cv2.ml.Boost_create()
        model.setBoostType(cv2.ml.BOOST_DISCRETE)
        model.setWeakCount(count)
        model.setMaxDepth(depth)
        model.setWeightTrimRate(0)
        model.train(X, cv2.ml.ROW_SAMPLE, y)
        return model

    def error(model):
        return np.mean(model.predict(X_test)[1][:, 0] != data.y_test)

    return Contender("OpenCV", n_rounds, run, error, timed)


def _mlpack(data, n_rounds, timed):
    import mlpack
    from threadpoolctl import threadpool_limits

    def run(count):
        model = mlpack.Adaboost(iterations=count, tolerance=1e-300, copy_all_inputs=True)
        with threadpool_limits(1):
            model.fit(training=data.X.astype(np.float64), labels=data.y)
        return model

    def error(model):
        return np.mean(model.predict(test=data.X_test.astype(np.float64)) != data.y_test)

    return Contender("mlpack", n_rounds, run, error, timed)
