"""What the loop over rounds asks of the rows, whether they lie here or on a cluster."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from ..._core.boosting_round import Round
from ..._core.learners.learner import Learner
from ..._core.random_bits import Stream
from ..._core.rules.rule import Outcome, Rate, Rule
from ..._fitted.models import Models
from ..._runtime.backends import Backend
from ..._types import Floats, Ints
from ..job import Job
from ..spec import Outside


class HardestRows(NamedTuple):
    """What is needed to set the vote of a learner that makes no error, as [model] arrays."""

    wrong_margin: Floats  # the most by which another class leads a live row's own
    lightest: Floats  # the least input weight of a live row, in fixed point


class Booster(Protocol):
    """Runs boosting rounds for some models, and holds the state that their rows have reached."""

    step: Round

    def run(self, n_rounds: int) -> list[Outcome]:
        """Run more rounds: at least one, and at most this many."""

    def go_on_with(self, places: Ints) -> None:
        """Drop the stopped models. `places` are the others' indices among those now running."""

    def hardest_rows(self, models: Ints, fitted: Models) -> HardestRows:
        """Find what a perfect learner's vote must make up for, after these models' rounds."""


class Validation(Protocol):
    """Scores some models on early stopping's validation rows."""

    @property
    def patience(self) -> int: ...

    def select(self, places: Ints) -> "Validation":
        """The same for only some of its models."""

    def scores(self, fitted: Models, skip: int) -> Iterator[Floats]:
        """Yield the models' scores after each round, except for the first `skip` rounds."""

    def fault(self, place: int) -> str:
        """Say why a model's score is always NaN, in words for an error message."""


def round_of(job: Job, backend: Backend, models: Ints, rule: Rule, learner: Learner) -> Round:
    """Put together the function that runs one round for some of a job's models."""
    owners = np.repeat(models, job.n_members)  # each member's model
    key = job.keys(Stream.LEARNER, owners, np.arange(len(owners)) % job.n_members)
    rate = rate_on(backend, job.per_model.rate[owners])
    reads_key = learner.is_random or isinstance(job.spec.learner, Outside)
    return Round(rule, learner, rate, backend.send(key), reads_key)


def rate_on(backend: Backend, rate: Floats) -> Rate:
    """Send the members' learning rates to the device."""
    return Rate(backend.send(rate[:, None]), bool((rate == 1).all()), bool((rate > 1).any()))
