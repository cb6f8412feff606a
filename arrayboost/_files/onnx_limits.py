"""Models that an ONNX graph's inputs or outputs could not serve as `predict` does."""

from typing import Any

import numpy as np

from .._fitted.models import Fitted
from .._fitted.output_range import outgrows_float32
from .._fitted.trees import Forest
from .._types import Floats

_FEWEST_STEPS = 1024  # of float32, between a column's lowest threshold and its highest


def check_exportable(fitted: Fitted, forest: Forest, dtype: np.dtype[Any]) -> None:
    schema = fitted.schema
    for column in fitted.used_columns.tolist():
        name, categories = schema.column_names[column], schema.categories.get(column)
        if categories is not None and "" in categories.levels:
            raise ValueError(
                f"Column {name!r} has the empty string as a level, but in ONNX that stands for a "
                "missing value. Rename the level or make it missing, and fit again."
            )
    if dtype != np.float32:
        return
    if outgrows_float32(fitted.models, forest):
        raise ValueError(
            'The predictions lie outside the range of float32. Export with dtype="float64".'
        )
    splits = np.flatnonzero(np.isfinite(forest.threshold))
    splits = splits[np.argsort(forest.feature[splits])]
    features, first = np.unique(forest.feature[splits], return_index=True)
    for feature, cuts in zip(features, np.split(forest.threshold[splits], first[1:]), strict=False):
        column = int(schema.column_of_feature[feature])
        is_number = schema.kinds is None or schema.kinds[column] == "number"
        if is_number and _need_float64(np.unique(cuts)):
            raise ValueError(
                f"float32 is too coarse for column {schema.column_names[column]!r}: rounding would "
                f"move its values across thresholds such as {float(np.median(cuts))!r}. "
                'Export with dtype="float64".'
            )


def _need_float64(cuts: Floats) -> bool:
    """Whether a column's thresholds show values that lie closer together than float32's do.

    A threshold is the midpoint of two values, so one that is no multiple of half a float32 step
    came from finer ones. That matters if they are whole numbers of one size, as dates and ids are,
    or if the column has few steps to spread over. If all lie past float32's range, the column's
    values would all become infinite.
    """
    if (np.abs(cuts) > float(np.finfo(np.float32).max)).all():
        return True
    step = np.ldexp(1.0, np.maximum(np.frexp(cuts)[1], -125) - 24)
    is_finer = cuts % (step / 2) != 0
    whole = cuts[is_finer & (step > 1) & (cuts % 0.5 == 0) & (np.abs(cuts) < 2**52)]
    if len(whole) and np.ptp(whole) < np.abs(whole).max() / 4:
        return True
    return bool(len(cuts) > 2 and is_finer.any() and np.ptp(cuts) < _FEWEST_STEPS * step.max())
