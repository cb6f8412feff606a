"""Working out the sums at every cut of a tile, for all of a level's nodes at once.

A cut parts a prefix of a tail, which is its first few entries, from the rest of the node. One
running sum goes through the whole tile, and a prefix's sum is the difference between two of its
values.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from operator import and_
from typing import NamedTuple

from ..engine import Array, Engine
from ..segments import EqualRuns, is_last_of_equal
from ..splits.chooser import Chooser
from .candidates import Candidates, Prefixes
from .entries import Entries
from .level import Level
from .sort_keys import KeyFormat, is_missing_tail
from .terms import Terms, are_distinct, terms_of

Allowed = Callable[[Array, Array], Array]  # from nodes and features: whether those may be paired


def candidates(level: Level, entries: Entries, allowed: Allowed | None = None) -> list[Candidates]:
    """Search one tile, and return the cuts that may be the best of their nodes."""
    if entries.row.shape[0] == 0:
        return []
    chooser = level.chooser
    terms = terms_of(level, entries)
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


class _AlongTails(NamedTuple):
    """Finds each cut's own tail in a tile, so that a running sum can be restarted there."""

    key: Array  # [cut]
    is_cut: Array | None  # [cut] bool: false inside a run of one value. None if all are true
    ends: Array | None  # [cut] the index of its last item of `Terms`. None if every item is listed
    tails: EqualRuns  # which cuts are each tail's
    tail: Array  # [tail] with its node
    format: KeyFormat

    @classmethod
    def of(cls, engine: Engine, format: KeyFormat, key: Array) -> "_AlongTails":
        is_cut = is_last_of_equal(engine, key)
        ends = None
        # Where values repeat a lot, list only the real cuts, and save masking the rest.
        if not engine.tuning.fixed_shapes and not are_distinct(engine, is_cut):
            is_cut, ends = None, engine.true_positions(is_cut)
            key = engine.lookup(key, ends)
        tails = EqualRuns.of(engine, format.tail(key))
        return cls(key, is_cut, ends, tails, format.tail(engine.lookup(key, tails.first)), format)

    def spread(self, by_node: Array) -> Array:
        """Give each cut its own node's element of a [node] array."""
        if by_node.shape[0] == 1:
            return by_node
        return self.tails.spread(self.tails.engine.lookup(by_node, self.format.node_of(self.tail)))

    def in_prefix(self, running: Array) -> Array:
        """Each cut's sum from the start of its own tail, from one running sum through the tile."""
        if self.ends is not None:
            running = self.tails.engine.lookup(running, self.ends)
        return running - self.tails.before(running)

    def cuts_of(self, is_chosen: Array) -> Array:
        """Mark the cuts of the tails that a [tail] mask picks."""
        in_tails = self.tails.spread(is_chosen)
        return in_tails if self.is_cut is None else self.is_cut & in_tails


def _prefixes(chooser: Chooser, entries: Entries, terms: Terms) -> Iterator[Prefixes]:
    """Yield a tile's cuts with their sums, in one set or, if the tile has NaN, in three.

    The three are the prefixes without their column's NaN rows, the prefixes with them, and the NaN
    rows alone.
    """
    engine = chooser.engine
    along = _AlongTails.of(engine, entries.format.classless, terms.key)
    sums = [along.in_prefix(engine.running_sum(x)) for x in terms.alone]
    count = None
    if chooser.min_rows is not None and terms.n_rows is None:
        count = along.in_prefix(engine.arange(terms.key.shape[0]) + 1)
    elif chooser.min_rows is not None:
        count = along.in_prefix(engine.running_sum(terms.n_rows))
    prefixes = Prefixes(along.key, sums, count, along.is_cut, along.spread)
    if entries.has_missing:
        yield from _without_and_with_missing(chooser, entries, terms, along, prefixes)
        yield _missing_alone(engine, entries, along, prefixes)
    else:
        yield prefixes


def _without_and_with_missing(
    chooser: Chooser, entries: Entries, terms: Terms, along: _AlongTails, prefixes: Prefixes
) -> Iterator[Prefixes]:
    """Yield the prefixes of the values twice: without their column's NaN rows, and with them."""
    engine = chooser.engine
    tails, tail = along.tails, along.tail
    of_values = ~is_missing_tail(tail)

    # The NaN rows are a tail of their own, whose last cut has their sums.
    wanted = entries.missing_tail_of(engine, tail)
    index = engine.xp.searchsorted(tail[:-1], wanted)
    has_missing = engine.lookup(tail, index) == wanted
    missing_end = engine.lookup(tails.last, index)

    # A prefix that has all its node's rows but the NaN ones repeats a cut of `_missing_alone`, so
    # it is left out.
    weight = prefixes.sums[0]
    present = engine.lookup(chooser.total[0, :], along.format.node_of(tail))
    present = present - engine.lookup(weight, missing_end) * engine.flags(has_missing)
    yield prefixes._replace(keep=along.cuts_of(of_values) & (weight < tails.spread(present)))

    def with_missing(own: Array, alone: Array) -> Array:
        return own + tails.spread(engine.lookup(alone, missing_end))

    after_missing: Iterable[Array] = prefixes.sums
    if terms.after_missing is not None:
        after_missing = (along.in_prefix(engine.running_sum(x)) for x in terms.after_missing)
    count = prefixes.n_rows
    yield prefixes._replace(
        sums=list(map(with_missing, after_missing, prefixes.sums)),
        n_rows=None if count is None else with_missing(count, count),
        keep=along.cuts_of(of_values & has_missing),
        has_missing=True,
    )


def _missing_alone(
    engine: Engine, entries: Entries, along: _AlongTails, prefixes: Prefixes
) -> Prefixes:
    """List the cuts that part a column's NaN rows from all the rest of a node.

    Every indicator of a category has that cut. With fixed shapes only the first indicator's is
    listed, since that one wins their tie.
    """
    format = along.format
    of_missing = is_missing_tail(along.tail)
    if engine.tuning.fixed_shapes:
        return prefixes._replace(keep=along.cuts_of(of_missing), has_missing=True)
    own = engine.true_positions(of_missing)
    sharer, origin = entries.for_each_sharer(engine, engine.lookup(along.tail, own))
    end = engine.lookup(along.tails.last, engine.lookup(own, origin))
    return Prefixes(
        key=format.key(sharer, format.value(engine.lookup(along.key, end))),
        sums=[engine.lookup(x, end) for x in prefixes.sums],
        n_rows=None if prefixes.n_rows is None else engine.lookup(prefixes.n_rows, end),
        keep=None,
        spread=lambda by_node: engine.lookup(by_node, format.node_of(sharer)),
        has_missing=True,
    )


def _checked(
    chooser: Chooser, entries: Entries, prefixes: Prefixes, allowed: Allowed | None
) -> Prefixes:
    """Rule out the cuts that break a limit or a constraint, and drop sums that no score reads."""
    engine = chooser.engine
    criterion = chooser.criterion
    format = entries.format.classless
    key, sums, count, keep, spread, _ = prefixes
    checks = [chooser.leaves_enough(sums[0], count, spread), *([] if keep is None else [keep])]
    if allowed is not None:
        checks.append(allowed(format.node(key), entries.feature_of(engine, format.tail(key))))
    if chooser.signs is not None:
        tail, is_falling = format.tail(key), format.is_falling(key)
        # The weight and the signed sum on the left, which is the rest of a falling prefix's node.
        left = [
            engine.xp.where(is_falling, spread(chooser.total[channel, :]) - x, x)
            for channel, x in enumerate([sums[0], sums[-1]])
        ]
        checks.append(
            chooser.obeys(left, entries.feature_of(engine, tail), is_missing_tail(tail), spread)
        )
    # A telescoped score reads the weight and the two sides' terms, but no signed weight.
    read = sums[:3] if criterion.telescopes else sums[criterion.first_channel :]
    return prefixes._replace(sums=read, keep=reduce(and_, checks))
