"""Boosting models whose rows lie on one device."""

from collections.abc import Generator
from contextlib import closing
from typing import NamedTuple

import numpy as np

from ..._core.boosting_round import Round, State
from ..._core.engine import Array
from ..._core.learners.learner import Task
from ..._core.learners.resampling import Resampled
from ..._core.rules.rule import PERFECT, Examples, Outcome
from ..._core.weights import MOST_MEMBERS, fixed_weights
from ..._data.parameters import UnsuitableError
from ..._data.rows import rows_of
from ..._fitted.models import Models, concat_models
from ..._runtime.backends import map_arrays
from ..._runtime.engines import HOST_ENGINE
from ..._runtime.graphs import capture_on, repeat
from ..._types import Ints
from ..job import Job, TrainingData, tables_of
from ..outside import OutsideLearner
from ..planning.plan import FOR_OUTSIDE_LEARNERS
from ..slices import Slice, fit_in_slices
from ..spec import Outside
from .booster import HardestRows, Validation, round_of
from .checks import check_live_targets
from .loop import run_rounds
from .resuming import origin_on, retrace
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
    rounds = _Rounds(job, data, validation)
    if isinstance(job.spec.learner, Outside):
        learner = OutsideLearner(job, data, job.spec.learner)
        job.progress.explain(FOR_OUTSIDE_LEARNERS.reasons)
        return rounds.fit(
            Slice(FOR_OUTSIDE_LEARNERS, slice(0, 1), np.arange(1), lambda *_: learner)
        )
    settings = job.settings(data.X.shape[2])
    units = np.ones(job.n_models, np.int64)
    return concat_models(with_same_width(fit_in_slices(job, data, settings, units, rounds)))


class _Rounds(NamedTuple):
    """Runs all the rounds of one slice of models."""

    job: Job
    data: TrainingData
    validation: Validation | None

    def fit(self, these: Slice) -> Models:
        job, validation = self.job, self.validation and self.validation.select(these.models)
        with closing(LocalBooster(job, self.data, these)) as booster:
            if job.prior is not None and booster.is_perfect_already:
                return job.prior
            return run_rounds(job, these.plan, these.models, booster, validation)


class LocalBooster:
    """Runs the rounds of one slice of models on their device. Close it to free any CUDA graph."""

    step: Round

    def __init__(self, job: Job, data: TrainingData, these: Slice) -> None:
        self._job, self._data, self._slice = job, data, these
        self._rounds: Generator[tuple[State, Outcome], None, None] | None = None
        self._n_ready = 0  # the coming rounds that have been drawn for
        rows = self._start(these.models)
        prior = job.prior
        self.is_perfect_already = False
        n_rounds = 0
        # A warm start takes the rows through the fitted rounds first. If those ended with a learner
        # that is perfect on these rows too, there is nothing to add.
        if prior is not None and prior.stops is not None:
            rows, makes_no_error = retrace(data.backend, prior, self.step.rule, rows, data.X)
            self.is_perfect_already = makes_no_error and prior.stops.stop[0] == PERFECT
            n_rounds = int(prior.n_rounds[0])
        self._rows, self._n_before, self._n_rounds = rows, n_rounds, n_rounds

    def run(self, n_rounds: int) -> list[Outcome]:
        self._data.engine.threads.check()  # raises if the fit was interrupted on another thread
        rounds = self._rounds if self._rounds and self._n_ready else self._ahead()
        outcomes = []
        for _ in range(min(n_rounds, self._n_ready)):
            (self._rows, _), outcome = next(rounds)
            outcomes.append(outcome)
        self._n_ready -= len(outcomes)
        self._n_rounds += len(outcomes)
        return outcomes

    def go_on_with(self, places: Ints) -> None:
        xp = self._data.engine.xp
        n_members = self._job.n_members
        members = (places[:, None] * n_members + np.arange(n_members)).ravel()
        index = self._data.backend.send(members)
        self._rows = map_arrays(lambda x: xp.take(x, index, axis=0), self._rows)
        self.close()
        del self.step, self._undrawn  # to free the old learner before the new one is made
        self._start(self._models[places])

    def hardest_rows(self, models: Ints, fitted: Models) -> HardestRows:
        data = self._data
        X = tables_of(data.backend, data.X, models)
        weights = fixed_weights(HOST_ENGINE, rows_of(data.weights, models))
        target = rows_of(data.target, models)
        return hardest_rows(data.backend, data.engine, fitted, X, target, weights)

    def close(self) -> None:
        if self._rounds is not None:
            self._rounds.close()
        self._rounds = None

    def _start(self, models: Ints) -> Array:
        """Ready the rule and the learner for some models, and return the rule's first state."""
        job = self._job
        data = self._data
        rule = job.spec.new_rule()
        owners = np.repeat(models, job.n_members)  # each member's model
        target, weights = (data.send_rows(x, owners) for x in (data.target, data.weights))
        origin = origin_on(data.backend, job.prior)
        rows = rule.start(Examples(data.engine, target, weights, job.n_classes, origin))

        task = Task(rule.target, rule.live.mask, fixed_weights(data.engine, weights))
        learner = self._slice.new_learner(owners, task)
        if job.spec.resamples:
            learner = Resampled(data.engine, learner)
        self._models = models
        self.step = self._undrawn = round_of(job, data.backend, models, rule, learner)
        return rows

    def _ahead(self) -> Generator[tuple[State, Outcome], None, None]:
        """Draw for the coming rounds and set them going, to be replayed if the plan says so."""
        data, plan = self._data, self._slice.plan
        self.close()
        self.step = self._undrawn  # to free the last rounds' draws first
        to_go = int(self._job.per_model.n_estimators[self._models].max()) - self._n_rounds
        self._n_ready = min(to_go, plan.ahead_after(self._n_rounds - self._n_before))
        self.step, state = self.step.ahead(self._rows, self._n_rounds, self._n_ready)
        is_worth_it = plan.captures and self._n_ready >= plan.fewest_to_capture
        capture = capture_on(data.backend) if is_worth_it else None
        self._rounds = repeat(
            data.engine.xp, self.step, state, capture, self._job.progress.warn_once
        )
        return self._rounds
