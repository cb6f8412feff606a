"""Two-class AdaBoost over random stumps and trees, as anyone might write it in NumPy.

It checks nothing and keeps no model, so it is a floor for what such a loop costs.
"""

import numpy as np


def boost(X, y, n_rounds, depth=1, is_oblique=False, by_gini=False):
    """The training rows' scores. Each node draws one feature, or one direction."""
    generator, sign = np.random.default_rng(0), 2.0 * y - 1
    weights, scores = np.full(len(y), 1 / len(y)), np.zeros(len(y))
    by_feature = np.argsort(X, axis=0).T

    def grow(is_own, depth, said):
        if is_oblique:
            order = np.argsort(X @ generator.uniform(-1, 1, X.shape[1]))
        else:
            order = by_feature[generator.integers(X.shape[1])]
        order = order if is_own is None else order[is_own[order]]
        if len(order) < 2:
            return
        own = weights[order]
        left = np.cumsum(own * sign[order])
        left, right = left[:-1], left[-1] - left[:-1]
        if by_gini:
            weight = np.cumsum(own)
            gain = left**2 / weight[:-1] + right**2 / (weight[-1] - weight[:-1] + 1e-300)
        else:
            gain = np.abs(left) + np.abs(right)
        cut = gain.argmax()
        for rows, total in (order[: cut + 1], left[cut]), (order[cut + 1 :], right[cut]):
            said[rows] = 1.0 if total > 0 else -1.0
            if depth > 1:
                is_child = np.zeros(len(y), bool)
                is_child[rows] = True
                grow(is_child, depth - 1, said)

    for _ in range(n_rounds):
        said = np.empty(len(y))
        grow(None, depth, said)
        error = max(weights @ (said != sign), 1e-12)
        vote = 0.5 * np.log((1 - error) / error)
        scores += vote * said
        weights *= np.exp(-vote * said * sign)
        weights /= weights.sum()
    return scores
