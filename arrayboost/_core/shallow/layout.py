"""Carrying out a plan: the sorted columns as tiles."""

from typing import NamedTuple

from ..engine import Array, Engine
from ..learners.learner import Settings
from ..sorted_columns import Columns
from .dense import Dense
from .packed import Packed, pack
from .plan import Plan, Shapes, n_gathered, plan_search
from .row_blocks import cut_blocks


class Layout(NamedTuple):
    """A plan, and the tiles that carry it out."""

    plan: Plan
    dense: list[Dense]
    packed: Packed | None


def lay_out(
    engine: Engine, columns: Columns, settings: Settings, n_members: int, labels: Array | None
) -> Layout:
    """Choose a plan for these columns, and build its tiles.

    labels: [row], if the members share their source and two classes.
    """
    xp = engine.xp
    n_sources, n_rows, n_features = columns.X.shape
    n_edges = 2 * n_features + int(xp.count_nonzero(columns.is_cut))
    shapes = Shapes(n_sources, n_rows, n_features, n_members, labels is not None, n_edges)
    plan, features = plan_search(shapes, settings, engine.tuning), engine.arange(n_features)
    if plan.drawn_only:
        return Layout(plan, [], None)
    if n_sources > 1:
        every = xp.broadcast_to(features, (n_members, n_features))
        return Layout(plan, [Dense.by_node(engine, columns, every[:, x]) for x in plan.dense], None)
    if plan.dense:
        return Layout(plan, [Dense.shared(engine, columns, features[x]) for x in plan.dense], None)
    blocks = cut_blocks(engine, n_rows, plan.block_rows, labels if plan.by_class else None)
    first = settings.criterion.first_channel if settings.is_plain_stump else 0
    first = 0 if plan.spacing > 1 or plan.by_class else first
    n_sums = n_gathered(n_members, settings, plan.spacing > 1, plan.by_class)
    return Layout(plan, [], pack(engine, columns, features, blocks, first, n_sums, plan.spacing))
