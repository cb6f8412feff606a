"""Targets and sample weights, checked on the host."""

from decimal import Decimal
from itertools import repeat
from numbers import Integral, Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.utils import column_or_1d

from .._runtime.backends import HOST, backend_of, to_host
from .._types import Bools, Floats
from .frames.columns import is_missing
from .frames.frame import is_frame
from .level_matching import level_of
from .numbering import numbered
from .tables.table import LARGEST_EXACT


def read_target(
    y: Any, classifies: bool, name: str = "y", weights: Floats | None = None
) -> NDArray[Any]:
    """Labels or float64 values, with any number of axes. A row of weight 0 needs none."""
    if y is None:
        raise ValueError(
            f"This estimator requires {name} to be passed, but the target {name} is None."
        )
    values = as_array(y, name)
    if weights is not None:
        values = _filled(values, weights)
    if values.dtype.kind == "O":
        values = _plain_objects(values, name, classifies)
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} has dtype {values.dtype}.")
    if not classifies:
        values = _as_floats(values, name)
    if values.dtype.kind in "fmM" and not np.isfinite(values).all():
        raise ValueError(f"{name} contains NaN or infinity{_where(values)}. Drop those rows.")
    if classifies and values.dtype.kind == "f" and (fraction := values != np.floor(values)).any():
        raise ValueError(
            f"Unknown label type: continuous. {name} holds fractions{_model(fraction)}, "
            "which a classifier cannot "
            "take as labels. Use a regressor."
        )
    return values


def one_target(
    y: Any,
    n_rows: int,
    classifies: bool,
    name: str = "y",
    weights: Floats | None = None,
    may_vary: bool = False,
) -> NDArray[Any]:
    """A checked target for each row. may_vary: whether it may have a model axis too."""
    values = None if y is None else by_row(as_array(y, name), n_rows, name, is_frame(y), may_vary)
    return read_target(values, classifies, name, weights)


def by_row(
    values: NDArray[Any], n_rows: int, name: str, was_frame: bool = False, may_vary: bool = False
) -> NDArray[Any]:
    """Check that targets or weights are [row] or, if they may vary by model, [model, row]."""
    if (
        values.ndim == 2
        and values.shape[1] == 1
        and (was_frame or not may_vary or len(values) == n_rows > 1)
    ):
        values = column_or_1d(values, warn=name.startswith("y"))
    if may_vary and values.ndim == 2:
        if was_frame:
            raise TypeError(
                f"{name} is a data frame, whose axes are ambiguous. Pass an array shaped (models, "
                f"rows): {name}.to_numpy().T if each column is a model's."
            )
        if values.shape[0] == n_rows != values.shape[1]:
            raise ValueError(
                f"X has {n_rows} rows, but {name} has the shape {values.shape}, where it "
                f"must be (models, rows). Pass its transpose, {name}.T."
            )
    elif may_vary and values.ndim != 1:
        raise ValueError(
            f"{name} must have the shape (rows,) or (models, rows), not {values.shape}."
        )
    elif values.ndim != 1 and not name.startswith("y"):
        raise ValueError(f"{name} must have one weight a row, but its shape is {values.shape}.")
    elif values.ndim != 1:
        raise ValueError(
            f"{name} should be a 1d array, but its shape is {values.shape}. To train a model for "
            "each column, wrap the estimator in arrayboost.multioutput.MultiOutputClassifier or "
            "MultiOutputRegressor, or use arrayboost.fit_many."
        )
    check_length(values, n_rows, name)
    return values


def by_output(y: Any, name: str = "y") -> NDArray[Any]:
    """A table with a column for each output, as [output, row]. Its values are not yet checked."""
    if (values := as_array(y, name)).ndim != 2:
        raise ValueError(f"{name} must have the shape (rows, outputs), not {values.shape}.")
    return values.T


def column_names(values: Any) -> list[str] | None:
    """A frame's column labels as text. Anything else has none."""
    return list(map(level_of, nw.from_native(values).columns)) if is_frame(values) else None


def check_column_names(values: Any, name: str, expected: list[str] | None, source: str) -> None:
    """Refuse a frame whose columns are not those of `source`, in the same order.

    Columns that are only numbered from 0 have no names, and go by place.
    """
    given = column_names(values)
    if given is None or expected is None or given == expected or len(given) != len(expected):
        return
    places = list(map(str, range(len(given))))
    if sorted(given) == sorted(expected) or places not in (given, expected):
        raise ValueError(
            f"{name} has the columns {given[:8]}, but {source} has {expected[:8]}. They must be "
            "the same, and in the same order."
        )


def read_weights(weights: Any, name: str = "sample_weight") -> Floats:
    """The checked weights, with any number of axes."""
    values = _as_floats(as_array(weights, name, 0), name)
    if not np.isfinite(values).all():
        raise ValueError(f"{name} contains NaN or infinity{_where(values)}.")
    if (values < 0).any():
        raise ValueError(f"{name} contains negative values{_model(values < 0)}.")
    if values.size and not (some := np.atleast_1d(values).any(axis=-1, keepdims=True)).all():
        raise ValueError(
            f"{name} is all zero{_model(~some)}: at least one weight must be positive."
        )
    return values


def one_weights(
    weights: Any, n_rows: int, name: str = "sample_weight", may_vary: bool = False
) -> Floats:
    """A checked weight for each row. may_vary: whether they may have a model axis too."""
    if weights is None:
        return np.ones(n_rows)
    values = as_array(weights, name, 0)
    if values.ndim == 0:
        return np.full(n_rows, read_weights(values, name))
    return read_weights(by_row(values, n_rows, name, is_frame(weights), may_vary), name)


def check_length(values: NDArray[Any], n_rows: int, name: str) -> None:
    if values.shape[-1] != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: the features have {n_rows} rows, but the "
            f"shape of {name} is {values.shape}."
        )


def check_rows_to_score(n_rows: int) -> None:
    if n_rows == 0:
        raise ValueError("X has no rows to score.")


def label_numbers(classes: NDArray[Any], labels: NDArray[Any]) -> NDArray[np.int32]:
    """Each label's place in the sorted `classes`, or -1."""
    classes = to_host(classes)  # `classes_` is on a device under scikit-learn's dispatch
    if (classes.dtype.kind in "OUST") != (labels.dtype.kind in "OUS"):
        raise ValueError(
            f"y holds labels such as {labels.flat[0]!r}, "
            f"but the classes are such as {classes[0]!r}."
        )
    if not _numpy_can_match(classes, labels):
        number = {label: index for index, label in enumerate(_as_python(classes))}
        numbers = map(number.get, _as_python(labels), repeat(-1))
        return np.fromiter(numbers, np.int32, labels.size).reshape(labels.shape)
    place = np.minimum(np.searchsorted(classes, labels), len(classes) - 1)
    return np.where(classes[place] == labels, place, -1).astype(np.int32)


def number_labels(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """The distinct labels, sorted, and each value's place among them."""
    if values.dtype.kind in "biu" and values.size:
        lowest, highest = int(values.min()), int(values.max())
        if max(-lowest, highest) < 2**31:  # small integers need no sort
            present, place = numbered(values.astype(np.int64) - lowest, highest - lowest + 1)
            return (present + lowest).astype(values.dtype), place.astype(np.int32)
    labels = distinct_labels(values)
    return labels, label_numbers(labels, values) if values.size else np.zeros(
        values.shape, np.int32
    )


def distinct_labels(labels: NDArray[Any]) -> NDArray[Any]:
    if labels.dtype.kind == "O":
        return np.array(sorted(set(labels.ravel())), dtype=object)
    return np.unique(labels)


def unmasked(values: Any, fill: Any) -> Any:
    """A masked array, or a list of them, with `fill` in its masked places."""
    if isinstance(values, list | tuple) and values and isinstance(values[0], np.ndarray):
        return [unmasked(x, fill) for x in values]
    return np.where(values.mask, fill, values.data) if np.ma.is_masked(values) else values


def as_array(values: Any, name: str, masked: Any = None) -> NDArray[Any]:
    """The values in NumPy, in native byte order, and as objects if its dtype would alter some.

    masked: what a masked value stands for.
    """
    if scipy.sparse.issparse(values):
        raise TypeError(f"{name} is sparse. Pass a dense array.")
    values = unmasked(values, masked)
    if isinstance(values, list | tuple) and values and backend_of(values[0]) is not HOST:
        values = list(map(to_host, values))
    column = (
        None
        if isinstance(values, np.ndarray)
        else nw.from_native(values, pass_through=True, allow_series=True)
    )
    if isinstance(column, nw.Series) and column.dtype in (nw.Int128, nw.UInt128):
        return np.array(column.to_list(), dtype=object)
    values = to_host(values)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from error
    if array.dtype.kind == "T":
        return array.astype(object)
    may_be_altered = array.dtype.kind in "US" or (array.dtype.kind == "f" and _has_large(array))
    if may_be_altered and not isinstance(values, np.ndarray):
        objects = np.array(values, dtype=object)
        is_mixed = array.dtype.kind in "US" and len(set(map(type, objects.ravel()))) > 1
        if is_mixed or any(map(_numpy_alters, set(objects.ravel()))):
            return objects
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def _numpy_alters(value: Any) -> bool:
    """Whether fixed-width text would drop its last character, or float64 might round it."""
    if isinstance(value, str | bytes):
        return value[-1:] in ("\0", b"\0")
    return isinstance(value, Integral) and abs(int(value)) >= LARGEST_EXACT


def _numpy_can_match(classes: NDArray[Any], labels: NDArray[Any]) -> bool:
    """Whether NumPy can look labels up without altering them, as between int64 and uint64."""
    kinds = {classes.dtype.kind, labels.dtype.kind}
    if len(kinds) == 1:
        return kinds != {"O"}
    return kinds.isdisjoint("OUST") and not (kinds <= set("iuf") and _has_large(classes))


def _as_python(labels: NDArray[Any]) -> list[Any]:
    """The labels as Python's text and numbers, which compare exactly whatever their types."""
    if labels.dtype.kind == "S":
        labels = np.strings.decode(labels, "utf-8")
    objects: list[Any] = labels.ravel().tolist()
    return objects


def _filled(values: NDArray[Any], weights: Floats) -> NDArray[Any]:
    """The values, with another row's in each gap that no model gives a weight."""
    if weights.all() or values.dtype.kind not in "OfmM":
        return values
    is_absent = weights == 0
    if values.ndim < weights.ndim:
        is_absent = is_absent.all(axis=0)
    if values.shape[-is_absent.ndim :] != is_absent.shape:
        return values  # a later check says how the shapes differ
    is_gap = _are_missing(values) if values.dtype.kind == "O" else ~np.isfinite(values)
    if is_gap.all() or not is_gap.any():
        return values
    return np.where(is_gap & is_absent, values[~is_gap][:1], values)


def _as_floats(values: NDArray[Any], name: str) -> Floats:
    if values.dtype.kind in "cmM":
        raise TypeError(f"{name} must hold real numbers, not {values.dtype}.")
    try:
        return values.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from error


def _plain_objects(values: NDArray[Any], name: str, classifies: bool) -> NDArray[Any]:
    """An array of objects as text, or with a numeric dtype if they are numbers."""
    types = set(map(type, values.ravel()))
    if all(issubclass(kind, str) for kind in types):
        return values
    if all(issubclass(kind, bytes) for kind in types):
        padded = values.astype(bytes)
        if len(np.unique(padded)) < len(set(values.ravel())):
            raise ValueError(f"{name} has labels that differ only in zero bytes at their ends.")
        return padded
    if all(issubclass(kind, Real | Decimal | np.bool_) for kind in types):
        return _numeric_labels(values, name) if classifies else values.astype(np.float64)
    if (missing := _are_missing(values)).any():
        raise ValueError(
            f"{name} contains missing values (None or NaN){_model(missing)}. Drop those rows."
        )
    names = sorted(kind.__name__ for kind in types)
    raise ValueError(
        f"Unknown label type: {name} must be all numbers or all text, not {', '.join(names)}."
    )


def _numeric_labels(objects: NDArray[Any], name: str) -> NDArray[Any]:
    """Numbers that are held as objects, in a dtype that keeps the whole ones apart."""
    numbers = np.array(objects.tolist())
    if numbers.dtype.kind == "O":
        numbers = numbers.astype(np.float64)
    if numbers.dtype.kind != "f" or not _has_large(numbers):
        return numbers
    distinct = set(objects.ravel())
    if all(isinstance(x, Integral) and 0 <= int(x) < 2**64 for x in distinct):
        return objects.astype(np.uint64)
    if all(isinstance(x, float | np.floating) or abs(x) < LARGEST_EXACT for x in distinct):
        return numbers
    raise ValueError(f"{name} has labels too large to tell apart. Pass them as text.")


def _has_large(numbers: NDArray[Any]) -> bool:
    return bool((np.abs(numbers.astype(np.float64, copy=False)) >= LARGEST_EXACT).any())


def _are_missing(values: NDArray[Any]) -> Bools:
    return np.fromiter(map(is_missing, values.flat), bool, values.size).reshape(values.shape)


def _where(values: NDArray[Any]) -> str:
    return _model(~np.isfinite(values)) if values.dtype.kind == "f" else ""


def _model(faulty: Any) -> str:
    return f" for model {faulty.any(axis=1).argmax()}" if faulty.ndim == 2 else ""
