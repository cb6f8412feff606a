"""The algorithms in their plainest form, in float64. Slow, and easy to check by eye."""

from itertools import pairwise

import numpy as np

TIE = 2.0**-30


def goes_right(x, threshold, missing_right):
    return np.where(np.isnan(x), missing_right, x >= threshold)


def cuts_of(x):
    """Every (threshold, missing_right), in the order that wins ties."""
    present, has_missing = np.unique(x[~np.isnan(x)]), np.isnan(x).any()
    if has_missing and len(present):
        yield -np.inf, False
    for lower, upper in pairwise(present):
        threshold = lower / 2 + upper / 2 if np.isfinite(lower) else upper
        yield threshold, False
        if has_missing:
            yield threshold, True


def impurity(y, w, criterion):
    if criterion == "squared_error":
        return (w * (y - np.average(y, weights=w)) ** 2).sum()
    by_class = np.bincount(y, w)
    if criterion == "entropy":
        return -(by_class[by_class > 0] * np.log2(by_class[by_class > 0] / w.sum())).sum()
    return w.sum() - (by_class.max() if criterion == "error" else (by_class**2).sum() / w.sum())


def best_cut(X, y, w, criterion, min_leaf=1):
    """(cost, feature, threshold, missing_right) or None. "sign" is the two-class textbook stump."""
    found = []
    for feature, x in enumerate(X.T):
        for threshold, missing_right in cuts_of(x):
            right = goes_right(x, threshold, missing_right)
            if min(right.sum(), (~right).sum()) < min_leaf:
                continue
            if criterion == "sign":
                cost = min(w[right != y].sum(), w[right == y].sum())
            else:
                cost = sum(impurity(y[side], w[side], criterion) for side in (right, ~right))
            if not np.isnan(x).any():
                missing_right = w[right].sum() - w[~right].sum() > TIE * w.sum()
            found.append((cost, feature, threshold, bool(missing_right)))
    if not found:
        return None
    scale = (np.ptp(y) / 2) ** 2 if criterion == "squared_error" else 1
    least = min(cut[0] for cut in found)
    if criterion == "sign" and impurity(y, w, "error") < least - TIE * w.sum():
        return None
    return next(cut for cut in found if cut[0] <= least + TIE * scale * w.sum())


def grow(X, y, w, criterion, max_depth=None, min_leaf=1):
    """Nested (feature, threshold, missing_right, left, right), with None for a leaf."""
    X, y, w = X[w > 0], y[w > 0], w[w > 0]
    cut = None if max_depth == 0 or np.ptp(y) == 0 else best_cut(X, y, w, criterion, min_leaf)
    if cut is None:
        return None
    right = goes_right(X[:, cut[1]], *cut[2:])
    depth = max_depth and max_depth - 1
    return *cut[1:], *(grow(X, y, w * side, criterion, depth, min_leaf) for side in (~right, right))


def nested(tree, node=0):
    """A fitted `tree_` in the form that `grow` returns."""
    if tree.children_left[node] < 0:
        return None
    children = (nested(tree, side[node]) for side in (tree.children_left, tree.children_right))
    return tree.feature[node], tree.threshold[node], not tree.missing_go_to_left[node], *children


def stump(X, y, w, criterion):
    """Which rows go right, and [side, class] the weights there."""
    cut = best_cut(X, y, w, criterion)
    right = np.zeros(len(y), bool) if cut is None else goes_right(X[:, cut[1]], *cut[2:])
    return right, np.array([np.bincount(y, w * side, y.max() + 1) for side in (~right, right)])


def discrete_adaboost(X, y, n_rounds, rate, criterion):
    """Votes, errors, [row, class] summed votes and the final weights."""
    n_classes, w = y.max() + 1, np.full(len(y), 1 / len(y))
    votes, errors, summed = [], [], np.zeros((len(y), n_classes))
    for _ in range(n_rounds):
        right, sides = stump(X, y, w, criterion)
        predicted = sides.argmax(axis=1)[right.astype(int)]
        error = w[predicted != y].sum()
        vote = rate * (np.log((1 - error) / error) + np.log(n_classes - 1))
        w = w * np.exp(vote * (predicted != y))
        w /= w.sum()
        votes.append(vote)
        errors.append(error)
        summed[np.arange(len(y)), predicted] += vote
    return np.array(votes), np.array(errors), summed, w


def additive_adaboost(X, y, n_rounds, rate, algorithm):
    """The log-odds of each row, and the final weights."""
    w, total = np.full(len(y), 1 / len(y)), np.zeros(len(y))
    for _ in range(n_rounds):
        right, sides = stump(X, y, w, "gini")
        negative, positive = sides.T
        if algorithm == "real":
            score = np.log((positive + 1e-6) / (negative + 1e-6)) / 2
        else:
            score = (positive - negative) / (positive + negative)
        step = rate * score[right.astype(int)]
        w = w * np.exp(-(2 * y - 1) * step)
        w /= w.sum()
        total += step
    return 2 * total, w


def adaboost_r2(X, y, learner, n_rounds, rate, loss):
    """Votes, and each row's weighted median."""
    w, votes, predictions = np.full(len(y), 1 / len(y)), [], []
    for _ in range(n_rounds):
        predictions.append(learner.fit(X, y, sample_weight=w).predict(X))
        miss = np.abs(predictions[-1] - y) / np.abs(predictions[-1] - y).max()
        losses = {"linear": miss, "square": miss**2, "exponential": 1 - np.exp(-miss)}[loss]
        beta = (w @ losses) / (1 - w @ losses)
        votes.append(rate * np.log(1 / beta))
        w = w * beta ** ((1 - losses) * rate)
        w /= w.sum()
    medians = np.quantile(predictions, 0.5, axis=0, weights=votes, method="inverted_cdf")
    return np.array(votes), medians
