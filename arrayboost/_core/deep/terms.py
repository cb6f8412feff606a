"""What each entry adds to the sums of the prefixes that hold it.

For most criteria that is just its row's channels. Gini and entropy would need a channel for each
class, so they telescope: each entry adds the change that it makes in its own class's term of the
impurity, and the changes add up to the whole.
"""

from typing import NamedTuple

from ..engine import Array, Engine
from ..segments import EqualRuns, is_last_of_equal, previous
from ..splits.chooser import Chooser
from ..splits.telescoping import Telescoping
from .entries import Entries
from .level import Level


class Terms(NamedTuple):
    """What a tile's entries add to the sums at cuts.

    An item is one entry or, if the criterion telescopes, perhaps a run of one class and value. The
    lists have an array for each sum, and the weight comes first.
    """

    key: Array  # [item] with its node and no class
    alone: list[Array]  # [item] what it adds to a prefix that lacks the NaN rows
    after_missing: list[Array] | None  # [item] and to one that has them, if that differs
    n_rows: Array | None  # [item] its count of rows. None if that is always 1, or is not read


def terms_of(level: Level, entries: Entries) -> Terms:
    """What a tile's entries add to their prefixes on this level."""
    engine = level.chooser.engine
    if level.chooser.criterion.telescopes:
        return _telescoped(level, entries)
    return Terms(_keys(engine, level, entries), _channels(level, entries.row), None, None)


def are_distinct(engine: Engine, is_end: Array) -> bool:
    """Whether so few values repeat that it does not pay to treat each run of them as one item.

    is_end: whether an entry is the last of its run.
    """
    return bool(4 * int(engine.xp.count_nonzero(is_end)) >= 3 * is_end.shape[0])


def _keys(engine: Engine, level: Level, entries: Entries) -> Array:
    return entries.keys_by_node(engine, level.segments.node if level.n_nodes > 1 else None)


def _channels(level: Level, row: Array) -> list[Array]:
    """Gather each entry's channels, which are those of its row."""
    engine = level.chooser.engine
    if level.chooser.criterion.n_classes == 2:  # the signed weight gives the weight too
        signed = engine.lookup(level.channels[1], row)
        return [engine.xp.abs(signed), signed]
    return [engine.lookup(channel, row) for channel in level.channels]


def _telescoped(level: Level, entries: Entries) -> Terms:
    """Work out what the entries add to their prefixes, at one cost for any number of classes.

    The criterion needs only a sum over the classes, of a term that depends on the class's weight on
    one side. A run of one class and value changes its own class's term alone, and by an integer. So
    the changes, put back in order of value, add up to that sum exactly.
    """
    chooser = level.chooser
    engine = level.chooser.engine
    format = entries.format
    key = _keys(engine, level, entries)
    running = engine.running_sum(engine.lookup(level.channels[0], entries.row))

    # Where values repeat, one item stands for a whole run of entries.
    n_rows = None
    is_end = is_last_of_equal(engine, key)
    if not engine.tuning.fixed_shapes and not are_distinct(engine, is_end):
        ends = engine.true_positions(is_end)
        key, running = engine.lookup(key, ends), engine.lookup(running, ends)
        if chooser.min_rows is not None:
            n_rows = ends + 1 - previous(engine, ends + 1)

    weight, *changes = _changes(chooser, entries, format.subtail(key), running)
    del running  # to free memory, since a tile can be a whole column
    signed = []
    if chooser.signs is not None:  # constraints read the signed weight, and imply two classes
        _, label = format.tail_and_label(format.subtail(key))
        signed = [weight * (label * 2 - 1)]

    # From the order of class, back to the order of value.
    key = format.classless.key(format.tail(key), format.value(key))
    order = engine.order_of(key, format.classless.n_keys(level.n_nodes))
    key, weight = engine.lookup(key, order), engine.lookup(weight, order)
    changes, signed = ([engine.lookup(x, order) for x in some] for some in (changes, signed))
    return Terms(
        key,
        alone=[weight, *changes[:2], *signed],
        after_missing=[weight, *changes[2:], *signed] if entries.has_missing else None,
        n_rows=None if n_rows is None else engine.lookup(n_rows, order),
    )


def _changes(chooser: Chooser, entries: Entries, subtail: Array, running: Array) -> list[Array]:
    """Work out how each item changes the impurity's terms on both sides, as it joins a prefix.

    Returns [item] arrays: its weight, the change in the prefix's terms, and the change in the terms
    of the rest of the node. In a tile with NaN, the two changes follow again for a prefix that has
    the NaN rows too.

    running: [item] the running sum of the weight.
    """
    engine = chooser.engine
    criterion = chooser.criterion
    format = entries.format
    assert isinstance(criterion, Telescoping)
    classes = EqualRuns.of(engine, subtail)
    subtail = engine.lookup(subtail, classes.first)
    tail, label = format.tail_and_label(subtail)
    node = format.node_of(tail)
    by_class = criterion.by_class(engine, chooser.total)
    # The weight of the item's class in its node, and the factor that scales that node's weights.
    whole = classes.spread(engine.lookup(by_class, label * chooser.total.shape[1] + node))
    unit = classes.spread(engine.lookup(chooser.constants[0], node))
    weight = running - previous(engine, running)
    after = running - classes.before(running)  # the class's weight in the prefix, with this item

    def change(weight: Array, after: Array, whole: Array, unit: Array) -> Array:
        def term(amount: Array) -> Array:
            return criterion.term(engine, engine.floats(amount) * unit)

        rest = whole - after
        return engine.xp.stack(
            [term(after) - term(after - weight), term(rest) - term(rest + weight)]
        )

    found = [weight, *engine.xp.unstack(engine.by_rows(change, weight, after, whole, unit))]
    if entries.has_missing:
        # With the NaN rows in the prefix, each class starts from its weight among those rows.
        wanted = format.subtail_from(entries.missing_tail_of(engine, tail), label)
        index = engine.xp.searchsorted(subtail[:-1], wanted)
        has_nan = (engine.lookup(subtail, index) == wanted) & (subtail != wanted)
        missing = engine.lookup(after, engine.lookup(classes.last, index)) * engine.flags(has_nan)
        after = after + classes.spread(missing)
        found += engine.xp.unstack(engine.by_rows(change, weight, after, whole, unit))
    return found
