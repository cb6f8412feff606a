"""What a GPU's library can tell of its memory, under its own allocator or the user's."""

from importlib import import_module
from typing import Any, NamedTuple

# What another allocator is taken to have in hand, however little it has left to the driver.
ASSUMED_BYTES = 2**27


class Room(NamedTuple):
    """The memory that can still be had on a device."""

    n_bytes: int
    is_known: bool  # or else an allocator may hold more, and `n_bytes` is only a guide to tiling


def room_in_torch(device: Any) -> Room:
    cuda = import_module("torch").cuda
    free, total = map(int, cuda.mem_get_info(device))
    if is_torch_allocator_plugged_in(device):
        return Room(max(free, ASSUMED_BYTES), is_known=False)
    in_use = int(cuda.memory_allocated(device))
    cached = int(cuda.memory_reserved(device)) - in_use
    allowed = int(total * _torch_share(device)) - in_use
    return Room(max(min(free + cached, allowed), 0), is_known=True)


def _torch_share(device: Any) -> float:
    """The share of the device that `set_per_process_memory_fraction` lets PyTorch have."""
    try:
        return float(import_module("torch").cuda.get_per_process_memory_fraction(device))
    except (AttributeError, AssertionError, RuntimeError):  # this build or allocator cannot say
        return 1.0


def is_torch_allocator_plugged_in(device: Any) -> bool:
    """Whether an allocator such as RMM's has replaced PyTorch's. Those keep no statistics."""
    try:
        import_module("torch").cuda.memory_reserved(device)
    except RuntimeError:
        return True
    return False


def room_in_cupy() -> Room:
    """That of the current device."""
    pool = cupy_pool()
    is_known = pool is import_module("cupy").get_default_memory_pool()
    n_bytes = cupy_bytes_for_a_new_pool()
    if not is_known:
        n_bytes = max(n_bytes, ASSUMED_BYTES)
    if pool is not None and pool.get_limit():
        n_bytes = min(n_bytes, max(pool.get_limit() - pool.used_bytes(), 0))
    return Room(n_bytes, is_known)


def cupy_bytes_for_a_new_pool() -> int:
    """What the driver has free on the current device, with what the present pool can give back."""
    pool = cupy_pool()
    free = import_module("cupy").cuda.Device().mem_info[0]
    return int(free + (0 if pool is None else pool.free_bytes()))


def cupy_pool() -> Any:
    """The `MemoryPool` that this thread's arrays come from, or None under any other allocator."""
    cuda = import_module("cupy").cuda
    owner = getattr(cuda.get_allocator(), "__self__", None)
    return owner if isinstance(owner, cuda.MemoryPool) else None
