"""The sums over every prefix of a tile's tails, in every node of one level."""

from collections.abc import Callable, Iterator
from functools import reduce
from operator import and_
from typing import NamedTuple

from ..engine import Array, Engine
from ..segments import EqualRuns, Segments, is_last_of_equal, previous
from ..splits.chooser import Chooser
from ..splits.telescoping import Telescoping
from .candidates import Candidates, Prefixes
from .entries import Entries
from .sort_keys import KeyFormat, is_missing_tail

Allowed = Callable[[Array, Array], Array]  # whether each node may split on each feature


class Level(NamedTuple):
    """The open nodes of one depth. Within each, the rows are in order of any classes."""

    chooser: Chooser
    segments: Segments
    target: Array  # [position]
    channels: list[Array]  # [position] int64 each; only the weight, if the criterion telescopes

    @property
    def n_nodes(self) -> int:
        return int(self.chooser.total.shape[1])

    @property
    def sizes(self) -> tuple[int, int]:
        return self.n_nodes, int(self.target.shape[0])

    @property
    def n_classes_in_keys(self) -> int:
        return self.chooser.criterion.n_classes if self.chooser.criterion.telescopes else 1

    def keys_of_rows(self, format: KeyFormat) -> Array:
        """What each position's node, and any class, add to the keys of its entries."""
        key = format.of_node(self.segments.node)
        if not format.class_bits:
            return key
        return key + format.of_class(self.chooser.engine.ints(self.target))


class _Terms(NamedTuple):
    """What entries, or runs of them, add to their prefixes. The weight comes first."""

    key: Array  # [run] with its node and no class
    alone: list[Array]  # [run] each
    after_missing: list[Array] | None  # if the NaN rows come first, and that makes a difference
    n_rows: Array | None  # [run], unless each stands for one


def candidates(level: Level, entries: Entries, allowed: Allowed | None = None) -> list[Candidates]:
    """The cuts of a tile that may tie for the best in their nodes."""
    if entries.row.shape[0] == 0:
        return []
    chooser, engine = level.chooser, level.chooser.engine
    key = entries.keys_by_node(engine, level.segments.node if level.n_nodes > 1 else None)
    if chooser.criterion.telescopes:
        terms = _telescoped(level, entries, key)
    else:
        terms = _Terms(key, _channels(level, entries.row), None, None)
    del key  # a tile can be a whole column
    found = (
        Candidates.among(
            chooser,
            entries.legend,
            entries.format.classless,
            _checked(chooser, entries, prefixes, allowed),
        )
        for prefixes in _prefixes(chooser, entries, terms)
    )
    return [some for some in found if some is not None]


def _channels(level: Level, row: Array) -> list[Array]:
    """Each entry's channels, which are those of its row."""
    engine = level.chooser.engine
    if level.chooser.criterion.n_classes == 2:  # one gather gives both
        signed = engine.lookup(level.channels[1], row)
        return [engine.xp.abs(signed), signed]
    return [engine.lookup(channel, row) for channel in level.channels]


def _prefixes(chooser: Chooser, entries: Entries, terms: _Terms) -> Iterator[Prefixes]:
    """The sums along each tail; then with the column's NaN rows; then of those rows alone."""
    engine, format, key = chooser.engine, entries.format.classless, terms.key
    keep, ends = is_last_of_equal(engine, key), None
    if not engine.tuning.fixed_shapes and not _are_distinct(engine, keep):
        keep, ends = None, engine.true_positions(keep)
        key = engine.lookup(key, ends)
    tails = EqualRuns.of(engine, format.tail(key))
    tail = format.tail(engine.lookup(key, tails.first))

    def spread(x: Array) -> Array:
        return x if x.shape[0] == 1 else tails.spread(engine.lookup(x, format.node_of(tail)))

    def in_prefix(running: Array) -> Array:
        running = running if ends is None else engine.lookup(running, ends)
        return running - tails.before(running)

    sums, count = [in_prefix(engine.running_sum(x)) for x in terms.alone], None
    if chooser.min_rows is not None:
        n_rows = terms.n_rows
        count = in_prefix(
            engine.arange(terms.key.shape[0]) + 1 if n_rows is None else engine.running_sum(n_rows)
        )
    if not entries.has_missing:
        yield Prefixes(key, sums, count, keep, spread)
        return

    def only(is_kept: Array) -> Array:
        return tails.spread(is_kept) if keep is None else keep & tails.spread(is_kept)

    wanted = entries.missing_tail_of(engine, tail)
    place = engine.xp.searchsorted(tail[:-1], wanted)
    is_led, missing_end = engine.lookup(tail, place) == wanted, engine.lookup(tails.last, place)
    # A prefix with every row but the NaN rows is the cut that those make alone, so it is left out.
    present = engine.lookup(chooser.total[0, :], format.node_of(tail))
    present = present - engine.lookup(sums[0], missing_end) * engine.flags(is_led)
    yield Prefixes(
        key, sums, count, only(~is_missing_tail(tail)) & (sums[0] < tails.spread(present)), spread
    )

    def with_missing(own: Array, of_missing: Array) -> Array:
        return own + tails.spread(engine.lookup(of_missing, missing_end))

    led = (
        sums
        if terms.after_missing is None
        else (in_prefix(engine.running_sum(x)) for x in terms.after_missing)
    )
    yield Prefixes(
        key,
        list(map(with_missing, led, sums)),
        None if count is None else with_missing(count, count),
        only(~is_missing_tail(tail) & is_led),
        spread,
        has_missing=True,
    )

    if engine.tuning.fixed_shapes:
        yield Prefixes(key, sums, count, only(is_missing_tail(tail)), spread, has_missing=True)
        return
    own = engine.true_positions(is_missing_tail(tail))
    sharer, origin = entries.for_each_sharer(engine, engine.lookup(tail, own))
    end = engine.lookup(tails.last, engine.lookup(own, origin))
    yield Prefixes(
        format.key(sharer, format.value(engine.lookup(key, end))),
        [engine.lookup(x, end) for x in sums],
        None if count is None else engine.lookup(count, end),
        None,
        lambda x: engine.lookup(x, format.node_of(sharer)),
        has_missing=True,
    )


def _are_distinct(engine: Engine, is_end: Array) -> bool:
    """Whether so few values repeat that it does not pay to pick out the last entry of each."""
    return bool(4 * int(engine.xp.count_nonzero(is_end)) >= 3 * is_end.shape[0])


def _checked(
    chooser: Chooser, entries: Entries, prefixes: Prefixes, allowed: Allowed | None
) -> Prefixes:
    """The prefixes, kept only if their nodes may take them, with the sums that the score reads."""
    engine, criterion, format = chooser.engine, chooser.criterion, entries.format.classless
    key, sums, count, keep, spread, _ = prefixes
    checks = [chooser.leaves_enough(sums[0], count, spread), *([] if keep is None else [keep])]
    if allowed is not None:
        checks.append(allowed(format.node(key), entries.feature_of(engine, format.tail(key))))
    if chooser.signs is not None:
        tail, is_falling = format.tail(key), format.is_falling(key)
        left = [
            engine.xp.where(is_falling, spread(chooser.total[channel, :]) - x, x)
            for channel, x in enumerate([sums[0], sums[-1]])
        ]
        checks.append(
            chooser.obeys(left, entries.feature_of(engine, tail), is_missing_tail(tail), spread)
        )
    read = sums[:3] if criterion.telescopes else sums[criterion.first_channel :]
    return prefixes._replace(sums=read, keep=reduce(and_, checks))


def _telescoped(level: Level, entries: Entries, key: Array) -> _Terms:
    """What the entries add to their prefixes, at one cost for any number of classes.

    The criterion needs only the sum over the classes of some term of each one's weight on a side.
    A run of one class and value changes its own class's term alone, and by an integer. So the
    changes, put back in order of value, add up to that sum exactly.
    """
    engine, format = level.chooser.engine, entries.format
    running, n_rows = engine.running_sum(engine.lookup(level.channels[0], entries.row)), None
    is_end = is_last_of_equal(engine, key)
    if not engine.tuning.fixed_shapes and not _are_distinct(engine, is_end):
        ends = engine.true_positions(is_end)
        key, running = engine.lookup(key, ends), engine.lookup(running, ends)
        if level.chooser.min_rows is not None:
            n_rows = ends + 1 - previous(engine, ends + 1)
    weight, *changes = _changes(level.chooser, entries, format.subtail(key), running)
    signed = []
    if level.chooser.signs is not None:  # so there are two classes
        signed = [weight * (format.tail_and_label(format.subtail(key))[1] * 2 - 1)]
    key = format.classless.key(format.tail(key), format.value(key))
    order = engine.order_of(key, format.classless.n_keys(level.n_nodes))
    del running  # a tile can be a whole column
    key, weight = engine.lookup(key, order), engine.lookup(weight, order)
    changes, signed = ([engine.lookup(x, order) for x in some] for some in (changes, signed))
    return _Terms(
        key,
        [weight, *changes[:2], *signed],
        [weight, *changes[2:], *signed] if entries.has_missing else None,
        None if n_rows is None else engine.lookup(n_rows, order),
    )


def _changes(chooser: Chooser, entries: Entries, subtail: Array, running: Array) -> list[Array]:
    """What each run adds to its prefix's weight, to its terms, and to those of the rest.

    In a tile with NaN, the last two follow again for a prefix that the NaN rows lead.
    running: [run] of the weight.
    """
    engine, criterion, format = chooser.engine, chooser.criterion, entries.format
    assert isinstance(criterion, Telescoping)
    classes = EqualRuns.of(engine, subtail)
    subtail = engine.lookup(subtail, classes.first)
    tail, label = format.tail_and_label(subtail)
    node, by_class = format.node_of(tail), criterion.by_class(engine, chooser.total)
    whole = classes.spread(engine.lookup(by_class, label * chooser.total.shape[1] + node))
    unit = classes.spread(engine.lookup(chooser.constants[0], node))
    weight, after = running - previous(engine, running), running - classes.before(running)

    def change(weight: Array, after: Array, whole: Array, unit: Array) -> Array:
        def term(amount: Array) -> Array:
            return criterion.term(engine, engine.floats(amount) * unit)

        rest = whole - after
        return engine.xp.stack(
            [term(after) - term(after - weight), term(rest) - term(rest + weight)]
        )

    found = [weight, *engine.xp.unstack(engine.by_rows(change, weight, after, whole, unit))]
    if entries.has_missing:
        wanted = format.subtail_from(entries.missing_tail_of(engine, tail), label)
        place = engine.xp.searchsorted(subtail[:-1], wanted)
        is_led = (engine.lookup(subtail, place) == wanted) & (subtail != wanted)
        missing = engine.lookup(after, engine.lookup(classes.last, place)) * engine.flags(is_led)
        after = after + classes.spread(missing)
        found += engine.xp.unstack(engine.by_rows(change, weight, after, whole, unit))
    return found
