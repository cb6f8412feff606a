"""Gathering fewer sums for the children of regression nodes, in the screened layout.

A right child's sums are usually its parent's less its sibling's. Each regression node scales its
targets anew, so that holds only for the weight and the count of rows. The targets must be summed
for both children, and so must the distances from the mean that `with_distances` adds. But distances
only go into bounds, so they can be rounded up until two fit in one integer. That leaves four sums
to gather for a pair of children, in place of six.
"""

from ...engine import Array, Engine
from ..cut_sums import Summands, Sums

# Without these low bits, a node's distances add up to under 2^30, and at most 1 more for each row.
_BITS_DROPPED = 23
_HALF = 32  # the right child's distance lies above this many bits, and the left child's within them


def in_pairs(summands: Summands) -> Summands:
    """Merge the summands of each pair of siblings, so that one gather serves both.

    The summands come from `with_distances`. The merged channels are the left child's weight, each
    child's target, any count of the left child's rows, and both distances in one integer.
    """
    engine, xp = summands.engine, summands.engine.xp
    n_pairs = summands.total.shape[1] // 2
    left, right = summands.channels[:, :n_pairs, :], summands.channels[:, n_pairs:, :]
    low, high = ((x[-1:, ...] + (2**_BITS_DROPPED - 1)) >> _BITS_DROPPED for x in (left, right))
    distances = low + (high << _HALF)
    channels = xp.concat([left[:2, ...], right[1:2, ...], left[2:-1, ...], distances])
    return Summands(engine, channels, xp.sum(channels, axis=2))


def of_each_child(engine: Engine, pairs: Sums, parents: Sums) -> Sums:
    """Recover every child's sums from those that were gathered `in_pairs`, and the parents'."""
    xp = engine.xp

    def unpaired(pair: Array, parent: Array) -> Array:
        weight = pair[:1, ...]
        count = pair[3:-1, ...]
        distances = pair[-1:, ...]
        low = distances & (2**_HALF - 1)
        high = distances >> _HALF
        left = [weight, pair[1:2, ...], count, low << _BITS_DROPPED]
        right = [
            parent[:1, ...] - weight,
            pair[2:3, ...],
            parent[2:-1, ...] - count,
            high << _BITS_DROPPED,
        ]
        return xp.concat([xp.concat(left), xp.concat(right)], axis=1)

    left = unpaired(pairs.left, parents.left)
    missing = None if pairs.missing is None else unpaired(pairs.missing, parents.missing)
    return Sums(pairs.cuts.for_nodes(engine, left.shape[1]), left, missing)
