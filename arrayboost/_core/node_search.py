"""Choosing the features of a tree's top nodes with the stump search.

To that search a node is a member whose other rows are dead. It reads all the rows for every node,
but sorts nothing, so it wins while a level has few nodes.
"""

from typing import NamedTuple

from .columns import Columns
from .criteria import Criterion
from .engine import Array, Engine
from .sampling import marked
from .scan import Scan
from .segments import Segments
from .stump_search import StumpSearch
from .windows import live_window

_SPEED_UP = 8  # over the level search, for one node with all the rows


class Winners(NamedTuple):
    slot: Array  # [node] int64: the lowest candidate that ties for the best score
    best: Array  # [node] that score


def pays(nodes: Segments, n_rows: int) -> bool:
    return bool(nodes.start.shape[0] * n_rows <= _SPEED_UP * nodes.node.shape[0])


def best_features(
    engine: Engine,
    columns: Columns,
    scan: Scan,
    criterion: Criterion,
    nodes: Segments,
    entry: Array,
    target: Array,
    weights: Array,
) -> Winners:
    """entry: [position] member * n_rows + row. target, weights: [member, row]. No node is empty."""
    xp, n_rows = engine.xp, weights.shape[1]
    cuts = []
    for start, stop in zip(map(int, nodes.start), map(int, nodes.stop), strict=True):
        index = int(entry[start]) // n_rows
        member = slice(index, index + 1)
        rows = xp.sort(entry[start:stop], stable=False) - index * n_rows
        live = marked(engine, rows[None, :], n_rows)
        channels = (
            criterion.basis(engine, target[member, :]) * engine.flags(live) * weights[member, :]
        )
        window = live_window(engine, columns, live)
        search = StumpSearch.prepare(engine, columns, scan, criterion, window)
        cuts.append(search.best_cut(search.scorer(channels, xp.sum(channels, axis=2)), None, False))
    return Winners(engine.join(cut.feature for cut in cuts), engine.join(cut.best for cut in cuts))
