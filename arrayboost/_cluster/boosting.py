"""The boosting loop, on the client."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._core.engine import Array, Engine
from .._core.learners.learner import Channels, Verdicts
from .._core.parts.grower import Grower
from .._core.parts.questions import Progress, Report
from .._core.random_bits import Stream, derive
from .._data.encoding import Schema
from .._data.parameters import UnsuitableError
from .._data.signs import signs_by_feature
from .._fitted.models import Fitted, Models
from .._runtime.backends import HOST, backend_of, to_host
from .._runtime.engines import HOST_ENGINE, engine_on
from .._training import progress as bars
from .._training.boosting import check_target
from .._training.history import History
from .._training.job import Job
from .._training.replay import rate_on
from .._training.spec import BuiltIn, Spec
from .._training.stopping import wrong_margins
from .._training.train import with_level_shares
from .._types import Floats, Ints
from .edges import bin_parts
from .reading import Rows, Whole
from .rules import Pool, finish_round, start
from .workers import Workers

DEEPEST = 4
MOST_BINS = 2**15 - 2  # so that a bin's number fits 16 bits


def check_supported(spec: Spec, warm_start: bool) -> None:
    learner = spec.learner
    if spec.method.rule is None:
        raise UnsuitableError(
            "arrayboost.dask.fit only boosts. Use AdaBoostClassifier or AdaBoostRegressor, or "
            "spread whole models with fit_many's n_shards."
        )
    if not isinstance(learner, BuiltIn):
        raise UnsuitableError(
            "An outside learner needs all the rows at once. "
            "Use DecisionStump or one of arrayboost's trees."
        )
    depth, bins = learner.max_depth or DEEPEST + 1, learner.max_bins or 0
    prunes = learner.max_leaf_nodes or learner.min_impurity_decrease
    for is_so, fault, advice in (
        (learner.n_directions, "oblique splits, whose bins differ by node", "Use axis splits"),
        (
            depth > DEEPEST,
            f"trees deeper than {DEEPEST}: their sums are too many",
            "Lower max_depth",
        ),
        (not bins, "the exact search, which sorts all the rows", "Give the learner max_bins=256"),
        (bins > MOST_BINS, f"over {MOST_BINS:,} bins", "Lower max_bins"),
        (prunes, "max_leaf_nodes or min_impurity_decrease", "Use max_depth or min_samples_leaf"),
        (learner.class_weight is not None, "a tree's own class_weight", "Give it to the booster"),
        (spec.class_weight == "balanced", "class_weight='balanced'", "Pass a dict"),
        (spec.resamples, "resample=True, which draws from all the rows", "Leave it at 'auto'"),
        (spec.stopping, "early stopping", "Unset n_iter_no_change, and look at staged_score"),
        (warm_start, "warm_start", "Turn it off"),
    ):
        if is_so:
            raise UnsuitableError(f"arrayboost.dask.fit does not take {fault}. {advice}.")


def boost(workers: Workers, spec: Spec, whole: Whole, progress: bars.Progress) -> Fitted:
    kind, learner, schema = spec.method.rule, spec.learner, whole.schema
    assert kind is not None
    assert isinstance(learner, BuiltIn)
    check_target(spec, whole.largest)
    job, rows = _stand_in(spec, whole, progress), workers.parts
    settings = job.settings(job.X.shape[2])
    rate = rate_on(HOST, np.repeat(job.per_model.rate, job.n_members))

    pool, arguments = Pool(workers, rate), (kind, job.n_classes, spec.loss)
    pool.begin(start, *arguments)
    rule, state, _ = start(
        pool.engine,
        Rows(job.X, job.target[0], job.weights[0], None, np.ones(1, bool)),
        None,
        *arguments,
    )
    pool.end()
    total, *by_level = workers.ask(partial(_weights, schema))().sums
    by_class = settings.criterion.n_classes == job.n_classes == 2
    bin_parts(workers, learner.max_bins or 0, settings.criterion.n_channels, by_class)

    grower = Grower(HOST_ENGINE, settings, workers, whole.n_live, int(total[0]), job.signs)
    job = replace(job, wrong_margins=partial(_wrong_margins, workers, rows))
    history = History(job, rule, grower, np.arange(1), None, settings.is_random)
    key = job.keys(Stream.LEARNER, np.zeros(job.n_members, np.int64), np.arange(job.n_members))

    def fit(channels: Channels, live: Array) -> Verdicts:
        verdicts = grower.fit(channels, live, derive(key, history.n_rounds))
        pool.begin(finish_round, verdicts.output, verdicts.member, rate)
        return verdicts

    while history.rounds_to_go():
        history.add([rule.round(state, fit, rate)[1]])
        pool.end()
    models = history.result()
    if by_level and settings.max_depth == 1:
        models = with_level_shares(models, by_level[0], total)
    return Fitted(models, schema)


def _stand_in(spec: Spec, whole: Whole, progress: bars.Progress) -> Job:
    """A job whose only row has weight 0."""
    n_classes = 0 if whole.labels is None else len(whole.labels)
    return Job(
        spec,
        spec.per_model(1),
        HOST,
        HOST_ENGINE,
        np.zeros((1, 1, whole.schema.n_features)),
        target=np.zeros((1, 1), np.int32 if n_classes else np.float64),
        weights=np.zeros((1, 1)),
        labels=whole.labels,
        classes=np.arange(n_classes)[None],
        n_rows=np.array([whole.n_rows]),
        names=None,
        class_factors=None,
        signs=signs_by_feature(
            getattr(spec.learner, "monotonic_cst", None), whole.schema, n_classes
        ),
        progress=progress,
        prior=None,
        sorted_once={},
    )


def _weights(schema: Schema, engine: Engine, part: Rows, progress: Progress) -> Report:
    """The input weight, and that of each level."""
    sums = [engine.xp.sum(progress.weight, keepdims=True)]
    if part.frame is not None:
        weights = np.zeros((1, len(part.live)))
        weights[0, part.live] = progress.weight
        sums.append(schema.by_level(part.frame, weights))
    return Report(sums, [])


def _wrong_margins(workers: Workers, rows: list[Any], models: Ints, fitted: Models) -> Floats:
    margins: Floats = np.max(workers.gather(partial(_margin_of, fitted), rows), axis=0)
    return margins


def _margin_of(fitted: Models, part: Rows) -> Floats:
    backend = backend_of(part.weight)
    with backend.selected(), engine_on(backend, 1) as engine:
        target = to_host(part.target)[None]
        return wrong_margins(backend, engine, fitted, part.X, target, np.ones(1, bool))
