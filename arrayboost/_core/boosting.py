"""The boosting rules: how a round's verdicts set its vote and the next round's weights."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from .elementary import exp, log
from .engine import Array, Engine
from .learner import Learner, Verdicts
from .random_bits import derive
from .weights import TIE_BITS, TOTAL, LiveRows, normalise, to_fixed

_LARGEST_EXPONENT = 300.0  # a weight may grow or shrink by e^300 in a round and stay a normal float


class State(NamedTuple):
    weights: Array  # [member, row] float64, adding up to about TOTAL
    round: Array  # [1] int64; counted only if the learner draws


class Outcome(NamedTuple):
    error: Array  # [member, 1] float64: the weighted error or, for regression, the mean loss
    shrinkage: Array | None  # [member, 1] the factor by which the exponential loss fell, if known


@dataclass(frozen=True)
class Rate:
    """Each member's learning rate, with what the host knows of them all."""

    value: Array  # [member, 1] float64
    all_one: bool
    any_above_one: bool


@dataclass(frozen=True)
class Rule(ABC):
    engine: Engine
    target: Array  # [member, row] labels from 0, or float64 values
    live: LiveRows
    n_classes: int

    @abstractmethod
    def update(
        self, weights: Array, fixed: Array, verdicts: Verdicts, rate: Rate
    ) -> tuple[Array, Outcome]:
        """The next round's weights. A learner that gets no vote leaves them as they are."""

    def votes(self, error: Array, rate: Array) -> Array:
        """The votes of learners with these errors, but for the perfect ones."""
        xp = self.engine.xp
        useful = self.is_useful(error)
        odds = self._odds_against(xp.where(useful, error, 0.5))
        return xp.where(useful, -rate * log(self.engine, odds), 0.0)

    def beats_chance(self, error: Array) -> Array:
        return error < 1 - 1 / max(self.n_classes, 2) - 2.0**-TIE_BITS

    def is_useful(self, error: Array) -> Array:
        return (error > 0.0) & self.beats_chance(error)

    def _odds_against(self, error: Array) -> Array:
        """exp(-vote) at rate 1."""
        right = 1.0 - error
        return error / (right if self.n_classes <= 2 else right * (self.n_classes - 1))

    def _share(self, part: Array, fixed: Array) -> Array:
        engine = self.engine
        return engine.floats(part) / engine.floats(engine.xp.sum(fixed, axis=1, keepdims=True))


class Discrete(Rule):
    """AdaBoost.M1 for two classes, and SAMME for more."""

    def update(
        self, weights: Array, fixed: Array, verdicts: Verdicts, rate: Rate
    ) -> tuple[Array, Outcome]:
        engine, xp = self.engine, self.engine.xp

        def is_wrong(leaf: Array, target: Array) -> Array:
            return engine.flags(engine.lookup(verdicts.output, engine.ints(leaf)) != target)

        wrong = engine.by_rows(is_wrong, verdicts.leaf, self.target)
        total = engine.floats(xp.sum(fixed, axis=1, keepdims=True))
        error = engine.floats(engine.flagged_sum(fixed, wrong)) / total

        # Right rows are multiplied by exp(-vote), and then all by what brings the sum to TOTAL.
        useful = self.is_useful(error)
        shrink = self._odds_against(xp.where(useful, error, self._even))
        if not rate.all_one:
            shrink = xp.where(
                rate.value == 1.0, shrink, exp(engine, rate.value * log(engine, shrink))
            )
        if self.n_classes > 2:  # with two, even odds have already come to 1
            shrink = xp.where(useful, shrink, self._one)
        new_total = (error + (self._one - error) * shrink) * total * (1 / TOTAL)
        factors = xp.concat([shrink, self._one], axis=1) / new_total

        def reweigh(weights: Array, wrong: Array, floor: Array) -> Array:
            case = engine.ints(wrong) if weights.shape[0] == 1 else wrong + self._first_case
            return xp.maximum(weights * engine.lookup(factors, case), floor)

        weights = engine.by_rows(reweigh, weights, wrong, self.live.floor)
        if rate.any_above_one:
            # Weights too small for fixed point may now be all there is, so measure their sum anew.
            weights = xp.where(rate.value > 1.0, normalise(engine, weights, self.live)[0], weights)
        return weights, Outcome(error, None)

    @cached_property
    def _one(self) -> Array:
        return self.engine.xp.ones_like(self.live.headroom)

    @cached_property
    def _even(self) -> Array:
        return self._one * 0.5

    @cached_property
    def _first_case(self) -> Array:
        return 2 * self.engine.arange(self.target.shape[0])[:, None]


class Additive(Rule):
    """Real and Gentle AdaBoost, which differ only in the score that a leaf gives."""

    def update(
        self, weights: Array, fixed: Array, verdicts: Verdicts, rate: Rate
    ) -> tuple[Array, Outcome]:
        engine, xp = self.engine, self.engine.xp
        score = xp.stack(
            [verdicts.output, -verdicts.output], axis=1
        )  # -y * score, by leaf and label
        case = engine.ints(2 * verdicts.leaf + self.target)
        wrong = engine.flags(xp.stack([verdicts.output > 0.0, verdicts.output <= 0.0], axis=1))
        error = self._share(engine.flagged_sum(fixed, engine.lookup(wrong, case)), fixed)

        exponent = score * engine.lookup(rate.value, verdicts.member)[:, None]
        exponent = xp.where(exponent > _LARGEST_EXPONENT, _LARGEST_EXPONENT, exponent)
        exponent = xp.where(exponent < -_LARGEST_EXPONENT, -_LARGEST_EXPONENT, exponent)
        weights = weights * engine.lookup(exp(engine, exponent), case)
        weights, shrinkage = normalise(engine, weights, self.live)
        return weights, Outcome(error, shrinkage)

    def votes(self, error: Array, rate: Array) -> Array:
        return rate * self.engine.xp.ones_like(error)


@dataclass(frozen=True)
class Drucker(Rule):
    """AdaBoost.R2, by reweighting."""

    loss: str  # "linear", "square" or "exponential"

    def update(
        self, weights: Array, fixed: Array, verdicts: Verdicts, rate: Rate
    ) -> tuple[Array, Outcome]:
        engine, xp = self.engine, self.engine.xp
        predicted = engine.lookup(verdicts.output, verdicts.leaf)
        miss = xp.abs(predicted * 0.5 - self.target * 0.5) * engine.floats(self.live.mask)
        worst = xp.max(miss, axis=1, keepdims=True)
        loss = miss / xp.where(worst > 0.0, worst, 1.0)
        if self.loss == "square":
            loss = loss * loss
        elif self.loss == "exponential":
            loss = 1.0 - exp(engine, -loss)
        lost = to_fixed(engine, engine.floats(fixed) * loss)
        error = self._share(xp.sum(lost, axis=1, keepdims=True), fixed)

        # The row with the largest loss keeps its weight, so they cannot all underflow.
        lead = xp.max(loss, axis=1, keepdims=True) - loss
        factor = exp(engine, -self.votes(error, rate.value) * lead)
        return normalise(engine, weights * factor, self.live)[0], Outcome(error, None)


@dataclass(frozen=True)
class Round:
    """One round for every member: a pure function from state to state."""

    engine: Engine
    learner: Learner
    rule: Rule
    rate: Rate
    key: Array  # [member] int64
    draws: bool  # whether the learner reads its key

    def __call__(self, state: State) -> tuple[State, tuple[Any, Outcome]]:
        key, next_round = self.key, state.round
        if self.draws:
            key, next_round = derive(key, state.round), state.round + 1
        fixed = to_fixed(self.engine, state.weights)
        record, verdicts = self.learner.fit(fixed, key)
        weights, outcome = self.rule.update(state.weights, fixed, verdicts, self.rate)
        return State(weights, next_round), (record, outcome)
