"""What the rules that descend a loss from a constant have in common."""

from dataclasses import dataclass

from ..engine import Array
from .rule import FINISHED, Rule


@dataclass(frozen=True)
class GradientBoosting(Rule):
    """The rows' weights never change. Every learner is added at the learning rate."""

    weights: Array = None  # [member, row] normalised

    least_rounds = 1

    def votes(self, error: Array, rate: Array) -> Array:
        return rate * self.engine.xp.ones_like(error)

    def stop_codes(self, error: Array, is_random: bool) -> Array:
        return self.engine.full(error.shape, FINISHED, self.engine.xp.int64)

    def squared(self, miss: Array) -> Array:
        """[member, 1] the weighted sum of the squares of misses up to 1. It is never 0."""
        return self.total(self.engine.ints(self.weights * miss * miss)) + 1.0
