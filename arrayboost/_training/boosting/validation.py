"""Early stopping's rows, and how they are scored."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..._data.encoding import Schema
from ..._data.rows import Rows
from ..._data.tables.moving import moved
from ..._data.tables.table import Numbers
from ..._data.weights import Strata, balance, weigh_classes
from ..._fitted.combiners import Answers
from ..._fitted.models import Fitted, Models
from ..._fitted.own_rows import OwnRows
from ..._fitted.predictor import Predictor
from ..._runtime.backends import Backend
from ..._scoring.registry import metric_of
from ..._scoring.scorers import ForScorer, score_one
from ..._scoring.truth import Truth, among_classes
from ..._types import Floats, Ints
from ..job import Job, TrainingData
from ..spec import EarlyStopping
from .checks import check_live_targets


@dataclass(frozen=True)
class ValidationRows:
    """Scores some of a job's models after each round, on rows that lie on the training device."""

    job: Job
    data: TrainingData
    stopping: EarlyStopping
    home: Backend  # where the user's X lives, and so where a scorer expects rows
    models: Ints  # their indices in the job
    rows: Rows  # theirs, from `among_labels`, over a table of features

    @classmethod
    def of(cls, job: Job, data: TrainingData, rows: Rows, home: Backend) -> "ValidationRows":
        """Hold the rows of all a job's models, and weigh them as the training rows are."""
        spec, every = job.spec, np.arange(job.n_models)
        assert spec.stopping is not None
        if rows.labels is None:
            check_live_targets(spec, rows.target, rows.weights, job.names, "y_val", rows.owner)
        elif isinstance(spec.class_weight, dict):
            rows = replace(rows, weights=weigh_classes(rows, spec.class_weight, None))
        elif spec.class_weight == "balanced":
            # The labels that are none of a model's classes count as one more class.
            own = among_classes(rows, job.classes)
            own = replace(own, target=np.minimum(own.target, job.n_classes))
            rows = replace(rows, weights=balance(Strata.of(own, job.n_classes + 1), rows.weights))
        return cls(job, data, spec.stopping, home, every, rows)

    @property
    def patience(self) -> int:
        return self.stopping.patience

    def select(self, places: Ints) -> "ValidationRows":
        return replace(self, models=self.models[places], rows=self.rows.select(places))

    def scores(self, fitted: Models, skip: int) -> Iterator[Floats]:
        metric = metric_of(self.stopping.scoring, self._truth.labelling, self.job.spec.method.rule)
        stages = Predictor.new(fitted, self.data.backend).stages(self.data.engine, self._X, skip)
        for n_rounds, answers in enumerate(stages, skip + 1):
            if metric is None:
                yield self._by_scorer(fitted, n_rounds, answers)
            else:
                yield self._truth.scores(metric, answers)

    def fault(self, place: int) -> str:
        own = self.rows.select(np.array([place]))
        scored = own.target[own.weights > 0]
        if len(scored) == 1:
            return "there is only one validation row"
        if self.job.n_classes and np.ptp(scored) == 0:
            return "the validation rows all have the same class"
        return "scoring gives NaN for the validation rows"

    @cached_property
    def _truth(self) -> Truth:
        return Truth(self.data.backend, self.rows, self.job.classes[self.models])

    @cached_property
    def _X(self) -> Any:
        table, ranges = self.rows.table, self.rows.ranges
        assert isinstance(table, Numbers)
        if ranges is None:
            return table.X
        return OwnRows(table.X, *map(self.data.backend.send, (ranges.owner, ranges.order)))

    def _by_scorer(self, fitted: Models, n_rounds: int, answers: Answers) -> Floats:
        """Score each model's first `n_rounds` rounds by the user's scorer, a model at a time."""
        scores, ranges = np.full(len(fitted), np.nan), self.rows.ranges
        has_rows = self.rows.count(self.rows.weights > 0) > 0
        for place in np.flatnonzero((fitted.n_rounds >= n_rounds) & has_rows):
            own = self.rows.select(np.array([place]))
            live = np.flatnonzero(own.weights[0])
            table = own.table.take(live if own.ranges is None else own.ranges.order[live])
            assert isinstance(table, Numbers)
            X = Numbers(moved(table.X, self.home)).as_x()
            stage = Fitted(
                fitted.select(np.array([place]), np.array([n_rounds])), Schema.fit(table)
            )
            first = 0 if ranges is None else ranges.starts[place]
            known = answers.select(int(place), self.data.backend.send(first + live))
            model = ForScorer(self.stopping.as_estimator(stage, self.job.labels), X, known)
            y, weights = own.y_at(live), own.weights[0, live]
            scores[place] = score_one(self.stopping.scoring, model, X, y, weights)
        return scores
