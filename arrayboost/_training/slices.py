"""Planning a job, and the loop over the slices of models or bags that its plan sets out."""

from collections import deque
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from .._core.engine import split_evenly
from .._core.learners.learner import Settings
from .._types import Ints
from .job import Job, TrainingData
from .planning.plan import Plan, plan_fit
from .planning.workload import limits_of, workload_of
from .prepare import NewLearner, prepare, prepare_anew

_Result = TypeVar("_Result", covariant=True)


class Slice(NamedTuple):
    """The models or bags that are trained at one time."""

    plan: Plan
    units: slice  # the range of the job's models, or bags, that it trains
    models: Ints  # [unit] the model that each of those is, or belongs to
    new_learner: NewLearner

    def halves(self) -> list["Slice"]:
        start = self.units.start
        return [
            self._replace(units=slice(start + x.start, start + x.stop), models=self.models[x])
            for x in split_evenly(len(self.models), -(-len(self.models) // 2))
        ]


class Trainer(Protocol[_Result]):
    """What trains a slice: a booster's rounds, or the trees of some bags."""

    def fit(self, these: Slice) -> _Result: ...


def fit_in_slices(
    job: Job, data: TrainingData, settings: Settings, units: Ints, trainer: Trainer[_Result]
) -> list[_Result]:
    """Plan the job, train each of its slices, and return the results in order.

    units: [model] a model's count of bags, or 1 if it has none.
    """
    plan = plan_fit(workload_of(job, data, settings, units), settings, limits_of(data))
    job.progress.explain(plan.reasons)
    model_of_unit, found = np.repeat(np.arange(len(units)), units), []
    for ranges in plan.slices.ranges:
        new_learner: NewLearner = partial(prepare_anew, job, data, settings, plan)
        if plan.slices.share_table:
            new_learner = prepare(job, data, settings, plan, model_of_unit[ranges[0]][:1])
        waiting = deque(Slice(plan, x, model_of_unit[x], new_learner) for x in ranges)
        if plan.slices.take_threads:
            found += data.engine.threads.map(trainer.fit, list(waiting))
            waiting.clear()
        while waiting:
            data.engine.threads.check()
            try:
                found.append(trainer.fit(waiting[0]))
                waiting.popleft()
            except data.backend.out_of_memory:
                if len(waiting[0].models) == 1 or not data.backend.on_gpu:
                    raise
                waiting.extendleft(reversed(waiting.popleft().halves()))
    return found
