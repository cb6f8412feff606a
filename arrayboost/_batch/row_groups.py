"""`groups=`: parting a table's rows by their labels, for a model of each."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.encoding import Table, read_table
from .._data.frames.frame import Frame
from .._data.group_labels import Groups, models_of, read_groups
from .._data.indexes import warn_of_other_order
from .._data.tables.table_lists import Tables
from .._data.targets import check_length, one_target, one_weights
from .._explain.contributions import Contributions
from .._runtime.backends import backend_of, to_host
from .._types import Ints
from .batch_scoring import rows_at
from .batch_targets import Targets


class Grouped(NamedTuple):
    """An X that has been read, with each row's group."""

    table: Table
    X: Any  # in a form whose rows can be picked out
    groups: Groups

    def tables(self, rows: list[Ints]) -> Tables:
        """A table for each of some sets of rows."""
        return Tables([read_table(rows_at(self.X, own), may_be_empty=True) for own in rows])


def read_grouped(X: Any, groups: Any, suffix: str = "", may_be_empty: bool = False) -> Grouped:
    is_list = isinstance(X, list | tuple) and X and np.ndim(X[0]) == 2
    if is_list or len(getattr(X, "shape", ())) == 3:
        raise ValueError(
            f"With groups, X{suffix} must be one table: the groups are the model axis."
        )
    table, read = read_table(X, "X" + suffix, may_be_empty), read_groups(groups, "groups" + suffix)
    check_length(read.of_row, table.shape[0], "groups" + suffix)
    return Grouped(table, X if isinstance(table, Frame) else table, read)


def rows_of_each(model_of_row: Ints, n_models: int) -> list[Ints]:
    """Each model's rows, rising. A row whose model is -1 is left out."""
    stops = np.cumsum(np.bincount(model_of_row + 1, minlength=n_models + 1))
    return np.split(np.argsort(model_of_row, kind="stable"), stops[:-1])[1:]


def targets_by_group(
    rows: list[Ints], n_rows: int, y: Any, sample_weight: Any, classifies: bool, suffix: str = ""
) -> Targets:
    """Read one table's y and weights, and put them in the order of its groups' rows."""
    order = np.concatenate(rows)
    weights = one_weights(sample_weight, n_rows, "sample_weight" + suffix)
    target = one_target(y, n_rows, classifies, "y" + suffix, weights)
    return Targets(target[order], weights[order], np.array(list(map(len, rows))))


class ByGroup(NamedTuple):
    """A batch's methods, where each row is for the model of its own group."""

    labels: NDArray[Any]  # [model] its group
    classifies: bool
    batch_of: Callable[[Ints], Any]  # some of the models, with all the batch's classes

    def answer(self, method: str, X: Any, groups: Any) -> Any:
        batch, tables, rows = self._asked(X, groups)
        return _in_order(rows, getattr(batch, method)(tables))

    def contributions(self, X: Any, groups: Any) -> Contributions:
        batch, tables, rows = self._asked(X, groups)
        parts = batch.contributions(tables)
        bases = rows_at(parts.base, np.repeat(np.arange(len(rows)), list(map(len, rows))))
        values, base = _in_order(rows, parts.values), _in_order(rows, [bases])
        return Contributions(values, base, parts.feature_names)

    def score(self, X: Any, y: Any, sample_weight: Any, groups: Any, scoring: Any) -> Any:
        models, arguments = self._scored(X, y, sample_weight, groups)
        return self._among_all(models, self.batch_of(models).score(*arguments, scoring=scoring))

    def staged_score(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Iterator[Any]:
        models, arguments = self._scored(X, y, sample_weight, groups)
        stages = self.batch_of(models).staged_score(*arguments)
        return (self._among_all(models, scores) for scores in stages)

    def _asked(self, X: Any, groups: Any) -> tuple[Any, list[Any], list[Ints]]:
        """The batch of the models that have rows, with a table for each, and its rows of X."""
        warn_of_other_order(X, groups=groups)
        _, X, read = read_grouped(X, groups, may_be_empty=True)
        model = models_of(self.labels, read)
        models = np.unique(model) if len(model) else np.arange(1)  # for no rows, any will do
        rows = rows_of_each(np.searchsorted(models, model), len(models))
        return self.batch_of(models), [rows_at(X, own) for own in rows], rows

    def _scored(
        self, X: Any, y: Any, sample_weight: Any, groups: Any
    ) -> tuple[Ints, tuple[list[Any], ...]]:
        """The models that have rows of positive weight, with lists of their X, y and weights."""
        warn_of_other_order(X, y=y, sample_weight=sample_weight, groups=groups)
        _, X, read = read_grouped(X, groups)
        model = models_of(self.labels, read)
        weights = one_weights(sample_weight, len(model))
        y = one_target(y, len(model), self.classifies, weights=weights)
        live = np.flatnonzero(weights)
        models, place = np.unique(model[live], return_inverse=True)
        rows = [live[own] for own in rows_of_each(place, len(models))]
        return models, tuple([rows_at(x, own) for own in rows] for x in (X, y, weights))

    def _among_all(self, models: Ints, scores: Any) -> Any:
        """Some models' scores, with NaN for the others."""
        every = np.full(len(self.labels), np.nan)
        every[models] = to_host(scores)
        return backend_of(scores).send(every)


def _in_order(rows: list[Ints], results: list[Any]) -> Any:
    """One array in the order of X's rows, from the results for each set of them."""
    return rows_at(backend_of(results[0]).xp.concat(results), np.argsort(np.concatenate(rows)))
