"""Boosting one model whose rows lie in partitions.

The client runs the usual rounds on one row of weight 0. Wherever they would sum over rows, it asks
the partitions for their sums.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse

from .._core.engine import Array, Engine
from .._core.learners.class_weights import times_factors
from .._core.learners.learner import Channels, Learner, Predictions, Settings
from .._core.rules.rule import Outcome
from .._core.shallow.binned_partition import Binned
from .._core.shallow.grower import ShallowLearner
from .._data.constraints import signs_by_feature
from .._data.encoding import Schema
from .._data.parameters import UnsuitableError
from .._data.weights import times_class_weight
from .._fitted.models import Fitted, Models
from .._runtime.backends import HOST, backend_of, to_host
from .._runtime.engines import HOST_ENGINE
from .._training.boosting.booster import HardestRows, rate_on, round_of
from .._training.boosting.checks import check_targets
from .._training.boosting.loop import run_rounds
from .._training.boosting.rates import settled_rates
from .._training.boosting.stopping import hardest_rows
from .._training.job import Job
from .._training.planning.plan import Plan, plan_over_partitions
from .._training.progress import Progress
from .._training.spec import BuiltIn, Spec
from .._types import Floats, Ints
from .all_reduce import AllReduce
from .bin_edges import bin_partitions
from .cluster_rows import ClusterTable
from .encoding import Partition, TableSummary
from .rule_tasks import BoosterSettings, PartitionState, finish_round, start, started, weigh_classes
from .validation import ClusterValidation
from .workers import Report, Workers


def boost(
    workers: Workers, held_out: Workers, spec: Spec, whole: TableSummary, progress: Progress
) -> Fitted:
    """Run the rounds over the workers' partitions, and return the fitted model.

    held_out: the partitions that early stopping scores, if the spec asks for it.
    """
    check_targets(spec, whole.lowest, whole.highest)
    schema, n_classes = whole.schema, 0 if whole.labels is None else len(whole.labels)
    signs = signs_by_feature(getattr(spec.learner, "monotonic_cst", None), schema, n_classes)
    classes, n_rows = np.arange(n_classes)[None], np.array([whole.n_rows])
    counts, per_model = whole.n_by_class, spec.per_model(1)
    n_telling = counts.sum(keepdims=True) - (counts.max() if n_classes else counts[0])
    per_model = per_model._replace(rate=settled_rates(spec, per_model.rate, n_telling, None))
    job = Job(spec, per_model, whole.labels, classes, n_rows, signs, progress)
    settings = job.settings(schema.n_features)
    plan = plan_over_partitions(settings, job.n_members, n_classes)
    progress.explain(plan.reasons)

    validation = None
    if spec.stopping:
        balances = spec.class_weight == "balanced"
        validation = ClusterValidation(held_out, spec, n_classes, balances)
    booster = ClusterBooster(workers, job, settings, plan, whole)
    models = run_rounds(job, plan, np.arange(1), booster, validation)
    if booster.weight_by_level and settings.max_depth == 1:
        shares = booster.weight_by_level[0] / booster.total_weight[:, None]
        models = models.with_level_shares(scipy.sparse.csr_array(shares))
    return Fitted(models, schema)


class ClusterBooster:
    """The `Booster` of one model, whose rows the workers hold."""

    def __init__(
        self, workers: Workers, job: Job, settings: Settings, plan: Plan, whole: TableSummary
    ) -> None:
        self._workers, self._reducer = workers, AllReduce(workers)
        booster, n_features = _booster_settings(job, whole), whole.schema.n_features
        self._reducer.begin(start, booster)
        target = np.zeros(1, np.int32 if job.n_classes else np.float64)
        no_row = Partition(
            np.zeros((1, 1, n_features)), target, np.zeros(1), None, np.ones(1, bool)
        )
        rule, rows, _, _ = started(self._reducer.engine, no_row, booster)
        self._reducer.end()
        self._rows, self._n_rounds = rows, 0

        weights = workers.ask(partial(_weights, whole.schema))().sums
        n_live, self.total_weight, *self.weight_by_level = weights
        bin_partitions(workers, settings.max_bins or 0, plan.layout)
        has_out_of_bag = n_live[0] < whole.n_live
        table = ClusterTable(
            workers, settings, job.n_members, n_live, self.total_weight, has_out_of_bag
        )
        shape = job.n_members, n_features
        grower = ShallowLearner.of(HOST_ENGINE, settings, table, shape, job.signs)
        learner = _FollowedLearner(grower, self._reducer, booster)
        self.step = round_of(job, HOST, np.arange(1), rule, learner)

    def run(self, n_rounds: int) -> list[Outcome]:
        self.step, state = self.step.ahead(self._rows, self._n_rounds, n_rounds)
        outcomes = []
        for _ in range(n_rounds):
            state, outcome = self.step(state)
            self._reducer.end()
            outcomes.append(outcome)
        self._rows, self._n_rounds = state.rows, self._n_rounds + n_rounds
        return outcomes

    def go_on_with(self, places: Ints) -> None:
        raise AssertionError("a lone model cannot go on without itself")

    def hardest_rows(self, models: Ints, fitted: Models) -> HardestRows:
        margin, minus_lightest = self._workers.ask(partial(_hardest_here, fitted))().maxima
        return HardestRows(margin, -minus_lightest)


@dataclass(frozen=True)
class _FollowedLearner:
    """The client's learner, after whose fit the partitions go through the rest of the round."""

    learner: Learner
    reducer: AllReduce
    booster: BoosterSettings

    @property
    def is_random(self) -> bool:
        return self.learner.is_random

    def with_keys(self, keys: Array) -> "_FollowedLearner":
        return replace(self, learner=self.learner.with_keys(keys))

    def fit(self, channels: Channels, live: Array, index: Array) -> Predictions:
        if self.booster.class_factors is not None:
            self.reducer.begin(weigh_classes)
            times_factors(self.reducer.engine, channels, 1.0)
            self.reducer.end()
        predictions = self.learner.fit(channels, live, index)
        self.reducer.begin(finish_round, predictions.output, predictions.member, self.booster.rate)
        return predictions

    def collect(self, records: list[Any]) -> Any:
        return self.learner.collect(records)


def _booster_settings(job: Job, whole: TableSummary) -> BoosterSettings:
    spec = job.spec
    assert spec.method.rule is not None
    assert isinstance(spec.learner, BuiltIn)
    rate = rate_on(HOST, np.repeat(job.per_model.rate, job.n_members))
    balances, factors = spec.class_weight == "balanced", _class_factors(spec.learner, whole)
    new_rule = partial(spec.method.rule, **spec.rule_settings)
    return BoosterSettings(new_rule, job.n_classes, rate, balances, factors)


def _class_factors(learner: BuiltIn, whole: TableSummary) -> Floats | str | None:
    """A tree's own `class_weight`, in the form of `BoosterSettings.class_factors`."""
    if not isinstance(learner.class_weight, dict) or whole.labels is None:
        return learner.class_weight if isinstance(learner.class_weight, str) else None
    every = np.arange(len(whole.labels))
    factors = times_class_weight(np.ones(len(every)), every, whole.labels, learner.class_weight)
    if not factors.any():
        raise UnsuitableError("class_weight is zero for every row that has a weight.")
    return factors / float(factors.max())


def _weights(schema: Schema, engine: Engine, partition: Partition, state: PartitionState) -> Report:
    """The count of the rows that the trees are fitted to, the input weight, and each level's."""
    xp, counted = engine.xp, state.weight if state.factors is None else state.factors[0, :]
    sums = [xp.count_nonzero(counted, keepdims=True), xp.sum(state.weight, keepdims=True)]
    if partition.frame is not None:
        weights = np.zeros((1, len(partition.live)))
        weights[0, partition.live] = to_host(state.weight)
        sums.append(schema.by_level(partition.frame, np.zeros((1, 1), np.int64), weights).toarray())
    return Report(sums, [])


def _hardest_here(
    fitted: Models, engine: Engine, partition: Binned, state: PartitionState
) -> Report:
    backend = backend_of(partition.weight)
    target, weights = to_host(partition.target)[None], to_host(partition.weight)[None]
    margin, lightest = hardest_rows(backend, engine, fitted, partition.columns.X, target, weights)
    return Report([], [margin, -lightest])
