"""Brings the contents of older files and pickles up to the present format.

docs/files.md says what each format lacks, and what that means for a model.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_NEW_BY_NODE = {"n_samples": np.int64, "impurity": np.float64, "missing": np.float64}
_NEW_BY_MODEL = ("base", "unit", "level_shares")


def upgraded_tensors(tensors: dict[str, NDArray[Any]], version: int) -> dict[str, NDArray[Any]]:
    """The tensors of any model groups, with blanks for those that format 1 never held."""
    if version >= 2:
        return tensors
    blanks: dict[str, NDArray[Any]] = {}
    for name, tensor in tensors.items():
        folder = name.rpartition("/")[0]
        if name.endswith("trees/left"):
            for added, dtype in _NEW_BY_NODE.items():
                blanks[f"{folder}/{added}"] = np.zeros(len(tensor), dtype)
        elif name.endswith("models/seed"):
            for added in _NEW_BY_MODEL:
                blanks[f"{folder}/{added}"] = np.zeros((len(tensor), 0))
    return tensors | blanks


def upgraded_description(described: dict[str, Any], version: int) -> dict[str, Any]:
    """One model group's description, with the entries that its format lacks."""
    if version >= 3:
        return described
    since_2: dict[str, Any] = {
        "level_types": {column: [] for column in described["levels"]},
        "ordered": [],
        "column_labels": None,
    }
    upgraded: dict[str, Any] = since_2 | {"booleans": [], "rare_shares": {}} | described
    if "outsiders" in described:
        upgraded["outsiders"] = [_with_seen_labels(*fields) for fields in described["outsiders"]]
    return upgraded


def _with_seen_labels(
    learner: Any, labels: Any, features: Any, seen: Any = None, *flags: bool
) -> tuple[Any, ...]:
    """An outside learner's fields. Format 1 did not hold the labels that its rows had."""
    if seen is None and labels is not None:
        seen = np.asarray(getattr(learner, "classes_", labels))
    return learner, labels, features, seen, *flags
