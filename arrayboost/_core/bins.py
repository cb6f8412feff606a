"""Where a column's bins end.

The bins share the column's weight equally. A value cannot be parted, so one that is heavy enough
to fill several bins would waste all but one. Such a value is given a bin to itself, and the other
bins are shared out again among the stretches of lighter values on either side.

All that is asked of the rows is which value lies at a given weight from the low end. So the same
code serves sorted columns here, and columns whose rows are spread over a cluster.
"""

from collections.abc import Callable
from typing import NamedTuple

from .engine import Array, Engine
from .weights import TIE_BITS

_MOST_PASSES = 8  # the later ones win back few bins, and over a cluster each is a search


class Reached(NamedTuple):
    """The lowest values at which the running weight reaches some goals, as [column, goal]."""

    value: Array  # or anything that stands for it, such as its rank
    before: Array  # the weight of the lower values
    through: Array  # that, with its own


def bin_ends(engine: Engine, total: Array, n_bins: int, reach: Callable[[Array], Reached]) -> Array:
    """The highest value of each bin but the last, as [column, bin].

    total: [column, 1] the weight of each column's values, of which it has over `n_bins`.
    reach: finds the values that reach [column, goal] weights.
    """
    xp = engine.xp
    # The weights at which the heavy values start and stop, rising. The total pads them.
    starts = stops = total[:, :0]
    for _ in range(_MOST_PASSES):
        ends = reach(_goals(engine, total, n_bins, starts, stops))
        is_heavy = _fills_several(engine, ends.through, total)
        if not xp.any(is_heavy):
            break
        starts = _merged(engine, starts, xp.where(is_heavy, ends.before, total), n_bins)
        stops = _merged(engine, stops, xp.where(is_heavy, ends.through, total), n_bins)
    return ends.value


def _goals(engine: Engine, total: Array, n_bins: int, starts: Array, stops: Array) -> Array:
    """The [column, bin] weights at which the bins should end, given the heavy values so far."""
    xp, n_columns = engine.xp, total.shape[0]
    # A column is a stretch of light values, a heavy value, another stretch, and so on.
    light_starts = xp.concat([xp.zeros_like(total), stops], axis=1)
    light_weights = xp.concat([starts, total], axis=1) - light_starts
    heavy_starts = xp.concat([starts, total], axis=1)
    heavy_weights = xp.concat([stops, total], axis=1) - heavy_starts
    heavy_bins = engine.ints(heavy_weights > 0)
    n_left = n_bins - xp.sum(heavy_bins, axis=1, keepdims=True)
    light_bins = _shared_out(engine, n_left, light_weights)

    def in_turn(light: Array, heavy: Array) -> Array:
        return engine.flat(xp.stack([light, heavy], axis=2))

    count = in_turn(light_bins, heavy_bins)
    last_bin = engine.running_sum(count)  # counted from 1, on through the columns
    number = engine.arange(n_columns)[:, None] * n_bins + engine.arange(n_bins)[1:]
    stretch = xp.reshape(xp.searchsorted(last_bin, engine.flat(number)), number.shape)
    start = engine.lookup(in_turn(light_starts, heavy_starts), stretch)
    weight = engine.lookup(in_turn(light_weights, heavy_weights), stretch)
    count = engine.lookup(count, stretch)
    n_filled = number - engine.lookup(last_bin, stretch) + count
    share = engine.floats(n_filled) / engine.floats(count)
    # A goal falls a little short, so that rounding cannot decide one that lies between two rows.
    within = engine.ints(engine.floats(weight) * share) - (weight >> TIE_BITS)
    return start + xp.where(within < 1, 1, within)


def _shared_out(engine: Engine, n_bins: Array, weights: Array) -> Array:
    """Share out bins among stretches by weight. Each gets one first, if there are enough."""
    xp = engine.xp
    exists = engine.ints(weights > 0)
    first = exists * engine.ints(xp.sum(exists, axis=1, keepdims=True) <= n_bins)
    n_spare = n_bins - xp.sum(first, axis=1, keepdims=True)
    running = engine.floats(xp.cumulative_sum(weights, axis=1))
    given = engine.ints(running / running[:, -1:] * engine.floats(n_spare) + (0.5 + 2.0**-20))
    return first + given - xp.concat([xp.zeros_like(n_spare), given[:, :-1]], axis=1)


def _fills_several(engine: Engine, through: Array, total: Array) -> Array:
    """Mark the first of the bins that end on one value, wherever there are several."""
    xp = engine.xp
    previous = xp.concat([xp.zeros_like(total), through[:, :-1]], axis=1)
    following = xp.concat([through[:, 1:], total], axis=1)
    return (through > previous) & (through == following)


def _merged(engine: Engine, known: Array, new: Array, n_bins: int) -> Array:
    """Two lists of weights as one rising one, less padding that no column can need."""
    merged = engine.xp.sort(engine.xp.concat([known, new], axis=1), axis=1, stable=False)
    return merged[:, : n_bins - 1]
