"""Brings the contents of older files and pickles up to the present format.

docs/file-format.md says what each format lacks, and what that means for a model.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_NEW_BY_NODE = {"n_samples": np.int64, "impurity": np.float64, "missing": np.float64}
_NEW_BY_MODEL = ("base", "unit", "level_shares")
_NEXT_TO_NOTHING = 2.0**-200  # a share that no sum notices, and whose square is still above 0


def upgraded_tensors(tensors: dict[str, NDArray[Any]], version: int) -> dict[str, NDArray[Any]]:
    """The tensors of any model groups, as the present format has them."""
    if version == 1:
        tensors = _with_blanks(tensors)
    if version == 3:
        tensors = _with_no_weightless_leaf(tensors)
    if version < 5:
        seeds = {name: x for name, x in tensors.items() if name.endswith("models/seed")}
        tensors = tensors | {
            f"{name.removesuffix('seed')}shared_levels": np.zeros((len(x), 0), np.int64)
            for name, x in seeds.items()
        }
    return tensors


def _with_blanks(tensors: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """The tensors, with blanks for those that format 1 never held."""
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


def _with_no_weightless_leaf(tensors: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """The tensors, with a trace of weight in each leaf that format 3 could leave with none.

    A bag whose features were all constant got a split with no rows on one side. Predictions depend
    on that split, so it stays. The input weights may all have been counted on its empty side.
    """
    mended = dict(tensors)
    for folder in (name.removesuffix("left") for name in tensors if name.endswith("trees/left")):
        is_leaf = tensors[f"{folder}left"] == -1
        is_empty = is_leaf & (tensors[f"{folder}n_samples"] == 0)
        is_empty &= tensors[f"{folder}weight"] == 0
        nodes = np.arange(len(is_leaf))
        tree = np.searchsorted(np.cumsum(tensors[f"{folder}size"]), nodes, "right")
        leaves = np.flatnonzero(is_leaf & np.isin(tree, tree[is_empty]))
        for name in f"{folder}weight", f"{folder}share":
            mended[name] = tensors[name].copy()
            mended[name][leaves[tensors[name][leaves] == 0]] = _NEXT_TO_NOTHING
    return mended


def upgraded_description(described: dict[str, Any], version: int) -> dict[str, Any]:
    """One model group's description, with the entries that its format lacks."""
    if version < 3:
        described = _as_format_3(described)
    if version < 4:
        described = described | {"zoned": [], "unzoned": [], "decimals": []}
    return described


def _as_format_3(described: dict[str, Any]) -> dict[str, Any]:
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
