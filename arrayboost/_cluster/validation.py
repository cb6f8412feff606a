"""Early stopping on rows that lie in many partitions."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from .._core.engine import Array, Engine, split_evenly
from .._core.prediction.metrics import Metric
from .._fitted.models import Models
from .._fitted.predictor import Predictor
from .._runtime.backends import backend_of
from .._scoring.registry import Labelling, metric_of
from .._scoring.truth import scored_answers
from .._training.spec import Spec
from .._types import Floats, Ints
from .all_reduce import AllReduce
from .encoding import Partition
from .rule_tasks import balanced
from .workers import Workers

_STAGES_AT_ONCE = 16  # a partition holds 8 bytes a row for each, and they share their round trips


class ClusterValidation:
    """The `Validation` of one model, over rows that lie on the workers."""

    def __init__(self, workers: Workers, spec: Spec, n_classes: int, balances: bool) -> None:
        assert spec.stopping is not None
        self.patience, self._workers = spec.stopping.patience, workers
        labelling = Labelling(n_classes + 1) if n_classes else None
        metric = metric_of(spec.stopping.scoring, labelling, spec.method.rule)
        assert metric is not None
        self._metric = metric
        if balances:
            reducer = AllReduce(workers)
            reducer.begin(_balanced_weights, n_classes)
            balanced(reducer.engine, np.zeros((1, 1)), n_classes + 1, np.zeros((1, 1)))
            reducer.end()
            workers.turn(_reweighed)

    def select(self, places: Ints) -> "ClusterValidation":
        return self

    def scores(self, fitted: Models, skip: int) -> Iterator[Floats]:
        reducer, metric = AllReduce(self._workers), self._metric
        for stages in split_evenly(int(fitted.n_rounds[0]) - skip, _STAGES_AT_ONCE, skip):
            so_far = fitted.select(np.arange(1), np.array([stages.stop]))
            self._workers.tell(partial(_answers, so_far), metric, stages.start)
            reducer.begin(_scores, metric)
            stand_in = np.zeros((stages.stop - stages.start, 1))
            yield from metric.score(reducer.engine, stand_in, stand_in, stand_in)[:, None]

    def fault(self, place: int) -> str:
        return "there is only one validation row"  # for which R squared is not defined


def _balanced_weights(engine: Engine, partition: Partition, state: None, n_classes: int) -> Array:
    """The rows' balanced weights. The labels that are no class count as one more."""
    target = engine.xp.where(partition.target < 0, n_classes, engine.ints(partition.target))
    return balanced(engine, target[None, :], n_classes + 1, partition.weight[None, :])[0, :]


def _reweighed(engine: Engine, partition: Partition, weight: Array) -> Partition:
    return partition._replace(weight=weight)


def _answers(
    fitted: Models, engine: Engine, partition: Partition, state: Array, metric: Metric, skip: int
) -> Array:
    """The [stage, row] numbers that the score reads, after each round but the first `skip`."""
    stages = Predictor.new(fitted, backend_of(partition.weight)).stages(engine, partition.X, skip)
    return engine.join(
        scored_answers(metric, answers, partition.target[None, :]) for answers in stages
    )


def _scores(engine: Engine, partition: Partition, said: Array, metric: Metric) -> Array:
    truth, weight = (
        engine.xp.broadcast_to(x, said.shape) for x in (partition.target, partition.weight)
    )
    return metric.score(engine, said, truth, weight)
