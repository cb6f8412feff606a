"""Refusing work that cannot fit in memory."""

from .backends import Backend

_ALWAYS_FITS = 2**26  # not worth asking the system about


class _TooLargeError(MemoryError, ValueError):
    """The input is at fault, and memory is the reason."""


def require_memory(backend: Backend, n_bytes: int, what: str, advice: str = "") -> None:
    if n_bytes > _ALWAYS_FITS and n_bytes > (free := backend.free_bytes()):
        raise _TooLargeError(
            f"{what} needs {n_bytes / 2**30:,.1f} GiB, "
            f"but {free / 2**30:,.1f} GiB of memory is free.{advice}"
        )
