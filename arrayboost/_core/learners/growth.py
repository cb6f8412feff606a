"""Growing trees a level at a time, for all members together."""

from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from ..engine import Array, Engine
from ..random_bits import derive
from ..search.chooser import Chooser
from ..search.prefixes import Level
from ..walk import Splits
from ..weights import TIE_BITS
from .learner import Channels, Nodes, Settings
from .partition import children_of, narrowed, sides_of, thresholds_between
from .splitter import TIES, Frontier, Move, Splitter
from .summaries import Summary, channels_of, summarise


class _Cuts(NamedTuple):
    """Of a level's open nodes."""

    splits: Splits  # numbered from the next level's first node
    is_found: Array  # [node] bool
    gain: Array | None  # [node] the decrease in its member's impurity, if a setting asks for it
    children: Frontier
    order: Array  # [position among the children] where its row was
    move: Move


@dataclass
class Growth:
    """One round's trees."""

    engine: Engine
    settings: Settings
    splitter: Splitter
    has_missing: bool
    n_oblique: int  # the features in a direction, or 0
    min_split: Array  # [member] int64: the fewest rows in a node that is split
    min_leaf: Array  # [member] int64
    member_weight: Array  # [member] int64
    smoothing: Array | None  # [member]
    signs: Array | None  # [feature]
    is_sorted: bool  # each node's rows are in order of target
    root_radius: Array | None = None  # [member] for regression

    def grow(
        self, frontier: Frontier, weight: Array, target: Array
    ) -> tuple[list[Nodes], list[Array]]:
        """Each level's nodes, with siblings side by side, and their gains or -1."""
        engine, settings, xp = self.engine, self.settings, self.engine.xp
        levels, gains, n_nodes, move = [], [], 0, Move(None, None, None)
        for depth in count():
            rows = Channels(weight, target, self._smoothing(frontier))
            summary = summarise(engine, settings.criterion, frontier.segments, rows, self.is_sorted)
            width = frontier.member.shape[0]
            place = engine.arange(width)
            number = n_nodes + (2 * place % width + place // (width // 2) if depth else place)
            leaves, n_nodes = self._as_leaves(frontier, summary, number, depth), n_nodes + width
            cuts, gain = None, xp.full_like(leaves.weight, -1.0)
            if depth == 0:
                self.root_radius = summary.radius
            if depth != settings.max_depth:
                is_open = self._is_open(frontier, summary)
                if engine.tuning.fixed_shapes or bool(xp.any(is_open)):
                    kept, frontier, summary, move = narrowed(
                        engine, frontier, summary, is_open, move
                    )
                    weight, target = (
                        summary.weight,
                        target if kept is None else engine.lookup(target, kept),
                    )
                    cuts = self._cuts(frontier, summary, move, n_nodes)
            if cuts is not None:
                leaves, gain = _with_splits(
                    engine, leaves, gain, cuts, is_open if kept is not None else None
                )
            if depth:
                order = (place >> 1) + (place & 1) * (width // 2)
                leaves, gain = _taken(engine, leaves, order), engine.lookup(gain, order)
            levels.append(leaves)
            gains.append(gain)
            if cuts is None:
                break
            frontier, move = cuts.children, cuts.move
            weight, target = engine.lookup(weight, cuts.order), engine.lookup(target, cuts.order)
        return levels, gains

    def _as_leaves(self, frontier: Frontier, summary: Summary, number: Array, depth: int) -> Nodes:
        engine, settings, xp = self.engine, self.settings, self.engine.xp
        criterion, total = settings.criterion, summary.total
        weight = engine.floats(total[0, :]) / engine.floats(
            engine.lookup(self.member_weight, frontier.member)
        )
        if settings.leaf_score is not None:
            output = settings.leaf_score(engine, summary.value, weight)
        elif not settings.gives_labels:
            output = summary.value[:, 0]
        elif depth and settings.max_depth == 1 and not settings.n_directions:
            sides = xp.matrix_transpose(xp.reshape(total, (total.shape[0], 2, -1)))
            labels = criterion.stump_labels(engine, sides)
            output = engine.floats(engine.flat(xp.matrix_transpose(labels)))
        else:
            output = engine.floats(criterion.majority(engine, total))
        zeros = xp.zeros_like(number)
        direction = engine.full((number.shape[0], self.n_oblique), 0.0, xp.float64)
        splits = Splits(number, zeros, xp.full_like(weight, xp.nan), zeros > 0, direction)
        tree = xp.where(frontier.in_use, frontier.member, -1)
        impurity = weight if summary.variance is None else summary.variance  # see `collect`
        size = frontier.segments.size
        return Nodes(splits, tree, output, summary.value, weight, zeros, size, impurity, zeros)

    def _smoothing(self, frontier: Frontier) -> Array | None:
        return (
            None if self.smoothing is None else self.engine.lookup(self.smoothing, frontier.member)
        )

    def _is_open(self, frontier: Frontier, summary: Summary) -> Array:
        least_rows = self.engine.lookup(self.min_split, frontier.member)
        return summary.impure & frontier.in_use & (frontier.segments.size >= least_rows)

    def _cuts(
        self, frontier: Frontier, summary: Summary, move: Move, first_child: int
    ) -> _Cuts | None:
        engine, settings, xp = self.engine, self.settings, self.engine.xp
        criterion, total, nodes = settings.criterion, summary.total, frontier.segments
        whole = engine.lookup(self.member_weight, frontier.member)
        min_rows = min_weight = gain = None
        if settings.limits_rows:
            min_rows = engine.lookup(self.min_leaf, frontier.member)
        if share := settings.min_weight_fraction_leaf:  # a side within rounding of it is enough
            min_weight = engine.ints(engine.floats(whole) * (share * (1 - 2.0**-TIE_BITS)))
        tie_key = derive(frontier.key, TIES) if settings.shuffles_ties else None
        chooser = Chooser.of(
            engine, criterion, total, self._smoothing(frontier), self.signs, tie_key
        )
        channels = channels_of(engine, criterion, summary.weight, summary.target)
        level = Level(chooser, nodes, summary.target, channels, total, min_rows, min_weight)
        if (found := self.splitter.best_cuts(frontier, level, move)) is None:
            return None

        is_found = chooser.accepts(found.best) & frontier.in_use
        if settings.min_impurity_decrease or settings.max_leaf_nodes:
            gain = chooser.gain(found.best) * (engine.floats(total[0, :]) / engine.floats(whole))
            decrease = gain
            if summary.radius is not None:
                decrease = gain * summary.radius * summary.radius
                largest = engine.lookup(self.root_radius, frontier.member)
                ratio = summary.radius / xp.where(largest > 0.0, largest, 1.0)
                gain = gain * ratio * ratio  # on a scale where it cannot overflow
            is_found = is_found & (
                decrease >= settings.min_impurity_decrease * (1 - 2.0**-TIE_BITS)
            )
        missing_right, goes_right, is_alone = sides_of(engine, level, found, self.has_missing)
        order, children, move = children_of(
            engine, frontier, goes_right, is_found, settings.is_random or settings.shuffles_ties
        )
        threshold = thresholds_between(
            engine, children.segments, engine.lookup(found.value, order), is_alone
        )
        left = first_child + 2 * engine.arange(total.shape[1])
        splits = Splits(left, found.feature, threshold, missing_right, found.direction)
        return _Cuts(splits, is_found, gain, children, order, move)


def _with_splits(
    engine: Engine, leaves: Nodes, gain: Array, cuts: _Cuts, is_open: Array | None
) -> tuple[Nodes, Array]:
    """is_open: which of the leaves the cuts are of, unless all."""
    xp, is_split, place = engine.xp, cuts.is_found, None
    if is_open is not None:
        place = (engine.running_sum(engine.ints(is_open)) - 1) * engine.flags(is_open)
        is_split = is_open & engine.lookup(is_split, place)

    def merged(old: Array, new: Array | None) -> Array:
        if new is None:
            return old
        new = new if place is None else xp.take(new, place, axis=0)
        return xp.where(is_split if old.ndim == 1 else is_split[:, None], new, old)

    return leaves._replace(splits=Splits(*map(merged, leaves.splits, cuts.splits))), merged(
        gain, cuts.gain
    )


def _taken(engine: Engine, nodes: Nodes, order: Array) -> Nodes:
    splits, *fields = nodes
    take = engine.xp.take
    return Nodes(
        Splits(*(take(x, order, axis=0) for x in splits)), *(take(x, order, axis=0) for x in fields)
    )
