"""A learner's own `class_weight`, which changes its fit and not the rule's weights."""

from dataclasses import dataclass, replace
from typing import Any

from ..engine import Array, Engine
from ..weights import fixed_weights
from .learner import Channels, Learner, Predictions


def counted(engine: Engine, factors: Array, live: Array) -> tuple[Array, Array]:
    """The factors and the rows that they leave live. A member left with none ignores them."""
    xp = engine.xp
    factors = xp.where(xp.any(live & (factors > 0.0), axis=1, keepdims=True), factors, 1.0)
    return factors, live & (factors > 0.0)


def times_factors(engine: Engine, channels: Channels, factors: Array) -> Channels:
    return channels._replace(weight=fixed_weights(engine, engine.floats(channels.weight) * factors))


@dataclass(frozen=True)
class ClassWeighted:
    """A learner that multiplies its weights by their classes' factors before it fits."""

    engine: Engine
    learner: Learner  # prepared for `counted[1]`
    factors: Array  # [member, row] float64, up to 1
    live: Array  # [member, row] the rule's
    counted: tuple[Array, Array]

    @property
    def is_random(self) -> bool:
        return self.learner.is_random

    def with_keys(self, keys: Array) -> "ClassWeighted":
        return replace(self, learner=self.learner.with_keys(keys))

    def fit(self, channels: Channels, live: Array, index: Array) -> Predictions:
        engine = self.engine
        factors, live = self.counted if live is self.live else counted(engine, self.factors, live)
        return self.learner.fit(times_factors(engine, channels, factors), live, index)

    def collect(self, records: list[Any]) -> Any:
        return self.learner.collect(records)
