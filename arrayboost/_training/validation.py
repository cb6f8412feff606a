"""Early stopping's rows, and how they are scored."""

from typing import Any

import numpy as np

from .._core.cells import dense, take_rows
from .._data.compact import Sparse
from .._data.encoding import Schema
from .._data.inputs import Inputs
from .._data.targets import scored_labels
from .._fitted.combiners import Answers
from .._fitted.models import Fitted, Models
from .._types import Bools, Floats, Ints
from .job import Job, Validation, rows_of, sources_of
from .scoring import FOR_CLASSES, FOR_NUMBERS, scores_of
from .spec import EarlyStopping


def held_out_rows(job: Job, inputs: Inputs, models: Ints, held: Bools) -> Inputs:
    """held: [model, row] of the job's own rows."""
    rows = np.flatnonzero(held.any(axis=0))
    X = take_rows(job.engine, job.X, job.backend.send(rows))
    weights = rows_of(inputs.weights, models)[:, rows] * held[:, rows]
    target = rows_of(inputs.target, models)[:, rows]
    return Inputs(X, target, inputs.labels, weights, inputs.n_rows)


def validation_on(job: Job, stopping: EarlyStopping, held_out: Inputs) -> Validation:
    """`held_out.table` is [1 or model, row, feature] on the job's back end."""
    X: Any = held_out.table
    y, target, weights = held_out.target, held_out.target, held_out.weights
    if job.labels is not None and held_out.labels is not None:
        y = held_out.labels[target]
        target = scored_labels(job.labels, held_out.labels)[target]

    def judge(models: Ints, fitted: Models, n_rounds: int, answers: Answers) -> Floats:
        if stopping.scorer is None:
            truth = rows_of(target, models), rows_of(weights, models)
            name = (FOR_CLASSES if job.n_classes else FOR_NUMBERS)[stopping.by_loss]
            return scores_of(answers, *truth, job.classes[models], name)
        scores = np.full(len(models), np.nan)
        for index in np.flatnonzero(fitted.n_rounds >= n_rounds):
            model = models[index : index + 1]
            stage = Fitted(fitted.select(np.array([index]), np.array([n_rounds])), Schema.fit(X))
            weight = rows_of(weights, model)[0]
            rows = np.flatnonzero(weight)
            places = job.backend.send(rows)
            own = take_rows(job.engine, sources_of(job.backend, X, model), places)
            own = own.matrix if isinstance(own, Sparse) else dense(own)[0, ...]
            known = answers.select(int(index), places)
            scores[index] = stopping.scorer(
                stage, job.labels, own, known, rows_of(y, model)[0, rows], weight[rows]
            )
        return scores

    return Validation(X, weights > 0, stopping.patience, judge)
