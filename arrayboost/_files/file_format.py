"""What saving and loading agree on. docs/file-format.md describes the format."""

import hashlib
import io
import json
from os import PathLike
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from numpy.typing import NDArray

FORMAT = 5
KEY = "arrayboost"  # the file's one metadata entry
LARGEST_HEADER = 100_000_000  # bytes, as safetensors has it

Target: TypeAlias = str | PathLike[str] | BinaryIO

# Each array of a group: its dtype and its axes. Axes of one name have one length.
ARRAYS: dict[str, tuple[type, tuple[str, ...]]] = {
    "trees/size": (np.int64, ("tree",)),
    "trees/left": (np.int64, ("node",)),
    "trees/feature": (np.int64, ("node",)),
    "trees/threshold": (np.float64, ("node",)),
    "trees/missing_right": (np.bool_, ("node",)),
    "trees/direction": (np.int16, ("node", "oblique feature")),
    "trees/output": (np.float64, ("node",)),
    "trees/value": (np.float64, ("node", "value")),
    "trees/weight": (np.float64, ("node",)),
    "trees/share": (np.float64, ("node",)),
    "trees/n_samples": (np.int64, ("node",)),
    "trees/impurity": (np.float64, ("node",)),
    "trees/missing": (np.float64, ("node",)),
    "rounds/vote": (np.float64, ("round",)),
    "rounds/rate": (np.float64, ("round",)),
    "rounds/error": (np.float64, ("round", "error member")),
    "rounds/shrinkage": (np.float64, ("round", "shrinkage member")),
    "rounds/features": (np.int64, ("round", "draw")),
    "models/n_rounds": (np.int64, ("model",)),
    "models/classes": (np.int64, ("model", "class")),
    "models/seed": (np.int64, ("model",)),
    "models/stop": (np.int64, ("model",)),
    "models/centre": (np.float64, ("model", "oblique feature")),
    "models/half_spread": (np.float64, ("model", "oblique feature")),
    "models/base": (np.float64, ("model", "origin member")),
    "models/unit": (np.float64, ("model", "origin member")),
    "models/level_shares": (np.float64, ("model", "level")),
    "models/shared_levels": (np.int64, ("model", "shared level")),
    "models/validation": (np.float64, ("model", "validated round")),
    "models/held_out": (np.float64, ("model",)),
    "models/n_rows": (np.int64, ("model",)),
    "models/bag_size": (np.int64, ("model",)),
    "models/bootstrap": (np.bool_, ("model",)),
    "models/bag_weights": (np.float64, ("model", "weighted row")),
    "models/oob": (np.float64, ("model", "oob row", "oob output")),
    "models/oob_score": (np.float64, ("model",)),
}


def check_binary(file: Any, method: str) -> None:
    if isinstance(file, io.TextIOBase) or not hasattr(file, method):
        raise TypeError(f"Pass a path, or a file that is open in binary mode, not {file!r}.")


def checksum(content: Any, tensors: dict[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(json.dumps([name, tensor.dtype.name, tensor.shape]).encode())
        digest.update(tensor.tobytes())
    return digest.hexdigest()
