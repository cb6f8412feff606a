"""What the figures were measured on."""

import platform
from importlib import import_module
from importlib.util import find_spec

import psutil

from arrayboost._runtime.backends import HOST
from arrayboost._runtime.hardware import hardware_name

from .contenders import CORES, gpus

LIBRARIES = [
    "arrayboost",
    "numpy",
    "torch",
    "cupy",
    "sklearn",
    "cv2",
    "mlpack",
    "xgboost",
    "lightgbm",
]


def describe():
    return {
        "cpu": hardware_name(HOST),
        "cores": CORES,
        "memory_gib": round(psutil.virtual_memory().total / 2**30),
        "gpu": next(map(hardware_name, gpus().values()), None),
        "system": f"{platform.system()} {platform.machine()}",
        "versions": {"python": platform.python_version()}
        | {name: str(import_module(name).__version__) for name in LIBRARIES if find_spec(name)},
    }
