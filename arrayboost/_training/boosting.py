"""The boosting loop. The host looks in only between stretches of rounds."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from .._core.boosting import Outcome, Round, Rule, State
from .._core.learner import Settings, Task
from .._core.projections import Scales
from .._core.random_bits import Stream
from .._core.trees import keeps_shapes
from .._core.weights import to_fixed
from .._fitted.ensembles import (
    FINISHED,
    PERFECT,
    Ensembles,
    Learners,
    Rounds,
    concat_learners,
    lanes_for,
)
from .._fitted.ensembles import Rule as RuleName
from .._fitted.forest import places_within
from .._fitted.predictor import Predictor
from .._runtime.backends import to_host
from .._runtime.engines import HOST_ENGINE
from .._runtime.graphs import capture_on, repeat
from .._types import Floats, Ints
from .job import Job, Validation, sources_of
from .outside import Outside, OutsideLearner
from .replay import rate_on, replay, start
from .slices import Slice, collect, map_slices
from .stopping import best_rounds, keep_best, rounds_to_keep, stop_codes, with_perfect_votes

_FIRST_STRETCH = 4  # many fits end at once; the stretches then double
_LONGEST_STRETCH = 128
_CPU_CELLS_PER_STRETCH = 2**26  # about a tenth of a second


def boost(job: Job, name: RuleName, loss: str, learner: Settings | Outside) -> Ensembles:
    if isinstance(learner, Outside):
        return _boost(job, name, loss, learner, None)
    units, lanes = np.ones(len(job.seed), np.int64), lanes_for(name, job.n_classes)
    return Ensembles.concat(
        map_slices(job, learner, units, lanes, partial(_boost, job, name, loss, learner))
    )


def _boost(
    job: Job, name: RuleName, loss: str, settings: Settings | Outside, part: Slice | None
) -> Ensembles:
    engine, backend = job.engine, job.backend
    models = np.arange(1) if part is None else part.models
    lanes = lanes_for(name, job.n_classes)
    of_member = np.repeat(models, lanes)
    target, inputs = job.send_rows(job.target, of_member), job.send_rows(job.weights, of_member)
    rule, weights = start(engine, name, loss, job.n_classes, target, inputs)

    learner: Any
    gather: Callable[[list[Any]], Learners]
    if part is None:
        assert isinstance(settings, Outside)
        learner = OutsideLearner(job, settings, rule.target)
        gather, capture, longest = learner.collect, None, 1
    else:
        learner = part.learner(Task(rule.target, rule.live.mask, to_fixed(engine, weights)))
        gather, longest = partial(collect, learner), _longest_stretch(job, part, len(of_member))
        capture = capture_on(backend) if keeps_shapes(engine, part.settings) else None

    history = _History(
        job,
        name,
        replace(rule, engine=HOST_ENGINE),
        models,
        part.scales if part else None,
        settings.is_random,
    )
    if job.prior is not None:
        weights, is_perfect = replay(backend, job.prior, rule, weights, job.X)
        if is_perfect and job.prior.models.stop[0] == PERFECT:
            return job.prior
        history.resume(job.prior)
    key = backend.send(job.keys(Stream.LEARNER, of_member, np.arange(len(of_member)) % lanes))
    step = Round(
        engine,
        learner,
        rule,
        rate_on(backend, job.rate[of_member]),
        key,
        part is None or settings.is_random,
    )
    state = State(weights, backend.send(np.array([history.n_rounds])))
    rounds = repeat(engine.xp, step, state, capture, job.progress.warn_once)
    del weights, state

    def run(count: int) -> None:
        records, outcomes = zip(*(next(rounds) for _ in range(count)), strict=True)
        history.add(gather(list(records)), *_on_host(job, outcomes, lanes))

    limit = job.n_estimators[models]
    reported, stretch = min(history.n_rounds, int(limit.sum())), _FIRST_STRETCH
    with closing(rounds):
        while history.goes_on():
            # A map of one item runs here, unless the fit has been interrupted on another thread.
            engine.map(run, [min(stretch, longest, int(limit.max()) - history.n_rounds)])
            stretch = min(2 * stretch, _LONGEST_STRETCH)
            done = int(np.minimum(limit, history.n_rounds).sum())
            job.progress.advance(done - reported)
            reported = done
    return history.result()


def _longest_stretch(job: Job, part: Slice, n_members: int) -> int:
    if keeps_shapes(job.engine, part.settings):
        return _LONGEST_STRETCH // 4
    levels = 1 if part.settings.is_axis_stump else 8 * (part.settings.max_depth or 32)
    cells = n_members * job.X.shape[1] * job.X.shape[2] * (part.settings.criterion.n_channels - 1)
    return int(max(min(_CPU_CELLS_PER_STRETCH // (cells * levels), 1024 // levels), 1))


def _on_host(job: Job, outcomes: tuple[Outcome, ...], lanes: int) -> tuple[Floats, Floats]:
    """[round, model, lane] errors and shrinkages; no lanes for what the rule does not report."""
    errors, shrinkages = zip(*outcomes, strict=True)
    error = to_host(job.engine.join(errors)).reshape(len(outcomes), -1, lanes)
    if shrinkages[0] is None:
        return error, error[..., :0]
    return error, to_host(job.engine.join(shrinkages)).reshape(error.shape)


@dataclass
class _History:
    """The rounds that a slice has run. A model that has stopped runs on, and is cut back later."""

    job: Job
    name: RuleName
    rule: Rule  # on the host, for its votes
    models: Ints
    scales: Scales | None
    is_random: bool
    n_rounds: int = 0
    learners: list[Learners] = field(default_factory=list)
    stretches: list[tuple[Any, ...]] = field(
        default_factory=list
    )  # each array is [round, model, ...]
    stopped: Any = False  # [model] bool
    scores: list[Floats] = field(default_factory=list)  # [model] for each round that was validated

    def resume(self, prior: Ensembles) -> None:
        vote, rate, error, shrinkage, _ = (x[:, None] for x in prior.rounds)
        self._append(prior.learners, np.full(vote.shape, FINISHED), vote, rate, error, shrinkage)

    def add(self, learners: Learners, error: Floats, shrinkage: Floats) -> None:
        rate = np.broadcast_to(self.job.rate[self.models], error.shape[:2])
        codes = stop_codes(self.name, self.rule, error, self.is_random)
        self._append(learners, codes, self.rule.votes(error[..., 0], rate), rate, error, shrinkage)
        self.stopped |= (codes != FINISHED).any(axis=0)

    def goes_on(self) -> bool:
        validation, n_scored = self.job.validation, len(self.scores)
        # Each look rebuilds the model, so they grow further apart.
        if validation and self.n_rounds - n_scored >= max(
            min(validation.patience, 32), n_scored // 8
        ):
            scores = self._validate(validation, self._ensembles())
            self.stopped |= best_rounds(scores, validation.patience)[1] <= self.n_rounds
        return not np.all(self.stopped | (self.n_rounds >= self.job.n_estimators[self.models]))

    def result(self) -> Ensembles:
        ensembles, validation = self._ensembles(), self.job.validation
        if validation is None:
            return ensembles
        return keep_best(ensembles, self._validate(validation, ensembles), validation.patience)

    def _append(self, learners: Learners, *arrays: Any) -> None:
        self.learners.append(learners)
        self.stretches.append(arrays)
        self.n_rounds += len(arrays[0])

    def _ensembles(self) -> Ensembles:
        codes, *by_round = (np.concatenate(arrays) for arrays in zip(*self.stretches, strict=True))
        kept, reason = rounds_to_keep(self.name, codes, self.job.n_estimators[self.models])
        n_models, lanes = by_round[2].shape[1:]
        index, model = places_within(kept), np.repeat(np.arange(n_models), kept)
        trees = ((index * n_models + model)[:, None] * lanes + np.arange(lanes)).ravel()
        vote, rate, error, shrinkage = (x[index, model] for x in by_round)
        ensembles = Ensembles(
            self.name,
            concat_learners(self.learners).select(trees),
            Rounds(vote, rate, error, shrinkage, np.empty((len(vote), 0), np.int64)),
            self.job.describe(self.models, kept, self.scales)._replace(stop=reason),
        )
        return with_perfect_votes(self.job, self.models, ensembles)

    def _validate(self, validation: Validation, ensembles: Ensembles) -> Floats:
        """[model, round] scores so far, and NaN past a model's last round."""
        job, n_rounds = self.job, ensembles.models.n_rounds
        X = sources_of(job.backend, validation.X, self.models)
        if len(self.scores) < n_rounds.max():
            for answers in Predictor(ensembles, job.backend).stages(
                job.engine, X, len(self.scores)
            ):
                count = len(self.scores) + 1
                scores = validation.judge(self.models, ensembles, count, answers)
                self.scores.append(np.where(count <= n_rounds, scores, np.nan))
        return np.column_stack(self.scores or [np.full(len(n_rounds), np.nan)])
