"""An exact search for two classes that scores few of the cuts.

The sums are known at marked cuts. Between two marks, each class's weight on the left only grows, so
the two lie in a box. Every criterion is convex in them, so no cut there scores more than the box's
best corner. Only the stretches whose corners reach the best mark are looked into.
"""

from functools import reduce

from .criteria import masked
from .cut_scores import Cut, Scorer, either_side
from .engine import Array
from .packing import Packed
from .scan import Dense
from .segments import Segments


def screened_cut(scorer: Scorer, marked: Packed, valid: list[Array], allowed: Array | None) -> Cut:
    """As `StumpSearch.best_cut`."""
    engine, xp = scorer.engine, scorer.engine.xp
    n_members, n_slots = scorer.total.shape[1], marked.position.shape[1]
    sides = scorer.sides(marked, False)
    worth_a_look = _shortlist(scorer, marked, sides, valid, allowed)
    found = engine.true_positions(engine.flat(worth_a_look))

    def look_into(chosen: Array) -> list[Array]:
        return _stretch_scores(scorer, marked, sides, chosen)

    def peaks(part: slice) -> Array:
        return xp.max(either_side(engine, look_into(found[part])), axis=2)

    peak = engine.join(engine.map(peaks, engine.tiles(found.shape[0], 2 * marked.spacing)), axis=1)
    members = Segments.of(engine, found // n_slots, n_members)
    best = members.max(peak)[0, :]
    ties = peak[0, :] >= members.spread(best - scorer.tolerance)
    winner = engine.lookup(found, members.first(ties))
    _, place, missing_right = scorer.first_best(look_into(winner), best)
    slot = winner % n_slots
    position = place + engine.lookup(marked.position, slot) - (marked.spacing - 1)
    return Cut(engine.lookup(marked.slots.node, slot), position, missing_right, best)


def _shortlist(
    scorer: Scorer,
    marked: Packed,
    sides: list[Array],
    valid: list[Array],
    allowed: Array | None,
) -> Array:
    """[member, 1, slot] bool: the slots that may hold a tie for the best cut, and the first."""
    engine, xp = scorer.engine, scorer.engine.xp
    constants = scorer.constants_for(marked, False)
    size = marked.position[:, 1:] - marked.position[:, :-1]
    step = sides[0][..., 1:] - sides[0][..., :-1]
    # A cut with no live row between it and the previous mark is the same cut as that mark.
    has_inner_cuts = engine.flags((size > 1) & (size < 2 * marked.spacing) & (step[0, ...] > 0))
    positive = (step[0, ...] + step[1, ...]) >> 1  # the slot's weight in class 1

    def at_marks_and_between(left: Array, keep: Array) -> tuple[Array, Array]:
        ends = scorer.unmasked(left, constants)
        left = left[scorer.criterion.first_channel :, ...]
        corners = [
            scorer.unmasked(left[..., :-1] + positive, constants),
            scorer.unmasked(left[..., 1:] - positive, constants),
        ]
        if not scorer.criterion.peaks_at_extremes:
            corners += [ends[..., :-1], ends[..., 1:]]
        between = masked(engine, reduce(xp.maximum, corners), has_inner_cuts)
        return masked(engine, ends, keep)[..., 1:], between

    by_side = zip(*map(at_marks_and_between, sides, valid), strict=True)
    at_marks, between = (either_side(engine, list(scores)) for scores in by_side)
    if allowed is not None:
        keep = marked.spread(engine, allowed)[..., 1:]
        at_marks, between = masked(engine, at_marks, keep), masked(engine, between, keep)
    # Twice the tolerance leaves room for the rounding of a bound. A score of 0 is no cut.
    bar = (xp.max(at_marks, axis=(1, 2)) - 2 * scorer.tolerance)[:, None, None]
    bound = xp.maximum(at_marks, between)
    reaches = (bound >= bar) & (bound > 0)
    return xp.concat([xp.ones_like(reaches[..., :1]), reaches], axis=2)


def _stretch_scores(
    scorer: Scorer, marked: Packed, sides: list[Array], chosen: Array
) -> list[Array]:
    """[1, chosen, position] scores at the `spacing` positions that end each (member, slot)."""
    engine, columns, xp = scorer.engine, scorer.columns, scorer.engine.xp
    _, n_rows, n_features = columns.X.shape
    n_slots, spacing = marked.position.shape[1], marked.spacing
    member, slot = chosen // n_slots, chosen % n_slots
    feature = engine.lookup(marked.slots.node, slot)
    position = engine.lookup(marked.position, slot)[:, None] + (
        engine.arange(spacing) + 1 - spacing
    )
    exists = engine.flags(position >= 0)
    cell = position * exists + (feature * (n_rows + 1))[:, None]
    rows = engine.flat(engine.lookup(columns.order, cell) + (member * n_rows)[:, None])
    stretches = Dense(
        columns=member * n_features + feature,
        n_missing=engine.lookup(columns.n_missing, feature),
        rows=rows,
        position=position,
        is_cut=engine.lookup(columns.is_cut, cell) * exists,
    )

    first = scorer.criterion.first_channel

    def gather(channels: Array, index: Array, width: int) -> Array:
        found = xp.take(xp.reshape(channels, (channels.shape[0], -1)), index, axis=1)
        return xp.reshape(found, (channels.shape[0], 1, -1, width))

    weights = gather(scorer.channels[first:, ...], rows, spacing)
    running = xp.cumulative_sum(weights * exists, axis=3)
    sums = [running + (gather(x[first:, ...], chosen, 1) - running[..., -1:]) for x in sides]
    return scorer.of_sides(stretches, sums, True)
