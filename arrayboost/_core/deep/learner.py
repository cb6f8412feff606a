"""Trees of any depth as a weak learner, with axis or oblique splits."""

from dataclasses import dataclass
from typing import NamedTuple

from ..engine import Array, Engine
from ..feature_matrix import Compact, read_cells
from ..learners.learner import Channels, Nodes, Predictions, Settings, Task, as_fitted, join_rounds
from ..segments import Segments
from ..traversal import descend
from .axis_splitter import AxisSplitter, Roots
from .drawn_splitter import CellKeys, DrawnSplitter
from .entries import Entries
from .grower import Grower
from .oblique_splitter import ObliqueSplitter
from .splitter import Frontier, Splitter


class Searchable(NamedTuple):
    """Features, in the form that one of the splitters reads. The oblique one needs only X."""

    X: Array  # [source, row, feature], scaled if the learner is oblique
    has_missing: bool = False
    entries: list[Entries] | None = None
    cells: CellKeys | None = None


@dataclass(frozen=True)
class DeepLearner:
    """The `Learner` that grows its trees by the deep search."""

    engine: Engine  # with fixed shapes only if the trees are shallow enough
    settings: Settings
    task: Task
    features: Searchable
    row: Array  # [position] the live rows, by member and then by target
    roots: Roots | None

    @classmethod
    def prepare(
        cls, engine: Engine, settings: Settings, task: Task, features: Searchable
    ) -> "DeepLearner":
        is_fixed = keeps_shapes(engine, settings, features.X)
        engine, xp = engine.with_fixed_shapes(is_fixed), engine.xp
        n_members, n_rows = task.live.shape
        by_target = xp.argsort(task.target, axis=1, stable=True)  # so X is read in rising rows
        every = engine.flat(by_target + (engine.arange(n_members) * n_rows)[:, None])
        is_live = engine.lookup(task.live, every)
        row, roots = engine.lookup(every, engine.true_positions(is_live)), None
        if features.entries is not None:
            after = engine.running_sum(engine.ints(is_live)) * engine.flags(is_live)
            position = engine.sorted_by(every, after)[1] - 1
            position = xp.reshape(position, (n_members // features.X.shape[0], -1))
            target = engine.lookup(task.target, row)
            roots = Roots(
                engine,
                settings,
                task,
                features.X,
                features.entries,
                position,
                row // n_rows,
                target,
            )
            roots = roots.made_ready()
        return cls(engine, settings, task, features, row, roots)

    def fit(self, channels: Channels, live: Array, key: Array) -> Predictions:
        engine, settings, task = self.engine, self.settings, self.task
        is_sorted = channels.target is task.target  # which only classes must be
        if live is not task.live or (settings.criterion.n_classes and not is_sorted):
            task = task._replace(target=channels.target, live=live)
            return self.prepare(engine, settings, task, self.features).fit(channels, live, key)
        n_members, n_rows = live.shape
        member = engine.arange(n_members)
        roots = Segments.of(engine, self.row // n_rows, n_members)
        X, has_missing = self.features[:2]
        n_oblique = X.shape[2] if settings.n_directions else 0
        grower = Grower(
            engine, settings, self._splitter(), has_missing, n_oblique, task.signs, is_sorted
        )
        weight, target = (engine.lookup(x, self.row) for x in channels[:2])
        nodes, depth = grower.grow(
            Frontier(roots, self.row, member, key, member >= 0),
            Channels(weight, target, channels.damping),
        )
        if settings.max_depth == 1 and has_missing:
            nodes = nodes._replace(input_missing=self._input_missing(nodes))

        leaf = descend(engine, nodes.splits, depth, member[:, None], X, has_missing)[:, 0, :]
        in_order, row = engine.sorted_by(engine.flat(leaf), engine.arange(n_members * n_rows))
        held = Segments.of(engine, in_order, nodes.tree.shape[0]).sum(
            engine.lookup(task.input_weights, row)
        )
        output = engine.ints(nodes.output) if settings.gives_labels else nodes.output
        owner = engine.xp.where(nodes.tree < 0, 0, nodes.tree)
        return Predictions(leaf, output, owner, nodes._replace(input_weight=held))

    def collect(self, records: list[Nodes]) -> Nodes:
        nodes = join_rounds(self.engine, records, self.task.live.shape[0])
        return as_fitted(self.engine, self.settings.criterion, nodes)

    def _input_missing(self, nodes: Nodes) -> Array:
        engine, X, n_members = self.engine, self.features.X, self.task.live.shape[0]
        row = engine.xp.reshape(engine.arange(X.shape[0] * X.shape[1]), X.shape[:2])
        is_missing = engine.xp.isnan(
            read_cells(engine, X, row, nodes.splits.feature[:n_members, None])
        )
        of_roots = engine.flagged_sum(self.task.input_weights, engine.flags(is_missing))[:, 0]
        return engine.xp.concat(
            [of_roots, engine.full((nodes.tree.shape[0] - n_members,), 0, of_roots.dtype)]
        )

    def _splitter(self) -> Splitter:
        if self.roots is not None:
            return AxisSplitter(self.roots)
        if (cells := self.features.cells) is not None:
            return DrawnSplitter(self.engine, self.settings, self.task, self.features.X, cells)
        return ObliqueSplitter(self.engine, self.settings, self.task, self.features.X)


def keeps_shapes(engine: Engine, settings: Settings, X: Array) -> bool:
    """Whether a round runs with fixed shapes and no reads from the device."""
    varies = settings.is_deep or settings.max_features is not None or isinstance(X, Compact)
    return engine.tuning.fixed_shapes and not varies
