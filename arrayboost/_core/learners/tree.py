"""Greedy trees as a weak learner, grown a level at a time for all members together."""

from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from ..engine import Array, Engine
from ..random_bits import derive
from ..search.chooser import Chooser, right_is_heavier
from ..search.columns import Columns, midpoint
from ..search.entries import Entries
from ..search.layout import Layout
from ..search.prefixes import Level
from ..segments import Segments
from ..walk import Splits
from ..weights import TIE_BITS
from .axis import AxisSplitter, Roots
from .learner import Channels, Nodes, Settings, Task, Verdicts, join_nodes, join_rounds, walked
from .oblique import ObliqueSplitter
from .pruning import best_first
from .shallow import ShallowSplitter
from .splitter import Found, Frontier, Move, Splitter
from .summaries import Summary, channels_of, summarise

DEEPEST_WITH_FIXED_SHAPES = 6  # a full level has 2^depth nodes, however few are in use


class Searchable(NamedTuple):
    """Features, with entries or with a layout. Oblique learners have neither."""

    X: Array  # [source, row, feature], scaled if the learner is oblique
    has_missing: bool = False
    entries: list[Entries] | None = None
    columns: Columns | None = None
    layout: Layout | None = None


@dataclass(frozen=True)
class TreeLearner:
    engine: Engine  # with fixed shapes only if the trees are shallow enough
    settings: Settings
    task: Task
    features: Searchable
    row: Array  # [position] the live rows, by member and then by target
    roots: Roots | None
    min_split: Array  # [member] int64: the fewest rows in a node that is split
    min_leaf: Array  # [member] int64

    @classmethod
    def prepare(
        cls, engine: Engine, settings: Settings, task: Task, features: Searchable
    ) -> "TreeLearner":
        engine, xp = engine.with_fixed_shapes(keeps_shapes(engine, settings)), engine.xp
        n_members, n_rows = task.live.shape
        by_target = xp.argsort(task.target, axis=1, stable=False)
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
        n_live = xp.count_nonzero(task.live, axis=1)

        def rows(least: int | float) -> Array:
            if isinstance(least, int):
                return xp.full_like(n_live, least)
            return engine.ints(xp.ceil(engine.floats(n_live) * least))

        min_leaf = rows(settings.min_samples_leaf)
        min_split = xp.maximum(rows(settings.min_samples_split), 2 * min_leaf)
        return cls(engine, settings, task, features, row, roots, min_split, min_leaf)

    def fit(self, channels: Channels, live: Array, key: Array) -> Verdicts:
        engine, settings, task = self.engine, self.settings, self.task
        if live is not task.live or channels.target is not task.target:
            task = task._replace(target=channels.target, live=live)
            return self.prepare(engine, settings, task, self.features).fit(channels, live, key)
        n_members, n_rows = live.shape
        member = engine.arange(n_members)
        roots = Segments.of(engine, self.row // n_rows, n_members)
        growth = _Growth(self, self._splitter(channels), engine.xp.sum(channels.weight, axis=1))
        frontier = Frontier(roots, self.row, member, key, member >= 0)
        levels, gains = growth.grow(frontier, *(engine.lookup(x, self.row) for x in channels))

        nodes, X = join_nodes(engine, levels), self.features.X
        if settings.max_leaf_nodes is not None:
            nodes = best_first(
                engine, nodes, engine.join(gains), n_members, settings.max_leaf_nodes
            )
        verdicts = walked(
            engine, settings, nodes, member, len(levels) - 1, X, self.features.has_missing
        )
        leaf, row = engine.sorted_by(engine.flat(verdicts.leaf), engine.arange(n_members * n_rows))
        held = Segments.of(engine, leaf, nodes.tree.shape[0]).sum(
            engine.lookup(task.input_weights, row)
        )
        return verdicts._replace(record=nodes._replace(input_weight=held))

    def collect(self, records: list[Nodes]) -> Nodes:
        nodes = join_rounds(self.engine, records, self.task.live.shape[0])
        if self.settings.criterion.n_classes == 0:
            return nodes
        return nodes._replace(impurity=self.settings.criterion.impurity(self.engine, nodes.value))

    def _splitter(self, channels: Channels) -> Splitter:
        engine, (X, _, _, columns, layout) = self.engine, self.features
        if self.roots is not None:
            return AxisSplitter(self.roots)
        if columns is None or layout is None:
            return ObliqueSplitter(engine, self.settings, self.task, X)
        products = self.settings.criterion.basis(engine, channels.target) * channels.weight
        return ShallowSplitter(engine, columns, layout, products, self.task.live)


class _Cuts(NamedTuple):
    """Of a level's open nodes."""

    splits: Splits  # numbered from the next level's first node
    is_found: Array  # [node] bool
    gain: Array | None  # [node] the decrease in its member's impurity, if a setting asks for it
    goes_right: Array  # [position] bool


@dataclass
class _Growth:
    """One round's trees."""

    learner: TreeLearner
    splitter: Splitter
    member_weight: Array  # [member] int64
    root_radius: Array | None = None  # [member] for regression

    def grow(
        self, frontier: Frontier, weight: Array, target: Array
    ) -> tuple[list[Nodes], list[Array]]:
        """Each level's nodes, with siblings side by side, and their gains or -1."""
        engine, settings, xp = self.learner.engine, self.learner.settings, self.learner.engine.xp
        levels, gains, n_nodes, move = [], [], 0, Move(None, None, None)
        for depth in count():
            summary = summarise(engine, settings.criterion, frontier.segments, weight, target)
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
                    kept, frontier, summary, move = _narrowed(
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
            order, frontier, move = _children(engine, frontier, cuts, settings.is_random)
            weight, target = engine.lookup(weight, order), engine.lookup(target, order)
        return levels, gains

    def _as_leaves(self, frontier: Frontier, summary: Summary, number: Array, depth: int) -> Nodes:
        engine, settings, xp = self.learner.engine, self.learner.settings, self.learner.engine.xp
        criterion, total = settings.criterion, summary.total
        weight = engine.floats(total[0, :]) / engine.floats(
            engine.lookup(self.member_weight, frontier.member)
        )
        if settings.leaf_score is not None:
            output = settings.leaf_score(engine, summary.value, weight)
        elif not settings.gives_labels:
            output = summary.value[:, 0]
        elif depth and settings.is_axis_stump:
            sides = xp.matrix_transpose(xp.reshape(total, (total.shape[0], 2, -1)))
            labels = criterion.stump_labels(
                engine, sides, criterion.tolerance(xp.sum(sides, axis=2))
            )
            output = engine.floats(engine.flat(xp.matrix_transpose(labels)))
        else:
            output = engine.floats(criterion.majority(engine, total))
        zeros, n_oblique = (
            xp.zeros_like(number),
            self.learner.features.X.shape[2] * (settings.n_directions > 0),
        )
        direction = engine.full((number.shape[0], n_oblique), 0.0, xp.float64)
        splits = Splits(number, zeros, xp.full_like(weight, xp.nan), zeros > 0, direction)
        tree = xp.where(frontier.in_use, frontier.member, -1)
        impurity = weight if summary.variance is None else summary.variance  # see `collect`
        return Nodes(
            splits, tree, output, summary.value, weight, zeros, frontier.segments.size, impurity
        )

    def _is_open(self, frontier: Frontier, summary: Summary) -> Array:
        least_rows = self.learner.engine.lookup(self.learner.min_split, frontier.member)
        return summary.impure & frontier.in_use & (frontier.segments.size >= least_rows)

    def _cuts(
        self, frontier: Frontier, summary: Summary, move: Move, first_child: int
    ) -> _Cuts | None:
        engine, settings, xp = self.learner.engine, self.learner.settings, self.learner.engine.xp
        criterion, total, nodes = settings.criterion, summary.total, frontier.segments
        whole = engine.lookup(self.member_weight, frontier.member)
        min_rows = min_weight = gain = None
        if settings.limits_rows:
            min_rows = engine.lookup(self.learner.min_leaf, frontier.member)
        if share := settings.min_weight_fraction_leaf:  # a side within rounding of it is enough
            min_weight = engine.ints(engine.floats(whole) * (share * (1 - 2.0**-TIE_BITS)))
        chooser = Chooser.of(engine, criterion, total)
        channels = channels_of(engine, criterion, summary.weight, summary.target)
        level = Level(chooser, nodes, summary.target, channels, total, min_rows, min_weight)
        if (found := self.splitter.best_cuts(frontier, level, move)) is None:
            return None

        is_found = chooser.accepts(found.best) & frontier.in_use
        if settings.min_impurity_decrease or settings.max_leaf_nodes:
            gain = criterion.gain(engine, found.best, total) * (
                engine.floats(total[0, :]) / engine.floats(whole)
            )
            decrease = gain
            if summary.radius is not None:
                decrease = gain * summary.radius * summary.radius
                largest = engine.lookup(self.root_radius, frontier.member)
                ratio = summary.radius / xp.where(largest > 0.0, largest, 1.0)
                gain = gain * ratio * ratio  # on a scale where it cannot overflow
            is_found = is_found & (
                decrease >= settings.min_impurity_decrease * (1 - 2.0**-TIE_BITS)
            )
        threshold, missing_right, goes_right = _settle(
            engine, level, found, self.learner.features.has_missing
        )
        left = first_child + 2 * engine.arange(total.shape[1])
        return _Cuts(
            Splits(left, found.feature, threshold, missing_right, found.direction),
            is_found,
            gain,
            goes_right,
        )


def keeps_shapes(engine: Engine, settings: Settings) -> bool:
    """Whether a round runs with fixed shapes and no reads from the device."""
    shallow = settings.max_depth is not None and settings.max_depth <= DEEPEST_WITH_FIXED_SHAPES
    return engine.tuning.fixed_shapes and shallow


def _settle(
    engine: Engine, level: Level, found: Found, has_missing: bool
) -> tuple[Array, Array, Array]:
    """Each node's threshold and side for NaN, and which rows go right."""
    xp, nodes, value, past = engine.xp, level.segments, found.value, found.is_past
    weight, whole = level.channels[0], level.total[0, :]
    is_missing = xp.isnan(value) if has_missing else None
    before = past if is_missing is None else past | is_missing
    sides = xp.stack([xp.where(before, -xp.inf, value), xp.where(past, -value, -xp.inf)])
    lower, minus_upper = xp.unstack(nodes.max(sides))
    threshold = midpoint(engine, lower, -minus_upper)
    right = nodes.sum(weight * engine.flags(past))
    heavier = right_is_heavier(whole - right, right)
    if is_missing is None:
        return threshold, heavier, past
    missing = nodes.sum(weight * engine.flags(is_missing))
    parts_missing = (right == 0) | (right + missing == whole)  # from all the values
    missing_right = xp.where(missing > 0, found.missing_right, heavier) & ~parts_missing
    threshold = xp.where(parts_missing, -xp.inf, threshold)
    goes_right = (value >= nodes.spread(threshold)) | (is_missing & nodes.spread(missing_right))
    return threshold, missing_right, goes_right


def _narrowed(
    engine: Engine, frontier: Frontier, summary: Summary, is_open: Array, move: Move
) -> tuple[Array | None, Frontier, Summary, Move]:
    """Drop the finished nodes and their rows, if shapes may change. First: the positions kept."""
    xp, nodes = engine.xp, frontier.segments
    if engine.tuning.fixed_shapes or bool(xp.all(is_open)):
        return None, frontier._replace(in_use=is_open), summary, move
    child, is_kept = engine.true_positions(is_open), nodes.spread(is_open)
    kept, size = engine.true_positions(is_kept), engine.lookup(nodes.size, child)
    stop = engine.running_sum(size)
    frontier = Frontier(
        Segments(engine, xp.repeat(engine.arange(child.shape[0]), size), stop - size, stop),
        engine.lookup(frontier.row, kept),
        *(engine.lookup(x, child) for x in (frontier.member, frontier.key, is_open)),
    )
    summary = summary._replace(
        target=engine.lookup(summary.target, kept),
        weight=engine.lookup(summary.weight, kept),
        total=xp.take(summary.total, child, axis=1),
        radius=None if summary.radius is None else engine.lookup(summary.radius, child),
    )
    position = xp.where(is_kept, engine.running_sum(engine.ints(is_kept)) - 1, kept.shape[0])
    if move.position is None:
        return kept, frontier, summary, Move(position, None, child)
    n_left = xp.searchsorted(kept, move.n_left)
    return kept, frontier, summary, Move(engine.lookup(position, move.position), n_left, child)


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


def _children(
    engine: Engine, frontier: Frontier, cuts: _Cuts, draws: bool
) -> tuple[Array, Frontier, Move]:
    """The next level, and where its rows were."""
    xp, goes_right, n_parents = engine.xp, cuts.goes_right, cuts.is_found.shape[0]
    order = engine.left_then_right(~goes_right, goes_right)
    n_right = engine.running_sum(engine.ints(goes_right))
    n_left = goes_right.shape[0] - n_right[-1:]
    position = xp.where(goes_right, n_right + (n_left - 1), engine.arange(order.shape[0]) - n_right)
    node = engine.lookup(frontier.segments.node + engine.ints(goes_right) * n_parents, order)
    member, key, in_use = (
        xp.concat([x, x]) for x in (frontier.member, frontier.key, cuts.is_found)
    )
    if draws:
        key = derive(key, engine.arange(2 * n_parents) // n_parents)
    segments = Segments.of(engine, node, 2 * n_parents)
    children = Frontier(segments, engine.lookup(frontier.row, order), member, key, in_use)
    return order, children, Move(position, n_left, None)
