"""arrayboost and its peers, set up to do the same job on the same cores."""

from functools import cache, partial

import joblib
import numpy as np
from sklearn import ensemble, tree
from sklearn.base import clone

import arrayboost as ab
from arrayboost._runtime.backends import HOST, to_host
from arrayboost._runtime.devices import present_backends

from .timing import Contender

CORES = joblib.cpu_count()
NUMPY, TORCH, CUDA, CUPY = "NumPy", "PyTorch CPU", "PyTorch CUDA", "CuPy"
SKLEARN, LIGHTGBM = "scikit-learn", "LightGBM"
XGB_HIST, XGB_EXACT, XGB_CUDA = "XGBoost hist", "XGBoost exact", "XGBoost CUDA"
BOOSTERS = [XGB_HIST, LIGHTGBM]
NAMES = {"numpy": NUMPY, "torch": TORCH, "cuda": CUDA, "cupy": CUPY}
RATE = 0.3  # of LogitBoost, least squares and their peers


@cache
def backends():
    return {NAMES[key]: backend for key, backend in present_backends().items()}


def gpus():
    return {name: backend for name, backend in backends().items() if backend.on_gpu}


def stumps(max_bins=None, **options):
    return ab.AdaBoostClassifier(ab.DecisionStump(max_bins=max_bins), random_state=0, **options)


def boosted_trees(depth, max_bins=None, **options):
    learner = ab.DecisionTreeClassifier(max_depth=depth, max_bins=max_bins)
    return ab.AdaBoostClassifier(learner, random_state=0, **options)


def logit(depth, max_bins=None):
    return boosted_trees(depth, max_bins, algorithm="logit", learning_rate=RATE)


def least_squares(depth, max_bins=None):
    learner = ab.DecisionTreeRegressor(max_depth=depth, max_bins=max_bins)
    return ab.AdaBoostRegressor(learner, algorithm="least_squares", learning_rate=RATE)


def gradient_boosters(depth, regresses=False):
    """XGBoost hist and LightGBM, by name, with the settings of `logit` or `least_squares`."""
    import lightgbm
    import xgboost

    kind = "Regressor" if regresses else "Classifier"
    options = {"max_depth": depth, "learning_rate": RATE, "n_jobs": CORES}
    return {
        XGB_HIST: getattr(xgboost, "XGB" + kind)(min_child_weight=0, **options),
        LIGHTGBM: getattr(lightgbm, "LGBM" + kind)(num_leaves=2**depth, verbose=-1, **options),
    }


def sklearn_boost(depth=1):
    return ensemble.AdaBoostClassifier(tree.DecisionTreeClassifier(max_depth=depth), random_state=0)


def xgboost(method="hist", **options):
    from xgboost import XGBClassifier

    return XGBClassifier(max_depth=1, tree_method=method, n_jobs=CORES, **options)


def lightgbm(**options):
    from lightgbm import LGBMClassifier

    return LGBMClassifier(max_depth=1, num_leaves=2, n_jobs=CORES, verbose=-1, **options)


def sized(model, n_estimators):
    return clone(model).set_params(n_estimators=n_estimators)


def error_of(model, X, y):
    return np.mean(to_host(model.predict(X)) != y)


def r_squared(model, X, y):
    return model.score(X, y)


def fitting(name, model, data, amount, timed=None, backend=HOST, error=error_of):
    """One whole fit of `amount` rounds or bags. The data is on the device beforehand."""
    data = data.on(backend)
    return Contender(
        name,
        amount,
        lambda count: sized(model, count).fit(data.X, data.y),
        lambda fitted: error(fitted, data.X_test, data.y_test),
        timed,
        backend,
    )


def on_backends(model, data, amount, suffix="", among=None, **options):
    return [
        fitting(name + suffix, model, data, amount, backend=backend, **options)
        for name, backend in (backends() if among is None else among).items()
    ]


def boosters(data, n_rounds):
    peers = [fitting(XGB_HIST, xgboost(), data, n_rounds)]
    return [*peers, fitting(LIGHTGBM, lightgbm(), data, n_rounds)]


def xgboost_on_gpu(data, n_rounds):
    return fitting(XGB_CUDA, xgboost(device="cuda"), data, n_rounds, backend=gpu_for_xgboost())


def gpu_for_xgboost():
    """XGBoost reads CuPy arrays where they lie."""
    return gpus().get(CUPY) or gpus()[CUDA]


def batching(name, model, data, backend=HOST, timed=None):
    """`fit_many` on all of the data's targets."""
    data = data.on(backend)
    return Contender(
        name,
        len(data.y),
        lambda count: ab.fit_many(model, data.X, data.y[:count]),
        lambda batch: np.mean(to_host(batch.predict(data.X_test)) != data.y_test[: len(batch)]),
        timed,
        backend,
    )


def looping(name, model, data, timed=None, n_jobs=1, backend=HOST):
    """One fit for each of the data's targets, in a plain loop or under joblib."""
    data = data.on(backend)

    def run(count):
        fits = (partial(clone(model).fit, data.X, y) for y in data.y[:count])
        return joblib.Parallel(n_jobs)(joblib.delayed(fit)() for fit in fits)

    def error(models):
        return np.mean([error_of(x, data.X_test, data.y_test[i]) for i, x in enumerate(models)])

    return Contender(name, len(data.y), run, error, timed, backend)
