"""Collecting the rounds that some models have run, and deciding when each has stopped.

The device runs on for many rounds between looks, so a model may have run past the round at which
it should have stopped. Such a model is cut back here.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from ..._core.learners.learner import Nodes
from ..._core.rules.rule import FINISHED, Origin, Outcome
from ..._data.model_names import whose
from ..._data.numbering import places_within
from ..._data.parameters import UnsuitableError
from ..._fitted.models import Learners, Models, Rounds, Stops, concat
from ..._fitted.trees import Forest
from ..._runtime.backends import backend_of, map_arrays, to_host
from ..._types import Bools, Floats, Ints
from ..job import Job
from .booster import Booster, Validation
from .stopping import best_rounds, keep_best, rounds_to_keep, with_perfect_votes


@dataclass
class History:
    """Collects rounds on the host, and decides when their models have stopped."""

    job: Job
    models: Ints  # their indices in the job
    booster: Booster
    validation: Validation | None
    origin: Origin | None  # [model, member] the constant that the rule starts from, if any
    stopped: Bools  # [model]
    n_rounds: int = 0
    n_resumed: int = 0  # how many of those rounds a warm start found already fitted
    # These have an item for each look, whose axes are [round, model, ...].
    learners: list[Learners] = field(default_factory=list)
    rounds: list[Rounds] = field(default_factory=list)
    codes: list[Ints] = field(default_factory=list)  # indices into STOP_REASONS
    # This has a [model] item for each round that has been validated.
    scores: list[Floats] = field(default_factory=list)

    @classmethod
    def begin(
        cls, job: Job, models: Ints, booster: Booster, validation: Validation | None
    ) -> "History":
        """Start a history, which is empty unless a warm start brings its fitted rounds."""
        origin = map_arrays(lambda x: to_host(x).reshape(len(models), -1), booster.step.rule.origin)
        history = cls(job, models, booster, validation, origin, np.zeros(len(models), bool))
        if job.prior is not None and job.prior.rounds is not None:
            rounds = map_arrays(lambda x: x[:, None], job.prior.rounds)
            history._append(job.prior.learners, rounds, np.full(rounds.vote.shape, FINISHED))
            history.n_resumed = history.n_rounds
        return history

    def only(self, is_kept: Bools) -> "History":
        """Pick out the history of some models, so that the stopped and the running can part."""
        shape = self.n_rounds, len(self.models), self.job.n_members
        trees = np.arange(np.prod(shape)).reshape(shape)[:, is_kept].ravel()
        return replace(
            self,
            models=self.models[is_kept],
            validation=self.validation and self.validation.select(np.flatnonzero(is_kept)),
            origin=map_arrays(lambda x: x[is_kept], self.origin),
            stopped=self.stopped[is_kept],
            learners=[concat(self.learners).select(trees)],
            rounds=[map_arrays(lambda x: x[:, is_kept], concat(self.rounds))],
            codes=[concat(self.codes)[:, is_kept]],
            scores=[x[is_kept] for x in self.scores],
        )

    def add(self, outcomes: list[Outcome]) -> None:
        """Bring some new rounds to the host, and note the models that they have stopped."""
        job = self.job
        rule = self.booster.step.rule
        learner = self.booster.step.learner
        engine = rule.engine
        records, errors, shrinkages = zip(*outcomes, strict=True)
        shape = len(outcomes), len(self.models), job.n_members
        error = engine.xp.reshape(engine.join(errors), shape)
        shrinkage = None
        if shrinkages[0] is not None:
            shrinkage = to_host(engine.join(shrinkages)).reshape(shape)
        rate = np.broadcast_to(job.per_model.rate[self.models], shape[:2])
        vote = to_host(rule.votes(error[..., 0], backend_of(error).send(rate)))
        # FINISHED is the lowest code, so a model stops only if all its members would.
        codes = to_host(rule.stop_codes(error, learner.is_random)).min(axis=2)
        learners = learner.collect(list(records))
        if isinstance(learners, Nodes):
            learners = Forest.from_nodes(map_arrays(to_host, learners))

        before = self._n_learners()
        self._append(learners, Rounds(vote, rate, to_host(error), shrinkage), codes)
        self.stopped |= (codes != FINISHED).any(axis=0)
        job.progress.advance(self._n_learners() - before)

    def rounds_to_go(self) -> Ints:
        """The most rounds that each model may still need, which is 0 once it has stopped."""
        validation = self.validation
        n_scored = len(self.scores)
        # Scoring rebuilds the models, so it is done less often as the rounds mount up.
        n_unscored = self.n_rounds - n_scored
        if validation and n_unscored >= max(min(validation.patience, 16), n_scored // 8):
            scores = self._validate(validation, self._so_far())
            _, needed = best_rounds(scores, validation.patience, self.n_resumed)
            self.stopped |= (needed <= self.n_rounds) & ~self._is_excused(scores)
        return np.where(self.stopped, 0, np.maximum(self._limit - self.n_rounds, 0))

    def result(self) -> Models:
        """Make the fitted models, each cut back to its last round or to its best."""
        fitted = self._so_far()
        validation = self.validation
        if validation is None:
            return fitted
        scores = self._validate(validation, fitted)
        is_unscored = np.isnan(scores).all(axis=1) & (fitted.n_rounds > 0)
        if (is_unscored & ~self._is_excused(scores)).any():
            place = int(is_unscored.argmax())
            which = whose(self.job.names, self.models[place])
            raise UnsuitableError(
                f"The validation score{which} is never a number, because "
                f"{validation.fault(place)}. Give early stopping more rows, or another scoring."
            )
        return keep_best(fitted, scores, validation.patience, self.n_resumed)

    @property
    def _limit(self) -> Ints:
        return self.job.per_model.n_estimators[self.models]

    def _is_excused(self, scores: Floats) -> Bools:
        """Whether each model has never had a validation score, and may run on without one."""
        stopping = self.job.spec.stopping
        return np.asarray(np.isnan(scores).all(axis=1) & bool(stopping and stopping.is_optional))

    def _n_learners(self) -> int:
        """Count the rounds so far over all the models, for the progress bar."""
        return int(np.minimum(self._limit, self.n_rounds).sum())

    def _append(self, learners: Learners, rounds: Rounds, codes: Ints) -> None:
        self.learners.append(learners)
        self.rounds.append(rounds)
        self.codes.append(codes)
        self.n_rounds += len(codes)

    def _so_far(self) -> Models:
        """Make the models as they stand, before early stopping cuts any back."""
        rule = self.booster.step.rule
        kept, reason = rounds_to_keep(concat(self.codes), self._limit, rule.least_rounds)
        n_models = len(self.models)
        n_members = self.job.n_members
        index = places_within(kept)
        model = np.repeat(np.arange(n_models), kept)
        # The learners were collected round by round, but fitted models hold them model by model.
        trees = ((index * n_models + model)[:, None] * n_members + np.arange(n_members)).ravel()
        fitted = self.job.fitted(
            self.models,
            concat(self.learners).select(trees),
            kept,
            rounds=map_arrays(lambda x: x[index, model], concat(self.rounds)),
            stops=Stops(reason, np.zeros(n_models)),
            origin=self.origin,
        )
        return with_perfect_votes(self.booster, self.models, fitted)

    def _validate(self, validation: Validation, fitted: Models) -> Floats:
        """Score the rounds that have not been scored yet, and return all the scores so far.

        The scores are [model, round], with NaN past a model's last round.
        """
        scores = self.scores
        if len(scores) < fitted.n_rounds.max():
            for found in validation.scores(fitted, len(scores)):
                scores.append(np.where(len(scores) < fitted.n_rounds, found, np.nan))
        return np.column_stack(scores or [np.full(len(fitted), np.nan)])
