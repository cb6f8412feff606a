"""What the rules that descend a loss share: they start from a constant, and keep every round."""

from typing import Any

from ..engine import Array
from .rule import FINISHED, Examples, Rule

LARGEST_TARGET = 1e290  # so that residuals and weighted targets stay finite, at any rate


class GradientBoosting(Rule):
    """A rule that adds every learner at the learning rate, and never changes the weights."""

    weights: Array  # [member, row] normalised

    least_rounds = 1

    def start(self, examples: Examples) -> Any:
        self.weights = super().start(examples)
        return self.weights

    def votes(self, error: Array, rate: Array) -> Array:
        return rate * self.engine.xp.ones_like(error)

    def stop_codes(self, error: Array, is_random: bool) -> Array:
        return self.engine.full(error.shape, FINISHED, self.engine.xp.int64)

    def squared(self, miss: Array) -> Array:
        """The [member, 1] weighted sums of the squares of misses up to 1, always positive."""
        return self.total(self.engine.ints(self.weights * miss * miss)) + 1.0
