"""`groups=`: parting a table's rows by their labels, for a model of each."""

from collections.abc import Callable, Iterator
from itertools import chain, zip_longest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.encoding import Table, read_table
from .._data.frames import Frame
from .._data.targets import (
    as_array,
    check_length,
    distinct_labels,
    label_numbers,
    one_target,
    one_weights,
    read_target,
)
from .._explain.contributions import Contributions
from .._runtime.backends import backend_of, to_host
from .._types import Floats, Ints
from .scoring import rows_at


class Bucket(NamedTuple):
    """Some models whose numbers of rows are alike, so that padding their tables costs little."""

    models: Ints  # rising
    rows: list[Ints]  # of each

    def tables(self, X: Any) -> list[Any]:
        return [rows_at(X, own) for own in self.rows]

    def values(self, by_row: NDArray[Any]) -> list[NDArray[Any]]:
        return [by_row[own] for own in self.rows]


class ByGroup(NamedTuple):
    """A batch's methods, where each row is for the model of its own group."""

    labels: NDArray[Any]  # [model] its group
    classifies: bool
    batch_of: Callable[[Ints], Any]  # some of the models, with all the batch's classes

    def answer(self, method: str, X: Any, groups: Any) -> Any:
        X, buckets = self._buckets(X, groups)
        return _in_order(
            buckets, [getattr(self.batch_of(x.models), method)(x.tables(X)) for x in buckets]
        )

    def contributions(self, X: Any, groups: Any) -> Contributions:
        X, buckets = self._buckets(X, groups)
        found = [self.batch_of(x.models).contributions(x.tables(X)) for x in buckets]
        bases = [
            [rows_at(parts.base, np.repeat(np.arange(len(x.rows)), list(map(len, x.rows))))]
            for x, parts in zip(buckets, found, strict=True)
        ]
        values = _in_order(buckets, [parts.values for parts in found])
        return Contributions(values, _in_order(buckets, bases), found[0].feature_names)

    def score(self, X: Any, y: Any, sample_weight: Any, groups: Any, scoring: Any) -> Any:
        scores = np.full(len(self.labels), np.nan)
        for models, arguments in self._scored(X, y, sample_weight, groups):
            scores[models] = to_host(self.batch_of(models).score(*arguments, scoring=scoring))
        return backend_of(X).send(scores)

    def staged_score(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Iterator[Any]:
        buckets = self._scored(X, y, sample_weight, groups)
        stages = [(x, self.batch_of(x).staged_score(*arguments)) for x, arguments in buckets]
        return map(backend_of(X).send, _side_by_side(stages, len(self.labels)))

    def _buckets(self, X: Any, groups: Any) -> tuple[Any, list[Bucket]]:
        _, X, labels = read_grouped(X, groups, may_be_empty=True)
        rows = np.arange(len(labels))
        if len(rows) == 0:  # any model will do
            return X, [Bucket(np.arange(1), [rows])]
        return X, list(buckets_of(models_of(self.labels, labels), rows))

    def _scored(
        self, X: Any, y: Any, sample_weight: Any, groups: Any
    ) -> Iterator[tuple[Ints, tuple[list[Any], ...]]]:
        """Some of the models at a time, with lists of their X, y and weights."""
        _, X, labels = read_grouped(X, groups)
        weights = one_weights(sample_weight, len(labels))
        y = one_target(y, len(labels), self.classifies, weights=weights)
        for x in buckets_of(models_of(self.labels, labels), np.flatnonzero(weights)):
            yield x.models, (x.tables(X), x.values(y), x.values(weights))


class Grouped(NamedTuple):
    """An X that has been read, with each row's group."""

    table: Table
    rows: Any  # X, in a form whose rows can be picked out
    labels: NDArray[Any]  # [row]


def read_grouped(X: Any, groups: Any, may_be_empty: bool = False) -> Grouped:
    if len(getattr(X, "shape", ())) == 3 or (
        isinstance(X, list | tuple) and X and np.ndim(X[0]) == 2
    ):
        raise ValueError("With groups, X must be one table: the groups are the model axis.")
    table = read_table(X, may_be_empty=may_be_empty)
    is_float = as_array(groups, "groups").dtype.kind == "f"
    labels = read_target(groups, not is_float, "groups")
    if labels.ndim != 1:
        raise ValueError(f"groups must have one label a row, but its shape is {labels.shape}.")
    check_length(labels, table.shape[0], "groups")
    return Grouped(table, X if isinstance(table, Frame) else table, labels)


def models_of(known: NDArray[Any], labels: NDArray[Any]) -> Ints:
    """Each row's model: the first place of its label among the `known` ones, in any order."""
    distinct = distinct_labels(known)
    first = np.unique(label_numbers(distinct, known), return_index=True)[1]
    is_alike = (distinct.dtype.kind in "OUS") == (labels.dtype.kind in "OUS")
    number = label_numbers(distinct, labels) if is_alike else np.full(len(labels), -1)
    if (number < 0).any():
        unknown = labels[number < 0][:1].tolist()[0]
        raise ValueError(f"groups has the label {unknown!r}, which has no model.")
    models: Ints = first[number]
    return models


def buckets_of(model: Ints, rows: Ints) -> Iterator[Bucket]:
    """The models that have any of these rows, in buckets of like size.

    model: [row] whose each is.
    """
    present, size = np.unique(model[rows], return_counts=True)
    by_model = np.split(rows[np.argsort(model[rows], kind="stable")], np.cumsum(size)[:-1])
    scale = np.frexp(size.max() / size)[1]  # so that none is padded to twice its length
    for chosen in (np.flatnonzero(scale == x) for x in np.unique(scale)):
        yield Bucket(present[chosen], [by_model[index] for index in chosen])


def _in_order(buckets: list[Bucket], by_bucket: list[list[Any]]) -> Any:
    """One array in the order of X's rows, from each bucket's list of results."""
    results, rows = list(chain(*by_bucket)), np.concatenate([x for b in buckets for x in b.rows])
    return rows_at(backend_of(results[0]).xp.concat(results), np.argsort(rows))


def _side_by_side(stages: list[tuple[Ints, Iterator[Any]]], n_models: int) -> Iterator[Floats]:
    """Every model's score at each stage, from the stages of several buckets. The others are NaN."""
    scores = np.full(n_models, np.nan)
    for found in zip_longest(*(own for _, own in stages)):
        for (models, _), own in zip(stages, found, strict=True):
            if own is not None:
                scores[models] = to_host(own)
        yield scores.copy()
