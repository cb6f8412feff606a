"""How a fit will go, decided once, from sizes alone. No plan changes a model.

Later stages read the plan, and never work any of it out again.
"""

from typing import NamedTuple

from ..._core.learners.learner import Settings
from ..._core.shallow.layout import Layout
from .layout_choice import SliceSize, choose_layout, layout_by_class, members_with_room
from .search_choice import SearchName, choose_search, projections_with_room
from .slice_choice import Slices, choose_slices, sums_a_cell
from .workload import Limits, Workload

# A gap is the count of rounds between two looks. A look costs as much as several small rounds, so
# the gaps grow.
_FIRST_GAP, _LONGEST_GAP = 32, 128
_LONGEST_GAP_ON_A_GPU = 32
_MOST_AHEAD = 2**12
_FEWEST_IN_A_GRAPH = 32  # rounds, if each time that many are drawn for needs a new one
_FEWEST_ON_A_TAPE = 33  # rounds, which together save more than recording one costs
_CPU_CELLS_PER_LOOK = 2**26  # about a tenth of a second
# On a GPU, a compact X is scanned in about so many tiles, each of at least so many entries.
_COMPACT_TILES, _FEWEST_IN_A_COMPACT_TILE = 32, 2**19
_BYTES_PER_DENSE_CELL = 15  # with its sorted order


class Plan(NamedTuple):
    """How to train one job."""

    search: SearchName
    reasons: tuple[str, ...]  # in words, for `verbose=2`
    layout: Layout = Layout("dense")  # if the search is the shallow one
    members_in_a_turn: int | None = None  # if the shallow search cannot take them all at once
    entries_in_a_tile: int = 0  # if the search is any of the deep ones
    slices: Slices = Slices([[slice(0, 1)]])
    fixed_shapes: bool = False  # no shape in a round depends on the data
    captures: bool = False  # a booster's round is replayed, as a CUDA graph or from a tape
    fewest_to_capture: int = 1  # unless fewer rounds than this would replay it
    most_ahead: int = _MOST_AHEAD  # the rounds that are drawn for at one time
    first_ahead: int = _MOST_AHEAD  # and the most that the first of those times may have
    first_gap: int = 1  # the rounds before the first look, unless `longest_gap` is fewer
    longest_gap: int = 1  # the most rounds between two looks
    gap_growth: float = 1.0  # within those limits, a gap is this share of the rounds so far
    # The stopped models drop out once no more than this share of the models is still running.
    share_to_go_on: float = 0.5

    def ahead_after(self, n_rounds: int) -> int:
        """How many rounds to draw for, once a fit has run so many."""
        return self.most_ahead if n_rounds else min(self.first_ahead, self.most_ahead)

    def gap_after(self, n_rounds: int) -> int:
        """How many rounds to run before the next look."""
        return min(max(int(n_rounds * self.gap_growth), self.first_gap), self.longest_gap)


FOR_OUTSIDE_LEARNERS = Plan("outside", ("An outside learner, fitted one copy at a time.",))


def plan_fit(work: Workload, settings: Settings, limits: Limits) -> Plan:
    """Plan a fit of built-in learners, on rows that lie on one device."""
    search, why = choose_search(work, settings, limits)
    if search == "shallow" and layout_by_class(work, settings, limits):
        # Models that disagree on the rows' classes cannot share such a layout.
        work = work._replace(shares_table=work.shares_table and work.shares_target)
    slices = choose_slices(work, settings, limits, search)
    n_members = slices.size * work.members_each
    plan = Plan(search, (f"The {search} search, because {why}.",), slices=slices)

    if search == "shallow":
        has_one_table = slices.share_table or slices.size == 1
        size = SliceSize(n_members, 1 if has_one_table else n_members)
        layout, why = choose_layout(work, settings, limits, size)
        most = members_with_room(work, settings, limits, layout)
        if most < work.members_each and has_one_table:
            layout, why = choose_layout(work, settings, limits, SliceSize(most, 1))
            plan = _because(plan, f"The classes take turns, up to {most:,} at a time.")
            plan = plan._replace(members_in_a_turn=most)
        plan = _because(plan, f"The {layout.name} layout, because {why}.")._replace(layout=layout)
        varying = "the screen counts its bins" if layout.name == "screened" else None
    elif search == "projected":
        varying = None
    else:
        plan = plan._replace(entries_in_a_tile=_entries_in_a_tile(work, settings, limits))
        varying = _why_entries_vary(work, settings, limits)
    plan = plan._replace(fixed_shapes=limits.on_gpu and varying is None)

    n_slices = sum(map(len, slices.ranges))
    plan = _because(plan, f"Slices: {n_slices:,}, of up to {slices.size:,} models or bags each.")
    return _with_rounds(plan, work, settings, limits, varying) if work.boosts else plan


def _with_rounds(
    plan: Plan, work: Workload, settings: Settings, limits: Limits, varying: str | None
) -> Plan:
    """Add what only a booster needs: how its rounds are run, and when the host looks in.

    varying: why a round's shapes are not fixed, if they are not.
    """
    n_members = plan.slices.size * work.members_each
    plan = plan._replace(most_ahead=_most_ahead(work, settings, limits, plan, n_members))
    if limits.on_gpu:
        plan = _with_graph(plan, work, limits, varying)
    elif limits.can_capture and work.repeats_task and varying is None:
        plan = _with_tape(plan, work, settings, limits, n_members)
    gap = _longest_gap(work, settings, plan, n_members)
    plan = _because(plan, f"Rounds between looks: up to {gap}.")
    plan = plan._replace(first_gap=_FIRST_GAP, longest_gap=gap)
    if work.stops_early:  # so that few rounds are run past a model's last
        plan = plan._replace(first_gap=_FIRST_GAP // 2, gap_growth=0.25)
    # Going on with fewer models means readying them anew, which beside a tree's rounds is cheap.
    if not (limits.on_gpu or settings.max_depth == 1):
        plan = plan._replace(share_to_go_on=0.75)
    return plan


def plan_over_partitions(settings: Settings, n_members: int, n_classes: int) -> Plan:
    """Plan a fit whose rows lie on Dask's workers. The client sees every round."""
    by_class = settings.criterion.n_classes == n_classes == 2 and not settings.counts_rows
    n_gathered = n_members * (settings.criterion.n_channels + settings.counts_rows - by_class)
    reason = "The shallow search, with the packed layout, because only sums by bin can travel."
    return Plan("shallow", (reason,), Layout("packed", n_gathered=n_gathered, by_class=by_class))


def _because(plan: Plan, reason: str) -> Plan:
    return plan._replace(reasons=(*plan.reasons, reason))


def _why_entries_vary(work: Workload, settings: Settings, limits: Limits) -> str | None:
    """Say why the deep search's arrays must change shape, or return None if they need not."""
    if settings.is_deep:
        return "finished leaves drop out of deep trees"
    if settings.max_features is not None:
        return "each node draws its features"
    if work.is_compact and settings.shuffles_ties:
        return "any of a category's indicators may win the cut that parts NaN from the rest"
    # A graph holds a round's working memory a second time, and a large round gains little by one.
    could_be_dense = work.n_rows * work.n_features * _BYTES_PER_DENSE_CELL <= limits.free_bytes
    if work.is_compact and not could_be_dense and work.n_stored > _FEWEST_IN_A_COMPACT_TILE:
        return "X is large, and fits only because it is compact"
    return None


def _most_ahead(
    work: Workload, settings: Settings, limits: Limits, plan: Plan, n_members: int
) -> int:
    """Count the rounds whose draws fit in a tile, or whose projections have room."""
    if plan.search == "projected":  # a round with other live rows goes through all the projections
        room = projections_with_room(work, limits) * work.repeats_task
        return min(max(room // (n_members * settings.n_directions), 1), _MOST_AHEAD)
    if not settings.is_random:
        return _MOST_AHEAD
    each = settings.widest_level * (settings.max_features or 1) if plan.search == "shallow" else 1
    return min(max(limits.tile_cells // (n_members * each), 1), _MOST_AHEAD)


def _with_graph(plan: Plan, work: Workload, limits: Limits, varying: str | None) -> Plan:
    """Decide whether the rounds are replayed as a CUDA graph.

    varying: why the shapes of a round's arrays are not fixed, or None if they are.
    """
    if varying is None and not work.repeats_task:
        varying = "each round has other rows"
    if varying is None and plan.most_ahead < _FEWEST_IN_A_GRAPH:
        varying = "few rounds can be drawn for at one time"
    if varying is None and not limits.can_capture:
        varying = "a graph could have no memory of its own"
    if varying is not None:
        return _because(plan, f"Rounds run eagerly, because {varying}.")
    return _because(plan, "Rounds are replayed as a CUDA graph.")._replace(captures=True)


def _with_tape(
    plan: Plan, work: Workload, settings: Settings, limits: Limits, n_members: int
) -> Plan:
    """Replay a CPU's rounds from a tape if they are small, so that Python is much of their cost."""
    if plan.search not in ("shallow", "projected") or plan.layout.name not in ("dense", "drawn"):
        return plan
    n_drawn = settings.max_features if plan.layout.name == "drawn" else settings.n_directions
    n_cells = n_members * work.n_rows * (n_drawn or work.n_features)
    n_sums = n_cells * sums_a_cell(settings, "shallow", by_class=False)
    if n_sums > limits.tile_cells // 2:  # its buffers would crowd the cache
        return plan
    plan = _because(
        plan, f"Rounds are replayed from a tape, if {_FEWEST_ON_A_TAPE} or more are to come."
    )
    if work.stops_early:  # it may well stop before a tape would pay
        plan = plan._replace(first_ahead=_FEWEST_ON_A_TAPE - 1)
    return plan._replace(captures=True, fewest_to_capture=_FEWEST_ON_A_TAPE)


def _entries_in_a_tile(work: Workload, settings: Settings, limits: Limits) -> int:
    """Choose how many entries the deep search scans at one time.

    A tree's entries drop out, so on a CPU its tiles start larger than the cache.
    """
    if limits.on_gpu and work.is_compact:  # keep the working memory small beside the entries' own
        most = max(work.n_stored // _COMPACT_TILES, _FEWEST_IN_A_COMPACT_TILE) * sum(work.units)
        return min(limits.tile_cells, most)
    if settings.max_depth == 1 or limits.on_gpu:
        return limits.tile_cells
    # Threads hand the interpreter's lock over at every call, so they gain most from fewer calls.
    return limits.tile_cells * (16 if settings.is_deep and limits.n_threads > 1 else 2)


def _longest_gap(work: Workload, settings: Settings, plan: Plan, n_members: int) -> int:
    """The most rounds between looks, which on a CPU is what takes about a tenth of a second."""
    if plan.fixed_shapes:
        return _LONGEST_GAP_ON_A_GPU
    # Count a round's passes over the cells. The shallow search gathers about four sums in a pass.
    sums = sums_a_cell(settings, plan.search, plan.layout.by_class)
    deep_passes = 8 * (settings.max_depth or 32) * sums
    passes = max(sums // 4, 1) if plan.search in ("shallow", "projected") else deep_passes
    n_cells = work.n_rows * work.n_features * (work.density if work.is_compact else 1)
    n_cells = work.n_rows * settings.n_directions if plan.search == "projected" else n_cells
    in_time = int(_CPU_CELLS_PER_LOOK / (n_members * n_cells * passes + 1))
    return max(min(in_time, _LONGEST_GAP, _LONGEST_GAP * 8 // passes), 1)
