"""`monotonic_cst`: from the user's columns to a sign for each feature."""

from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from .encoding import Schema
from .level_matching import level_of
from .parameters import ParameterError, UnsuitableError

Signs = list[int] | dict[Any, int]


def plain_signs(value: Any) -> Any:
    """A series as a dict by column name or, if its index only counts from 0, as a list.

    Anything else is returned as it is.
    """
    series = nw.from_native(value, pass_through=True, allow_series=True)
    if not isinstance(series, nw.Series):
        return value
    signs, index = series.to_list(), nw.maybe_get_index(series)
    if index is None or list(index) == list(range(len(signs))):
        return signs
    if len(set(index)) < len(signs):
        raise ParameterError(f"monotonic_cst names a column twice: its index is {list(index)}.")
    return dict(zip(index, signs, strict=True))


def checked_signs(value: Any) -> Signs | None:
    if value is None:
        return None
    value = plain_signs(value)
    signs = list(value.values()) if isinstance(value, Mapping) else value
    if np.ndim(signs) != 1 or not all(sign in (-1, 0, 1) for sign in signs):
        raise ParameterError(
            "monotonic_cst must be None, a list with -1, 0 or 1 for each column, or a dict of "
            f"those by column name, not {value!r}."
        )
    whole = [int(sign) for sign in signs]
    return dict(zip(value, whole, strict=True)) if isinstance(value, Mapping) else whole


def signs_by_feature(
    given: Signs | None, schema: Schema, n_classes: int
) -> NDArray[np.int8] | None:
    if given is None:
        return None
    signs = _by_name(given, schema) if isinstance(given, dict) else np.array(given, np.int8)
    if len(signs) != schema.n_columns:
        raise UnsuitableError(
            f"monotonic_cst has {len(signs)} entries, but X has {schema.n_columns} columns."
        )
    if not signs.any():
        return None
    if n_classes > 2:
        raise UnsuitableError(
            f"monotonic_cst is for two classes and regression, and y has {n_classes} classes."
        )
    for column, categories in schema.categories.items():
        if signs[column] and not categories.is_ordered:
            raise UnsuitableError(
                f"monotonic_cst constrains {schema.column_names[column]!r}, whose levels have no "
                "order. Make it an ordered category, or numbers."
            )
    return signs[schema.column_of_feature]


def _by_name(given: dict[Any, int], schema: Schema) -> NDArray[np.int8]:
    names = schema.names or schema.labels
    if names is None:
        raise UnsuitableError(
            "monotonic_cst goes by name, but X has no column names: it is an array, or has come "
            "through a pipeline or another ensemble that made it one. Pass a list."
        )
    signs = np.zeros(schema.n_columns, np.int8)
    for name, sign in given.items():
        if level_of(name) not in names:
            raise UnsuitableError(f"monotonic_cst names {name!r}, which is not a column of X.")
        signs[names.index(level_of(name))] = sign
    return signs
