"""Writing a model or a batch to a file."""

import json
import os
import uuid
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from .._batch.model_batch import ModelBatch
from .._estimators.base import Estimator
from .._estimators.fitting import Fitted
from .._fitted.forest import Forest
from .layout import CLASSES, FORMAT, KEY, checksum

_USE_PICKLE = "A saved model holds no code. Use pickle for this one."


def save(model: Estimator | ModelBatch, path: str | os.PathLike[str]) -> None:
    tensors: dict[str, NDArray[Any]] = {}
    content: dict[str, Any] = {"labels": _labels(getattr(model, "classes_", None))}
    if isinstance(model, ModelBatch):
        groups = [(template, template._learner(), fitted) for template, fitted, _ in model._groups]
        tensors |= {f"{index}/indices": group.models for index, group in enumerate(model._groups)}
        content["batch"] = {
            name: [_value(name, x) for x in values] for name, values in model._params.items()
        }
    else:
        groups = [(model, getattr(model, "estimator_", None), model._state())]
    content["groups"] = [
        {
            "estimator": _value("model", estimator),
            "learner": _value("estimator", learner),
            **_group(fitted, f"{index}/", tensors),
        }
        for index, (estimator, learner, fitted) in enumerate(groups)
    ]
    tensors = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    header = {"format": FORMAT, "sha256": checksum(content, tensors), "content": content}
    _write(Path(path), safetensors.numpy.save(tensors, {KEY: json.dumps(header)}))


def _group(fitted: Fitted, prefix: str, tensors: dict[str, NDArray[Any]]) -> dict[str, Any]:
    ensembles, schema = fitted
    assert isinstance(ensembles.learners, Forest)  # an outside learner has been refused by now
    parts = {
        "trees": ensembles.learners.arrays(),
        "rounds": ensembles.rounds._asdict(),
        "models": ensembles.models._asdict(),
    }
    for part, arrays in parts.items():
        tensors |= {f"{prefix}{part}/{name}": array for name, array in arrays.items()}
    for column, categories in schema.categories.items():
        if categories.means is not None:
            tensors[f"{prefix}means/{column}"] = categories.means
    return {
        "rule": ensembles.rule,
        "n_columns": schema.n_columns,
        "names": schema.names,
        "kinds": schema.kinds,
        "levels": {
            str(column): categories.levels for column, categories in schema.categories.items()
        },
    }


def _value(name: str, value: Any) -> Any:
    """An argument as JSON."""
    if type(value) in CLASSES.values():
        params = {key: _value(key, x) for key, x in value.get_params(deep=False).items()}
        return {"class": type(value).__name__, "params": params}
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None  # the seed that it gave is saved with the model
    if isinstance(value, dict):
        return {"pairs": [[_value(name, key), _value(name, x)] for key, x in value.items()]}
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, bool | int | float | str):
        return value
    what = (
        "a callable"
        if callable(value)
        else f"a {type(value).__name__}, which is not one of arrayboost's own classes"
    )
    raise ValueError(f"Cannot save: {name} is {what}. {_USE_PICKLE}")


def _labels(classes: NDArray[Any] | None) -> dict[str, Any] | None:
    if classes is None:
        return None
    if classes.dtype.kind in "OU":
        return {
            "dtype": "object" if classes.dtype.kind == "O" else "str",
            "values": list(map(str, classes)),
        }
    if classes.dtype.kind not in "biuf" or classes.itemsize > 8:
        raise ValueError(
            f"Cannot save labels of dtype {classes.dtype}. Use numbers or text, or pickle."
        )
    return {"dtype": classes.dtype.name, "values": classes.tolist()}


def _write(path: Path, data: bytes) -> None:
    """Whatever happens, `path` holds either what it held before or all of `data`."""
    path = path.resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {path}: there is no folder {path.parent}.")
    temporary = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with temporary.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
