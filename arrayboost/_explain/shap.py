"""A model in the dictionary form that `shap.TreeExplainer` accepts."""

from typing import Any

import numpy as np

from .._fitted.models import Fitted
from .expectations import additive_forest, expectations


def to_shap(fitted: Fitted) -> dict[str, Any]:
    models = fitted.models
    forest = additive_forest(models, "to_shap")
    if forest.is_oblique:
        raise ValueError(
            "to_shap needs axis splits: shap's trees cannot be oblique. Use contributions."
        )
    fitted.schema.require_plain_numbers("to_shap", "Use contributions.")
    if len(forest) == 0:
        raise ValueError("to_shap needs at least one learner, and this model kept none.")
    right = np.where(forest.left < 0, -1, forest.left + 1)
    # shap sends x <= threshold left. Under -inf there is no float, but no x is <= NaN either.
    below = np.where(forest.threshold == -np.inf, np.nan, np.nextafter(forest.threshold, -np.inf))
    arrays = {
        "children_left": forest.left,
        "children_right": right,
        "children_default": np.where(forest.missing_right, right, forest.left),
        "features": forest.feature,
        "thresholds": below,
        "values": expectations(models, forest),
        "node_sample_weight": forest.share,
    }
    by_tree = zip(*(np.split(x.copy(), forest.root[1:]) for x in arrays.values()), strict=True)
    return {
        "trees": [dict(zip(arrays, tree, strict=True)) for tree in by_tree],
        "base_offset": 0.0,
        "tree_output": "raw_value",
        "input_dtype": np.float64,
        "internal_dtype": np.float64,
    }
