"""The deep search as a weak learner: it readies the rows, grows the trees and predicts."""

from dataclasses import dataclass, replace

from ..engine import Array, Engine
from ..feature_matrix import read_cells
from ..learners.learner import (
    Channels,
    Nodes,
    Predictions,
    Settings,
    Task,
    as_fitted,
    join_rounds,
    of_round,
)
from ..segments import Segments
from ..traversal import descend
from .grower import Grower
from .splitter import DeepTable, Frontier, Splitter


@dataclass(frozen=True)
class DeepLearner:
    """The `Learner` that grows its trees by the deep search."""

    engine: Engine
    settings: Settings
    task: Task
    table: DeepTable
    row: Array  # [position] the live rows, by member and then by target
    splitter: Splitter
    keys: Array = None  # [round, member]

    @classmethod
    def prepare(
        cls, engine: Engine, settings: Settings, table: DeepTable, task: Task
    ) -> "DeepLearner":
        """Make the learner for a task, with its live rows in order of member and of target."""
        n_members, n_rows = task.live.shape
        # A stable sort leaves the rows of one target in rising order, in which X is quicker read.
        by_target = engine.xp.argsort(task.target, axis=1, stable=True)
        every = engine.flat(by_target + (engine.arange(n_members) * n_rows)[:, None])
        row = engine.lookup(every, engine.true_positions(engine.lookup(task.live, every)))
        return cls(engine, settings, task, table, row, table.splitter(engine, settings, task, row))

    @property
    def is_random(self) -> bool:
        return self.settings.is_random

    def with_keys(self, keys: Array) -> "DeepLearner":
        return replace(self, keys=keys)

    def fit(self, channels: Channels, live: Array, index: Array) -> Predictions:
        engine = self.engine
        settings = self.settings
        task = self.task
        is_sorted = channels.target is task.target  # `self.row` is in that target's order
        # New live rows, or new classes, need the rows listed anew. Numbers may be in any order.
        if live is not task.live or (settings.criterion.n_classes and not is_sorted):
            task = task._replace(target=channels.target, live=live)
            anew = self.prepare(engine, settings, self.table, task).with_keys(self.keys)
            return anew.fit(channels, live, index)
        key = of_round(engine, self.keys, index)
        n_members, n_rows = live.shape
        member = engine.arange(n_members)
        roots = Segments.of(engine, self.row // n_rows, n_members)
        X, has_missing = self.table.X, self.table.has_missing
        n_oblique = X.shape[2] if settings.n_directions else 0
        splitter = self.splitter.for_a_round()
        grower = Grower(engine, settings, splitter, has_missing, n_oblique, task.signs, is_sorted)
        weight, target = (engine.lookup(x, self.row) for x in channels[:2])
        nodes, depth = grower.grow(
            Frontier(roots, self.row, member, key, member >= 0),
            Channels(weight, target, channels.damping),
        )
        if settings.max_depth == 1 and has_missing:
            nodes = nodes._replace(input_missing=self._input_missing(nodes))

        # Every row goes down its tree by the thresholds, even one that it was not fitted to.
        trees, is_fixed = member[:, None, None], engine.tuning.fixed_shapes
        leaf = descend(engine, nodes.splits, depth, trees, X, has_missing, is_fixed)[:, 0, :]
        # Group the rows by leaf, to add up the input weight that each leaf holds.
        in_order, row = engine.sorted_by(engine.flat(leaf), engine.arange(n_members * n_rows))
        leaves = Segments.of(engine, in_order, nodes.tree.shape[0])
        held = leaves.sum(engine.lookup(task.input_weights, row))
        output = engine.ints(nodes.output) if settings.gives_labels else nodes.output
        member_of_node = engine.xp.where(nodes.tree < 0, 0, nodes.tree)
        return Predictions(leaf, output, member_of_node, nodes._replace(input_weight=held))

    def collect(self, records: list[Nodes]) -> Nodes:
        nodes = join_rounds(self.engine, records, self.task.live.shape[0])
        return as_fitted(self.engine, self.settings.criterion, nodes)

    def _input_missing(self, nodes: Nodes) -> Array:
        """Weigh the rows that are NaN in each stump's feature, which a scorecard shows."""
        engine = self.engine
        X = self.table.X
        n_members = self.task.live.shape[0]
        row = engine.xp.reshape(engine.arange(X.shape[0] * X.shape[1]), X.shape[:2])
        is_missing = engine.xp.isnan(
            read_cells(engine, X, row, nodes.splits.feature[:n_members, None])
        )
        of_roots = engine.flagged_sum(self.task.input_weights, engine.flags(is_missing))[:, 0]
        return engine.xp.concat(
            [of_roots, engine.full((nodes.tree.shape[0] - n_members,), 0, of_roots.dtype)]
        )
