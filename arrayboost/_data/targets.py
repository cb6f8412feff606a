"""Targets and sample weights, checked on the host."""

from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.utils import column_or_1d

from .._runtime.backends import to_host
from .._types import Floats


def read_target(y: Any, classifies: bool, name: str = "y") -> NDArray[Any]:
    """Labels or float64 values, with any number of axes."""
    if y is None:
        raise ValueError(
            f"This estimator requires {name} to be passed, but the target {name} is None."
        )
    if scipy.sparse.issparse(y):
        raise TypeError(f"{name} is sparse. Pass a dense array.")
    values = _as_array(y, name)
    if values.dtype.kind == "U" and isinstance(y, list | tuple):
        _plain_objects(np.array(y, dtype=object), name)  # NumPy has spelt any NaN as "nan"
    if values.dtype.kind == "O":
        values = _plain_objects(values, name)
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} has dtype {values.dtype}.")
    if not classifies:
        values = _as_floats(values, name)
    if np.ma.is_masked(y) or (values.dtype.kind in "fmM" and not np.isfinite(values).all()):
        raise ValueError(f"{name} contains NaN or infinity{_where(values)}. Drop those rows.")
    if classifies and values.dtype.kind == "f" and (fraction := values != np.floor(values)).any():
        raise ValueError(
            f"Unknown label type: continuous. {name} holds fractions{_model(fraction)}, "
            "which a classifier cannot "
            "take as labels. Use a regressor."
        )
    return values


def one_target(y: Any, n_rows: int, classifies: bool, name: str = "y") -> NDArray[Any]:
    values = read_target(y, classifies, name)
    if values.ndim == 2 and values.shape[1] == 1:
        values = column_or_1d(values, warn=True)
    if values.ndim != 1:
        raise ValueError(
            f"{name} should be a 1d array, but its shape is {values.shape}. To train a model for "
            "each of several targets, use arrayboost.fit_many."
        )
    check_length(values, n_rows, name)
    return values


def read_weights(weights: Any, name: str = "sample_weight") -> Floats:
    """[row] or [model, row]."""
    values = _as_floats(_as_array(weights, name), name)
    if not np.isfinite(values).all():
        raise ValueError(f"{name} contains NaN or infinity{_where(values)}.")
    if (values < 0).any():
        raise ValueError(f"{name} contains negative values{_model(values < 0)}.")
    if values.ndim and values.size and not (some := values.any(axis=-1, keepdims=True)).all():
        raise ValueError(
            f"{name} is all zero{_model(~some)}: at least one weight must be positive."
        )
    return values


def one_weights(weights: Any, n_rows: int, name: str = "sample_weight") -> Floats:
    if weights is None:
        return np.ones(n_rows)
    values = read_weights(np.full(n_rows, weights) if isinstance(weights, Real) else weights, name)
    if values.ndim != 1:
        raise ValueError(f"{name} must have one weight a row, but its shape is {values.shape}.")
    check_length(values, n_rows, name)
    return values


def check_length(values: NDArray[Any], n_rows: int, name: str) -> None:
    if values.shape[-1] != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: the features have {n_rows} rows, but the "
            f"shape of {name} is {values.shape}."
        )


def label_numbers(classes: NDArray[Any], labels: NDArray[Any]) -> NDArray[np.int32]:
    """Each label's place in the sorted `classes`, or -1."""
    if (classes.dtype.kind in "OUS") != (labels.dtype.kind in "OUS"):
        raise ValueError(
            f"y holds labels such as {labels.flat[0]!r}, "
            f"but the classes are such as {classes[0]!r}."
        )
    if classes.dtype.kind == "O" or labels.dtype.kind == "O":
        classes, labels = classes.astype(str), labels.astype(str)  # far quicker to search
    place = np.minimum(np.searchsorted(classes, labels), len(classes) - 1)
    return np.where(classes[place] == labels, place, -1).astype(np.int32)


def distinct_labels(labels: NDArray[Any]) -> NDArray[Any]:
    if labels.dtype.kind == "O":
        return np.array(sorted(set(labels.ravel())), dtype=object)
    return np.unique(labels)


def _as_array(values: Any, name: str) -> NDArray[Any]:
    try:
        return np.asarray(to_host(values))
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from error


def _as_floats(values: NDArray[Any], name: str) -> Floats:
    if values.dtype.kind in "cmM":
        raise TypeError(f"{name} must hold real numbers, not {values.dtype}.")
    try:
        return values.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from error


def _plain_objects(values: NDArray[Any], name: str) -> NDArray[Any]:
    """Text stays as it is, and numbers get a numeric dtype."""
    types = set(map(type, values.ravel()))
    if all(issubclass(kind, str) for kind in types):
        return values
    if all(issubclass(kind, Real | np.bool_) for kind in types):
        return np.array(values.tolist())
    missing = np.vectorize(_is_missing, otypes=[bool])(values)
    if missing.any():
        raise ValueError(
            f"{name} contains missing values (None or NaN){_model(missing)}. Drop those rows."
        )
    names = sorted(kind.__name__ for kind in types)
    raise ValueError(
        f"Unknown label type: {name} must be all numbers or all text, not {', '.join(names)}."
    )


def _is_missing(value: Any) -> bool:
    """None, NaN, or pandas's NA or NaT."""
    return value is None or type(value).__name__ in ("NAType", "NaTType") or bool(value != value)


def _where(values: NDArray[Any]) -> str:
    return _model(~np.isfinite(values)) if values.dtype.kind == "f" else ""


def _model(faulty: Any) -> str:
    return f" for model {faulty.any(axis=1).argmax()}" if faulty.ndim == 2 else ""
