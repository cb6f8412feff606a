"""Arranging the sorted columns for summing, in the layout that the plan names.

The layouts differ in which sums they work out, and so in speed. They all lead to the same cuts.
"""

from typing import Literal, NamedTuple

from ..engine import Array, Engine, split_evenly
from ..learners.learner import Settings
from ..sorted_columns import Columns
from .layouts.dense import Dense
from .layouts.packing import pack
from .layouts.row_blocks import cut_blocks, cut_blocks_by_class
from .search import BestColumnFirst, DrawnFeatures, EveryEdge, EveryPosition, ScreenedBins, Search


class Layout(NamedTuple):
    """Which layout to use, and the sizes of its parts.

    "drawn" is for stumps that search only the few features that they draw, and lays nothing out.
    """

    name: Literal["dense", "packed", "screened", "drawn"]
    features_in_a_tile: int | None = None  # for the dense layout. None scores all in one pass
    # For the packed and screened layouts, which gather from one block of rows at a time:
    n_gathered: int = 1  # the most sums that are fetched by one row's index
    block_rows: int = 0  # the most rows in a block. Several tables make one block
    by_class: bool = False  # each block holds one class
    spacing: int = 1  # the screened layout has an edge about once in this many rows


def lay_out(
    engine: Engine, columns: Columns, settings: Settings, layout: Layout, labels: Array | None
) -> Search:
    """Arrange the columns as the layout says, and return the search over them.

    labels: [table, row] the rows' classes, which are needed only if the layout is `by_class`.
    """
    n_tables, n_rows, n_features = columns.X.shape
    if layout.name == "drawn":
        return DrawnFeatures(engine, columns)
    if layout.name == "dense":
        if layout.features_in_a_tile is None:
            return EveryPosition(engine, columns, Dense.of(engine, columns, slice(0, n_features)))
        tiles = split_evenly(n_features, layout.features_in_a_tile)
        return BestColumnFirst(engine, columns, [Dense.of(engine, columns, x) for x in tiles])

    block_rows = layout.block_rows if n_tables == 1 else n_tables * n_rows
    blocks = cut_blocks(n_tables * n_rows, block_rows)
    if layout.by_class:
        n_classes = settings.criterion.n_classes or 2  # LogitBoost's criterion has none of its own
        blocks = cut_blocks_by_class(engine, engine.flat(labels), n_classes, block_rows)
    # A plain stump knows its allowed cuts beforehand, so it sums only what its score reads.
    skips_weight = settings.is_plain_stump and layout.name == "packed" and not layout.by_class
    first_channel = settings.criterion.first_channel if skips_weight else 0
    packed = pack(engine, columns, blocks, first_channel, layout.n_gathered, layout.spacing)
    if layout.name == "packed":
        return EveryEdge(engine, columns, packed)
    return ScreenedBins(engine, columns, packed, layout.spacing)
