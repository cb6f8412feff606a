"""The edges of the bins that `fit` would make of the whole table, however it is parted."""

import numpy as np

from .._core.bins import Reached, bin_ends
from .._core.engine import Array, Engine
from .._core.shallow.binned_partition import Binned, Sorted
from .._core.shallow.layout import Layout
from .._runtime.engines import HOST_ENGINE
from .._types import Floats, Ints
from .encoding import Partition
from .rule_tasks import PartitionState
from .workers import Report, Workers


def bin_partitions(workers: Workers, max_bins: int, layout: Layout) -> None:
    """Find the whole table's bin edges, and turn each partition into a `Binned` one."""
    workers.turn(_sort)
    distinct = [
        np.unique(np.concatenate(x))
        for x in zip(*workers.each(_distinct, max_bins + 1), strict=True)
    ]
    edges = np.full((len(distinct), min(max(max(map(len, distinct)), 2), max_bins) - 1), np.inf)
    for row, values in zip(edges, distinct, strict=True):
        if 0 < len(values) <= max_bins:
            row[: len(values) - 1] = values[:-1]
    if crowded := [feature for feature, values in enumerate(distinct) if len(values) > max_bins]:
        edges[crowded] = _bin_ends(workers, crowded, max_bins)
    workers.turn(_bin, edges, layout)


def _bin_ends(workers: Workers, features: list[int], max_bins: int) -> Floats:
    """The [feature, edge] edges of features that have more values than bins."""

    def weigh(probes: Floats) -> Report:
        return workers.ask(_weigh, features, probes)()

    (total,), (highest, _) = weigh(np.full((len(features), 1), np.inf))

    def reach(goals: Ints) -> Reached:
        """Find the values by bisection."""
        low, high = np.full(goals.shape, -np.inf), np.broadcast_to(highest, goals.shape)
        while (low < high).any():
            (weight,), (below, minus_above) = weigh(_between(low, high))
            low = np.where(weight < goals, -minus_above, low)
            high = np.where(weight < goals, high, below)
        (weights,), _ = weigh(np.hstack([np.nextafter(high, -np.inf), high]))
        before, through = np.hsplit(weights, 2)
        return Reached(high, np.where(high > -np.inf, before, 0), through)

    ends: Floats = bin_ends(HOST_ENGINE, total, max_bins, reach)
    return ends


def _between(low: Floats, high: Floats) -> Floats:
    """The float halfway between two by count, so that 64 steps are enough. It is never `high`."""

    def place(x: Floats) -> Ints:
        found: Ints = np.abs(x).view(np.int64) * np.where(x < 0, -1, 1)
        return found

    middle = (place(low) >> 1) + (place(high) >> 1) + (place(low) & place(high) & 1)
    found: Floats = np.copysign(np.abs(middle).view(np.float64), middle)
    return found


def _sort(engine: Engine, partition: Partition, state: PartitionState) -> Sorted:
    return Sorted.of(engine, partition.X, partition.target, state.weight)


def _distinct(engine: Engine, partition: Sorted, state: PartitionState, most: int) -> list[Array]:
    return partition.distinct(engine, most)


def _weigh(
    engine: Engine, partition: Sorted, state: PartitionState, features: list[int], probes: Array
) -> Report:
    weight, below, above = partition.weigh(engine, features, probes)
    return Report([weight], [below, -above])


def _bin(
    engine: Engine,
    partition: Sorted,
    state: PartitionState,
    edges: Array,
    layout: Layout,
) -> Binned:
    return Binned.of(engine, partition, edges, layout)
