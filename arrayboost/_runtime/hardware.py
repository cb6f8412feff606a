"""What this machine has, for reports."""

import platform
import re
from importlib import import_module
from pathlib import Path

import psutil

from .backends import Backend
from .gpu_memory import is_torch_allocator_plugged_in


def hardware_name(backend: Backend) -> str:
    if backend.library == "cupy":
        properties = import_module("cupy").cuda.runtime.getDeviceProperties(backend.device.id)
        return str(properties["name"].decode())
    if backend.on_gpu:
        return str(import_module("torch").cuda.get_device_name(backend.device))
    details = Path("/proc/cpuinfo")  # `platform` has no model name on Linux
    name = details.exists() and re.search(r"model name\s*: (.*)", details.read_text())
    return name[1] if name else platform.processor()


def library_version(backend: Backend) -> str:
    library = import_module(backend.library)
    if backend.library != "cupy":
        return str(library.__version__)  # PyTorch's names its CUDA
    major, minor = divmod(library.cuda.runtime.runtimeGetVersion(), 1000)
    return f"{library.__version__}, CUDA {major}.{minor // 10}"


def held_bytes(backend: Backend) -> int:
    """Memory in use or in reserve. CuPy can tell of a lost pool only by what the driver says."""
    if backend.library == "cupy":
        free, total = backend.device.mem_info
        return int(total - free)
    if not backend.on_gpu:
        return int(psutil.Process().memory_info().rss)
    cuda = import_module("torch").cuda
    if is_torch_allocator_plugged_in(backend.device):
        free, total = cuda.mem_get_info(backend.device)
        return int(total - free)
    return int(cuda.memory_reserved(backend.device))
