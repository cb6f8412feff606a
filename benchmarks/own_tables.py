"""Batches with a table for each model, on one core, beside loops of our own fit and of LightGBM."""

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier

import arrayboost as ab
from arrayboost.model_selection import permutation_test_score

from . import contenders as c
from .contenders import LIGHTGBM, NUMPY
from .data import read
from .timing import Comparison, Contender

LOOP = NUMPY + ", in a loop"
STOPPING = {"n_estimators": 300, "learning_rate": 0.1}


def tables(lengths, n_features, classifies=True):
    """Lists of each model's X, y, test X and test y. Each has its own effects, and noise."""
    generator, found = np.random.default_rng(0), []
    for n_rows in lengths:
        X = generator.standard_normal((n_rows + 200, n_features))
        y = generator.uniform(0.5, 2) * np.sin(2 * X[:, 0]) + 0.5 * X[:, 1] * X[:, 2]
        y += 0.5 * generator.standard_normal(len(X))
        y = y > 0 if classifies else y
        found.append((X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]))
    return list(map(list, zip(*found, strict=True)))


def stopping_early():
    options = {"n_iter_no_change": 20, "random_state": 0, "n_jobs": 1}
    return c.least_squares(3).set_params(**STOPPING, **options)


def logit(max_bins):
    return c.logit(3, max_bins).set_params(
        n_estimators=30, estimator__min_samples_leaf=10, n_jobs=1
    )


def own_tables(folder):
    from lightgbm import LGBMClassifier, LGBMRegressor, early_stopping

    trees = {"max_depth": 3, "num_leaves": 8, "n_jobs": 1, "verbose": -1}

    def stopped(X, y):
        cut, stop = len(y) // 10, early_stopping(20, verbose=False)
        peer = LGBMRegressor(min_child_samples=1, **STOPPING, **trees)
        return peer.fit(X[cut:], y[cut:], eval_X=X[:cut], eval_y=y[:cut], callbacks=[stop])

    title = "100 tables of 400 x 6, least squares at depth 3, stopped early"
    yield _job(title, stopping_early(), stopped, tables([400] * 100, 6, classifies=False))

    for n_tables, n_rows in (32, 2_000), (8, 20_000):
        for max_bins in 32, None:
            options = {"n_estimators": 30, "learning_rate": c.RATE, "min_child_samples": 10}
            peer = LGBMClassifier(max_bin=max_bins or 255, **options, **trees)
            title = f"{n_tables} tables of {n_rows:,} x 20, 30 logit trees of depth 3"
            title += ", 32 bins" if max_bins else ""
            yield _job(title, logit(max_bins), _fit_of(peer), tables([n_rows] * n_tables, 20))

    data, model = tables([50] * 100 + [20_000], 20), logit(None)

    def in_two_calls(_):
        X, y = data[:2]
        return [*ab.fit_many(model, X[:-1], y[:-1]), clone(model).fit(X[-1], y[-1])]

    job = _job("100 tables of 50 rows and one of 20,000, the same", model, _fit_of(peer), data)
    job.contenders.append(Contender("In two calls", 101, in_two_calls, job.contenders[0].error))
    yield job
    if folder:
        yield _permutations(*(x[:1000] for x in read(folder, "adult")))


def _fit_of(model):
    return lambda X, y: clone(model).fit(X, y)


def _job(title, model, peer, data):
    X, y, X_test, y_test = data
    quality = c.error_of if is_classifier(model) else c.r_squared

    def error(models):
        return np.mean(list(map(quality, models, X_test, y_test)))

    def looping(name, fit):
        return Contender(name, len(X), lambda count: list(map(fit, X[:count], y[:count])), error)

    batch = Contender(NUMPY, len(X), lambda count: ab.fit_many(model, X[:count], y[:count]), error)
    contenders = [batch, looping(LOOP, _fit_of(model)), looping(LIGHTGBM, peer)]
    return Comparison(title, "models", contenders, "error" if is_classifier(model) else "R²")


def _permutations(frame, y):
    def testing(name, X, model, test=permutation_test_score):
        def run(count):
            return test(model, X, y, cv=5, n_permutations=count - 1)

        return Contender(name, 30, run, lambda found: 1 - found[0])

    ours, one_hot = c.stumps(n_jobs=1), pd.get_dummies(frame).to_numpy(np.float64)
    peer = c.lightgbm(n_estimators=50).set_params(n_jobs=1)
    contenders = [
        testing(NUMPY, frame, ours),
        testing("Its one-hot array", one_hot, ours),
        testing(LIGHTGBM, one_hot, peer),
    ]
    title = "30 permutations x 5 folds of 1,000 rows of adult as a frame, 50 stumps"
    return Comparison(title, "permutations", contenders)
