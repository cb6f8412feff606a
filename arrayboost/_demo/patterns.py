"""Three patterns in the unit square, and the boosted learners that are tried on them."""

from collections.abc import Callable

import numpy as np

from .. import AdaBoostClassifier, DecisionStump, DecisionTreeClassifier, ObliqueStump
from .._types import Bools, Floats, Ints


def circles(X: Floats) -> Bools:
    """Inside exactly one of two circles."""
    first, second = (np.hypot(*(X - centre).T) < 0.3 for centre in (0.35, 0.65))
    inside: Bools = first != second
    return inside


def spiral(X: Floats) -> Bools:
    across, up = (X - 0.5).T
    turns = np.hypot(across, up) / 0.35 - np.arctan2(up, across) / (2 * np.pi)
    on_arm: Bools = turns % 1 < 0.5
    return on_arm


def quadrants(X: Floats) -> Bools:
    return np.equal(X[:, 0] < 0.5, X[:, 1] < 0.5)


PATTERNS = (circles, spiral, quadrants)


def sample(
    pattern: Callable[[Floats], Bools], n_rows: int, generator: np.random.Generator
) -> tuple[Floats, Ints]:
    X = generator.random((n_rows, 2))
    return X, pattern(X).astype(np.int64)


def contenders() -> dict[str, AdaBoostClassifier]:
    found = {}
    for rounds in (1000, 2000):
        found[f"{rounds} random-axis stumps"] = AdaBoostClassifier(
            DecisionStump(max_features=1), n_estimators=rounds
        )
    for rounds in (100, 200):
        found[f"{rounds} oblique stumps"] = AdaBoostClassifier(ObliqueStump(), n_estimators=rounds)
    for criterion, name in ("error", "error"), ("gini", "Gini"):
        for depth in (2, 3):
            tree = DecisionTreeClassifier(criterion=criterion, max_depth=depth, max_features=1)
            found[f"100 {name} trees, depth {depth}"] = AdaBoostClassifier(tree, n_estimators=100)
    return found
