"""The models whose digests and pickles are kept in `fixtures`, through public names alone."""

import hashlib
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import safetensors.numpy
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

import arrayboost as ab
from arrayboost import DecisionStump, DecisionTreeRegressor, ObliqueStump
from tests.helpers import (
    ENSEMBLES,
    bagged,
    boosted,
    messy,
    output_of,
    smooth,
    summed,
    tree,
    uneven_weights,
)

TREE_ARRAYS = "size left feature threshold missing_right direction output value weight share"
ATTRIBUTES = "estimator_weights_ estimator_errors_ stop_reason_ validation_score_ oob_score_"


def frame(n_classes=2):
    X, y = smooth(300, n_classes=n_classes)
    columns = {
        "number": X[:, 1],
        "few": np.array(["a", "b", "c", None])[np.digitize(X[:, 3] ** 2, [0.3, 1, 3])],
        "many": [f"level {value:.0f}" for value in X[:, 0] * 30],
        "date": pd.to_datetime(np.round(X[:, 2] * 99), unit="D"),
    }
    return pd.DataFrame(columns), y


def regressor(kind, learner=None, **options):
    return kind(learner, n_estimators=4, random_state=3, **options)


def rounded(n_rows, n_features, n_classes=2):
    X, y = smooth(n_rows, n_features, n_classes)
    return np.maximum(np.round(X * 3), -1), y


def digested():
    """Name: (estimator, the arguments of fit). With a model axis in y, they are fit_many's."""
    cases = {}
    for name, (model, n_classes) in ENSEMBLES.items():
        cases[name] = model, smooth(150, 6, n_classes, seed=4)
        cases[f"{name}, messy"] = model, (*messy(n_classes=n_classes), uneven_weights(120))
    X, y = messy(400)
    targets = np.stack([y, X[:, 5] > 0, X[:, 2] > 0.3])
    tables = np.stack([messy(60, seed=seed)[0] for seed in range(3)])
    booster, bagger = ab.AdaBoostRegressor, ab.BaggingRegressor
    separable = X[:, 5:], (X[:, 5] > 0).astype(int)
    return cases | {
        "stump": (DecisionStump(), messy()),
        "oblique stump": (ObliqueStump(n_directions=5, random_state=1), messy(n_classes=3)),
        "full tree": (tree(None), messy(300, 5)),
        "regression tree": (DecisionTreeRegressor(min_samples_leaf=2), messy(200, 0)),
        "perfect": (boosted(), separable),
        "perfect median": (regressor(booster), separable),
        "automatic rate": (boosted(tree(2), algorithm="logit"), messy()),
        "automatic rate, counts": (regressor(booster, algorithm="poisson"), messy(n_classes=4)),
        "stopped on the loss": (boosted(None, 30, n_iter_no_change=3), (X, y)),
        "high rate": (boosted(None, 30, learning_rate=2.5), messy()),
        "square loss": (regressor(booster, loss="square", learning_rate=0.4), messy(n_classes=0)),
        "scored": (boosted(None, 30, n_iter_no_change=3, scoring="roc_auc"), (X, y)),
        "large": (boosted(None, 8), smooth(40_000, 8)),
        "large, gentle": (boosted(None, 5, algorithm="gentle"), messy(50_000)),
        "large, binned": (boosted(DecisionStump(max_bins=32)), smooth(40_000, 8)),
        "large, repeats": (boosted(), rounded(20_000, 6, 4)),
        "large, mixed": (boosted(), messy(20_000, 3)),
        "large, trees": (boosted(tree(), 2), smooth(40_000, 8)),
        "large, bags": (bagged(DecisionStump(), 5), messy(50_000)),
        "frame": (boosted(None, 12, algorithm="real"), frame()),
        "frame, bags": (bagged(tree()), frame(3)),
        "frame, means": (regressor(bagger), frame(0)),
        "outside": (boosted(ExtraTreeClassifier(max_depth=2)), smooth(n_classes=3)),
        "outside, bags": (regressor(bagger, ExtraTreeRegressor(max_depth=3)), smooth(n_classes=0)),
        "batch": (boosted(None, 10), (X, targets)),
        "batch of tables": (boosted(DecisionStump(max_bins=4)), (tables, targets[:, :60])),
        "batch of bags": (bagged(tree()), (X, targets)),
    }


def fit(model, X, y, weights=None):
    if y.ndim == 2:
        return ab.fit_many(model, X, y, sample_weight=weights)
    return clone(model).fit(X, y, **({} if weights is None else {"sample_weight": weights}))


def digest(model, X):
    """Of the bits of the trees, the votes and the answers."""
    arrays = [output_of(model, X)]
    for one in model if isinstance(model, ab.ModelBatch) else [model]:
        arrays += [getattr(one, name) for name in ATTRIBUTES.split() if hasattr(one, name)]
    if not isinstance(getattr(model, "estimator", None), ExtraTreeClassifier | ExtraTreeRegressor):
        with tempfile.TemporaryDirectory() as folder:
            model.save(Path(folder) / "model")
            saved = safetensors.numpy.load((Path(folder) / "model").read_bytes())
        arrays += [saved[f"0/trees/{name}"] for name in TREE_ARRAYS.split()]
    return hashlib.sha256(b"".join(np.asarray(x).tobytes() for x in arrays)).hexdigest()[:16]


def pickled():
    """Name: (estimator, the arguments of fit), with every public class among them."""
    X, y = smooth(60)
    return {
        "stump": (DecisionStump(), messy(60)),
        "oblique stump": (ObliqueStump(random_state=0), (X, y)),
        "tree": (tree(), messy(60, 3)),
        "regression tree": (DecisionTreeRegressor(max_depth=2), messy(60, 0)),
        "discrete": (
            boosted(n_iter_no_change=6, scoring="accuracy"),
            (X, np.array(["no", "yes"])[y]),
        ),
        "gentle": (boosted(ObliqueStump(), 2, algorithm="gentle"), messy(60, 3)),
        "median": (regressor(ab.AdaBoostRegressor), messy(60, 0)),
        "bags": (
            bagged(DecisionStump(), 25, max_features=3, oob_score=True),
            (*messy(60), uneven_weights(60)),
        ),
        "means": (regressor(ab.BaggingRegressor, DecisionTreeRegressor(max_depth=2)), messy(60, 0)),
        "frame": (boosted(algorithm="real"), frame()),
        "outside": (boosted(GaussianNB(), 2), (X, y)),
        "outside bags": (bagged(GaussianNB(), 2, max_features=2, voting="soft"), (X, y)),
        "batch": (boosted(), (X, np.stack([y, np.arange(60) % 3]))),
        "search": (ab.model_selection.GridSearchCV(boosted(), {"n_estimators": [2, 3]}), (X, y)),
    }


def in_format_2():
    """Name: (estimator, the arguments of fit), with what format 2 gained among them."""
    X, y = frame()
    X = X.assign(rank=pd.cut(X.number, 4), flag=pd.Categorical(X.number > 1))
    rising = DecisionStump(monotonic_cst={"rank": 1}, min_samples_leaf=3)
    rows, labels = messy(60, 3)
    return {
        "logit": (boosted(rising, 12, algorithm="logit"), (X, np.array([b"no", b"yes"])[y])),
        "least-squares": (summed(), (pd.DataFrame(rows), messy(60, 0)[1])),
        "forest": (ab.RandomForestClassifier(2, max_depth=3, random_state=0), (rows, labels)),
        "regression-forest": (
            ab.RandomForestRegressor(2, max_depth=3, random_state=0),
            messy(60, 0),
        ),
        "batch": (boosted(None, 3, algorithm="logit"), (rows, np.stack([labels, labels > 0]))),
    }


def given_out():
    """What fitted models give their users, by name, and the frame that the models are of."""
    X, y = frame(3)
    X = X.drop(columns="many").assign(flag=X.number > 0)
    gentle = boosted(None, 2, algorithm="gentle").fit(X, y)
    outside = bagged(GaussianNB(), 1).fit(X[["number"]], 10 * y)
    return {
        "card": boosted(None, 12, algorithm="logit").fit(X, y > 0).scorecard(pdo=20),
        "tree": tree().fit(X, y).tree_,
        "round": gentle.estimators_[0],
        "rounds": gentle.estimators_,
        "contributions": gentle.contributions(X[:5]),
        "renumbered": outside.estimators_[0],
    }, X


def with_many_levels():
    """Name: (estimator, the arguments of fit, rows to predict), as format 2 holds mean targets."""
    cases = {}
    for name, model, n_classes in (
        ("levels-logit", boosted(None, 12, algorithm="logit"), 2),
        ("levels-bags", ab.BaggingClassifier(tree(), 3, random_state=0), 3),
        ("levels-least-squares", summed(), 0),
    ):
        X, y = frame(n_classes)
        X = X.assign(many=X.many.where(X.number < 1), flag=X.number > 0)
        served = X.assign(many=X.many.where(X.index % 4 > 0, "never seen"))
        cases[name] = model, (X, y, uneven_weights(300) + 1), served
    return cases


def in_format_3():
    """Name: (estimator, the arguments of fit), as the release of format 3 saved them."""
    X, y = frame()
    zoned = X.assign(date=X.date.dt.tz_localize("Asia/Tokyo"), flag=X.number > 0)
    rows, labels = messy(60, 3)
    mostly_constant = np.hstack([smooth(500, 10)[0], np.zeros((500, 10))])
    stump = DecisionTreeRegressor(max_depth=1)
    return {
        "discrete": (boosted(n_iter_no_change=6), (rows, np.array(["a", "b", "c"])[labels])),
        "perfect": (boosted(), (rows[:, 5:], rows[:, 5] > 0)),
        "logit": (boosted(tree(2, max_bins=8), algorithm="logit"), (rows, labels)),
        "oblique": (boosted(ObliqueStump(), 2, algorithm="gentle"), (rows, labels)),
        "least-squares": (summed(), messy(60, 0)),
        "median": (regressor(ab.AdaBoostRegressor), messy(60, 0)),
        "forest": (ab.RandomForestClassifier(2, max_depth=3, random_state=0), (rows, labels)),
        "tree": (tree(), (rows, labels)),
        "frame": (boosted(None, 12, algorithm="logit"), (X, y)),
        "zoned": (boosted(tree(), algorithm="real"), (zoned, y)),
        "batch": (boosted(None, 3, algorithm="logit"), (rows, np.stack([labels, labels > 0]))),
        "outputs": (
            ab.multioutput.MultiOutputClassifier(boosted()),
            (rows, np.column_stack([labels > 0, labels > 1])),
        ),
        # Some of these stumps have a leaf with no rows.
        "empty-leaves": (
            ab.BaggingRegressor(stump, 12, max_features=2, random_state=0),
            (mostly_constant, 100 + mostly_constant[:, 0]),
        ),
        "empty-leaves-of-classes": (
            bagged(tree(1), 12, max_features=2),
            (mostly_constant, mostly_constant[:, 0] > 0),
        ),
    }


def in_format_4():
    """Name: (estimator, the arguments of fit), as the release of format 4 saved them."""
    X, y = frame()
    with_gap = X.number.where(X.index > 0)
    banded = X[["few"]].assign(
        ranked=pd.cut(X.number**2, [0, 1, 2, 99]),
        named=pd.cut(with_gap, [-9, -1, 0, 1, 9]).cat.as_unordered(),
        code=np.round(with_gap * 2).astype("Int64").astype("category"),
    )
    rows, labels = messy(60, 3)
    at_rate_1 = {"learning_rate": 1.0}
    return {
        "discrete": (boosted(n_iter_no_change=6, scoring="accuracy"), (rows, labels)),
        "logit": (boosted(tree(2), algorithm="logit", **at_rate_1), (rows, labels)),
        "oblique": (boosted(ObliqueStump(), 2, algorithm="gentle"), (rows, labels)),
        "least-squares": (summed(**at_rate_1), messy(60, 0)),
        "poisson": (summed(algorithm="poisson", **at_rate_1), (rows, labels * 2.0)),
        "median": (regressor(ab.AdaBoostRegressor), messy(60, 0)),
        "forest": (ab.RandomForestClassifier(2, max_depth=3, random_state=0), (rows, labels)),
        "frame": (boosted(None, 12, algorithm="logit", **at_rate_1), (X, y)),
        "intervals": (boosted(tree(5), algorithm="real"), (banded, X.number.abs() + y > 1.2)),
        "batch": (boosted(algorithm="logit", **at_rate_1), (rows, np.stack([labels, labels > 0]))),
        "outputs": (
            ab.multioutput.MultiOutputClassifier(boosted()),
            (rows, np.column_stack([labels > 0, labels > 1])),
        ),
    }


def grouped_in_format_4():
    """An estimator, a frame, its target and its groups, some of which lack a level."""
    X, y = frame(0)
    X = X.assign(rank=pd.cut(X.number, 4))
    return summed(), X, y, np.where(X.few == "a", "north", np.where(X.index % 2, "east", "west"))
