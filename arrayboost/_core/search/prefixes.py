"""The best cut of every node on one level, among the prefixes of some entries."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from operator import and_
from typing import NamedTuple

from ..engine import Array, Engine
from ..segments import Equals, Segments, is_last_of_equal, previous
from .boundaries import beside_best_boundaries
from .chooser import Chooser, tie_order
from .columns import MISSING
from .criteria import Variance, masked
from .entries import FALLING, HALVES, LED_BY_NAN, Entries, Steps
from .telescoping import Telescoping

_FEWEST_TO_NARROW = 1500  # cuts; with fewer, a first rough pass costs more than it saves
_SAMPLED = 16  # one cut in so many gives each node a score that its best must reach
_NO_CUT = 2**62  # later in the order of ties than any cut


class Level(NamedTuple):
    """The open nodes of one depth. Within each, the rows are in order of any classes."""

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
        first = _NO_CUT - _best(segments, _NO_CUT - order)
        cut = segments.first(order == segments.spread(first))
        cut = cut * engine.flags(cut < order.shape[0])
        feature, step, *flags = (
            engine.lookup(x, cut) for x in (feature, step, is_falling, missing_right)
        )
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
    sums: list[Array]  # [cut] over the prefix, of each channel or term that the criterion reads
    keep: Array  # [cut] bool: whether it is a cut, and leaves enough on both sides
    spread: Callable[[Array], Array]  # [cut] from [node]


def contenders(level: Level, entries: Entries, allowed: Array | None = None) -> Contenders | None:
    """allowed: [entry] bool, where the shapes are fixed."""
    if entries.row.shape[0] == 0:
        return None
    chooser, engine, steps = level.chooser, level.chooser.engine, entries.steps
    criterion, n_nodes = chooser.criterion, level.total.shape[1]
    node_shift, may_narrow = steps.step_bits + steps.half_bits, not engine.tuning.fixed_shapes
    key = entries.keys_by_node(engine, level.segments.node if n_nodes > 1 else None)
    is_end = None if criterion.telescopes else is_last_of_equal(engine, key)
    if is_end is None:
        key, sums, keep = _likely(level, steps, _telescoped(level, entries, key, allowed))
    elif _has_boundaries(level, is_end):
        signed = engine.lookup(level.channels[1], entries.row)
        key, sums, keep = beside_best_boundaries(
            chooser, level.total[0, :], steps, key, is_end, signed
        )
    else:
        terms = _channels(level, entries.row)
        key, sums, keep = _likely(
            level, steps, _prefixes(level, steps, key, is_end, terms, None, allowed)
        )
    if key.shape[0] == 0:
        return None

    segments = Segments.of(engine, key >> node_shift, n_nodes)
    if not criterion.telescopes:  # whose score is the same from either side
        is_falling = engine.flags((key & (FALLING << steps.step_bits)) > 0)
        totals = engine.xp.unstack(level.total[criterion.first_channel :, :])
        sums = [
            x + (segments.spread(whole) - 2 * x) * is_falling
            for whole, x in zip(totals, sums, strict=True)
        ]
    score = masked(engine, chooser.score_of_nodes(sums, segments.spread), engine.flags(keep))
    best = _best(segments, score)
    if may_narrow and key.shape[0] > _FEWEST_TO_NARROW // 4:
        ties = engine.true_positions(score >= segments.spread(chooser.least_tie(best)))
        key, score = engine.lookup(key, ties), engine.lookup(score, ties)
        segments = Segments.of(engine, key >> node_shift, n_nodes)
    return Contenders(steps, segments, key, score, best)


def _has_boundaries(level: Level, is_end: Array) -> bool:
    engine, criterion = level.chooser.engine, level.chooser.criterion
    limits = level.min_rows, level.min_weight, level.chooser.signs
    is_plain = criterion.n_classes == 2 and all(limit is None for limit in limits)
    is_long = not engine.tuning.fixed_shapes and is_end.shape[0] > _FEWEST_TO_NARROW
    return (
        is_plain and is_long and isinstance(criterion, Variance) and _are_distinct(engine, is_end)
    )


def _are_distinct(engine: Engine, is_end: Array) -> bool:
    """Whether so few values repeat that it does not pay to pick out the ends of their steps."""
    return bool(4 * int(engine.xp.count_nonzero(is_end)) >= 3 * is_end.shape[0])


def _likely(level: Level, steps: Steps, prefixes: _Prefixes) -> tuple[Array, list[Array], Array]:
    """Those that reach the best of a sample, if the nodes have many and shapes may change.

    Taking every prefix for a left side changes a score by no more than its rounding.
    """
    chooser, engine, (key, sums, keep, spread) = level.chooser, level.chooser.engine, prefixes
    n_nodes = level.total.shape[1]
    if engine.tuning.fixed_shapes or key.shape[0] <= max(_FEWEST_TO_NARROW, 2 * _SAMPLED * n_nodes):
        return key, sums, keep
    score, node = (
        chooser.score_of_nodes(sums, spread),
        key[::_SAMPLED] >> (steps.step_bits + steps.half_bits),
    )
    sampled = masked(engine, score[::_SAMPLED], engine.flags(keep[::_SAMPLED]))
    best = _best(Segments.of(engine, node, n_nodes), sampled)
    near = engine.true_positions(
        (score >= spread(chooser.least_tie(chooser.least_tie(best)))) & keep
    )
    return (
        engine.lookup(key, near),
        [engine.lookup(x, near) for x in sums],
        engine.lookup(keep, near),
    )


def _best(segments: Segments, score: Array) -> Array:
    """[node], and 0 for a node with no cuts."""
    return segments.engine.xp.where(segments.size > 0, segments.max(score[None, :])[0, :], 0)


def _channels(level: Level, row: Array) -> list[Array]:
    """Of the entries. The weight is left out if nothing reads it."""
    engine, criterion = level.chooser.engine, level.chooser.criterion
    first = (
        criterion.first_channel if level.min_weight is None and level.chooser.signs is None else 0
    )
    if criterion.n_classes == 2 and first == 0:  # one gather gives both
        signed = engine.lookup(level.channels[1], row)
        return [engine.xp.abs(signed), signed]
    return [engine.lookup(channel, row) for channel in level.channels[first:]]


def _prefixes(
    level: Level,
    steps: Steps,
    key: Array,
    is_end: Array,
    terms: list[Array],
    n_rows: Array | None,
    allowed: Array | None,
) -> _Prefixes:
    """Sum the terms along each half. Each term stands for `n_rows` rows, or for one."""
    engine, criterion = level.chooser.engine, level.chooser.criterion
    keep, ends = is_end, None
    if allowed is not None:
        keep = keep & allowed
    if not engine.tuning.fixed_shapes and not _are_distinct(engine, is_end):
        keep, ends = None, engine.true_positions(keep)
        key = engine.lookup(key, ends)
    halves = Equals.of(engine, key >> steps.step_bits)
    node = engine.lookup(key, halves.first) >> (steps.step_bits + steps.half_bits)

    def spread(x: Array) -> Array:
        return x if x.shape[0] == 1 else halves.spread(engine.lookup(x, node))

    def in_prefix(running: Array) -> Array:
        running = running if ends is None else engine.lookup(running, ends)
        return running - halves.before(running)

    def leaves_enough(amount: Array, whole: Array, least: Array) -> Array:
        return (amount >= spread(least)) & (amount <= spread(whole - least))

    sums, checks = [in_prefix(engine.running_sum(x)) for x in terms], [] if keep is None else [keep]
    if level.min_weight is not None:
        checks.append(leaves_enough(sums[0], level.total[0, :], level.min_weight))
    if level.min_rows is None and criterion.first_channel == 0:
        checks.append(sums[0] < spread(level.total[0, :]))
    else:
        count = (
            engine.arange(terms[0].shape[0]) + 1 if n_rows is None else engine.running_sum(n_rows)
        )
        size = level.segments.size
        if level.min_rows is None:
            checks.append(in_prefix(count) < spread(size))
        else:
            checks.append(leaves_enough(in_prefix(count), size, level.min_rows))
    if level.chooser.signs is not None:
        checks.append(_obeys(level, steps, key, [sums[0], sums[-1]], spread))
    read = sums[:3] if criterion.telescopes else sums[-criterion.n_summed :]
    return _Prefixes(key, read, reduce(and_, checks), spread)


def _obeys(
    level: Level, steps: Steps, key: Array, prefix: list[Array], spread: Callable[[Array], Array]
) -> Array:
    """[cut] bool, from both channels' sums. A prefix of NaN alone may go either way."""
    chooser, engine = level.chooser, level.chooser.engine
    half = (key >> steps.step_bits) & ((1 << steps.half_bits) - 1)
    code = engine.lookup(steps.code, key & ((1 << steps.step_bits) - 1))
    sign = engine.lookup(chooser.signs, engine.lookup(steps.feature, half // HALVES))
    left = [
        engine.xp.where((half & FALLING) > 0, spread(level.total[channel, :]) - x, x)
        for channel, x in enumerate(prefix)
    ]
    return chooser.obeys(left, sign * engine.flags(code != MISSING), spread)


def _telescoped(level: Level, entries: Entries, key: Array, allowed: Array | None) -> _Prefixes:
    """At a cost that does not depend on the number of classes.

    The criterion needs only the sum over the classes of some term of each one's weight on a side.
    A run of one class and step changes its own class's term alone, and by an integer. So the
    changes, put back in order of step, add up to that sum exactly.
    """
    engine, steps = level.chooser.engine, entries.steps
    step_bits, class_bits = steps.step_bits, entries.class_bits
    running, n_rows = engine.running_sum(engine.lookup(level.channels[0], entries.row)), None
    is_end = is_last_of_equal(engine, key)
    if not engine.tuning.fixed_shapes and not _are_distinct(engine, is_end):
        ends = engine.true_positions(is_end)
        key, running = engine.lookup(key, ends), engine.lookup(running, ends)
        if level.min_rows is not None:
            n_rows = ends + 1 - previous(engine, ends + 1)
    changes = _changes(level, entries, key >> step_bits, running)
    if level.chooser.signs is not None:  # so there are two classes
        changes.append(changes[0] * (((key >> step_bits) & 1) * 2 - 1))
    key = (key >> (step_bits + class_bits) << step_bits) + (key & ((1 << step_bits) - 1))
    order = engine.order_of(key, level.total.shape[1] << (steps.half_bits + step_bits))
    changes = [engine.lookup(x, order) for x in changes]
    n_rows, allowed = (x if x is None else engine.lookup(x, order) for x in (n_rows, allowed))
    key = engine.lookup(key, order)
    del running, order  # a tile can be a whole column
    return _prefixes(level, steps, key, is_last_of_equal(engine, key), changes, n_rows, allowed)


def _changes(level: Level, entries: Entries, group: Array, running: Array) -> list[Array]:
    """[run] what each adds to its prefix's weight, to its terms, and to those of the rest.

    group: [run] the bits of the node, the half and the class. running: [run] of the weight.
    """
    engine, criterion, bits = level.chooser.engine, level.chooser.criterion, entries.class_bits
    assert isinstance(criterion, Telescoping)
    classes = Equals.of(engine, group)
    group = engine.lookup(group, classes.first)
    node, label = group >> (bits + entries.steps.half_bits), group & ((1 << bits) - 1)
    by_class = criterion.by_class(engine, level.total)
    whole = classes.spread(engine.lookup(by_class, label * level.total.shape[1] + node))
    unit = classes.spread(engine.lookup(level.chooser.constants[0], node))
    weight, after = running - previous(engine, running), running - classes.before(running)

    def change(weight: Array, after: Array, whole: Array, unit: Array) -> Array:
        def term(amount: Array) -> Array:
            return criterion.term(engine, engine.floats(amount) * unit)

        rest = whole - after
        return engine.xp.stack(
            [term(after) - term(after - weight), term(rest) - term(rest + weight)]
        )

    return [weight, *engine.xp.unstack(engine.by_rows(change, weight, after, whole, unit))]
