"""What every criterion does: it says what to sum over rows, scores cuts, and values nodes.

A criterion sees a set of rows only through a few weighted sums, which it calls channels. Channel 0
is the weight. The sums are integers, so they come out the same in any order.

A criterion's `constants` are the quantities that all the cuts of one node share, such as the node's
mean. `total` is always the nodes' own sums, as [channel, node]. `smoothing` is what Newton's steps
add to a node's Hessian, and is None for other criteria.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from ..engine import Array, Engine
from ..portable_math import rough_root
from ..weights import TIE_BITS

# A base is added to every score, so that a score of 0 can mean no cut, and never ties with a cut.
INTEGER_BASE, FLOAT_BASE = 2**32, 2.0**-80
_MEAN_ROUNDING = 2.0**-44  # how far rounding can move the mean of values between -1 and 1


class TargetRange(NamedTuple):
    """The range of each node's numeric targets, which are scaled to [-1, 1] before they are summed.

    So no precision is lost to the targets' scale or offset, or to an outlier in another node.
    """

    centre: Array
    radius: Array

    @classmethod
    def between(cls, engine: Engine, lowest: Array, highest: Array) -> "TargetRange":
        """The range between each node's lowest and highest target. An empty node's is just 0."""
        xp = engine.xp
        lowest, highest = (xp.where(lowest <= highest, x, 0.0) for x in (lowest, highest))
        # Halving first avoids overflow, and adding 0 turns -0.0 into 0.0.
        centre = xp.where(lowest < highest, lowest * 0.5 + highest * 0.5, lowest) + 0.0
        return cls(centre, xp.maximum(highest - centre, centre - lowest))

    def divisor(self, engine: Engine) -> Array:
        """The radius that scales a node's centred targets to [-1, 1], made safe to divide by.

        A radius of 0 becomes infinity, so equal targets scale to 0.
        """
        return engine.xp.where(self.radius > 0.0, self.radius, engine.xp.inf)


class NodeStatistics(NamedTuple):
    """What is known of some nodes before they are searched: their sums and counts of rows."""

    total: Array  # [channel, node] int64, of the channels that cuts are scored by
    n_rows: Array | None = None  # [node] the count of live rows, or None if no setting needs it
    target_range: TargetRange | None = None  # [node] if the criterion rescales
    squares: Array | None = None  # [node] int64: the summed squares of the targets, if it rescales


@dataclass(frozen=True)
class Criterion(ABC):
    """A measure of impurity, by which cuts are scored and nodes valued."""

    n_classes: int  # at least 2, or 0 for a numeric target or for gradients

    first_channel: ClassVar[int] = 0  # the first that a score reads: 1 if it needs no weight
    peaks_at_extremes: ClassVar[bool] = False  # the best cut has the highest or lowest left sum
    telescopes: ClassVar[bool] = False  # it sums one term for each class: see `Telescoping`
    score_of_no_gain: ClassVar[float] = FLOAT_BASE  # the base in every score, if scores are floats
    screens_many_classes: ClassVar[bool] = False  # the screened layout can take over two classes
    rescales: ClassVar[bool] = False  # each node scales its targets by its own `TargetRange`

    # What is summed

    @property
    def n_channels(self) -> int:
        """How many channels describe a side of a cut: the weight, and those of the target."""
        return 1 + (self.n_classes if self.n_classes > 2 else 1)

    @property
    def n_summed(self) -> int:
        """How many channels the score of a cut reads."""
        return self.n_channels - self.first_channel

    def coded(self, engine: Engine, target: Array) -> Array:
        """Turn targets into the form that `channels` takes, once for all the rounds' weights."""
        return target

    @abstractmethod
    def channels(self, engine: Engine, weight: Array, coded: Array) -> Array:
        """What each row adds to its node, as [channel, ...] int64."""

    # How a cut scores

    @abstractmethod
    def constants(self, engine: Engine, total: Array, smoothing: Array | None) -> list[Array]:
        """Work out what scoring needs to know of each node, once for all its cuts."""

    @abstractmethod
    def score(self, engine: Engine, left: Iterable[Array], constants: list[Array]) -> Array:
        """Score some cuts, so that the best has the highest score.

        left: the sums left of the cuts, for the channels from `first_channel` on.
        constants: those of each cut's own node, in a shape that broadcasts to the sums.
        """

    def peak(
        self, engine: Engine, left: Array, keep: Array | None, constants: list[Array]
    ) -> Array:
        """Find the best score in each column, which some criteria can do without scoring every cut.

        left: [channel, ..., cut]. Only cuts where `keep` is 1 count. A column with no such cut gets
        a score that no real cut falls below.
        """
        scores = self.score(engine, engine.xp.unstack(left), constants)
        return engine.xp.max(scores if keep is None else masked(engine, scores, keep), axis=-1)

    def least_tie(self, engine: Engine, best: Array, total: Array) -> Array:
        """The lowest score that ties with `best`, because only rounding could have put it lower.

        A gain is the square of a gap between means. So rounding the weights moves a gain by a share
        of itself, and rounding the means moves it in proportion to its square root.
        """
        return best * (1.0 - 2.0**-TIE_BITS) - rough_root(engine, best) * (2 * _MEAN_ROUNDING)

    def least_candidate(self, engine: Engine, reached: Array, total: Array) -> Array:
        """How high a bound or an estimate must be to matter, once some cut has scored `reached`.

        That is a little under `least_tie`, to leave room for the rounding of the estimate.
        """
        return reached * (1.0 - 2.0 ** (2 - TIE_BITS)) - 2.0**-36

    def rise(self, engine: Engine, left: list[Array], whole: list[Array], extra: Array) -> Array:
        """Whether the prediction rises (1), falls (-1) or ties (0) from left to right of each cut.

        Monotonic constraints are checked against this. left, whole: the sums of the weight and of
        the target, left of the cut and in its whole node. extra: any smoothing, or else 0.
        """
        right = [total - part for total, part in zip(whole, left, strict=True)]
        on_left, on_right = (
            engine.floats(signed) / (engine.floats(at_least_one(engine, weight)) + extra)
            for weight, signed in (left, right)
        )
        noise = 16 * _MEAN_ROUNDING
        return engine.flags(on_right - on_left > noise) - engine.flags(on_left - on_right > noise)

    def accepts(self, engine: Engine, best: Array, constants: list[Array], total: Array) -> Array:
        """Whether to split an impure node whose best cut has this score."""
        return best > 0

    def gain(self, engine: Engine, best: Array, constants: list[Array], total: Array) -> Array:
        """The impurity that a cut with this score removes, per unit of its node's weight."""
        return engine.xp.abs(best - FLOAT_BASE)

    # What a node says

    def is_impure(self, engine: Engine, nodes: NodeStatistics) -> Array | None:
        """Whether each node's targets differ, or None if its sums cannot tell."""
        return None

    @abstractmethod
    def values(self, engine: Engine, nodes: NodeStatistics, smoothing: Array | None) -> Array:
        """What each node holds: its classes' shares, or its mean or Newton step as [node, 1]."""

    def variances(self, engine: Engine, nodes: NodeStatistics) -> Array | None:
        """The variance of each node's numeric targets, or None if the criterion needs none."""
        return None

    def as_fitted(
        self, engine: Engine, value: Array, output: Array, variance: Array
    ) -> tuple[Array, Array]:
        """Work out the value and the impurity that a fitted model shows for each node.

        That is done last, since constraints may have moved the nodes.
        """
        return value, variance


def gini_impurity(engine: Engine, shares: Array) -> Array:
    """Each node's Gini impurity, from its [node, class] shares."""
    # The classes' terms are added as integers, so that every back end gives the same bits.
    mixing = engine.ints(shares * (1.0 - shares) * 2.0**60)
    return engine.floats(engine.xp.sum(mixing, axis=1)) * 2.0**-60


def clipped(engine: Engine, x: Array, limit: Array | float) -> Array:
    """Keep `x` between `-limit` and `limit`."""
    return engine.xp.where(x > limit, limit, engine.xp.where(x < -limit, -limit, x))


def at_least_one(engine: Engine, weight: Array) -> Array:
    """Replace a weight of 0 by 1, so that an empty node can be divided by."""
    return weight + engine.flags(weight == 0)


def masked(engine: Engine, scores: Array, keep: Array) -> Array:
    """Set the scores of the cuts that are ruled out to 0. `keep` is int8, and 0 for those cuts."""
    return scores * (engine.floats(keep) if scores.dtype == engine.xp.float64 else keep)
