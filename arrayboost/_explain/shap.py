"""A model in the dictionary form that `shap.TreeExplainer` accepts."""

from typing import Any

import numpy as np

from .._data.numbering import equal_places
from .._fitted.models import Fitted, Models
from .._fitted.trees import Forest
from .._types import Floats
from .expected_outputs import additive_forest, expectations, origin_of


@np.errstate(over="ignore", under="ignore")
def to_shap(fitted: Fitted) -> dict[str, Any]:
    models = fitted.models
    forest = additive_forest(models, "to_shap")
    if forest.is_oblique:
        raise ValueError(
            "to_shap needs axis splits: shap's trees cannot be oblique. Use contributions."
        )
    if len(forest) == 0:
        raise ValueError("to_shap needs at least one learner, and this model kept none.")
    left, right = forest.left, np.where(forest.left < 0, -1, forest.left + 1)
    # shap sends x <= threshold left, so to part NaN from all else the children change places.
    is_swapped, fault = forest.threshold == -np.inf, _beyond_float32(forest)
    below = np.nextafter(forest.threshold, -np.inf)
    if fault is None:
        below = _for_float32(forest.threshold, below)
    arrays = {
        "children_left": np.where(is_swapped, right, left),
        "children_right": np.where(is_swapped, left, right),
        "children_default": np.where(forest.missing_right, right, left),
        "features": forest.feature,
        "thresholds": np.where(is_swapped, np.inf, below),
        "values": expectations(models, forest),
        "node_sample_weight": forest.share,
    }
    by_tree = zip(*(np.split(x.copy(), forest.root[1:]) for x in arrays.values()), strict=True)
    trees = [dict(zip(arrays, tree, strict=True)) for tree in by_tree]
    if fault is not None:
        weights = trees[0]["node_sample_weight"] = trees[0]["node_sample_weight"].view(
            _NoBackground
        )
        weights.fault = fault
    return {
        "trees": trees,
        "base_offset": origin_of(models) + np.zeros(arrays["values"].shape[1]),
        "tree_output": _units_of(models),
        "input_dtype": np.float64,
        "internal_dtype": np.float64,
    }


def _units_of(models: Models) -> str:
    """What the trees add up to, from which shap can work out probabilities. It has no softmax."""
    if models.combiner.gives_shares:
        return "probability"
    return "log_odds" if models.n_classes == 2 else "raw_value"


class _NoBackground(np.ndarray[Any, Any]):
    """Node weights that refuse a background, for which shap first clears them.

    Without one, shap works in float64 and is exact, so `to_shap` itself has no cause to refuse.
    """

    fault = "its thresholds need more than float32"

    def fill(self, value: Any) -> None:
        raise ValueError(
            f"shap cannot explain this model against a background: {self.fault}. "
            "Leave the background out, or use contributions."
        )


def _beyond_float32(forest: Forest) -> str | None:
    """Why shap could not take a background, if so. It then uses float32 and 16-bit node numbers."""
    if forest.size.max() >= 2**15:
        return f"it numbers nodes in 16 bits, and a tree has {forest.size.max():,}"
    splits = np.flatnonzero(np.isfinite(forest.threshold))
    for own in equal_places(forest.feature[splits]):
        feature, cuts = forest.feature[splits[own[0]]], np.unique(forest.threshold[splits[own]])
        size, limits = np.abs(cuts), np.finfo(np.float32)
        parts_whole_numbers = (size > 2**24) & (cuts % 0.5 == 0)
        if (cuts % 1800 == 0).all() and size.max() < 2**32:  # as between dates, which lie apart
            parts_whole_numbers[:] = False
        is_lost = parts_whole_numbers | (size > limits.max) | ((size > 0) & (size < limits.tiny))
        apart = cuts[np.r_[True, np.diff(cuts) > 8 * np.spacing(size[1:])]]
        if is_lost.any() or 2 * len(np.unique(apart.astype(np.float32))) <= len(apart):
            cut = float(cuts[is_lost.argmax()])
            return f"it rounds to float32, which cannot part feature {feature} at {cut!r}"
    return None


def _for_float32(threshold: Floats, below: Floats) -> Floats:
    """The thresholds, moved so that in float32 a row that lies on a round one stays on its side."""
    distinct, place = np.unique(threshold, return_inverse=True)
    short = np.array([float(f"{x:.7g}") for x in distinct.tolist()])[place]
    is_short = (threshold.astype(np.float32) == threshold) | (threshold == np.rint(threshold))
    value = np.where(is_short, threshold, short)
    is_round = np.isclose(value, threshold, rtol=2.0**-49, atol=0)
    near, goes_right = value.astype(np.float32), value >= threshold
    toward = np.where(goes_right, -np.inf, np.inf).astype(np.float32)
    safe = np.where((near >= value) == goes_right, np.nextafter(near, toward), near)
    return np.where(is_round & (below.astype(np.float32) != safe), safe, below)
