"""Means of numeric targets, and what the leaves of a stump say of them.

Each node maps its own targets onto [-1, 1], so that neither their scale, nor their offset, nor an
outlier in another node costs it any precision.
"""

from typing import NamedTuple

from ..elementary import exp
from ..engine import Array, Engine
from ..search.criteria import Criterion, Newton, at_least_one
from .learner import Channels, Nodes


class Span(NamedTuple):
    centre: Array
    radius: Array

    @classmethod
    def between(cls, engine: Engine, lowest: Array, highest: Array) -> "Span":
        centre = engine.xp.where(lowest < highest, lowest * 0.5 + highest * 0.5, lowest) + 0.0
        return cls(centre, engine.xp.maximum(highest - centre, centre - lowest))

    def divisor(self, engine: Engine) -> Array:
        return engine.xp.where(self.radius > 0.0, self.radius, engine.xp.inf)

    def moments(self, engine: Engine, sums: Array) -> tuple[Array, Array]:
        """The mean and the variance, from the sums of the weight, and of it times x and x^2."""
        weight = engine.floats(at_least_one(engine, sums[0, ...]))
        mean, square = engine.xp.unstack(engine.floats(sums[1:, ...]) / weight)
        variance = engine.xp.abs(square - mean * mean) * self.radius * self.radius
        return self.centre + self.radius * mean, variance


class Numbers(NamedTuple):
    """One round's targets, for the stump search. Rows that are not live have a live row's."""

    target: Array  # [member, row]
    lowest: Array  # [member, 1]
    highest: Array
    span: Span
    terms: list[Array]  # [member, row] int64: the weight, and it times x and x^2

    @classmethod
    def of(cls, engine: Engine, weight: Array, target: Array, live: Array | None) -> "Numbers":
        """live: None for all."""
        xp = engine.xp
        if live is not None:
            first = engine.first(live) + engine.arange(live.shape[0]) * live.shape[1]
            target = xp.where(live, target, engine.lookup(target, first)[:, None])
        lowest = -engine.pooled("max", -xp.min(target, axis=1, keepdims=True))
        highest = engine.row_max(target)
        span = Span.between(engine, lowest, highest)
        terms = terms_of(engine, weight, (target - span.centre) / span.divisor(engine))
        return cls(target, lowest, highest, span, terms)

    def moments(self, engine: Engine) -> tuple[Array, Array]:
        """[member, 1] each."""
        sums = list(map(engine.row_sum, self.terms))
        return self.span.moments(engine, engine.xp.stack(sums))

    def by_side(self, engine: Engine, side: Array) -> tuple[Array, Array]:
        """[member, side] means and variances. side: [member, row] int8."""
        xp, live = engine.xp, self.terms[0] > 0
        masks = [(side == 0) & live, (side == 1) & live]
        lowest, highest = (
            xp.stack([reduce(xp.where(x, self.target, other), axis=1) for x in masks], axis=1)
            for reduce, other in ((xp.min, self.highest), (xp.max, self.lowest))
        )
        span, leaf = (
            Span.between(engine, lowest, highest),
            side + 2 * engine.arange(side.shape[0])[:, None],
        )
        centre, divisor = (engine.lookup(x, leaf) for x in (span.centre, span.divisor(engine)))
        scaled = xp.where(live, self.target - centre, 0.0) / divisor
        terms = xp.stack(terms_of(engine, self.terms[0], scaled))
        right = engine.flagged_sum(terms, side)
        return span.moments(
            engine, xp.concat([xp.sum(terms, axis=2, keepdims=True) - right, right], axis=2)
        )


def terms_of(engine: Engine, weight: Array, scaled: Array) -> list[Array]:
    weighted = engine.floats(weight) * scaled
    return [weight, engine.ints(weighted), engine.ints(weighted * scaled)]


def described(
    engine: Engine,
    criterion: Criterion,
    channels: Channels,
    numbers: Numbers | None,
    sums: Array,
    side: Array,
) -> Array:
    """[2, member, node] the output and the variance of each stump's root and its two leaves."""
    xp = engine.xp
    if numbers is not None:
        pairs = zip(numbers.moments(engine), numbers.by_side(engine, side), strict=True)
        return xp.stack([xp.concat(pair, axis=1) for pair in pairs])
    assert isinstance(criterion, Newton)
    assert channels.smoothing is not None
    with_root = xp.concat([xp.sum(sums, axis=2, keepdims=True), sums], axis=2)
    steps = criterion.steps(engine, with_root, channels.smoothing[:, None])
    return xp.stack([steps, xp.zeros_like(steps)])


def as_classifiers(engine: Engine, criterion: Criterion, nodes: Nodes) -> Nodes:
    """With a classifier's shares and impurity. Newton's steps are read as log-odds."""
    if isinstance(criterion, Newton):
        second = engine.xp.ones_like(nodes.output) / (1.0 + exp(engine, -nodes.output))
        nodes = nodes._replace(value=engine.xp.stack([1.0 - second, second], axis=1))
    elif criterion.n_classes == 0:
        return nodes
    return nodes._replace(impurity=criterion.impurity(engine, nodes.value))
