"""Time and accuracy on the gallery's patterns, with 1,000 training and 5,000 test points."""

from functools import partial

import numpy as np

from arrayboost import fit_many
from arrayboost._demo.patterns import PATTERNS, contenders, sample

from .plain_numpy import boost
from .ratios import medians

N_SEEDS = 10


def measure():
    rows = []
    for pattern in PATTERNS:
        samples = (sample(pattern, 6000, np.random.default_rng(seed)) for seed in range(N_SEEDS))
        X, y = map(np.stack, zip(*samples, strict=True))
        train, test = (X[:, :1000], y[:, :1000]), (X[:, 1000:], y[:, 1000:])
        for name, model in contenders().items():
            seconds, plain = _times(model, X[0, :1000], y[0, :1000])
            batch = fit_many(model, *train, params={"random_state": range(N_SEEDS)})
            rows.append(
                {
                    "pattern": pattern.__name__,
                    "name": name,
                    "seconds": seconds,
                    "plain": plain,
                    "train": float(batch.score(*train).mean()),
                    "test": float(batch.score(*test).mean()),
                }
            )
    return rows


def _times(model, X, y):
    """The seconds for one fit, and for a plain loop over the same learner."""
    learner = model.estimator.get_params()
    kind = (
        learner.get("max_depth", 1),
        bool(learner.get("n_directions")),
        learner.get("criterion") == "gini",
    )
    return medians([partial(model.fit, X, y), partial(boost, X, y, model.n_estimators, *kind)], 0.5)
