"""`exp`, `log` and `sqrt` from `+ - * /`, because the libraries' own differ in the last bit."""

import math

from .engine import Array, Engine

POWERS_OF_TWO = [math.ldexp(1.0, exponent) for exponent in range(-1022, 1024)]
_ONE = POWERS_OF_TWO.index(1.0)

# ln 2 in two parts. The first has 32 bits, so its product with an exponent is exact.
_LN2_HIGH = 2977044471 / 2**32
_LN2_LOW = 1.9082149292705877e-10
_LOG2_E = 1.4426950408889634

_EXP_SERIES = [1 / math.factorial(k) for k in range(14)]
_ATANH_SERIES = [1 / (2 * k + 1) for k in range(11)]


def exp(engine: Engine, x: Array) -> Array:
    """The exponential of x up to 709, within a few units in the last place. Below -708 it is 0."""
    xp = engine.xp
    underflows = x < -708.0
    x = xp.where(underflows, 0.0, x)
    exponent = xp.floor(x * _LOG2_E + 0.5)
    rest = (x - exponent * _LN2_HIGH) - exponent * _LN2_LOW
    power = engine.lookup(engine.powers_of_two, engine.ints(exponent) + _ONE)
    return xp.where(underflows, 0.0, _polynomial(_EXP_SERIES, rest) * power)


def log(engine: Engine, x: Array) -> Array:
    """The logarithm of x between 2^-1021 and 2^1023, within a few units in the last place."""
    place = _place_of_power_below(engine, x * math.sqrt(2.0))
    mantissa = x / engine.lookup(engine.powers_of_two, place)  # between 0.707 and 1.415
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    exponent = engine.floats(place - _ONE)
    log_mantissa = 2.0 * ratio * _polynomial(_ATANH_SERIES, ratio * ratio)
    return exponent * _LN2_HIGH + (exponent * _LN2_LOW + log_mantissa)


def sqrt(engine: Engine, x: Array) -> Array:
    """The square root of 0 or of a normal number, within a unit in the last place."""
    root = rough_root(engine, x)
    for _ in range(6):  # each of Newton's steps doubles the correct digits
        root = (root + x / root) * 0.5
    return engine.xp.where(x > 0.0, root, 0.0)


def rough_root(engine: Engine, x: Array) -> Array:
    """A power of two that is within a factor of two of the square root of x, or tiny for 0."""
    return engine.lookup(engine.powers_of_two, (_place_of_power_below(engine, x) + _ONE + 1) >> 1)


def power_of_two_from(engine: Engine, x: Array) -> Array:
    """The least power of two that is at least x, for x up to 2^1023."""
    place = engine.xp.searchsorted(engine.powers_of_two, engine.flat(x))
    return engine.xp.reshape(engine.lookup(engine.powers_of_two, place), x.shape)


def _place_of_power_below(engine: Engine, x: Array) -> Array:
    place = engine.xp.searchsorted(engine.powers_of_two, engine.flat(x), side="right")
    return engine.xp.reshape(place - 1, x.shape)


def _polynomial(coefficients: list[float], x: Array) -> Array:
    value = x * coefficients[-1]
    for coefficient in coefficients[-2:0:-1]:
        value = (value + coefficient) * x
    return value + coefficients[0]
