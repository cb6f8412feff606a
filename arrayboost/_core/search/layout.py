"""Carrying out a plan: the sorted columns as tiles."""

from typing import NamedTuple

from ..engine import Array, Engine
from .blocks import cut_blocks
from .columns import Columns
from .criteria import Criterion
from .dense import Dense
from .packed import Packed, pack
from .plan import Plan, Shapes, plan_search, screened_sums


class Layout(NamedTuple):
    plan: Plan
    dense: list[Dense]
    packed: Packed | None


def lay_out(
    engine: Engine, columns: Columns, criterion: Criterion, n_members: int, labels: Array | None
) -> Layout:
    """labels: [row], if the members share their source and two classes."""
    xp = engine.xp
    n_sources, n_rows, n_features = columns.X.shape
    n_marks = 2 * n_features + int(xp.count_nonzero(columns.is_cut))
    shapes = Shapes(n_sources, n_rows, n_features, n_members, labels is not None, n_marks)
    plan, features = plan_search(shapes, criterion, engine.tuning), engine.arange(n_features)
    if n_sources > 1:
        every = xp.broadcast_to(features, (n_members, n_features))
        return Layout(
            plan, [Dense.by_member(engine, columns, every[:, x]) for x in plan.dense], None
        )
    if plan.dense:
        return Layout(plan, [Dense.shared(engine, columns, features[x]) for x in plan.dense], None)
    blocks = cut_blocks(engine, n_rows, plan.block_rows, labels if plan.by_class else None)
    first = 0 if plan.spacing > 1 or plan.by_class else criterion.first_channel
    n_sums = n_members * (1 if plan.by_class else criterion.n_channels - first)
    n_sums = n_members * screened_sums(criterion, plan.by_class) if plan.spacing > 1 else n_sums
    return Layout(plan, [], pack(engine, columns, features, blocks, first, n_sums, plan.spacing))
