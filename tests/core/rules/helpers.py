"""Plain float64 versions of a Newton tree, and data to compare the rules on."""

import numpy as np
from numpy.testing import assert_allclose

from tests.helpers import messy, uneven_weights


def assert_same_outside_the_tail(found, expected):
    is_usual = expected.min(axis=1) > 1e-6
    assert_allclose(found[is_usual], expected[is_usual])
    assert_allclose(found, expected, rtol=0, atol=1e-6)


def cuts(x):
    """Which rows go right, and whether that parts values by size. Ties go to the first."""
    missing = np.isnan(x)
    if missing.any():
        yield ~missing, False
    for value in np.unique(x[~missing])[1:]:
        yield x >= value, True
        yield (x >= value) | missing, True


def newton_tree(X, g, h, s, depth, least=1, signs=None):
    """What each row's leaf scores. With h the weights and s 0, this is a regression tree."""
    best, chosen = g.sum() ** 2 / (h.sum() + s) - 1e-12, None
    for feature in range(X.shape[1] * (depth > 0)):
        for right, is_ordered in cuts(X[:, feature]):
            if min(right.sum(), (~right).sum()) < least:
                continue
            low, high = (g[side].sum() / (h[side].sum() + s) for side in (~right, right))
            if signs and is_ordered and (high - low) * signs[feature] < 0:
                continue
            if (score := low * g[~right].sum() + high * g[right].sum()) > best + 1e-10:
                best, chosen = score, right
    scores = np.full(len(X), g.sum() / (h.sum() + s))
    for side in () if chosen is None else (chosen, ~chosen):
        scores[side] = newton_tree(X[side], g[side], h[side], s, depth - 1, least)
    return scores


LEARNERS = {
    "stumps": (1, 1, None),
    "trees": (2, 1, None),
    "large leaves": (1, 14, None),
    "constrained": (1, 3, [-1, -1, 1, 1, -1, 1]),
}


def live_data(n_classes):
    (X, y), weights = messy(80, n_classes), uneven_weights(80)
    return X, y, weights, weights > 0
