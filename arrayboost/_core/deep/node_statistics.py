"""Adding up the rows of each node on one level, for its value and for scoring its cuts."""

from typing import NamedTuple

from ..engine import Array, Engine
from ..segments import Segments
from ..splits.classification import ClassCriterion
from ..splits.criteria import Criterion, NodeStatistics, TargetRange


class LevelRows(NamedTuple):
    """The weights and targets of a level's rows, each as [position]."""

    weight: Array
    target: Array
    scaled: Array  # the target, in its node's target_range if the criterion rescales

    def channels(self, engine: Engine, criterion: Criterion) -> list[Array]:
        """What each row adds to a sum at a cut. If the criterion telescopes, just its weight."""
        if criterion.telescopes:
            return [self.weight]
        channels = criterion.channels(engine, self.weight, criterion.coded(engine, self.scaled))
        return list(engine.xp.unstack(channels[: criterion.n_channels, :]))

    def at(self, engine: Engine, position: Array) -> "LevelRows":
        weight, target = engine.lookup(self.weight, position), engine.lookup(self.target, position)
        is_scaled = self.scaled is not self.target
        return LevelRows(
            weight, target, engine.lookup(self.scaled, position) if is_scaled else target
        )


def summarise(
    engine: Engine,
    criterion: Criterion,
    nodes: Segments,
    weight: Array,
    target: Array,
    is_sorted: bool,
) -> tuple[NodeStatistics, LevelRows]:
    """Add up each node's rows, and scale any numeric targets to their node's range.

    Returns the nodes' statistics, and the rows with their scaled targets.

    is_sorted: whether each node's rows are in order of target. Classes always are.
    """
    xp = engine.xp
    n_classes = criterion.n_classes
    n_nodes = nodes.start.shape[0]
    if isinstance(criterion, ClassCriterion):
        # A node's rows of one class lie together, so one running sum weighs every class.
        classes = Segments.of(engine, nodes.node * n_classes + target, n_nodes * n_classes)
        by_class = xp.matrix_transpose(xp.reshape(classes.sum(weight), (n_nodes, n_classes)))
        statistics = NodeStatistics(criterion.by_channel(engine, by_class), nodes.size)
        return statistics, LevelRows(weight, target, scaled=target)
    target_range = None
    scaled = target
    if criterion.rescales:
        target_range = _target_range(engine, nodes, target, is_sorted)
        scaled = (target - nodes.spread(target_range.centre)) / nodes.spread(
            target_range.divisor(engine)
        )
    sums = xp.stack([nodes.sum(x) for x in xp.unstack(criterion.channels(engine, weight, scaled))])
    squares = None if target_range is None else sums[-1, :]
    total = sums[: criterion.n_channels, :]
    statistics = NodeStatistics(total, nodes.size, target_range, squares)
    return statistics, LevelRows(weight, target, scaled)


def of_nodes(engine: Engine, statistics: NodeStatistics, node: Array) -> NodeStatistics:
    """Pick out the statistics of the nodes that will be searched."""
    total, n_rows, target_range, _ = statistics
    target_range = target_range and TargetRange(*(engine.lookup(x, node) for x in target_range))
    return NodeStatistics(
        engine.xp.take(total, node, axis=1), engine.lookup(n_rows, node), target_range
    )


def _target_range(engine: Engine, nodes: Segments, target: Array, is_sorted: bool) -> TargetRange:
    """Find the lowest and highest target of each node, which its targets are scaled to."""
    xp = engine.xp
    if is_sorted:
        return TargetRange.between(engine, *nodes.ends(target))
    minus_lowest, highest = xp.unstack(
        xp.where(nodes.size > 0, nodes.max(xp.stack([-target, target])), 0.0)
    )
    return TargetRange.between(engine, -minus_lowest, highest)
