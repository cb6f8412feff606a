"""Accuracy on the gallery's patterns: 1,000 training and 5,000 test points, over 10 seeds."""

import numpy as np

from arrayboost import fit_many
from arrayboost._demo.patterns import PATTERNS, contenders, sample

N_SEEDS = 10


def measure():
    rows = []
    for pattern in PATTERNS:
        samples = (sample(pattern, 6000, np.random.default_rng(seed)) for seed in range(N_SEEDS))
        X, y = map(np.stack, zip(*samples, strict=True))
        train, test = (X[:, :1000], y[:, :1000]), (X[:, 1000:], y[:, 1000:])
        for name, model in contenders().items():
            batch = fit_many(model, *train, params={"random_state": range(N_SEEDS)})
            rows.append(
                {
                    "pattern": pattern.__name__,
                    "name": name,
                    "train": float(batch.score(*train).mean()),
                    "test": float(batch.score(*test).mean()),
                }
            )
    return rows
