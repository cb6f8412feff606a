"""Trees on real tables, beside scikit-learn with as many jobs."""

import numpy as np
import scipy.sparse
from sklearn import datasets, ensemble
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

import arrayboost as ab

from . import contenders as c
from .contenders import NUMPY, SKLEARN
from .data import (
    Split,
    embeddings,
    many_targets,
    read,
    synthetic,
    usual_split,
    with_numbers,
    word_counts,
)
from .timing import Comparison, Contender

OURS = {1: NUMPY + ", 1 job", 2: NUMPY + ", 2 jobs"}
THEIRS = {1: SKLEARN + ", 1 job", 2: SKLEARN + ", 2 jobs"}


def real_trees(folder):
    for name in ("digits", *(("spambase", "letter", "adult") if folder else ())):
        data = table(folder, name)
        for title, kind, count in (
            ("50 bagged full trees", "BaggingClassifier", 50),
            ("random forest of 100", "RandomForestClassifier", 100),
        ):
            ours, theirs = (getattr(x, kind)(random_state=0) for x in (ab, ensemble))
            yield _fits(f"{name}, {title}", ours, theirs, data, count)
        forests = [c.sized(x, 100).set_params(n_jobs=2).fit(data.X, data.y) for x in (ours, theirs)]
        yield _predictions(f"{name}, predict with that forest", *forests, data)
        yield _boosted(name, data, 3, 50)
    yield _boosted("iris", table(folder, "iris"), 3, 50)
    if not folder:
        return
    yield _boosted("letter", table(folder, "letter"), 12, 100)
    for name in ("abalone", "winequality_white"):
        for kind, count in ("BaggingRegressor", 10), ("AdaBoostRegressor", 50):
            ours, theirs = (getattr(x, kind)(random_state=0) for x in (ab, ensemble))
            yield _fits(f"{name}, default {kind}", ours, theirs, table(folder, name), count)


def gradient_trees(folder):
    """LogitBoost and least squares over trees, beside the libraries that are made for that."""
    data = synthetic(100_000, 50)
    jobs = [("100,000 x 50", data, 3, False), ("100,000 x 50", with_numbers(data), 3, True)]
    if folder:
        jobs += [
            (name, table(folder, name), x, False) for name, x in (("adult", 3), ("spambase", 4))
        ]
    for name, data, depth, regresses in jobs:
        ours, rule = (c.least_squares, "least-squares") if regresses else (c.logit, "logit")
        if not regresses:
            data = Split(data.X, data.y == data.y[0], data.X_test, data.y_test == data.y[0])
        models = {NUMPY: ours(depth), NUMPY + ", 255 bins": ours(depth, 255)}
        models |= c.gradient_boosters(depth, regresses)
        error, metric = (c.r_squared, "R²") if regresses else (c.error_of, "error")
        contenders = [c.fitting(x, model, data, 100, error=error) for x, model in models.items()]
        yield Comparison(
            f"{name}, 100 {rule} trees of depth {depth}", "rounds", contenders, metric=metric
        )
    if folder:
        data = table(folder, "adult")
        data = Split(data.X, data.y == data.y[0], data.X_test, data.y_test == data.y[0])
        ours = c.logit(None).set_params(
            estimator__max_leaf_nodes=31, estimator__min_samples_leaf=20
        )
        peer = c.gradient_boosters(5)[c.LIGHTGBM].set_params(max_depth=-1, num_leaves=31)
        contenders = [c.fitting(NUMPY, ours, data, 100), c.fitting(c.LIGHTGBM, peer, data, 100)]
        yield Comparison("adult, 100 logit trees of 31 leaves", "rounds", contenders)


def wide(folder):
    for n_classes in 2, 10:
        data = embeddings(4_000, 768, n_classes)
        forests = (x.RandomForestClassifier(random_state=0) for x in (ab, ensemble))
        yield _fits(f"4,000 x 768, {n_classes} classes, random forest of 100", *forests, data, 100)

    forests = (x.RandomForestClassifier(random_state=0) for x in (ab, ensemble))
    title = "Sparse counts of 2,000 words in 3,000 texts, random forest of 100"
    yield _fits(title, *forests, word_counts(3_000, 2_000), 100)

    drawn = c.logit(1).set_params(estimator=ab.DecisionStump(max_features="sqrt"))
    peer = c.lightgbm(learning_rate=c.RATE, feature_fraction_bynode=768**-0.5)
    models = {name: _with_jobs(drawn, n_jobs) for n_jobs, name in OURS.items()} | {c.LIGHTGBM: peer}
    contenders = [c.fitting(name, model, data, 50) for name, model in models.items()]
    yield Comparison(
        '4,000 x 768, 10 classes, 50 logit stumps on "sqrt" features', "rounds", contenders
    )

    data = many_targets(32, 3_000, 384)
    contenders = [c.batching(x, c.stumps(n_jobs=n_jobs), data) for n_jobs, x in OURS.items()]
    contenders.append(c.looping(c.LIGHTGBM, c.lightgbm(n_estimators=50), data, timed=8))
    yield Comparison("32 models of 3,000 x 384, 50 stumps", "models", contenders)


def embedding_models(folder):
    """What to fit to wide data with ten classes."""
    data, drawn = embeddings(4_000, 768, 10), ab.DecisionStump(max_features="sqrt")
    logit = c.logit(1)
    contenders = [
        c.fitting("`AdaBoostClassifier()`: 50 discrete stumps", c.stumps(), data, 50),
        c.fitting("50 rounds of logit stumps", logit, data, 50),
        *(
            c.fitting(
                f'{x} rounds, with `max_features="sqrt"`',
                clone(logit).set_params(estimator=drawn),
                data,
                x,
            )
            for x in (50, 300)
        ),
        Contender(
            "scikit-learn's logistic regression, with a penalty of 100",
            1,
            lambda _: _logistic_regression(100).fit(data.X, data.y),
            lambda fitted: c.error_of(fitted, data.X_test, data.y_test),
        ),
    ]
    yield Comparison("4,000 x 768, 10 classes", "rounds", contenders)


def sparse(folder):
    data = sparse_rows()
    contenders = [
        c.fitting(NUMPY, c.stumps(), data, 100),
        c.fitting(SKLEARN, c.sklearn_boost(), data, 100, timed=5),
    ]
    title = "Sparse 100,000 x 50,000, 100 stumps"
    yield Comparison(title, "rounds", contenders)


def sparse_rows(n_rows=100_000, n_features=50_000, n_stored=50):
    """Uniform values in uniform places. The class is the sign of a random direction."""
    generator, n_all = np.random.default_rng(0), n_rows + 10_000
    stride = n_features // n_stored
    feature = generator.integers(stride, size=(n_all, n_stored)) + np.arange(n_stored) * stride
    starts = np.arange(n_all + 1, dtype=np.int32) * n_stored
    values = generator.random(feature.size, np.float32)
    X = scipy.sparse.csr_array(
        (values, feature.astype(np.int32).ravel(), starts), (n_all, n_features)
    )
    y = X @ generator.standard_cauchy(n_features) > 0
    return Split(X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:])


def table(folder, name):
    """With its usual split or, if it has none, a fifth held out."""
    if name in ("adult", "letter", "abalone"):
        return usual_split(folder, name)
    if name in ("digits", "iris"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    else:
        X, y = (np.asarray(x) for x in read(folder, name))
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
    return Split(X, y, X_test, y_test)


def _boosted(name, data, depth, count):
    title = f"{name}, {count} boosted trees of depth {depth}"
    return _fits(title, c.boosted_trees(depth), c.sklearn_boost(depth), data, count)


def _fits(title, ours, theirs, data, count):
    """scikit-learn's AdaBoost has no `n_jobs`, so it stands against both of ours."""
    options = {"error": lambda model, X, y: model.score(X, y)} if "Regressor" in title else {}
    peers = THEIRS if hasattr(theirs, "n_jobs") else {1: SKLEARN}
    contenders = [
        c.fitting(name, _with_jobs(model, n_jobs), data, count, **options)
        for model, names in ((ours, OURS), (theirs, peers))
        for n_jobs, name in names.items()
    ]

    return Comparison(title, "learners", contenders, "R²" if options else "error")


def _predictions(title, ours, theirs, data):
    def predicting(name, model, n_jobs):
        def run(_):
            return model.set_params(n_jobs=n_jobs).predict(data.X_test)

        return Contender(name, 1, run, lambda predicted: np.mean(predicted != data.y_test))

    contenders = [
        predicting(name, model, n_jobs)
        for model, names in ((ours, OURS), (theirs, THEIRS))
        for n_jobs, name in names.items()
    ]
    return Comparison(title, "calls", contenders)


def _with_jobs(model, n_jobs):
    return c.sized(model, 1).set_params(**{"n_jobs": n_jobs} if hasattr(model, "n_jobs") else {})


def _logistic_regression(penalty):
    model = LogisticRegression(max_iter=1000)
    has_alpha = "alpha" in model.get_params()  # which replaces C from scikit-learn 1.10
    return model.set_params(**{"alpha": penalty} if has_alpha else {"C": 1 / penalty})
