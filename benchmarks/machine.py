"""What the figures were measured on."""

import platform
import re
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import psutil

from .contenders import CORES, CUDA, CUPY, gpus

LIBRARIES = ["arrayboost", "numpy", "torch", "cupy", "sklearn", "xgboost", "lightgbm"]


def describe():
    return {
        "cpu": _cpu(),
        "cores": CORES,
        "memory_gib": round(psutil.virtual_memory().total / 2**30),
        "gpu": _gpu(),
        "system": f"{platform.system()} {platform.machine()}",
        "versions": {"python": platform.python_version()}
        | {name: str(import_module(name).__version__) for name in LIBRARIES if find_spec(name)},
    }


def _cpu():
    details = Path("/proc/cpuinfo")  # `platform` has no model name on Linux
    name = details.exists() and re.search(r"model name\s*: (.*)", details.read_text())
    return name[1] if name else platform.processor()


def _gpu():
    if CUDA in gpus():
        return import_module("torch").cuda.get_device_name()
    if CUPY in gpus():
        return import_module("cupy").cuda.runtime.getDeviceProperties(0)["name"].decode()
    return None
