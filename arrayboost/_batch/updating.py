"""Putting the groups of one batch in with those of another."""

from functools import partial
from typing import Any

import numpy as np

from .._data.group_labels import KnownGroups, joined
from .._data.targets import label_numbers
from .contents import Contents
from .model_sets import ModelSet, places_of, select


def updated(old: Contents, new: Contents) -> Contents:
    """The groups of both, in order. Where each has a model or a fallback, the new one is taken."""
    if old.group_labels is None or new.group_labels is None:
        raise ValueError("updated needs two batches that were fitted with groups.")
    _check_alike(old, new)
    known = KnownGroups(old.group_labels, old.group_columns)
    known.check_columns(new.group_columns, "The other batch")
    known.check_kind(new.group_labels, "The other batch")
    groups, n_new = joined(new.group_labels, old.group_labels), len(new.group_labels)
    old, new = _with_the_same_labels(old, new)
    both = [*new.sets, *(x._replace(indices=x.indices + n_new) for x in old.sets)]
    first_with_each_label = np.unique(groups.of_row, return_index=True)[1]
    sets = select(both, places_of(both)[first_with_each_label])
    columns = old.group_columns or new.group_columns
    return Contents(sets, new.labels, {}, groups.labels, columns, new.fallback or old.fallback)


def _check_alike(old: Contents, new: Contents) -> None:
    one, other = (type(x.sets[0].template) for x in (old, new))
    if one is not other:
        raise ValueError(
            f"The batches must be of one class, not {one.__name__} and {other.__name__}."
        )
    known, given = (x.sets[0].fitted.schema for x in (old, new))
    for what, ours, theirs in (
        ("count of columns", known.n_columns, given.n_columns),
        ("columns", known.names or known.labels, given.names or given.labels),
    ):
        if ours != theirs:
            raise ValueError(f"The batches must have the same {what}, not {ours} and {theirs}.")
    before, after = _kinds(old.every_set), _kinds(new.every_set)
    for column, (held, holds) in enumerate(zip(before, after, strict=False)):
        if held and holds and not held & holds:
            raise ValueError(
                f"Column {known.column_names[column]!r} holds {min(held)} values in one batch, and "
                f"{min(holds)} values in the other."
            )


def _kinds(sets: list[ModelSet]) -> list[set[str]]:
    """What each column of a frame held, for any of the models."""
    schemas = (some.fitted.schema for some in sets)
    distinct = {
        tuple(
            "zoned " + kind if kind and column in x.zoned else kind
            for column, kind in enumerate(x.kinds)
        )
        for x in schemas
        if x.kinds
    }
    return [set(filter(None, kinds)) for kinds in zip(*distinct, strict=True)]


def _with_the_same_labels(old: Contents, new: Contents) -> list[Contents]:
    """Both, with their classes as places among the labels of either."""
    if old.labels is None or new.labels is None:
        return [old, new]
    if (old.labels.dtype.kind in "OUST") != (new.labels.dtype.kind in "OUST"):
        raise ValueError(
            f"The batches must have classes of one kind, not such as {old.labels.tolist()[0]!r} "
            f"and {new.labels.tolist()[0]!r}."
        )
    labels = np.union1d(old.labels, new.labels)

    def renumbered(own: Any, some: ModelSet) -> ModelSet:
        return some.with_classes(label_numbers(labels, own).astype(np.int64).__getitem__)

    return [
        x.with_each_set(partial(renumbered, x.labels))._replace(labels=labels) for x in (old, new)
    ]
