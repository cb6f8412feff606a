"""Fitting pipelines' earlier steps fold by fold, so that their last steps can train as batches."""

import copy
import inspect
import io
import pickle
from collections.abc import Hashable, Iterator
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from .._data.frames.frame import Frame
from .._data.reading import Reading, check_same_columns, read_table
from .._data.rows import Rows
from .._data.tables.table import Table
from .._data.tables.table_lists import TableList
from .._runtime.backends import to_host
from .._scoring.scorers import ANSWERING, rows_at
from .._types import Ints
from .fits import settings_of
from .splits import CandidateError, Trial

_MOST_CELLS = 2**22  # of transformed tables, that wait to be trained on together


class Transformed(NamedTuple):
    """Some folds, after the earlier steps, on which the same last steps are to be tried."""

    last_steps: list[Any]
    rows: Rows  # of the folds' tables, end to end
    trials: list[Trial]  # over those rows
    places: tuple[Ints, Ints]  # [trial, last step] each result's trial and candidate in the study


def reason_in_pipeline(pipeline: Pipeline) -> str | None:
    """Why its steps cannot be run apart, if they cannot."""
    for name in ("fit", "_fit", "_iter", "score", *ANSWERING):
        if inspect.getattr_static(pipeline, name) is not inspect.getattr_static(Pipeline, name):
            return f"{type(pipeline).__name__} changes the {name} of scikit-learn's Pipeline"
    return "its first step takes a kernel" if get_tags(pipeline).input_tags.pairwise else None


def as_taken_by(estimator: Any, X: Any) -> Any:
    """X, on the host if it is for a pipeline's earlier steps."""
    return to_host(X) if isinstance(estimator, Pipeline) else X


def with_last_step(pipeline: Pipeline, model: Any) -> Pipeline:
    whole = copy.copy(pipeline)
    whole.steps = [*pipeline.steps[:-1], (pipeline.steps[-1][0], model)]
    return whole


class _Stage(NamedTuple):
    """A fold's rows after some steps, the last of which has this key."""

    key: Hashable
    step: Any  # fitted
    tables: list[Any]  # that are trained on, and then those that are scored


class _Fold(NamedTuple):
    trial: int
    candidates: list[int]  # that have these earlier steps
    fitted: Pipeline  # but for its last step
    tables: list[Table]  # as in `_Stage`


class EarlierSteps(NamedTuple):
    """Some pipelines, with the data that they are tried on."""

    pipelines: list[Pipeline]
    X: Any
    y: Any
    rows: Rows  # for their targets and weights
    sides: tuple[str, ...]  # of a split, that are scored

    def batches(self, trials: list[Trial], in_order: bool) -> Iterator[Transformed]:
        """Yield the folds a bounded number at a time. Tables that are alike go together."""
        last = [settings_of(pipeline.steps[-1][1]) for pipeline in self.pipelines]
        waiting: dict[Any, list[_Fold]] = {}
        n_cells = 0
        for fold in self._folds(trials):
            table = fold.tables[0]
            form = type(getattr(table, "X", None)), table.shape[1], tuple(table.labels or ())
            key = form, table.backend, tuple(last[index] for index in fold.candidates)
            if n_cells > _MOST_CELLS or (in_order and key not in waiting):
                yield from self._emptied(waiting, trials)
                n_cells = 0
            waiting.setdefault(key, []).append(fold)
            n_cells += sum(x.n_stored for x in fold.tables)
        yield from self._emptied(waiting, trials)

    def _folds(self, trials: list[Trial]) -> Iterator[_Fold]:
        """Fit each step once in each trial, for each distinct setting of it and those before it."""
        alike: dict[tuple[bytes, ...], list[int]] = {}
        for index, pipeline in enumerate(self.pipelines):
            keys = tuple(_key(step) for _, step in pipeline.steps[:-1])
            alike.setdefault(keys, []).append(index)
        for number, trial in enumerate(trials):
            y = rows_at(self.y, trial.order[trial.train])
            sides = trial.train, *(getattr(trial, side) for side in self.sides)
            stages = [_Stage(None, None, [rows_at(self.X, rows) for rows in sides])]
            for keys in sorted(alike):  # so those that begin alike follow each other
                fitted = copy.copy(self.pipelines[alike[keys][0]])
                try:
                    stages = _through(stages, fitted.steps[:-1], keys, y, len(alike) > 1)
                    tables = _read(stages[-1].tables, list(map(len, sides)))
                except Exception as error:  # the user's code, which scikit-learn guards too
                    raise CandidateError(f"an earlier step raised {error!r}") from error
                names = [name for name, _ in fitted.steps]
                steps = [*(x.step for x in stages[1:]), None]
                fitted.steps = list(zip(names, steps, strict=True))
                yield _Fold(number, alike[keys], fitted, tables)

    def _emptied(
        self, waiting: dict[Any, list[_Fold]], trials: list[Trial]
    ) -> Iterator[Transformed]:
        while waiting:
            yield self._joined(waiting.pop(next(iter(waiting))), trials)

    def _joined(self, folds: list[_Fold], trials: list[Trial]) -> Transformed:
        table = TableList([table for fold in folds for table in fold.tables])
        every = np.arange(table.shape[0])
        ranges = iter(np.split(every, np.cumsum([x.shape[0] for x in table.parts])))
        moved, targets, weights = [], [], []
        for fold in folds:
            given, train = trials[fold.trial], next(ranges)
            scored = {side: next(ranges) for side in self.sides}
            test, train_to_score = scored.get("test", train[:0]), scored.get("train")
            moved.append(Trial(0, every, train, test, train_to_score, given, fold.fitted))
            own = np.concatenate([given.train, *(getattr(given, side) for side in self.sides)])
            targets.append(self.rows.target[:, given.order[own]])
            weights.append(self.rows.weights[:, own])
        rows = Rows(table, None, np.hstack(targets), np.hstack(weights), self.rows.labels)
        places = np.array([[x.trial] for x in folds]), np.array([x.candidates for x in folds])
        last_steps = [self.pipelines[index].steps[-1][1] for index in folds[0].candidates]
        return Transformed(last_steps, rows, moved, places)


def _through(
    stages: list[_Stage], steps: list[Any], keys: tuple[bytes, ...], y: Any, are_kept: bool
) -> list[_Stage]:
    """The stages of some steps, which begin with the given ones as far as those are alike.

    are_kept: whether other steps will read the stages too, so that none may be changed in place.
    """
    n_alike = 0
    while n_alike < min(len(keys), len(stages) - 1) and stages[n_alike + 1].key == keys[n_alike]:
        n_alike += 1
    stages = stages[: n_alike + 1]
    for key, (_, step) in zip(keys[n_alike:], steps[n_alike:], strict=True):
        tables = stages[-1].tables
        if step is not None and step != "passthrough":
            step = clone(step)
            train, *scored = map(copy.deepcopy, tables) if are_kept else tables
            train = (
                step.fit_transform(train, y)
                if hasattr(step, "fit_transform")
                else step.fit(train, y).transform(train)
            )
            tables = [train, *map(step.transform, scored)]
        stages.append(_Stage(key, step, tables))
    return stages


def _read(given: list[Any], lengths: list[int]) -> list[Table]:
    tables = [read_table(given[0])]
    tables += [read_table(X, "X", Reading(isinstance(tables[0], Frame))) for X in given[1:]]
    for table, length in zip(tables, lengths, strict=True):
        check_same_columns(tables[0], table)
        if table.shape[0] != length:
            raise ValueError(f"{length} rows became {table.shape[0]}")
    return tables


class _ByIdentity(pickle.Pickler):
    def persistent_id(self, value: Any) -> int | None:
        return id(value) if isinstance(value, FunctionType | type) else None


def _key(step: Any) -> bytes:
    """Something that is equal only for steps with the same settings, whatever those are made of."""
    try:
        _ByIdentity(file := io.BytesIO()).dump(step)
    except (pickle.PicklingError, TypeError, AttributeError):
        return str(id(step)).encode()
    return file.getvalue()
