"""The boosting loop, on the client."""

from dataclasses import replace
from functools import partial

import numpy as np

from .._core.engine import Array, Engine
from .._core.learners.class_weights import times_factors
from .._core.learners.learner import Channels, Predictions
from .._core.random_bits import Stream, derive
from .._core.shallow.binned_partition import Binned
from .._core.shallow.grower import ShallowLearner
from .._data import inputs
from .._data.constraints import signs_by_feature
from .._data.encoding import Schema
from .._data.parameters import UnsuitableError
from .._fitted.models import Fitted, Models
from .._runtime.backends import HOST, backend_of, to_host
from .._runtime.engines import HOST_ENGINE
from .._training.checks import check_targets
from .._training.fit_warnings import warn_of_blind_stops
from .._training.history import History
from .._training.job import HardestRows, Job, SortedOnce
from .._training.progress import Progress
from .._training.resuming import rate_on
from .._training.spec import BuiltIn, Spec
from .._training.stopping import hardest_rows
from .._training.train import with_level_shares
from .._types import Floats, Ints
from .all_reduce import AllReduce
from .bin_edges import bin_partitions
from .cluster_rows import ClusterTable
from .encoding import Partition, TableSummary
from .rule_tasks import BoosterSettings, PartitionState, finish_round, start, started, weigh_classes
from .validation import ClusterValidation
from .workers import Report, Workers

DEEPEST = 4
MOST_BINS = 2**15 - 2  # so that a bin's number fits 16 bits


def check_supported(spec: Spec, warm_start: bool, has_validation: bool) -> None:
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
    for is_so, fault, advice in (
        (learner.n_directions, "oblique splits, whose bins differ by node", "Use axis splits"),
        (
            depth > DEEPEST,
            f"trees deeper than {DEEPEST}: their sums are too many",
            "Lower max_depth",
        ),
        (not bins, "the exact search, which sorts all the rows", "Give the learner max_bins=256"),
        (bins > MOST_BINS, f"over {MOST_BINS:,} bins", "Lower max_bins"),
        (spec.resamples, "resample=True, which draws from all the rows", "Leave it at 'auto'"),
        (spec.stopping and not has_validation, "validation_fraction", "Pass X_val and y_val"),
        (
            spec.stopping and callable(spec.stopping.scoring),
            "a scorer, which needs all the rows at once",
            'Stop early by scoring=None, "loss", "accuracy" or "r2"',
        ),
        (warm_start, "warm_start", "Turn it off"),
    ):
        if is_so:
            raise UnsuitableError(f"arrayboost.dask.fit does not take {fault}. {advice}.")


def boost(
    workers: Workers, validation: Workers, spec: Spec, whole: TableSummary, progress: Progress
) -> Fitted:
    """Run the rounds over the workers' partitions, and return the fitted model.

    validation: the partitions that early stopping scores, if the spec asks for it.
    """
    kind, learner, schema = spec.method.rule, spec.learner, whole.schema
    assert kind is not None
    assert isinstance(learner, BuiltIn)
    check_targets(spec, whole.lowest, whole.highest)
    job = replace(_stand_in(spec, whole, progress), hardest_rows=partial(_hardest_rows, workers))
    balances = spec.class_weight == "balanced"
    if spec.stopping:
        rows = ClusterValidation(validation, spec.stopping, job.n_classes, balances)
        job = replace(job, validation=rows)
    settings, n_members = job.settings(schema.n_features), job.n_members
    rate = rate_on(HOST, np.repeat(job.per_model.rate, n_members))
    factors = _class_factors(learner, whole)
    booster = BoosterSettings(kind, job.n_classes, spec.loss, rate, balances, factors)

    reducer = AllReduce(workers)
    reducer.begin(start, booster)
    row = Partition(job.X, job.target[0], job.weights[0], None, np.ones(1, bool))
    rule, state, _, _ = started(reducer.engine, row, booster)
    reducer.end()
    n_live, total, *by_level = workers.ask(partial(_weights, schema))().sums
    by_class = settings.criterion.n_classes == job.n_classes == 2 and not settings.counts_rows
    n_sums = n_members * (settings.criterion.n_channels + settings.counts_rows)
    bin_partitions(workers, learner.max_bins or 0, n_sums, by_class)

    table = ClusterTable(workers, settings, n_members, n_live, total, n_live[0] < whole.n_live)
    shape = n_members, schema.n_features
    grower = ShallowLearner.of(HOST_ENGINE, settings, table, shape, job.signs)
    history = History(job, rule, grower, np.arange(1), None, settings.is_random)
    key = job.keys(Stream.LEARNER, np.zeros(n_members, np.int64), np.arange(n_members))

    def fit(channels: Channels, live: Array) -> Predictions:
        if factors is not None:
            reducer.begin(weigh_classes)
            times_factors(reducer.engine, channels, 1.0)
            reducer.end()
        predictions = grower.fit(channels, live, derive(key, history.n_rounds))
        reducer.begin(finish_round, predictions.output, predictions.member, rate)
        return predictions

    while history.rounds_to_go():
        history.add([rule.round(state, fit, rate)[1]])
        reducer.end()
    models = history.result()
    warn_of_blind_stops(job, models)
    if by_level and settings.max_depth == 1:
        models = with_level_shares(models, by_level[0], total)
    return Fitted(models, schema)


def _class_factors(learner: BuiltIn, whole: TableSummary) -> Floats | str | None:
    """A tree's own `class_weight`, in the form of `BoosterSettings.class_factors`."""
    if not isinstance(learner.class_weight, dict) or whole.labels is None:
        return learner.class_weight if isinstance(learner.class_weight, str) else None
    ones = np.ones((1, len(whole.labels)))
    a_row_each = inputs.Inputs.of(ones.T, whole.labels[None], ones, classifies=True)
    factors: Floats = inputs.weigh_classes(a_row_each, learner.class_weight)[0]
    return factors / float(factors.max())


def _stand_in(spec: Spec, whole: TableSummary, progress: Progress) -> Job:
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
        sorted_once=SortedOnce(),
    )


def _weights(schema: Schema, engine: Engine, partition: Partition, state: PartitionState) -> Report:
    """The count of the rows that the trees are fitted to, the input weight, and each level's."""
    xp, counted = engine.xp, state.weight if state.factors is None else state.factors[0, :]
    sums = [xp.count_nonzero(counted, keepdims=True), xp.sum(state.weight, keepdims=True)]
    if partition.frame is not None:
        weights = np.zeros((1, len(partition.live)))
        weights[0, partition.live] = state.weight
        sums.append(schema.by_level(partition.frame, weights))
    return Report(sums, [])


def _hardest_rows(workers: Workers, models: Ints, fitted: Models) -> HardestRows:
    margin, minus_lightest = workers.ask(partial(_hardest_here, fitted))().maxima
    return HardestRows(margin, -minus_lightest)


def _hardest_here(
    fitted: Models, engine: Engine, partition: Binned, state: PartitionState
) -> Report:
    backend = backend_of(partition.weight)
    target, weights = to_host(partition.target)[None], to_host(partition.weight)[None]
    margin, lightest = hardest_rows(backend, engine, fitted, partition.columns.X, target, weights)
    return Report([], [margin, -lightest])
