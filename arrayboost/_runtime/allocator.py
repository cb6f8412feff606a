"""Keeping glibc from giving each tile's arrays back to the system, and faulting them in again."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_TRIM, _MMAP = -1, -3  # mallopt's numbers for its two thresholds
_LARGEST_KEPT, _USUAL_MMAP = 2**25, 2**17  # bytes


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """glibc raises its thresholds itself, unless one is set, as Dask sets it for its workers.

    That makes a round four times as slow. Afterwards the process's own setting holds again.
    """
    trim = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    if not trim.isdigit() or (mallopt := _mallopt()) is None:
        yield
        return
    mallopt(_TRIM, 8 * _LARGEST_KEPT)
    mallopt(_MMAP, _LARGEST_KEPT)
    try:
        yield
    finally:
        mallopt(_TRIM, int(trim))
        mallopt(_MMAP, _USUAL_MMAP)


@cache
def _mallopt() -> Any:
    return ctypes.CDLL(None).mallopt if platform.libc_ver()[0] == "glibc" else None
