"""What every boosting rule has."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

from ..engine import Array, Engine
from ..learners.learner import Channels, Predictions
from ..portable_math import log
from ..prediction.metrics import MINUS_LOG_LOSS, Metric
from ..splits.criteria import Criterion
from ..weights import TIE_BITS, LiveRows, live_rows, normalise, to_fixed

STOP_REASONS = ("n_estimators", "perfect", "chance", "validation")
FINISHED, PERFECT, CHANCE, VALIDATION = range(len(STOP_REASONS))

Fit = Callable[[Channels, Array], Predictions]  # fits the learner to channels and live rows


class Outcome(NamedTuple):
    """What one round leaves for the fitted model."""

    record: Any  # the learner's
    error: Array  # [member, 1] float64: the weighted error or, for regression, the mean loss
    shrinkage: Array | None = None  # [member, 1] the factor by which the loss fell, if known


class Origin(NamedTuple):
    """Where a sum of learners starts."""

    base: Array  # [member, 1] float64, or once fitted [model, member]
    unit: Array  # a power of two: the size of what there is to learn


@dataclass(frozen=True)
class Rate:
    """Each member's learning rate, with what the host knows of them all."""

    value: Array  # [member, 1] float64
    all_one: bool
    any_above_one: bool


class Examples(NamedTuple):
    """The training rows that a rule starts from: their targets and weights, for each member."""

    engine: Engine
    target: Array  # [member, row] labels from 0, or float64 values
    weights: Array  # [member, row] on any scale
    n_classes: int  # of a model; 0 for regression
    origin: Origin | None = None  # that of a fitted model which is gone on from


class Rule(ABC):
    """A boosting rule, which turns each round's predictions into the next round's weights.

    It is made from its own settings, and then `start` readies it for one set of rows.

    A round does only what the next one depends on. `votes` and `stop_codes` follow from its error,
    and are worked out for many rounds at once.

    A round reduces over rows only through the engine's `all_reduce`, after `fit`, and in the same
    order every time. Then the rows may lie on many workers.
    """

    engine: Engine
    target: Array  # [member, row] labels from 0, or float64 values
    live: LiveRows
    n_classes: int  # that one member tells apart; 0 for regression
    origin: Origin | None = None  # unless it starts from nothing

    classifies: ClassVar[bool] = True
    leaf_score: ClassVar[Any] = None  # a static LeafScore; otherwise a leaf gives a label or mean
    one_against_rest: ClassVar[bool] = False  # more than two classes get a member each
    criterion: ClassVar[Criterion | None] = None  # in place of the learner's own
    keeps_task: ClassVar[bool] = True  # every round has the same live rows, and any classes
    may_resample: ClassVar[bool] = False  # a bootstrap can stand for the weights
    default_metric: ClassVar[Metric] = MINUS_LOG_LOSS  # that early stopping goes by
    loss_metric: ClassVar[Metric] = MINUS_LOG_LOSS  # and under scoring="loss"
    learns_from_events: ClassVar[bool] = False  # rows whose target is above 0, as a class's rows
    least_rounds: ClassVar[int] = 0  # that a model keeps, however poor they are

    @classmethod
    def target_fault(cls, lowest: float, highest: float, trains: bool) -> str | None:
        """What it needs of numeric targets that lie in this range, if they will not do.

        trains: otherwise they are only scored.
        """
        return None

    @classmethod
    def members_per_model(cls, n_classes: int) -> int:
        return n_classes if cls.one_against_rest and n_classes > 2 else 1

    def start(self, examples: Examples) -> Any:
        """Ready the rule for some rows, and return its first state: here, their weights."""
        engine, target = examples.engine, examples.target
        if (count := self.members_per_model(examples.n_classes)) > 1:
            target = engine.flags(target == (engine.arange(target.shape[0]) % count)[:, None])
        self.engine, self.target = engine, target
        self.live = live_rows(engine, examples.weights)
        self.n_classes = 2 if self.one_against_rest else examples.n_classes
        return normalise(engine, examples.weights, self.live)[0]

    def with_engine(self, engine: Any) -> Self:
        """A copy that runs on another engine."""
        other = copy.copy(self)
        other.engine = engine
        return other

    @abstractmethod
    def round(self, weights: Array, fit: Fit, rate: Rate) -> tuple[Array, Outcome]:
        """The next state. A learner that gets no vote leaves it as it is."""

    def replay(
        self, state: Array, predictions: Predictions, rate: Rate, error: Array, vote: Array
    ) -> tuple[Array, Outcome]:
        """Go through a round that was fitted already, with this [member, 1] error and vote."""
        return self.round(state, lambda *_: predictions, rate)

    def emphasis(self, state: Array) -> Array:
        """How much each row counts in the next round, as [member, row] on any scale."""
        return state

    def votes(self, error: Array, rate: Array) -> Array:
        """The votes: ln((1 - e) / e) + ln(K - 1), times the rate. A perfect one's is set later."""
        xp = self.engine.xp
        useful = self.is_useful(error)
        odds = self.odds_against(xp.where(useful, error, 0.5))
        return xp.where(useful, -rate * log(self.engine, odds), 0.0)

    def stop_codes(self, error: Array, is_random: bool) -> Array:
        """A place in STOP_REASONS for each error. A random learner may do better next time."""
        at_chance = self.engine.ints(~self.beats_chance(error)) * (0 if is_random else CHANCE)
        return self.engine.xp.where(self.is_perfect(error), PERFECT, at_chance)

    def is_perfect(self, error: Array) -> Array:
        return error == 0.0

    def beats_chance(self, error: Array) -> Array:
        return error < 1 - 1 / max(self.n_classes, 2) - 2.0**-TIE_BITS

    def is_useful(self, error: Array) -> Array:
        return (error > 0.0) & self.beats_chance(error)

    def odds_against(self, error: Array) -> Array:
        """The odds against a learner with this error, which are exp(-vote) at rate 1."""
        right = 1.0 - error
        return error / (right if self.n_classes <= 2 else right * (self.n_classes - 1))

    def channels(self, weights: Array) -> Channels:
        return Channels(to_fixed(self.engine, weights), self.target)

    def total(self, fixed: Array) -> Array:
        """The [member, 1] float64 sums of [member, row] fixed-point numbers."""
        return self.engine.floats(self.engine.row_sum(fixed))

    def flagged_and_total(self, fixed: Array, flags: Array) -> tuple[Array, Array]:
        """The `total` of the rows whose flag is 1, and that of all the rows."""
        engine, xp = self.engine, self.engine.xp
        flagged, total = engine.flagged_sum(fixed, flags), xp.sum(fixed, axis=1, keepdims=True)
        if engine.reducer is None:
            return engine.floats(flagged), engine.floats(total)
        both = xp.concat([flagged, total], axis=1)  # so that the workers are asked once
        sums = engine.floats(engine.all_reduce("sum", both))
        return sums[:, :1], sums[:, 1:]
