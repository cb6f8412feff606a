"""Refusing targets that a boosting rule cannot take."""

import numpy as np

from ..._core.rules.poisson import LOG_OF_NOTHING
from ..._data.model_names import Names, whose
from ..._data.parameters import UnsuitableError
from ..._data.rows import Rows
from ..._fitted.models import Models
from ..._types import Floats, Ints
from ..spec import Spec


def check_warm_start(spec: Spec, prior: Models, rows: Rows) -> None:
    """Raise if more rounds on these rows would teach a booster that something never happens."""
    if (rule := spec.method.rule) is None:
        return
    live = rows.target[rows.weights > 0]
    if rule.learns_from_events and prior.origin is not None:
        had_events = prior.origin.base[0, 0] > LOG_OF_NOTHING
        if had_events and not live.any():
            raise UnsuitableError(
                "A warm start needs a row whose y is above 0, or its rounds would erase the counts."
            )
    if rows.labels is not None and len(absent := np.delete(rows.labels, live)):
        raise UnsuitableError(
            f"A warm start needs rows of every class, or its rounds would erase the others. These "
            f"have none of {absent.tolist()[:20]} with a positive weight."
        )


def check_live_targets(
    spec: Spec,
    target: Floats,
    weights: Floats,
    names: Names | None,
    name: str = "y",
    owner: Ints | None = None,
) -> None:
    """Raise if the rule cannot take some model's live targets.

    The arrays are [1 or model, row], unless `owner` gives each cell's model.
    """
    target, live = np.broadcast_arrays(target, weights > 0)
    if live.any() and _fault(spec, target[live].min(), target[live].max(), name):
        owner = np.broadcast_to(
            np.arange(len(target))[:, None] if owner is None else owner, live.shape
        )
        for model in np.unique(owner[live]):
            own = target[live & (owner == model)]
            check_targets(spec, own.min(), own.max(), name, whose(names, model))


def check_targets(
    spec: Spec, lowest: float, highest: float, name: str = "y", owner: str = ""
) -> None:
    """Raise if the rule cannot take targets from `lowest` to `highest`.

    name: "y" for training targets, or else what the message calls them.
    owner: the words that name the model in the message, if it is in a batch.
    """
    if fault := _fault(spec, lowest, highest, name):
        raise UnsuitableError(
            f"algorithm={spec.name!r} {fault}, "
            f"and {name}{owner} runs from {lowest:g} to {highest:g}."
        )


def _fault(spec: Spec, lowest: float, highest: float, name: str) -> str | None:
    rule = spec.method.rule
    return None if rule is None else rule.target_fault(lowest, highest, trains=name == "y")
