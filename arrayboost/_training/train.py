"""From checked inputs to fitted models, for one model or for thousands."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.cells import dense
from .._core.engine import Array
from .._core.weights import fixed_weights
from .._data.encoding import Schema, Table
from .._data.frames import Frame
from .._data.inputs import Inputs, balance, by_class, hold_out, weigh_classes
from .._data.levels import MOST_INDICATORS, Supervision
from .._data.signs import signs_by_feature
from .._data.suspects import warn_of_unseen_levels
from .._fitted.models import Fitted
from .._runtime.backends import Backend, backend_of, to_host
from .._runtime.engines import HOST_ENGINE, engine_on
from .._types import Bools, Floats, Ints
from .advice import warn_of_blind_stops
from .bagging import bag, fit_alone
from .boosting import boost
from .job import Job, rows_of, sources_of
from .progress import Progress
from .spec import PerModel, Spec
from .validation import held_out_rows, validation_on


class Prior(NamedTuple):
    """The single model that a warm start goes on from."""

    fitted: Fitted
    classes: NDArray[Any] | None


def train(
    spec: Spec,
    inputs: Inputs,
    per_model: PerModel,
    progress: Progress,
    *,
    prior: Prior | None = None,
    validation: Inputs | None = None,
    sorted_once: dict[str, Any] | None = None,
) -> list[tuple[Ints, Fitted]]:
    """The models in groups, each with their indices.

    A group has one number of classes and one encoding of its columns. `sorted_once` carries the
    sorted features of a shared X from call to call.
    """
    fraction = spec.stopping.fraction if spec.stopping and validation is None else 0.0
    weights, held = training_weights(spec, inputs, per_model.seed, fraction)
    factors = _learners_class_factors(spec, inputs, weights)
    present = _present_classes(inputs, weights)
    if prior is not None and prior.classes is not None and inputs.labels is not None:
        _check_same_classes(prior.classes, inputs.labels[present[0]])

    results, sorted_once = [], {} if sorted_once is None else sorted_once
    for models in _groups(inputs, weights, present, len(per_model.seed)):
        own = rows_of(present, models)
        target = _own_labels(rows_of(inputs.target, models), own)
        classes = np.nonzero(own)[1].reshape(len(own), -1)
        training = Supervision(target[0], rows_of(weights, models)[0] > 0, classes.shape[1])
        schema = Schema.fit(inputs.table, training) if prior is None else prior.fitted.schema
        X = schema.encode(inputs.table, training)
        backend, shares_features = (
            backend_of(X),
            len(inputs.table.shape) == 2 and not schema.categories,
        )
        with engine_on(backend, spec.n_jobs) as engine:
            job = Job(
                spec,
                PerModel._make(x[models] for x in per_model),
                backend,
                engine,
                sources_of(backend, X, models),
                target=target,
                weights=rows_of(weights, models),
                labels=inputs.labels,
                classes=np.broadcast_to(classes, (len(models), classes.shape[1])),
                n_rows=np.broadcast_to(rows_of(inputs.n_rows, models), len(models)),
                names=None if inputs.names is None else inputs.names[models],
                class_factors=rows_of(factors, models) if factors is not None else None,
                signs=signs_by_feature(
                    getattr(spec.learner, "monotonic_cst", None), schema, classes.shape[1]
                ),
                progress=progress,
                prior=None if prior is None else prior.fitted.models,
                sorted_once=sorted_once if shares_features else {},
            )
            if spec.stopping and held is not None:
                held_out = held_out_rows(job, inputs, models, held[models])
                job = replace(job, validation=validation_on(job, spec.stopping, held_out))
            elif spec.stopping and validation is not None:
                warn_of_unseen_levels([schema], validation.table)
                X_val = _moved(schema.encode(validation.table, name="X_val"), backend)
                held_out = replace(validation, table=X_val)
                job = replace(job, validation=validation_on(job, spec.stopping, held_out))
            if spec.bagging:
                fitted = bag(job, spec.bagging)
            else:
                fitted = boost(job) if spec.method.rule else fit_alone(job)
                warn_of_blind_stops(job, fitted)
        stops = fitted.stops and fitted.stops._replace(held_out=np.full(len(models), fraction))
        fitted = replace(
            fitted,
            classes=job.classes.copy(),
            stops=stops,
            level_shares=_level_shares(job, schema, inputs.table),
        )
        results.append((models, Fitted(fitted, schema)))
    return results


def training_weights(
    spec: Spec, inputs: Inputs, seed: Ints, fraction: float
) -> tuple[Floats, Bools | None]:
    """[1 or model, row] weights after `class_weight`, and the rows held out, which now weigh 0."""
    weights, held = inputs.weights, None
    if isinstance(spec.class_weight, dict):
        weights = weigh_classes(inputs, spec.class_weight)
    if fraction:
        held = hold_out(inputs, weights > 0, seed, fraction)
        weights = weights * ~held
    if spec.class_weight == "balanced" and inputs.labels is not None:
        weights = balance(inputs.target, weights, len(inputs.labels))
    return weights, held


def _learners_class_factors(spec: Spec, inputs: Inputs, weights: Floats) -> Floats | None:
    """[1 or model, row] from a tree's own `class_weight`. Its "balanced" counts the live rows."""
    class_weight = getattr(spec.learner, "class_weight", None)
    if class_weight is None or inputs.labels is None:
        return None
    live = (weights > 0).astype(np.float64)
    if isinstance(class_weight, dict):
        factors = weigh_classes(replace(inputs, weights=live), class_weight)
    else:
        factors = balance(inputs.target, live, len(inputs.labels))
    scaled: Floats = factors / factors.max(axis=1, keepdims=True)
    return scaled


def _level_shares(job: Job, schema: Schema, table: Table) -> Floats | None:
    """[model, level] of every category in turn, where a scorecard could ask for them."""
    if not (schema.categories and getattr(job.spec.learner, "max_depth", None) == 1):
        return None
    weights = fixed_weights(HOST_ENGINE, job.weights)
    sums = [
        by_class(x.numbers(table.columns[column])[None] + 1, weights, len(x.levels) + 1)[:, 1:]
        for column, x in schema.categories.items()
    ]
    shares = np.hstack(sums) / weights.sum(axis=1, keepdims=True)
    return np.broadcast_to(shares, (job.n_models, shares.shape[1])).copy() if shares.size else None


def _own_labels(target: NDArray[Any], present: Bools) -> NDArray[Any]:
    """Number each model's classes from 0. A label that only dead rows have becomes any class."""
    if present.shape[1] == 0:
        return target
    narrow = np.int8 if present.shape[1] < 128 else np.int32
    if present.all():
        return target.astype(narrow)
    number = np.maximum(np.cumsum(present, axis=1) - 1, 0).astype(narrow)
    return np.take_along_axis(number, target, axis=1)


def _check_same_classes(fitted: NDArray[Any], given: NDArray[Any]) -> None:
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
            cells.kind == "category" and len(cells.distinct.values) > MOST_INDICATORS
            for cells in table.columns
        ):
            keys.append(_row_numbers(inputs.target))
    group = _row_numbers(np.column_stack([np.broadcast_to(key, n_models) for key in keys]))
    return np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])


def _row_numbers(x: NDArray[Any]) -> Ints:
    """Equal rows get equal numbers."""
    return np.zeros(1, np.int64) if len(x) == 1 else np.unique(x, axis=0, return_inverse=True)[1]


def _moved(X: Array, backend: Backend) -> Array:
    return X if backend_of(X) is backend else backend.send(to_host(dense(X)))
