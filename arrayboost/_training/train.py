"""From rows that have been read to fitted models, for one model or for thousands."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._data.constraints import signs_by_feature
from .._data.data_warnings import warn_of_new_levels, warn_of_unseen_levels
from .._data.model_names import Names
from .._data.rows import Rows
from .._fitted.models import Fitted, Models
from .._runtime.backends import Backend
from .._runtime.devices import backend_for
from .._runtime.engines import engine_on
from .._scoring.truth import among_labels
from .._types import Bools, Ints
from .bagging import bag, fit_alone
from .boosting.booster import Validation
from .boosting.checks import check_warm_start
from .boosting.local_booster import boost
from .boosting.rates import settled_rates
from .boosting.validation import ValidationRows
from .cohorts.encodings import Encoding, encodings_of
from .cohorts.own_schemas import Finished, as_separate_fits, with_decimals
from .cohorts.parting import cohorts_of
from .cohorts.tables import training_rows, validation_rows
from .job import Job, SharedTable, TrainingData
from .planning.memory_estimate import require_room_to_train
from .prepare import oblique_scales
from .progress import Progress
from .spec import PerModel, Spec
from .weighing import weigh


class Request(NamedTuple):
    """Some models to train, with their rows."""

    per_model: PerModel
    rows: Rows
    validation: Rows | None = None  # the user's own, for early stopping
    columns: Bools | None = None  # [model, column] those that each may use, unless all
    names: Names | None = None  # if they are in a batch

    def select(self, models: Ints) -> "Request":
        if len(models) == len(self.per_model.seed):
            return self
        return Request(
            PerModel._make(x[models] for x in self.per_model),
            self.rows.select(models),
            self.validation and self.validation.select(models),
            None if self.columns is None else self.columns[models],
            self.names and self.names.select(models),
        )


def train(
    spec: Spec,
    request: Request,
    progress: Progress,
    prior: Fitted | None = None,
    sent: dict[Backend, SharedTable] | None = None,
) -> list[tuple[Ints, Fitted]]:
    """Fit the models, and return them in sets, each with the indices of its models.

    The models of a set have the same count of classes and the same schema.
    prior: the fitted model that a warm start goes on from.
    sent: carries a shared table that is on a device already from call to call.
    """
    per_model, rows, given, columns, names = request
    n_models, home, sent = len(per_model.seed), rows.table.backend, {} if sent is None else sent
    backend = backend_for(spec.device, home)
    require_room_to_train(spec, rows, backend)
    rows, given = _within_reach(rows, backend), given and _within_reach(given, backend)

    # Weigh: each model's weights, classes and learning rate, and the rows that it holds out.
    draws = _draws_validation_rows(spec, given, n_models)
    share = np.where(draws, spec.stopping.fraction if spec.stopping else 0.0, 0.0)
    weighed = weigh(spec, rows, per_model.seed, share, names, keeps_classes=prior is not None)
    rates = settled_rates(spec, per_model.rate, weighed.n_telling, prior and prior.models)
    per_model = per_model._replace(rate=rates)
    n_classes = np.broadcast_to(weighed.classes.n_classes, n_models)
    given = given and among_labels(given, rows.labels)

    # Part: by encoding, and then into cohorts.
    if prior is None:
        encodings = encodings_of(weighed, n_models, spec.ignores_constants and columns is None)
    else:
        check_warm_start(spec, prior.models, weighed.rows)
        warn_of_new_levels(prior.schema, rows.table, weighed.rows.weights[0] > 0)
        encodings = [Encoding(np.arange(1), prior.schema)]

    def signs_of(encoding: Encoding) -> Any:
        constraint = getattr(spec.learner, "monotonic_cst", None)
        return signs_by_feature(constraint, encoding.schema, int(n_classes[encoding.models].max()))

    finished, must_agree = list[Finished](), np.column_stack([n_classes, draws])
    for cohort in cohorts_of(encodings, rows, must_agree, columns, signs_of, backend):
        models = cohort.models
        job = Job(
            spec,
            PerModel._make(x[models] for x in per_model),
            rows.labels,
            weighed.classes.of(models),
            rows.lengths(n_models)[models],
            cohort.signs,
            progress,
            names and names.select(models),
            prior and prior.models,
        )
        with backend.selected(), engine_on(backend, spec.n_jobs) as engine:
            data, tables, decimals = training_rows(spec, cohort, weighed, backend, engine, sent)
            scored = weighed.held if draws[models[0]] else given
            validation = None
            if scored is not None:
                scored = validation_rows(cohort, scored, backend)
                validation = ValidationRows.of(job, data, scored, home)
            fitted = _fit_job(job, data, validation)
        if fitted.stops is not None:
            fitted = replace(
                fitted, stops=fitted.stops._replace(held_out=weighed.held_share[models])
            )
        are_stumps = getattr(spec.learner, "max_depth", None) == 1
        finished += as_separate_fits(
            cohort, fitted, tables, decimals, data.weights if are_stumps else None
        )
        del data, tables, scored, validation  # to free its X before the next cohort's is sent
    results = with_decimals(finished)
    if given is not None:
        readers = [(models, fitted.used_categories()) for models, fitted in results]
        warn_of_unseen_levels(readers, given.table, given.ranges, names)
    return results


def _within_reach(rows: Rows, backend: Backend) -> Rows:
    """Bring a table to the host, unless it is on the back end that trains already."""
    return rows if rows.table.backend is backend else replace(rows, table=rows.table.to_host())


def _draws_validation_rows(spec: Spec, given: Rows | None, n_models: int) -> Bools:
    """Whether each model holds rows out. A group does so if it was given too few for a score."""
    if given is None or spec.fewest_validation_rows is None:
        return np.full(n_models, spec.stopping is not None and given is None)
    return given.count(given.weights > 0) < spec.fewest_validation_rows


def _fit_job(job: Job, data: TrainingData, validation: Validation | None) -> Models:
    """Boost, bag or fit alone, as the spec says."""
    if getattr(job.spec.learner, "n_directions", 0):
        scales = job.prior.scales if job.prior else oblique_scales(data, job.n_models)
        job = replace(job, scales=scales)
    if job.spec.bagging:
        return bag(job, data, job.spec.bagging)
    return fit_alone(job, data) if job.spec.method.rule is None else boost(job, data, validation)
