"""The decisions in growing a round's trees that do not depend on how cuts are searched.

Trees grow a level at a time, for all members together. A level's nodes are the left children of
the last one's, and then the right children.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ..engine import Array, Engine
from ..random_bits import derive
from ..splits.chooser import Chooser
from ..splits.classification import ClassCriterion
from ..splits.criteria import NodeStatistics, clipped
from ..traversal import Splits
from ..weights import TIE_BITS
from .learner import Damping, Nodes, Settings, join_nodes, rows_meant
from .monotonic import bounded
from .pruning import best_first


class NodeKeys(NamedTuple):
    """What the random keys of a level's nodes lead to."""

    children: Array  # [child]
    draws: Array  # [node] for features or directions
    ties: Array | None  # [node] if it shuffles the features that tie

    @classmethod
    def of(cls, engine: Engine, settings: Settings, key: Array) -> "NodeKeys":
        """Derive them from the nodes' own keys, if anything reads them."""
        if not (settings.is_random or settings.shuffles_ties):
            return cls(key if settings.max_depth == 1 else engine.xp.concat([key, key]), key, None)
        derived = derive(key, engine.arange(4)[:, None])
        ties = derived[3, :] if settings.shuffles_ties else None
        return cls(engine.flat(derived[:2, :]), derived[2, :], ties)


@dataclass
class Growth:
    """One tree for each member. An argument `member` says whose each node is; None is the roots."""

    engine: Engine
    settings: Settings
    roots: NodeStatistics
    damping: Damping | None
    signs: Array | None  # [feature]

    def is_open(
        self, nodes: NodeStatistics, member: Array | None, in_use: Array | None
    ) -> Array | None:
        """Whether each node may be split at all. None means that every one may."""
        is_open = _both(in_use, self.settings.criterion.is_impure(self.engine, nodes))
        if nodes.n_rows is None:
            return is_open
        return _both(is_open, nodes.n_rows >= self._of(self._min_split, member))

    def chooser(
        self, nodes: NodeStatistics, member: Array | None, tie_key: Array | None
    ) -> Chooser:
        engine, settings, smoothing = self.engine, self.settings, self._smoothing(member)
        min_rows = min_weight = None
        if settings.limits_rows and nodes.n_rows is not None:
            min_rows = self._of(self._min_leaf, member)
        if share := settings.min_weight_fraction_leaf:  # a side within rounding of it is enough
            min_weight = engine.ints(
                self._of(self._weight, member) * (share * (1 - 2.0**-TIE_BITS))
            )
        return Chooser(
            engine,
            settings.criterion,
            settings.criterion.constants(engine, nodes.total, smoothing),
            nodes.total,
            smoothing,
            self.signs,
            tie_key,
            nodes.n_rows,
            min_rows,
            min_weight,
        )

    def splits(
        self,
        chooser: Chooser,
        best: Array,
        nodes: NodeStatistics,
        member: Array | None,
        is_open: Array | None,
    ) -> tuple[Array, Array | None]:
        """Whether each node takes its best cut, and what that gains if a setting asks for it."""
        engine, settings, criterion = self.engine, self.settings, self.settings.criterion
        is_split = _both(is_open, criterion.accepts(engine, best, chooser.constants, nodes.total))
        if not (settings.min_impurity_decrease or settings.max_leaf_nodes):
            return is_split, None
        gain = criterion.gain(engine, best, chooser.constants, nodes.total)
        decrease = gain = gain * self._share(nodes, member)
        if nodes.target_range is not None and self.roots.target_range is not None:
            radius, largest = (
                nodes.target_range.radius,
                self._of(self.roots.target_range.radius, member),
            )
            decrease = gain * radius * radius
            ratio = radius / engine.xp.where(largest > 0.0, largest, 1.0)
            gain = gain * ratio * ratio  # on a scale where it cannot overflow
        return is_split & (decrease >= settings.min_impurity_decrease * (1 - 2.0**-TIE_BITS)), gain

    def outputs(self, nodes: NodeStatistics, member: Array | None, depth: int) -> Array:
        """What each node predicts as a leaf: a score, a label or a mean."""
        engine, settings, criterion = self.engine, self.settings, self.settings.criterion
        if settings.leaf_score is None and isinstance(criterion, ClassCriterion):
            is_stump = depth == settings.max_depth == 1 and not settings.n_directions
            return (criterion.stump_labels if is_stump else criterion.labels)(engine, nodes.total)
        value = criterion.values(engine, nodes, self._smoothing(member))
        if settings.leaf_score is None:
            return value[:, 0]
        score = settings.leaf_score(engine, value, self._share(nodes, member))
        if self.damping is None:
            return score
        score = score * self._of(self.damping.factor, member)
        return clipped(engine, score, self._of(self.damping.largest_step, member))

    def as_leaves(
        self,
        nodes: NodeStatistics,
        member: Array,
        in_use: Array,
        depth: int,
        first: int,
        n_oblique: int = 0,
    ) -> Nodes:
        """A level's nodes, numbered from `first`. n_oblique: the features in a direction."""
        engine, criterion, xp = self.engine, self.settings.criterion, self.engine.xp
        number, weight = (
            first + numbers_within(engine, member.shape[0], depth),
            self._share(nodes, member),
        )
        zeros, variance = xp.zeros_like(number), criterion.variances(engine, nodes)
        direction = engine.full((number.shape[0], n_oblique), 0.0, xp.float64)
        return Nodes(
            Splits(number, zeros, xp.full_like(weight, xp.nan), zeros > 0, direction),
            tree=xp.where(in_use, member, -1),
            output=engine.floats(self.outputs(nodes, member, depth)),
            value=criterion.values(engine, nodes, self._smoothing(member)),
            weight=weight,
            input_weight=zeros,
            n_samples=zeros if nodes.n_rows is None else nodes.n_rows,
            impurity=weight if variance is None else variance,  # see `as_fitted`
            input_missing=zeros,
        )

    def trees(self, levels: list[Nodes], gains: list[Array]) -> Nodes:
        """The levels joined, with siblings side by side, pruned and within their constraints.

        gains: for each level, -1 in a leaf. They are read only under `max_leaf_nodes`.
        """
        engine, settings = self.engine, self.settings
        order = [engine.arange(levels[0].tree.shape[0])]
        n_nodes = order[0].shape[0]
        for level in levels[1:]:
            place = engine.arange(width := level.tree.shape[0])
            order.append((place >> 1) + (place & 1) * (width // 2) + n_nodes)
            n_nodes += width

        index = engine.join(order)

        def in_order(x: Array) -> Array:
            return engine.xp.take(x, index, axis=0)

        splits, *fields = join_nodes(engine, levels)
        nodes = Nodes(Splits(*map(in_order, splits)), *map(in_order, fields))
        if settings.max_leaf_nodes is not None:
            gain = in_order(engine.join(gains))
            nodes = best_first(engine, nodes, gain, order[0].shape[0], settings.max_leaf_nodes)
        if self.signs is not None:
            nodes = bounded(engine, settings, nodes, self.signs, len(levels) - 1)
        return nodes

    def _of(self, by_member: Array, member: Array | None) -> Array:
        if by_member is None or member is None:
            return by_member
        return self.engine.lookup(by_member, member)

    def _smoothing(self, member: Array | None) -> Array | None:
        return None if self.damping is None else self._of(self.damping.smoothing, member)

    def _share(self, nodes: NodeStatistics, member: Array | None) -> Array:
        """Each node's share of its tree's weight."""
        return self.engine.floats(nodes.total[0, :]) / self._of(self._weight, member)

    @property
    def _weight(self) -> Array:
        return self.engine.floats(self.roots.total[0, :])

    @cached_property
    def _min_leaf(self) -> Array:
        return rows_meant(self.engine, self.settings.min_samples_leaf, self.roots.n_rows)

    @cached_property
    def _min_split(self) -> Array:
        asked = rows_meant(self.engine, self.settings.min_samples_split, self.roots.n_rows)
        return self.engine.xp.maximum(asked, 2 * self._min_leaf)


def numbers_within(engine: Engine, width: int, depth: int) -> Array:
    """Each of a level's nodes' place there once siblings are side by side."""
    place = engine.arange(width)
    return 2 * place % width + place // (width // 2) if depth else place


def with_splits(engine: Engine, leaves: Nodes, splits: Splits, is_split: Array) -> Nodes:
    """A level's nodes, with these splits where they are taken. A direction may be None."""

    def merged(old: Array, new: Array | None) -> Array:
        mask = is_split if old.ndim == 1 else is_split[:, None]
        return old if new is None else engine.xp.where(mask, new, old)

    return leaves._replace(splits=Splits(*map(merged, leaves.splits, splits)))


def _both(one: Array | None, other: Array | None) -> Array:
    return other if one is None else one if other is None else one & other
