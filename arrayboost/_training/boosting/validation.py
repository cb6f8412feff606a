"""Early stopping's rows, and how they are scored."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._core.engine import Array
from ..._core.feature_matrix import dense, take_rows
from ..._core.prediction.metrics import Metric
from ..._data.encoding import Schema
from ..._data.inputs import Inputs, balance, weigh_classes
from ..._data.tables.moving import moved
from ..._data.tables.sparse_matrices import DeviceSparse, Sparse, SparseTable
from ..._data.targets import scored_labels
from ..._fitted.combiners import Answers
from ..._fitted.models import Fitted, Models
from ..._fitted.predictor import Predictor
from ..._runtime.backends import Backend
from ..._scoring.truth import model_scores
from ..._types import Bools, Floats, Ints
from ..job import Job, TrainingData, rows_of, tables_of
from ..spec import EarlyStopping
from .checks import check_live_targets


def held_out_rows(data: TrainingData, inputs: Inputs, models: Ints, held: Bools) -> Inputs:
    """Copy out the training rows that a [model, row] mask holds out, to validate on."""
    # If no row is held out, one row of weight 0 keeps the arrays from being empty.
    rows = np.flatnonzero(held.any(axis=0)) if held.any() else np.arange(1)
    X = take_rows(data.engine, data.X, data.backend.send(rows))
    weights = rows_of(inputs.weights, models)[:, rows] * held[:, rows]
    target = rows_of(inputs.target, models)[:, rows]
    return Inputs(X, target, inputs.labels, weights, inputs.n_rows)


class ValidationRows:
    """Scores models after each round, on validation rows that lie on the training device."""

    def __init__(
        self, job: Job, data: TrainingData, stopping: EarlyStopping, rows: Inputs, home: Backend
    ) -> None:
        """Hold the rows. home: where the user's X lives, and so where a scorer expects rows."""
        self._backend = data.backend
        self._engine = data.engine
        self._home = home
        self.patience = stopping.patience
        self._job = job
        self._stopping = stopping
        self._X: Any = rows.table
        # A user's scorer is given `_y`, the labels themselves. Our own metrics read `_target`.
        self._y, self._target, self._weights = rows.target, rows.target, rows.weights
        if job.labels is not None and rows.labels is not None:
            self._y = rows.labels[rows.target]
            self._target = scored_labels(job.labels, rows.labels)[rows.target]
            self._weights = self._with_class_weight(rows)
        else:
            check_live_targets(job.spec, rows.target, rows.weights, job.names, "y_val")

    def _with_class_weight(self, rows: Inputs) -> Floats:
        """The rows' weights, changed by `class_weight` as the training rows' are."""
        job = self._job
        class_weight = self._job.spec.class_weight
        if isinstance(class_weight, dict):
            return weigh_classes(rows, class_weight)
        if class_weight is None or job.labels is None:
            return rows.weights
        # The labels that are none of a model's classes count as one more class.
        other = job.n_classes
        own = np.full((job.n_models, len(job.labels) + 1), other)
        np.put_along_axis(own, job.classes, np.arange(job.n_classes), axis=1)
        return balance(np.take_along_axis(own, self._target, axis=1), rows.weights, other + 1)

    def scores(self, models: Ints, fitted: Models, skip: int) -> Iterator[Floats]:
        job = self._job
        scoring = self._stopping.scoring
        X = tables_of(self._backend, self._X, models)
        truth = rows_of(self._target, models), rows_of(self._weights, models)
        stages = Predictor.new(fitted, self._backend).stages(self._engine, X, skip)
        for n_rounds, answers in enumerate(stages, skip + 1):
            if isinstance(scoring, Metric):
                yield model_scores(answers, *truth, job.classes[models], scoring)
            else:
                yield self._by_scorer(models, fitted, n_rounds, answers)

    def fault(self, model: int) -> str:
        own = np.array([model])
        scored = rows_of(self._y, own)[rows_of(self._weights, own) > 0]
        if len(scored) == 1:
            return "there is only one validation row"
        if self._job.n_classes and len(set(scored.tolist())) == 1:
            return "the validation rows all have the same class"
        return "scoring gives NaN for the validation rows"

    def _by_scorer(self, models: Ints, fitted: Models, n_rounds: int, answers: Answers) -> Floats:
        """Score each model's first `n_rounds` rounds by the user's scorer, a model at a time."""
        job = self._job
        scorer = self._stopping.scoring
        scores = np.full(len(models), np.nan)
        assert callable(scorer)
        has_rows = rows_of(self._weights, models).any(axis=1)
        for index in np.flatnonzero((fitted.n_rounds >= n_rounds) & has_rows):
            model = models[index : index + 1]
            stage = fitted.select(np.array([index]), np.array([n_rounds]))
            weight = rows_of(self._weights, model)[0]
            rows = np.flatnonzero(weight)
            places = self._backend.send(rows)
            X = take_rows(self._engine, tables_of(self._backend, self._X, model), places)
            scores[index] = scorer(
                Fitted(stage, Schema.fit(self._X)),
                job.labels,
                _as_table(moved(X, self._home)),
                answers.select(int(index), places),
                rows_of(self._y, model)[0, rows],
                weight[rows],
            )
        return scores


def _as_table(X: Array) -> Any:
    """Turn one encoded table into [row, feature], in a form that an estimator can be given."""
    if isinstance(X, DeviceSparse):
        return SparseTable(X)
    return X.matrix if isinstance(X, Sparse) else dense(X)[0, ...]
