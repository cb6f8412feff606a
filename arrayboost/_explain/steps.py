"""One column's step function in a model of axis stumps."""

from typing import NamedTuple

import numpy as np

from .._data.frames import Kind
from .._data.parameters import is_integer
from .._fitted.models import Fitted
from .._runtime.backends import usual_errors
from .._types import Floats
from .contributions import contributions
from .expectations import additive_forest


class ColumnSteps(NamedTuple):
    name: str
    kind: Kind | None
    levels: list[str] | None  # of a categorical column
    thresholds: Floats  # of any other: [step] finite and rising
    values: Floats  # [level, output], or [step + 1, output] from below the first threshold


@usual_errors
def column_steps(fitted: Fitted, feature: int | str) -> ColumnSteps:
    models, schema = fitted
    forest = additive_forest(models, "step_function")
    if forest.is_oblique or forest.depth > 1:
        raise ValueError(
            "step_function needs axis stumps: with other learners, features interact. "
            "Use partial_dependence."
        )
    names = schema.column_names
    if feature not in names and not (is_integer(feature) and feature in range(len(names))):
        raise ValueError(
            f"feature must be the name or the place of one of the {len(names)} columns, "
            f"not {feature!r}."
        )
    column = names.index(feature) if isinstance(feature, str) else feature
    features = np.flatnonzero(schema.column_of_feature == column)

    thresholds = np.unique(
        forest.threshold[(forest.feature == features[0]) & np.isfinite(forest.threshold)]
    )
    levels, probes = None, np.r_[-np.inf, thresholds][:, None]
    if column in schema.categories:
        levels = schema.categories[column].levels
        means = schema.categories[column].means
        probes = np.eye(len(levels), len(features)) if means is None else means
    rows = np.zeros((1, len(probes), len(schema.column_of_feature)))
    rows[0][:, features] = probes
    values = contributions(fitted, rows, 1).values[:, column].reshape(len(probes), -1)
    return ColumnSteps(
        names[column], schema.kinds[column] if schema.kinds else None, levels, thresholds, values
    )
