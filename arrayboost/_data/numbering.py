"""Numbering the distinct ones among many small integers, and finding which of them are equal."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._types import Ints


def numbered(keys: NDArray[Any], bound: int) -> tuple[Ints, Ints]:
    """The distinct keys, which run from 0 to under `bound`, and each key's place among them."""
    if bound > 2 * keys.size:  # otherwise counting them is quicker than a sort
        distinct, place = np.unique(keys, return_inverse=True)
        return distinct.astype(np.int64), place.reshape(keys.shape)
    is_present = np.zeros(bound, bool)
    is_present[keys] = True
    return np.flatnonzero(is_present), (np.cumsum(is_present) - 1)[keys]


def number_hashables(keys: Iterable[Hashable]) -> Ints:
    """Number the keys from 0, in order of first appearance."""
    listed = list(keys)
    number = {key: index for index, key in enumerate(dict.fromkeys(listed))}
    return np.fromiter(map(number.__getitem__, listed), np.int64, len(listed))


def number_rows(x: NDArray[Any]) -> Ints:
    """Give each row of an array an integer from 0, which is the same for equal rows."""
    if (x == x[:1]).all():
        return np.zeros(len(x), np.int64)
    x = np.ascontiguousarray(x)
    as_bytes = x.view(f"V{x.shape[1] * x.itemsize}")[:, 0]
    return np.unique(as_bytes, return_inverse=True)[1]


def equal_places(keys: Ints) -> list[Ints]:
    """The rising places of each distinct key, from the lowest key up."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else []


def places_within(sizes: Ints) -> Ints:
    """Each item's place in its run: 0 to sizes[0] - 1, then 0 to sizes[1] - 1, and so on."""
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
