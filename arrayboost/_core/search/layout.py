"""Carrying out a plan: the sorted columns as tiles."""

from typing import NamedTuple

from ..engine import Array, Engine
from .blocks import cut_blocks
from .columns import Columns
from .criteria import Criterion
from .dense import Dense
from .packed import Packed, pack
from .plan import READ_COST, Plan, Shapes, plan_search

Tile = Dense | Packed


class Layout(NamedTuple):
    plan: Plan
    tiles: list[Tile]
    place: Array | None  # [feature] among the tiles' columns, unless they are in order


def lay_out(
    engine: Engine, columns: Columns, criterion: Criterion, n_members: int, labels: Array | None
) -> Layout:
    """labels: [row], if the members share their source and two classes."""
    xp = engine.xp
    n_sources, n_rows, n_features = columns.X.shape
    shapes, order = Shapes(n_sources, n_rows, n_features, n_members), engine.arange(n_features)
    if n_sources > 1:
        plan = plan_search(shapes, criterion, engine.tuning)
        every = xp.broadcast_to(order, (n_members, n_features))
        return Layout(
            plan, [Dense.by_member(engine, columns, every[:, x]) for x in plan.dense], None
        )

    def count_marks(tile: slice) -> Array:
        return xp.count_nonzero(columns.is_cut[tile, :], axis=1) + 2

    marks = engine.join(engine.map(count_marks, engine.tiles(n_features, n_rows)))
    repetitive = engine.flags(marks * READ_COST < n_rows)
    shapes = shapes._replace(
        same_labels=labels is not None,
        n_marks=int(xp.sum(marks)),
        n_repetitive=int(xp.count_nonzero(repetitive)),
        n_repetitive_marks=int(xp.sum(marks * repetitive)),
    )
    plan, place = plan_search(shapes, criterion, engine.tuning), None
    if plan.dense and plan.packed:
        order = xp.argsort(repetitive, stable=True)
        place = xp.argsort(order)

    tiles: list[Tile] = [Dense.shared(engine, columns, order[tile]) for tile in plan.dense]
    if plan.packed:
        blocks = cut_blocks(engine, n_rows, plan.block_rows, labels if plan.by_class else None)
        first = 0 if plan.spacing > 1 or plan.by_class else criterion.first_channel
        n_sums = n_members * (1 if plan.by_class else criterion.n_channels - first)
        tiles += engine.map(
            lambda tile: pack(engine, columns, order[tile], blocks, first, n_sums, plan.spacing),
            plan.packed,
        )
    return Layout(plan, tiles, place)
