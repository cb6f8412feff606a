"""Checks that a loaded model is one that training could have made.

The checksum catches accidents. These catch a file whose checksum was made to match, so that no
walk down a tree can loop or leave its arrays.
"""

from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from .._core.projections import DIRECTION_SCALE
from .._data.categories import MOST_INDICATORS
from .._data.frames import Kind
from .._data.parameters import MOST_ESTIMATORS, RATE_RANGE
from .._data.schema import Schema
from .._estimators.fitting import Fitted
from .._estimators.learners import is_built_in
from .._fitted.ensembles import STOP_REASONS, Ensembles, leaf_output
from .._fitted.forest import Forest, places_within
from .._fitted.points import point_values
from .layout import ARRAYS

_RULES = {
    "AdaBoostClassifier": ("discrete", "real", "gentle"),
    "AdaBoostRegressor": ("median",),
    "BaggingClassifier": ("hard", "soft"),
    "BaggingRegressor": ("mean",),
    "DecisionTreeRegressor": ("value",),
}
_LARGEST_SCORE = 64.0  # far beyond what Real AdaBoost's smoothing allows


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def check_arrays(arrays: dict[str, dict[str, NDArray[Any]]]) -> None:
    lengths: dict[str, int] = {}
    for part, layout in ARRAYS.items():
        for name, (dtype, axes) in layout.items():
            array = arrays[part][name]
            fits = array.dtype == dtype and array.ndim == len(axes)
            fits = fits and all(
                lengths.setdefault(axis, length) == length
                for axis, length in zip(axes, array.shape, strict=True)
            )
            require(fits, f"{part}/{name} has the wrong type or shape")


def check_group(fitted: Fitted, estimator: Any, learner: Any, n_labels: int) -> None:
    ensembles, schema = fitted
    rules = _RULES.get(type(estimator).__name__, ("label", "score"))
    require(ensembles.rule in rules, "its rule does not suit its estimator")
    require(
        learner is None
        if is_built_in(estimator)
        else is_built_in(learner) and is_classifier(learner) == is_classifier(estimator),
        "its learner does not suit its estimator",
    )
    n_features = _check_schema(schema)
    _check_models(ensembles, n_labels)
    _check_rounds(ensembles, n_features)
    assert isinstance(ensembles.learners, Forest)
    _check_trees(ensembles.learners, n_features)
    _check_leaves(ensembles, ensembles.learners)
    shape = learner or estimator
    require(
        not hasattr(shape, "n_directions")
        or hasattr(shape, "max_depth")
        or ensembles.learners.is_oblique,
        "its stumps are not oblique",
    )


def _within(x: NDArray[Any], least: Any, most: Any) -> bool:
    return bool(((least <= x) & (x <= most)).all())


def _texts(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)


def _check_schema(schema: Schema) -> int:
    """Returns the number of features."""
    n_columns, names, kinds = schema.n_columns, schema.names, schema.kinds
    require(type(n_columns) is int and 0 < n_columns < 2**31, "its number of columns is not one")
    require(
        names is None or (_texts(names) and len(names) == n_columns),
        "its column names do not match",
    )
    known = kinds is None or (
        isinstance(kinds, list)
        and len(kinds) == n_columns
        and set(kinds) <= {None, *get_args(Kind)}
    )
    require(known, "its column kinds do not match")
    categorical = {column for column, kind in enumerate(kinds or []) if kind == "category"}
    require(set(schema.categories) == categorical, "its categories do not match its columns")
    for categories in schema.categories.values():
        levels, means = categories.levels, categories.means
        require(_texts(levels) and levels == sorted(set(levels)), "its levels are not in order")
        if means is None:
            require(len(levels) <= MOST_INDICATORS, "a column has too many indicators")
        else:
            require(
                means.dtype == np.float64
                and means.ndim == 2
                and len(means) == len(levels)
                and means.size,
                "its means do not match its levels",
            )
    return n_columns + sum(categories.width - 1 for categories in schema.categories.values())


def _check_models(ensembles: Ensembles, n_labels: int) -> None:
    models, rule = ensembles.models, ensembles.rule
    least = 0 if rule in ("discrete", "real", "gentle") else 1
    most = 1 if rule in ("label", "score", "value") else MOST_ESTIMATORS
    require(
        len(ensembles) and _within(models.n_rounds, least, most),
        "a model's number of rounds is out of range",
    )
    n_rounds = int(models.n_rounds.sum())
    counted = (
        len(ensembles.rounds.vote) == n_rounds
        and len(ensembles.learners) == n_rounds * ensembles.n_lanes
    )
    require(counted, "its rounds do not match its models")
    rising = (np.diff(models.classes, axis=1) > 0).all() and _within(
        models.classes, 0, n_labels - 1
    )
    require(
        rising and bool(ensembles.n_classes) == bool(n_labels),
        "its classes do not match its labels",
    )
    require(_within(models.stop, 0, len(STOP_REASONS) - 1), "a reason to stop is unknown")
    require(
        np.isfinite(models.centre).all() and (models.half_spread > 0).all(),
        "its scales are out of range",
    )
    counts = (
        _within(models.n_rows, 1, 2**31)
        and _within(models.bag_size, 0, 2**32)
        and _within(models.held_out, 0, 1)
    )
    require(
        counts and (models.seed >= 0).all(), "its description of the training rows is out of range"
    )
    for rows in (models.bag_weights, models.oob):
        require(
            rows.size == 0 or (models.n_rows <= rows.shape[1]).all(), "it lacks some training rows"
        )
    require(
        np.isfinite(models.bag_weights).all() and (models.bag_weights >= 0).all(),
        "its weights are out of range",
    )


def _check_rounds(ensembles: Ensembles, n_features: int) -> None:
    rounds, rule, lanes = ensembles.rounds, ensembles.rule, ensembles.n_lanes
    widths = {
        "real": (lanes, lanes),
        "gentle": (lanes, lanes),
        "discrete": (1, 0),
        "median": (1, 0),
    }.get(rule, (0, 0))
    require(
        (rounds.error.shape[1], rounds.shrinkage.shape[1]) == widths,
        "its errors do not suit its rule",
    )
    require(
        _within(rounds.error, 0, 1) and _within(rounds.shrinkage, 0, np.inf),
        "its errors are out of range",
    )
    require(
        _within(rounds.rate, *RATE_RANGE) and _within(rounds.features, 0, n_features - 1),
        "its rounds are out of range",
    )
    most = {"discrete": 2.0**62, "median": 2.0**62, "real": 2.0**40, "gentle": 2.0**40}.get(rule)
    if most is None:
        require((rounds.vote == 1).all(), "its bags have unequal votes")
    else:
        require(
            _within(rounds.vote, 0, most * point_values(ensembles)[ensembles.model_of_round]),
            "its votes are out of range",
        )


def _check_trees(forest: Forest, n_features: int) -> None:
    n_nodes = len(forest.left)
    require(
        _within(forest.size, 1, n_nodes) and forest.size.sum() == n_nodes,
        "its trees do not match its nodes",
    )
    place, splits = places_within(forest.size), forest.left != -1
    size = forest.size[forest.tree]
    require(
        _within(forest.left[splits], place[splits] + 1, size[splits] - 2),
        "a child is outside its tree or before its parent",
    )
    left = (forest.root[forest.tree] + forest.left)[splits]
    require(
        np.array_equal(np.sort(np.r_[left, left + 1]), np.flatnonzero(place)),
        "a node does not have one parent",
    )
    require(
        np.array_equal(np.isnan(forest.threshold), ~splits)
        and not forest.missing_right[~splits].any(),
        "a leaf splits",
    )
    has_feature = splits & (not forest.is_oblique)
    require(
        _within(
            forest.feature, np.where(has_feature, 0, -1), np.where(has_feature, n_features - 1, -1)
        ),
        "a feature is out of range",
    )
    if forest.is_oblique:
        sound = (
            forest.direction.shape[1] == n_features and forest.direction[splits].any(axis=1).all()
        )
        require(
            sound and _within(forest.direction, -DIRECTION_SCALE, DIRECTION_SCALE),
            "a direction is out of range",
        )


def _check_leaves(ensembles: Ensembles, forest: Forest) -> None:
    n_classes, output = (
        ensembles.n_classes,
        "real" if ensembles.rule == "score" else leaf_output(ensembles.rule),
    )
    width = 1 if output == "mean" else 2 if output != "label" else max(n_classes, 2)
    require(
        forest.value.shape[1] == width
        and np.isfinite(forest.value).all()
        and np.isfinite(forest.output).all(),
        "its leaves do not suit its rule",
    )
    least = np.finfo(np.float64).tiny
    require(
        _within(forest.weight, least, 1) and _within(forest.share, least, 1),
        "a node's weight is out of range",
    )
    if output == "label":
        require(
            np.isin(forest.output, np.arange(n_classes)).all(), "a leaf's label is out of range"
        )
    if output != "mean":
        require(
            _within(forest.value, 0, 1)
            and (output == "label" or _within(forest.output, -_LARGEST_SCORE, _LARGEST_SCORE)),
            "a leaf's score is out of range",
        )
    require(ensembles.rule != "score" or n_classes <= 2, "its scores do not suit its classes")
