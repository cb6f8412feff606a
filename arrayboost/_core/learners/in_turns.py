"""Fitting a round's members a few at a time, so that very many classes stay within memory."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from ..engine import Array, Engine, split_evenly
from .learner import Channels, Damping, Learner, Nodes, Predictions, Task, join_nodes


@dataclass(frozen=True)
class InTurns:
    """A learner that fits a round's members in several turns, with a learner for each turn."""

    engine: Engine
    live: Array  # [member, row] the rows that the learners were prepared for
    turns: list[tuple[slice, Task, Learner]]

    @classmethod
    def of(
        cls, engine: Engine, new_learner: Callable[[Task], Learner], most: int, task: Task
    ) -> Self:
        """Part a task's members into turns of at most `most`. They must share their table."""
        turns = []
        for members in split_evenly(task.live.shape[0], most):
            own = task._replace(
                target=task.target[members, :],
                live=task.live[members, :],
                input_weights=task.input_weights[members, :],
            )
            turns.append((members, own, new_learner(own)))
        return cls(engine, task.live, turns)

    @property
    def is_random(self) -> bool:
        return self.turns[0][2].is_random

    def with_keys(self, keys: Array) -> Self:
        turns = [(own, task, x.with_keys(keys[:, own])) for own, task, x in self.turns]
        return replace(self, turns=turns)

    def fit(self, channels: Channels, live: Array, index: Array) -> Predictions:
        engine = self.engine
        found, n_leaves = [], 0
        for members, task, learner in self.turns:
            damping = channels.damping and Damping(*(x[members] for x in channels.damping))
            own = Channels(channels.weight[members, :], channels.target[members, :], damping)
            own_live = task.live if live is self.live else live[members, :]
            leaf, output, member, record = learner.fit(own, own_live, index)
            found.append((engine.ints(leaf) + n_leaves, output, member + members.start, record))
            n_leaves += output.shape[0]
        leaves, outputs, owners, records = zip(*found, strict=True)
        join = engine.join
        return Predictions(join(leaves), join(outputs), join(owners), list(records))

    def collect(self, records: list[Any]) -> Nodes:
        xp, n_members = self.engine.xp, self.live.shape[0]
        renumbered, n_nodes = [], 0
        for turn, (members, _, learner) in enumerate(self.turns):
            nodes = learner.collect([record[turn] for record in records])
            n_own = members.stop - members.start
            tree = nodes.tree // n_own * n_members + members.start + nodes.tree % n_own
            splits = nodes.splits._replace(left=nodes.splits.left + n_nodes)
            renumbered.append(
                nodes._replace(splits=splits, tree=xp.where(nodes.tree < 0, -1, tree))
            )
            n_nodes += tree.shape[0]
        return join_nodes(self.engine, renumbered)
