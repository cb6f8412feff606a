"""Accuracy on the gallery's patterns: 1,000 training and 5,000 test points, over 10 seeds."""

import numpy as np

from arrayboost import fit_many
from arrayboost._demo.patterns import PATTERNS, contenders, sample

N_SEEDS = 10
LEAST = {
    "circles": {
        "1000 random-axis stumps": 0.69,
        "2000 random-axis stumps": 0.69,
        "100 oblique stumps": 0.93,
        "200 oblique stumps": 0.95,
        "100 error trees, depth 2": 0.90,
        "100 error trees, depth 3": 0.94,
    },
    "quadrants": {"100 error trees, depth 2": 0.99, "100 error trees, depth 3": 0.99},
}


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
                    "least": LEAST.get(pattern.__name__, {}).get(name),
                }
            )
    return rows
