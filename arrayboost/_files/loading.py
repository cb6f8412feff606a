"""Reading a saved model or batch."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
from numpy.typing import NDArray
from sklearn.base import is_classifier

from .._batch.model_batch import Group, ModelBatch
from .._batch.variants import PER_MODEL
from .._data.categories import Categories
from .._data.schema import Schema
from .._estimators.fitting import Fitted
from .._fitted.ensembles import Ensembles, Models, Rounds
from .._fitted.forest import Forest
from .layout import ARRAYS, CLASSES, FORMAT, KEY, checksum
from .soundness import check_arrays, check_group, require

_OPENING = (
    b'{"__metadata__":{"' + KEY.encode() + b'"'
)  # after the eight bytes of the header's length
_LABEL_DTYPES = {
    "str",
    "object",
    "bool",
    *(f"{kind}{bits}" for kind in ("int", "uint", "float") for bits in (8, 16, 32, 64)),
}
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


def load(path: str | PathLike[str]) -> Any:
    """The estimator or `ModelBatch` that `save` wrote. Nothing in the file is run as code.

    Raises ValueError if the file is cut short, altered, not a model, or from a newer release.
    """
    path = Path(path)
    with path.open("rb") as file:
        opening = file.read(8 + len(_OPENING))
    try:
        with safetensors.safe_open(path, "numpy") as stored:
            text = (stored.metadata() or {}).get(KEY)
            names = [] if text is None else stored.keys()
            tensors = {name: np.array(stored.get_tensor(name)) for name in names}
    except (safetensors.SafetensorError, *_MALFORMED) as error:
        raise ValueError(f"{path} {_diagnose(path, opening)}.") from error
    if text is None:
        raise ValueError(f"{path} is not an arrayboost model: it is some other safetensors file.")

    try:
        header = json.loads(text)
        version = header["format"]
        require(type(version) is int and version >= 1, "its format number is not one")
        if version <= FORMAT:
            require(
                header["sha256"] == checksum(header["content"], tensors),
                "its checksum does not match",
            )
            return _build(header["content"], tensors)
    except _MALFORMED as error:
        raise ValueError(f"{path} has been altered or damaged: {error}.") from error
    raise ValueError(
        f"{path} is in format {version}, from a newer arrayboost. "
        f"This one reads up to format {FORMAT}: upgrade it."
    )


def _diagnose(path: Path, opening: bytes) -> str:
    """Why safetensors cannot read the file."""
    if not _OPENING.startswith(opening[8:]):
        return "is not an arrayboost model"
    if len(opening) <= 8:
        return "is cut short, or is not an arrayboost model"
    data = path.read_bytes()
    stated = int.from_bytes(data[:8], "little")
    try:
        header, length = json.JSONDecoder().raw_decode(data[8:].decode("latin-1"))
        size = sum(
            tensor["data_offsets"][1] - tensor["data_offsets"][0]
            for name, tensor in header.items()
            if name != "__metadata__"
        )
        is_cut = 0 <= stated - length < 8 and len(data) < 8 + stated + size
    except _MALFORMED:
        is_cut = len(data) < 8 + stated
    return "is cut short" if is_cut else "has been altered or damaged"


def _build(content: dict[str, Any], tensors: dict[str, NDArray[Any]]) -> Any:
    labels = _labels(content["labels"])
    groups = []
    for index, described in enumerate(content["groups"]):
        estimator, learner = _value(described["estimator"]), _value(described["learner"])
        require(
            is_classifier(estimator) == (labels is not None), "its labels do not suit its estimator"
        )
        fitted = _fitted(described, f"{index}/", tensors)
        check_group(fitted, estimator, learner, 0 if labels is None else len(labels))
        groups.append((estimator, learner, fitted))

    if "batch" not in content:
        ((estimator, learner, fitted),) = groups
        require(len(fitted.ensembles) == 1, "it should hold one model")
        estimator._adopt(fitted, labels)
        if learner is not None:
            estimator.estimator_ = learner
        return estimator

    batch = [
        Group(estimator, fitted, tensors[f"{index}/indices"])
        for index, (estimator, _, fitted) in enumerate(groups)
    ]
    for template, (ensembles, schema), models in batch:
        require(
            models.dtype == np.int64 and models.shape == (len(ensembles),),
            "its indices do not match its models",
        )
        alike = (
            type(template) is type(batch[0].template)
            and schema.n_columns == batch[0].fitted.schema.n_columns
        )
        require(alike and hasattr(template, "n_estimators"), "its groups are not alike")
    indices = np.sort(np.concatenate([group.models for group in batch]))
    require(np.array_equal(indices, np.arange(len(indices))), "its models are not numbered in turn")
    for name, values in content["batch"].items():
        known = name in PER_MODEL and hasattr(batch[0].template, name)
        require(
            known and isinstance(values, list) and len(values) == len(indices),
            "its params do not match its models",
        )
    return ModelBatch(batch, labels, content["batch"])


def _fitted(described: dict[str, Any], prefix: str, tensors: dict[str, NDArray[Any]]) -> Fitted:
    arrays = {
        part: {name: tensors[f"{prefix}{part}/{name}"] for name in names}
        for part, names in ARRAYS.items()
    }
    check_arrays(arrays)
    ensembles = Ensembles(
        described["rule"],
        Forest(**arrays["trees"]),
        Rounds(**arrays["rounds"]),
        Models(**arrays["models"]),
    )
    categories = {
        int(column): Categories(levels, tensors.get(f"{prefix}means/{column}"))
        for column, levels in described["levels"].items()
    }
    return Fitted(
        ensembles,
        Schema(described["n_columns"], described["names"], described["kinds"], categories),
    )


def _value(stored: Any) -> Any:
    if not isinstance(stored, dict):
        return stored
    if "pairs" in stored:
        return dict(stored["pairs"])
    return CLASSES[stored["class"]](
        **{name: _value(value) for name, value in stored["params"].items()}
    )


def _labels(stored: dict[str, Any] | None) -> NDArray[Any] | None:
    if stored is None:
        return None
    require(stored["dtype"] in _LABEL_DTYPES, "its labels have an unknown type")
    labels = np.array(stored["values"], dtype=stored["dtype"])
    require(
        labels.ndim == 1 and len(labels) > 0 and (labels[1:] > labels[:-1]).all(),
        "its labels are not in order",
    )
    return labels
