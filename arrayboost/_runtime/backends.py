"""The array libraries: recognising their arrays, and moving data to and from them."""

import contextlib
import dataclasses
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, wraps
from importlib import import_module
from importlib.util import find_spec
from typing import Any, ParamSpec, TypeVar

import array_api_compat as compat
import numpy as np
import psutil
from numpy.typing import NDArray

from .._core.engine import Array, Namespace
from .._core.portable_math import POWERS_OF_TWO
from .gpu_memory import Room, room_in_cupy, room_in_torch
from .namespaces import cupy_namespace, numpy_namespace, torch_namespace

_USUAL_ERRORS: dict[str, Any] = {"all": "warn", "under": "ignore"}

_T = TypeVar("_T")
_Arguments = ParamSpec("_Arguments")


@dataclass(frozen=True, eq=False)
class Backend:
    """One library on one device. There is one instance for each, from `backend_of`."""

    library: str  # "numpy", "torch", "cupy" or "strict"
    xp: Namespace
    device: Any
    on_gpu: bool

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
        """A host array, here."""
        if self.library == "numpy":
            return x
        return self.xp.asarray(np.array(x, order="C"), device=self.device)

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


def backend_of(x: object) -> Backend:
    """Where `x` lives. Whatever is not an array of a supported library is on the host."""
    if isinstance(x, np.ndarray):
        return HOST
    if compat.is_torch_array(x):
        return _backend("torch", compat.device(x))
    if compat.is_cupy_array(x):
        return _backend("cupy", compat.device(x).id)
    if type(x).__module__.startswith("array_api_strict"):
        return _backend("strict", compat.device(x))
    return HOST


def usual_errors(call: Callable[_Arguments, _T]) -> Callable[_Arguments, _T]:
    """Decorate a call so that NumPy's default error state holds in it, whatever the caller set."""

    @wraps(call)
    def with_defaults(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _T:
        with np.errstate(**_USUAL_ERRORS):
            return call(*args, **kwargs)

    return with_defaults


def where_x_lives(call: Callable[_Arguments, _T]) -> Callable[_Arguments, _T]:
    """Decorate a public call so that the device of its `X`, or of its first table, is current.

    So is NumPy's default error state.
    """
    place = list(inspect.signature(call).parameters).index("X")

    @wraps(call)
    def on_that_device(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _T:
        X = args[place] if place < len(args) else kwargs.get("X")
        backend = backend_of(X[0] if isinstance(X, list | tuple) and X else X)
        with backend.selected(), np.errstate(**_USUAL_ERRORS):
            return call(*args, **kwargs)

    return on_that_device


def present_backends() -> dict[str, Backend]:
    """The back ends that this machine has, by the names that the tests and benchmarks use."""
    found = {"numpy": HOST}
    if find_spec("torch"):
        torch = import_module("torch")
        found["torch"] = backend_of(torch.empty(0, device="cpu"))
        if torch.cuda.is_available():
            found["cuda"] = backend_of(torch.empty(0, device="cuda"))
    if find_spec("cupy"):
        with contextlib.suppress(
            ImportError, RuntimeError
        ):  # installed, but with no driver or device
            found["cupy"] = backend_of(import_module("cupy").zeros(1))
    return found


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
    """A device array as a NumPy array. Anything else is returned as it is."""
    if compat.is_torch_array(x):
        x = x.detach().cpu()
        return (x.float() if x.is_floating_point() and x.itemsize < 4 else x).numpy()
    if compat.is_cupy_array(x):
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
        if x.layout != import_module("torch").strided:
            raise TypeError(f"{name} is a sparse tensor. Call {name}.to_dense() first.")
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
    if library == "torch":
        on_gpu = device.type == "cuda"
        backend = Backend(library, torch_namespace(on_gpu), device, on_gpu)
    else:
        backend = Backend(library, import_module("array_api_strict"), device, on_gpu=False)
    if not {"float64", "int64"} <= set(backend.xp.__array_namespace_info__().dtypes(device=device)):
        raise TypeError(
            f"The data is on {device}, which lacks float64 or int64. arrayboost needs both: "
            "move the data to the CPU."
        )
    return backend
