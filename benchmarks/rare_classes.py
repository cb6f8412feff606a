"""Rare classes: five stratified folds of two real tables, each with one rare outcome."""

import numpy as np
from sklearn.model_selection import StratifiedKFold, cross_validate

import arrayboost as ab

from .data import read

METRICS = {
    "AUC": "roc_auc",
    "average precision": "average_precision",
    "balanced accuracy": "balanced_accuracy",
}


def measure(folder):
    if not folder:
        return []
    (wine, quality), (shells, rings) = read(folder, "winequality_white"), read(folder, "abalone")
    tables = {
        "wine rated 4 or less": (wine, quality <= 4),
        "abalone of 19 rings or more": (shells, rings >= 19),
    }
    folds, rows = StratifiedKFold(5, shuffle=True, random_state=0), []
    for title, (X, y) in tables.items():
        for name, model in _models(n_rare=int(y.sum() * 0.8)).items():
            found = cross_validate(model, X, y, cv=folds, scoring=METRICS)
            scores = {metric: float(np.mean(found[f"test_{metric}"])) for metric in METRICS}
            rows.append({"Data": f"{title} ({y.mean():.1%})", "Model": name} | scores)
    return rows


def _models(n_rare):
    trees = ab.DecisionTreeClassifier(max_depth=3)
    gentle = {"algorithm": "gentle", "learning_rate": 0.1, "n_estimators": 100}
    bags = {"n_estimators": 100, "voting": "soft", "random_state": 0}
    return {
        "Default AdaBoost": ab.AdaBoostClassifier(),
        "100 Gentle trees of depth 3, at rate 0.1": ab.AdaBoostClassifier(trees, **gentle),
        "The same, balanced": ab.AdaBoostClassifier(trees, class_weight="balanced", **gentle),
        "100 bagged trees": ab.BaggingClassifier(**bags),
        "The same, balanced, in small bags": ab.BaggingClassifier(
            class_weight="balanced", max_samples=2 * n_rare, **bags
        ),
    }
