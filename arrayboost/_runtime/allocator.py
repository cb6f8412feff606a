"""Keeping glibc from giving each tile's arrays back to the system, and faulting them in again."""

import ctypes
import os
import platform
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_TRIM, _MMAP = -1, -3  # mallopt's numbers for its two thresholds
_LARGEST_KEPT, _USUAL_MMAP = 2**25, 2**17  # bytes
_LARGEST_SETTING = 2**31 - 1  # since mallopt takes an int

_COUNTING = threading.Lock()
_n_calls = 0  # that are under way, on any thread


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """Have glibc keep freed memory for reuse, where the environment has set its thresholds.

    glibc raises its thresholds itself, unless one is set, as Dask sets it for its workers.

    That makes a round four times as slow. When the last call in the process has ended, its own
    setting holds again.
    """
    if (trim := _asked_for("trim_threshold")) is None or (mallopt := _mallopt()) is None:
        yield
        return
    global _n_calls
    mmap = _asked_for("mmap_threshold")
    with _COUNTING:
        _n_calls += 1
        mallopt(_TRIM, 8 * _LARGEST_KEPT)
        mallopt(_MMAP, _LARGEST_KEPT)
    try:
        yield
    finally:
        with _COUNTING:
            _n_calls -= 1
            if _n_calls == 0:
                mallopt(_TRIM, trim)
                mallopt(_MMAP, _USUAL_MMAP if mmap is None else mmap)


def _asked_for(setting: str) -> int | None:
    """The bytes that the environment gives one of glibc's settings, in either of its two ways."""
    tunables = os.environ.get("GLIBC_TUNABLES")
    tuned = tunables and re.search(rf"glibc\.malloc\.{setting}=(\w+)", tunables)
    text = tuned[1] if tuned else os.environ.get(f"MALLOC_{setting.upper()}_", "")
    if not text or not re.fullmatch(r"0x[0-9a-f]+|0[0-7]*|[1-9][0-9]*", text := text.lower()):
        return None
    base = 16 if text.startswith("0x") else 8 if text.startswith("0") else 10
    return min(int(text, base), _LARGEST_SETTING)


@cache
def _mallopt() -> Any:
    return ctypes.CDLL(None).mallopt if platform.libc_ver()[0] == "glibc" else None
