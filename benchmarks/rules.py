"""LogitBoost and least squares, beside XGBoost's exact method with the same settings."""

import numpy as np
from sklearn import metrics
from sklearn.model_selection import StratifiedKFold, cross_val_score

import arrayboost as ab

from . import contenders as c
from .contenders import NUMPY, XGB_EXACT
from .data import read, synthetic, usual_split, with_numbers
from .timing import Comparison

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
COLUMNS = {
    "discrete": "Discrete or Drucker",
    "gentle": "Gentle",
    "ours": "Logit or least squares",
    "peer": "XGBoost exact",
}
RISING = {"capital_gain": 1, "education_num": 1}


def gradient_stumps(folder):
    """The timed jobs."""
    from lightgbm import LGBMRegressor

    data, rate = synthetic(100_000, 50), {"learning_rate": 0.3}
    models = {NUMPY: _logit(0.3), XGB_EXACT: _peer(0.3), c.XGB_HIST: _peer(0.3, tree_method="hist")}
    models[c.LIGHTGBM] = c.lightgbm(**rate)
    contenders = [c.fitting(name, model, data, 200) for name, model in models.items()]
    yield Comparison("100,000 x 50, 200 logit stumps", "rounds", contenders)

    data = with_numbers(data)
    models = {NUMPY: _least_squares(0.3), XGB_EXACT: _peer(0.3, regresses=True)}
    models[c.XGB_HIST] = _peer(0.3, regresses=True, tree_method="hist")
    models[c.LIGHTGBM] = LGBMRegressor(
        max_depth=1, num_leaves=2, n_jobs=c.CORES, verbose=-1, **rate
    )
    contenders = [
        c.fitting(name, model, data, 200, error=lambda x, X, y: x.score(X, y))
        for name, model in models.items()
    ]
    title = "100,000 x 50, 200 least-squares stumps"
    yield Comparison(title, "rounds", contenders, "R²")


def measure(folder):
    """How well each rule does on real tables."""
    if not folder:
        return []
    rows = []

    def add(job, found):
        rows.append({"Job": job} | {title: found.get(name, "") for name, title in COLUMNS.items()})

    frame, one_hot = usual_split(folder, "adult", False), usual_split(folder, "adult")
    chances = {
        name: _fitted(model, 1000, one_hot if name == "peer" else frame, "predict_proba")[:, 1]
        for name, model in _classifiers(0.5).items()
    }
    found = {name: metrics.roc_auc_score(frame.y_test, x) for name, x in chances.items()}
    add("adult, 1,000 stumps at rate 0.5: AUC", found)
    found = {name: metrics.log_loss(frame.y_test, x) for name, x in chances.items()}
    add("The same: log loss", found)
    model = c.sized(_logit(0.5, ab.DecisionStump(monotonic_cst=RISING)), 1000).fit(frame.X, frame.y)
    auc = metrics.roc_auc_score(frame.y_test, model.decision_function(frame.X_test))

    add("The same, rising in two columns: AUC", {"ours": auc})

    for name in ("spambase", "ionosphere"):
        X, y = read(folder, name)
        options = {"y": y == y[0], "cv": FOLDS, "scoring": "neg_log_loss"}
        found = {
            x: -cross_val_score(c.sized(model, 300), X, **options).mean()
            for x, model in _classifiers(0.2).items()
        }
        add(f"{name}, 300 at rate 0.2, five folds: log loss", found)

    data = usual_split(folder, "letter")
    truth = np.unique(data.y_test, return_inverse=True)[1]
    found = {name: np.mean(_fitted(x, 200, data) != truth) for name, x in _classifiers(0.3).items()}
    add("letter, 200 rounds at rate 0.3: error", found)

    data = usual_split(folder, "abalone")
    models = {
        "discrete": ab.AdaBoostRegressor(learning_rate=0.2),
        "ours": _least_squares(0.2),
        "peer": _peer(0.2, regresses=True),
    }
    found = {
        name: c.sized(x, 1000).fit(data.X, data.y).score(data.X_test, data.y_test)
        for name, x in models.items()
    }
    add("abalone, 1,000 at rate 0.2: R²", found)
    return rows


def _logit(rate, learner=None):
    return ab.AdaBoostClassifier(learner, algorithm="logit", learning_rate=rate)


def _least_squares(rate):
    return ab.AdaBoostRegressor(algorithm="least_squares", learning_rate=rate)


def _peer(rate, regresses=False, tree_method="exact"):
    from xgboost import XGBClassifier, XGBRegressor

    kind, options = (
        XGBRegressor if regresses else XGBClassifier,
        {"min_child_weight": 0, "n_jobs": c.CORES},
    )
    return kind(max_depth=1, learning_rate=rate, tree_method=tree_method, **options)


def _classifiers(rate):
    others = {
        x: ab.AdaBoostClassifier(algorithm=x, learning_rate=rate) for x in ("discrete", "gentle")
    }
    return others | {"ours": _logit(rate), "peer": _peer(rate)}


def _fitted(model, n_rounds, data, method="predict"):
    """What it says of the test rows. The labels are numbered, as XGBoost needs."""
    numbers = np.unique(data.y, return_inverse=True)[1]
    return getattr(c.sized(model, n_rounds).fit(data.X, numbers), method)(data.X_test)
