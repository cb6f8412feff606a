"""The boosting loop. The host looks in only once in many rounds."""

from contextlib import closing
from functools import partial
from itertools import islice

import numpy as np

from .._core.boosting_round import Round, State
from .._core.feature_matrix import n_cells
from .._core.learners.learner import Learner, Settings, Task
from .._core.learners.resampling import Resampled
from .._core.random_bits import Stream
from .._core.rules.rule import PERFECT
from .._core.weights import MOST_MEMBERS, fixed_weights
from .._data.parameters import UnsuitableError
from .._fitted.models import Models, concat_models
from .._runtime.graphs import capture_on, repeat
from .checks import check_live_targets
from .history import History
from .job import Job
from .outside import OutsideLearner
from .resuming import origin_on, rate_on, replay
from .search_setup import route_of
from .slices import Slice, slices_of, sums_a_cell
from .spec import Outside
from .stopping import with_same_width

_FIRST_LOOK = 32  # rounds; a look costs as much as several small ones, so the gaps then double
_LONGEST_GAP = 128
_CPU_CELLS_PER_LOOK = 2**26  # about a tenth of a second


def boost(job: Job) -> Models:
    if job.n_members > MOST_MEMBERS:
        raise UnsuitableError(
            f"algorithm={job.spec.name!r} takes at most {MOST_MEMBERS:,} classes, "
            f"and y has {job.n_classes:,}."
        )
    if job.n_classes == 0:
        check_live_targets(job.spec, job.target, job.weights, job.names)
    if isinstance(job.spec.learner, Outside):
        return _boost_slice(job, job.spec.learner, Slice(slice(0, 1), np.arange(1), None))
    settings, found = job.settings(job.X.shape[2]), []
    for run, slices in slices_of(job, settings, np.ones(job.n_models, np.int64)):
        found += run(partial(_boost_slice, job, settings), slices)
    return concat_models(with_same_width(found))


def _boost_slice(job: Job, settings: Settings | Outside, these: Slice) -> Models:
    engine, backend, kind = job.engine, job.backend, job.spec.method.rule
    assert kind is not None
    of_member = np.repeat(these.models, job.n_members)
    target, inputs = job.send_rows(job.target, of_member), job.send_rows(job.weights, of_member)
    origin = origin_on(backend, job.prior)
    rule, rows = kind.start(engine, target, inputs, job.n_classes, job.spec.loss, origin)

    learner: Learner
    if isinstance(settings, Outside):
        learner, scales, capture, longest = OutsideLearner(job, settings), None, None, 1
    else:
        features = these.features(job, settings)
        task = Task(rule.target, rule.live.mask, fixed_weights(engine, inputs))
        learner = features.learner(job, task, of_member)
        scales = features.scales_for(len(these.models), job.n_members)
        is_fixed = kind.keeps_task and features.keeps_shapes and not job.spec.resamples
        capture = capture_on(backend) if is_fixed else None
        longest = (
            _LONGEST_GAP // 4
            if features.keeps_shapes
            else _longest_gap(job, settings, len(of_member))
        )

    learner = Resampled(engine, learner) if job.spec.resamples else learner
    is_random = settings.is_random or job.spec.resamples
    history = History(job, rule, learner, these.models, scales, is_random)
    if job.prior is not None and job.prior.stops is not None:
        rows, is_perfect = replay(backend, job.prior, rule, rows, job.X)
        if is_perfect and job.prior.stops.stop[0] == PERFECT:
            return job.prior
        history.resume(job.prior)
    key = job.keys(Stream.LEARNER, of_member, np.arange(len(of_member)) % job.n_members)
    rate = rate_on(backend, job.per_model.rate[of_member])
    draws = isinstance(settings, Outside) or is_random
    step = Round(rule, learner, rate, backend.send(key), draws)
    state = State(rows, backend.send(np.array([history.n_rounds])))

    with closing(repeat(engine.xp, step, state, capture, job.progress.warn_once)) as rounds:
        del rows, state
        gap = min(_FIRST_LOOK, longest)
        while count := min(gap, history.rounds_to_go()):
            engine.threads.check()  # raises if the fit has been interrupted on another thread
            history.add(list(islice(rounds, count)))
            gap = min(2 * gap, longest)
    return history.result()


def _longest_gap(job: Job, settings: Settings, n_members: int) -> int:
    route, depth = route_of(job, settings).name, settings.max_depth or 32
    sums = sums_a_cell(settings, route)  # the shallow search gathers about four in one go
    passes = max(sums // 4, 1) if route == "shallow" else 8 * depth * sums
    most = min(_LONGEST_GAP, _LONGEST_GAP * 8 // passes)
    return max(min(_CPU_CELLS_PER_LOOK // (n_members * n_cells(job.X) * passes + 1), most), 1)
