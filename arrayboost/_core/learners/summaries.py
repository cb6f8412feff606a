"""What the rows of each node on one level come to."""

from typing import NamedTuple

from ..engine import Array, Engine
from ..search.criteria import Criterion, at_least_one
from ..segments import Segments


class Summary(NamedTuple):
    target: Array  # [position]; for regression, mapped onto [-1, 1] within each node
    weight: Array  # [position] int64
    total: Array  # [channel, node] int64
    impure: Array  # [node] bool
    radius: Array | None  # [node] for regression: what 1 on that scale is
    value: Array  # [node, class] or [node, 1]
    variance: Array | None  # [node] for regression


def summarise(
    engine: Engine, criterion: Criterion, nodes: Segments, weight: Array, target: Array
) -> Summary:
    """weight, target: [position], in order of target within each node."""
    xp, n_classes, n_nodes = engine.xp, criterion.n_classes, nodes.start.shape[0]
    lowest, highest = nodes.ends(target)
    impure = lowest != highest
    if n_classes:
        classes = Segments.of(engine, nodes.node * n_classes + target, n_nodes * n_classes)
        by_class = xp.matrix_transpose(xp.reshape(classes.sum(weight), (n_nodes, n_classes)))
        rest = by_class[1:, :] - by_class[:1, :] if n_classes == 2 else by_class
        total = xp.concat([xp.sum(by_class, axis=0, keepdims=True), rest])
        return Summary(
            target, weight, total, impure, None, criterion.class_shares(engine, total), None
        )

    # Each node maps its own targets onto [-1, 1], so that neither their scale, nor their offset,
    # nor an outlier in another node costs it any precision.
    centre = xp.where(lowest < highest, lowest * 0.5 + highest * 0.5, lowest) + 0.0
    radius = xp.maximum(highest - centre, centre - lowest)
    scaled = (target - nodes.spread(centre)) / nodes.spread(xp.where(radius > 0.0, radius, xp.inf))
    weighted = engine.floats(weight) * scaled
    sums = xp.stack(
        [nodes.sum(x) for x in (weight, engine.ints(weighted), engine.ints(weighted * scaled))]
    )
    mean, square = xp.unstack(
        engine.floats(sums[1:, :]) / engine.floats(at_least_one(engine, sums[0, :]))
    )
    variance = xp.abs(square - mean * mean) * radius * radius
    return Summary(
        scaled, weight, sums[:2, :], impure, radius, (centre + radius * mean)[:, None], variance
    )


def channels_of(engine: Engine, criterion: Criterion, weight: Array, target: Array) -> list[Array]:
    """[position] each, from a summary's rows."""
    if criterion.telescopes:
        return [weight]
    if criterion.n_classes == 0:
        return [weight, engine.ints(engine.floats(weight) * target)]
    return [weight, *engine.xp.unstack(criterion.basis(engine, target)[1:, :] * weight)]
