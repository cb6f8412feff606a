"""The same two models on every back end that is present."""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

from .. import AdaBoostClassifier, BaggingClassifier, compare_backends
from .._runtime.devices import present_backends


def show_backends() -> bool:
    """Print a table for each model, and return whether every back end gave the same ones."""
    X, y = load_breast_cancer(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X, y, stratify=y, random_state=0)
    print(f"Breast cancer: {len(X)} training rows, {len(X_test)} test rows, {X.shape[1]} features")
    reports = []
    for title, model in (
        ("AdaBoost, 200 stumps", AdaBoostClassifier(n_estimators=200, random_state=0)),
        ("Bagging, 50 trees", BaggingClassifier(n_estimators=50, random_state=0)),
    ):
        reports.append(compare_backends(model, X, y))
        print(f"\n{title}: accuracy {model.fit(X, y).score(X_test, y_test):.1%}\n{reports[-1]}")
    if absent := [name for name in ("torch", "cuda", "cupy") if name not in present_backends()]:
        print(f"\nNot present here: {', '.join(absent)}.")
    return all(report.identical for report in reports)
