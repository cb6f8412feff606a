"""Reading a saved model or batch."""

import json
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
from numpy.typing import NDArray

from .._fitted.models import Fitted
from .layout import FORMAT, KEY, checksum, upgraded
from .plain import Tensors, from_plain
from .soundness import check_arrays, check_group, require

_OPENING = (
    b'{"__metadata__":{"' + KEY.encode() + b'"'
)  # after the eight bytes of the header's length
_LABEL_DTYPES = {
    "str",
    "object",
    "bytes",
    "bool",
    *(f"{kind}{bits}" for kind in ("int", "uint", "float") for bits in (8, 16, 32, 64)),
}
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


def read(path: str | PathLike[str], build: Callable[[dict[str, Any], Tensors], Any]) -> Any:
    """What `build` makes of the file's content and tensors. Its errors are blamed on the file."""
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
            return build(header["content"], upgraded(tensors, version))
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


def read_group(described: dict[str, Any], index: int, tensors: Tensors, n_labels: int) -> Fitted:
    own = {name.removeprefix(f"{index}/"): tensor for name, tensor in tensors.items()}
    check_arrays(own)
    require("outsiders" not in described, "it names outside learners")
    fitted = from_plain(described, own)
    check_group(fitted, n_labels)
    return fitted


def read_labels(stored: dict[str, Any] | None) -> NDArray[Any] | None:
    if stored is None:
        return None
    require(stored["dtype"] in _LABEL_DTYPES, "its labels have an unknown type")
    values = stored["values"]
    values = [x.encode("latin-1") for x in values] if stored["dtype"] == "bytes" else values
    labels = np.array(values, dtype=stored["dtype"])
    require(
        labels.ndim == 1 and len(labels) > 0 and (labels[1:] > labels[:-1]).all(),
        "its labels are not in order",
    )
    return labels
