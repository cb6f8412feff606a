"""The array libraries: recognising their arrays, and moving data to and from them."""

import contextlib
import dataclasses
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

import array_api_compat as compat
import numpy as np
import psutil
from numpy.typing import NDArray

from .._core.engine import Array, Namespace
from .._core.portable_math import POWERS_OF_TWO
from .gpu_memory import Room, room_in_cupy, room_in_torch
from .namespaces import cupy_namespace, numpy_namespace, torch_namespace
from .sparse_tensors import as_scipy, is_cupy_sparse, is_sparse_tensor

_T = TypeVar("_T")


@dataclass(frozen=True, eq=False)
class Backend:
    """One library on one device. There is one instance for each, from `backend_of`."""

    library: str  # "numpy", "torch", "cupy" or "strict"
    xp: Namespace
    device: Any
    on_gpu: bool
    lacks: tuple[str, ...] = ()  # which of float64 and int64 it lacks. MPS has no float64

    def __deepcopy__(self, memo: dict[int, Any]) -> "Backend":
        return self

    @property
    def can_compute(self) -> bool:
        """Whether the core can run here. If not, the host does the work."""
        return not self.lacks

    @property
    def powers_of_two(self) -> Array:
        if "_powers" in vars(self):
            return vars(self)["_powers"]
        powers = self.send(np.array(POWERS_OF_TWO))
        if not self.is_tracing():
            vars(self)["_powers"] = powers
        return powers

    def is_tracing(self) -> bool:
        """Whether new arrays are stand-ins with no values, which must not outlive the call."""
        if self.library != "torch":
            return False
        torch = import_module("torch")
        return bool(
            torch.compiler.is_compiling() or torch.empty(0).untyped_storage().device.type == "meta"
        )

    def send(self, x: NDArray[Any]) -> Array:
        """A host array, here. It is narrowed to 32 bits if the device lacks its type."""
        if self.library == "numpy":
            return x
        if x.dtype.name in self.lacks:
            with np.errstate(over="ignore"):
                x = x.astype(x.dtype.name.replace("64", "32"))
        # A GPU's copy is its own. Any other array would share the host's memory, and its flags.
        x = np.require(x, requirements=["C", "W"]) if self.on_gpu else np.array(x, order="C")
        return self.xp.asarray(x, device=self.device)

    def send_all(self, record: _T) -> _T:
        return map_arrays(self.send, record)

    def free_bytes(self) -> int:
        """Memory that can still be had on the device, counting its library's reserve."""
        if not self.on_gpu:
            return int(psutil.virtual_memory().available)
        return self._gpu_room().n_bytes

    def knows_free_bytes(self) -> bool:
        """Whether `free_bytes` is a fact. Under an allocator of the user's, it is a guess."""
        return not self.on_gpu or self._gpu_room().is_known

    def _gpu_room(self) -> Room:
        with self.selected():
            return room_in_torch(self.device) if self.library == "torch" else room_in_cupy()

    @property
    def out_of_memory(self) -> type[BaseException]:
        """What its library raises when the device is full."""
        return import_module("torch").OutOfMemoryError if self.library == "torch" else MemoryError

    def wait(self) -> None:
        """Wait until the device has done all that it was asked to."""
        if self.library == "cupy":
            self.device.synchronize()
        elif self.on_gpu:
            import_module("torch").cuda.synchronize(self.device)

    def selected(self) -> contextlib.AbstractContextManager[Any]:
        """Make this the current device, where the library has such a thing."""
        selection: contextlib.AbstractContextManager[Any] = contextlib.nullcontext()
        if self.library == "cupy":
            selection = import_module("cupy").cuda.Device(self.device.id)
        elif self.on_gpu:
            selection = import_module("torch").cuda.device(self.device)
        return selection


HOST = Backend("numpy", numpy_namespace(), "cpu", on_gpu=False)


class Wrapper(ABC):
    """A matrix of our own making, whose cells are held in arrays of one back end."""

    @property
    @abstractmethod
    def backend(self) -> Backend: ...

    @abstractmethod
    def to_host(self) -> Any:
        """The same matrix, in the form that it has on the host."""


def backend_of(x: Any) -> Backend:
    """Where `x` lives. Whatever is not an array of a supported library is on the host."""
    if isinstance(x, np.ndarray):
        return HOST
    if isinstance(x, Wrapper):
        return x.backend
    if is_cupy_sparse(x):
        return backend_of(x.data)
    if compat.is_torch_array(x):
        return _backend("torch", compat.device(x))
    if compat.is_cupy_array(x):
        return _backend("cupy", compat.device(x).id)
    if type(x).__module__.startswith("array_api_strict"):
        return _backend("strict", compat.device(x))
    return HOST


def is_torch_generator(x: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(x, torch.Generator)


def torch_seeds(generator: Any, count: int) -> NDArray[np.int64]:
    drawn = import_module("torch").randint(
        2**63 - 1, (count,), generator=generator, device=generator.device
    )
    seeds: NDArray[np.int64] = to_host(drawn)
    return seeds


def is_torch_dataset(x: object) -> bool:
    data = sys.modules.get("torch.utils.data")
    return data is not None and isinstance(x, data.Dataset)


def to_host(x: Any) -> Any:
    """A device array as a NumPy array, or as SciPy's if sparse. Anything else stays as it is."""
    if isinstance(x, Wrapper):
        return x.to_host()
    if is_sparse_tensor(x):
        return as_scipy(x, to_host)
    if compat.is_torch_array(x):
        x = x.detach().cpu()
        return (x.float() if x.is_floating_point() and x.itemsize < 4 else x).numpy()
    if compat.is_cupy_array(x) or is_cupy_sparse(x):
        return x.get()
    if type(x).__module__.startswith("array_api_strict"):
        strict = import_module("array_api_strict")
        return np.asarray(x.to_device(strict.Device("CPU_DEVICE")))
    return x


def as_plain_floats(x: Array, name: str) -> Array:
    """A device array in float32 or float64, outside any autograd graph. `x` is left untouched."""
    backend = backend_of(x)
    xp = backend.xp
    if backend.library == "torch":
        x = x.detach()
    if x.dtype in (xp.complex64, xp.complex128):
        raise ValueError(f"Complex data not supported: {name} has dtype {x.dtype}.")
    if x.dtype in (xp.float32, xp.float64):
        return x
    with backend.selected():  # X_val need not be on X's device
        return xp.astype(x, xp.float32 if getattr(x, "itemsize", 8) <= 2 else xp.float64)


def map_arrays(function: Callable[[Array], Array], value: _T) -> _T:
    """A copy of nested tuples, lists and dataclasses, with `function` applied to every array."""
    item: Any = value
    if hasattr(item, "shape"):
        item = function(item)
    elif isinstance(item, tuple | list):
        fields = [map_arrays(function, field) for field in item]
        item = getattr(type(item), "_make", type(item))(fields)
    elif dataclasses.is_dataclass(item) and not isinstance(item, type):
        names = [field.name for field in dataclasses.fields(item)]
        item = dataclasses.replace(
            item, **{name: map_arrays(function, getattr(item, name)) for name in names}
        )
    mapped: _T = item
    return mapped


@cache
def _backend(library: str, device: Any) -> Backend:
    if library == "cupy":
        return Backend(
            library, cupy_namespace(), import_module("cupy").cuda.Device(device), on_gpu=True
        )
    on_gpu = library == "torch" and device.type == "cuda"
    xp = torch_namespace(on_gpu) if library == "torch" else import_module("array_api_strict")
    present = xp.__array_namespace_info__().dtypes(device=device)
    lacks = tuple(name for name in ("float64", "int64") if name not in present)
    return Backend(library, xp, device, on_gpu, lacks)
