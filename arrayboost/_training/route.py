"""Which search serves a fit. The routes give the same model, and differ in speed and memory."""

from typing import Literal, NamedTuple

from .._core.learners.learner import Settings
from .._core.shallow.node_rows import DEEPEST
from .._core.shallow.plan import POSITIONS_PER_EDGE, n_places, n_summed

_MOST_CELLS_SORTED = 2**23  # of a compact matrix. Sorted in full, every cell takes 7 bytes
# With more of the features drawn, or more zeros, carrying every entry beats listing the drawn ones.
_MOST_DRAWN, _LEAST_DENSE = 0.5, 0.16
# The sums that a row is in, which are nodes times channels. A stump's are held to its memory.
_MOST_SUMS_OF_A_STUMP, _MOST_SUMS_ON_A_CPU, _MOST_SUMS_ON_A_GPU = 12, 24, 160
# The sums at all of a level's cuts that cost little: if every row ends at one, and if few do.
_FEW_DENSE_SUMS, _FEW_PACKED_SUMS = 2**15, 2**20


class Problem(NamedTuple):
    """What a route depends on, beside the learner's settings."""

    n_rows: int
    n_features: int
    is_compact: bool  # X is sparse or has categories, and most of its cells are not stored
    on_gpu: bool
    density: float = 1.0  # the share of its cells that are not 0


class Route(NamedTuple):
    """The search that serves a fit, and why."""

    name: Literal["shallow", "deep", "drawn", "oblique"]
    reason: str


def choose_route(problem: Problem, settings: Settings) -> Route:
    """The shallow search's cost doubles with each level, and grows with each class that it sums.

    The deep one's does neither, but it starts several times higher, and more so on a GPU.
    """
    n_rows, n_features, is_compact, on_gpu, density = problem
    criterion, depth = settings.criterion, settings.max_depth
    if settings.n_directions:
        return Route("oblique", "every node sorts its rows along directions of its own")
    if is_compact and n_rows * n_features > _MOST_CELLS_SORTED:
        return Route("deep", "X is large and mostly zeros, which only this search skips")
    deep: Literal["deep", "drawn"] = "deep"
    most_drawn = n_features * min(_MOST_DRAWN, 1.5 * density)
    if density >= _LEAST_DENSE and 0 < (settings.max_features or 0) <= most_drawn:
        deep = "drawn"
    if depth is None or depth > DEEPEST:
        return Route(deep, f"the trees may have more than {DEEPEST} levels")
    if settings.is_plain_stump and not criterion.telescopes:
        return Route("shallow", "the learners are stumps")

    n_cuts = min(settings.max_bins or n_rows, n_rows)
    is_packed = n_cuts * POSITIONS_PER_EDGE < n_rows
    n_sums = n_places(settings) * n_summed(settings, is_screened=not is_packed)
    most = _MOST_SUMS_OF_A_STUMP if depth == 1 else _MOST_SUMS_ON_A_CPU
    if n_sums > (most := _MOST_SUMS_ON_A_GPU if on_gpu else most):
        return Route(deep, f"a level would need {n_sums} sums at each cut, which is over {most}")
    few = _FEW_PACKED_SUMS if is_packed else _FEW_DENSE_SUMS
    if not on_gpu and n_cuts * n_features * n_sums > few:
        if criterion.n_classes > 2:
            return Route(deep, "each of many cuts would be scored for every class and node")
        if settings.max_features and not settings.is_plain_stump:
            return Route(deep, "each node draws some features, and this search skips the others")
    return Route("shallow", f"a level needs no more than {n_sums} sums at each cut")
