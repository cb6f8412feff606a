"""The training data of some models, and each model's own classes and weights."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.random_bits import LARGEST_KEY, Stream, derive
from .._types import Bools, Floats, Ints
from .._warnings import warn
from .data_warnings import warn_of_misread_text, warn_of_training_labels
from .encoding import Table
from .model_names import Names, whose
from .parameters import UnsuitableError
from .tables.table_lists import Tables
from .targets import distinct_labels, label_numbers


@dataclass(frozen=True)
class Inputs:
    """The training data of some models. A leading axis of 1 means that they share the array."""

    table: Table  # a frame, [row, feature], [model, row, feature] or `Tables`
    target: NDArray[Any]  # [1 or model, row] places in `labels`, or float64 values
    labels: NDArray[Any] | None  # sorted, and from dead rows too; None for regression
    weights: Floats  # [1 or model, row]
    n_rows: Ints  # [1 or model] without any padding
    names: Names | None = None  # if they are in a batch
    columns: Bools | None = None  # [model, column] those that each may use, unless all

    @classmethod
    def of(
        cls,
        table: Table,
        y: NDArray[Any],
        weights: Floats,
        classifies: bool,
        n_rows: Ints | None = None,
    ) -> "Inputs":
        n_rows = np.array([y.shape[1]]) if n_rows is None else n_rows
        if not classifies:
            return cls(table, y, None, weights, n_rows)
        labels = distinct_labels(y)
        return cls(table, label_numbers(labels, y), labels, weights, n_rows)

    def among_classes(self, classes: NDArray[Any]) -> "Inputs":
        """A single model's inputs, with their labels numbered by a fitted model's classes."""
        assert self.labels is not None
        target = label_numbers(classes, self.labels)[self.target]
        if (is_new := (target < 0) & (self.weights > 0)).any():
            label = self.labels.tolist()[self.target[is_new][0]]
            raise ValueError(
                f"y has the label {label!r}, but the model was fitted on {classes.tolist()[:20]}."
            )
        return replace(self, target=np.maximum(target, 0), labels=classes)

    def warn_of_suspects(self) -> None:
        """Warn of columns and labels that look misread, before training."""
        table = self.table
        warn_of_misread_text(
            table.tables[self.n_rows.argmax()] if isinstance(table, Tables) else table
        )
        if self.labels is not None:
            live = self.weights[0] > 0
            n_classes = np.count_nonzero(np.bincount(self.target[0, live]))
            warn_of_training_labels(self.labels, int(n_classes), int(live.sum()))


def by_class(target: NDArray[Any], amounts: NDArray[Any], n_labels: int) -> Floats:
    """The [1 or model, label] sums of `amounts` over each label's rows."""
    target, amounts = np.broadcast_arrays(target, amounts)
    cells = target + n_labels * np.arange(len(target))[:, None]
    sums = np.bincount(cells.ravel(), amounts.ravel(), n_labels * len(target))
    return sums.astype(np.float64).reshape(-1, n_labels)


def check_class_names(class_weight: dict[Any, float], classes: NDArray[Any] | None) -> None:
    labels = [] if classes is None else classes.tolist()
    unknown = [label for label in class_weight if label not in labels]
    if unknown and not all(label in class_weight for label in labels):
        # A fold may lack a class, but no fold changes its labels' type.
        fault = f"class_weight names {unknown[0]!r}, which is not a label in y"
        if isinstance(unknown[0], str) != isinstance(labels[0], str):
            raise UnsuitableError(f"{fault}: those are such as {labels[0]!r}.")
        warn(f"{fault}, so that weight is not used.")


def weigh_classes(inputs: Inputs, class_weight: dict[Any, float]) -> Floats:
    """The [1 or model, row] weights, times those of their classes."""
    assert inputs.labels is not None
    labels = inputs.labels.tolist()
    factors = np.array([class_weight.get(label, 1.0) for label in labels], dtype=np.float64)
    with np.errstate(over="ignore"):
        weights: Floats = inputs.weights * factors[inputs.target]
    if not np.isfinite(weights).all():
        raise UnsuitableError("class_weight times sample_weight overflows. Scale them down.")
    if not (some := weights.any(axis=1) | ~inputs.weights.any(axis=1)).all():
        where = whose(inputs.names, some.argmin())
        raise UnsuitableError(f"class_weight is zero for every row{where} that has a weight.")
    return weights


def balance(
    target: NDArray[Any],
    weights: Floats,
    n_labels: int,
    all_reduce: Callable[[str, Any], Any] = lambda _, found: found,
) -> Floats:
    """The [1 or model, row] weights under which every class that is present weighs the same.

    all_reduce: as `Engine.all_reduce`, if these are only some of the rows.
    """
    target, weights = np.broadcast_arrays(target, weights)
    heaviest = np.zeros((len(target), n_labels))
    model = np.arange(len(target))[:, None]
    np.maximum.at(heaviest, (model, target), weights)
    heaviest, live = all_reduce("max", heaviest), weights > 0
    scaled = np.divide(weights, heaviest[model, target], out=np.zeros(weights.shape), where=live)
    # Whole numbers, so that the totals do not depend on the order of the rows.
    whole = np.ceil(np.ldexp(scaled, 26))
    rest = np.rint(np.ldexp(np.ldexp(scaled, 26) - whole, 26))
    whole, rest, count = all_reduce(
        "sum", np.stack([by_class(target, x, n_labels) for x in (whole, rest, live)])
    )
    total = np.ldexp(whole + np.ldexp(rest, -26), -26)
    mean = count.sum(axis=1) / np.maximum((total > 0).sum(axis=1), 1)  # keeps the weights near 1
    balanced: Floats = np.divide(
        scaled * mean[:, None], total[model, target], out=np.zeros(weights.shape), where=live
    )
    return np.maximum(balanced, live * np.finfo(np.float64).tiny)  # a live row stays live


def hold_out(
    inputs: Inputs,
    live: Bools,
    seed: Ints,
    fraction: float,
    fewest: int | None = None,
    keeps_event: bool = False,
) -> Bools:
    """A [model, row] mask of a share of each class's live rows, drawn from each model's seed.

    fewest: a model that would hold out fewer rows holds out none. If not given, that is an error.
    keeps_event: whether a row whose target is above 0 must stay, as a row of each class does.
    """
    strata = np.zeros((1, 1), np.int64) if inputs.labels is None else inputs.target
    key = derive(seed, int(Stream.VALIDATION))[:, None]
    ticket = np.where(live, derive(key, np.cumsum(live, axis=1)), LARGEST_KEY)
    if keeps_event:  # the one that would be drawn last goes to the very end
        is_event = live & (inputs.target > 0)
        last = np.where(is_event, ticket, -1).max(axis=1, keepdims=True)
        ticket = np.where(is_event & (ticket == last), LARGEST_KEY - 1, ticket)
    strata, live = (np.broadcast_to(x, ticket.shape) for x in (strata, live))
    order = np.lexsort((ticket, strata), axis=1)
    n_strata = int(strata.max()) + 1
    size, n_live = by_class(strata, np.ones(1), n_strata), by_class(strata, live, n_strata)
    n_held = np.minimum(np.floor(fraction * n_live + 0.5), np.maximum(n_live - 1, 0))
    if fewest is not None:
        n_held = n_held * (n_held.sum(axis=1, keepdims=True) >= fewest)
    elif not (some := n_held.any(axis=1)).all():
        where = whose(inputs.names, some.argmin())
        raise UnsuitableError(
            f"validation_fraction={fraction} holds out none of the rows{where}. Raise it, "
            "or pass X_val and y_val."
        )
    stop = np.cumsum(size, axis=1) - size + n_held
    held = np.empty(ticket.shape, bool)
    in_order = np.take_along_axis(strata, order, axis=1)
    np.put_along_axis(
        held, order, np.arange(ticket.shape[1]) < np.take_along_axis(stop, in_order, axis=1), axis=1
    )
    return held
