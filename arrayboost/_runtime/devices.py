"""The `device` argument: from a name such as "cuda:1" to the back end that training runs on."""

import re
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple, TypeAlias

from .backends import HOST, Backend, backend_of

# A name stays a name until it reaches the machine that trains. `compare_backends` passes back
# ends, since "cuda" cannot say which library is meant.
Device: TypeAlias = str | Backend | None

_NAME = re.compile(r"(cpu|cuda)(:[0-9]+)?")
_LIBRARY_NAMES = {"torch": "PyTorch", "cupy": "CuPy"}


def by_name(device: Any) -> Any:
    """A `torch.device` as its name, which needs no PyTorch to be read. Others stay as they are."""
    torch = sys.modules.get("torch")
    return str(device) if torch is not None and isinstance(device, torch.device) else device


def is_device(device: Any) -> bool:
    if isinstance(device, str):
        return _NAME.fullmatch(device) is not None
    return device is None or isinstance(device, Backend)


def backend_for(device: Device, home: Backend = HOST) -> Backend:
    """The back end that a device means on this machine, for data that lives at `home`."""
    if not isinstance(device, str):
        return device or home
    kind, _, number = device.partition(":")
    if kind == "cpu":
        return HOST
    if home.on_gpu and not number:
        return home

    libraries = ("cupy", "torch") if home.library == "cupy" else ("torch", "cupy")
    for library in libraries:
        if int(number or 0) < gpu_count(library):
            return gpu_backend(library, int(number) if number else None)
    present = " and ".join(map(_what_it_finds, _LIBRARY_NAMES))
    advice = "Name one of those."
    if not any(map(gpu_count, libraries)):
        advice = (
            "To train on a GPU, install a CUDA build of PyTorch, or CuPy with the extra "
            'cupy-cuda12 or cupy-cuda13. To train without one, pass device="cpu".'
        )
        if _cupy_gpus().fault:
            advice = 'To train without a GPU, pass device="cpu".'
    raise ValueError(f"device={device!r} is not present on this machine: {present}. {advice}")


def gpu_count(library: str) -> int:
    """How many GPUs "torch" or "cupy" can use. It is 0 if the library is not installed."""
    if library == "cupy":
        return _cupy_gpus().n_found
    cuda = import_module("torch").cuda if find_spec("torch") else None
    return int(cuda.device_count()) if cuda and cuda.is_available() else 0


class _Gpus(NamedTuple):
    """What CuPy says when it is asked for its GPUs."""

    n_found: int
    fault: str = ""  # such as too old a driver, or a process that was forked


def _cupy_gpus() -> _Gpus:
    if not find_spec("cupy"):
        return _Gpus(0)
    try:
        return _Gpus(int(import_module("cupy").cuda.runtime.getDeviceCount()))
    except (ImportError, RuntimeError) as error:
        return _Gpus(0, f"{type(error).__name__}: {error}")


def gpu_backend(library: str, number: int | None = None) -> Backend:
    """A library's GPU of this number or, with none, its current one."""
    module = import_module(library)
    if library == "torch":
        return backend_of(module.empty(0, device="cuda" if number is None else f"cuda:{number}"))
    with module.cuda.Device(number):
        return backend_of(module.zeros(1))


def present_backends() -> dict[str, Backend]:
    """The back ends that this machine has, by the names that the tests and benchmarks use."""
    found = {"numpy": HOST}
    if find_spec("torch"):
        found["torch"] = backend_of(import_module("torch").empty(0, device="cpu"))
    for name, library in ("cuda", "torch"), ("cupy", "cupy"):
        if gpu_count(library):
            found[name] = gpu_backend(library)
    return found


def every_device() -> dict[str, Backend]:
    """The back ends present, with each GPU under a name of its own, such as "cupy:1"."""
    found: dict[str, Backend] = {}
    for name, backend in present_backends().items():
        if backend.on_gpu:
            numbers = range(gpu_count(backend.library))
            found |= {f"{name}:{x}": gpu_backend(backend.library, x) for x in numbers}
        else:
            found[name] = backend
    return found


def _what_it_finds(library: str) -> str:
    name = _LIBRARY_NAMES[library]
    if not find_spec(library):
        return f"{name} is not installed"
    if library == "cupy" and (fault := _cupy_gpus().fault):
        return f"{name} is installed, but raises {fault!r}"
    gpus = ", ".join(f"cuda:{number}" for number in range(gpu_count(library)))
    return f"{name} finds {gpus or 'only the CPU'}"
