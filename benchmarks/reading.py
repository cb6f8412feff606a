"""What it costs to pass frames, groups, short folds, uneven batches and pipelines, on one core."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from sklearn import model_selection as theirs
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder

import arrayboost as ab
from arrayboost import model_selection as ours

from .data import read, synthetic
from .ratios import Ratio, measure_all


def measure(folder):
    return measure_all([*frames(folder), *groups(), *uneven(), *scorers(), *pipelines(folder)])


def stumps(n_estimators=50, **options):
    return ab.AdaBoostClassifier(n_estimators=n_estimators, random_state=0, n_jobs=1, **options)


def lightgbm():
    from lightgbm import LGBMClassifier

    return LGBMClassifier(n_estimators=50, max_depth=1, num_leaves=2, n_jobs=1, verbose=-1)


def table(n_rows, n_columns):
    data = synthetic(n_rows, n_columns)
    return data.X.astype(np.float64), data.y


def named(X):
    return pd.DataFrame(X).add_prefix("x")


def frames(folder):
    X, y = table(64, 6830)
    fits = (partial(stumps().fit, x, y) for x in (named(X), X))
    yield Ratio("Fit a frame of 64 x 6,830", next(fits), "Its array", next(fits))

    X, y = table(500, 1000)
    for library, frame in ("pandas", named(X)), ("Polars", pl.from_pandas(named(X))):
        own, peer = (partial(x.fit(frame, y).predict, frame[:1]) for x in (stumps(), lightgbm()))
        yield Ratio(f"Predict one row of 1,000 columns, {library}", own, "LightGBM", peer)

    if folder:
        frame, y = read(folder, "adult")
        frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
        own, peer = (partial(x.fit(frame, y).predict, frame) for x in (stumps(), lightgbm()))
        yield Ratio("Predict adult, with category columns", own, "LightGBM", peer)

    X, y = table(5000, 300)
    dense = named(X * (X > 2))
    sparse = dense.astype(pd.SparseDtype(float, 0))
    own, other = (partial(stumps().fit, x, y) for x in (sparse, dense))
    yield Ratio("Fit 5,000 x 300 of pandas' sparse columns", own, "The dense frame", other)


def groups():
    X, y = table(100_000, 10)
    frame, group = named(X), np.random.default_rng(0).permutation(100_000) % 1000
    own, other = (partial(ab.fit_many, stumps(), x, y, groups=group) for x in (frame, X))
    yield Ratio("Fit 1,000 groups of a frame of 100,000 x 10", own, "Its array", other)
    single = partial(stumps().fit(frame, y).predict, frame)
    yield Ratio("Predict for them", partial(own().predict, frame, group), "One model", single)

    X, y = table(200_000, 10)
    folds = [(np.arange(x, x + 500), np.arange(x + 500, x + 600)) for x in range(0, 198_001, 2000)]
    own, loop = (partial(x.cross_val_score, stumps(), X, y, cv=folds) for x in (ours, theirs))
    yield Ratio("100 rolling folds of 500 rows in 200,000", own, "scikit-learn's loop", loop)


def uneven():
    model, (X, y) = stumps(n_iter_no_change=5), table(90_000, 10)
    group = np.repeat(np.arange(300), 200)

    def validated(lengths):
        of_row = np.repeat(np.arange(300), lengths)
        rows = slice(60_000, 60_000 + len(of_row))
        return {"X_val": X[rows], "y_val": y[rows], "groups_val": of_row}

    def batch(given):
        return ab.fit_many(model, X[:60_000], y[:60_000], groups=group, **given)

    def loop(X_val, y_val, groups_val):
        for index in range(300):
            own, held = slice(200 * index, 200 * index + 200), groups_val == index
            clone(model).fit(X[own], y[own], X_val=X_val[held], y_val=y_val[held])

    one_long, even = validated([20_000] + [30] * 299), validated([96] * 300)
    job = "300 groups, one with 20,000 validation rows"
    yield Ratio(job, partial(batch, one_long), "A loop", partial(loop, **one_long))
    yield Ratio(job, partial(batch, one_long), "Even tables", partial(batch, even), True)

    rounds, rows = {"n_estimators": [5] * 200 + [2000]}, X[:5000]
    mixed = ab.fit_many(stumps(), X[:500], y[:500], params=rounds)
    each = list(mixed)
    job = "Predict with 200 models of 5 rounds and one of 2,000"
    yield Ratio(job, lambda: mixed.predict(rows), "A loop", lambda: [x.predict(rows) for x in each])

    def balanced(labels):
        of_row = np.arange(len(y)) // 30
        found = ab.fit_many(stumps(5, class_weight="balanced"), X, labels, groups=of_row)
        found.score(X, labels, groups=of_row, scoring="f1_macro")

    own, shared = partial(balanced, y + np.arange(len(y)) // 30 * 2), partial(balanced, y)
    job = "3,000 groups with labels of their own: a balanced fit and `f1_macro`"
    yield Ratio(job, own, "Shared labels", shared, True)


def scorers():
    X, y = table(2000, 10)
    own, other = (
        partial(stumps(200, algorithm="logit", n_iter_no_change=200, scoring=name).fit, X, y)
        for name in ("neg_log_loss", "loss")
    )
    yield Ratio('Early stopping on `"neg_log_loss"`', own, '`"loss"`', other)
    own, other = (
        partial(ours.permutation_test_score, stumps(), X[:300], y[:300], scoring=name)
        for name in ("roc_auc", "accuracy")
    )
    yield Ratio('A permutation test on `"roc_auc"`', own, "Accuracy", other)


def pipelines(folder):
    def searches(job, steps, grid, X, y):
        own, loop = (
            partial(x.GridSearchCV(Pipeline(steps), grid).fit, X, y) for x in (ours, theirs)
        )
        return Ratio(job, own, "scikit-learn's search", loop)

    if folder:
        frame, y = read(folder, "ionosphere")
        steps = [("fill", SimpleImputer()), ("pick", SelectKBest()), ("model", stumps(100))]
        grid = {"pick__k": [10, 20], "model__learning_rate": [0.1, 0.3, 0.6, 1.0]}
        yield searches(
            "8 settings of an imputer, a selector and 100 stumps, on ionosphere",
            steps,
            grid,
            frame.to_numpy(),
            y,
        )
        text = make_column_selector(dtype_exclude="number")
        encoder = make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore"), text), remainder="passthrough"
        )
        steps = [("encode", encoder), ("model", stumps())]
        yield searches(
            "One setting of a one-hot encoder and stumps, on adult",
            steps,
            {},
            *read(folder, "adult"),
        )
