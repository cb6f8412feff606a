"""The best cut of every node on one level, among the prefixes of some entries."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from operator import and_
from typing import NamedTuple

from ..engine import Array, Engine
from ..segments import Equals, Segments, is_last_of_equal, previous
from .chooser import NO_CUT, Chooser, tie_order
from .criteria import masked
from .entries import FALLING, GAPS, HALVES, Entries, Steps
from .telescoping import Telescoping

_FEWEST_TO_NARROW = 1500  # cuts; with fewer, a first rough pass costs more than it saves
_SAMPLED = 16  # one cut in so many gives each node a score that its best must reach

Allowed = Callable[[Array, Array], Array]  # whether each node may split on each feature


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
    has_gaps: bool  # the NaN rows go with the prefix

    def first_ties(self, chooser: Chooser, best: Array) -> list[Array]:
        """[node] each: the place in the order of ties, and the fields of `Winners` after `best`."""
        engine, steps, segments = chooser.engine, self.steps, self.segments
        half = (self.key >> steps.step_bits) & ((1 << steps.half_bits) - 1)
        step, is_falling = self.key & ((1 << steps.step_bits) - 1), (half & FALLING) > 0
        feature = engine.lookup(steps.feature, half // HALVES)
        missing_right = is_falling if self.has_gaps else ~is_falling
        precedence = chooser.precedence(segments.node, feature)
        order = tie_order(engine, precedence, engine.lookup(steps.code, step), missing_right)
        ties = self.score >= segments.spread(chooser.least_tie(best))
        order = engine.xp.where(ties, order, NO_CUT)
        first = NO_CUT - _best(segments, NO_CUT - order)
        cut = segments.first(order == segments.spread(first))
        cut = cut * engine.flags(cut < order.shape[0])
        feature, step, *flags = (
            engine.lookup(x, cut) for x in (feature, step, is_falling, missing_right)
        )
        return [first, feature, engine.ints(engine.lookup(steps.row, step)), *flags]


def winners_among(level: Level, tiles: list[list[Contenders]]) -> Winners | None:
    chooser, engine = level.chooser, level.chooser.engine
    found = [some for tile in tiles for some in tile]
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
    """Some cuts, each of which parts a prefix from the rest of its node."""

    key: Array  # [cut] the bits of the node, the half and the step
    sums: list[Array]  # [cut] over the prefix, of each channel or term
    n_rows: Array | None  # [cut] its rows, unless nothing reads that
    keep: Array | None  # [cut] bool: whether it is a cut, unless all are
    spread: Callable[[Array], Array]  # [cut] from [node]
    has_gaps: bool = False  # the prefix holds its column's NaN rows too


class _Terms(NamedTuple):
    """What entries, or runs of them, add to their prefixes."""

    key: Array  # [run] the bits of the node, the half and the step
    alone: list[Array]  # [run] each
    after_gaps: list[Array] | None  # if the NaN rows come first, and that makes a difference
    n_rows: Array | None  # [run], unless each stands for one


def contenders(level: Level, entries: Entries, allowed: Allowed | None = None) -> list[Contenders]:
    """The cuts of a tile that may tie for the best in their nodes."""
    if entries.row.shape[0] == 0:
        return []
    chooser, engine, steps = level.chooser, level.chooser.engine, entries.steps
    key = entries.keys_by_node(engine, level.segments.node if level.total.shape[1] > 1 else None)
    if chooser.criterion.telescopes:
        terms = _telescoped(level, entries, key)
    else:
        terms = _Terms(key, _channels(level, entries.row), None, None)
    del key  # a tile can be a whole column
    return [
        found
        for prefixes in _prefixes(level, entries, terms)
        if (found := _scored(level, steps, _checked(level, steps, prefixes, allowed))) is not None
    ]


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


def _prefixes(level: Level, entries: Entries, terms: _Terms) -> Iterator[_Prefixes]:
    """The sums along each half; then with the column's NaN rows; then of those rows alone."""
    engine, steps, key = level.chooser.engine, entries.steps, terms.key
    keep, ends = is_last_of_equal(engine, key), None
    if not engine.tuning.fixed_shapes and not _are_distinct(engine, keep):
        keep, ends = None, engine.true_positions(keep)
        key = engine.lookup(key, ends)
    halves = Equals.of(engine, key >> steps.step_bits)
    half = engine.lookup(key, halves.first) >> steps.step_bits

    def spread(x: Array) -> Array:
        return x if x.shape[0] == 1 else halves.spread(engine.lookup(x, half >> steps.half_bits))

    def in_prefix(running: Array) -> Array:
        running = running if ends is None else engine.lookup(running, ends)
        return running - halves.before(running)

    sums, count = [in_prefix(engine.running_sum(x)) for x in terms.alone], None
    if level.min_rows is not None or level.chooser.criterion.first_channel:
        n_rows = terms.n_rows
        count = (
            engine.arange(terms.key.shape[0]) + 1 if n_rows is None else engine.running_sum(n_rows)
        )
        count = in_prefix(count)
    if not entries.has_gaps:
        yield _Prefixes(key, sums, count, keep, spread)
        return

    def only(is_kept: Array) -> Array:
        return halves.spread(is_kept) if keep is None else keep & halves.spread(is_kept)

    is_gaps = half % HALVES == GAPS
    yield _Prefixes(key, sums, count, only(~is_gaps), spread)

    wanted = steps.gaps_of(engine, half)
    place = engine.xp.searchsorted(half[:-1], wanted)
    gaps_end = engine.lookup(halves.last, place)

    def with_gaps(own: Array, of_gaps: Array) -> Array:
        return own + halves.spread(engine.lookup(of_gaps, gaps_end))

    led = (
        sums
        if terms.after_gaps is None
        else (in_prefix(engine.running_sum(x)) for x in terms.after_gaps)
    )
    yield _Prefixes(
        key,
        list(map(with_gaps, led, sums)),
        None if count is None else with_gaps(count, count),
        only(~is_gaps & (engine.lookup(half, place) == wanted)),
        spread,
        has_gaps=True,
    )

    if engine.tuning.fixed_shapes:
        yield _Prefixes(key, sums, count, only(is_gaps), spread, has_gaps=True)
        return
    own = engine.true_positions(is_gaps)
    sharer, source = steps.for_each_sharer(engine, engine.lookup(half, own))
    end = engine.lookup(halves.last, engine.lookup(own, source))
    yield _Prefixes(
        (sharer << steps.step_bits) + (engine.lookup(key, end) & ((1 << steps.step_bits) - 1)),
        [engine.lookup(x, end) for x in sums],
        None if count is None else engine.lookup(count, end),
        None,
        lambda x: engine.lookup(x, sharer >> steps.half_bits),
        has_gaps=True,
    )


def _are_distinct(engine: Engine, is_end: Array) -> bool:
    """Whether so few values repeat that it does not pay to pick out the ends of their steps."""
    return bool(4 * int(engine.xp.count_nonzero(is_end)) >= 3 * is_end.shape[0])


def _checked(level: Level, steps: Steps, prefixes: _Prefixes, allowed: Allowed | None) -> _Prefixes:
    """Kept only if they are allowed, and leave enough on both sides. The sums are the score's."""
    engine, criterion = level.chooser.engine, level.chooser.criterion
    key, sums, count, keep, spread, _ = prefixes

    def leaves_enough(amount: Array, whole: Array, least: Array) -> Array:
        return (amount >= spread(least)) & (amount <= spread(whole - least))

    checks = [] if keep is None else [keep]
    if allowed is not None:
        half = key >> steps.step_bits
        feature = engine.lookup(steps.feature, steps.column_of(half))
        checks.append(allowed(half >> steps.half_bits, feature))
    if level.min_weight is not None:
        checks.append(leaves_enough(sums[0], level.total[0, :], level.min_weight))
    if count is None:
        checks.append(sums[0] < spread(level.total[0, :]))
    elif level.min_rows is None:
        checks.append(count < spread(level.segments.size))
    else:
        checks.append(leaves_enough(count, level.segments.size, level.min_rows))
    if level.chooser.signs is not None:
        checks.append(_obeys(level, steps, key, [sums[0], sums[-1]], spread))
    read = sums[:3] if criterion.telescopes else sums[-criterion.n_summed :]
    return prefixes._replace(sums=read, keep=reduce(and_, checks))


def _obeys(
    level: Level, steps: Steps, key: Array, prefix: list[Array], spread: Callable[[Array], Array]
) -> Array:
    """[cut] bool, from both channels' sums. A prefix of NaN alone may go either way."""
    chooser, engine, half = level.chooser, level.chooser.engine, key >> steps.step_bits
    sign = engine.lookup(chooser.signs, engine.lookup(steps.feature, steps.column_of(half)))
    left = [
        engine.xp.where(half % HALVES == FALLING, spread(level.total[channel, :]) - x, x)
        for channel, x in enumerate(prefix)
    ]
    return chooser.obeys(left, sign * engine.flags(half % HALVES != GAPS), spread)


def _scored(level: Level, steps: Steps, prefixes: _Prefixes) -> Contenders | None:
    chooser, engine = level.chooser, level.chooser.engine
    criterion, n_nodes = chooser.criterion, level.total.shape[1]
    node_shift, may_narrow = steps.step_bits + steps.half_bits, not engine.tuning.fixed_shapes
    key, sums, keep = _likely(level, steps, prefixes)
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
    return Contenders(steps, segments, key, score, best, prefixes.has_gaps)


def _likely(level: Level, steps: Steps, prefixes: _Prefixes) -> tuple[Array, list[Array], Array]:
    """Those that reach the best of a sample, if the nodes have many and shapes may change.

    Taking every prefix for a left side changes a score by no more than its rounding.
    """
    chooser, engine, (key, sums, _, keep, spread, _) = level.chooser, level.chooser.engine, prefixes
    n_nodes = level.total.shape[1]
    assert keep is not None
    if engine.tuning.fixed_shapes or key.shape[0] <= max(_FEWEST_TO_NARROW, 2 * _SAMPLED * n_nodes):
        return key, sums, keep
    score = chooser.score_of_nodes(sums, spread)
    node = key[::_SAMPLED] >> (steps.step_bits + steps.half_bits)
    sampled = masked(engine, score[::_SAMPLED], engine.flags(keep[::_SAMPLED]))
    best = _best(Segments.of(engine, node, n_nodes), sampled)
    near = engine.true_positions((score >= spread(chooser.least_contender(best))) & keep)
    return (
        engine.lookup(key, near),
        [engine.lookup(x, near) for x in sums],
        engine.lookup(keep, near),
    )


def _best(segments: Segments, score: Array) -> Array:
    """[node], and 0 for a node with no cuts."""
    return segments.engine.xp.where(segments.size > 0, segments.max(score[None, :])[0, :], 0)


def _telescoped(level: Level, entries: Entries, key: Array) -> _Terms:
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
    weight, *changes = _changes(level, entries, key >> step_bits, running)
    signed = []
    if level.chooser.signs is not None:  # so there are two classes
        signed = [weight * (((key >> step_bits) & 1) * 2 - 1)]
    key = (key >> (step_bits + class_bits) << step_bits) + (key & ((1 << step_bits) - 1))
    order = engine.order_of(key, level.total.shape[1] << (steps.half_bits + step_bits))
    del running  # a tile can be a whole column
    key, weight = engine.lookup(key, order), engine.lookup(weight, order)
    changes, signed = ([engine.lookup(x, order) for x in some] for some in (changes, signed))
    return _Terms(
        key,
        [weight, *changes[:2], *signed],
        [weight, *changes[2:], *signed] if entries.has_gaps else None,
        None if n_rows is None else engine.lookup(n_rows, order),
    )


def _changes(level: Level, entries: Entries, group: Array, running: Array) -> list[Array]:
    """[run] what each adds to its prefix's weight, to its terms, and to those of the rest.

    In a tile with NaN, the last two follow again for a prefix that the NaN rows lead.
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

    found = [weight, *engine.xp.unstack(engine.by_rows(change, weight, after, whole, unit))]
    if entries.has_gaps:
        wanted = (entries.steps.gaps_of(engine, group >> bits) << bits) + label
        place = engine.xp.searchsorted(group[:-1], wanted)
        is_led = (engine.lookup(group, place) == wanted) & (group != wanted)
        gaps = engine.lookup(after, engine.lookup(classes.last, place)) * engine.flags(is_led)
        after = after + classes.spread(gaps)
        found += engine.xp.unstack(engine.by_rows(change, weight, after, whole, unit))
    return found
