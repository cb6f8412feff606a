"""A number for each level of a column that has many: the weighted mean of the target there."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import KFold

from .._types import Bools, Floats, Ints

FEWEST_ROWS = 2  # a level with fewer live rows is rare
_FEWEST_POOLED = 5  # rows, for the rare levels to have a mean of their own
_N_FOLDS = 5


class TrainingTargets(NamedTuple):
    """The targets and weights of one model's training rows, from which levels get their means."""

    target: NDArray[Any]  # [row] labels from 0, or float64 values
    weights: Floats  # [row]
    n_classes: int  # 0 for regression

    @property
    def live(self) -> Bools:
        return self.weights > 0

    def at(self, rows: Ints | slice) -> "TrainingTargets":
        return TrainingTargets(self.target[rows], self.weights[rows], self.n_classes)


def mean_targets(level: Ints, rows: TrainingTargets, n_levels: int) -> Floats:
    """Each level's mean target over live rows, as [level, output]. The rare ones' comes last.

    Each mean is drawn toward that of all the rows, as if its level had one more row. If the rare
    levels have few rows even together, their mean would give those rows' targets away, so they get
    that of all the rows.
    """
    weights = rows.weights / rows.weights.max()
    count, total = (np.bincount(level, x, n_levels) for x in (None, weights))
    trust = count / (count + 1) * (total > 0)
    trust[-1] *= count[-1] >= _FEWEST_POOLED
    means = []
    for values, exponent in _outputs(rows):
        sums = np.bincount(level, weights * values, n_levels)
        own = sums / np.where(total > 0, total, 1.0)
        means.append(np.ldexp(trust * own + (1 - trust) * (sums.sum() / total.sum()), exponent))
    return np.column_stack(means)


def out_of_fold(level: Ints, rows: TrainingTargets, means: Floats) -> Floats:
    """Each training row's [row, output] mean from the other folds, which lack its own target.

    The rare levels keep their one mean, so that a column of ids is a constant.
    """
    encoded, is_common = means[level], level < len(means) - 1
    if is_common.any() and not _is_by_design(level[is_common], rows.at(np.flatnonzero(is_common))):
        for others, fold in KFold(_N_FOLDS, shuffle=True, random_state=0).split(level):
            own = fold[is_common[fold]]
            encoded[own] = mean_targets(level[others], rows.at(others), len(means))[level[own]]
    return encoded


def _is_by_design(level: Ints, rows: TrainingTargets) -> bool:
    """Whether the levels' unweighted means differ far less than chance alone would make them.

    So it is in a table of counts, with a row for each outcome, and in matched pairs. There is then
    no luck for folds to remove, and a row's absence from its mean would show its target.
    """
    count = np.bincount(level)
    between = within = 0.0
    for values, _ in _outputs(rows):
        own = (np.bincount(level, values) / np.maximum(count, 1))[level]
        between += np.square(own - values.mean()).sum()
        within += np.square(values - own).sum()
    n_levels = np.count_nonzero(count)
    return bool(2 * between * (len(level) - n_levels) <= within * (n_levels - 1))


def _outputs(rows: TrainingTargets) -> Iterator[tuple[Floats, int]]:
    """Each output's [row] values over a power of two, so that sums of them stay finite, and it."""
    if rows.n_classes > 2:
        for label in range(rows.n_classes):
            yield (rows.target == label).astype(np.float64), 0
    else:
        exponent = int(np.frexp(np.abs(rows.target).max())[1])
        yield np.ldexp(rows.target.astype(np.float64), -exponent), exponent
