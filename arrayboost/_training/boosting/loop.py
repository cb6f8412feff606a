"""The loop over rounds, for a single model, a batch and a cluster alike.

The rounds run where the rows are. Once in many rounds the host looks in, to collect their
learners and to see which models have stopped. A model that has stopped runs on beside the others,
and is cut back afterwards, until so many have stopped that it pays to go on without them.
"""

import numpy as np

from ..._fitted.models import Models, concat_models
from ..._types import Ints
from ..job import Job
from ..planning.plan import Plan
from .booster import Booster, Validation
from .history import History
from .stopping import with_same_width


def run_rounds(
    job: Job, plan: Plan, models: Ints, booster: Booster, validation: Validation | None
) -> Models:
    """Boost some of a job's models until every model has all its rounds, or has stopped."""
    history = History.begin(job, models, booster, validation)
    finished = []
    while (to_go := history.rounds_to_go()).any():
        if np.mean(to_go > 0) <= plan.share_to_go_on:
            finished.append(history.only(to_go == 0))
            history = history.only(to_go > 0)
            booster.go_on_with(np.flatnonzero(to_go))
        history.add(booster.run(min(plan.gap_after(history.n_rounds), int(to_go.max()))))

    parts = [*finished, history]
    fitted = concat_models(with_same_width([part.result() for part in parts]))
    if not finished:
        return fitted
    # Put the models that dropped out early back in their order.
    return fitted.select(np.argsort(np.concatenate([part.models for part in parts])))
