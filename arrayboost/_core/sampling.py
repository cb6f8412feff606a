"""Drawing rows and features."""

from .engine import Array, Engine, split_evenly
from .random_bits import LARGEST_KEY, derive, shuffled, uniform
from .weights import fixed_weights

_SWAPS = 6


def bootstrap(engine: Engine, key: Array, weights: Array, size: Array) -> Array:
    """How often each row comes up in `size` draws with replacement, in proportion to its weight.

    key, size: [member]. weights: [member, row] fixed point. Returns [member, row] int64.
    """
    xp = engine.xp
    # Lay all the members' rows end to end, each as long as its weight, and throw darts at them.
    ends = engine.running_sum(weights)
    total = xp.sum(weights, axis=1, keepdims=True)
    start = ends[:, -1:] - total
    counts = xp.zeros_like(weights)
    for draws in split_evenly(int(xp.max(size)), max(weights.shape[1], 4096)):
        draw = (engine.arange(draws.stop - draws.start) + draws.start)[None, :]
        dart = engine.ints(uniform(engine, derive(key[:, None], draw)) * engine.floats(total))
        dart = xp.where(draw < size[:, None], start + xp.minimum(dart, total - 1), -1)
        darts = xp.sort(engine.flat(dart), stable=False)
        fell_before = xp.searchsorted(darts, xp.concat([start[0, :], engine.flat(ends)]))
        counts = counts + xp.reshape(fell_before[1:] - fell_before[:-1], weights.shape)
    return counts


def choose(engine: Engine, key: Array, eligible: Array, size: Array | int) -> Array:
    """Mark `size` of the eligible items, uniformly and without replacement, or all if fewer.

    key: [member]. eligible: [member, item] bool. size: [member] or one number, at least 1 and at
    most the number of items. Items that are not eligible have no effect on the choice.
    """
    xp = engine.xp
    ordinal = xp.cumulative_sum(engine.ints(eligible), axis=1)
    ticket = xp.where(eligible, derive(key[:, None], ordinal), LARGEST_KEY)
    last_chosen = engine.arange(eligible.shape[0]) * eligible.shape[1] + (size - 1)
    bar = engine.lookup(xp.sort(ticket, axis=1, stable=False), last_chosen)
    return eligible & (ticket <= bar[:, None])


def few_of_many(engine: Engine, key: Array, size: int, n_items: int) -> Array:
    """Draw [member, size] distinct items, at a cost that does not depend on how many there are.

    They start as neighbours at a random place, and go through Hoang, Morris and Rogaway's
    swap-or-not shuffle. Each step pairs every item with its mirror image about a random point, and
    tosses a coin for each pair.
    """
    xp = engine.xp
    item = (key % n_items + engine.arange(size)[:, None]) % n_items
    if size > 1:
        mirrors, factors, offsets = xp.unstack(
            shuffled(key, xp.reshape(engine.arange(3 * _SWAPS), (3, _SWAPS, 1)))
        )
        steps = map(xp.unstack, (mirrors % n_items, factors | 1, offsets))
        for mirror, factor, offset in zip(*steps, strict=True):
            image = mirror - item
            image += (image >> 63) & n_items
            coin = ((xp.maximum(item, image) * factor + offset) >> 29) & 1
            item = item + (image - item) * coin
    return xp.matrix_transpose(item)


def draw_bag(engine: Engine, key: Array, weights: Array, size: Array, replace: bool) -> Array:
    """Each bag's [member, row] weights: a bootstrap's counts, or those of the rows that are pasted.

    key, size: [member]. weights: [member, row] float64.
    """
    if replace:
        return engine.floats(bootstrap(engine, key, fixed_weights(engine, weights), size))
    return weights * engine.floats(choose(engine, key, weights > 0.0, size))


def draw_features(engine: Engine, key: Array, n_features: int, size: int, replace: bool) -> Array:
    """Draw each bag's features, as [member, size] in rising order."""
    xp = engine.xp
    if replace:
        return xp.sort(derive(key[:, None], engine.arange(size)) % n_features, axis=1)
    every = engine.full((key.shape[0], n_features), True, xp.bool)
    return xp.argsort(engine.flags(~choose(engine, key, every, size)), axis=1, stable=True)[
        :, :size
    ]


def marked(engine: Engine, items: Array, n_items: int) -> Array:
    """A [member, item] mask of some [member, draw] items that never fall."""
    xp = engine.xp
    n_members = items.shape[0]
    listed = engine.flat(items + (engine.arange(n_members) * n_items)[:, None])
    before = xp.searchsorted(listed, engine.arange(n_members * n_items + 1))
    return xp.reshape(before[1:] > before[:-1], (n_members, n_items))
