"""What the rows of each node on one level come to."""

from typing import NamedTuple

from ..engine import Array, Engine
from ..search.criteria import Criterion, Newton
from ..segments import Segments
from .learner import Channels
from .numbers import Span, terms_of


class Summary(NamedTuple):
    target: Array  # [position]; for regression, mapped onto [-1, 1] within each node
    weight: Array  # [position] int64
    total: Array  # [channel, node] int64
    impure: Array  # [node] bool
    radius: Array | None  # [node] for regression: what 1 on that scale is
    value: Array  # [node, class] or [node, 1]
    variance: Array | None  # [node] for regression


def summarise(
    engine: Engine,
    criterion: Criterion,
    nodes: Segments,
    rows: Channels,
    is_sorted: bool,
) -> Summary:
    """rows: by position, with any smoothing by node. is_sorted: by target, within each node."""
    xp, n_classes, n_nodes = engine.xp, criterion.n_classes, nodes.start.shape[0]
    weight, target, smoothing = rows
    if isinstance(criterion, Newton):
        total = xp.stack([nodes.sum(weight), nodes.sum(target)])
        steps = criterion.steps(engine, total, smoothing)
        return Summary(target, weight, total, nodes.size > 1, None, steps[:, None], None)
    if is_sorted:
        lowest, highest = nodes.ends(target)
    else:
        lowest, highest = xp.unstack(
            xp.where(nodes.size > 0, nodes.max(xp.stack([-target, target])), 0.0)
        )
        lowest = -lowest
    impure = lowest != highest
    if n_classes:
        classes = Segments.of(engine, nodes.node * n_classes + target, n_nodes * n_classes)
        by_class = xp.matrix_transpose(xp.reshape(classes.sum(weight), (n_nodes, n_classes)))
        rest = by_class[1:, :] - by_class[:1, :] if n_classes == 2 else by_class
        total = xp.concat([xp.sum(by_class, axis=0, keepdims=True), rest])
        return Summary(
            target, weight, total, impure, None, criterion.class_shares(engine, total), None
        )

    span = Span.between(engine, lowest, highest)
    scaled = (target - nodes.spread(span.centre)) / nodes.spread(span.divisor(engine))
    sums = xp.stack([nodes.sum(x) for x in terms_of(engine, weight, scaled)])
    mean, variance = span.moments(engine, sums)
    return Summary(scaled, weight, sums[:2, :], impure, span.radius, mean[:, None], variance)


def channels_of(engine: Engine, criterion: Criterion, weight: Array, target: Array) -> list[Array]:
    """[position] each, from a summary's rows."""
    if criterion.telescopes:
        return [weight]
    if isinstance(criterion, Newton):
        return [weight, target]
    if criterion.n_classes == 0:
        return [weight, engine.ints(engine.floats(weight) * target)]
    return [weight, *engine.xp.unstack(criterion.basis(engine, target)[1:, :] * weight)]
