"""What a growing tree asks of each partition, and tells it."""

from .._core.engine import Array, Engine
from .._core.learners.learner import Settings
from .._core.shallow.binned_partition import Binned
from .._core.shallow.node_rows import CodedSplits, NodeRows
from .._core.shallow.thresholds_and_counts import measured, routed
from .._core.splits.criteria import TargetRange
from .._core.traversal import Splits
from .rule_tasks import PartitionState
from .workers import Report


def extremes(
    engine: Engine, partition: Binned, state: PartitionState, settings: Settings
) -> Report:
    """Report each node's lowest and highest target, as `NodeRows.extremes` gives them."""
    return Report([], _rows(engine, state, settings).extremes())


def sums(
    engine: Engine,
    partition: Binned,
    state: PartitionState,
    settings: Settings,
    target_range: TargetRange | None,
    n_places: int,
    by_bin: bool,
) -> Report:
    """Report the totals of the nodes in a level's first places and, if asked, their sums by bin."""
    xp, rows, totals, left = engine.xp, _rows(engine, state, settings), [], []
    channels, place = rows.channels(target_range), state.paths.place
    n_summed = settings.criterion.n_channels + settings.counts_rows
    for index in range(n_places):  # one at a time, so that depth costs no memory
        own = channels if place is None else channels * engine.flags(place == index)
        totals.append(xp.sum(own, axis=2))
        if by_bin:
            left.append(partition.left_sums(engine, own[:n_summed, ...], totals[-1][:n_summed, :]))
    return Report([engine.join(x, axis=1) for x in (totals, left) if x], [])


def descend(
    engine: Engine, partition: Binned, state: PartitionState, cut: CodedSplits
) -> PartitionState:
    return state._replace(
        paths=state.paths.below(engine, cut.goes_right(engine, partition.columns))
    )


def measures(
    engine: Engine, partition: Binned, state: PartitionState, cuts: list[CodedSplits]
) -> Report:
    """The fields of `NodeMeasures`, each with the nodes of one level after another."""
    cuts = [partition.located(engine, cut) for cut in cuts]
    levels = measured(engine, partition.columns, cuts, _live(state), partition.weight[None, :])
    fields = [engine.join(field) for field in zip(*levels, strict=True)]
    return Report(fields[:-2], fields[-2:])


def route(
    engine: Engine, partition: Binned, state: PartitionState, levels: list[Splits]
) -> PartitionState:
    """Put every row in its leaf by the thresholds."""
    return state._replace(
        paths=routed(engine, partition.columns.X, levels, partition.weight[None, :])[0]
    )


def routed_weights(
    engine: Engine, partition: Binned, state: PartitionState, levels: list[Splits]
) -> Report:
    """Report the input weight that the thresholds send right on each level."""
    return Report(routed(engine, partition.columns.X, levels, partition.weight[None, :])[1], [])


def _rows(engine: Engine, state: PartitionState, settings: Settings) -> NodeRows:
    criterion, (weight, target, _) = settings.criterion, state.channels
    coded = criterion.coded(engine, target)
    return NodeRows(
        engine, criterion, weight, coded, _live(state), settings.counts_rows, state.paths
    )


def _live(state: PartitionState) -> Array | None:
    return None if state.factors is None else state.factors > 0.0
