"""Folding axis stumps into one step function a feature."""

import numpy as np

from .._core.prediction.step_tables import StepTables
from .._data.numbering import places_within
from .._types import Ints
from .models import Models
from .trees import Forest

_MOST_ENTRIES = 2**26  # past this, walking the stumps takes less memory than their padded tables


def fold_stumps(models: Models, forest: Forest, points: Ints) -> StepTables | None:
    """Tables that add up to what the stumps' [node, output] points do, if they are small enough."""
    n_models, n_members = len(models), models.n_members
    root = forest.root
    splits = forest.size > 1
    left, right = root + splits, root + 2 * splits
    model = np.repeat(models.model_of_round, n_members)
    # A stump that does not split has equal sides, so any feature and threshold will do.
    feature = np.maximum(forest.feature[root], 0)
    threshold = np.where(splits, forest.threshold[root], 0.0)

    order = np.lexsort((threshold, feature, model))
    model, feature, threshold = model[order], feature[order], threshold[order]
    new_table = np.r_[True, (np.diff(model) != 0) | (np.diff(feature) != 0)]
    new_step = new_table | np.r_[True, threshold[1:] != threshold[:-1]]
    table_number, step_number = np.cumsum(new_table) - 1, np.cumsum(new_step) - 1
    which = places_within(np.bincount(model[new_table]))[table_number]
    step = places_within(np.bincount(table_number[new_step]))[step_number]

    shape = (n_models, int(which.max()) + 1, 1 << (int(step.max()) + 2).bit_length())
    n_outputs = n_members * points.shape[1]
    if np.prod(shape) * n_outputs > _MOST_ENTRIES:
        return None
    features = np.zeros(shape[:2], np.int64)
    features[model, which] = feature
    thresholds = np.full(shape, np.nan)
    thresholds[model, which, step] = threshold

    member = order % n_members
    on_left, on_right = points[left[order]], points[right[order]]
    table = np.zeros((*shape, n_members, points.shape[1]), np.int64)
    np.add.at(table, (model, which, np.zeros_like(step), member), on_left)
    np.add.at(table, (model, which, step + 1, member), on_right - on_left)
    np.cumsum(table, axis=2, out=table)
    table[:, :, -1] = 0
    on_missing = np.where(forest.missing_right[root[order], None], on_right, on_left)
    np.add.at(table, (model, which, np.full_like(step, -1), member), on_missing)
    return StepTables(features, thresholds, table.reshape(-1, n_outputs))
