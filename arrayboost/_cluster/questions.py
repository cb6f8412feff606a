"""What a growing tree asks of each part, and tells it."""

from .._core.engine import Array, Engine
from .._core.learners.learner import Settings
from .._core.shallow.binned import Binned
from .._core.shallow.measures import measured, routed
from .._core.shallow.rows import Cut, NodeRows
from .._core.splits.criteria import Span
from .._core.walk import Splits
from .rules import PartState
from .workers import Report


def extremes(engine: Engine, part: Binned, state: PartState, settings: Settings) -> Report:
    """As `NodeRows.extremes`."""
    return Report([], _rows(engine, state, settings).extremes())


def sums(
    engine: Engine,
    part: Binned,
    state: PartState,
    settings: Settings,
    span: Span | None,
    n_places: int,
    by_bin: bool,
) -> Report:
    """For the nodes in a level's first places: [channel, node] totals, and perhaps `left_sums`."""
    xp, rows, totals, left = engine.xp, _rows(engine, state, settings), [], []
    channels, place = rows.channels(span), state.paths.place
    n_summed = settings.criterion.n_channels + settings.counts_rows
    for index in range(n_places):  # one at a time, so that depth costs no memory
        own = channels if place is None else channels * engine.flags(place == index)
        totals.append(xp.sum(own, axis=2))
        if by_bin:
            left.append(part.left_sums(engine, own[:n_summed, ...], totals[-1][:n_summed, :]))
    return Report([engine.join(x, axis=1) for x in (totals, left) if x], [])


def descend(engine: Engine, part: Binned, state: PartState, cut: Cut) -> PartState:
    return state._replace(paths=state.paths.below(engine, cut.goes_right(engine, part.columns)))


def measures(engine: Engine, part: Binned, state: PartState, cuts: list[Cut]) -> Report:
    """The fields of `Measures`, each with the nodes of one level after another."""
    cuts = [part.located(engine, cut) for cut in cuts]
    levels = measured(engine, part.columns, cuts, _live(state), part.weight[None, :])
    fields = [engine.join(field) for field in zip(*levels, strict=True)]
    return Report(fields[:-2], fields[-2:])


def route(engine: Engine, part: Binned, state: PartState, levels: list[Splits]) -> PartState:
    """Put every row in its leaf by the thresholds."""
    return state._replace(paths=routed(engine, part.columns.X, levels, part.weight[None, :])[0])


def routed_weights(engine: Engine, part: Binned, state: PartState, levels: list[Splits]) -> Report:
    """For each level, the input weight that the thresholds send right."""
    return Report(routed(engine, part.columns.X, levels, part.weight[None, :])[1], [])


def _rows(engine: Engine, state: PartState, settings: Settings) -> NodeRows:
    criterion, (weight, target, _) = settings.criterion, state.channels
    coded = criterion.coded(engine, target)
    return NodeRows(
        engine, criterion, weight, coded, _live(state), settings.counts_rows, state.paths
    )


def _live(state: PartState) -> Array | None:
    return None if state.factors is None else state.factors > 0.0
