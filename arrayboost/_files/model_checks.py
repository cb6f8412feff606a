"""Checks that a loaded model is one that training could have made.

The checksum catches accidents. These catch a file whose checksum was made to match, so that no
walk down a tree can loop or leave its arrays.
"""

from collections.abc import Container
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from .._core.projections import DIRECTION_SCALE
from .._core.rules.rule import STOP_REASONS
from .._data.encoding import Schema
from .._data.frames.columns import Kind
from .._data.level_matching import TYPE_NAMES
from .._data.levels import MOST_INDICATORS
from .._data.numbering import places_within
from .._data.parameters import MOST_ESTIMATORS, RATE_RANGE
from .._fitted.fixed_point import point_values
from .._fitted.models import Bags, Fitted, Models, Rounds, Stops
from .._fitted.trees import Forest
from .file_format import ARRAYS


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def check_arrays(tensors: dict[str, NDArray[Any]]) -> None:
    lengths: dict[str, int] = {}
    for name, (dtype, axes) in ARRAYS.items():
        array = tensors[name]
        fits = array.dtype == dtype and array.ndim == len(axes)
        fits = fits and all(
            lengths.setdefault(axis, length) == length
            for axis, length in zip(axes, array.shape, strict=True)
        )
        require(fits, f"{name} has the wrong type or shape")


def check_group(fitted: Fitted, n_labels: int) -> None:
    models, schema = fitted
    assert isinstance(models.learners, Forest)
    n_features = _check_schema(schema)
    _check_models(models, n_labels)
    _check_origin(models)
    shares, places = models.level_shares, models.shared_levels
    is_whole = shares is None or shares.shape[1] == schema.n_levels
    fits = is_whole if places is None else shares is not None and shares.shape == places.shape
    require(
        fits and _within(shares, 0, 1) and _within(places, 0, schema.n_levels - 1),
        "its levels' shares are out of range",
    )
    if models.rounds and models.stops:
        _check_boosting(models, models.rounds, models.stops)
    if models.bags:
        _check_bags(models, models.bags, n_features)
    _check_trees(models.learners, n_features)
    _check_leaves(models, models.learners)


def _within(x: NDArray[Any] | None, least: Any, most: Any) -> bool:
    return x is None or bool(((least <= x) & (x <= most)).all())


def _texts(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)


def _are_among(columns: tuple[Any, ...], allowed: Container[int]) -> bool:
    return all(type(column) is int and column in allowed for column in columns)


def _check_schema(schema: Schema) -> int:
    """Check the columns and their levels, and return the number of features."""
    n_columns, names, kinds = schema.n_columns, schema.names, schema.kinds
    require(type(n_columns) is int and 0 < n_columns < 2**31, "its number of columns is not one")
    for texts in names, schema.labels:
        fits = texts is None or (_texts(texts) and len(texts) == n_columns)
        require(fits, "its column names do not match")
    known = kinds is None or (
        isinstance(kinds, list)
        and len(kinds) == n_columns
        and set(kinds) <= {None, *get_args(Kind)}
    )
    require(known, "its column kinds do not match")
    categorical = {column for column, kind in enumerate(kinds or []) if kind == "category"}
    require(set(schema.categories) == categorical, "its categories do not match its columns")
    numeric = {column for column, kind in enumerate(kinds or []) if kind == "number"}
    require(set(schema.booleans) <= numeric, "its booleans do not match its columns")
    timed = {column for column, kind in enumerate(kinds or []) if kind not in (None, "number")}
    zones = schema.zoned + schema.unzoned
    require(
        _are_among(zones, timed) and len(set(zones)) == len(zones),
        "its time zones do not match its columns",
    )
    require(
        _are_among(schema.decimals, range(n_columns) if kinds is None else numeric),
        "its decimals do not match its columns",
    )
    for categories in schema.categories.values():
        levels, means = categories.levels, categories.means
        require(_texts(levels) and levels == sorted(set(levels)), "its levels are not in order")
        is_typed = _texts(categories.types) and set(categories.types) <= set(TYPE_NAMES)
        require(is_typed, "its levels have an unknown type")
        require(0 <= categories.rare_share <= 1, "a share of rare levels is out of range")
        is_ranked = means is not None and categories.width == 1
        require(is_ranked or not categories.is_ordered, "an ordered column has no ranks")
        if means is None:
            require(len(levels) <= MOST_INDICATORS, "a column has too many indicators")
        else:
            require(
                means.dtype == np.float64
                and means.ndim == 2
                and len(means) - len(levels) in ((0,) if categories.is_ordered else (0, 1))
                and means.size,
                "its means do not match its levels",
            )
    return schema.n_features


def _check_models(models: Models, n_labels: int) -> None:
    rule, classes = models.method.rule, models.classes
    least, most = rule.least_rounds if rule else 1, MOST_ESTIMATORS if rule or models.bags else 1
    require(len(models) and _within(models.n_rounds, least, most), "it has too few or many rounds")
    counted = len(models.learners) == models.n_rounds.sum() * models.n_members
    require(counted and len(models.votes) == models.n_rounds.sum(), "its rounds are miscounted")
    rising = (np.diff(classes, axis=1) > 0).all() and _within(classes, 0, n_labels - 1)
    require(rising and bool(classes.size) == bool(n_labels), "its classes do not match its labels")
    if scales := models.scales:
        sound = np.isfinite(scales.centre).all() and (scales.half_spread > 0).all()
        require(sound, "its scales are out of range")
    require(
        _within(models.n_rows, 1, 2**31) and (models.seed >= 0).all(), "a count is out of range"
    )


def _check_origin(models: Models) -> None:
    origin, largest = models.origin, models.combiner.largest_base
    require((origin is None) == (largest is None), "its base does not suit its rule")
    if origin is not None and largest is not None:
        fits = origin.base.shape[1] == models.n_members and _within(origin.base, -largest, largest)
        require(fits and _within(origin.unit, 2.0**-1022, largest), "its base is out of range")


def _check_boosting(models: Models, rounds: Rounds, stops: Stops) -> None:
    require(_within(stops.stop, 0, len(STOP_REASONS) - 1), "a reason to stop is unknown")
    require(_within(stops.held_out, 0, 1), "its share of validation rows is out of range")
    for by_member, most in (rounds.error, 1), (rounds.shrinkage, np.inf):
        if by_member is not None or most == 1:
            fits = by_member is not None and by_member.shape[1] == models.n_members
            require(fits and _within(by_member, 0, most), "its errors are out of range")
    require(_within(rounds.rate, *RATE_RANGE), "its rates are out of range")
    largest = point_values(models)[models.model_of_round] * 2.0 ** (
        40 if models.combiner.holds_scores else 62
    )
    is_rate = models.origin is not None
    sound = (rounds.vote == rounds.rate).all() if is_rate else _within(rounds.vote, 0, largest)
    require(sound, "its votes are out of range")


def _check_bags(models: Models, bags: Bags, n_features: int) -> None:
    require(_within(bags.bag_size, 0, 2**32), "a bag's size is out of range")
    for rows in bags.bag_weights, bags.oob:
        require(
            rows is None or (models.n_rows <= rows.shape[1]).all(), "it lacks some training rows"
        )
    require(_within(bags.bag_weights, 0, np.finfo(np.float64).max), "its weights are out of range")
    drawn = models.bag_features
    counted = drawn is None or len(drawn) == len(models.votes)
    require(counted and _within(drawn, 0, n_features - 1), "a bag's features are out of range")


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


def _check_leaves(models: Models, forest: Forest) -> None:
    n_classes, has_scores = models.n_classes, models.combiner.holds_scores
    width = 1 if n_classes == 0 else 2 if has_scores else max(n_classes, 2)
    require(
        forest.value.shape[1] == width
        and np.isfinite(forest.value).all()
        and np.isfinite(forest.output).all(),
        "its leaves do not suit its rule",
    )
    largest = np.full(len(forest.output), models.combiner.largest_leaf)
    if models.origin is not None:
        largest *= models.origin.unit[models.model_of_node, 0]
    require(_within(forest.output, -largest, largest), "a leaf's value is out of range")
    require(_within(forest.missing, 0, 1), "a share of missing values is out of range")
    counted = _within(forest.n_samples, 0, 2**31) and _within(forest.impurity, 0, np.inf)
    require(counted, "a node's count or impurity is out of range")
    least = np.finfo(np.float64).tiny
    require(
        _within(forest.weight, least, 1) and _within(forest.share, least, 1),
        "a node's weight is out of range",
    )
    if n_classes and not has_scores:
        require(
            np.isin(forest.output, np.arange(n_classes)).all(), "a leaf's label is out of range"
        )
    if n_classes:
        require(_within(forest.value, 0, 1), "a leaf's shares are out of range")
    require(
        not has_scores or n_classes <= 2 or models.n_members == n_classes,
        "its scores do not suit its classes",
    )
