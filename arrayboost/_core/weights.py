"""Row weights: float64 between rounds, int64 fixed point wherever they are summed."""

from typing import NamedTuple

from .engine import Array, Engine
from .portable_math import power_of_two_from

TOTAL = 2.0**52  # what one member's weights add up to, near enough
TIE_BITS = 30  # sums that agree to so many bits differ only by the rounding of their weights
MOST_MEMBERS = 1024  # how many totals one running sum can hold without overflow

LARGEST_EXPONENT = 300.0  # a weight may grow or shrink by e^300 in a round and stay a normal float
_FLOOR = TOTAL * 2.0**-500


class LiveRows(NamedTuple):
    """The rows whose input weight is positive, and what keeps their weights in range."""

    mask: Array  # [member, row] bool
    floor: Array  # [member, row] the least weight that a row may have; 0 unless it is live
    headroom: Array  # [member, 1] the largest scale at which weights up to 1 sum within int64
    count: Array  # [member, 1] float64


def live_rows(engine: Engine, weights: Array) -> LiveRows:
    xp = engine.xp
    mask = weights > 0.0
    count = engine.floats(engine.all_reduce("sum", xp.count_nonzero(mask, axis=1, keepdims=True)))
    headroom = xp.full_like(count, 2.0**62) / power_of_two_from(engine, count)
    return LiveRows(mask, engine.floats(mask) * _FLOOR, headroom, count)


def normalise(engine: Engine, weights: Array, live: LiveRows) -> tuple[Array, Array]:
    """Scale [member, row] weights to add up to `TOTAL`. Also returns their old sum over `TOTAL`."""
    xp = engine.xp
    heaviest = engine.row_max(weights)
    scaled = weights / heaviest * live.headroom
    total = engine.floats(engine.row_sum(engine.ints(scaled))) * (1 / TOTAL)
    return xp.maximum(scaled / total, live.floor), total / live.headroom * heaviest


def to_fixed(engine: Engine, weights: Array) -> Array:
    """Normalised weights as integers, rounded up so that no live row weighs nothing."""
    return engine.by_rows(lambda x: engine.ints(engine.xp.ceil(x)), weights)


def fixed_weights(engine: Engine, weights: Array) -> Array:
    """Turn [member, row] weights of any scale into fixed point."""
    return to_fixed(engine, normalise(engine, weights, live_rows(engine, weights))[0])
