"""What a growing tree asks of each part, and tells it."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from ..engine import Array, Engine
from ..learners.learner import Channels
from ..learners.numbers import Span, terms_of
from ..search.columns import MISSING
from ..search.criteria import Criterion, Newton
from .binned import Binned


class Report(NamedTuple):
    """The parts' reports are combined array by array."""

    sums: list[Array]
    maxima: list[Array]


class Progress(NamedTuple):
    """What changes on a part from round to round."""

    rule: Any  # with no engine
    rows: Array  # the rule's state
    weight: Array  # [row] the input weights, in fixed point
    channels: Channels
    leaf: Array  # [member, row] the node that each has reached. A root has its member's number


class Parts(Protocol):
    """Each function is called on every part, as `function(engine, part, progress, *arguments)`."""

    def tell(self, function: Callable[..., Progress], *arguments: Any) -> None: ...

    def ask(self, function: Callable[..., Report], *arguments: Any) -> Callable[[], Report]:
        """Questions wait, and go out together when an answer is wanted."""


class Place(NamedTuple):
    node: int
    member: int


class Split(NamedTuple):
    place: Place
    left: int  # the left child's number
    feature: int
    last_left: int  # a bin
    first_right: int  # the next in which the node has rows
    missing_right: bool


def ranges(engine: Engine, part: Binned, progress: Progress, place: Place) -> Report:
    """Minus the node's lowest target, and its highest."""
    xp, target = engine.xp, progress.channels.target[place.member, :]
    own = progress.leaf[place.member, :] == place.node
    return Report([], [xp.max(xp.where(own, x, -xp.inf), keepdims=True) for x in (-target, target)])


def totals(
    engine: Engine,
    part: Binned,
    progress: Progress,
    place: Place,
    criterion: Criterion,
    span: Span | None,
    by_bin: int,
) -> Report:
    """[channel] sums, with the squares last for regression.

    With `by_bin` of 1 or more, also their `left_sums`. With 2, also those of the count of rows.
    """
    xp, own = engine.xp, None
    weight, target = (x[place.member, :] for x in progress.channels[:2])
    if place.node != place.member:
        own = progress.leaf[place.member, :] == place.node
        weight = weight * engine.flags(own)
    if span is not None:
        gap = target - span.centre if own is None else xp.where(own, target - span.centre, 0.0)
        channels = xp.stack(terms_of(engine, weight, gap / span.divisor(engine)))
    elif isinstance(criterion, Newton):
        channels = xp.stack([weight, target if own is None else target * engine.flags(own)])
    else:
        channels = engine.by_rows(lambda x, w: criterion.basis(engine, x) * w, target, weight)
    sums, n_channels = [total := xp.sum(channels, axis=1)], criterion.n_channels
    if by_bin:
        sums.append(part.left_sums(engine, channels[:n_channels, :], total[:n_channels]))
    if by_bin > 1:
        ones = xp.sign(channels[:n_channels, :])
        sums.append(part.left_sums(engine, ones, xp.sum(ones, axis=1))[0, ...])
    return Report(sums, [])


def descend(engine: Engine, part: Binned, progress: Progress, splits: list[Split]) -> Progress:
    xp, leaves = engine.xp, list(engine.xp.unstack(progress.leaf))
    for (node, member), left, feature, last_left, _, missing_right in splits:
        code = part.code[feature, :]
        goes_right = (code > last_left) | (code == MISSING) if missing_right else code > last_left
        child = xp.astype(goes_right, xp.int16) + left
        leaves[member] = (
            child if node == member else xp.where(leaves[member] == node, child, leaves[member])
        )
    return progress._replace(leaf=xp.stack(leaves))


def measures(engine: Engine, part: Binned, progress: Progress, split: Split) -> Report:
    """Once it is made: the right child's rows and input weight, the input weight of the feature's
    NaN, the highest value on the left, and minus the lowest on the right.
    """
    xp, leaf = engine.xp, progress.leaf[split.place.member, :]
    is_right, missing = (
        leaf == split.left + 1,
        part.order[split.feature, : int(part.stop[split.feature, 0])],
    )
    sums = [
        xp.count_nonzero(is_right, keepdims=True),
        engine.flagged_sum(part.weight, engine.flags(is_right)),
        xp.sum(engine.lookup(part.weight, missing), keepdims=True),
    ]
    if split.last_left == MISSING:
        return Report(sums, [])
    below = part.highest(engine, split.feature, split.last_left, leaf, split.left, 1.0)
    return Report(
        sums,
        [below, part.highest(engine, split.feature, split.first_right, leaf, split.left + 1, -1.0)],
    )
