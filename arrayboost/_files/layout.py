"""What saving and loading agree on. docs/files.md describes the format."""

import hashlib
import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._estimators.bagging import BaggingClassifier, BaggingRegressor
from .._estimators.boosting import AdaBoostClassifier, AdaBoostRegressor
from .._estimators.learners import LEARNERS

FORMAT = 1
KEY = "arrayboost"  # the file's one metadata entry

CLASSES = {
    kind.__name__: kind
    for kind in (
        *LEARNERS,
        AdaBoostClassifier,
        AdaBoostRegressor,
        BaggingClassifier,
        BaggingRegressor,
    )
}

# Each array of a group: its dtype and its axes. Axes of one name have one length.
ARRAYS: dict[str, dict[str, tuple[type, tuple[str, ...]]]] = {
    "trees": {
        "size": (np.int64, ("tree",)),
        "left": (np.int64, ("node",)),
        "feature": (np.int64, ("node",)),
        "threshold": (np.float64, ("node",)),
        "missing_right": (np.bool_, ("node",)),
        "direction": (np.int16, ("node", "oblique feature")),
        "output": (np.float64, ("node",)),
        "value": (np.float64, ("node", "value")),
        "weight": (np.float64, ("node",)),
        "share": (np.float64, ("node",)),
    },
    "rounds": {
        "vote": (np.float64, ("round",)),
        "rate": (np.float64, ("round",)),
        "error": (np.float64, ("round", "error lane")),
        "shrinkage": (np.float64, ("round", "shrinkage lane")),
        "features": (np.int64, ("round", "slot")),
    },
    "models": {
        "n_rounds": (np.int64, ("model",)),
        "classes": (np.int64, ("model", "class")),
        "seed": (np.int64, ("model",)),
        "stop": (np.int64, ("model",)),
        "centre": (np.float64, ("model", "oblique feature")),
        "half_spread": (np.float64, ("model", "oblique feature")),
        "validation": (np.float64, ("model", "validated round")),
        "held_out": (np.float64, ("model",)),
        "n_rows": (np.int64, ("model",)),
        "bag_size": (np.int64, ("model",)),
        "bootstrap": (np.bool_, ("model",)),
        "bag_weights": (np.float64, ("model", "weighted row")),
        "oob": (np.float64, ("model", "oob row", "oob output")),
        "oob_score": (np.float64, ("model",)),
    },
}


def checksum(content: Any, tensors: dict[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(json.dumps([name, tensor.dtype.name, tensor.shape]).encode())
        digest.update(tensor.tobytes())
    return digest.hexdigest()
