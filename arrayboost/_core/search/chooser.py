"""From sums at cuts to the best cut. Ties, NaN and constraints are decided here alone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ..engine import Array, Engine
from ..random_bits import shuffled
from ..weights import TIE_BITS
from .criteria import Criterion, Newton, masked
from .windows import Window

NO_CUT = 2**62  # later in the order of ties than any cut


class Cuts(NamedTuple):
    """Some cuts, by rising feature and position. Each array broadcasts to [member, column, cut]."""

    feature: Array  # int64
    position: Array  # the cut falls just after it
    is_cut: Array  # int8: whether the value changes there
    n_missing: Array  # the rows of its column that are NaN, which sort first
    member: Array | None = None  # [member, 1, 1] whose they are, unless all have the same cuts
    all_cuts: bool = False  # no value is repeated, so only a column's last two positions are not

    def read(self, engine: Engine, table: Array) -> Array:
        """Each cut's entry in a [member, feature] table."""
        if self.member is not None:
            return engine.lookup(table, self.member * table.shape[1] + self.feature)
        found = engine.xp.take(table, engine.flat(self.feature), axis=1)
        return engine.xp.reshape(found, (-1, *self.feature.shape[1:]))


class Sums(NamedTuple):
    """What a layout produces. The channels are the criterion's last ones, or all."""

    cuts: Cuts
    left: Array  # [channel, member, column, cut] of the rows up to each cut
    missing: Array | None  # broadcasts to that: of the NaN rows, if there are any anywhere

    def sides(self) -> list[Array]:
        """`left` with NaN on the left and, if there is any, with NaN on the right."""
        return [self.left] if self.missing is None else [self.left, self.left - self.missing]


class Choice(NamedTuple):
    feature: Array  # [member] int64
    position: Array  # [member] int64
    missing_right: Array | None  # [member] bool; None if no value is missing anywhere
    best: Array  # [member] the best score, or 0 if there is no cut


def valid_cuts(engine: Engine, cuts: Cuts, window: Window | None, has_missing: bool) -> list[Array]:
    """For each side of NaN, an int8 mask of the cuts that part some live rows from others."""
    if window is None:
        present = (
            [cuts.is_cut * engine.flags(cuts.position >= cuts.n_missing)] if has_missing else []
        )
        return [cuts.is_cut, *present]

    def between(first: Array, last: Array) -> Array:
        first, last = cuts.read(engine, first), cuts.read(engine, last)
        return cuts.is_cut * engine.flags((cuts.position >= first) & (cuts.position < last))

    sides = [(window.first, window.last), (window.first_present, window.last_present)]
    return [between(*side) for side in sides[: 1 + has_missing]]


def valid_by_weight(engine: Engine, total: Array, sums: Sums) -> list[Array]:
    """As `valid_cuts`, from sums that have the weight as channel 0. total: [member]."""
    member, weight = sums.cuts.member, sums.left[0, ...]
    whole = total[:, None, None] if member is None else engine.lookup(total, member)
    keep = sums.cuts.is_cut * engine.flags((weight > 0) & (weight < whole))
    if sums.missing is None:
        return [keep]
    return [keep, keep * engine.flags(weight > sums.missing[0, ...])]


@dataclass(frozen=True)
class Chooser:
    """For one round. Of cuts that tie, the first feature wins, then position, then NaN left.

    The first feature is the lowest, unless each member has a key that shuffles them.
    """

    engine: Engine
    criterion: Criterion
    constants: list[Array]  # [member] each

    total: Array  # [channel, member]
    smoothing: Array | None  # [member] under `Newton`
    signs: Array | None  # [feature] int8: the way that each one's effect must go, if any must
    tie_key: Array | None  # [member] int64

    @classmethod
    def of(
        cls,
        engine: Engine,
        criterion: Criterion,
        total: Array,
        smoothing: Array | None = None,
        signs: Array | None = None,
        tie_key: Array | None = None,
    ) -> "Chooser":
        constants = criterion.constants(engine, total) + ([] if smoothing is None else [smoothing])
        return cls(engine, criterion, constants, total, smoothing, signs, tie_key)

    def obeys(self, left: list[Array], sign: Array, spread: Callable[[Array], Array]) -> Array:
        """Whether cuts with these sums on their left go the way of their signs."""
        whole = [spread(self.total[channel, :]) for channel in (0, 1)]
        extra = 0.0 if self.smoothing is None else spread(self.smoothing)
        return self.criterion.rise(self.engine, left, whole, extra) * sign >= 0

    def obeying(self, sums: Sums, valid: list[Array]) -> list[Array]:
        """`valid`, less the cuts against their feature's sign. NaN alone may go either way."""
        if self.signs is None:
            return valid
        engine, cuts = self.engine, sums.cuts
        sign = engine.lookup(self.signs, cuts.feature) * engine.flags(
            cuts.position >= cuts.n_missing
        )
        return [
            keep
            * engine.flags(self.obeys(list(engine.xp.unstack(left)), sign, partial(self._at, cuts)))
            for left, keep in zip(sums.sides(), valid, strict=True)
        ]

    def score(self, left: Array, cuts: Cuts) -> Array:
        """[member, column, cut], whether or not they are valid."""
        first = left.shape[0] - self.criterion.n_summed
        channels = (left[channel, ...] for channel in range(first, left.shape[0]))
        return self.criterion.score(self.engine, channels, self._constants(cuts))

    def score_of_nodes(self, sums: list[Array], spread: Callable[[Array], Array]) -> Array:
        """[cut] from [cut] sums. The members are a level's nodes, which `spread` takes to cuts."""
        return self.criterion.score(self.engine, sums, list(map(spread, self.constants)))

    def scores(self, sums: Sums, valid: list[Array]) -> list[Array]:
        """For each side of NaN. 0 where there is no cut."""
        return [
            masked(self.engine, self.score(left, sums.cuts), keep)
            for left, keep in zip(sums.sides(), valid, strict=True)
        ]

    def peaks(self, sums: Sums, valid: list[Array] | None) -> Array:
        """[member, column] the best score in each. With no `valid`, the cuts are `all_cuts`."""
        engine, peak, constants = self.engine, self.criterion.peak, self._constants(sums.cuts)
        if valid is None:
            return peak(engine, sums.left[..., :-2], None, constants)
        sides = zip(sums.sides(), valid, strict=True)
        return either_side(engine, [peak(engine, left, keep, constants) for left, keep in sides])

    def least_tie(self, best: Array) -> Array:
        """[member] the lowest score that ties with the best."""
        return self.criterion.least_tie(self.engine, best, self.total)

    def least_contender(self, reached: Array) -> Array:
        """[member] what the bound of a cut must reach, once some cut has this score."""
        return self.criterion.least_contender(self.engine, reached, self.total)

    def precedence(self, member: Array, feature: Array) -> Array:
        """Of features that tie, the one with the least of these wins. The arguments broadcast."""
        if self.tie_key is None:
            return feature
        return shuffled(self.engine.lookup(self.tie_key, member), feature)

    def first_tie(self, scores: Array, feature: Array, least: Array) -> Array:
        """[member] the winning place in flattened [member, column, cut] scores that reach `least`.

        feature: broadcasts to the scores.
        """
        xp, n_members = self.engine.xp, scores.shape[0]
        ties = scores >= least[:, None, None]
        if self.tie_key is None:
            return self.engine.first(xp.reshape(ties, (n_members, -1)))
        order = self.precedence(self.engine.arange(n_members)[:, None, None], feature)
        return xp.argmax(xp.reshape(xp.where(ties, -order, -NO_CUT), (n_members, -1)), axis=1)

    def best_feature(self, peaks: Array) -> tuple[Array, Array]:
        """[member] the winner among [member, feature] scores, and the best score."""
        best = self.engine.xp.max(peaks, axis=1)
        feature = self.engine.arange(peaks.shape[1])[None, :, None]
        return self.first_tie(peaks[..., None], feature, self.least_tie(best)), best

    def choose(self, cuts: Cuts, sides: list[Array], best: Array | None = None) -> Choice:
        """From `scores`. Pass `best` if these cuts were picked out from more."""
        engine = self.engine
        n_members, n_columns, n_cuts = sides[0].shape
        scores = either_side(engine, sides)
        if best is None:
            best = engine.xp.max(engine.xp.reshape(scores, (n_members, -1)), axis=1)
        least = self.least_tie(best)
        place = self.first_tie(scores, cuts.feature, least)

        def at_place(x: Array) -> Array:
            index = place
            if x.shape[2] < n_cuts:
                index = place // n_cuts
            elif x.shape[1] < n_columns:
                index = place % n_cuts
            if x.shape[0] > 1:
                index = index + engine.arange(n_members) * (x.shape[1] * x.shape[2])
            return engine.lookup(x, index)

        missing_right = at_place(sides[0]) < least if len(sides) > 1 else None
        position = engine.ints(at_place(cuts.position))
        return Choice(at_place(cuts.feature), position, missing_right, best)

    def accepts(self, best: Array) -> Array:
        """Whether to split an impure node whose best cut has this score."""
        return self.criterion.accepts(self.engine, best, self.constants, self.total)

    def gain(self, best: Array) -> Array:
        """The impurity that the best cut removes, per unit of its node's weight."""
        if isinstance(self.criterion, Newton):
            return self.engine.xp.abs(best - self.criterion.without_a_cut(self.constants))
        return self.criterion.gain(self.engine, best, self.total)

    def _constants(self, cuts: Cuts) -> list[Array]:
        return [self._at(cuts, x) for x in self.constants]

    def _at(self, cuts: Cuts, x: Array) -> Array:
        """Each cut's entry in a [member] array."""
        return x[:, None, None] if cuts.member is None else self.engine.lookup(x, cuts.member)


def tie_order(engine: Engine, precedence: Array, code: Array, missing_right: Array) -> Array:
    """For cuts that are listed in no such order: of those that tie, the least wins."""
    return (precedence << 32) + 2 * engine.ints(code) + engine.flags(missing_right)


def either_side(engine: Engine, sides: list[Array]) -> Array:
    return engine.xp.maximum(*sides) if len(sides) > 1 else sides[0]


def right_is_heavier(left: Array, right: Array) -> Array:
    """Where NaN goes if training saw none. Ties go left."""
    return right - left > (left + right) >> TIE_BITS
