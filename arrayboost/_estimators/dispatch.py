"""Where `classes_` lives under scikit-learn's `array_api_dispatch`.

If a model was fitted under it, scikit-learn expects `classes_` in the library and on the device of
its y, then and later. The model itself holds NumPy's labels, so that its files open anywhere.
"""

from typing import Any
from weakref import WeakKeyDictionary

from numpy.typing import NDArray
from sklearn import get_config

from .._runtime.backends import HOST, Backend, backend_of

_BACKEND_OF_Y: WeakKeyDictionary[Any, Backend] = WeakKeyDictionary()  # by fitted model


def keep_classes_with(model: Any, y: Any) -> None:
    """Note where the y that a model is fitted to lives, if dispatch is on."""
    _BACKEND_OF_Y[model] = backend_of(y) if get_config()["array_api_dispatch"] else HOST


def dispatched(model: Any, labels: NDArray[Any]) -> Any:
    """Some of a model's labels, where scikit-learn expects them."""
    backend = _BACKEND_OF_Y.get(model, HOST)
    if backend is HOST:
        return labels
    with backend.selected():
        return backend.send(labels)
