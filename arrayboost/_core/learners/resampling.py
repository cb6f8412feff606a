"""Boosting by resampling: the learner sees a bootstrap drawn by the weights."""

from dataclasses import dataclass
from typing import Any

from ..engine import Array, Engine
from ..random_bits import derive
from ..sampling import bootstrap
from ..weights import fixed_weights
from .learner import Channels, Learner, Predictions, of_round

_DRAWS = 2**32 - 1  # a counter with which no learner derives a key


@dataclass(frozen=True)
class Resampled:
    """A learner that fits a bootstrap of the rows, in place of their weights."""

    engine: Engine
    learner: Learner
    keys: Array = None  # [round, member] for the bootstraps

    is_random = True

    def with_keys(self, keys: Array) -> "Resampled":
        return Resampled(self.engine, self.learner.with_keys(keys), derive(keys, _DRAWS))

    def fit(self, channels: Channels, live: Array, index: Array) -> Predictions:
        engine = self.engine
        size = engine.xp.count_nonzero(live, axis=1)
        counts = bootstrap(engine, of_round(engine, self.keys, index), channels.weight, size)
        weight = fixed_weights(engine, engine.floats(counts))
        return self.learner.fit(channels._replace(weight=weight), counts > 0, index)

    def collect(self, records: list[Any]) -> Any:
        return self.learner.collect(records)
