"""Reading a saved model or batch."""

import json
from collections import defaultdict
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import safetensors.numpy

from .._fitted.models import Fitted
from .._migration.formats import upgraded_description, upgraded_tensors
from .file_format import FORMAT, KEY, LARGEST_HEADER, Target, check_binary, checksum
from .model_checks import check_arrays, check_group, require
from .plain_data import Tensors, from_plain

_OPENING = (
    b'{"__metadata__":{"' + KEY.encode() + b'"'
)  # after the eight bytes of the header's length
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


def read(source: Target, build: Callable[[dict[str, Any], Tensors], Any]) -> Any:
    """What `build` makes of the file's content and tensors. Its errors are blamed on the file."""
    if isinstance(source, str | PathLike):
        with Path(source).open("rb") as file:
            return read(file, build)
    check_binary(source, "read")
    path = name if isinstance(name := getattr(source, "name", None), str) else "The file"
    data = _read(source, 8)
    data += _read(source, min(int.from_bytes(data, "little"), LARGEST_HEADER))
    try:  # the header comes first, so that a large file of another kind is not read
        if (text := (json.loads(data[8:]).get("__metadata__") or {}).get(KEY)) is not None:
            data += source.read()
            tensors = {name: np.array(x) for name, x in safetensors.numpy.load(data).items()}
    except (safetensors.SafetensorError, *_MALFORMED) as error:
        raise ValueError(f"{path} {_diagnose(data, source)}.") from error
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
            groups = [upgraded_description(x, version) for x in header["content"]["groups"]]
            return build(header["content"] | {"groups": groups}, upgraded_tensors(tensors, version))
    except _MALFORMED as error:
        raise ValueError(f"{path} has been altered or damaged: {error}.") from error
    raise ValueError(
        f"{path} is in format {version}, from a newer arrayboost. "
        f"This one reads up to format {FORMAT}: upgrade it."
    )


def _read(file: BinaryIO, n_bytes: int) -> bytes:
    """So many bytes, unless the file ends. An unbuffered one may give fewer in each call."""
    data = bytearray()
    while len(data) < n_bytes and (more := file.read(n_bytes - len(data))):
        data += more
    return bytes(data)


def _diagnose(start: bytes, rest: BinaryIO) -> str:
    """Why safetensors cannot read the file."""
    data = start + _read(rest, len(_OPENING))
    opening = data[: 8 + len(_OPENING)]
    if not _OPENING.startswith(opening[8:]):
        return "is not an arrayboost model"
    if len(opening) <= 8:
        return "is cut short, or is not an arrayboost model"
    data += rest.read()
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


def by_group(tensors: Tensors) -> dict[str, Tensors]:
    """A file's tensors by the number of their model group, and by their names within it."""
    groups: dict[str, Tensors] = defaultdict(dict)
    for name, tensor in tensors.items():
        group, _, own = name.partition("/")
        groups[group][own] = tensor
    return groups


def with_shared_levels(
    groups: list[dict[str, Any]], tensors: dict[str, Tensors], index: int
) -> None:
    """Fill in the levels and ranks that one group takes from an earlier one, which it names."""
    levels = groups[index]["levels"]
    for column, holder in levels.items():
        if type(holder) is int:
            require(0 <= holder < index, "its levels are those of no earlier group")
            levels[column] = groups[holder]["levels"][column]
            tensors[str(index)][f"means/{column}"] = tensors[str(holder)][f"means/{column}"]


def read_group(described: dict[str, Any], tensors: Tensors, n_labels: int) -> Fitted:
    check_arrays(tensors)
    require("outsiders" not in described, "it names outside learners")
    fitted = from_plain(described, tensors)
    check_group(fitted, n_labels)
    return fitted
