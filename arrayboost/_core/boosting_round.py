"""One round of boosting for every member: a pure function from state to state."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from .engine import Array
from .learners.learner import Learner
from .random_bits import derive
from .rules.rule import Outcome, Rate, Rule


class State(NamedTuple):
    """What one round hands to the next."""

    rows: Array  # [member, row] float64: what the rule keeps of each row, such as its weight
    index: Array  # [1] int64: the rounds run since `Round.ahead`, counted if the learner draws


@dataclass(frozen=True)
class Round:
    """A rule and a learner, as a function from one state to the next."""

    rule: Rule
    learner: Learner
    rate: Rate
    key: Array  # [member] int64
    draws: bool  # whether the learner reads its key

    def ahead(self, rows: Array, first: int, count: int) -> tuple["Round", State]:
        """Ready `count` rounds from number `first`, and return their `Round` and first state.

        A round's random draws depend only on the key and its number, so all are made now.
        """
        engine, keys = self.rule.engine, self.key[None, :]
        if self.draws:
            keys = derive(keys, engine.arange(count)[:, None] + first)
        return replace(self, learner=self.learner.with_keys(keys)), State(rows, engine.arange(1))

    def __call__(self, state: State) -> tuple[State, Outcome]:
        fit = partial(self.learner.fit, index=state.index)
        rows, outcome = self.rule.round(state.rows, fit, self.rate)
        return State(rows, state.index + 1 if self.draws else state.index), outcome
