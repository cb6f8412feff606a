"""The loop over rounds, for a lone model, a batch and a cluster alike.

The rounds run where the rows are. Once in many rounds the host looks in, to collect their
learners and to see which models have stopped.
"""

from .._fitted.models import Models
from .._types import Ints
from .booster import Booster, Validation
from .history import History
from .job import Job
from .plan import Plan


def run_rounds(
    job: Job, plan: Plan, models: Ints, booster: Booster, validation: Validation | None
) -> Models:
    """Boost some of a job's models until each has all its rounds, or has stopped."""
    history, gap = History(job, models, booster, validation), plan.first_gap
    while n_rounds := min(gap, history.rounds_to_go()):
        history.add(booster.run(n_rounds))
        gap = min(2 * gap, plan.longest_gap)
    return history.result()
