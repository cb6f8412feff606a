"""The timed jobs. Each group yields its own; `folder` holds the real sets, or is None."""

import numpy as np
from sklearn import ensemble, model_selection, tree
from sklearn.datasets import make_hastie_10_2

import arrayboost as ab
from arrayboost._runtime.backends import HOST, to_host
from arrayboost.model_selection import GridSearchCV

from . import contenders as c
from .adaboosts import adaboosts
from .cluster import cluster
from .contenders import BOOSTERS, CORES, NUMPY, SKLEARN
from .data import Split, embeddings, many_targets, read, synthetic, usual_split
from .own_tables import own_tables
from .pytorch import pytorch
from .rules import gradient_stumps
from .studies import studies
from .timing import Comparison, Contender
from .tree_jobs import embedding_models, gradient_trees, real_trees, sparse, wide

BINNED = ", 256 bins"
FOLDS = model_selection.KFold(5, shuffle=True, random_state=0)


def stumps(folder):
    data = synthetic(1_000, 2)
    yield Comparison(
        "1,000 x 2, 1,000 stumps",
        "rounds",
        [
            *c.on_backends(c.stumps(), data, 1000),
            c.fitting(SKLEARN, c.sklearn_boost(), data, 1000),
            *c.boosters(data, 1000),
        ],
    )
    data, gentle = synthetic(100_000, 50), NUMPY + ", Gentle"
    yield Comparison(
        "100,000 x 50, 200 stumps",
        "rounds",
        [
            *c.on_backends(c.stumps(), data, 200),
            c.fitting(NUMPY + BINNED, c.stumps(256), data, 200),
            c.fitting(gentle, c.stumps(algorithm="gentle"), data, 200),
            c.fitting(SKLEARN, c.sklearn_boost(), data, 200, timed=4),
            *c.boosters(data, 200),
            c.fitting(c.XGB_EXACT, c.xgboost("exact"), data, 200),
        ],
    )
    data = synthetic(1_000_000, 20)
    yield Comparison(
        "1,000,000 x 20, 100 stumps",
        "rounds",
        [
            *c.on_backends(c.stumps(), data, 100),
            c.fitting(NUMPY + BINNED, c.stumps(256), data, 100),
            *c.boosters(data, 100),
        ],
    )
    data = synthetic(2_000, 10_000)
    yield Comparison(
        "2,000 x 10,000, 100 stumps",
        "rounds",
        [*c.on_backends(c.stumps(), data, 100), *c.boosters(data, 100)],
    )
    if folder:
        X, y = read(folder, "spambase")
        X = X.to_numpy()
        ours = [_folds(name, c.stumps(), X, y, backend) for name, backend in c.backends().items()]
        peers = {SKLEARN: c.sklearn_boost(), c.XGB_HIST: c.xgboost(), c.LIGHTGBM: c.lightgbm()}
        yield Comparison(
            "spambase, 200 stumps, five folds",
            "rounds",
            [*ours, *(_folds(name, model, X, y) for name, model in peers.items())],
        )


def many_classes(folder):
    """SAMME fits one stump a round. LogitBoost, XGBoost and LightGBM fit one for each class."""

    def job(title, data, timed=None):
        contenders = [
            *c.on_backends(c.stumps(), data, 50, among=_numpy_and_gpus()),
            c.fitting(NUMPY + ", LogitBoost", c.logit(1), data, 50),
            c.fitting(SKLEARN, c.sklearn_boost(), data, 50, timed),
            *c.boosters(data, 50),
        ]
        return Comparison(f"{title}, 50 rounds of stumps", "rounds", contenders)

    yield job("100,000 x 20, 10 classes", embeddings(100_000, 20, 10), timed=10)
    yield job("4,000 x 768, 10 classes", embeddings(4_000, 768, 10), timed=10)
    if folder:
        data = usual_split(folder, "letter")
        number = np.unique(data.y).searchsorted  # XGBoost takes no text as labels
        numbered = Split(data.X, number(data.y), data.X_test, number(data.y_test))
        yield job("letter, 26 classes", numbered)


def trees(folder):
    data = synthetic(100_000, 50)
    yield Comparison(
        "100,000 x 50, 100 bagged stumps",
        "bags",
        [
            *c.on_backends(ab.BaggingClassifier(ab.DecisionStump(), random_state=0), data, 100),
            c.fitting(SKLEARN, _sklearn_bags(1), data, 100, timed=10 * CORES),
        ],
    )
    yield Comparison(
        "100,000 x 50, 100 boosted trees of depth 3",
        "rounds",
        [
            *c.on_backends(c.boosted_trees(3), data, 100, among=_numpy_and_gpus()),
            c.fitting(SKLEARN, c.sklearn_boost(3), data, 100, timed=5),
        ],
    )
    data = synthetic(100_000, 20)
    yield Comparison(
        "100,000 x 20, 50 bagged full trees",
        "bags",
        [
            *c.on_backends(ab.BaggingClassifier(random_state=0), data, 50, among=_numpy_and_gpus()),
            c.fitting(SKLEARN, _sklearn_bags(), data, 50, timed=5 * CORES),
        ],
    )


def datasets(folder):
    X, y = make_hastie_10_2(12_000, random_state=1)
    data = Split(X[:2000], y[:2000], X[2000:], y[2000:])
    discrete = SKLEARN + ", discrete"

    def job(title, amount, ours):
        contenders = c.on_backends(ours, data, amount, among=_numpy_and_gpus())
        contenders.append(c.fitting(discrete, c.sklearn_boost(), data, amount))
        return Comparison(title, "rounds", contenders)

    real, gentle = c.stumps(algorithm="real"), c.stumps(algorithm="gentle")
    yield job("Hastie 10.2, 400 Real stumps", 400, real)
    if not folder:
        return
    data = usual_split(folder, "letter")
    yield job("letter, 200 Gentle stumps", 200, gentle)

    contenders = [
        c.fitting(NUMPY + ", from the frame", gentle, usual_split(folder, "adult", False), 200),
        c.fitting(discrete + ", one-hot", c.sklearn_boost(), usual_split(folder, "adult"), 200),
    ]
    yield Comparison("adult, 200 Gentle stumps", "rounds", contenders)


def batches(folder):
    loop = NUMPY + ", in a loop"
    data, model = many_targets(1_000, 200, 5), c.stumps(n_estimators=50)
    yield Comparison(
        "1,000 models of 200 x 5, 50 stumps",
        "models",
        [
            *(c.batching(name, model, data, backend) for name, backend in c.backends().items()),
            c.looping(loop, model, data, timed=100),
            c.looping(SKLEARN, c.sized(c.sklearn_boost(), 50), data, timed=20),
        ],
    )
    data, model = many_targets(256, 2_000, 20), c.stumps(n_estimators=100)
    binned, under_joblib = NUMPY + ", 64 bins", SKLEARN + ", under joblib"
    yield Comparison(
        "256 models of 2,000 x 20, 100 stumps",
        "models",
        [
            *(c.batching(name, model, data, backend) for name, backend in c.backends().items()),
            c.batching(binned, c.stumps(64, n_estimators=100), data),
            c.looping(loop, model, data, timed=32),
            c.looping(under_joblib, c.sized(c.sklearn_boost(), 100), data, 8 * CORES, CORES),
            c.looping(c.XGB_HIST, c.xgboost(n_estimators=100, max_bin=64), data, timed=64),
            c.looping(c.LIGHTGBM, c.lightgbm(n_estimators=100, max_bin=64), data, timed=64),
        ],
    )
    if folder:
        X, y = read(folder, "spambase")
        X = X.to_numpy()
        theirs = model_selection.GridSearchCV
        yield Comparison(
            "spambase, grid of 12 settings, five folds",
            "rounds",
            [
                _grid(NUMPY, GridSearchCV, c.stumps(), X, y),
                _grid(SKLEARN, theirs, c.sklearn_boost(), X, y, n_jobs=CORES),
            ],
        )


def prediction(folder):
    data = synthetic(100_000, 20)
    models = {NUMPY: c.stumps(), SKLEARN: c.sklearn_boost()}
    models |= {c.XGB_HIST: c.xgboost(), c.LIGHTGBM: c.lightgbm()}
    models = {
        name: c.sized(x, 1000).fit(data.X[:2000], data.y[:2000]) for name, x in models.items()
    }

    def predicting(name, X, calls, backend=HOST):
        model, X = models.get(name, models[NUMPY]), backend.send(X)
        return Contender(
            name,
            1,
            lambda count: [model.predict(X) for _ in range(count)],
            lambda _: c.error_of(model, data.X_test, data.y_test),
            timed=calls,
            backend=backend,
        )

    for title, X, calls in ("100,000 rows", data.X, None), ("one row", data.X[:1], 10):
        ours = [predicting(name, X, calls, backend) for name, backend in c.backends().items()]
        peers = [predicting(name, X, calls) for name in (SKLEARN, *BOOSTERS)]
        title = f"Predict {title} with 1,000 stumps"
        yield Comparison(title, "calls", ours + peers)


def gpu(folder):
    if not c.gpus():
        return
    data = synthetic(1_000_000, 100)
    yield Comparison(
        "1,000,000 x 100, 200 rounds",
        "rounds",
        [
            *c.on_backends(c.stumps(), data, 200, among=_numpy_and_gpus()),
            *c.on_backends(c.stumps(256), data, 200, BINNED, c.gpus()),
            c.xgboost_on_gpu(data, 200),
        ],
    )
    data = synthetic(20_000, 20)
    yield Comparison(
        "20,000 x 20, 1,000 rounds",
        "rounds",
        [*c.on_backends(c.stumps(), data, 1000, among=c.gpus()), c.xgboost_on_gpu(data, 1000)],
    )
    data, model = many_targets(1_024, 10_240, 32), c.stumps(n_estimators=100)
    peer = c.xgboost(device="cuda", n_estimators=100)
    yield Comparison(
        "1,024 models of 10,240 x 32, 100 rounds",
        "models",
        [
            *(c.batching(name, model, data, backend) for name, backend in c.gpus().items()),
            c.looping(c.XGB_CUDA, peer, data, timed=16, backend=c.gpu_for_xgboost()),
        ],
    )


GROUPS = {
    x.__name__: x
    for x in (
        adaboosts,
        stumps,
        many_classes,
        gradient_stumps,
        trees,
        real_trees,
        gradient_trees,
        wide,
        embedding_models,
        sparse,
        datasets,
        batches,
        own_tables,
        studies,
        pytorch,
        cluster,
        prediction,
        gpu,
    )
}


def _numpy_and_gpus():
    return {NUMPY: HOST, **c.gpus()}


def _sklearn_bags(depth=None):
    learner = tree.DecisionTreeClassifier(max_depth=depth)
    return ensemble.BaggingClassifier(learner, n_jobs=CORES, random_state=0)


def _folds(name, model, X, y, backend=HOST):
    """Five separate fits."""
    folds = [Split(X[a], y[a], X[b], y[b]).on(backend) for a, b in FOLDS.split(X)]

    def error(models):
        pairs = zip(models, folds, strict=True)
        return np.mean([c.error_of(fitted, x.X_test, x.y_test) for fitted, x in pairs])

    def run(n_rounds):
        return [c.sized(model, n_rounds).fit(fold.X, fold.y) for fold in folds]

    return Contender(name, 200, run, error, backend=backend)


def _grid(name, search, model, X, y, **options):
    def run(most):
        rounds = sorted({max(most // 4, 1), max(most // 2, 1), most})
        grid = {"learning_rate": [0.1, 0.3, 0.6, 1.0], "n_estimators": rounds}
        return search(model, grid, cv=FOLDS, **options).fit(X, y)

    return Contender(name, 200, run, lambda found: 1 - to_host(found.best_score_))
