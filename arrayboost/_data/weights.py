"""Weighing each model's classes, and holding some of its rows out."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.random_bits import LARGEST_KEY, Stream, derive
from .._types import Bools, Floats, Ints
from .._warnings import warn
from .model_names import Names, whose
from .numbering import numbered
from .parameters import UnsuitableError
from .rows import Rows


class Strata(NamedTuple):
    """Each model's rows, parted by label. A stratum is one label of one model.

    The strata go by model and then by label. Some may be empty, but where the models have labels of
    their own, none is kept for the others' labels.
    """

    of_row: Ints  # in the shape that the rows' targets and weights broadcast to
    owner: Ints  # [stratum]
    label: Ints  # [stratum]

    @classmethod
    def of(cls, rows: Rows, n_labels: int) -> "Strata":
        """The strata of rows whose targets are under `n_labels`. With 0, a model is one stratum."""
        shape = np.broadcast_shapes(rows.target.shape, rows.weights.shape)
        keys = rows.owner * n_labels + rows.target if n_labels else rows.owner
        keys, bound = np.broadcast_to(keys, shape), rows.n_owners * max(n_labels, 1)
        distinct, of_row = (np.arange(bound), keys) if bound <= keys.size else numbered(keys, bound)
        return cls(of_row, *np.divmod(distinct, max(n_labels, 1)))

    def sum(self, amounts: NDArray[Any]) -> Floats:
        """Add up the rows' amounts by stratum."""
        amounts = np.broadcast_to(amounts, self.of_row.shape)
        sums = np.bincount(self.of_row.ravel(), amounts.ravel(), len(self.owner))
        return sums.astype(np.float64)


def check_class_names(class_weight: dict[Any, float], classes: NDArray[Any] | None) -> None:
    labels = [] if classes is None else classes.tolist()
    known = set(labels)
    unknown = [label for label in class_weight if label not in known]
    if unknown and not all(label in class_weight for label in labels):
        # A fold may lack a class, but no fold changes its labels' type.
        fault = f"class_weight names {unknown[0]!r}, which is not a label in y"
        if isinstance(unknown[0], str) != isinstance(labels[0], str):
            raise UnsuitableError(f"{fault}: those are such as {labels[0]!r}.")
        warn(f"{fault}, so that weight is not used.")


def times_class_weight(
    weights: Floats, target: NDArray[Any], labels: NDArray[Any], class_weight: dict[Any, float]
) -> Floats:
    """The weights, times those of their rows' classes. target: places in `labels`."""
    factors = np.array([class_weight.get(label, 1.0) for label in labels.tolist()], np.float64)
    with np.errstate(over="ignore"):
        weighed: Floats = weights * factors[target]
    if not np.isfinite(weighed).all():
        raise UnsuitableError("class_weight times sample_weight overflows. Scale them down.")
    return weighed


def weigh_classes(rows: Rows, class_weight: dict[Any, float], names: Names | None) -> Floats:
    """The rows' weights under a `class_weight`, which must leave each model some."""
    assert rows.labels is not None
    weights = times_class_weight(rows.weights, rows.target, rows.labels, class_weight)
    if (is_emptied := (rows.count(weights > 0) == 0) & (rows.count(rows.weights > 0) > 0)).any():
        where = whose(names, is_emptied.argmax())
        raise UnsuitableError(f"class_weight is zero for every row{where} that has a weight.")
    return weights


def balance(
    strata: Strata, weights: Floats, all_reduce: Callable[[str, Any], Any] = lambda _, found: found
) -> Floats:
    """The weights under which each of a model's classes that is present weighs the same.

    all_reduce: as `Engine.all_reduce`, if these are only some of the rows.
    """
    stratum = strata.of_row
    weights, heaviest = np.broadcast_to(weights, stratum.shape), np.zeros(len(strata.owner))
    np.maximum.at(heaviest, stratum.ravel(), weights.ravel())
    heaviest, live = all_reduce("max", heaviest), weights > 0
    scaled = np.divide(weights, heaviest[stratum], out=np.zeros(weights.shape), where=live)
    # Whole numbers, so that the totals do not depend on the order of the rows.
    whole = np.ceil(np.ldexp(scaled, 26))
    rest = np.rint(np.ldexp(np.ldexp(scaled, 26) - whole, 26))
    whole, rest, count = all_reduce("sum", np.stack([strata.sum(x) for x in (whole, rest, live)]))
    total = np.ldexp(whole + np.ldexp(rest, -26), -26)
    n_live, n_present = (np.bincount(strata.owner, x) for x in (count, total > 0))
    mean = (n_live / np.maximum(n_present, 1))[strata.owner]  # which keeps the weights near 1
    balanced: Floats = np.divide(
        scaled * mean[stratum], total[stratum], out=np.zeros(weights.shape), where=live
    )
    return np.maximum(balanced, live * np.finfo(np.float64).tiny)  # a live row stays live


def hold_out(rows: Rows, strata: Strata, seed: Ints, share: Floats, keeps_event: bool) -> Bools:
    """A mask of a share of each class's live rows, drawn from each model's seed.

    seed, share: [owner]. keeps_event: whether a row whose target is above 0 must stay, as a row of
    each class does.
    """
    live, owner = np.broadcast_to(rows.weights > 0, strata.of_row.shape), rows.owner
    ordinal = np.cumsum(live, axis=1)  # among its own model's live rows
    if rows.ranges is not None:
        ordinal = ordinal - np.cumsum(np.r_[0, rows.count(live)])[owner]
    key = derive(seed, int(Stream.VALIDATION))[owner]
    ticket = np.where(live, derive(key, ordinal), LARGEST_KEY)
    if keeps_event:  # the one that would be drawn last goes to the very end
        is_event, last = live & (rows.target > 0), np.full(len(strata.owner), -1)
        np.maximum.at(last, strata.of_row[is_event], ticket[is_event])
        ticket = np.where(is_event & (ticket == last[strata.of_row]), LARGEST_KEY - 1, ticket)
    size, n_live = strata.sum(np.ones(1)), strata.sum(live)
    n_held = np.minimum(np.floor(share[strata.owner] * n_live + 0.5), np.maximum(n_live - 1, 0))
    order = np.lexsort((ticket, strata.of_row), axis=1)
    stop = (np.cumsum(size) - size + n_held)[np.take_along_axis(strata.of_row, order, axis=1)]
    held = np.empty(ticket.shape, bool)
    np.put_along_axis(held, order, np.arange(held.size).reshape(held.shape) < stop, axis=1)
    return held
