"""Training a job's models or bags in the slices that its plan sets out."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from .._core.learners.learner import Learner, Settings, Task
from .._runtime.backends import Backend
from .._runtime.engines import Threads
from .._types import Ints
from .job import Job, TrainingData
from .planning.plan import Plan, plan_fit
from .planning.workload import limits_of, workload_of
from .prepare import NewLearner, prepare

_Result = TypeVar("_Result")


class Slice(NamedTuple):
    """The models or bags that are trained at one time."""

    plan: Plan
    units: slice  # the range of the job's models, or bags, that it trains
    models: Ints  # [unit] the model that each of those is, or belongs to
    new_learner: NewLearner

    def halves(self) -> list["Slice"]:
        start = self.units.start
        middle = len(self.models) // 2
        return [
            self._replace(units=slice(start, start + middle), models=self.models[:middle]),
            self._replace(
                units=slice(start + middle, self.units.stop), models=self.models[middle:]
            ),
        ]


def fit_in_slices(
    job: Job, data: TrainingData, settings: Settings, units: Ints, fit: Callable[[Slice], _Result]
) -> list[_Result]:
    """Plan the job, call `fit` on each of its slices, and return the results in order.

    units: [model] a model's count of bags, or 1 if it has none.
    """
    plan = plan_fit(workload_of(job, data, settings, units), settings, limits_of(data))
    job.progress.explain(plan.reasons)
    model_of_unit = np.repeat(np.arange(len(units)), units)
    threads = data.engine.threads if plan.slices.take_threads else Threads(1)

    def with_own_table(owners: Ints, task: Task) -> Learner:
        return prepare(job, data, settings, plan, owners)(owners, task)

    found = []
    for ranges in plan.slices.ranges:
        new_learner: NewLearner = with_own_table
        if plan.slices.share_table:
            new_learner = prepare(job, data, settings, plan, model_of_unit[ranges[0]][:1])
        slices = [Slice(plan, x, model_of_unit[x], new_learner) for x in ranges]
        for results in threads.map(partial(_whole_or_in_halves, data.backend, fit), slices):
            found += results
        del slices  # to free the readied X before the next is made
    return found


def _whole_or_in_halves(
    backend: Backend, fit: Callable[[Slice], _Result], whole: Slice
) -> list[_Result]:
    """Fit a slice or, if a GPU runs out of memory, its two halves."""
    try:
        return [fit(whole)]
    except backend.out_of_memory:
        if len(whole.models) == 1 or not backend.on_gpu:
            raise
    return [x for half in whole.halves() for x in _whole_or_in_halves(backend, fit, half)]
