"""Probes for many labels, and models as PyTorch modules."""

from functools import partial
from importlib.util import find_spec

import numpy as np
from sklearn import model_selection, multioutput

import arrayboost as ab

from . import contenders as c
from .contenders import NUMPY, SKLEARN, TORCH
from .data import many_targets, synthetic
from .timing import Comparison, Contender


def pytorch(folder):
    yield _folds_of_labels()
    if not find_spec("torch"):
        return
    data, backend = synthetic(10_000, 20), c.backends()[TORCH]
    X = backend.send(data.X_test[:10_000])

    def predicting(name, predict):
        def error(answers):
            return np.mean(answers.argmax(dim=1).numpy() != data.y_test[:10_000])

        return Contender(name, 1, lambda _: predict(X), error, backend=backend)

    for title, model in (
        ("200 stumps", c.stumps(n_estimators=200)),
        ("a forest of 100", ab.RandomForestClassifier(random_state=0)),
    ):
        model.fit(data.X, data.y)
        contenders = [
            predicting(TORCH + ", the module", model.to_torch("predict_proba")),
            predicting(TORCH + ", `predict_proba`", model.predict_proba),
        ]
        yield Comparison(f"A module of {title}, on 10,000 rows", "calls", contenders)


def _folds_of_labels():
    data, ours, theirs = many_targets(20, 2_000, 256), c.stumps(), c.sklearn_boost()

    def run(score, kind, booster, n_labels, n_jobs=None):
        model = kind(c.sized(booster, 50), n_jobs=n_jobs)
        return score(model, data.X, data.y[:n_labels].T, scoring=_share_right)

    batched = partial(run, ab.model_selection.cross_val_score, ab.multioutput.MultiOutputClassifier)
    one_by_one = partial(run, model_selection.cross_val_score, multioutput.MultiOutputClassifier)
    contenders = [
        Contender(name, 20, work, lambda scores: 1 - scores.mean(), timed)
        for name, work, timed in (
            (NUMPY, partial(batched, ours), None),
            ("Ours in scikit-learn's classes", partial(one_by_one, ours), None),
            (f"The same, {c.CORES} jobs", partial(one_by_one, ours, n_jobs=c.CORES), None),
            (f"{SKLEARN}, {c.CORES} jobs", partial(one_by_one, theirs, n_jobs=c.CORES), 2),
        )
    ]
    return Comparison("Five folds of 20 labels, 2,000 x 256, 50 stumps", "labels", contenders)


def _share_right(model, X, y):
    return np.mean(model.predict(X) == y)
