"""What the rows of each node on one level come to."""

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
    """The statistics of a level's nodes, and its rows as the criterion reads them.

    is_sorted: whether each node's rows are in order of target. Classes always are.
    """
    xp, n_classes, n_nodes = engine.xp, criterion.n_classes, nodes.start.shape[0]
    if isinstance(criterion, ClassCriterion):
        classes = Segments.of(engine, nodes.node * n_classes + target, n_nodes * n_classes)
        by_class = xp.matrix_transpose(xp.reshape(classes.sum(weight), (n_nodes, n_classes)))
        return NodeStatistics(criterion.by_channel(engine, by_class), nodes.size), LevelRows(
            weight, target, target
        )
    target_range, scaled = None, target
    if criterion.rescales:
        target_range = _target_range(engine, nodes, target, is_sorted)
        scaled = (target - nodes.spread(target_range.centre)) / nodes.spread(
            target_range.divisor(engine)
        )
    sums = xp.stack([nodes.sum(x) for x in xp.unstack(criterion.channels(engine, weight, scaled))])
    squares = None if target_range is None else sums[-1, :]
    return NodeStatistics(
        sums[: criterion.n_channels, :], nodes.size, target_range, squares
    ), LevelRows(weight, target, scaled)


def of_nodes(engine: Engine, statistics: NodeStatistics, node: Array) -> NodeStatistics:
    total, n_rows, target_range, _ = statistics
    target_range = target_range and TargetRange(*(engine.lookup(x, node) for x in target_range))
    return NodeStatistics(
        engine.xp.take(total, node, axis=1), engine.lookup(n_rows, node), target_range
    )


def _target_range(engine: Engine, nodes: Segments, target: Array, is_sorted: bool) -> TargetRange:
    xp = engine.xp
    if is_sorted:
        return TargetRange.between(engine, *nodes.ends(target))
    minus_lowest, highest = xp.unstack(
        xp.where(nodes.size > 0, nodes.max(xp.stack([-target, target])), 0.0)
    )
    return TargetRange.between(engine, -minus_lowest, highest)
