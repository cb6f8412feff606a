"""Working out what each model trains on: its weights, its classes and its held-out rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._data.model_names import Names, whose
from .._data.numbering import places_within
from .._data.parameters import UnsuitableError
from .._data.rows import Rows, rows_of
from .._data.weights import Strata, balance, check_class_names, hold_out, weigh_classes
from .._types import Bools, Floats, Ints
from .spec import Spec


class OwnClasses(NamedTuple):
    """Each model's classes: the labels of its live rows. The arrays are [1 or model]."""

    n_classes: Ints
    start: Ints  # of its own in `label`
    label: Ints  # all the models' classes end to end, as places among all the labels

    def of(self, models: Ints) -> Ints:
        """The [model, class] classes of some models that have as many."""
        start = np.broadcast_to(rows_of(self.start, models), len(models))
        place: Ints = start[:, None] + np.arange(rows_of(self.n_classes, models)[0])
        return self.label[place]


class Weighed(NamedTuple):
    """Every model's rows, ready to train on."""

    rows: Rows  # under `class_weight`, with 0 where a row is held out. Its classes count from 0
    classes: OwnClasses
    n_telling: Ints  # [1 or model] the live rows outside the largest class, or whose y is not 0
    held: Rows | None  # those that are held out for validation, as they were given
    held_share: Floats  # [model] the share that was asked for, or 0 if that came to no rows


def weigh(
    spec: Spec, given: Rows, seed: Ints, share: Floats, names: Names | None, keeps_classes: bool
) -> Weighed:
    """Apply any `class_weight`, hold rows out, and number each model's classes.

    share: [model] of its live rows, to hold out. keeps_classes: whether a model has even the labels
    that its rows lack, as under a warm start.
    """
    rows, held = given, None
    n_labels = 0 if rows.labels is None else len(rows.labels)
    if isinstance(spec.class_weight, dict):
        check_class_names(spec.class_weight, rows.labels)
        rows = replace(rows, weights=weigh_classes(rows, spec.class_weight, names))
    # Models that share their rows and their seed hold the same ones out.
    if share.any() and rows.ranges is None and np.ptp(seed) > 0:
        rows = replace(
            rows, weights=np.broadcast_to(rows.weights, (len(seed), rows.weights.shape[1]))
        )
    strata = Strata.of(rows, n_labels)
    if share.any():
        is_held = _held_out(spec, rows, strata, seed, share, names)
        share = share * (rows.count(is_held) > 0)
        rows = replace(rows, weights=rows.weights * ~is_held)
        is_shared = rows.ranges is None and len(is_held) == 1 and is_held.any()
        by_model = (
            is_held if rows.ranges else np.broadcast_to(is_held, (len(seed), is_held.shape[1]))
        )
        held = given.take(np.flatnonzero(is_held)) if is_shared else given.where(by_model)
    if not n_labels:
        nothing = np.zeros(1, np.int64)
        n_telling = rows.count((rows.weights > 0) & (rows.target != 0))
        return Weighed(rows, OwnClasses(nothing, nothing, nothing), n_telling, held, share)

    if spec.class_weight == "balanced":
        rows = replace(rows, weights=balance(strata, rows.weights))
    rows = replace(rows, factors=_learners_factors(spec, rows, strata, names))
    n_live, largest = strata.sum(rows.weights > 0), np.zeros(rows.n_owners)
    np.maximum.at(largest, strata.owner, n_live)
    n_telling = (np.bincount(strata.owner, n_live) - largest).astype(np.int64)
    is_class = n_live > 0
    count = np.bincount(strata.owner[is_class])
    classes = OwnClasses(count, np.cumsum(count) - count, strata.label[is_class])
    if keeps_classes:
        classes = OwnClasses(np.array([n_labels]), np.zeros(1, np.int64), np.arange(n_labels))
    narrow = np.int8 if classes.n_classes.max() < 128 else np.int32
    if (classes.n_classes == n_labels).all():
        target = rows.target.astype(narrow)
    else:  # a label that only dead rows have becomes any class
        number = np.zeros(len(is_class), narrow)
        number[is_class] = places_within(count)
        target = number[strata.of_row]
    return Weighed(replace(rows, target=target), classes, n_telling, held, share)


def _held_out(
    spec: Spec, rows: Rows, strata: Strata, seed: Ints, share: Floats, names: Names | None
) -> Bools:
    """Draw the rows to hold out. A model that may do without holds out none, if they are few."""
    keeps_event = spec.method.rule is not None and spec.method.rule.learns_from_events
    is_held = hold_out(rows, strata, seed, share, keeps_event)
    n_held, fewest = rows.count(is_held), spec.fewest_validation_rows
    if fewest is None and not n_held.all():
        raise UnsuitableError(
            f"validation_fraction={share.max()} holds out none of the rows"
            f"{whose(names, n_held.argmin())}. Raise it, or pass X_val and y_val."
        )
    return is_held & (n_held >= (fewest or 0))[rows.owner]


def _learners_factors(spec: Spec, rows: Rows, strata: Strata, names: Names | None) -> Floats | None:
    """Work out what a tree's own `class_weight` multiplies each row's weight by.

    Here "balanced" goes by each class's count of live rows, and not by their weights.
    """
    if (class_weight := getattr(spec.learner, "class_weight", None)) is None:
        return None
    live = (rows.weights > 0).astype(np.float64)
    if isinstance(class_weight, dict):
        check_class_names(class_weight, rows.labels)
        factors = weigh_classes(replace(rows, weights=live), class_weight, names)
    else:
        factors = balance(strata, live)
    if rows.ranges is None:
        return np.asarray(factors / factors.max(axis=1, keepdims=True))
    return np.asarray(factors / np.maximum.reduceat(factors[0], rows.ranges.starts)[rows.owner])
