"""Boosting models whose rows lie on one device."""

from collections.abc import Generator
from contextlib import closing
from functools import partial
from itertools import islice

import numpy as np

from .._core.boosting_round import State
from .._core.learners.learner import Task
from .._core.learners.resampling import Resampled
from .._core.rules.rule import PERFECT, Outcome
from .._core.weights import MOST_MEMBERS, fixed_weights
from .._data.parameters import UnsuitableError
from .._fitted.models import Models, concat_models
from .._runtime.engines import HOST_ENGINE
from .._runtime.graphs import capture_on, repeat
from .._types import Ints
from .booster import HardestRows, Validation, round_of
from .boosting import run_rounds
from .checks import check_live_targets
from .job import Job, TrainingData, rows_of, tables_of
from .outside import OutsideLearner
from .plan import FOR_OUTSIDE_LEARNERS
from .resuming import origin_on, replay
from .slices import Slice, fit_in_slices
from .spec import Outside
from .stopping import hardest_rows, with_same_width


def boost(job: Job, data: TrainingData, validation: Validation | None) -> Models:
    """Boost all of a job's models."""
    if job.n_members > MOST_MEMBERS:
        raise UnsuitableError(
            f"algorithm={job.spec.name!r} takes at most {MOST_MEMBERS:,} classes, "
            f"and y has {job.n_classes:,}."
        )
    if job.n_classes == 0:
        check_live_targets(job.spec, data.target, data.weights, job.names)
    fit = partial(_boost_slice, job, data, validation)
    if isinstance(job.spec.learner, Outside):
        learner = OutsideLearner(job, data, job.spec.learner)
        job.progress.explain(FOR_OUTSIDE_LEARNERS.reasons)
        return fit(Slice(FOR_OUTSIDE_LEARNERS, slice(0, 1), np.arange(1), lambda *_: learner))
    settings, units = job.settings(data.X.shape[2]), np.ones(job.n_models, np.int64)
    return concat_models(with_same_width(fit_in_slices(job, data, settings, units, fit)))


def _boost_slice(
    job: Job, data: TrainingData, validation: Validation | None, these: Slice
) -> Models:
    with closing(LocalBooster(job, data, these)) as booster:
        if job.prior is not None and booster.is_perfect_already:
            return job.prior
        return run_rounds(job, these.plan, these.models, booster, validation)


class LocalBooster:
    """The `Booster` of one slice. Close it to free any CUDA graph."""

    def __init__(self, job: Job, data: TrainingData, these: Slice) -> None:
        self._data, engine, backend = data, data.engine, data.backend
        kind, prior = job.spec.method.rule, job.prior
        assert kind is not None
        owners = np.repeat(these.models, job.n_members)
        target, weights = (data.send_rows(x, owners) for x in (data.target, data.weights))
        origin = origin_on(backend, prior)
        rule, rows = kind.start(engine, target, weights, job.n_classes, job.spec.loss, origin)

        task = Task(rule.target, rule.live.mask, fixed_weights(engine, weights))
        learner = these.new_learner(owners, task)
        if job.spec.resamples:
            learner = Resampled(engine, learner)
        self.step = round_of(job, backend, these.models, rule, learner)

        self.is_perfect_already, n_rounds = False, 0
        if prior is not None and prior.stops is not None:
            rows, makes_no_error = replay(backend, prior, rule, rows, data.X)
            self.is_perfect_already = makes_no_error and prior.stops.stop[0] == PERFECT
            n_rounds = int(prior.n_rounds[0])
        state = State(rows, backend.send(np.array([n_rounds])))
        capture = capture_on(backend) if these.plan.captures else None
        self._rounds: Generator[Outcome, None, None] = repeat(
            engine.xp, self.step, state, capture, job.progress.warn_once
        )

    def run(self, n_rounds: int) -> list[Outcome]:
        self._data.engine.threads.check()  # raises if the fit was interrupted on another thread
        return list(islice(self._rounds, n_rounds))

    def hardest_rows(self, models: Ints, fitted: Models) -> HardestRows:
        data = self._data
        X = tables_of(data.backend, data.X, models)
        weights = fixed_weights(HOST_ENGINE, rows_of(data.weights, models))
        target = rows_of(data.target, models)
        return hardest_rows(data.backend, data.engine, fitted, X, target, weights)

    def close(self) -> None:
        self._rounds.close()
