"""Turning class numbers back into the user's labels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.engine import Array
from .._runtime.backends import HOST, backend_of, to_host


def as_labels(labels: NDArray[Any], places: Array) -> Any:
    """The labels at some places. They live where the places do, unless they are not numbers."""
    backend = backend_of(places)
    if backend is HOST or labels.dtype.kind not in "biuf":
        return labels[to_host(places)]
    if labels.dtype.kind == "u" and labels.itemsize > 1 and labels[-1] < 2**63:
        labels = labels.astype(np.int64)  # PyTorch can do little with wide unsigned integers
    xp = backend.xp
    return xp.reshape(
        xp.take(backend.send(labels), xp.reshape(places, (-1,)), axis=0), places.shape
    )
