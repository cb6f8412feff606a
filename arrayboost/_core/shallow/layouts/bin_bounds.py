"""The most that any cut inside a bin could score, from the sums at the bin's two edges.

With two classes, each class's weight on the left only grows through a bin, so the pair of weights
stays within a box. Every criterion is convex in that pair, so no cut in the bin scores more than
the box's best corner.

For a numeric target, one side of the box is the weight, and the other is the sum of the targets
less some centre. That sum can rise only by the targets above the centre, and fall only by the rest.

With many classes the corners are too many, so a ball is put around the box.
"""

from functools import reduce
from typing import NamedTuple

from ...engine import Array, Engine
from ...splits.chooser import Chooser
from ..cut_sums import Summands


class BinScores(NamedTuple):
    """The scores at the edges of some bins, and the most that a cut inside each could score.

    The axes are [node, 1, edge] and [node, 1, bin].
    """

    at_edges: Array  # the scores, to within the room that `least_candidate` leaves
    inside: Array  # an upper bound for each bin


def bin_scores(chooser: Chooser, left: Array) -> BinScores:
    """Score the edges and bound the bins, from the [channel, node, 1, edge] sums on the left."""
    if chooser.criterion.n_classes > 2:
        return _of_many_classes(chooser, left)
    return _of_two_sums(chooser, left)


def with_distances(chooser: Chooser, summands: Summands) -> Summands:
    """Add the channel that bounding a numeric target needs: each row's distance from a centre.

    The distance is weighted, and the centre is the node's mean. For gradients the centre is 0 on
    every level, so that a right child's sums can come by subtraction. Classes need no such channel.
    """
    engine, xp = chooser.engine, chooser.engine.xp
    if chooser.criterion.n_classes:
        return summands
    distance = summands.channels[1:2, ...]
    if chooser.criterion.rescales:
        gap = engine.floats(distance)
        gap -= _mean(chooser)[:, None] * engine.floats(summands.channels[0, ...])
        distance = xp.abs(engine.ints(gap))
        distance += 3  # for what rounding may have lost
    else:
        distance = xp.abs(distance)
    total = xp.concat([summands.total, xp.sum(distance, axis=2)])
    return Summands(engine, xp.concat([summands.channels, distance]), total)


def _of_two_sums(chooser: Chooser, left: Array) -> BinScores:
    """Bound each bin by the corners of its box, for two classes or a numeric target."""
    engine, xp = chooser.engine, chooser.engine.xp
    criterion = chooser.criterion
    constants = [x[:, None, None] for x in chooser.constants]

    def score(*sums: Array) -> Array:
        return criterion.score(engine, sums[criterion.first_channel :], constants)

    at_edges = score(left[0, ...], left[1, ...])
    up, down = _rise_and_fall(chooser, left[..., 1:] - left[..., :-1])
    w0, s0 = xp.unstack(left[:2, ..., :-1])  # the weight and the signed sum where each bin starts
    w1, s1 = xp.unstack(left[:2, ..., 1:])  # and where it ends
    if not criterion.n_classes:
        corners = [
            score(w0, s0 + up),
            score(w0, s0 - down),
            score(w1, s1 + down),
            score(w1, s1 - up),
        ]
    elif criterion.peaks_at_extremes:
        # The score reads only the signed sum, so its highest and lowest values are enough.
        corners = [score(w0, s0 + up), score(w1, s1 - down)]
    else:
        corners = [
            # The bin's rows of class 1 all come first, or they all come last.
            score(w0 + up, s0 + up),
            score(w1 - down, s1 - down),
            at_edges[..., :-1],
            at_edges[..., 1:],
        ]
    return BinScores(at_edges, reduce(xp.maximum, corners))


def _rise_and_fall(chooser: Chooser, in_bins: Array) -> tuple[Array, Array]:
    """How far the signed sum can stray on the way through each bin, which gives the box's corners.

    For a numeric target, the results are how far the sum can rise and how far it can fall. For two
    classes, both are the bin's weight of class 1: the sum can rise that far above its value at the
    bin's start, and lie that far below its value at the bin's end.
    """
    engine = chooser.engine
    weight, net = in_bins[0, ...], in_bins[1, ...]
    if chooser.criterion.n_classes:
        of_class_1 = (weight + net) >> 1
        return of_class_1, of_class_1
    if chooser.criterion.rescales:
        net = net - engine.ints(_mean(chooser)[:, None, None] * engine.floats(weight))
    # The distance is the rise plus the fall, and the net change is the rise less the fall.
    distance = in_bins[-1, ...]
    return (distance + net) >> 1, (distance - net) >> 1


class _Gini(NamedTuple):
    """Gini's gain at some cuts, in plain floats.

    A class's surplus is its weight on the left, less the weight that its share of the node would
    put there. A cut gains the sum of the squared surpluses, over the product of the sides' weights.
    """

    share: Array  # [class, ...] each class's share of the node's weight
    surplus: Array  # the sum of the squared surpluses
    balance: Array  # the product of the two sides' weights

    @classmethod
    def of(cls, engine: Engine, total: Array, left: Array) -> "_Gini":
        """Work out the gain's parts from the [channel, ...] sums of nodes and of left sides."""
        node_weight, weight = engine.floats(total[0, ...]), engine.floats(left[0, ...])
        share = engine.floats(total[1:, ...]) / _at_least_one(engine, node_weight)
        surplus = engine.floats(left[1:, ...])
        surplus -= share * weight
        surplus *= surplus
        balance = _at_least_one(engine, weight * (node_weight - weight))
        return cls(share, engine.xp.sum(surplus, axis=0), balance)

    @property
    def gain(self) -> Array:
        return self.surplus / self.balance


def _of_many_classes(chooser: Chooser, left: Array) -> BinScores:
    """Bound each bin by a ball around its box, for Gini's impurity with over two classes."""
    engine, xp = chooser.engine, chooser.engine.xp
    total = chooser.total[:, :, None, None]
    gini = _Gini.of(engine, total, left)
    share = gini.share
    balance = gini.balance
    surplus = xp.sqrt(gini.surplus)
    node_weight, weight = engine.floats(total[0, ...]), engine.floats(left[0, ...])

    # Take the surpluses as a vector. Inside a bin, that vector stays within half the box's diagonal
    # of the point midway between its values at the two edges, which bounds its length.
    diagonal = _length(engine, engine.floats(left[1:, ..., 1:] - left[1:, ..., :-1]))
    unevenness = _length(engine, share - 1 / share.shape[0])
    diagonal += unevenness * (weight[..., 1:] - weight[..., :-1])
    longest = (surplus[..., :-1] + surplus[..., 1:] + diagonal) * 0.5
    # The product of the sides' weights is concave, so in a bin it is least at one of the edges.
    in_the_middle = longest / xp.minimum(balance[..., :-1], balance[..., 1:])
    # Near a column's end the product vanishes, but so do the surpluses: a unit of weight on the
    # light side can lengthen their vector by at most `per_unit`.
    per_unit = xp.sqrt(xp.abs(1.0 - 2.0 * xp.min(share, axis=0) + _length(engine, share) ** 2))
    heavy_side = xp.maximum(node_weight - weight[..., 1:], weight[..., :-1])
    near_an_end = per_unit / _at_least_one(engine, heavy_side)
    inside = longest * xp.minimum(in_the_middle, near_an_end)
    return BinScores(*(x + chooser.criterion.score_of_no_gain for x in (gini.gain, inside)))


def _length(engine: Engine, by_class: Array) -> Array:
    """The length of each vector along the first axis. Its last bits may differ by back end."""
    return engine.xp.sqrt(engine.xp.sum(by_class * by_class, axis=0))


def _at_least_one(engine: Engine, x: Array) -> Array:
    """Make floats safe to divide by. Where there is no cut, they may be 0 or negative."""
    return engine.xp.where(x > 1.0, x, 1.0)


def _mean(chooser: Chooser) -> Array:
    """Each node's mean target, on the scale at which the node's targets are summed."""
    weight, signed = chooser.engine.xp.unstack(chooser.engine.floats(chooser.total))
    return signed / (weight + 2.0**-60)
