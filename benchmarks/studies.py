"""Whole studies as one batch."""

import numpy as np
from sklearn.metrics import roc_auc_score

import arrayboost as ab

from . import contenders as c
from .contenders import NUMPY
from .data import many_targets, synthetic
from .timing import Comparison, Contender


def studies(folder):
    data, model, loop = synthetic(1_000, 200), c.stumps(n_estimators=50), NUMPY + ", in a loop"
    masks = np.random.default_rng(0).permuted(np.tile(np.arange(200) < 10, (500, 1)), axis=1)
    X_test, y_test = data.X_test[:1000], data.y_test[:1000]
    contenders = [
        Contender(
            NUMPY,
            len(masks),
            lambda count: ab.fit_many(model, data.X, data.y, features=masks[:count]),
            lambda batch: 1 - batch.score(X_test, y_test).mean(),
        ),
        Contender(
            loop,
            len(masks),
            lambda count: [c.sized(model, 50).fit(data.X[:, x], data.y) for x in masks[:count]],
            lambda found: np.mean(
                [c.error_of(x, X_test[:, own], y_test) for x, own in zip(found, masks, strict=True)]
            ),
        ),
    ]
    title = "500 subsets of 10 of 200 columns, 1,000 rows, 50 stumps"
    yield Comparison(title, "models", contenders)

    scored, loop = many_targets(1_000, 2_000, 20), "A loop over `roc_auc_score`"
    batch = ab.fit_many(model, scored.X, scored.y)

    def in_a_loop(_):
        return list(map(roc_auc_score, scored.y, batch.decision_function(scored.X)))

    def together(_):
        return batch.score(scored.X, scored.y, scoring="roc_auc")

    contenders = [
        Contender(x, 1, run, lambda auc: 1 - np.mean(auc))
        for x, run in ((NUMPY, together), (loop, in_a_loop))
    ]
    title = "1 - AUC of 1,000 models on 2,000 rows"
    yield Comparison(title, "calls", contenders)
