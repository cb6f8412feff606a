"""From checked inputs to fitted models, for one model or for thousands."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import get_scorer

from .._core.engine import Array
from .._data.categories import MOST_INDICATORS, Supervision
from .._data.frames import Frame
from .._data.inputs import Inputs, balance, by_class, hold_out, weigh_classes
from .._data.schema import Schema
from .._data.targets import label_numbers
from .._fitted.ensembles import Ensembles
from .._fitted.predictor import Answers
from .._runtime.backends import Backend, backend_of, to_host
from .._runtime.engines import engine_on, thread_count
from .._training.job import Job, Progress, Validation, rows_of, sources_of
from .._types import Bools, Floats, Ints
from .responses import ForScorer, default_scores

if TYPE_CHECKING:
    from .base import Estimator


class Fitted(NamedTuple):
    ensembles: Ensembles
    schema: Schema

    def with_own_classes(self) -> Fitted:
        """A single model, whose labels are now just its classes."""
        models = self.ensembles.models._replace(classes=np.arange(self.ensembles.n_classes)[None])
        return Fitted(replace(self.ensembles, models=models), self.schema)


class PerModel(NamedTuple):
    """The arguments that may differ within one job."""

    seed: Ints
    rate: Floats
    n_estimators: Ints


def train(
    estimator: Estimator,
    inputs: Inputs,
    per_model: PerModel,
    progress: Progress,
    *,
    prior: Estimator | None = None,
    validation: Inputs | None = None,
    prepared: dict[Any, Any] | None = None,
) -> list[tuple[Ints, Fitted]]:
    """The models in groups, each with the indices of its members.

    A group has one number of classes and one encoding of its columns. `prepared` carries the
    sorted features of a shared X from call to call.
    """
    n_models, n_jobs = len(per_model.seed), estimator._setting("n_jobs")
    splits_itself = estimator._setting("n_iter_no_change") is not None and validation is None
    fraction = estimator.validation_fraction if splits_itself else 0.0
    weights, held = training_weights(estimator, inputs, per_model.seed, fraction)
    present = _present_classes(inputs, weights)
    if prior is not None and inputs.labels is not None:
        check_same_classes(prior.classes_, inputs.labels[present[0]])

    results, prepared = [], {} if prepared is None else prepared
    for models in _groups(inputs, weights, present, n_models):
        own = rows_of(present, models)
        target = own_labels(rows_of(inputs.target, models), own)
        classes = np.broadcast_to(
            np.nonzero(own)[1].reshape(len(own), -1), (len(models), own[0].sum())
        )
        training = Supervision(target[0], rows_of(weights, models)[0] > 0, classes.shape[1])
        schema = Schema.fit(inputs.table, training) if prior is None else prior._fitted.schema
        X = schema.encode(inputs.table, training)
        backend, shares_features = backend_of(X), X.ndim == 2 and not schema.categories
        with engine_on(backend, n_jobs) as engine:
            X = sources_of(backend, X if X.ndim == 3 else X[None, ...], models)
            job = Job(
                backend,
                engine,
                thread_count(backend, n_jobs),
                engine.xp.reshape(engine.flat(X), X.shape),
                target=target,
                weights=rows_of(weights, models),
                labels=inputs.labels,
                classes=classes,
                seed=per_model.seed[models],
                rate=per_model.rate[models],
                n_estimators=per_model.n_estimators[models],
                n_rows=np.broadcast_to(rows_of(inputs.n_rows, models), len(models)),
                names=None if inputs.names is None else inputs.names[models],
                progress=progress,
                prior=None if prior is None else prior._fitted.ensembles,
                prepared=prepared if shares_features else {},
            )
            if held is not None:
                job = replace(
                    job, validation=_own_validation(estimator, job, inputs, models, held[models])
                )
            elif validation is not None:
                X_val = _moved(schema.encode(validation.table, name="X_val"), backend)[None, ...]
                job = replace(
                    job, validation=_validation(estimator, job, replace(validation, table=X_val))
                )
            ensembles = estimator._train(job)
        described = ensembles.models._replace(
            classes=classes.copy(), held_out=np.full(len(models), fraction)
        )
        results.append((models, Fitted(replace(ensembles, models=described), schema)))
    return results


def training_weights(
    estimator: Estimator, inputs: Inputs, seed: Ints, fraction: float
) -> tuple[Floats, Bools | None]:
    """[1 or model, row] weights after `class_weight`, and the rows held out, which now weigh 0."""
    class_weight, weights, held = estimator._setting("class_weight"), inputs.weights, None
    if isinstance(class_weight, dict):
        weights = weigh_classes(inputs, class_weight)
    if fraction:
        held = hold_out(inputs, weights > 0, seed, fraction)
        weights = weights * ~held
    if class_weight == "balanced" and inputs.labels is not None:
        weights = balance(inputs.target, weights, len(inputs.labels))
    return weights, held


def own_labels(target: NDArray[Any], present: Bools) -> NDArray[Any]:
    """Number each model's classes from 0. A label that only dead rows have becomes any class."""
    if present.shape[1] == 0:
        return target
    narrow = np.int8 if present.shape[1] < 128 else np.int32
    if present.all():
        return target.astype(narrow)
    number = np.maximum(np.cumsum(present, axis=1) - 1, 0).astype(narrow)
    return np.take_along_axis(number, target, axis=1)


def check_same_classes(fitted: NDArray[Any], given: NDArray[Any]) -> None:
    if not np.array_equal(fitted, given):
        raise ValueError(
            f"y has the classes {given.tolist()}, but the model was fitted on {fitted.tolist()}."
        )


def _present_classes(inputs: Inputs, weights: Floats) -> Bools:
    """[1 or model, label]; no labels for regression."""
    if inputs.labels is None:
        return np.zeros((1, 0), bool)
    return by_class(inputs.target, weights > 0, len(inputs.labels)) > 0


def _groups(inputs: Inputs, weights: Floats, present: Bools, n_models: int) -> list[Ints]:
    keys = [present.sum(axis=1)]
    table = inputs.table
    if isinstance(table, Frame) and table.has_categories and n_models > 1:
        # Levels come from a model's own live rows, and the means of many levels from its target.
        keys.append(_row_numbers(np.packbits(weights > 0, axis=1)))
        if any(
            cells.kind == "category" and len(set(cells.values)) > MOST_INDICATORS
            for cells in table.columns
        ):
            keys.append(_row_numbers(inputs.target))
    group = _row_numbers(np.column_stack([np.broadcast_to(key, n_models) for key in keys]))
    return np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])


def _row_numbers(x: NDArray[Any]) -> Ints:
    """Equal rows get equal numbers."""
    return np.zeros(1, np.int64) if len(x) == 1 else np.unique(x, axis=0, return_inverse=True)[1]


def _moved(X: Array, backend: Backend) -> Array:
    return X if backend_of(X) is backend else backend.send(to_host(X))


def _own_validation(
    estimator: Estimator, job: Job, inputs: Inputs, models: Ints, held: Bools
) -> Validation:
    rows = np.flatnonzero(held.any(axis=0))
    X = job.engine.xp.take(job.X, job.backend.send(rows), axis=1)
    weights = rows_of(inputs.weights, models)[:, rows] * held[:, rows]
    held_out = replace(
        inputs, table=X, target=rows_of(inputs.target, models)[:, rows], weights=weights
    )
    return _validation(estimator, job, held_out)


def _validation(estimator: Estimator, job: Job, held_out: Inputs) -> Validation:
    """`held_out.table` is [1 or model, row, feature] on the job's back end."""
    X, target, weights = held_out.table, held_out.target, held_out.weights
    assert not isinstance(X, Frame)
    y = target
    if job.labels is not None and held_out.labels is not None:
        y, target = held_out.labels[target], label_numbers(job.labels, held_out.labels)[target]

    def by_default(models: Ints, ensembles: Ensembles, n_rounds: int, answers: Answers) -> Floats:
        return default_scores(
            answers, rows_of(target, models), rows_of(weights, models), job.classes[models]
        )

    def by_scorer(models: Ints, ensembles: Ensembles, n_rounds: int, answers: Answers) -> Floats:
        scores, scorer = np.full(len(models), np.nan), get_scorer(estimator.scoring)
        for index in np.flatnonzero(ensembles.models.n_rounds >= n_rounds):
            one, model = np.array([index]), models[index : index + 1]
            stage = Fitted(ensembles.select(one, np.array([n_rounds])), Schema.fit(X))
            weight = rows_of(weights, model)[0]
            rows = np.flatnonzero(weight)
            places = job.backend.send(rows)
            X_own = job.engine.xp.take(sources_of(job.backend, X, model)[0, ...], places, axis=0)
            known = ForScorer(
                copy.copy(estimator)._adopt(stage, job.labels),
                X_own,
                answers.part(int(index), places),
            )
            options = {} if np.ptp(weight[rows]) == 0 else {"sample_weight": weight[rows]}
            scores[index] = scorer(known, X_own, rows_of(y, model)[0, rows], **options)
        return scores

    return Validation(
        X, estimator.n_iter_no_change, by_default if estimator.scoring is None else by_scorer
    )
