"""Choosing the layout of the shallow search, from the size of a job.

Dense is for small tables and GPUs, packed for columns with few distinct values, and screened for
large ones. Every layout gives the same cuts.
"""

import math
from typing import NamedTuple

from ..._core.learners.learner import Settings
from ..._core.shallow.layout import Layout
from ..._core.shallow.layouts.row_blocks import rows_in_a_block
from ..._core.weights import MOST_MEMBERS
from .workload import Limits, Workload

_ROWS_PER_CUT = 9  # with fewer rows to a cut, summing at every position costs less than packing
_TILES_OF_EDGES = 8  # how many tiles' worth of packed sums may be scored at once
_TILES_TO_SCREEN = 2  # with fewer tiles of cells, the screen costs more than it saves
_CELLS_TO_SCREEN_ON_A_GPU = 2**25  # with fewer, a round must be captured to keep the device busy
_ROWS_PER_EDGE = 64  # in a block of the screen
_FEWEST_BINS = 16  # in a column of the screen; with fewer, their bounds rule little out
_DEEPEST_BY_CLASS = 4  # levels; with more, the deep search is as quick for many classes
# How many features each layout sums in the time that one drawn feature takes.
_FEATURES_PER_DRAWN = {"dense": 2, "screened": 4, "packed": 8, "by class": 16}


def has_few_cuts(work: Workload, settings: Settings) -> bool:
    """Whether values repeat so much that it pays to sum only where they change.

    That pays twice as soon in a tree, whose right children's sums then come by subtraction.
    """
    return work.distinct * _ROWS_PER_CUT < min(settings.widest_level, 2)


def n_summed(settings: Settings, is_screened: bool) -> int:
    """Count the channels that the search must sum at the cuts of each node."""
    criterion = settings.criterion
    # To bound a numeric target's scores, the screen sums one more channel.
    distances = is_screened and not criterion.n_classes
    if settings.is_plain_stump:
        return criterion.n_channels + distances if is_screened else criterion.n_summed
    return criterion.n_channels + distances + settings.counts_rows


class SliceSize(NamedTuple):
    """How many members, and how many tables, one layout has to serve."""

    n_members: int
    n_tables: int  # 1 if they share a table, and otherwise one for each


_ONE_MEMBER = SliceSize(1, 1)


def choose_layout(
    work: Workload, settings: Settings, limits: Limits, size: SliceSize
) -> tuple[Layout, str]:
    """Choose the layout for slices of this size, and give the reason in words."""
    if (layout := layout_by_class(work, settings, limits, size)) is not None:
        return layout, "one gather then gives every class's sums"
    layout, reason = _of_all_features(work, settings, limits, size)
    draws_few = settings.max_features == 1 or _drawing_is_cheaper(work, settings, layout.name)
    if draws_few and settings.is_plain_stump:
        return Layout("drawn"), "each stump draws few of the features"
    return layout, reason


def _drawing_is_cheaper(work: Workload, settings: Settings, layout: str) -> bool:
    """Whether searching a node's drawn features costs less than summing them all in this layout."""
    return (settings.max_features or math.inf) * _FEATURES_PER_DRAWN[layout] <= work.n_features


def members_with_room(work: Workload, settings: Settings, limits: Limits, layout: Layout) -> int:
    """Count the members whose sums at the screen's edges leave room for the rest of the fit."""
    if layout.name != "screened":
        return MOST_MEMBERS
    n_cells = work.n_rows * work.n_features
    sums_each = n_cells // layout.spacing * n_summed(settings, True) * settings.widest_level
    return max((limits.tile_cells * _TILES_OF_EDGES + n_cells // 8) // max(sums_each, 1), 1)


def layout_by_class(
    work: Workload, settings: Settings, limits: Limits, size: SliceSize = _ONE_MEMBER
) -> Layout | None:
    """Choose a layout that sums many classes at the cost of one, or None if none would pay.

    Whether one pays is judged for a single member, so the answer does not depend on the slices.
    `size` only sizes the layout's blocks.
    """
    if not _suits_many_classes(work, settings, limits):
        return None
    n_cells = work.n_rows * work.n_features
    criterion = settings.criterion
    n_gathered = _n_gathered(settings, size, is_screened=False, by_class=True)
    block_rows = rows_in_a_block(limits.tile_cells, n_gathered, 0)
    sums_at_an_edge = criterion.n_channels * settings.widest_level
    most_sums = limits.tile_cells * _TILES_OF_EDGES
    has_fewer_sums_than_rows = work.distinct * criterion.n_channels <= 1
    if has_fewer_sums_than_rows and n_cells * work.distinct * sums_at_an_edge <= most_sums:
        return Layout("packed", None, n_gathered, block_rows, by_class=True)

    if not criterion.screens_many_classes or _draws_in_a_tree(settings):
        return None
    if limits.on_gpu and not _is_large_for_a_gpu(work, 1):
        return None
    # The spacing is the count of rows from one edge of the screen to the next.
    spacing = min(max(_ROWS_PER_EDGE, 12 * criterion.n_classes), math.isqrt(work.n_rows))
    if spacing < 2 * criterion.n_classes:  # the edges would cost more than the rows
        return None
    # The sums at the edges must leave room for the rest of the fit.
    most_sums = max(most_sums, n_cells // (8 if settings.max_depth == 1 else 2))
    spacing = max(spacing, n_cells * sums_at_an_edge // most_sums)
    if spacing * _FEWEST_BINS > work.n_rows:
        return None
    return Layout("screened", None, n_gathered, block_rows, True, spacing)


def _suits_many_classes(work: Workload, settings: Settings, limits: Limits) -> bool:
    """Whether a job has over two classes, and nothing that rules out a layout by class."""
    criterion = settings.criterion
    n_cells = work.n_rows * work.n_features
    if (
        criterion.n_classes <= 2
        or not work.has_classes
        or _drawing_is_cheaper(work, settings, "by class")
    ):
        return False
    # Draws spare the deep search about as much work as a further level adds to this one.
    if (settings.max_depth or math.inf) + _draws_in_a_tree(settings) > _DEEPEST_BY_CLASS:
        return False
    if settings.counts_rows and not settings.is_plain_stump:
        return False
    # Compact tables cannot be laid end to end, and only a large one is worth a slice to itself.
    if work.is_compact and not work.shares_target and n_cells < limits.tile_cells:
        return False
    return not _is_small(n_cells * criterion.n_channels * settings.widest_level, limits)


def _is_small(n_sums: int, limits: Limits) -> bool:
    """Whether it is cheaper to work out so many sums, at every position, than to avoid some."""
    return n_sums <= min(limits.tile_cells // 4, 2**18)


def _of_all_features(
    work: Workload, settings: Settings, limits: Limits, size: SliceSize
) -> tuple[Layout, str]:
    """Choose the layout as if every feature were searched, and give the reason."""
    n_nodes = size.n_members * settings.widest_level
    n_sums = n_nodes * n_summed(settings, is_screened=False)
    n_cells = work.n_rows * work.n_features
    if _is_small(n_cells * n_sums, limits):
        return dense(work, settings, limits, size), "the table is small"
    n_cuts = n_cells * work.distinct
    if has_few_cuts(work, settings) and n_cuts * n_sums <= limits.tile_cells * _TILES_OF_EDGES:
        return packed(work, settings, limits, size), "the columns have few cuts"
    if _screens(work, settings, limits, size):
        return screened(work, settings, limits, size), "bounds can rule most cuts out"
    return dense(work, settings, limits, size), "bounds would not pay at this size"


def dense(work: Workload, settings: Settings, limits: Limits, size: SliceSize) -> Layout:
    """Size the tiles of the dense layout."""
    n_nodes = size.n_members * settings.widest_level
    n_sums = n_nodes * n_summed(settings, is_screened=False)
    in_a_tile = max(limits.tile_cells // (work.n_rows * n_sums), 1)
    # A column's best score moves fewer bytes than all its scores. A CPU gains nothing by that.
    is_large = n_nodes * work.n_rows * work.n_features > limits.tile_cells // 64
    is_wide = work.n_features > (3 if settings.criterion.peaks_at_extremes else 16)
    if in_a_tile < work.n_features or (limits.on_gpu and is_large and is_wide):
        return Layout("dense", features_in_a_tile=in_a_tile)
    return Layout("dense")


def packed(work: Workload, settings: Settings, limits: Limits, size: SliceSize) -> Layout:
    """Size the blocks of the packed layout."""
    two_sums = settings.criterion.n_classes == n_summed(settings, is_screened=False) == 2
    by_class = two_sums and _may_part_by_class(work, settings, size)
    n_gathered = _n_gathered(settings, size, False, by_class)
    edges_each = int(work.n_rows * work.distinct) + 1
    block_rows = rows_in_a_block(limits.tile_cells, n_gathered, edges_each)
    return Layout("packed", n_gathered=n_gathered, block_rows=block_rows, by_class=by_class)


def screened(work: Workload, settings: Settings, limits: Limits, size: SliceSize) -> Layout:
    """Size the blocks and the bins of the screened layout."""
    by_class = _may_part_by_class(work, settings, size)
    n_gathered = _n_gathered(settings, size, True, by_class)
    block_rows = rows_in_a_block(limits.tile_cells, n_gathered, 0)
    n_blocks = -(-work.n_rows // block_rows)
    spacing = min(_ROWS_PER_EDGE * n_blocks, max(math.isqrt(work.n_rows), 2))
    if settings.criterion.n_classes:  # the bounds for classes are tighter, so bins can be wider
        spacing += spacing // 2
    return Layout("screened", None, n_gathered, block_rows, by_class, spacing)


def _may_part_by_class(work: Workload, settings: Settings, size: SliceSize) -> bool:
    """Whether the rows of two classes can be laid out by class, which saves a channel.

    The members that share the layout must agree on each row's class, and count no rows.
    """
    agree = size.n_tables == 1 and (work.shares_target or not work.shares_table)
    return work.has_classes and agree and (settings.is_plain_stump or not settings.counts_rows)


def _n_gathered(settings: Settings, size: SliceSize, is_screened: bool, by_class: bool) -> int:
    """Count the most sums that one index of a packed layout fetches, which sizes its blocks."""
    criterion = settings.criterion
    n_channels = n_summed(settings, is_screened)
    if by_class:
        n_channels = 1 if criterion.n_classes > 2 else n_channels - 1
    if criterion.rescales and settings.widest_level > 1:  # right children are summed too
        n_channels += 1 if is_screened else n_channels
    return size.n_members // size.n_tables * max(settings.widest_level // 2, 1) * n_channels


def may_screen(settings: Settings) -> bool:
    """Whether the screened layout can serve these learners, without going by class."""
    return settings.criterion.n_classes <= 2 and not _draws_in_a_tree(settings)


def _draws_in_a_tree(settings: Settings) -> bool:
    """Whether the learner draws features, and is more than a plain stump.

    The screen cannot serve it: a draw must know which features vary in its node, and wide bins
    cannot tell.
    """
    return bool(settings.max_features) and not settings.is_plain_stump


def _screens(work: Workload, settings: Settings, limits: Limits, size: SliceSize) -> bool:
    """Whether to use the screened layout, which reads from the device and pays on large data."""
    n_cells = size.n_members * work.n_rows * work.n_features
    if not may_screen(settings):
        return False
    if limits.on_gpu:
        is_large = _is_large_for_a_gpu(work, size.n_members)
        return is_large and not settings.criterion.peaks_at_extremes
    # Bags and folds of one target are screened by class, which pays on columns half as long.
    share_classes = size.n_members > 1 and _may_part_by_class(work, settings, size)
    n_rows = work.n_rows * (2 if share_classes else 1)
    is_tall = n_rows * min(settings.widest_level, 4) >= limits.tile_cells // 128
    n_searched = 2 * settings.widest_level - 1  # nodes, in a whole tree
    return is_tall and n_cells * n_searched >= _TILES_TO_SCREEN * limits.tile_cells


def _is_large_for_a_gpu(work: Workload, n_members: int) -> bool:
    n_cells = n_members * work.n_rows * work.n_features
    return n_cells >= _CELLS_TO_SCREEN_ON_A_GPU and work.n_rows >= 2**16
