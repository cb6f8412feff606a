"""From checked inputs to fitted models, for one model or for thousands."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.weights import fixed_weights
from .._data.constraints import signs_by_feature
from .._data.data_warnings import warn_of_new_levels, warn_of_unseen_levels
from .._data.encoding import Table
from .._data.frames import Frame
from .._data.inputs import Inputs, balance, by_class, check_class_names, hold_out, weigh_classes
from .._data.levels import MOST_INDICATORS
from .._data.mean_targets import TrainingTargets
from .._data.table_lists import Frames
from .._fitted.models import Fitted, Models
from .._runtime.backends import backend_of
from .._runtime.engines import HOST_ENGINE, engine_on
from .._types import Bools, Floats, Ints
from .bagging import bag, fit_alone
from .booster import Validation
from .cohorts import Cohort, Encoder, equal_places, over_all_features
from .fit_warnings import warn_of_blind_stops
from .job import Job, SortedOnce, TrainingData, rows_of
from .local_booster import boost
from .prepare import oblique_scales
from .progress import Progress
from .spec import PerModel, Spec
from .validation import ValidationRows, held_out_rows


def train(
    spec: Spec,
    inputs: Inputs,
    per_model: PerModel,
    progress: Progress,
    *,
    prior: Fitted | None = None,
    validation: Inputs | None = None,
    sorted_once: SortedOnce | None = None,
) -> list[tuple[Ints, Fitted]]:
    """The models in groups, each with their indices.

    A group has one number of classes and one encoding of its columns. `sorted_once` carries the
    sorted features of a shared X from call to call.
    """
    fraction = spec.stopping.fraction if spec.stopping and validation is None else 0.0
    weights, held = training_weights(spec, inputs, per_model.seed, fraction)
    factors = _learners_class_factors(spec, inputs, weights)
    present = _present_classes(inputs, weights)
    if prior is not None:
        present = np.ones_like(present)  # it goes on with any class that these rows lack
        warn_of_new_levels(prior.schema, inputs.table, weights[0] > 0)

    target, n_classes = _own_labels(inputs.target, present), present.sum(axis=1)

    def training(model: int) -> TrainingTargets:
        own = np.array([model])
        return TrainingTargets(
            rows_of(target, own)[0], rows_of(weights, own)[0], int(rows_of(n_classes, own)[0])
        )

    def trained(cohort: Cohort) -> Models:
        models, backend = cohort.models, backend_of(cohort.X)
        own = rows_of(present, models)
        classes = np.nonzero(own)[1].reshape(len(own), -1)
        job = Job(
            spec,
            PerModel._make(x[models] for x in per_model),
            inputs.labels,
            classes=np.broadcast_to(classes, (len(models), classes.shape[1])),
            n_rows=np.broadcast_to(rows_of(inputs.n_rows, models), len(models)),
            signs=cohort.signs,
            progress=progress,
            names=None if inputs.names is None else inputs.names[models],
            prior=None if prior is None else prior.models,
        )
        picked_from = None
        if cohort.whole is not None and cohort.features is not None:
            picked_from = cohort.whole, cohort.features
        is_shared = len(inputs.table.shape) == 2 and not cohort.schemas[0].categories
        is_shared = is_shared and (picked_from is not None or cohort.features is None)
        with engine_on(backend, spec.n_jobs) as engine:
            data = TrainingData(
                backend,
                engine,
                cohort.X,
                rows_of(target, models),
                rows_of(weights, models),
                None if factors is None else rows_of(factors, models),
                kept if is_shared else SortedOnce(),
                picked_from,
            )
            scored = None
            if spec.stopping and validation is not None:
                truth = {x: rows_of(getattr(validation, x), models) for x in ("target", "weights")}
                rows = replace(validation, table=cohort.X_val, **truth)
                scored = ValidationRows(job, data, spec.stopping, rows)
            elif spec.stopping and held is not None:
                rows = held_out_rows(data, inputs, models, held[models])
                scored = ValidationRows(job, data, spec.stopping, rows)
            return _fit_job(job, data, scored, fraction)

    results: list[tuple[Ints, Fitted]] = []
    kept = sorted_once or SortedOnce()
    constraint = getattr(spec.learner, "monotonic_cst", None)
    for models in _groups(inputs, weights, present, len(per_model.seed)):
        signs = partial(signs_by_feature, constraint, n_classes=training(models[0]).n_classes)
        encoder = Encoder(inputs, validation and validation.table, training, signs)
        for cohort in encoder.cohorts(models, prior and prior.schema):
            results += _by_schema(spec, inputs.table, weights, cohort, trained(cohort))
    if validation is not None:
        warn_of_unseen_levels([x.used_categories() for _, x in results], validation.table)
    return results


def _fit_job(
    job: Job, data: TrainingData, validation: Validation | None, held_out: float
) -> Models:
    """Boost or bag a job's models. held_out: the share of the rows drawn for validation."""
    if getattr(job.spec.learner, "n_directions", 0):
        scales = job.prior.scales if job.prior else oblique_scales(data, job.n_models)
        job = replace(job, scales=scales)
    if job.spec.bagging:
        return bag(job, data, job.spec.bagging)
    if job.spec.method.rule is None:
        return fit_alone(job, data)
    fitted = boost(job, data, validation)
    warn_of_blind_stops(job, validation, fitted)
    stops = fitted.stops and fitted.stops._replace(held_out=np.full(job.n_models, held_out))
    return replace(fitted, classes=job.classes.copy(), stops=stops)


def _by_schema(
    spec: Spec, table: Table, weights: Floats, cohort: Cohort, fitted: Models
) -> Iterator[tuple[Ints, Fitted]]:
    """A cohort's models, in groups that read new rows in the same way."""
    places = [np.arange(len(fitted))]
    if len(cohort.schemas) > 1:
        places = equal_places(schema.identity for schema in cohort.schemas)
    for own in places:
        models, schema = cohort.models[own], cohort.schemas[own[0]]
        some = fitted if len(places) == 1 else fitted.select(own)
        if cohort.features is not None:
            some = over_all_features(some, cohort.features[own], schema.n_features)
        if schema.categories and getattr(spec.learner, "max_depth", None) == 1:
            fixed = fixed_weights(HOST_ENGINE, rows_of(weights, models))
            fixed = np.broadcast_to(fixed, (len(own), fixed.shape[1]))
            if isinstance(table, Frames):
                pairs = zip(table.select(models).frames, fixed, strict=True)
                sums = np.vstack([schema.by_level(x, row[None, : x.n_rows]) for x, row in pairs])
            else:
                sums = schema.by_level(table, fixed)
            some = with_level_shares(some, sums, fixed.sum(axis=1))
        yield models, Fitted(some, schema)


def with_level_shares(models: Models, by_level: Floats, total: Ints) -> Models:
    """The models with each level's share of the input weight, which a scorecard shows."""
    return replace(models, level_shares=by_level / total[:, None] if by_level.size else None)


def training_weights(
    spec: Spec, inputs: Inputs, seed: Ints, fraction: float
) -> tuple[Floats, Bools | None]:
    """The [1 or model, row] weights after `class_weight`, and the held-out rows, which weigh 0."""
    weights, held = inputs.weights, None
    if isinstance(spec.class_weight, dict):
        check_class_names(spec.class_weight, inputs.labels)
        weights = weigh_classes(inputs, spec.class_weight)
    if fraction:
        held = hold_out(inputs, weights > 0, seed, fraction)
        weights = weights * ~held
    if spec.class_weight == "balanced" and inputs.labels is not None:
        weights = balance(inputs.target, weights, len(inputs.labels))
    return weights, held


def _learners_class_factors(spec: Spec, inputs: Inputs, weights: Floats) -> Floats | None:
    """The [1 or model, row] factors of a tree's own `class_weight`. "balanced" counts live rows."""
    class_weight = getattr(spec.learner, "class_weight", None)
    if class_weight is None or inputs.labels is None:
        return None
    live = (weights > 0).astype(np.float64)
    if isinstance(class_weight, dict):
        check_class_names(class_weight, inputs.labels)
        factors = weigh_classes(replace(inputs, weights=live), class_weight)
    else:
        factors = balance(inputs.target, live, len(inputs.labels))
    scaled: Floats = factors / factors.max(axis=1, keepdims=True)
    return scaled


def _own_labels(target: NDArray[Any], present: Bools) -> NDArray[Any]:
    """Number each model's classes from 0. A label that only dead rows have becomes any class."""
    if present.shape[1] == 0:
        return target
    narrow = np.int8 if present.shape[1] < 128 else np.int32
    if present.all():
        return target.astype(narrow)
    number = np.maximum(np.cumsum(present, axis=1) - 1, 0).astype(narrow)
    return np.take_along_axis(number, target, axis=1)


def _present_classes(inputs: Inputs, weights: Floats) -> Bools:
    """Whether each model has each label, as [1 or model, label]. Regression has no labels."""
    if inputs.labels is None:
        return np.zeros((1, 0), bool)
    return by_class(inputs.target, weights > 0, len(inputs.labels)) > 0


def _groups(inputs: Inputs, weights: Floats, present: Bools, n_models: int) -> list[Ints]:
    keys = [present.sum(axis=1)]
    table = inputs.table
    if isinstance(table, Frame) and table.has_categories and n_models > 1:
        # Levels come from a model's live rows, and their means from its target and weights.
        keys.append(_row_numbers(np.packbits(weights > 0, axis=1)))
        if any(
            cells.kind == "category" and len(cells.distinct.values) > MOST_INDICATORS
            for cells in table.columns
        ):
            keys += [_row_numbers(inputs.target), _row_numbers(weights)]
    group = _row_numbers(np.column_stack([np.broadcast_to(key, n_models) for key in keys]))
    return np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])


def _row_numbers(x: NDArray[Any]) -> Ints:
    """Number an array's rows so that equal ones agree."""
    return np.zeros(1, np.int64) if len(x) == 1 else np.unique(x, axis=0, return_inverse=True)[1]
