"""Oblique splits: rows projected on random directions.

Scaled features and directions are whole numbers held in float64, small enough that a projection is
exact in whatever order it is summed.
"""

from typing import NamedTuple

from .engine import Array, Engine
from .random_bits import derive
from .sorted_columns import for_column_tiles, reach, take_per_column

STEPS_PER_SPREAD = 2.0**16  # the resolution of a scaled feature
DIRECTION_SCALE = 2**11  # a direction's coefficients are odd numbers smaller than this
MOST_FEATURES = 2**18  # with more, a projection could pass 2^53

_FARTHEST = 2.0**8 * STEPS_PER_SPREAD


class Scales(NamedTuple):
    """What each feature is shifted and divided by before it is projected."""

    centre: Array  # [table, feature] float64: the median
    half_spread: Array  # [table, feature] float64: half the interquartile range, or of the range


def find_scales(engine: Engine, X: Array, weights: Array) -> Scales:
    """Each feature's centre and spread, from its finite values in live rows.

    weights: [table, row] fixed point.
    """
    xp = engine.xp
    n_tables, _, n_features = X.shape
    found = engine.full((2, n_tables * n_features), 0.0, xp.float64)
    quartiles = engine.floats(engine.arange(3) + 1)[None, :] * 0.25

    def measure(columns: slice, values: Array, table: Array) -> None:
        weight = xp.take(weights, table, axis=0) * engine.flags(xp.isfinite(values))
        counted = weight > 0
        values = xp.where(counted, values, 0.0) * 0.5 + 0.0  # halves cannot overflow below
        rows = xp.argsort(values, axis=1, stable=False)
        ordered, weight = (take_per_column(engine, x, rows) for x in (values, weight))
        below, above = (
            take_per_column(engine, ordered, reach(engine, weight, quartiles, slack))
            for slack in (-1, 1)
        )
        lower, median, upper = xp.unstack(below + above, axis=1)
        highest = xp.max(xp.where(counted, values, -xp.inf), axis=1)
        half_range = highest - xp.min(xp.where(counted, values, xp.inf), axis=1)
        half_spread = xp.where(upper > lower, upper * 0.5 - lower * 0.5, half_range)
        found[0, columns] = median
        found[1, columns] = xp.where(half_spread > 0.0, half_spread, xp.inf)

    for_column_tiles(engine, X, measure)
    return Scales(*xp.unstack(xp.reshape(found, (2, n_tables, n_features))))


def scale_rows(engine: Engine, X: Array, scales: Scales) -> Array:
    """The scaled features, as whole numbers. NaN is 0, and so is a feature that never varied."""
    xp = engine.xp
    centre, half_spread = scales.centre[:, None, :], scales.half_spread[:, None, :]
    varied = xp.isfinite(half_spread)
    offset = xp.where(varied & ~xp.isnan(X), engine.floats(X) * 0.5 - centre * 0.5, 0.0)
    steps = xp.floor(offset / half_spread * STEPS_PER_SPREAD + 0.5)
    return xp.where(steps > _FARTHEST, _FARTHEST, xp.where(steps < -_FARTHEST, -_FARTHEST, steps))


def draw_directions(engine: Engine, key: Array, n_features: int) -> Array:
    """A [..., feature] direction for each key, uniform within plus or minus `DIRECTION_SCALE`."""
    bits = derive(key[..., None], engine.arange(n_features)) % DIRECTION_SCALE
    return engine.floats(2 * bits + 1 - DIRECTION_SCALE)


def project(engine: Engine, rows: Array, row: Array, directions: Array, direction: Array) -> Array:
    """`rows[row] . directions[direction]`, for 1-D indices into two [any, feature] arrays."""
    xp = engine.xp

    def products_of(tile: slice) -> Array:
        products = xp.take(rows, row[tile], axis=0) * xp.take(directions, direction[tile], axis=0)
        return xp.sum(products, axis=1) + 0.0

    return engine.join(products_of(tile) for tile in engine.tiles(row.shape[0], rows.shape[1]))


def project_all(engine: Engine, X: Array, directions: Array) -> Array:
    """Project [1 or model, row, feature] rows on all of [model, direction, feature] directions.

    The result is [model, direction, row].
    """
    xp, (n_tables, n_rows, n_features) = engine.xp, X.shape
    products = xp.matmul(xp.reshape(directions, (n_tables, -1, n_features)), xp.matrix_transpose(X))
    return xp.reshape(products, (*directions.shape[:2], n_rows))


def largest_projection(n_features: int) -> int:
    """A number that no projection reaches, either way."""
    return int(_FARTHEST) * DIRECTION_SCALE * n_features
