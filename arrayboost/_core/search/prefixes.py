"""The best cut of every node on one level, among the prefixes of some entries."""

from dataclasses import dataclass
from typing import NamedTuple

from ..engine import Array
from ..segments import Segments, ends_of_equal, first_of_equal, previous
from .chooser import Chooser, tie_order
from .criteria import Telescoping, masked
from .entries import FALLING, HALVES, LED_BY_NAN, Entries, Steps

_FEWEST_TO_NARROW = 1500  # cuts; with fewer, a first rough pass costs more than it saves
_NO_CUT = 2**62  # later in the order of ties than any cut


class Level(NamedTuple):
    """The open nodes of one depth. Within each, the rows are in order of their targets."""

    chooser: Chooser
    segments: Segments
    target: Array  # [position]
    channels: list[Array]  # [position] int64 each; only the weight, if the criterion telescopes
    total: Array  # [channel, node]
    min_rows: Array | None  # [node] int64: the least that a cut may leave on a side
    min_weight: Array | None  # [node] int64


class Winners(NamedTuple):
    """Every array is [node]. Where `best` is 0 there is no cut, and the rest is arbitrary."""

    best: Array
    feature: Array
    row: Array  # of `Steps`: the value nearest to the cut in its prefix
    is_falling: Array  # the prefix goes right
    missing_right: Array


@dataclass(frozen=True)
class Contenders:
    """The cuts of one tile that may tie for their node's best."""

    steps: Steps
    segments: Segments  # of the cuts
    key: Array  # [cut] the bits of the node, the half and the step
    score: Array  # [cut]
    best: Array  # [node]

    def first_ties(self, chooser: Chooser, best: Array) -> list[Array]:
        """[node] each: the place in the order of ties, and the fields of `Winners` after `best`."""
        engine, steps, segments = chooser.engine, self.steps, self.segments
        half = (self.key >> steps.step_bits) & ((1 << steps.half_bits) - 1)
        step, is_falling = self.key & ((1 << steps.step_bits) - 1), (half & FALLING) > 0
        feature = engine.lookup(steps.feature, half // HALVES)
        missing_right = is_falling == ((half & LED_BY_NAN) > 0)
        order = tie_order(engine, feature, engine.lookup(steps.code, step), missing_right)
        ties = self.score >= segments.spread(chooser.least_tie(best))
        order = engine.xp.where(ties, order, _NO_CUT)
        first = -segments.max(-order[None, :])[0, :]
        cut = segments.first(order == segments.spread(first))
        feature, step, *flags = (
            segments.at(x, cut) for x in (feature, step, is_falling, missing_right)
        )
        first = engine.xp.where(segments.size > 0, first, _NO_CUT)
        return [first, feature, engine.ints(engine.lookup(steps.row, step)), *flags]


def winners_among(level: Level, tiles: list[Contenders | None]) -> Winners | None:
    chooser, engine = level.chooser, level.chooser.engine
    found = [tile for tile in tiles if tile is not None]
    if not found:
        return None
    best = found[0].best
    for tile in found[1:]:
        best = engine.xp.maximum(best, tile.best)
    first, *others = (tile.first_ties(chooser, best) for tile in found)
    for other in others:
        is_earlier = other[0] < first[0]
        first = [engine.xp.where(is_earlier, *pair) for pair in zip(other, first, strict=True)]
    return Winners(best, *first[1:])


class _Prefixes(NamedTuple):
    key: Array  # [cut] the bits of the node, the half and the step
    node: Array  # [cut]
    sums: list[Array]  # [cut] each, over the prefix. The first is the weight
    keep: Array  # [cut] int8: whether it is a cut, and leaves enough on both sides


def contenders(level: Level, entries: Entries, allowed: Array | None = None) -> Contenders | None:
    """allowed: [entry] bool, where the shapes are fixed."""
    if entries.row.shape[0] == 0:
        return None
    chooser, engine, steps = level.chooser, level.chooser.engine, entries.steps
    criterion, n_nodes = chooser.criterion, level.total.shape[1]
    key = entries.keys_by_node(engine, level.segments.node)
    if criterion.telescopes:
        cuts = _prefixes(level, steps, *_telescoped(level, entries, key, allowed))
    else:
        cuts = _prefixes(level, steps, key, _channels(level, entries.row), None, allowed)

    segments, is_exact = Segments.of(engine, cuts.node, n_nodes), criterion.telescopes
    score = None
    if not engine.tuning.fixed_shapes and cuts.key.shape[0] > _FEWEST_TO_NARROW:
        # Taking every prefix for a left side changes a score by no more than its rounding.
        score = masked(engine, chooser.score_of_nodes(cuts.node, cuts.sums), cuts.keep)
        bar = chooser.least_tie(chooser.least_tie(segments.max(score[None, :])[0, :]))
        near = engine.true_positions(score >= segments.spread(engine.xp.where(bar > 0, bar, 1)))
        if near.shape[0] == 0:
            return None
        key, node, keep, score, *sums = (
            engine.lookup(x, near) for x in (cuts.key, cuts.node, cuts.keep, score, *cuts.sums)
        )
        cuts, segments = _Prefixes(key, node, sums, keep), Segments.of(engine, node, n_nodes)
    if score is None or not is_exact:
        left = cuts.sums
        if not is_exact:
            is_falling = (cuts.key & (FALLING << steps.step_bits)) > 0
            left = [
                engine.xp.where(is_falling, segments.spread(level.total[channel, :]) - x, x)
                for channel, x in enumerate(left)
            ]
        score = masked(engine, chooser.score_of_nodes(cuts.node, left), cuts.keep)
    best = masked(engine, segments.max(score[None, :])[0, :], engine.flags(segments.size > 0))
    return Contenders(steps, segments, cuts.key, score, best)


def _channels(level: Level, row: Array) -> list[Array]:
    engine = level.chooser.engine
    if level.chooser.criterion.n_classes == 2:  # one gather gives both
        signed = engine.lookup(level.channels[1], row)
        return [engine.xp.abs(signed), signed]
    return [engine.lookup(channel, row) for channel in level.channels]


def _prefixes(
    level: Level,
    steps: Steps,
    key: Array,
    terms: list[Array],
    n_rows: Array | None,
    keep: Array | None,
) -> _Prefixes:
    """Sum the terms along each half. Each term stands for `n_rows` rows, or for one."""
    engine = level.chooser.engine
    ends, is_end = ends_of_equal(engine, key)

    def at_ends(x: Array) -> Array:
        return x if ends is None else engine.lookup(x, ends)

    key = at_ends(key)
    first = first_of_equal(engine, key >> steps.step_bits)

    def since_first(running: Array) -> Array:
        return running - engine.lookup(previous(engine, running), first)

    sums = [since_first(at_ends(engine.running_sum(x))) for x in terms]
    node = key >> (steps.step_bits + steps.half_bits)
    checks = [x for x in (is_end, keep) if x is not None]

    def leaves_enough(amount: Array, whole: Array, least: Array) -> None:
        checks.append(amount >= engine.lookup(least, node))
        checks.append(amount <= engine.lookup(whole - least, node))

    if level.min_weight is not None:
        leaves_enough(sums[0], level.total[0, :], level.min_weight)
    if level.min_rows is not None:
        count = (
            engine.arange(terms[0].shape[0]) + 1 if n_rows is None else engine.running_sum(n_rows)
        )
        leaves_enough(since_first(at_ends(count)), level.segments.size, level.min_rows)
    keep = sums[0] < engine.lookup(level.total[0, :], node)
    for check in checks:
        keep = keep & check
    return _Prefixes(key, node, sums, engine.flags(keep))


def _telescoped(
    level: Level, entries: Entries, key: Array, allowed: Array | None
) -> tuple[Array, list[Array], Array | None, Array | None]:
    """The arguments of `_prefixes`, whatever the number of classes.

    The criterion needs only the sum over the classes of some term of each one's weight on a side.
    A run of one class and step changes its own class's term alone, and by an integer. So the
    changes, put back in order of step, add up to that sum exactly.
    """
    engine, criterion, steps = level.chooser.engine, level.chooser.criterion, entries.steps
    assert isinstance(criterion, Telescoping)
    step_bits, class_bits = steps.step_bits, entries.class_bits
    running, n_rows = engine.running_sum(engine.lookup(level.channels[0], entries.row)), None
    ends, _ = ends_of_equal(engine, key)
    if ends is not None:
        key, running = engine.lookup(key, ends), engine.lookup(running, ends)
        if level.min_rows is not None:
            n_rows = ends + 1 - previous(engine, ends + 1)
    group, earlier = key >> step_bits, previous(engine, running)
    start = engine.lookup(earlier, first_of_equal(engine, group))
    half = group >> class_bits
    node = half >> steps.half_bits
    label = group & ((1 << class_bits) - 1)
    by_class = engine.xp.matrix_transpose(criterion.by_class(engine, level.total))
    whole = engine.lookup(by_class, node * criterion.n_classes + label)
    unit = engine.lookup(level.chooser.constants[0], node)

    def term(weight: Array) -> Array:
        return criterion.term(engine, engine.floats(weight) * unit)

    after, before = running - start, earlier - start
    changes = [
        after - before,
        term(after) - term(before),
        term(whole - after) - term(whole - before),
    ]
    key = (half << step_bits) + (key & ((1 << step_bits) - 1))
    order = engine.order_of(key, level.total.shape[1] << (steps.half_bits + step_bits))
    key, *changes = (engine.lookup(x, order) for x in (key, *changes))
    n_rows, allowed = (x if x is None else engine.lookup(x, order) for x in (n_rows, allowed))
    return key, changes, n_rows, allowed
