"""Which search serves a fit. They all give the same model, and differ in speed and memory."""

from typing import Literal, TypeAlias

from ..._core.learners.learner import Settings
from ..._core.shallow.node_rows import DEEPEST
from .layout_choice import has_few_cuts, layout_by_class, n_summed
from .workload import Limits, Workload

SearchName: TypeAlias = Literal["shallow", "deep", "drawn", "projected", "oblique", "outside"]

# The largest compact matrix that the shallow search may sort in full, at 7 bytes for every cell.
_MOST_CELLS_SORTED = 2**23
# With more of the features drawn, or more zeros, carrying every entry beats listing the drawn ones.
_MOST_DRAWN, _LEAST_DENSE = 0.5, 0.16
# The most sums at each cut, which are nodes times channels, that the shallow search takes on. A
# stump's limit on a CPU is lower, to save memory.
_MOST_SUMS_OF_A_STUMP, _MOST_SUMS_ON_A_CPU, _MOST_SUMS_ON_A_GPU = 12, 32, 160
_FEW_SUMS = 2**18  # over a level of all the trees, which cost less than the deep search's set-up
_TILES_OF_PROJECTIONS = 8


def choose_search(work: Workload, settings: Settings, limits: Limits) -> tuple[SearchName, str]:
    """Choose the search for a job, and give the reason in words.

    The shallow search's cost doubles with each level, and grows with each class that it sums. The
    deep search's cost does neither, but starts several times higher, and more so on a GPU.
    """
    criterion, depth = settings.criterion, settings.max_depth
    if settings.n_directions:
        is_few = n_summed(settings, is_screened=False) <= _MOST_SUMS_OF_A_STUMP
        if depth == 1 and is_few and settings.n_directions <= projections_with_room(work, limits):
            return "projected", "stumps can have their rows projected and sorted ahead"
        return "oblique", "every node sorts its rows along directions of its own"
    if work.is_compact and work.n_rows * work.n_features > _MOST_CELLS_SORTED:
        return "deep", "X is large and mostly zeros, which only this search skips"
    deep: SearchName = "drawn" if _draws_few(work, settings) else "deep"
    if depth is None or depth > DEEPEST:
        return deep, f"the trees may have more than {DEEPEST} levels"
    if layout_by_class(work, settings, limits):
        return "shallow", "it can sum all the classes at the cost of one"
    if settings.is_plain_stump and not criterion.telescopes:
        return "shallow", "the learners are stumps"

    is_packed = has_few_cuts(work, settings)
    # Nodes that rescale their targets get nothing by subtraction, and cost as much as in a screen.
    n_sums = settings.widest_level * n_summed(settings, criterion.rescales or not is_packed)
    most_on_a_cpu = _MOST_SUMS_OF_A_STUMP if depth == 1 else _MOST_SUMS_ON_A_CPU
    most = _MOST_SUMS_ON_A_GPU if limits.on_gpu else most_on_a_cpu
    if n_sums > most:
        return deep, f"a level would need {n_sums} sums at each cut, which is over {most}"

    n_cuts = work.n_rows * work.n_features * (work.distinct if is_packed else 1)
    # A slice's members share a level's fixed cost, which is all that the deep search loses by.
    if not limits.on_gpu and n_cuts * n_sums * sum(work.units) * work.members_each > _FEW_SUMS:
        if criterion.n_classes > 2:
            return deep, "each of many cuts would be scored for every class and node"
        if settings.max_features and not settings.is_plain_stump:
            return deep, "each node draws some features, and this search skips the others"
    return "shallow", f"a level needs no more than {n_sums} sums at each cut"


def projections_with_room(work: Workload, limits: Limits) -> int:
    """Count the projections of all the rows that may be kept, sorted, at one time."""
    small = limits.tile_cells // 16 if limits.on_gpu else limits.tile_cells * _TILES_OF_PROJECTIONS
    return max(small // max(work.n_rows, work.n_features), work.n_features // 4, 4)


def _draws_few(work: Workload, settings: Settings) -> bool:
    """Whether nodes draw so few features that listing their entries anew is the cheaper way."""
    most = work.n_features * min(_MOST_DRAWN, 1.5 * work.density)
    return work.density >= _LEAST_DENSE and 0 < (settings.max_features or 0) <= most
