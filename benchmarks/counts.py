"""Boosted stumps on counts with exposure, beside LightGBM with the same settings."""

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import mean_poisson_deviance

import arrayboost as ab

from .contenders import CORES

SETTINGS = {"n_estimators": 1000, "learning_rate": 0.1}


def claims(n_rows, seed):
    """X, each row's count over its exposure, and the exposure. Five columns' effects multiply."""
    generator = np.random.default_rng(seed)
    X, exposure = generator.standard_normal((n_rows, 8)), generator.uniform(0.1, 2, n_rows)
    log_rate = X[:, :3] @ [0.8, -0.5, 0.3] + 0.4 * np.abs(X[:, 3]) + 0.6 * (X[:, 4] > 1) - 1
    return X, generator.poisson(exposure * np.exp(log_rate)) / exposure, exposure


def measure():
    from lightgbm import LGBMRegressor

    (X, y, exposure), (X_test, y_test, exposure_test) = claims(20_000, 0), claims(20_000, 1)
    squares = ab.AdaBoostRegressor(algorithm="least_squares", **SETTINGS)
    models = {
        '`"poisson"`': ab.AdaBoostRegressor(algorithm="poisson", **SETTINGS),
        "LightGBM's Poisson objective": LGBMRegressor(
            objective="poisson", max_depth=1, num_leaves=2, n_jobs=CORES, verbose=-1, **SETTINGS
        ),
        '`"least_squares"`': squares,
        "The same on `log1p(y)`": TransformedTargetRegressor(
            squares, func=np.log1p, inverse_func=np.expm1
        ),
    }
    rows = []
    for name, model in models.items():
        predicted = model.fit(X, y, sample_weight=exposure).predict(X_test)
        deviance = mean_poisson_deviance(y_test, predicted.clip(0.01), sample_weight=exposure_test)
        total = model.predict(X) @ exposure / (y @ exposure)
        rows.append(
            {
                "Model": name,
                "Test deviance": deviance,
                "Predicted total": f"{total:.1%}",
                "Negative predictions": f"{np.mean(predicted < 0):.1%}",
            }
        )
    return rows
