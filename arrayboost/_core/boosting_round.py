"""One round of boosting for every member: a pure function from state to state."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from .engine import Array
from .learners.learner import Learner
from .random_bits import derive
from .rules.rule import Outcome, Rate, Rule


class State(NamedTuple):
    """What one round hands to the next."""

    rows: Array  # [member, row] float64: what the rule keeps of each row, such as its weight
    round: Array  # [1] int64; counted only if the learner draws


@dataclass(frozen=True)
class Round:
    """A rule and a learner, as a function from one state to the next."""

    rule: Rule
    learner: Learner
    rate: Rate
    key: Array  # [member] int64
    draws: bool  # whether the learner reads its key

    def __call__(self, state: State) -> tuple[State, Outcome]:
        key, next_round = self.key, state.round
        if self.draws:
            key, next_round = derive(key, state.round), state.round + 1
        rows, outcome = self.rule.round(state.rows, partial(self.learner.fit, key=key), self.rate)
        return State(rows, next_round), outcome
