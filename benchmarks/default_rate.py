"""How much default fits learn from small tables and from whole ones, beside LightGBM's defaults."""

import numpy as np
import pandas as pd
from sklearn import datasets, metrics

import arrayboost as ab

from .data import read

MOST_TEST_ROWS = 4000


def measure(folder):
    """Each figure is a share of the constant's test loss that a model removes."""
    if not folder:
        return []
    rows = []
    for title, sizes, seeds in (
        ("150 or 600 rows", (150, 600), (0, 1)),
        ("70% of each", (None,), (0,)),
    ):
        shares = pd.DataFrame(
            _shares(rule, X, y, size, seed)
            for rule, X, y in _tables(folder)
            for size in sizes
            for seed in seeds
            if (size or 0) < 0.7 * len(y)
        )
        for name, columns in shares.T.groupby(level=0, sort=False):
            found = columns.to_numpy().ravel()
            n_worse = f"{np.sum(found < 0)} of {len(found)}"
            figures = {
                "Mean": found.mean(),
                "Worst": found.min(),
                "Worse than the constant": n_worse,
            }
            rows.append({"Trained on": title, "Model": name} | figures)
    return rows


def _tables(folder):
    def real(name):
        X, y = read(folder, name)
        return pd.get_dummies(X).to_numpy(np.float64), y

    for name in "spambase", "ionosphere", "adult", "letter":
        yield "logit", *real(name)
    yield "logit", *datasets.load_breast_cancer(return_X_y=True)
    wine, quality = real("winequality_white")
    yield "logit", wine, quality >= 7
    yield "least_squares", wine, quality
    yield "least_squares", *real("abalone")
    yield "least_squares", *datasets.load_diabetes(return_X_y=True)
    yield "poisson", *real("abalone")
    generator = np.random.default_rng(0)
    for mean in 0.1, 0.5, 5:
        X = generator.standard_normal((20_000, 8))
        expected = np.exp(0.5 * X[:, 0] - 0.4 * np.abs(X[:, 1]) + 0.3 * X[:, 2] * (X[:, 3] > 0))
        yield "poisson", X, generator.poisson(mean * expected / expected.mean())


def _shares(rule, X, y, size, seed):
    """What each model removes on one split, by its name and its depth."""
    train, test = np.split(
        np.random.default_rng(seed).permutation(len(y)), [size or int(0.7 * len(y))]
    )
    if rule == "logit":
        test = test[np.isin(y[test], y[train])]
    test = test[:MOST_TEST_ROWS]

    def loss(model):
        model.fit(X[train], y[train])
        if rule == "logit":
            return metrics.log_loss(y[test], model.predict_proba(X[test]), labels=model.classes_)
        is_count = rule == "poisson"
        measure = metrics.mean_poisson_deviance if is_count else metrics.mean_squared_error
        return measure(y[test], model.predict(X[test]))

    constant, models = _models(rule)
    of_constant = loss(constant)
    shares = {name: 1 - loss(model) / of_constant for name, model in models.items()}
    return pd.Series(shares)


def _models(rule):
    from lightgbm import LGBMClassifier, LGBMRegressor
    from sklearn.dummy import DummyClassifier, DummyRegressor

    classifies = rule == "logit"
    booster = ab.AdaBoostClassifier if classifies else ab.AdaBoostRegressor
    tree = ab.DecisionTreeClassifier if classifies else ab.DecisionTreeRegressor
    models = {
        (name, depth): booster(tree(max_depth=depth), algorithm=rule, learning_rate=rate)
        for name, rate in {'`"auto"`': "auto", "A rate of 1": 1.0}.items()
        for depth in (1, 3)
    }
    objective = {"objective": "poisson"} if rule == "poisson" else {}
    peer = (LGBMClassifier if classifies else LGBMRegressor)(verbose=-1, **objective)
    constant = DummyClassifier() if classifies else DummyRegressor()
    return constant, models | {("LightGBM's defaults", 0): peer}
