"""Boosting by resampling: the learner sees a bootstrap drawn by the weights."""

from dataclasses import dataclass
from typing import Any

from ..engine import Array, Engine
from ..random_bits import derive
from ..sampling import bootstrap
from ..weights import fixed_weights
from .learner import Channels, Learner, Predictions

_DRAWS = 2**32 - 1  # a counter with which no learner derives a key


@dataclass(frozen=True)
class Resampled:
    """A learner that fits a bootstrap of the rows, in place of their weights."""

    engine: Engine
    learner: Learner

    is_random = True

    def fit(self, channels: Channels, live: Array, key: Array) -> Predictions:
        engine = self.engine
        size = engine.xp.count_nonzero(live, axis=1)
        counts = bootstrap(engine, derive(key, _DRAWS), channels.weight, size)
        weight = fixed_weights(engine, engine.floats(counts))
        return self.learner.fit(channels._replace(weight=weight), counts > 0, key)

    def collect(self, records: list[Any]) -> Any:
        return self.learner.collect(records)
