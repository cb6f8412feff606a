"""From checked inputs to fitted models, for one model or for thousands.

Each model's weights and classes are worked out on the host. The models are then parted into
cohorts, which are sets that can train together, and each cohort is boosted or bagged as one job.
"""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._core.engine import Array, Engine
from .._core.feature_matrix import dense
from .._data.constraints import signs_by_feature
from .._data.data_warnings import warn_of_new_levels, warn_of_unseen_levels
from .._data.frames.frame import Frame, FrameColumn
from .._data.inputs import Inputs, balance, by_class, check_class_names, hold_out, weigh_classes
from .._data.levels import MOST_INDICATORS
from .._data.mean_targets import TrainingTargets
from .._data.tables.moving import tables_on_host
from .._data.tables.table_lists import first_table, stays_compact
from .._fitted.models import Fitted, Models
from .._runtime.backends import Backend, backend_of
from .._runtime.devices import backend_for
from .._runtime.engines import engine_on
from .._types import Bools, Floats, Ints
from .bagging import bag, fit_alone
from .boosting.booster import Validation
from .boosting.checks import check_warm_start
from .boosting.local_booster import boost
from .boosting.rates import settled_rates
from .boosting.validation import ValidationRows, held_out_rows
from .cohorts.own_schemas import by_schema
from .cohorts.parting import Cohort, Encoder
from .job import Job, SharedForms, TrainingData, rows_of
from .planning.memory_estimate import require_room_to_train
from .prepare import oblique_scales
from .progress import Progress
from .spec import PerModel, Spec

_Inputs = TypeVar("_Inputs", bound=Inputs | None)


def train(
    spec: Spec,
    inputs: Inputs,
    per_model: PerModel,
    progress: Progress,
    *,
    prior: Fitted | None = None,
    validation: Inputs | None = None,
    shared_forms: SharedForms | None = None,
) -> list[tuple[Ints, Fitted]]:
    """Fit the models, and return them in sets, each with the indices of its models.

    The models of a set have the same count of classes and the same schema.

    prior: the fitted model that a warm start goes on from.
    validation: the rows that the user gave for early stopping. Without them, some are held out.
    shared_forms: carries a shared X and its sorted features from call to call.
    """
    home = backend_of(first_table(inputs.table))
    backend = backend_for(spec.device, home)
    require_room_to_train(spec, inputs, backend)
    inputs, validation = _within_reach(inputs, backend), _within_reach(validation, backend)

    fraction = spec.stopping.fraction if spec.stopping and validation is None else 0.0
    weights, held = training_weights(spec, inputs, per_model.seed, fraction)
    present = _present_classes(inputs, weights)
    rates = settled_rates(spec, per_model.rate, _n_telling(inputs, weights), prior and prior.models)
    per_model = per_model._replace(rate=rates)
    if prior is not None:
        check_warm_start(spec, prior.models, inputs, weights, present)
        present = np.ones_like(present)  # a warm start keeps even the classes that these rows lack
        warn_of_new_levels(prior.schema, inputs.table, weights[0] > 0)
    target = _own_labels(inputs.target, present)
    factors = _learners_class_factors(spec, inputs, weights)
    rows = _Rows(inputs, target, present, weights, factors, held, validation, home)

    results: list[tuple[Ints, Fitted]] = []
    shared_forms = shared_forms or SharedForms()
    constraint = getattr(spec.learner, "monotonic_cst", None)
    are_stumps = getattr(spec.learner, "max_depth", None) == 1
    X_val = None if validation is None else validation.table
    for models in _alike_in_target(inputs, weights, present, len(per_model.seed)):
        signs = partial(signs_by_feature, constraint, n_classes=rows.of_model(models[0]).n_classes)
        encoder = Encoder(
            inputs,
            X_val,
            weights > 0,
            rows.of_model,
            signs,
            spec.ignores_constants,
            backend,
            shared_forms,
        )
        with backend.selected():
            for cohort in encoder.cohorts(models, prior and prior.schema):
                job = _job_of(spec, per_model, progress, prior, rows, cohort)
                fitted = _with_held_out(rows.fit(job, cohort, shared_forms), held, cohort, fraction)
                results += by_schema(cohort, fitted, inputs.table, weights, are_stumps)
                del cohort  # to free its X before the next cohort's is sent
    if validation is not None:
        warn_of_unseen_levels([x.used_categories() for _, x in results], validation.table)
    return results


def _within_reach(inputs: _Inputs, backend: Backend) -> _Inputs:
    """Bring the tables to the host, unless they are on the back end that trains already."""
    if inputs is None or backend_of(first_table(inputs.table)) is backend:
        return inputs
    return replace(inputs, table=tables_on_host(inputs.table))


class _Rows(NamedTuple):
    """Every model's targets and weights, on the host. Each array is [1 or model, ...]."""

    inputs: Inputs
    target: NDArray[Any]  # each model's own labels from 0, or float64 values
    present: Bools  # whether a model's live rows have each label
    weights: Floats  # after `class_weight`, and 0 where a row is held out
    class_factors: Floats | None  # of the learner's own `class_weight`
    held: Bools | None  # the rows that are held out for validation
    validation: Inputs | None  # the validation rows that the user gave instead
    home: Backend  # where the user's X lives

    def of_model(self, model: int) -> TrainingTargets:
        target, weights, present = (
            x[model % len(x)] for x in (self.target, self.weights, self.present)
        )
        return TrainingTargets(target, weights, int(present.sum()))

    def fit(self, job: Job, cohort: Cohort, shared_forms: SharedForms) -> Models:
        """Fit one cohort's models on the device where its X is."""
        with engine_on(backend_of(cohort.X), job.spec.n_jobs) as engine:
            data = self.data_of(job.spec, cohort, engine, shared_forms)
            return _fit_job(job, data, self.validation_of(job, data, cohort))

    def data_of(
        self, spec: Spec, cohort: Cohort, engine: Engine, shared_forms: SharedForms
    ) -> TrainingData:
        """Pick out a cohort's targets and weights, to go with its X."""
        X = cohort.X
        picked_from = None
        target, weights, factors = (
            None if x is None else _without_padding(x, cohort.models, X)
            for x in (self.target, self.weights, self.class_factors)
        )
        assert target is not None
        assert weights is not None
        # Bins are placed by weight, so models with different weights cannot share them.
        has_own_bins = len(weights) > 1 and getattr(spec.learner, "max_bins", None) is not None
        if has_own_bins and not stays_compact(*X.shape[1:]):
            X = dense(X)  # so that each model can be given a table, and all train together
        if cohort.whole is not None and cohort.features is not None:
            picked_from = cohort.whole, cohort.features
        is_shared = len(self.inputs.table.shape) == 2 and not cohort.schemas[0].categories
        # Sorted forms are kept for later jobs only if those jobs will see the same X.
        if not is_shared or (cohort.features is not None and picked_from is None):
            shared_forms = SharedForms()
        backend = backend_of(X)
        return TrainingData(backend, engine, X, target, weights, factors, shared_forms, picked_from)

    def validation_of(self, job: Job, data: TrainingData, cohort: Cohort) -> Validation | None:
        """Ready a cohort's validation rows, if it stops early: those given, or those held out."""
        stopping = job.spec.stopping
        given = self.validation
        models = cohort.models
        if stopping is None:
            return None
        if given is None:
            assert self.held is not None
            rows = held_out_rows(data, self.inputs, models, self.held[models])
        else:
            target = _without_padding(given.target, models, cohort.X_val)
            weights = _without_padding(given.weights, models, cohort.X_val)
            rows = Inputs(cohort.X_val, target, given.labels, weights, given.n_rows, job.names)
        return ValidationRows(job, data, stopping, rows, self.home)


def _without_padding(by_row: NDArray[Any], models: Ints, X: Array) -> NDArray[Any]:
    """Pick out some models' part of a [1 or model, row] array, cut to the length of their X."""
    own: NDArray[Any] = rows_of(by_row[:, : X.shape[1]], models)
    return own


def _job_of(
    spec: Spec,
    per_model: PerModel,
    progress: Progress,
    prior: Fitted | None,
    rows: _Rows,
    cohort: Cohort,
) -> Job:
    """Build the `Job` for one cohort: its models' arguments, classes and constraints."""
    models, inputs = cohort.models, rows.inputs
    present = rows_of(rows.present, models)
    classes = np.nonzero(present)[1].reshape(len(present), -1)
    return Job(
        spec,
        PerModel._make(x[models] for x in per_model),
        inputs.labels,
        classes=np.broadcast_to(classes, (len(models), classes.shape[1])),
        n_rows=np.broadcast_to(rows_of(inputs.n_rows, models), len(models)),
        signs=cohort.signs,
        progress=progress,
        names=None if inputs.names is None else inputs.names.select(models),
        prior=None if prior is None else prior.models,
    )


def _fit_job(job: Job, data: TrainingData, validation: Validation | None) -> Models:
    """Boost, bag or fit alone, as the spec says."""
    if getattr(job.spec.learner, "n_directions", 0):
        scales = job.prior.scales if job.prior else oblique_scales(data, job.n_models)
        job = replace(job, scales=scales)
    if job.spec.bagging:
        return bag(job, data, job.spec.bagging)
    if job.spec.method.rule is None:
        return fit_alone(job, data)
    return boost(job, data, validation)


def _with_held_out(fitted: Models, held: Bools | None, cohort: Cohort, fraction: float) -> Models:
    """Record in each model what share of its rows was held out for validation."""
    if fitted.stops is None:
        return fitted
    share = np.zeros(len(cohort.models))
    if held is not None:
        share[held[cohort.models].any(axis=1)] = fraction
    return replace(fitted, stops=fitted.stops._replace(held_out=share))


def training_weights(
    spec: Spec, inputs: Inputs, seed: Ints, fraction: float
) -> tuple[Floats, Bools | None]:
    """Work out the weights to train on: apply `class_weight`, and give held-out rows 0.

    Returns the [1 or model, row] weights, and a [model, row] mask of any rows that were held out.

    fraction: the share of the live rows to hold out for validation.
    """
    weights = inputs.weights
    held = None
    if isinstance(spec.class_weight, dict):
        check_class_names(spec.class_weight, inputs.labels)
        weights = weigh_classes(inputs, spec.class_weight)
    if fraction:
        fewest = spec.stopping.fewest_rows if spec.stopping else None
        keeps_event = spec.method.rule is not None and spec.method.rule.learns_from_events
        held = hold_out(inputs, weights > 0, seed, fraction, fewest, keeps_event)
        weights = weights * ~held
    if spec.class_weight == "balanced" and inputs.labels is not None:
        weights = balance(inputs.target, weights, len(inputs.labels))
    return weights, held


def _learners_class_factors(spec: Spec, inputs: Inputs, weights: Floats) -> Floats | None:
    """Work out what a tree's own `class_weight` multiplies each row's weight by.

    Here "balanced" goes by each class's count of live rows, and not by their weights.
    """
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
    class_of_label = np.maximum(np.cumsum(present, axis=1) - 1, 0).astype(narrow)
    return np.take_along_axis(class_of_label, target, axis=1)


def _present_classes(inputs: Inputs, weights: Floats) -> Bools:
    """Whether each model has each label, as [1 or model, label]. Regression has no labels."""
    if inputs.labels is None:
        return np.zeros((1, 0), bool)
    return by_class(inputs.target, weights > 0, len(inputs.labels)) > 0


def _n_telling(inputs: Inputs, weights: Floats) -> NDArray[Any]:
    """Count each model's live rows outside its largest class, or whose target is not 0."""
    if inputs.labels is None:
        return np.asarray(np.count_nonzero((weights > 0) & (inputs.target != 0), axis=1))
    counts = by_class(inputs.target, weights > 0, len(inputs.labels))
    return np.asarray(counts.sum(axis=1) - counts.max(axis=1))


def _may_get_means(cells: FrameColumn) -> bool:
    """Whether a column has so many levels that it may be encoded by their mean targets."""
    return cells.kind == "category" and len(cells.distinct.values) > MOST_INDICATORS


def _alike_in_target(inputs: Inputs, weights: Floats, present: Bools, n_models: int) -> list[Ints]:
    """Part the models into sets that agree in their count of classes and their target encoding."""
    keys = [present.sum(axis=1)]
    table = inputs.table
    if isinstance(table, Frame) and n_models > 1 and any(map(_may_get_means, table.columns)):
        keys += [_row_numbers(inputs.target), _row_numbers(weights)]  # the means depend on both
    set_of = _row_numbers(np.column_stack([np.broadcast_to(key, n_models) for key in keys]))
    return np.split(np.argsort(set_of, kind="stable"), np.cumsum(np.bincount(set_of))[:-1])


def _row_numbers(x: NDArray[Any]) -> Ints:
    """Give each row of an array an integer from 0, which is the same for equal rows."""
    return np.zeros(1, np.int64) if len(x) == 1 else np.unique(x, axis=0, return_inverse=True)[1]
