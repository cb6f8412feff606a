"""The same two models on every back end that is present."""

import time
from typing import Any

from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

from .. import AdaBoostClassifier, BaggingClassifier
from .._files.plain import to_plain
from .._runtime.backends import present_backends


def compare_backends() -> bool:
    """Print a table, and return whether every back end gave the same models."""
    X, y = load_breast_cancer(return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
    backends = present_backends()
    estimators = {
        "AdaBoost, 200 stumps": AdaBoostClassifier(n_estimators=200, random_state=0),
        "Bagging, 50 trees": BaggingClassifier(n_estimators=50, random_state=0),
    }
    print(
        f"Breast cancer: {len(X_train)} training rows, {len(X_test)} test rows, "
        f"{X.shape[1]} features\n"
    )
    print(f"{'model':<22}{'back end':<10}{'accuracy':>9}{'fit time':>11}  identical to NumPy's")
    all_identical = True
    for title, estimator in estimators.items():
        reference = None
        for name, backend in backends.items():
            rows = backend.send(X_train)
            clone(estimator).fit(rows, y_train)  # a GPU loads its kernels on first use
            start = time.perf_counter()
            model = clone(estimator).fit(rows, y_train)
            seconds = time.perf_counter() - start
            reference = reference or bits_of(model)
            identical = bits_of(model) == reference
            all_identical &= identical
            accuracy = model.score(backend.send(X_test), y_test)
            print(
                f"{title:<22}{name:<10}{accuracy:>9.1%}{seconds * 1000:>8.0f} ms  "
                f"{'yes' if identical else 'NO'}"
            )
    absent = [name for name in ("torch", "cuda", "cupy") if name not in backends]
    if absent:
        print(f"\nNot present here: {', '.join(absent)}.")
    return all_identical


def bits_of(model: Any) -> list[bytes]:
    """Everything that a single model has learnt."""
    return [x.tobytes() for x in to_plain(model._fitted)[1].values()]
