"""The last step of a prediction: from a model's scores to its numbers or probabilities."""

from enum import Enum, auto
from typing import assert_never

from .._core.engine import Array, Engine
from .._core.portable_math import exp
from .._core.prediction.aggregation import normalised_sigmoids, softmax

LARGEST_LOG = 708.0  # whose exponential is well within float64


class Link(Enum):
    """What a model's scores stand for. Prediction and the ONNX graph both go by it."""

    IDENTITY = auto()  # the answer itself: a number, or each class's probability
    EXP = auto()  # the logarithm of a number that is not negative
    SOFTMAX = auto()  # the log-odds of two classes, or a score for each of more
    SIGMOIDS = auto()  # the log-odds of each class against the rest

    def answer(self, engine: Engine, scores: Array, n_classes: int) -> Array:
        """The [..., class] probabilities, or the [..., 1] number, that some scores stand for."""
        match self:
            case Link.IDENTITY:
                return scores
            case Link.EXP:
                return exp(engine, engine.xp.where(scores < LARGEST_LOG, scores, LARGEST_LOG))
            case Link.SOFTMAX | Link.SIGMOIDS if n_classes <= 2:
                both = engine.xp.concat([engine.xp.zeros_like(scores), scores], axis=-1)
                return softmax(engine, both[..., :n_classes])
            case Link.SOFTMAX:
                return softmax(engine, scores)
            case Link.SIGMOIDS:
                return normalised_sigmoids(engine, scores)
        assert_never(self)
