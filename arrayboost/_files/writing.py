"""Writing a model or a batch to a file."""

import io
import json
import os
import shutil
import uuid
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from .._data.parameters import is_generator
from .._fitted.models import Fitted
from .._fitted.trees import Forest
from .._runtime.devices import by_name
from .file_format import FORMAT, KEY, LARGEST_HEADER, Target, check_binary, checksum
from .labels import stored_groups, stored_labels
from .plain_data import to_plain

_BYTES_PER_ENTRY = 160  # at most, to describe one tensor there
_USE_PICKLE = "A saved model holds no code. Use pickle for this one."


class Batch(NamedTuple):
    """What a batch has beside its groups."""

    indices: list[NDArray[Any]]  # of each group's models
    params: dict[str, list[Any]]
    group_labels: NDArray[Any] | None
    group_columns: list[str] | None
    has_fallback: bool  # as its last group
    multioutput: Any  # the estimator whose outputs they are, if any


def save(
    target: Target,
    labels: NDArray[Any] | None,
    groups: list[tuple[Any, Any, Fitted]],
    batch: Batch | None = None,
) -> None:
    """Write a model or a batch. `groups` has each group's estimator, learner and models."""
    tensors: dict[str, NDArray[Any]] = {}
    content: dict[str, Any] = {"labels": stored_labels(labels), "groups": []}
    holders: dict[tuple[int, str], int] = {}  # the first entry of `groups` that has some levels
    for index, (estimator, learner, fitted) in enumerate(groups):
        classes = {"estimator": _value("model", estimator), "learner": _value("estimator", learner)}
        if not isinstance(fitted.models.learners, Forest):
            raise ValueError(
                f"Cannot save: estimator is a {type(learner).__name__}, which as a learner is an "
                f"outside one. {_USE_PICKLE}"
            )
        described, own = to_plain(fitted)
        for column, categories in fitted.schema.categories.items():
            # The groups of a table all have an ordered column's declared levels, which may be many.
            first = holders.setdefault((column, categories.identity), index)
            if categories.is_ordered and first < index:
                described["levels"][str(column)] = first
                del own[f"means/{column}"]
        content["groups"].append(classes | described)
        tensors |= {f"{index}/{name}": np.ascontiguousarray(x) for name, x in own.items()}
    if batch is not None:
        tensors |= {f"{index}/indices": indices for index, indices in enumerate(batch.indices)}
        content |= _of_batch(batch)
    header = {"format": FORMAT, "sha256": checksum(content, tensors), "content": content}
    text = json.dumps(header)
    if (size := len(json.dumps(text)) + _BYTES_PER_ENTRY * len(tensors)) > LARGEST_HEADER:
        raise ValueError(
            f"Cannot save: the levels, names and labels take {size / 1e6:,.0f} MB, and a "
            f"safetensors header holds {LARGEST_HEADER / 1e6:,.0f} MB. Use pickle for this one."
        )
    data = safetensors.numpy.save(tensors, {KEY: text})
    if isinstance(target, str | os.PathLike):
        _write(Path(target), data)
    else:
        check_binary(target, "write")
        _write_all(target, data)


def _of_batch(batch: Batch) -> dict[str, Any]:
    params = {name: [_value(name, x) for x in values] for name, values in batch.params.items()}
    content: dict[str, Any] = {"batch": params}
    if batch.group_labels is not None:
        content["group_labels"] = stored_groups(batch.group_labels)
        content |= {"group_columns": batch.group_columns, "fallback": batch.has_fallback}
    if batch.multioutput is not None:
        arguments = batch.multioutput.get_params(deep=False)
        content["multioutput"] = {name: _value(name, x) for name, x in arguments.items()}
    return content


def _value(name: str, value: Any) -> Any:
    """An argument as JSON."""
    if type(value).__module__ == "arrayboost":
        params = {key: _value(key, x) for key, x in value.get_params(deep=False).items()}
        return {"class": type(value).__name__, "params": params}
    if is_generator(value):
        return None  # the seed that it gave is saved with the model
    if isinstance(value, dict):
        return {"pairs": [[_value(name, key), _value(name, x)] for key, x in value.items()]}
    if isinstance(value, list | tuple | np.ndarray):
        return [_value(name, x) for x in value]
    value = value.item() if isinstance(value, np.generic) else by_name(value)
    if value is None or isinstance(value, bool | int | float | str):
        return value
    what = (
        "a callable"
        if callable(value)
        else f"a {type(value).__name__}, which is not one of arrayboost's own classes"
    )
    raise ValueError(f"Cannot save: {name} is {what}. {_USE_PICKLE}")


def _write_all(file: BinaryIO, data: bytes) -> None:
    """Write to an open file, which if it is unbuffered may take only a part in each call."""
    while data:
        n_taken = file.write(data)
        if n_taken is None and not isinstance(file, io.RawIOBase):  # it does not count
            return
        if not n_taken:
            raise OSError(f"Cannot save: the file took none of the last {len(data):,} bytes.")
        data = memoryview(data)[n_taken:]  # type: ignore[assignment]


def _write(path: Path, data: bytes) -> None:
    """Write a file so that, whatever happens, it holds either its old content or all of `data`."""
    path = path.resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {path}: there is no folder {path.parent}.")
    temporary = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with temporary.open("xb") as file:
            if path.exists():
                shutil.copymode(path, temporary)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
