"""Refusing work that cannot fit in memory."""

from .backends import Backend

_ALWAYS_FITS = 2**26  # not worth asking the system about


class _TooLargeError(MemoryError, ValueError):
    """The input is at fault, and memory is the reason."""


def require_memory(backend: Backend, n_bytes: int, what: str, advice: str = "") -> None:
    if n_bytes <= _ALWAYS_FITS or not backend.knows_free_bytes():
        return
    free = backend.free_bytes()
    if n_bytes > free:
        raise _TooLargeError(
            f"{what} needs {n_bytes / 2**30:,.1f} GiB, "
            f"but {free / 2**30:,.1f} GiB of memory is free.{advice}"
        )
