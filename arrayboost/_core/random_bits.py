"""Random numbers as a hash of where they are used.

A key is 63 random bits in an int64. `derive` makes a new key from a key and a counter, so a draw
depends only on its path (seed, stream, bag or class, round, node, draw) and never on its place in a
batch. No product reaches 2^63, since the standard leaves overflow undefined.
"""

from enum import IntEnum

from .engine import Array, Engine

LARGEST_KEY = 2**63 - 1
_LOW_BITS = 0xFFFFFFFF


class Stream(IntEnum):
    """What a model's seed is used for. Renumbering these changes the model that a seed gives."""

    LEARNER = 1
    BAG_ROWS = 2
    BAG_FEATURES = 3
    VALIDATION = 4


def derive(key: Array, counter: Array | int) -> Array:
    """The key's child number `counter`, which is under 2^32. The arguments broadcast."""
    # The key is mixed first, or neighbouring seeds would have each other's children.
    low = _mix((key & _LOW_BITS) ^ 0x3C6EF372)
    high = _mix((key >> 32) ^ low)
    low = _mix((low + counter) & _LOW_BITS)
    high = _mix(high ^ low)
    return ((high >> 1) << 32) | _mix((low + high + 0x510E527F) & _LOW_BITS)


def uniform(engine: Engine, key: Array) -> Array:
    """A float64 in [0, 1) for each key."""
    return engine.floats(key >> 10) * 2.0**-53


def shuffled(key: Array, item: Array) -> Array:
    """Each item's place in a random order of the numbers under 2^30. The arguments broadcast."""
    mask = 2**30 - 1
    place = ((item + (key & mask)) * 0x21F0AAAD) & mask  # every step is a bijection
    place = ((place ^ (place >> 15) ^ (key >> 33)) * 0x735A2D97) & mask
    place = ((place ^ (place >> 14)) * 0x21F0AAAD) & mask
    return place ^ (place >> 15)


def _mix(x: Array) -> Array:
    """A bijection of 32-bit integers, with multipliers found by Wellons's hash prospector."""
    x = ((x ^ (x >> 16)) * 0x21F0AAAD) & _LOW_BITS
    x = ((x ^ (x >> 15)) * 0x735A2D97) & _LOW_BITS
    return x ^ (x >> 15)
